"""Finds where a weight lives: its peaks, its cliffs, and the edges that its caller announces."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from dslc.runtime.common.quadrature import (
    CLIMB_STEPS,
    CUT_DEPTHS,
    LARGEST_LOG,
    MOST_PEAKS,
    OVERFLOW_ZONE,
    SHOULDER_ROUNDS,
    SURVEY_ROUNDS,
    is_summit,
)
from dslc.runtime.scalar.axis import Axis
from dslc.runtime.scalar.roots import close_bracket, value_or_nan


def climb(
    height: Callable[[float], float], axis: Axis, bracket: Sequence[float], limit: float
) -> tuple[float, float]:
    """The top of a peak that three points bracket, to within `limit` in height, and its width."""
    a, m, b = bracket
    ha, hm, hb = height(a), height(m), height(b)
    for _ in range(CLIMB_STEPS):
        if hm == math.inf or is_summit(hm - ha, hm - hb, m - a, b - m, limit):
            break
        t = axis.between(a, m) if m - a > b - m else axis.between(m, b)
        if t in (a, m, b):
            break
        ht = height(t)
        if ht > hm:
            a, ha, b, hb = (a, ha, m, hm) if t < m else (m, hm, b, hb)
            m, hm = t, ht
        elif t < m:
            a, ha = t, ht
        else:
            b, hb = t, ht
    return m, (b - a) / 2


def sign_changes(
    edge: Callable[[float], float], axis: Axis, values: dict[float, float]
) -> list[float]:
    """Where one edge function changes sign, given its values at rising points."""
    known = [(t, e) for t, e in values.items() if not math.isnan(e)]
    for (a, ea), (m, em), (b, eb) in zip(known, known[1:], known[2:]):
        # A dip towards zero may hide two changes.
        if em and ea / em > 1 and eb / em >= 1 and max(ea / em, eb / em) > 1 + 1e-9:

            def closeness(t: float, sign: float = math.copysign(1.0, em)) -> float:
                values[t] = e = values[t] if t in values else value_or_nan(edge, t)
                return math.inf if sign * e <= 0 else -math.log(sign * e)

            climb(closeness, axis, (a, m, b), 0.1)
    known = sorted((t, e) for t, e in values.items() if not math.isnan(e))
    found = []
    for (a, ea), (b, eb) in zip(known, known[1:]):
        if (ea > 0, ea < 0) != (eb > 0, eb < 0):
            if ea == 0:
                a, ea, b, eb = b, eb, a, ea
            sign = -math.copysign(1.0, ea)

            def rising(t: float, sign: float = sign) -> float:
                return sign * edge(t)

            found.append(close_bracket(rising, a, b, sign * ea, sign * eb, axis.whole)[1])
    return found


def locate_edges(
    edges: Callable[[float], Sequence[float]], axis: Axis, points: Sequence[float]
) -> list[float]:
    """Where any value of `edges` changes sign between rising points."""
    table = {}
    for t in points:
        try:
            table[t] = edges(t)
        except (ArithmeticError, ValueError):
            continue
    found: set[float] = set()
    for i, column in enumerate(zip(*table.values())):

        def edge(t: float, i: int = i) -> float:
            return edges(t)[i]

        found.update(sign_changes(edge, axis, dict(zip(table, column))))
    return sorted(found)


class Survey:
    """Samples of a log weight, dense enough that it has no peak between two of them.

    A sample's height is its log weight per unit of log distance from the ends, so that a density
    that is unbounded at an end still has a peak. It is NaN where the weight cannot be computed.
    """

    def __init__(self, log_weight: Callable[[float], float], axis: Axis) -> None:
        self.log_weight, self.axis = log_weight, axis
        self.heights: dict[float, float] = {}
        self.peaks: set[float] = set()
        self.points: list[float] = []  # those with a height, rising
        self.top = -math.inf

    def height(self, t: float) -> float:
        height = self.heights.get(t)
        if height is None:
            height = value_or_nan(self.log_weight, t) + self.axis.log_stretch(t)
            if height == math.inf or (height == -math.inf and abs(t) > OVERFLOW_ZONE):
                height = math.nan
            elif height > self.top:
                self.top = height
            self.heights[t] = height
        return height

    def explore(self, points: list[float]) -> None:
        """Sample these points, and then wherever the samples hint at more mass."""
        heights, axis = self.heights, self.axis
        for turn in range(SURVEY_ROUNDS):
            count = len(heights)
            for t in points:
                self.height(t)
            if not math.isfinite(sum(heights.values())):
                self.trace_cliffs()
            self.points = sorted([t for t, height in heights.items() if height == height])
            if self.top == -math.inf:
                grid = sorted(heights) if turn < 3 else []
                points = [axis.between(a, b) for a, b in zip(grid, grid[1:])]
            else:
                points = self.climb_peaks() or (self.shoulders() if turn < SHOULDER_ROUNDS else [])
            if not points or (turn and len(heights) == count):
                self.points = sorted([t for t, height in heights.items() if height == height])
                return
            if len(self.peaks) > (MOST_PEAKS if abs(self.top) < LARGEST_LOG else 16):
                break
        raise ArithmeticError("the density has too many peaks, or too much rounding noise")

    def trace_cliffs(self) -> None:
        """Find where a weight that still matters turns zero or unknown."""
        grid = sorted(self.heights)
        for a, b in zip(grid, grid[1:]):
            falls = math.isfinite(self.heights[a])
            if falls == math.isfinite(self.heights[b]):
                continue
            for _ in range(CLIMB_STEPS):
                t = self.axis.between(a, b)
                if t in (a, b) or self.heights[a if falls else b] < self.top - CUT_DEPTHS[-1]:
                    break
                a, b = (t, b) if math.isfinite(self.height(t)) == falls else (a, t)

    def climb_peaks(self) -> list[float]:
        """Climb each new peak. Returns points at growing distances around them."""
        points = self.points
        heights = [self.heights[t] for t in points]
        around: list[float] = []
        for i, (left, height, right) in enumerate(zip(heights, heights[1:], heights[2:])):
            if left < height >= right and points[i + 1] not in self.peaks:
                if height < self.top and height - min(left, right) < 1e-3 + 1e-12 * abs(height):
                    continue
                peak, width = climb(self.height, self.axis, points[i : i + 3], 3.0)
                self.peaks.add(peak)
                reach = max(abs(peak), 200 * width)
                while width < reach:
                    width *= 4
                    around += (peak - width, peak + width)
        return self.axis.inside(around)

    def shoulders(self) -> list[float]:
        """Points where the fall from a peak slackens and resumes, as it does past a hidden one."""
        points, top = self.points, self.top
        depths = [math.sqrt(top - self.heights[t]) for t in points]  # straight for a Gaussian
        slopes = [(q - p) / (b - a) for p, q, a, b in zip(depths, depths[1:], points, points[1:])]
        gaps: set[int] = set()
        for i, (left, slope, right) in enumerate(zip(slopes, slopes[1:], slopes[2:])):
            if not (0 < slope < left and slope < right) and not (
                0 > slope > left and slope > right
            ):
                continue
            before = max(left / slope, slopes[max(i - 1, 0)] / slope)
            after = max(right / slope, slopes[min(i + 3, len(slopes) - 1)] / slope)
            clear = abs(depths[i + 2] - depths[i + 1]) > 1e-6 * depths[i + 1] > 2e-6
            if clear and min(before, after) > 1.3:
                gaps.update((i, i + 1, i + 2))
        return [self.axis.between(points[i], points[i + 1]) for i in gaps]

    def cuts(self) -> set[float]:
        """Where panels should end: at peaks, at set depths, and at every sample below those."""
        points = self.points
        depths = [self.top - self.heights[t] for t in points]
        cuts = {t for t, depth in zip(points, depths) if depth >= CUT_DEPTHS[-1]}
        for a, b, p, q in zip(points, points[1:], depths, depths[1:]):
            for depth in CUT_DEPTHS:
                if (p < depth) != (q < depth) and p + q < math.inf:
                    share = (depth**0.5 - p**0.5) / (q**0.5 - p**0.5)
                    cuts.add(self.axis.between(a, b, share))
        return cuts | self.peaks | {points[0], points[-1]}
