"""Reductions of sequences. Positions count from 1."""

from __future__ import annotations

import math
from collections.abc import Sequence


def median(values: Sequence[float]) -> float:
    if not values:
        raise ValueError("an empty array has no median")
    ordered, middle = sorted(values), len(values) // 2
    return ordered[middle] / 2 + ordered[~middle] / 2


def argmin(values: Sequence[float]) -> int:
    return values.index(min(values)) + 1


def argmax(values: Sequence[float]) -> int:
    return values.index(max(values)) + 1


def choose(risks: Sequence[float], slack: float) -> int:
    """The position of the first risk that ties with the least."""
    least = min(risks)
    limit = least + slack * abs(least) if math.isfinite(least) else least
    position = 0
    while risks[position] > limit:
        position += 1
    return position + 1


def log_sum_exp(values: Sequence[float]) -> float:
    top = max(values, default=-math.inf)
    if math.isinf(top):
        return top
    terms = [math.exp(x - top) for x in values]
    return top + math.log1p(math.fsum([*terms, -1.0]))


def flattened(rows: Sequence[Sequence[float]]) -> list[float]:
    return [x for row in rows for x in row]
