"""The panel rule and the limits that both backends integrate with.

A panel is sampled at the Chebyshev extrema of [0, 1]. The inner nodes give its integral (Fejér's
second rule). The last four Chebyshev coefficients give its error; they use the ends as well, so
no jump can hide between the outermost node and the panel's end.
"""

from __future__ import annotations

import math
from typing import Any

DEGREE = 24
PANEL_NODES = [math.sin(math.pi * i / (2 * DEGREE)) ** 2 for i in range(DEGREE + 1)]


def chebyshev_row(k: int) -> list[float]:
    """The weights that turn a panel's values into its coefficient of T_k(2s - 1)."""
    factor = (-1) ** k * (2 if 0 < k < DEGREE else 1) / DEGREE
    row = [factor * math.cos(math.pi * i * k / DEGREE) for i in range(DEGREE + 1)]
    return [row[0] / 2, *row[1:-1], row[-1] / 2]


def fejer_weight(i: int) -> float:
    angle = math.pi * min(i, DEGREE - i) / DEGREE
    series = sum(math.sin(k * angle) / k for k in range(1, DEGREE, 2))
    return 2 * math.sin(angle) * series / DEGREE


def derivative_gain(order: int) -> list[float]:
    """The weights that give a panel's derivative of odd order at 1, less the same at 0."""
    row = [0.0] * (DEGREE + 1)
    for k in range(2, DEGREE + 1, 2):
        gain = 2 * math.prod(2 * (k * k - j * j) / (2 * j + 1) for j in range(order))
        row = [total + gain * weight for total, weight in zip(row, chebyshev_row(k))]
    return row


PANEL_WEIGHTS = [fejer_weight(i) for i in range(DEGREE + 1)]
NULL_RULES = [chebyshev_row(k) for k in range(DEGREE - 3, DEGREE + 1)]
CHEBYSHEV_ROWS = [chebyshev_row(k) for k in range(DEGREE + 1)]
EULER_MACLAURIN = [derivative_gain(1), derivative_gain(3)]

# Depths are in log weight, below the highest peak. Panels first end at CUT_DEPTHS; a stretch
# that lies deeper than LIVE_DEPTH is only bounded, until the bound matters.
CUT_DEPTHS = (2.0, 10.0, 36.0)
LIVE_DEPTH = 30.0
UNDERFLOW_DEPTH = 1100.0  # a weight so deep is 0 as a float, even over the widest range

# The first scan, as distances from a finite end or from 0, and as shares of a finite range.
SCAN_OUTWARD = [2.0**e for e in (-2, 0, 2, 4, 6, 8, 10, 13, 16, 24, 32, 64, 128, 256)]
SCAN_INWARD = [2.0**-e for e in (4, 8, 16, 32, 64, 128, 256, 512)]
SCAN_COUNTS = [2.0, 4.0, 16.0, 64.0]  # on integers, these distances from each end as well
SCAN_SHARES = [i / 8 for i in range(1, 8)]

GEOMETRIC_FROM = 0.7  # points are spaced geometrically beyond this log ratio of distances
LARGEST_GROWTH = 700.0  # of that log ratio, so that its exp is a float
REAL_REACH = 2.0**500  # its square is still a float
INTEGER_REACH = 2.0**50
OVERFLOW_ZONE = 1e50  # so far out, a log weight of -inf is taken for an overflow, not for a zero
FEW_LANDMARKS = 8  # so many all end panels; of more, only those where a panel has to be split
SCANNED_LANDMARKS = 256
SURVEY_ROUNDS = 24
SHOULDER_ROUNDS = 5
CLIMB_STEPS = 240
MOST_PEAKS = 2000
MOST_NODES = 1_000_000  # evaluations in one integral
SHORT_SUM = 256  # a range of so many integers is summed without a survey
SMOOTH_SUM = 1024  # a panel of more integers is summed from its interpolant
ROUNDING_LIMIT = 1e-6  # the largest relative error that is put down to rounding, and accepted
LARGEST_LOG = 1e10  # a log weight beyond this has rounding errors beyond that limit
QUANTILE_SPREAD = 50  # a quantile's panel holds at most so many times the mass that is sought
INTEGER_TIE = 1e-12


def chebyshev_integral(coefficients: Any, s: Any) -> Any:
    """The integral from 0 to s of a panel's Chebyshev series."""
    x = 2 * s - 1
    total = coefficients[0] * s + coefficients[1] * (x * x - 1) / 4
    before, current = x, 2 * x * x - 1
    for k in range(2, DEGREE + 1):
        after = 2 * x * current - before
        primitive = (after / (k + 1) - before / (k - 1)) / 2 + (-1) ** k / (1 - k * k)
        total = total + coefficients[k] * primitive / 2
        before, current = current, after
    return total


def is_ordinary(a: Any, b: Any) -> Any:
    """Whether a piece lies where a modest power of t cannot overflow."""
    return (abs(a) > 1e-15) & (abs(b) > 1e-15) & (abs(a) + abs(b) < 1e15)


def is_truly_infinite(share: Any, ordinary: Any, largest: Any, may_be_infinite: bool) -> Any:
    """Whether f, being infinite on this share of the mass, has an infinite mean.

    It has if it climbs out of the range of floats, or can be infinite by its form. Otherwise, and
    on a slight mass with no `ordinary` point, a value on the way to it may have overflowed.
    """
    return ((share > 1e-30) & (largest > 1e200)) | (
        (share > 1e-18 * (1 - ordinary)) & may_be_infinite
    )


def is_noise(before: Any, after: Any) -> Any:
    """Whether a relative error is small and stays as it was when its panel is halved."""
    return (before / 3 < after) & (after < 10 * before) & (after < ROUNDING_LIMIT)


def power_law(logs: Any, ratio: Any, step: Any) -> tuple[Any, Any, Any]:
    """Fit c * d^decay * exp(bend * d) to four logs at d = 1, ratio, ratio^2 and ratio^3.

    Returns the decay from the first three, the decay from the last three, and the bend.
    """
    first, second, third = logs[1] - logs[0], logs[2] - logs[1], logs[3] - logs[2]
    decay = (first - (second - first) / (ratio - 1)) / step
    inner = (second - (third - second) / (ratio - 1)) / step
    return decay, inner, (second - first) / (ratio - 1) ** 2


def extrapolation_error(drift: Any, decay: Any, step: Any) -> Any:
    """The relative error of a tail exp(-decay * u), if `decay` changes by `drift` in a `step`."""
    return 2 * abs(drift) / decay * (1 + 1 / (step * decay))


def outgrows_weight(outer: Any, inner: Any) -> Any:
    """Whether f * weight has no integral, from two rates of log f per unit fall in log weight."""
    return (outer >= 1 - 1e-9) & (outer - 1 >= 3 * (inner - outer) - 1e-9)


def is_summit(left_drop: Any, right_drop: Any, left: Any, right: Any, limit: float) -> Any:
    """Whether a concave function, bracketed with these drops and widths, is known to `limit`."""
    gentle = (left_drop <= limit) & (right_drop <= limit)
    return gentle & (left_drop * right <= limit * left) & (right_drop * left <= limit * right)
