"""The smallest global minimizer of each row: a grid, then a descent into each of its valleys."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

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
from dslc.runtime.vector.batch import (
    Columns,
    RowFunction,
    flattened,
    joined,
    row_blocks,
    row_maxima,
    run_ends,
    run_starts,
    ulps,
)
from dslc.runtime.vector.roots import (
    close_bracket,
    first_reaching,
    halfway,
    next_toward,
    starting_point,
)
from dslc.runtime.vector.rows import Reals


def tie_level(value: Reals, tie: float) -> Reals:
    """The largest value that ties with this one."""
    return value * (1 + tie * np.sign(value))


class Landscape:
    """A function that remembers its values. Where it fails it counts as infinite."""

    def __init__(self, f: RowFunction, whole: bool) -> None:
        self.f, self.whole = f, whole
        self.seen: list[Columns] = []

    def __call__(self, t: Reals, rows: Reals) -> Reals:
        raw = self.f(t, rows)
        self.seen.append(Columns(row=rows, t=t, value=np.fmin(raw, np.inf), failed=np.isnan(raw)))
        return self.seen[-1].value

    def descend(self, valleys: Columns) -> tuple[Reals, Reals]:
        """The lowest point between each a and b, from m, and its value; on a flat, its left end."""
        found = np.array([valleys.m, valleys.fm])
        s = valleys[np.arange(len(valleys.m))]
        s.item, s.level = np.arange(len(s.m)), tie_level(s.fm, ROUNDING_TIE)
        for turn in range(DESCENT_STEPS):
            left, right = (next_toward(s.m, end, self.whole) != end for end in (s.a, s.b))
            flat = (s.a < s.m) & (s.m < s.b) & (np.maximum(s.fa, s.fb) <= tie_level(s.fm, 4e-15))
            s.end = np.where(left & (~right | (s.m - s.a >= s.b - s.m)), s.a, s.b)
            s = s[(left | right) & ~flat]
            if not len(s.m):
                break
            t = halfway(s.m, s.end, turn // 2, self.whole)
            t = np.where((t == s.m) | (t == s.end), next_toward(s.m, s.end, self.whole), t)
            value = self(t, s.row)
            before = t < s.m
            better = np.where(before, value <= s.level, tie_level(value, ROUNDING_TIE) < s.fm)
            s.m, s.fm, t, value = np.where(better, (t, value, s.m, s.fm), (s.m, s.fm, t, value))
            s.a, s.fa, s.b, s.fb = np.where(t < s.m, (t, value, s.b, s.fb), (s.a, s.fa, t, value))
            s.level = np.minimum(s.level, tie_level(s.fm, ROUNDING_TIE))
            found[:, s.item] = s.m, s.fm
        return found[0], found[1]


def search_grid(bounds: Columns, whole: bool) -> tuple[Reals, Reals]:
    low, high, guess, scale = (
        v[:, None] for v in (bounds.low, bounds.high, bounds.guess, bounds.scale)
    )
    offsets, margins = scale * np.array(GRID_OFFSETS), scale * np.array(GRID_MARGINS)
    even = low + (high - low) * np.arange(GRID_CELLS) / GRID_CELLS
    grid = np.hstack(
        [guess - offsets, guess + offsets, low + margins, high - margins, even, low, high]
    )
    if whole:
        span = np.where(high - low < SHORT_SEARCH, high - low, 0)
        grid = np.hstack([np.floor(grid), low + np.minimum(np.arange(max(span.max(), 0)), span)])
    return flattened(grid, (low <= grid) & (grid <= high) & np.isfinite(grid) & (low < high))


def find_valleys(rows: Reals, t: Reals, values: Reals, count: int) -> Columns:
    """The brackets around a grid's local minima."""
    here = np.arange(len(t))
    before, after = here - ~run_starts(rows), here + ~run_ends(rows)
    falls = (before == here) | (values[before] > tie_level(values, ROUNDING_TIE))
    lowest = np.flatnonzero(values == -row_maxima(rows, -values, count)[rows])
    is_valley = falls & (values <= tie_level(values[after], ROUNDING_TIE))
    is_valley[lowest[run_starts(rows[lowest])]] = True
    valleys = Columns(row=rows, a=t[before], m=t, b=t[after])
    valleys.fa, valleys.fm, valleys.fb = values[before], values, values[after]
    found: Columns = valleys[is_valley & (values < np.inf)]
    return found


def lowest_points(
    f: Landscape, slope: RowFunction | None, bounds: Columns, tolerance: float
) -> tuple[Reals, Reals]:
    count = len(bounds.low)
    rows, grid = search_grid(bounds, f.whole)
    values = f(grid, rows)
    v = find_valleys(rows, grid, values, count)
    v.t, v.value, v.error = v.m.copy(), v.fm.copy(), np.full(len(v.m), np.nan)
    if slope:  # its root is no minimum if there is a jump or a hump in the way
        t = first_reaching(lambda t, i: slope(t, v.row[i]), v.a, v.b, v.m, (v.b - v.a) / 4, False)
        inside = np.flatnonzero(((v.a < t) & (t < v.b)) | (t == v.m))
        value = f(t[inside], v.row[inside])
        lower = value <= tie_level(v.fm[inside], VALUE_NOISE)
        good = inside[lower]
        v.t[good], v.value[good] = t[good], value[lower]
        v.error[good] = (tolerance * np.minimum(v.b - v.a, bounds.scale[v.row]) + ulps(t))[good]
    rest = np.isnan(v.error)
    v.t[rest], v.value[rest] = f.descend(v[rest])
    level = tie_level(-row_maxima(v.row, -v.value, count), INTEGER_TIE if f.whole else VALUE_NOISE)
    depth = np.minimum(v.fa, v.fb) - v.value
    slack = np.where(depth < np.inf, depth, 0.0) * (0.0 if f.whole else ROUNDING_TIE)
    v = v[v.value - slack <= level[v.row]]
    v = v[run_starts(v.row)]

    results = np.where(bounds.low == bounds.high, (bounds.low, np.zeros(count)), np.nan)
    results[:, v.row] = judge_minima(f, v, bounds[v.row], level, count)
    first, last = (np.flatnonzero(ends(rows)) for ends in (run_starts, run_ends))
    last = last[np.searchsorted(rows[last], v.row)]
    low, high, guess, scale = (
        x[v.row] for x in (bounds.low, bounds.high, bounds.guess, bounds.scale)
    )
    # A flat that runs to infinity is an asymptote if it has no corner at its start.
    flat = (values[last] <= level[v.row]) & (
        (values[last - 1] <= level[v.row]) | (v.t >= grid[last - 1])
    )
    flat = np.flatnonzero(flat & (high == np.inf))
    before = v.t - 0.01 * np.minimum(np.maximum(abs(v.t - guess), scale), v.b - v.a)
    before = np.maximum(np.floor(before) if f.whole else before, low)[flat]
    smooth = f(before, v.row[flat]) <= tie_level(v.value[flat], 1e-10) + 1e-250
    endless = ((v.b == grid[last]) | (v.value == -np.inf))[flat] | ((before < v.t[flat]) & smooth)
    results[:, v.row[flat[endless]]] = [[np.inf], [0.0]]
    falling = (values[first] <= level[rows[first]]) & (values[first] < np.inf)
    results[:, rows[first][falling & (bounds.low[rows[first]] == -np.inf)]] = [[-np.inf], [0.0]]
    return results[0], results[1]


def judge_minima(
    f: Landscape, best: Columns, bounds: Columns, level: Reals, count: int
) -> tuple[Reals, Reals]:
    """The minimizer and error that each row's best valley gives, from all the values seen."""
    seen = joined(f.seen)
    centre, noise = np.full((2, count), np.nan)
    centre[best.row], noise[best.row] = best.t, tie_level(best.value, VALUE_NOISE)

    def nearest(side: int, among: Reals) -> Reals:
        """The nearest such point on one side of each centre."""
        beyond = among & (side * seen.t > side * centre[seen.row])
        return -side * row_maxima(seen.row[beyond], -side * seen.t[beyond], count)[best.row]

    t, polished = best.t, ~np.isnan(best.error)
    higher = seen.value > noise[seen.row]
    left, right = t - nearest(-1, higher), nearest(1, higher) - t
    vagueness = 2 * np.where(left < np.inf, left, np.where(right < np.inf, right, 0.0))
    at_end = (t == bounds.low) | (t == bounds.high)
    error = np.where(polished, np.where(at_end, 0.0, best.error), vagueness)
    stops = [(side, nearest(side, seen.failed), nearest(side, ~seen.failed)) for side in (-1, 1)]
    if f.whole:
        tied = seen.value <= level[seen.row]
        centre = -row_maxima(seen.row[tied], -seen.t[tied], count)
        t, a = centre[best.row], nearest(-1, ~tied)
        t = close_bracket(
            lambda s, i: np.where(f(s, best.row[i]) <= level[best.row[i]], 1.0, -1.0),
            *(np.where(a > -np.inf, a, t - 1), t, -1.0, 1.0, True),
        )
        error = np.zeros(len(t))
    for (side, failure, success), end in zip(stops, (bounds.low, bounds.high)):
        blocked = ~polished & (side * failure < side * success) & (failure != end)
        t = np.where(blocked, np.where(np.isinf(end) & (best.value < -1e290), end, np.nan), t)
    return t, error


@np.errstate(all="ignore")
def batch_minima(
    shape: tuple[int, ...],
    f: Callable[..., Reals],
    slope: Callable[..., Reals] | None,
    whole: bool,
    tolerance: float,
    *arguments: Reals,
) -> tuple[Reals, Reals]:
    found, errors = np.empty(shape), np.empty(shape)
    for rows, low, high, guess, scale in row_blocks(shape, *arguments):
        guess, scale = starting_point(low, high, guess, scale)
        bounds = Columns(low=low, high=high, guess=guess, scale=np.maximum(scale, whole))
        landscape = Landscape(RowFunction(f, shape, rows), whole)
        derivative = RowFunction(slope, shape, rows) if slope else None
        results = lowest_points(landscape, derivative, bounds, tolerance)
        found.reshape(-1)[rows], errors.reshape(-1)[rows] = results
    return found, errors


def minimize_with_error(
    shape: tuple[int, ...],
    f: Callable[..., Reals],
    slope: Callable[..., Reals] | None,
    low: Reals,
    high: Reals,
    guess: Reals = np.nan,
    scale: Reals = np.nan,
    tolerance: float = 1e-8,
) -> tuple[Reals, Reals]:
    """The smallest global minimizer of f on [low, high], and its error."""
    return batch_minima(shape, f, slope, False, tolerance, low, high, guess, scale)


def minimize(
    shape: tuple[int, ...],
    f: Callable[..., Reals],
    slope: Callable[..., Reals] | None,
    low: Reals,
    high: Reals,
    guess: Reals = np.nan,
    scale: Reals = np.nan,
    tolerance: float = 1e-8,
) -> Reals:
    """The smallest global minimizer of f on [low, high]."""
    return batch_minima(shape, f, slope, False, tolerance, low, high, guess, scale)[0]


def integer_minimize(
    shape: tuple[int, ...],
    f: Callable[..., Reals],
    slope: Callable[..., Reals] | None,
    low: Reals,
    high: Reals,
    guess: Reals = np.nan,
    scale: Reals = np.nan,
    tolerance: float = 1e-8,
) -> Reals:
    """The smallest integer in [low, high] at which f ties with its least value."""
    low, high = np.ceil(low) + 0.0, np.floor(high)
    return batch_minima(shape, f, None, True, tolerance, low, high, guess, scale)[0]
