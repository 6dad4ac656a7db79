"""The first point at which a nondecreasing function reaches zero, for each row of a batch."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dslc.runtime.common.search import LARGEST, inverse_quadratic, is_nearly_quadratic
from dslc.runtime.vector.batch import Columns, RowFunction, row_blocks, ulps
from dslc.runtime.vector.rows import Reals


def halfway(a: Reals, b: Reals, turn: Reals, whole: bool) -> Reals:
    """The middle of a bracket: at first by length, on later turns by order of magnitude."""
    near, far = np.minimum(abs(a), abs(b)), np.maximum(abs(a), abs(b))
    least = np.maximum(near, np.ldexp(far, -(2 ** np.clip(turn - 1, 0, 12))))
    geometric = np.copysign(np.sqrt(np.maximum(least, whole or 5e-324)) * np.sqrt(far), a + b)
    middle = np.where((turn > 2) & (far > 4 * near), geometric, a / 2 + b / 2)
    middle = np.where((turn > 2) & (np.sign(a) * np.sign(b) < 0), 0.0, middle)
    return np.floor(middle) if whole else middle


def next_toward(t: Reals, target: Reals, whole: bool) -> Reals:
    after = np.nextafter(t, target)
    return np.where(abs(t) < 2.0**53, t + np.sign(target - t), after) if whole else after


def close_bracket(
    g: Callable[[Reals, Reals], Reals], a: Reals, b: Reals, ga: Reals, gb: Reals, whole: bool
) -> Reals:
    """Shrink brackets with g(a) < 0 <= g(b), in either order, to neighbours, and return b.

    `g(t, items)` is told which brackets it is asked about. An end whose value is NaN stands for
    all the points at which g fails; the result is NaN unless a point with a value replaces it.
    """
    count = len(a)
    found = np.full(count, np.nan)
    s = Columns(item=np.arange(count), a=a, b=b, ga=ga + np.zeros(count), gb=gb + np.zeros(count))
    s.old = s.g_old = np.full(count, np.nan)
    s.moved_b = np.ones(count, dtype=bool)
    s.turn = s.zeros = np.zeros(count, dtype=int)
    s.lengths = np.full((4, count), np.inf)
    step = 0
    while True:
        s.after_a = next_toward(s.a, s.b, whole)
        going = (s.after_a != s.b) & ~np.isnan(s.a + s.b)
        if not going.all():
            found[s.item] = np.where(np.isnan(s.ga - s.gb + s.a), np.nan, s.b)
            s = s[going]
        if not len(s.item):
            return found
        a, b, ga, gb, length = s.a, s.b, s.ga, s.gb, abs(s.b - s.a)
        if step:
            x1, x2 = np.where(s.moved_b, (b, a), (a, b))
            g1, g2 = np.where(s.moved_b, (gb, ga), (ga, gb))
            smooth = is_nearly_quadratic((x1 - x2) / (s.old - x2), (g1 - g2) / (s.g_old - g2))
            smooth &= length < s.lengths[step % 4] / 2
            t = np.where(smooth, inverse_quadratic(x1, x2, s.old, g1, g2, s.g_old), np.nan)
        else:
            t = a + (b - a) * np.clip(ga / (ga - gb), 0.01, 0.99)
        if not gb.all():  # rounding makes short flats, so look close by before looking far
            stride = np.ldexp(np.maximum(ulps(b), whole), 2 ** np.minimum(s.zeros, 10) - 1)
            close = (s.zeros < 10) & (stride < length / 2)
            t = np.where(gb == 0, np.where(close, b + np.copysign(stride, a - b), np.nan), t)
        stuck = ~np.isfinite(t)
        s.turn = s.turn + stuck
        t[stuck] = halfway(a[stuck], b[stuck], s.turn[stuck], whole)
        inner = s.after_a, next_toward(b, a, whole)
        t = np.clip(np.floor(t) if whole else t, np.minimum(*inner), np.maximum(*inner))
        s.lengths[step % 4] = length
        step += 1
        value = g(t, s.item)
        failed = np.isnan(value)
        t = np.where(failed & ~np.isnan(ga - gb), np.nan, t)
        s.zeros = s.zeros + ((value == 0) & (gb == 0))
        s.moved_b = moved = (value >= 0) | (failed & np.isnan(gb))
        s.old, s.a, s.b = np.where(moved, (b, a, t), (a, t, b))
        s.g_old, s.ga, s.gb = np.where(moved, (gb, ga, value), (ga, value, gb))


def starting_point(low: Reals, high: Reals, guess: Reals, scale: Reals) -> tuple[Reals, Reals]:
    """The hints, with defaults in place of those that are missing or senseless."""
    span, scaled = high - low, (scale > 0) & (scale < np.inf)
    margin = np.where(scaled, scale, 1.0)
    inside = np.minimum(np.maximum(0.0, low + margin), high - margin)
    default = np.where(span < np.inf, low + span / 2, inside)
    guess = np.where((low < guess) & (guess < high), guess, default)
    default = np.where(span < np.inf, span / 4, np.maximum(abs(guess) / 4, 1.0))
    return guess, np.maximum(np.where(scaled, scale, default), ulps(guess))


def first_reaching(
    g: Callable[[Reals, Reals], Reals],
    low: Reals,
    high: Reals,
    guess: Reals,
    scale: Reals,
    whole: bool,
) -> Reals:
    """The roots of `g(t, items)`, for flat arrays of bounds and hints."""
    found = np.where(low == high, low, np.nan)
    t, step = starting_point(low, high, guess, scale)
    if whole:
        t, step = np.floor(t), np.maximum(step, 1.0)
    s = Columns(item=np.arange(len(low)), t=t, step=step)[low < high]
    s.value = g(s.t, s.item)
    s = s[~np.isnan(s.value)]
    s.end = np.where(s.value >= 0, low[s.item], high[s.item])
    s.last = np.clip(s.end, -LARGEST, LARGEST)
    brackets = np.full((4, len(low)), np.nan)
    growth = 2.0
    while True:
        arrived = s.t == s.last
        found[s.item[arrived]] = s.end[arrived]
        s = s[~arrived]
        if not len(s.item):
            break
        near, near_value, reached = s.t, s.value, s.value >= 0
        t = np.where(reached, np.maximum(near - s.step, s.last), np.minimum(near + s.step, s.last))
        s.t = t = np.floor(t) if whole else t
        s.value = value = g(t, s.item)
        is_open = np.isnan(value) & (t == s.end)
        s.last[is_open] = t[is_open] = next_toward(t[is_open], near[is_open], whole)
        value[is_open] = g(t[is_open], s.item[is_open])
        crossed = np.isnan(value) | ((value >= 0) != reached)
        ends = np.where(reached, (t, near, value, near_value), (near, t, near_value, value))
        brackets[:, s.item[crossed]] = ends[:, crossed]
        s.step = s.step * growth
        growth *= max(2.0, growth / 8)
        s = s[~crossed]
    items = np.flatnonzero(~np.isnan(brackets[0]))
    a, b, ga, gb = brackets[:, items]
    found[items] = close_bracket(lambda t, i: g(t, items[i]), a, b, ga, gb, whole)
    return found


@np.errstate(all="ignore")
def batch_roots(
    shape: tuple[int, ...], g: Callable[..., Reals], whole: bool, *arguments: Reals
) -> Reals:
    found = np.empty(shape)
    for rows, low, high, guess, scale in row_blocks(shape, *arguments):
        function = RowFunction(g, shape, rows)
        found.reshape(-1)[rows] = first_reaching(function, low, high, guess, scale, whole)
    return found


def root(
    shape: tuple[int, ...],
    g: Callable[..., Reals],
    low: Reals,
    high: Reals,
    guess: Reals = np.nan,
    scale: Reals = np.nan,
) -> Reals:
    """The smallest t in [low, high] with g(t, at) >= 0, or `high`, for a nondecreasing g."""
    return batch_roots(shape, g, False, low, high, guess, scale)


def integer_root(
    shape: tuple[int, ...],
    g: Callable[..., Reals],
    low: Reals,
    high: Reals,
    guess: Reals = np.nan,
    scale: Reals = np.nan,
) -> Reals:
    """The smallest integer in [low, high] with g(t, at) >= 0, or the last."""
    return batch_roots(shape, g, True, np.ceil(low) + 0.0, np.floor(high), guess, scale)
