"""What the tails of the beta and gamma distributions share, for the rows SciPy gets wrong."""

from collections.abc import Callable

import numpy as np
from scipy import special

from dslc.runtime.common.expansions import central_correction
from dslc.runtime.vector.rows import Reals

FAR_TAIL = 1e-100  # below this, SciPy's intermediate powers may underflow
HUGE_SHAPE = 3e4  # above this, its series are cut short or its powers lose digits


def continued_fraction(first: Reals, terms: Callable[[int], tuple[Reals, Reals]]) -> Reals:
    """first + above(1) / (below(1) + above(2) / (below(2) + ...)), by Lentz's method."""
    value, c, d = first, first, 0.0
    unsettled = np.ones(np.shape(first), dtype=bool)
    for m in range(1, 2000):
        above, below = terms(m)
        d = 1 / (below + above * d)
        c = below + above / c
        value = np.where(unsettled, value * (c * d), value)
        unsettled &= np.abs(c * d - 1) >= 1e-15
        if not unsettled.any():
            return value
    raise ArithmeticError("a tail probability did not converge")


def lower_tail_fraction(a: Reals, x: Reals, bx: Reals, gap: Reals) -> Reals:
    """The beta kernel over its lower tail (DiDonato and Morris).

    With x = 0, and the gamma variable as bx, it serves the gamma distribution.
    """

    def terms(m: int) -> tuple[Reals, Reals]:
        am, width = a + (m - 1), a + (2 * m - 1)
        shared = m * (bx - m * x) / width
        below = m + shared + (am + 1) / (width + 2) * (gap + 1 + m * (2 - x))
        return shared * (am * x + bx) * (am / width), below

    return continued_fraction((gap + 1) * a / (a + 1), terms)


def log_central_tail(deviance: Reals, gap: Reals, skew: Reals, r: Reals) -> Reals:
    """The log of the lower tail if gap > 0, else the upper, near the mean at large shapes."""
    z = np.sqrt(2 * deviance)
    correction = central_correction(z, np.where(gap > 0, -skew, skew), r)
    return np.log(special.ndtr(-z) + correction * np.exp(-deviance) / np.sqrt(2 * np.pi))


def solve_tail(u: Reals, target: Reals, tail_at: Callable[[Reals], tuple[Reals, ...]]) -> Reals:
    """Where a log lower tail reaches `target`, by damped Halley steps from u.

    `tail_at` gives that log, the log density and its derivative. The log density must be concave.
    """
    unsettled = np.ones(np.shape(u), dtype=bool)
    for _ in range(200):
        tail, density, score = tail_at(u)
        step = (target - tail) * np.exp(np.minimum(tail - density, 30.0))
        bend = 0.5 * step * (score - np.exp(density - tail))
        step = np.arcsinh(np.where(np.abs(bend) < 0.5, step / (1 + bend), step))
        u = np.where(unsettled, u + step, u)
        unsettled &= (np.abs(step) > 1e-14) & (np.maximum(abs(step), abs(target - tail)) > 1e-5)
        if not unsettled.any():
            return u
    raise ArithmeticError("a quantile did not converge")
