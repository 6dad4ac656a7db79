"""The values that a search for a witness tries: short, near the ends, and between the kinks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

from dslc.ir.interval import Number, is_infinite
from dslc.ir.nodes import Const
from dslc.model.domain import Domain

_SMALL_SET = 32


@lru_cache(maxsize=256)
def inside(low: Number, high: Number, roots: tuple[Number, ...]) -> list[Fraction]:
    """Short numbers from each stretch between the roots, one near each end first."""
    if not low < high:
        return []
    cuts = sorted(
        {Fraction(x) for x in (low, high, *roots) if low <= x <= high and not is_infinite(x)}
    )
    cuts = cuts or [Fraction(0)]
    width = cuts[-1] - cuts[0] if not (is_infinite(low) or is_infinite(high)) else 1

    def toward(end: Number, cut: Fraction, sign: int) -> list[Fraction]:
        if is_infinite(end):
            return [cut + sign * max(Fraction(1), abs(cut)) * far for far in (1, 10, 10**3, 10**6)]
        return [cut - sign * Fraction(width, near) for near in (10, 10**2, 10**3, 10**6)]

    lows, highs = toward(low, cuts[0], -1), toward(high, cuts[-1], 1)
    middles = [_short(a, b) for a, b in pairwise(cuts)]
    ends = [x for pair in zip(lows, highs, strict=True) for x in pair]
    return list(dict.fromkeys([*ends[:2], *middles, *ends[2:]]))


def _short(a: Fraction, b: Fraction) -> Fraction:
    middle = (a + b) / 2
    rounded = (round(middle, digits) for digits in range(12))
    return next((x for x in rounded if a < x < b), middle)


@lru_cache(maxsize=256)
def on_grid(
    grid: Domain, low: Number, high: Number, roots: tuple[Number, ...], *, every: bool
) -> Sequence[Number]:
    """Members at the ends and beside the roots; with `every`, all of a small set."""
    if not isinstance(grid.step, Const) or not grid.step.bounds.positive or not low <= high:
        return []
    start = grid.low.bounds.low
    step, origin = Fraction(grid.step.value), Fraction(0 if is_infinite(start) else start)
    first = -math.inf if is_infinite(low) else math.ceil((Fraction(low) - origin) / step)
    last = math.inf if is_infinite(high) else math.floor((Fraction(high) - origin) / step)
    base = first if math.isfinite(first) else last if math.isfinite(last) else 0
    steps = [
        first,
        last,
        *[base + sign * k for k in (0, 1, 2, 3, 10, 10**3, 10**6) for sign in (1, -1)],
    ]
    for root in roots:
        if not is_infinite(root):
            below = math.floor((Fraction(root) - origin) / step)
            steps += [below, below + 1, below - 1]
    if every and last - first < _SMALL_SET:
        steps += range(int(first), int(last) + 1)
    chosen = dict.fromkeys(int(k) for k in steps if first <= k <= last and math.isfinite(k))
    return [origin + k * step for k in chosen]
