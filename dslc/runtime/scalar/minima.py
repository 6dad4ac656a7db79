"""The smallest global minimizer: a grid, then a descent into each of its valleys."""

from __future__ import annotations

import math
from collections.abc import Callable

from dslc.runtime.common.quadrature import INTEGER_TIE
from dslc.runtime.common.search import (
    DESCENT_STEPS,
    GRID_CELLS,
    GRID_MARGINS,
    GRID_OFFSETS,
    ROUNDING_TIE,
    SHORT_SEARCH,
    VALUE_NOISE,
)
from dslc.runtime.scalar.roots import (
    close_bracket,
    halfway,
    next_toward,
    root,
    starting_point,
    value_or_nan,
    whole_below,
)


class Landscape:
    """A function's values, each computed once. Where it fails it counts as infinite."""

    def __init__(self, f: Callable[[float], float], whole: bool) -> None:
        self.f, self.whole = f, whole
        self.values: dict[float, float] = {}

    def __call__(self, t: float) -> float:
        if t not in self.values:
            self.values[t] = value_or_nan(self.f, t)
        return math.inf if math.isnan(self.values[t]) else self.values[t]

    def level(self, t: float, tie: float) -> float:
        """The largest value that ties with the one at t."""
        value = self(t)
        return value + tie * abs(value) if math.isfinite(value) else value

    def descend(self, a: float, m: float, b: float) -> float:
        """The lowest point between a and b, from m; on a flat, its left end."""
        level = self.level(m, ROUNDING_TIE)
        for turn in range(DESCENT_STEPS):
            sides = [end for end in (a, b) if end != m and next_toward(m, end, self.whole) != end]
            if not sides or (a < m < b and max(self(a), self(b)) <= self.level(m, 4e-15)):
                break
            end = max(sides, key=lambda side: abs(side - m))
            t = halfway(m, end, turn // 2, self.whole)
            if t in (m, end):
                t = next_toward(m, end, self.whole)
            if self(t) <= level if t < m else self.level(t, ROUNDING_TIE) < self(m):
                a, m, b = (a, t, m) if t < m else (m, t, b)
                level = min(level, self.level(m, ROUNDING_TIE))
            else:
                a, b = (t, b) if t < m else (a, t)
        return m

    def polish(self, slope: Callable[[float], float], a: float, m: float, b: float) -> float:
        """The root of the slope between a and b, or NaN if a jump or a hump makes it no minimum."""
        t = value_or_nan(lambda guess: root(slope, a, b, guess, (b - a) / 4), m)
        inside = a < t < b or t == m
        return t if inside and self(t) <= self.level(m, VALUE_NOISE) else math.nan

    def vagueness(self, t: float) -> float:
        """How far the minimizer may be from t, if only values locate it."""
        level = self.level(t, VALUE_NOISE)
        higher = [s - t for s in self.values if self(s) > level]
        left = [-gap for gap in higher if gap < 0]
        return 2 * min(left or higher or [0.0])


def search_grid(low: float, high: float, guess: float, scale: float, whole: bool) -> list[float]:
    if whole and high - low < SHORT_SEARCH:
        return [low + i for i in range(int(high - low) + 1)]
    grid = [guess + side * scale * offset for offset in GRID_OFFSETS for side in (-1, 1)]
    grid += [t for margin in GRID_MARGINS for t in (low + scale * margin, high - scale * margin)]
    grid += [low + (high - low) * i / GRID_CELLS for i in range(GRID_CELLS)]
    inside = [t for t in (*grid, low, high) if low <= t <= high and math.isfinite(t)]
    return sorted({t // 1.0 if whole else t for t in inside})


def lowest_point(
    f: Landscape,
    slope: Callable[[float], float] | None,
    low: float,
    high: float,
    hints: tuple[float, float],
    tolerance: float,
) -> tuple[float, float]:
    if low == high:
        return low, 0.0
    guess, scale = starting_point(low, high, *hints)
    grid = search_grid(low, high, guess, max(scale, f.whole), f.whole)
    best = min(grid, key=f)
    if f(best) == math.inf:
        raise ArithmeticError("the function to minimize is nowhere finite")

    valleys = []  # (minimizer, the least value that it may have, its error if known, its bracket)
    for a, m, b in zip([grid[0], *grid], grid, [*grid[1:], grid[-1]]):
        level = f.level(m, ROUNDING_TIE)
        if m != best and not ((a == m or f(a) > level) and f(m) <= f.level(b, ROUNDING_TIE)):
            continue
        t = f.polish(slope, a, m, b) if slope and a < b else math.nan
        if math.isnan(t):
            t, error = f.descend(a, m, b), math.nan
        else:  # the slope is taken to be right to the tolerance, on the scale of the valley
            error = 0.0 if t in (low, high) else tolerance * min(b - a, scale) + math.ulp(t)
        depth = min(f(a), f(b)) - f(t)
        slack = ROUNDING_TIE * depth if depth < math.inf and not f.whole else 0.0
        valleys.append((t, f(t) - slack, error, a, b))
    level = min(f.level(valley[0], INTEGER_TIE if f.whole else VALUE_NOISE) for valley in valleys)
    t, _, error, a, b = next(valley for valley in valleys if valley[1] <= level)

    if low == -math.inf and f(grid[0]) <= level:
        return low, 0.0
    if high == math.inf and all(f(s) <= level for s in grid[-2 if t < grid[-2] else -1 :]):
        # A flat that runs to infinity is an asymptote if it has no corner at its start.
        before = t - 0.01 * min(max(abs(t - guess), scale), b - a)
        before = max(before // 1.0 if f.whole else before, low)
        smooth = before < t and f(before) <= f.level(t, 1e-10) + 1e-250
        if smooth or b == grid[-1] or f(t) == -math.inf:
            return high, 0.0
    left = max((s for s in f.values if s < t), default=low)
    right = min((s for s in f.values if s > t), default=high)
    for side, end in ((left, low), (right, high)):
        if side != end and math.isnan(error) and math.isnan(f.values[side]):
            if math.isinf(end) and f(t) < -1e290:
                return end, 0.0
            raise ArithmeticError(f"the function to minimize has no value next to {t}")
    if not f.whole:
        return t, f.vagueness(t) if math.isnan(error) else error
    t = min(s for s in f.values if f(s) <= level)
    a = max((s for s in f.values if s < t), default=t)
    if a < t:
        t = close_bracket(lambda s: 1.0 if f(s) <= level else -1.0, a, t, -1.0, 1.0, True)[1]
    return t, 0.0


def minimize_with_error(
    f: Callable[[float], float],
    slope: Callable[[float], float] | None,
    low: float,
    high: float,
    guess: float = math.nan,
    scale: float = math.nan,
    tolerance: float = 1e-8,
) -> tuple[float, float]:
    """The smallest global minimizer of f on [low, high], and its error."""
    landscape = Landscape(f, False)
    return lowest_point(landscape, slope, float(low), float(high), (guess, scale), tolerance)


def minimize(
    f: Callable[[float], float],
    slope: Callable[[float], float] | None,
    low: float,
    high: float,
    guess: float = math.nan,
    scale: float = math.nan,
    tolerance: float = 1e-8,
) -> float:
    """The smallest global minimizer of f on [low, high]."""
    return minimize_with_error(f, slope, low, high, guess, scale, tolerance)[0]


def integer_minimize(
    f: Callable[[float], float],
    slope: Callable[[float], float] | None,
    low: float,
    high: float,
    guess: float = math.nan,
    scale: float = math.nan,
    tolerance: float = 1e-8,
) -> float:
    """The smallest integer in [low, high] at which f ties with its least value."""
    low, high = 0.0 - whole_below(-low), whole_below(high)
    return lowest_point(Landscape(f, True), None, low, high, (guess, scale), tolerance)[0]
