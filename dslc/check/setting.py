"""The circumstances of an obligation: what is given, what a `for` goes through, what is assumed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from dslc.ir.interval import ANYTHING, NONNEGATIVE, UNIT
from dslc.ir.nodes import Call, Expr, Kind, Symbol, fresh, substitute
from dslc.ir.traverse import rewrite
from dslc.model import operators
from dslc.model.domain import Domain
from dslc.model.obligations import Scope
from dslc.model.problem import Problem

_SOLVED = (
    *operators.AVERAGES,
    operators.loss,
    operators.given,
    operators.sweep,
    operators.density_at,
    operators.cdf_at,
    operators.quantile_at,
)
_BOUNDS = {operators.probability: UNIT, operators.variance: NONNEGATIVE}


def _unsolved(node: Expr) -> Expr | None:
    """What only the solver can say becomes a symbol, which no witness gives a value."""
    if not node.args:
        return node
    if not (isinstance(node, Call) and node.op in _SOLVED):
        return None
    labels = tuple(label for symbol in node.free for label in symbol.labels)
    if node.kind is Kind.LABEL and not labels:
        return node
    bounds = _BOUNDS.get(node.op, ANYTHING)
    return fresh(Symbol("?", max(node.kind, Kind.REAL), bounds, node.shape, labels))


@dataclass(frozen=True, eq=False)
class Setting:
    problem: Problem
    history: Mapping[Symbol, Expr]  # by the model's own symbols; shared, so never copied
    values: Mapping[Symbol, Expr]  # likewise, what is given here
    ranges: Mapping[Symbol, Domain] = field(default_factory=dict)  # of the names of `for`s
    guards: tuple[tuple[Setting, tuple[Expr, ...]], ...] = ()
    _resolved: dict[Expr, Expr] = field(default_factory=dict)

    def pinned(self) -> dict[Symbol, Expr]:
        """All that is observed or given, by the problem's bounded symbols."""
        return {self._bounded(s): value for s, value in {**self.history, **self.values}.items()}

    def _bounded(self, symbol: Symbol) -> Symbol:
        is_variable = symbol.name in self.problem.model.variables
        return self.problem.variable(symbol.name).symbol if is_variable else symbol

    def pin(self, expr: Expr) -> Expr:
        """An expression of the problem, with what is given here."""
        values = {}
        for symbol in expr.free:
            variable = self.problem.model.variables.get(symbol.name)
            own = variable.symbol if variable else symbol
            value = self.values.get(own) or self.history.get(own)
            if value and self._bounded(own) is symbol:
                values[symbol] = value
        return substitute(expr, values) if values else expr

    def resolve(self, expr: Expr) -> Expr:
        """The same for an expression of the model."""
        if expr.free and expr not in self._resolved:
            self._resolved[expr] = self.pin(self.problem.fix(rewrite(expr, _unsolved)))
        return self._resolved.get(expr, expr)

    def assumed(self) -> list[Expr]:
        return [outer.resolve(guard) for outer, guards in self.guards for guard in guards]

    def entering(self, scope: Scope) -> Setting:
        inner = self._binding(scope) if scope.bindings else self
        if not scope.guards:
            return inner
        return replace(inner, guards=(*self.guards, (inner, scope.guards)))

    def _binding(self, scope: Scope) -> Setting:
        problem, values, ranges = self.problem, dict(self.values), dict(self.ranges)
        constants = {}
        for symbol, bound in scope.bindings:
            if isinstance(bound, Domain):
                domain = bound.map(self.resolve)
                member = fresh(domain.symbol(symbol.name))
                ranges[member] = domain
                value: Expr = member
            else:
                value = self.resolve(bound)
            if symbol.name in problem.model.constants:
                constants[symbol.name] = value
            else:
                values[symbol] = value
        if constants:
            problem = Problem(problem.model, {**problem.overrides, **constants})
        return Setting(problem, self.history, values, ranges, self.guards)
