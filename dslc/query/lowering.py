"""Turns a checked expression into a numeric program, in a scope."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Protocol

from dslc.decide.setting import SolvedRule
from dslc.diagnostics import unsupported
from dslc.emit.execute import evaluate
from dslc.infer.joint import Joint
from dslc.ir.functions import inexact, log
from dslc.ir.logic import both, either, negation, where
from dslc.ir.logspace import log_of
from dslc.ir.nodes import (
    FALSE,
    TRUE,
    Add,
    Call,
    Const,
    Expr,
    Kind,
    Label,
    Lambda,
    Op,
    Symbol,
    fresh,
)
from dslc.ir.traverse import calls
from dslc.model import operators
from dslc.model.problem import Problem
from dslc.model.spec import Role
from dslc.query.beliefs import beliefs
from dslc.query.clauses import bind, check_known
from dslc.query.methods import numerical_methods
from dslc.query.progress import Progress
from dslc.query.scope import Scope


class Rules(Protocol):
    """Solves rules and what-if problems on demand."""

    tolerance: float
    progress: Progress

    def problem_for(self, overrides: Mapping[str, Expr]) -> Problem: ...

    def solved(self, problem: Problem, name: str) -> SolvedRule: ...


Handler = Callable[..., Expr]  # (lowering, scope, *the operator's arguments)


class Lowering:
    """One answer's worth of work. It notes the methods used along the way."""

    def __init__(
        self, rules: Rules, handlers: Mapping[Op, Handler], *, shortcuts: bool = True
    ) -> None:
        self.rules, self.handlers, self.shortcuts = rules, handlers, shortcuts
        self.methods: set[str] = set()
        self.remarks: dict[str, None] = {}  # what the reader of the answer should know
        self.averages: dict[Expr, Joint] = {}  # each mean or probability, and what it is of

    @property
    def tolerance(self) -> float:
        return self.rules.tolerance

    def __call__(self, expr: Expr, scope: Scope) -> Expr:
        if isinstance(expr, Const | Label):
            return expr
        if expr not in scope.cache:
            scope.cache[expr] = self._lower(expr, scope)
        return scope.cache[expr]

    def _lower(self, expr: Expr, scope: Scope) -> Expr:
        if isinstance(expr, Symbol):
            return self._symbol(expr, scope)
        if isinstance(expr, Lambda):
            variable = fresh(expr.variable)
            inner = replace(scope, bound={**scope.bound, expr.variable: variable})
            return Lambda(variable, self(expr.body, inner))
        if isinstance(expr, Add) and (args := operators.probability.match(1 - expr)):
            return self(operators.probability(negation(args[0])), scope)
        if isinstance(expr, Call):
            if expr.op is operators.given:
                self._note_if_state_is_known(expr, scope)
                return self(expr.args[0], self.given(scope, *expr.args[1:]))
            if expr.op is operators.advanced:
                raise unsupported(f"`{expr.args[0]!r}`")
            if expr.op in self.handlers:
                return self.handlers[expr.op](self, scope, *expr.args)
            if expr.op in operators.EVALUATIONS:
                return operators.EVALUATIONS[expr.op](*[self(arg, scope) for arg in expr.args])
            if expr.op in (where, both, either):
                return self._lazily(expr, scope)
            if expr.op is log and self._is_average(expr.args[0], scope):
                return log_of(self(expr.args[0], scope))
        return expr.rebuild([self(arg, scope) for arg in expr.args])

    def _note_if_state_is_known(self, given: Call, scope: Scope) -> None:
        """`P((P(H0) given each x) > 0.9) given theta = 0` is rarely meant as it is defined."""
        if scope.depth and any(operators.each.match(clause) for clause in given.args[1:]):
            read = {symbol.name for symbol in given.args[0].free}
            for variable in scope.problem.with_role(Role.PARAMETER):
                if variable.name in read and variable.name in scope.known:
                    self.remarks[
                        f"the inner average also knows `{variable.name}`; "
                        "for an analysis that does not, make it an `export`"
                    ] = None

    def _is_average(self, expr: Expr, scope: Scope) -> bool:
        """Whether it is a probability or a product of such, whose log must not underflow."""
        if isinstance(expr, Symbol) and (
            definition := scope.problem.model.definitions.get(expr.name)
        ):
            return definition.body is not None and self._is_average(definition.body, scope)
        signed = isinstance(expr, Add) and min(expr.coefficients) < 0 and expr.constant != 1
        return not signed and bool(calls(expr, *operators.AVERAGES))

    def _lazily(self, expr: Call, scope: Scope) -> Expr:
        """What a condition rules out is not asked, so it cannot fail."""
        if expr.op is where:
            condition = self(expr.args[0], scope)
            if condition in (TRUE, FALSE):
                return self(expr.args[1 if condition is TRUE else 2], scope)
            return where(condition, *[self(arg, scope) for arg in expr.args[1:]])
        result = expr.op()
        for arg in expr.args:
            result = expr.op(result, self(arg, scope))
            if result is negation(expr.op()):
                break
        return result

    def _symbol(self, symbol: Symbol, scope: Scope) -> Expr:
        model = scope.problem.model
        if symbol in scope.bound:
            return scope.bound[symbol]
        if symbol.name in model.constants:
            return scope.problem.constant(symbol.name)
        self.check(scope)
        if symbol.name in model.definitions:
            rule = self.rules.solved(scope.problem, symbol.name)
            self.methods |= rule.methods
            result = scope.resolve(rule.table or rule.body)
            return result if result.kind is Kind.REAL else self.settled(result)
        return scope.meaning(scope.problem.variable(symbol.name))

    def note(self, expr: Expr) -> None:
        """Records the numerics in an expression that is about to be evaluated."""
        self.methods |= numerical_methods(expr)

    def settled(self, expr: Expr) -> Expr:
        """A closed number or label as its value, so that what follows can branch on it."""
        if expr.free or expr.shape or isinstance(expr, Const | Label):
            return expr
        self.note(expr)
        value, error = evaluate(expr, self.tolerance)
        return Label(value) if isinstance(value, str) else inexact(value, error)

    def holds(self, condition: Expr) -> bool | None:
        return None if condition.free else bool(evaluate(condition, self.tolerance).value)

    def check(self, scope: Scope) -> None:
        """Values are checked when first used, since an inner clause may still change their sets."""
        if "checked" not in scope.cache:
            check_known(scope, self.holds)
            scope.cache["checked"] = TRUE

    def bind(self, scope: Scope, values: Mapping[Symbol, Expr]) -> Scope:
        return bind(scope, values, self.rules.problem_for)

    def given(self, scope: Scope, *clauses: Expr) -> Scope:
        values: dict[Symbol, Expr] = {}
        events, prior = list(scope.events), scope.prior
        for clause in clauses:
            assert isinstance(clause, Call)
            subject = clause.args[0]
            if clause.op is operators.event:
                events.append(subject)
            elif isinstance(subject, Label):
                prior = subject.name
            else:
                assert isinstance(subject, Symbol)
                value = self(clause.args[-1], scope)
                is_count = value.height or value.kind is Kind.INTEGER  # it may be a size
                values[subject] = self.settled(value) if is_count else value
        return replace(self.bind(scope, values), events=tuple(events), prior=prior)

    def beliefs(self, scope: Scope) -> tuple[Joint, Scope]:
        """The joint distribution that an average at this place is over, and its operand's scope."""
        self.check(scope)
        inside = scope.inside_average()
        unconditional = replace(inside, events=())
        events = [self(event, unconditional) for event in scope.events]
        return replace(beliefs(inside, events), shortcuts=self.shortcuts), inside
