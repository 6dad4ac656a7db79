"""The ranges of a batch of measures: where to look first, and how to space points."""

from __future__ import annotations

import numpy as np

from dslc.runtime.common.quadrature import (
    GEOMETRIC_FROM,
    INTEGER_REACH,
    LARGEST_GROWTH,
    REAL_REACH,
    SCAN_COUNTS,
    SCAN_INWARD,
    SCAN_OUTWARD,
    SCAN_SHARES,
    SHORT_SUM,
)
from dslc.runtime.vector.batch import ulps
from dslc.runtime.vector.rows import Reals


class Axis:
    """An open interval of reals or of integers for each row.

    Points are spaced geometrically in their distance from the nearer end, or from `centre` on the
    whole line, which turns power laws into exponentials. Samples stay within [first, last].
    """

    def __init__(self, low: Reals, high: Reals, whole: bool) -> None:
        self.low, self.high, self.whole = low, high, whole
        self.left, self.right = (np.where(np.isfinite(end), end, np.nan) for end in (low, high))
        self.is_line = np.isnan(self.left) & np.isnan(self.right)
        self.centre = np.zeros(len(low))
        margins = [
            np.maximum(1.0, ulps(end)) if whole else np.maximum(512 * ulps(end), 2.0**-1000)
            for end in (low, high)
        ]
        reach = 4 * np.fmax(abs(self.left), abs(self.right))
        reach = np.fmax(reach, INTEGER_REACH if whole else REAL_REACH)
        self.is_empty = ~(high - low > whole)
        # A range of few integers or of few floats is taken whole, with no survey and no tips.
        few = (
            SHORT_SUM + 2 if whole else 1e5 * np.maximum(ulps(np.fmin(abs(low), abs(high))), 1e-276)
        )
        self.is_short = ~self.is_empty & (high - low < few)
        self.is_long = ~self.is_empty & ~self.is_short
        self.first = np.where(low > -np.inf, low + margins[0], -reach)
        self.last = np.where(high < np.inf, high - margins[1], reach)

    def scan(self) -> Reals:
        """A line of points for each row, some of them NaN or out of range."""
        low, high = self.low[:, None], self.high[:, None]
        span, lines = high - low, [self.first[:, None], self.last[:, None]]
        if (span < np.inf).any():
            lines += [low + span * (SCAN_INWARD + SCAN_SHARES), high - span * SCAN_INWARD]
        half_line = (span == np.inf) & ~self.is_line[:, None]
        if half_line.any():
            distances = np.where(half_line, SCAN_INWARD + SCAN_OUTWARD, np.nan)
            lines.append(np.where(low > -np.inf, low + distances, high - distances))
        if self.whole:
            lines += [low + SCAN_COUNTS, high - SCAN_COUNTS]
        spans_zero = (low + self.whole < 0) & (high - self.whole > 0)
        if spans_zero.any():
            lines.append(
                np.where(spans_zero, [0.0, *SCAN_OUTWARD, *np.negative(SCAN_OUTWARD)], np.nan)
            )
        return np.hstack(lines)

    def holds(self, t: Reals, rows: Reals) -> Reals:
        return (self.first[rows] <= t) & (t <= self.last[rows]) & self.is_long[rows]

    def rounded(self, t: Reals) -> Reals:
        return np.floor(t) if self.whole else t

    def log_stretch(self, t: Reals, rows: Reals) -> Reals:
        """What turns a log density into one per unit of log distance from the finite ends."""
        if self.is_line.all():
            return 0.0
        above, below = t - self.left[rows], self.right[rows] - t
        stretch = np.where(
            np.isnan(above + below), np.fmin(above, below), above * (below / (above + below))
        )
        return np.log(np.where(self.is_line[rows], 1.0, stretch))

    def spacing(self, a: Reals, b: Reals, rows: Reals) -> tuple[Reals, Reals]:
        """An anchor and the log ratio of b's distance from it to a's, which is 0 for even steps."""
        is_line = self.is_line[rows]
        anchor, growth = np.zeros((2, len(a)))
        for end in (np.where(is_line, self.centre[rows], self.left[rows]), self.right[rows]):
            ratio = np.log(abs(b - end)) - np.log(abs(a - end))
            better = ((a > end) | (b < end)) & (
                abs(ratio) > np.maximum(GEOMETRIC_FROM, abs(growth))
            )
            anchor, growth = np.where(better, end, anchor), np.where(better, ratio, growth)
        steep = abs(growth) > LARGEST_GROWTH
        if steep.any():  # an anchor a little further off keeps the ratio a float
            anchor = anchor - steep * (b - a) * np.copysign(np.exp(-LARGEST_GROWTH), growth)
            growth = np.where(steep, np.log((b - anchor) / (a - anchor)), growth)
        return anchor, growth

    def between(self, a: Reals, b: Reals, rows: Reals, share: Reals = 0.5) -> Reals:
        """The point that lies this share of the way from a up to b."""
        anchor, growth = self.spacing(a, b, rows)
        t = np.where(
            growth != 0, anchor + (a - anchor) * np.exp(share * growth), a + share * (b - a)
        )
        return np.minimum(np.maximum(np.floor(t + 0.5) if self.whole else t, a), b)

    def anchor_for(self, end: Reals, rows: Reals) -> Reals:
        """The point from which distances are measured, on the way to this end."""
        other = np.where(self.is_line, self.centre, np.fmin(self.left, self.right))
        return np.where(np.isfinite(end), end, other[rows])
