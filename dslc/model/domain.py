"""The sets that variables range over."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from dslc.diagnostics import SolveError
from dslc.ir.arrays import array
from dslc.ir.functions import absolute, floor, nearest
from dslc.ir.interval import Interval, is_infinite
from dslc.ir.logic import at_most, both, either, equal, less
from dslc.ir.nodes import INF, NEG_INF, ONE, TRUE, ZERO, Const, Expr, Kind, Label, Op, Symbol
from dslc.limits import MAX_SET_SIZE

_range = Op("range", kind=Kind.OTHER)
_listed = Op("listed", kind=Kind.OTHER)

# A float such as 0.15000000000000002 is on the grid `0..1 step 0.05`.
_GRID_SLACK = 1e-9


class Domain(NamedTuple):
    """A set of scalars. For array data, an end may be an array that gives each element its own."""

    low: Expr = NEG_INF
    high: Expr = INF
    low_open: bool = False
    high_open: bool = False
    step: Expr | None = None  # 1 for whole numbers
    values: tuple[Expr, ...] | None = None  # a listed set, in the written order
    total: Expr | None = None  # what the elements add up to: 1 on a simplex

    @staticmethod
    def listed(values: Iterable[Expr]) -> Domain:
        return Domain(values=tuple(values))

    @property
    def node(self) -> Expr:
        """The set as an expression, for `operators.sweep`."""
        if self.values is not None:
            return _listed(*self.values)
        return _range(
            self.low, self.high, int(self.low_open), int(self.high_open), self.step or ZERO
        )

    @staticmethod
    def of(node: Expr) -> Domain:
        if (values := _listed.match(node)) is not None:
            return Domain.listed(values)
        low, high, low_open, high_open, step = node.args
        return Domain(low, high, low_open is ONE, high_open is ONE, None if step is ZERO else step)

    def map(self, change: Callable[[Expr], Expr]) -> Domain:
        return self._replace(
            low=change(self.low),
            high=change(self.high),
            step=self.step and change(self.step),
            values=self.values and tuple(map(change, self.values)),
            total=self.total and change(self.total),
        )

    @property
    def is_interval(self) -> bool:
        return self.step is None and self.values is None

    @property
    def kind(self) -> Kind:
        if self.values is not None:
            return array(*self.values).kind
        if self.step is None:
            return Kind.REAL
        whole_start = self.low.kind is Kind.INTEGER or self.low is NEG_INF
        return self.step.kind if whole_start else Kind.REAL

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(value.name for value in self.values or () if isinstance(value, Label))

    @property
    def bounds(self) -> Interval:
        if self.values is not None:
            return Interval.hull(value.bounds for value in self.values)
        low, high = self.low.bounds, self.high.bounds
        return Interval(
            low.low,
            high.high,
            self.low_open or low.low_open or is_infinite(low.low),
            self.high_open or high.high_open or is_infinite(high.high),
        )

    def symbol(self, name: str, shape: tuple[Expr, ...] = ()) -> Symbol:
        return Symbol(name, self.kind, self.bounds, shape, self.labels)

    @property
    def cardinality(self) -> Expr | None:
        """How many members it has; None for an interval."""
        if self.values is not None:
            return Const(len(self.values))
        return self.step and floor((self.high - self.low) / self.step) + 1

    def members(self) -> list[Expr] | None:
        """All members in order, where they are known and finitely many."""
        if self.values is not None:
            return list(self.values)
        count = self.cardinality
        if self.step is None or not isinstance(count, Const) or count is INF:
            return None
        if count.value > MAX_SET_SIZE:
            raise SolveError(
                "too-large", f"this set has {count.value:,} members; the limit is {MAX_SET_SIZE:,}"
            )
        if isinstance(self.low, Const) and isinstance(self.step, Const):
            return [Const(self.low.value + k * self.step.value) for k in range(int(count.value))]
        return [self.low + k * self.step for k in range(int(count.value))]

    def contains(self, x: Expr) -> Expr:
        if self.values is not None:
            return either(*[equal(x, value) for value in self.values])
        above = (less if self.low_open or self.low is NEG_INF else at_most)(self.low, x)
        below = (less if self.high_open or self.high is INF else at_most)(x, self.high)
        if self.step is None:
            return both(above, below)
        steps = (x if self.low is NEG_INF else x - self.low) / self.step
        slack = 0 if self.kind is Kind.INTEGER else _GRID_SLACK
        on_grid = (
            TRUE if steps.kind is Kind.INTEGER else at_most(absolute(steps - nearest(steps)), slack)
        )
        return both(above, below, on_grid)

    def __str__(self) -> str:
        if self.values is not None:
            return "{" + ", ".join(map(repr, self.values)) + "}"
        if self.step is not None:
            return f"{self.low!r}..{self.high!r}" + (
                "" if self.step is ONE else f" step {self.step!r}"
            )
        if self.low is NEG_INF and self.high is INF:
            return "real"
        opening = "(" if self.low_open or self.low is NEG_INF else "["
        closing = ")" if self.high_open or self.high is INF else "]"
        return f"{opening}{self.low!r}, {self.high!r}{closing}"


BOOL = Domain(ZERO, ONE, step=ONE)
SIMPLEX = Domain(ZERO, ONE, total=ONE)
