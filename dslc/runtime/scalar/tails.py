"""What the tails of the beta and gamma distributions share."""

import math

from dslc.runtime.common.expansions import central_correction
from dslc.runtime.scalar.normal import normal_cdf


def lower_tail_fraction(a: float, x: float, bx: float, gap: float) -> float:
    """The beta kernel over its lower tail, as a continued fraction (DiDonato and Morris).

    With x = 0, and the gamma variable as bx, it serves the gamma distribution.
    """
    gap += 1
    value = c = gap * a / (a + 1)
    d = m = 0.0
    while m < 2000:
        am = a + m
        m += 1
        width = am + m
        shared = m * (bx - m * x) / width
        above = shared * (am * x + bx) * (am / width)
        below = m + shared + (am + 1) / (width + 2) * (gap + m * (2 - x))
        d = 1 / (below + above * d)
        c = below + above / c
        change = c * d
        value *= change
        if -1e-15 < change - 1 < 1e-15:
            return value
    raise ArithmeticError(f"a tail probability did not converge at shape {a}")


def tiny_shape_series(a: float, x: float, bx: float) -> float:
    """The log of the lower tail over its leading power, accurate as `a` nears 0."""
    total, term = 0.0, 1.0
    for n in range(1, 500):
        term *= x - bx / n
        total += term / (a + n)
        if abs(term) <= 1e-17 * abs(total):
            return math.log1p(a * total)
    raise ArithmeticError(f"a tail probability did not converge at shape {a}")


def log_central_tail(deviance: float, gap: float, skew: float, r: float) -> float:
    """The log of the lower tail if gap > 0, else the upper, near the mean at large shapes."""
    z = math.sqrt(2 * deviance)
    correction = central_correction(z, -skew if gap > 0 else skew, r)
    return math.log(normal_cdf(-z) + correction * math.exp(-deviance) / math.sqrt(math.tau))


def quantile_step(miss: float, log_slope: float, score: float) -> float:
    """A damped Halley step for a lower tail whose log is too high by `miss`.

    `score` is the derivative of the log density. That log is concave, so these steps converge.
    """
    step = -miss * math.exp(min(-log_slope, 30.0))
    bend = 0.5 * step * (score - math.exp(log_slope))
    return math.asinh(step / (1 + bend) if abs(bend) < 0.5 else step)
