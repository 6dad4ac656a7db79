"""What is known at one place in a query."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from dslc.diagnostics import SolveError
from dslc.ir.nodes import Expr, Symbol, substitute
from dslc.model.problem import Problem
from dslc.model.spec import Role, Variable


@dataclass(frozen=True, eq=False)
class Scope:
    problem: Problem
    known: Mapping[str, Expr] = field(default_factory=dict)  # variables that are conditioned on
    bound: Mapping[Symbol, Expr] = field(default_factory=dict)  # names that a `for` introduced
    events: tuple[Expr, ...] = ()  # not lowered yet, since later clauses may bind their names
    prior: str | None = None
    depth: int = 0  # how many averages enclose this place
    history: bool = True  # whether `observe` counts
    cache: dict[object, Expr] = field(default_factory=dict, init=False, repr=False)

    def knowing(self, values: Mapping[str, Expr]) -> Scope:
        return replace(self, known={**self.known, **values})

    def inside_average(self) -> Scope:
        return replace(self, depth=self.depth + 1)

    def value(self, variable: Variable) -> Expr | None:
        if variable.name in self.known:
            return self.known[variable.name]
        return self.resolve(variable.observed) if variable.observed and self.history else None

    def draw(self, variable: Variable) -> Symbol:
        """The variable as the innermost enclosing average sees it."""
        own = variable.symbol
        shape = tuple(map(self.resolve, own.shape))
        return Symbol(f"{own.name}'{self.depth}", own.kind, own.bounds, shape, own.labels)

    def meaning(self, variable: Variable) -> Expr:
        value = self.value(variable)
        if value is None and not self.depth:
            raise not_given(variable)
        return value or self.draw(variable)

    def resolve(self, expr: Expr) -> Expr:
        """An expression over the problem's own symbols, as it stands here."""
        variables = self.problem.variables
        own = [v for s in expr.free if (v := variables.get(s.name)) and v.symbol is s]
        return substitute(expr, {v.symbol: self.meaning(v) for v in own})


def not_given(variable: Variable) -> SolveError:
    name = variable.name
    if variable.role is Role.INPUT:
        return SolveError(
            "unset-input",
            f"this depends on the input `{name}`, which is not set",
            f"add `given {name} = ...`, or give it a distribution with `~` to average over it",
        )
    return SolveError(
        "still-random",
        f"this depends on `{name}`, which is not given",
        f"add `given {name} = ...`, or ask for an average with `P(...)` or `E(...)`",
    )
