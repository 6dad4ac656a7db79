"""Edges that recur, as those of `sin(t) > 0.999` do. Scattered samples would miss most of them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

PHASE_STEP = math.pi / 4  # the most that a phase may turn between two samples
MOST_PHASE_POINTS = 50_000
MOST_PHASE_SPLITS = 64  # of one stretch at a time
BESIDE = 1e-13  # relative; so far from a jump, other edges are sampled again


class Recurring:
    """An `edges` function whose last values are the phases, in radians, of the others."""

    def __init__(self, values: Callable[..., Any], count: int) -> None:
        self.values, self.count = values, count

    def __call__(self, *arguments: Any) -> Any:
        return self.values(*arguments)[: -self.count]

    def phases(self, *arguments: Any) -> Any:
        return self.values(*arguments)[-self.count :]
