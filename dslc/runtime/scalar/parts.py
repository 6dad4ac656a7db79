"""A measure on part of another's range, which reuses that one's survey and panels."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from dslc.runtime.scalar.measure import Measure, measure
from dslc.runtime.scalar.pieces import Tip


class Part(Measure):
    """It knows nothing special of its new ends, so a fresh measure answers whatever is hard."""

    def __init__(self, whole: Measure, low: float, high: float) -> None:
        vars(self).update(vars(whole))
        self.whole, self.ends = whole, (low, high)
        self.limit = 2 * self.tolerance
        self.pieces = []
        for piece in whole.pieces:
            a, b = max(piece.a, low), min(piece.b, high)
            if a == piece.a and b == piece.b:
                self.pieces.append(piece)
            elif a < b and isinstance(piece, Tip):
                raise ArithmeticError("a tip cannot be cut")
            elif a < b:
                self.pieces += self.cover(a, b)
        self.resolve()

    def average_with_error(
        self,
        f: Callable[[float], float],
        edges: Callable[[float], Sequence[float]] | None = None,
        may_be_infinite: bool = False,
    ) -> tuple[float, float]:
        try:
            found = (math.nan, 0.0) if edges else super().average_with_error(f, None, True)
        except ArithmeticError:
            found = math.nan, 0.0
        if math.isfinite(found[0]):
            return found
        return fresh_part(self.whole, *self.ends).average_with_error(f, edges, may_be_infinite)

    def quantile_with_error(self, q: float) -> tuple[float, float]:
        return fresh_part(self.whole, *self.ends).quantile_with_error(q)


def fresh_part(whole: Measure, low: float, high: float) -> Measure:
    weight = whole.log_weight
    return measure(weight, low, high, whole.landmarks, whole.edges, whole.tolerance, whole.limit)


def measure_part(whole: Measure, low: float, high: float) -> Measure:
    """The weight of a measure on the reals, from low to high."""
    whole = whole.whole if isinstance(whole, Part) else whole
    if whole.axis.low <= low < high <= whole.axis.high and math.isfinite(whole.log_mass):
        try:
            part = Part(whole, low, high)
        except ArithmeticError:
            return fresh_part(whole, low, high)
        if part.mass > 1e-100 * whole.mass:  # far above where the whole's weights underflow
            return part
    return fresh_part(whole, low, high)
