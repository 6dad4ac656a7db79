"""The error of a mean over a weighted sample, and the signs that no error can be trusted."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dslc.diagnostics import SolveError
from dslc.emit.accuracy import Estimate
from dslc.ir.interval import Interval, to_float
from dslc.ir.stored import REPLICATES

Floats = NDArray[np.float64]

FEW_DRAWS = 30
UNSEEN_DRAWS = 10  # an event that is expected this often is missed once in 22,000 samples
_STANDARD_ERRORS = 4.5
_HALVES = 7
_HEAVIEST_TAIL = 0.55  # the variance is infinite from 0.5 on; the rest allows for noise
_HEAVIEST_WEIGHTED = 0.65  # weights look heavy well before the guard bounds them
_ROUNDING = 1e-12


def unreliable(reason: str, help: str | None = None) -> SolveError:
    help = (
        help or 'fit the model with Stan or PyMC, and use `Draws("fit.csv", "name")` as the prior'
    )
    return SolveError("sampling-unreliable", f"sampling cannot be trusted here: {reason}", help)


def effective_size(weights: Floats) -> float:
    """How many equal weights would be as good."""
    largest = weights.max()
    return (
        float((weights / largest).sum() ** 2 / ((weights / largest) ** 2).sum()) if largest else 0
    )


def tail_index(sizes: Floats) -> float:
    """Hill's estimate of the Pareto k: moments exist below order 1 / k.

    A power tail is heavy at every depth, unlike one rare large value, so the lighter of two counts.
    """
    ordered = np.sort(sizes[sizes > 0])[::-1]
    count = min(2 * math.isqrt(len(ordered)), len(ordered) // 5)
    if count < 8:
        return 0.0
    return min(float(np.log(ordered[:n] / ordered[n]).mean()) for n in (count, count // 2))


def mean_of(weights: ArrayLike, values: ArrayLike, bounds: Interval) -> Estimate:
    """`bounds` encloses the values, the unseen ones too. Raises SolveError."""
    shares, numbers = np.asarray(weights, dtype=float), np.asarray(values, dtype=float)
    shares, numbers = shares / shares.sum(), np.where(shares > 0, numbers, 0)
    if not np.isfinite(numbers).all():
        raise unreliable("what is averaged is infinite or undefined at some draws", _BOUND_IT)
    mean = float((shares * numbers).sum())
    deviations = (shares * (numbers - mean)).reshape(REPLICATES, -1).sum(axis=1)
    error = _STANDARD_ERRORS * math.hypot(*deviations) * math.sqrt(REPLICATES / (REPLICATES - 1))
    unusual = shares * np.abs(numbers - np.median(numbers[shares > 0]))
    if bounds.bounded:
        if effective_size(unusual) < FEW_DRAWS:
            error += to_float(bounds.high - bounds.low) * UNSEEN_DRAWS / effective_size(shares)
    elif (k := tail_index(unusual)) > (_HEAVIEST_WEIGHTED if np.ptp(shares) else _HEAVIEST_TAIL):
        reason = f"what is averaged seems to have no finite variance (Pareto k = {k:.2f})"
        raise unreliable(reason, _BOUND_IT)
    elif effective_size(shares * np.abs(numbers)) < FEW_DRAWS:
        raise too_rare()
    else:
        error += float(unusual.max()) * 2 * k / (1 - k)  # the tail beyond the last draw
    mean = min(max(mean, to_float(bounds.low)), to_float(bounds.high))
    return Estimate(mean, error + _ROUNDING * abs(mean))


_BOUND_IT = "ask for a probability or a `Quantile`, or use a bounded loss"


def too_rare() -> SolveError:
    reason = "the answer rests on an event that too few draws reach"
    return unreliable(reason, "ask about a likelier event, or fix some parameters with `given`")


def half_samples(weights: ArrayLike) -> list[Floats]:
    """Weights of the same total, each on half of the replicates, in orthogonal patterns."""
    whole = np.asarray(weights, dtype=float).reshape(REPLICATES, -1)
    patterns = [
        [[(run & pattern).bit_count() % 2] for run in range(REPLICATES)]
        for pattern in range(1, _HALVES + 1)
    ]
    halves = [(whole * pattern).ravel() for pattern in patterns]
    return [half * (whole.sum() / half.sum()) for half in halves]


def error_from_halves(value: float, halves: Sequence[float]) -> float:
    """Half a sample strays from the whole about as far as the whole does from the truth."""
    strays = [half - value for half in halves]
    return _STANDARD_ERRORS * math.hypot(*strays) / math.sqrt(len(halves))
