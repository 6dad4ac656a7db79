"""Sets in words, for messages about arguments."""

from __future__ import annotations

import math
from collections.abc import Sequence


def whole_numbers(low: float, high: float) -> str:
    if high == math.inf:
        return "a whole number" + (f" of at least {low:.15g}" if low > -math.inf else "")
    start = f"from {low:.15g} to" if low > -math.inf else "of at most"
    return f"a whole number {start} {high:.15g}"


def interval(low: float, high: float, ends: str) -> str:
    if low == -math.inf and high == math.inf:
        return "a finite number"
    opening, closing = "(" if low == -math.inf else ends[0], ")" if high == math.inf else ends[1]
    return f"a number in {opening}{low:.15g}, {high:.15g}{closing}"


def grid(low: float, high: float, step: float) -> str:
    return f"a number from {low:.15g} to {high:.15g} in steps of {step:.15g}"


def one_of(members: Sequence[object]) -> str:
    return "one of " + ", ".join(map(repr, members[:20])) + ", ..." * (len(members) > 20)
