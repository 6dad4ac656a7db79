"""The range of a measure: where to look first, and how to space points between two others."""

from __future__ import annotations

import math

from dslc.runtime.common.quadrature import (
    GEOMETRIC_FROM,
    INTEGER_REACH,
    LARGEST_GROWTH,
    REAL_REACH,
    SCAN_COUNTS,
    SCAN_INWARD,
    SCAN_OUTWARD,
    SCAN_SHARES,
)


class Axis:
    """An open interval of reals or of integers.

    Points are spaced geometrically in their distance from the nearer end, or from `centre` on the
    whole line, which turns power laws into exponentials. Samples stay within [first, last].
    """

    def __init__(self, low: float, high: float, whole: bool) -> None:
        self.low, self.high, self.whole = low, high, whole
        self.centre = 0.0
        self.anchors = [end for end in (low, high) if math.isfinite(end)]
        margins = [
            max(1.0, math.ulp(end)) if whole else max(512 * math.ulp(end), 2.0**-1000)
            for end in (low, high)
        ]
        reach = max([INTEGER_REACH if whole else REAL_REACH, *(4 * abs(t) for t in self.anchors)])
        self.first = low + margins[0] if low > -math.inf else -reach
        self.last = high - margins[1] if high < math.inf else reach

    def scan(self) -> list[float]:
        low, high = self.low, self.high
        span = high - low
        if span < math.inf:
            points = [low + span * share for share in SCAN_INWARD + SCAN_SHARES]
            points += [high - span * share for share in SCAN_INWARD]
        else:
            inward = 1 if low > -math.inf else -1
            points = [t + inward * d for t in self.anchors for d in SCAN_INWARD + SCAN_OUTWARD]
        if self.whole:
            points += [t for d in SCAN_COUNTS for t in (low + d, high - d)]
        if low + self.whole < 0 < high - self.whole:
            points += [0.0, *SCAN_OUTWARD, *[-d for d in SCAN_OUTWARD]]
        return [self.first, *self.inside(points), self.last]

    def inside(self, points: list[float]) -> list[float]:
        first, last = self.first, self.last
        kept = [t for t in points if first <= t <= last]
        return [t // 1.0 for t in kept] if self.whole else kept

    def log_stretch(self, t: float) -> float:
        """What turns a log density into one per unit of log distance from the finite ends."""
        if len(self.anchors) == 2:
            return math.log((t - self.low) * ((self.high - t) / (self.high - self.low)))
        return math.log(abs(t - self.anchors[0])) if self.anchors else 0.0

    def spacing(self, a: float, b: float) -> tuple[float, float]:
        """An anchor and the log ratio of b's distance from it to a's, which is 0 for even steps."""
        anchor, growth, least = 0.0, 0.0, GEOMETRIC_FROM
        for end in self.anchors or (self.centre,):
            if a > end or b < end:
                ratio = math.log(abs(b - end)) - math.log(abs(a - end))
                if abs(ratio) > least:
                    anchor, growth, least = end, ratio, abs(ratio)
        if least > LARGEST_GROWTH:  # an anchor a little further off keeps the ratio a float
            anchor -= (b - a) * math.copysign(math.exp(-LARGEST_GROWTH), growth)
            growth = math.log((b - anchor) / (a - anchor))
        return anchor, growth

    def between(self, a: float, b: float, share: float = 0.5) -> float:
        """The point that lies this share of the way from a up to b."""
        anchor, growth = self.spacing(a, b)
        t = anchor + (a - anchor) * math.exp(share * growth) if growth else a + share * (b - a)
        return min(max((t + 0.5) // 1.0 if self.whole else t, a), b)

    def anchor_for(self, end: float) -> float:
        """The point from which distances are measured, on the way to this end."""
        return end if math.isfinite(end) else (*self.anchors, self.centre)[0]
