"""The first point at which a nondecreasing function reaches zero."""

from __future__ import annotations

import math
from collections.abc import Callable

from dslc.runtime.common.search import LARGEST, inverse_quadratic, is_nearly_quadratic


def value_or_nan(f: Callable[[float], float], t: float) -> float:
    """f(t), or NaN where it cannot be computed."""
    try:
        return f(t)
    except (ArithmeticError, ValueError):
        return math.nan


def whole_below(t: float) -> float:
    return t // 1.0 if math.isfinite(t) else t


def halfway(a: float, b: float, turn: int, whole: bool) -> float:
    """The middle of a bracket: at first by length, on later turns by order of magnitude."""
    near, far = (a, b) if abs(a) < abs(b) else (b, a)
    middle = a / 2 + b / 2
    if turn > 2 and (near < 0 < far or far < 0 < near):
        middle = 0.0
    elif turn > 2 and abs(far) > 4 * abs(near):
        least = max(abs(near), math.ldexp(abs(far), -(2 ** min(turn - 1, 12))), 5e-324)
        middle = math.copysign(math.sqrt(max(least, whole)) * math.sqrt(abs(far)), far)
    return middle // 1.0 if whole else middle


def next_toward(t: float, target: float, whole: bool) -> float:
    if whole and abs(t) < 2.0**53:
        return t + math.copysign(1.0, target - t)
    return math.nextafter(t, target)


def close_bracket(
    g: Callable[[float], float], a: float, b: float, ga: float, gb: float, whole: bool = False
) -> tuple[float, float]:
    """Shrink a bracket with g(a) < 0 <= g(b), in either order, to neighbouring numbers.

    An end whose value is NaN stands for all the points at which g fails. It comes back as NaN if
    it has not been replaced by a point with a value.
    """
    old, g_old, moved_b = math.nan, math.nan, True
    turn = zeros = 0
    lengths = [math.inf] * 4
    while (after_a := next_toward(a, b, whole)) != b:
        x1, g1, x2, g2 = (b, gb, a, ga) if moved_b else (a, ga, b, gb)
        t = math.nan
        if gb == 0:  # rounding makes short flats, so look close by before looking far
            if zeros < 10:
                t = b + math.copysign(max(math.ulp(b), whole) * 2.0 ** (2**zeros - 1), a - b)
            if not abs(t - b) < abs(a - b) / 2:
                t = math.nan
        elif math.isnan(old):
            t = a + (b - a) * min(max(ga / (ga - gb), 0.01), 0.99)
        elif abs(b - a) < lengths[-4] / 2 and is_nearly_quadratic(
            (x1 - x2) / (old - x2), (g1 - g2) / (g_old - g2 or math.nan)
        ):
            t = inverse_quadratic(x1, x2, old, g1, g2, g_old)
        if not math.isfinite(t):
            turn += 1
            t = halfway(a, b, turn, whole)
        first, last = sorted((after_a, next_toward(b, a, whole)))
        t = min(max(t // 1.0 if whole else t, first), last)
        lengths.append(abs(b - a))
        value = value_or_nan(g, t)
        if math.isnan(value) and not math.isnan(ga - gb):
            raise ArithmeticError(f"the function has no value at {t}, next to its root")
        zeros += value == 0 == gb
        moved_b = value >= 0 or (math.isnan(value) and math.isnan(gb))
        if moved_b:
            old, g_old, b, gb = b, gb, t, value
        else:
            old, g_old, a, ga = a, ga, t, value
    return (math.nan if math.isnan(ga) else a), (math.nan if math.isnan(gb) else b)


def starting_point(low: float, high: float, guess: float, scale: float) -> tuple[float, float]:
    """The hints, with defaults in place of those that are missing or senseless."""
    if not low <= high:
        raise ArithmeticError(f"there is nothing to search between {low} and {high}")
    span = high - low
    if not low < guess < high:
        margin = scale if 0 < scale < math.inf else 1.0
        inside = min(max(0.0, low + margin), high - margin)
        guess = low + span / 2 if span < math.inf else inside
    if not 0 < scale < math.inf:
        scale = span / 4 if span < math.inf else max(abs(guess) / 4, 1.0)
    return float(guess), max(scale, math.ulp(guess))


def first_reaching(
    g: Callable[[float], float], low: float, high: float, guess: float, scale: float, whole: bool
) -> float:
    if low == high:
        return low
    t, step = starting_point(low, high, guess, scale)
    if whole:
        t, step = t // 1.0, max(step, 1.0)
    value = value_or_nan(g, t)
    if math.isnan(value):
        raise ArithmeticError(f"the function has no value at {t}")
    reached = value >= 0
    end = low if reached else high
    last = min(max(end, -LARGEST), LARGEST)
    growth = 2.0
    while t != last:
        near, near_value = t, value
        t = max(t - step, last) if reached else min(t + step, last)
        t = t // 1.0 if whole else t
        value = value_or_nan(g, t)
        if math.isnan(value) and t == end:  # an open end
            last = t = next_toward(end, near, whole)
            value = value_or_nan(g, t)
        if math.isnan(value) or (value >= 0) != reached:
            bracket = (t, near, value, near_value) if reached else (near, t, near_value, value)
            below, found = close_bracket(g, *bracket, whole)
            if math.isnan(below + found):
                raise ArithmeticError("the function cannot be followed as far as its root")
            return found
        step *= growth
        growth *= max(2.0, growth / 8)
    return end


def root(
    g: Callable[[float], float],
    low: float,
    high: float,
    guess: float = math.nan,
    scale: float = math.nan,
) -> float:
    """The smallest t in [low, high] with g(t) >= 0, or `high`, for a nondecreasing g."""
    return first_reaching(g, float(low), float(high), guess, scale, False)


def integer_root(
    g: Callable[[float], float],
    low: float,
    high: float,
    guess: float = math.nan,
    scale: float = math.nan,
) -> float:
    """The smallest integer in [low, high] with g(t) >= 0, or the last, for a nondecreasing g."""
    return first_reaching(g, 0.0 - whole_below(-low), whole_below(high), guess, scale, True)
