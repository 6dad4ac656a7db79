"""Locates every one of the edges that recur."""

from __future__ import annotations

import math
from collections.abc import Sequence

from dslc.runtime.common.phases import (
    BESIDE,
    MOST_PHASE_POINTS,
    MOST_PHASE_SPLITS,
    PHASE_STEP,
    Recurring,
)
from dslc.runtime.scalar.axis import Axis
from dslc.runtime.scalar.survey import locate_edges


def follow_phases(edges: Recurring, axis: Axis, points: list[float]) -> list[float]:
    """These rising points, and enough between them that no phase turns far from one to the next."""
    phases: dict[float, Sequence[float]] = {}
    pending = [points]
    while pending:
        run = pending.pop()
        for t in set(run).difference(phases):
            try:
                phases[t] = edges.phases(t)
            except (ArithmeticError, ValueError):
                phases[t] = ()
        for a, b in zip(run, run[1:]):
            turns = [abs(q - p) / PHASE_STEP for p, q in zip(phases[a], phases[b])]
            turn = max([turn for turn in turns if turn > 1], default=0)
            if len(phases) + min(turn, (b - a) if axis.whole else turn) > MOST_PHASE_POINTS:
                raise ArithmeticError("a condition changes too often to be followed")
            count = math.ceil(min(turn, MOST_PHASE_SPLITS))
            inner = set(axis.inside([a + (b - a) * i / count for i in range(1, count)])) - {a, b}
            pending += [[a, *sorted(inner), b]] if inner else []
    return list(phases)


def locate_recurring(
    edges: Recurring, axis: Axis, points: list[float], start: float, stop: float
) -> list[float]:
    """All the edges from start to stop, and those that the points show elsewhere."""
    live = sorted({*axis.inside([start, stop]), *[t for t in points if start <= t <= stop]})
    known = {*points, *follow_phases(edges, axis, live)}
    # One edge may jump or bend where another changes sign, as t - floor(t) does.
    jumps = locate_edges(edges, axis, sorted(known))
    beside = [
        t + side * max(BESIDE * abs(t), axis.whole, 1e-200) for t in jumps for side in (-1, 1)
    ]
    return locate_edges(edges, axis, sorted(known.union(axis.inside(beside))))
