"""The values that a variable can take."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from dslc.distributions.arguments import is_whole
from dslc.ir.functions import maximum, minimum
from dslc.ir.logic import at_most, both, either, equal, less
from dslc.ir.nodes import INF, NEG_INF, TRUE, Const, Expr, Kind, Op, Operand, lift

_space = Op("space", kind=Kind.OTHER)


class Support(NamedTuple):
    """An infinite end is never included."""

    kind: Kind
    low: Expr
    high: Expr
    low_open: bool = False
    high_open: bool = False
    values: tuple[Expr, ...] | None = None  # where they are listed: labels, or `{0.1: ..., ...}`

    @staticmethod
    def between(low: Operand, high: Operand, kind: Kind = Kind.REAL) -> Support:
        low, high = lift(low), lift(high)
        return Support(kind, low, high, low is NEG_INF, high is INF)

    @staticmethod
    def listed(values: Sequence[Expr]) -> Support:
        values = tuple(dict.fromkeys(values))
        kind = max((value.kind for value in values), default=Kind.INTEGER)
        if kind is Kind.LABEL or not values:
            return Support(kind, NEG_INF, INF, True, True, values)
        ends = values
        if not any(value.free for value in values):  # there may be thousands
            least = min(value.bounds.high for value in values)
            most = max(value.bounds.low for value in values)
            ends = tuple(v for v in values if v.bounds.low <= least or v.bounds.high >= most)
        return Support(kind, minimum(*ends), maximum(*ends), values=values)

    @staticmethod
    def union(parts: Sequence[Support]) -> Support:
        """Encloses them all."""
        if all(part.values is not None for part in parts):
            return Support.listed([value for part in parts for value in part.values or ()])
        low, high = minimum(*[p.low for p in parts]), maximum(*[p.high for p in parts])
        return Support(
            max(part.kind for part in parts),
            low,
            high,
            all(p.low_open or less(low, p.low) is TRUE for p in parts),
            all(p.high_open or less(p.high, high) is TRUE for p in parts),
        )

    @property
    def node(self) -> Expr:
        """This set in the graph, as an argument of a distribution; `Support.of` reads it back."""
        flags = map(int, (self.kind, self.low_open, self.high_open))
        return _space(self.low, self.high, *flags, *(self.values or ()))

    @staticmethod
    def of(node: Expr) -> Support:
        low, high, kind, low_open, high_open, *values = node.args
        assert isinstance(kind, Const)
        opens = low_open is TRUE or low is NEG_INF, high_open is TRUE or high is INF
        return Support(Kind(int(kind.value)), low, high, *opens, tuple(values) or None)

    @property
    def is_discrete(self) -> bool:
        return self.kind is not Kind.REAL or self.values is not None

    def contains(self, x: Expr) -> Expr:
        if self.values is not None:
            return either(*[equal(x, value) for value in self.values])
        return both(
            (less if self.low_open else at_most)(self.low, x),
            (less if self.high_open else at_most)(x, self.high),
            is_whole(x) if self.kind is Kind.INTEGER else TRUE,
        )


LINE = Support.between(NEG_INF, INF)
HALF_LINE = Support.between(0, INF)
POSITIVES = HALF_LINE._replace(low_open=True)
COUNTS = Support.between(0, INF, Kind.INTEGER)
