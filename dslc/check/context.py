"""The state of one run of the checker.

A mistake is reported once, where it is found, and then travels as `Poisoned`, about which nothing
more is said. `gather` keeps going past it, so that independent mistakes are all found.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, TypeVar

from dslc.check.draws import DrawsReader
from dslc.check.names import Names
from dslc.check.values import Sort, Value
from dslc.check.wording import quote
from dslc.diagnostics import Diagnostic, Related, SolveError, Source, Span
from dslc.ir.arrays import elementwise
from dslc.ir.logic import equal
from dslc.ir.nodes import Expr
from dslc.limits import MAX_CHECK_ERRORS, MAX_DEPTH, MAX_NESTING
from dslc.model.obligations import Check, Obligation, Scope
from dslc.model.problem import Problem
from dslc.model.spec import Assertion, Constant, Definition, Model, Query, Variable
from dslc.syntax import ast

ColumnReader = Callable[[str, str], Sequence[Fraction | str]]
_T = TypeVar("_T")
_R = TypeVar("_R")


class Poisoned(Exception):
    """This part of the spec has no meaning, for a reason that is already reported."""


def gather(function: Callable[[_T], _R], items: Iterable[_T]) -> list[_R]:
    results, failed = [], False
    for item in items:
        try:
            results.append(function(item))
        except Poisoned:
            failed = True
    if failed:
        raise Poisoned
    return results


def both_of(first: Callable[[], _T], second: Callable[[], _R]) -> tuple[_T, _R]:
    try:
        result = first()
    except Poisoned:
        second()
        raise
    return result, second()


class Use(NamedTuple):
    span: Span
    origin: Span | None = None  # the place itself, when `span` is the name of a `let`

    def through(self, span: Span) -> Use:
        return Use(span, self.origin or self.span)

    @property
    def related(self) -> tuple[Related, ...]:
        return (Related(self.origin, f"{quote(self.span)} brings it in"),) if self.origin else ()


@dataclass
class Effects:
    """What an expression does besides having a value, as written: folding hides none of it."""

    reads: dict[str, Use] = field(default_factory=dict)  # unbound, and outside any average
    average: Use | None = None
    question: Use | None = None  # anything that only the query language has
    checks: list[Check] = field(default_factory=list)


class Meaning(NamedTuple):
    value: Value
    effects: Effects | None = None  # of a `let` or a query, repeated at each use


class Context:
    def __init__(
        self,
        source: Source,
        names: Names,
        read_column: ColumnReader,
        read_draws: DrawsReader,
        elaborate: Callable[[Context, ast.Expr], Value],
    ) -> None:
        self.names, self.read_column, self._elaborate = names, read_column, elaborate
        self.source, self.read_draws = source, read_draws
        self.diagnostics = list(names.diagnostics)
        self.meanings: dict[str, Meaning] = {}
        # A `let` that mentions new names of `for`s has a meaning for each set of their symbols.
        self.open_lets: dict[str, tuple[str, ...]] = {}
        self.instances: dict[tuple[object, ...], Meaning | None] = {}
        self.locals: dict[str, Value | None] = {}  # new names of `for`; None is poisoned
        self.used: set[object] = set()  # names, and the symbols of locals
        self.effects = Effects()
        self.target: Variable | None = None  # whose distribution is being read
        self.constants: dict[str, Constant] = {}
        self.variables: dict[str, Variable] = {}
        self.definitions: dict[str, Definition] = {}
        self.priors: dict[str, dict[str, Expr]] = {name: {} for name in names.priors}
        self.settings: dict[str, Expr] = {}
        self.observed = {s.name.id for s in names.statements if isinstance(s, ast.Observe)}
        self.loss: Expr | None = None
        self.queries: dict[str, Query] = {}
        self.assertions: list[Assertion] = []
        self.checks: dict[tuple[str, str], Scope] = {}
        self.rule_effects: dict[str, Effects] = {}  # of those written by hand
        # By the prior's name, or "", and the variable.
        self.law_spans: dict[tuple[str, str], Span] = {}
        self.failed_laws: set[tuple[str, str]] = set()
        self.counts: set[Expr] = set()  # what is used where only a whole number fits
        self.whole_intervals: list[tuple[str, ast.Interval]] = []  # that a `for` gives to a count
        self.complete_priors: set[str] = set()  # that suffice for a Bayes rule
        self.has_stray_prior = False  # of a misspelt name, so any parameter may be meant
        self.reported: set[str] = set()  # unknown names and passed limits, in this statement
        self.failed: set[ast.Statement] = set()
        # The declarations so far, for their values and bounds.
        self.known = Problem(Model(source, self.constants, self.variables, {}, None, {}, (), ()))
        self.serial = 0
        self._nesting = 0
        self._depths: dict[Expr, int] = {}

    def error(
        self, code: str, message: str, span: Span, fix: str, related: tuple[Related, ...] = ()
    ) -> Poisoned:
        self.diagnostics.append(Diagnostic(code, message, span, fix, related))
        return Poisoned()

    def require(
        self,
        code: str,
        span: Span,
        operands: Iterable[Expr],
        test: Callable[..., Expr],
        message: Callable[..., str],
        fix: str,
        related: tuple[Related, ...] = (),
    ) -> None:
        obligation = Obligation(code, span, tuple(operands), test, message, fix, related)
        self.effects.checks.append(obligation)

    def remembered(self, node: ast.Expr) -> Meaning:
        """What a name for `node` stands for. All its uses share one scope of checks."""
        with self.apart() as effects:
            value = self.answer(node)
        if effects.checks:
            effects.checks = [Scope(tuple(effects.checks))]
        return Meaning(value, effects)

    def defer(self, key: tuple[str, str], checks: Sequence[Check]) -> None:
        """Keeps checks until the whole model is known."""
        if checks:
            self.checks[key] = Scope(tuple(checks))

    @contextmanager
    def apart(self) -> Iterator[Effects]:
        """Collects effects separately. They count only if passed to `absorb`."""
        outer, self.effects = self.effects, Effects()
        try:
            yield self.effects
        finally:
            self.effects = outer

    def absorb(self, effects: Effects, through: Span | None = None) -> None:
        def seen(use: Use) -> Use:
            return use.through(through) if through else use

        own = self.effects
        for name, use in effects.reads.items():
            own.reads.setdefault(name, seen(use))
        own.average = own.average or (effects.average and seen(effects.average))
        own.question = own.question or (effects.question and seen(effects.question))
        own.checks += effects.checks

    @contextmanager
    def assuming(self, guards: Sequence[Expr]) -> Iterator[None]:
        checks = self.effects.checks
        start = len(checks)
        yield
        if guards and len(checks) > start:
            checks[start:] = [Scope(tuple(checks[start:]), tuple(guards))]

    @contextmanager
    def located(self, span: Span) -> Iterator[None]:
        """Gives a place to the errors of code that knows none."""
        try:
            yield
        except SolveError as error:
            self.diagnostics.append(error.at(span))
            raise Poisoned from None

    def answer(self, node: ast.Expr) -> Value:
        """Anything that a query can be, a table too."""
        if len(self.diagnostics) >= MAX_CHECK_ERRORS:
            raise Poisoned
        with self.nested(node.span), self.located(node.span):
            value = self._elaborate(self, node)
        self.limit_depth(value.expr, node.span)
        return value

    @contextmanager
    def nested(self, span: Span) -> Iterator[None]:
        """The parser limits a tree's depth, but not that of its clauses or of open `let`s."""
        if self._nesting > MAX_NESTING:
            message = f"this is nested more than {MAX_NESTING} levels deep"
            raise self._too_deep(message, span, "write it in fewer steps")
        self._nesting += 1
        try:
            yield
        finally:
            self._nesting -= 1

    def value(self, node: ast.Expr) -> Value:
        return self.single(self.answer(node), node.span)

    def single(self, value: Value, span: Span) -> Value:
        if value.is_table or value.sort is Sort.PRIOR:
            what = "a table" if value.is_table else value.sort.value
            fix = "reduce it with `all`, `any`, `max`, `min` or `sum`, or move the `for` to the end"
            fix = fix if value.is_table else "ask for it in a query of its own"
            raise self.error("misplaced-table", f"{quote(span)} is {what}, not a value", span, fix)
        return value

    def datum(self, node: ast.Expr) -> Value:
        """Numbers, conditions or labels."""
        value = self.value(node)
        if value.sort is Sort.LAW:
            raise self.mismatch(value, node.span, "a value")
        return value

    def number(self, node: ast.Expr) -> Value:
        return self.numeric(self.value(node), node.span)

    def numeric(self, value: Value, span: Span) -> Value:
        if not value.sort.is_numeric:
            raise self.mismatch(value, span, "a number")
        return value

    def condition(self, node: ast.Expr) -> Value:
        return self.truth(self.value(node), node.span)

    def truth(self, value: Value, span: Span) -> Value:
        if value.sort is Sort.CONDITION:
            return value
        if value.sort is not Sort.NUMBER or not self.known.fix(value.expr).is_condition:
            raise self.mismatch(value, span, "a condition")
        return Value(elementwise(lambda x: equal(x, 1), value.expr), Sort.CONDITION, (), value.axes)

    def scalar(self, value: Value, span: Span) -> Expr:
        if value.shape:
            reducers = "`all` or `any`" if value.sort is Sort.CONDITION else "`sum` or `mean`"
            message = f"{quote(span)} is an array, but a single value is needed here"
            fix = f"pick an element with `[i]`, or reduce the array, as with {reducers}"
            raise self.error("shape-mismatch", message, span, fix)
        return value.expr

    def mismatch(self, value: Value, span: Span, wanted: str) -> Poisoned:
        if wanted == Sort.LAW.value:
            fix = "write a distribution, such as `Normal(0, 1)`; a sure value is `Point(v)`"
        elif value.sort is Sort.LAW:
            fix = "declare a variable with it after `~`, or use `pdf`, `cdf` or `quantile`"
        elif value.sort is Sort.LABEL:
            fix = (
                f"compare it, as in `== {value.labels[0]}`, or give each label a value with `match`"
            )
        elif wanted == Sort.CONDITION.value:
            fix = "compare it with something, as in `x > 0`"
        else:
            fix = f"write {wanted} here"
        message = f"{quote(span)} is {value.sort.value}, but {wanted} is needed here"
        return self.error("type-mismatch", message, span, fix)

    def limit_depth(self, expr: Expr, span: Span) -> None:
        if self._depth(expr) > MAX_DEPTH:
            message = (
                f"with its names written out, this is nested more than {MAX_DEPTH} levels deep"
            )
            fix = "replace the long chain of definitions with a formula, or with an array and `sum`"
            raise self._too_deep(message, span, fix)

    def _too_deep(self, message: str, span: Span, fix: str) -> Poisoned:
        if "too-deep" in self.reported:
            return Poisoned()
        self.reported.add("too-deep")
        return self.error("too-deep", message, span, fix)

    def _depth(self, expr: Expr) -> int:
        if expr.args and expr not in self._depths:
            self._depths[expr] = 1 + max(map(self._depth, expr.args))
        return self._depths.get(expr, 0)
