"""Seeded, scrambled Sobol points."""

from __future__ import annotations

import numpy as np
from scipy.stats import qmc

from dslc.emit.replicates import Floats
from dslc.ir.stored import REPLICATES

_BITS = 30


def sobol(dimensions: int, count: int, *seed: int) -> Floats:
    """`count` points, a power of 2, one to a column, strictly inside the unit cube."""
    engine = qmc.Sobol(dimensions, bits=_BITS, seed=np.random.default_rng(seed))
    return np.ascontiguousarray(engine.random(count).T + 2.0 ** -(_BITS + 1), dtype=float)


def replicated(dimensions: int, count: int, stream: int) -> Floats:
    """Independent scramblings side by side. A smaller `count` gives the start of each."""
    return np.hstack([sobol(dimensions, count // REPLICATES, stream, k) for k in range(REPLICATES)])
