"""The gamma distribution with scale 1. A shape of 0 gives a cdf of 1, an infinite one 0."""

import numpy as np
from scipy import special

from dslc.runtime.common.expansions import CENTRAL_DEVIANCE, SADDLE_FROM, stirling_series
from dslc.runtime.vector.elementary import log1mexp
from dslc.runtime.vector.lgamma import count_deviance
from dslc.runtime.vector.rows import Reals, fill_rows, patch_rows
from dslc.runtime.vector.tails import (
    FAR_TAIL,
    HUGE_SHAPE,
    continued_fraction,
    log_central_tail,
    lower_tail_fraction,
    solve_tail,
)


@np.errstate(all="ignore")
def log_gamma_pdf(x: Reals, a: Reals) -> Reals:
    direct = special.xlogy(a - 1, x) - x - special.gammaln(a)
    value = patch_rows(direct, (a >= SADDLE_FROM) & (x > 0), _log_saddle_gamma_pdf, x, a)
    return fill_rows(value, (x < 0) | (x == np.inf), -np.inf)


def _log_saddle_gamma_pdf(x: Reals, a: Reals) -> Reals:
    peak = 0.5 * np.log(a / (2 * np.pi)) - stirling_series(a)
    return peak - count_deviance(a, x, a - x) - np.log(x)


def _log_far_gamma_cdf(x: Reals, a: Reals) -> Reals:
    return log_gamma_pdf(x, a) + np.log(x) - np.log(lower_tail_fraction(a, 0.0, x, a - x))


def _log_far_gamma_sf(x: Reals, a: Reals) -> Reals:
    fraction = continued_fraction(x - a + 1, lambda m: (m * (a - m), x - a + (2 * m + 1)))
    return log_gamma_pdf(x, a) + np.log(x / fraction)


def _log_hard_gamma_tail(x: Reals, a: Reals, lower: Reals) -> Reals:
    deviance = count_deviance(a, x, a - x)
    far = (deviance >= CENTRAL_DEVIANCE) | (a < HUGE_SHAPE)
    tail = log_central_tail(deviance, a - x, 1 / np.sqrt(a), 0.0)
    tail = patch_rows(tail, far & (x < a), _log_far_gamma_cdf, x, a)
    tail = patch_rows(tail, far & (x >= a), _log_far_gamma_sf, x, a)
    return np.where((x < a) == lower, tail, log1mexp(tail))


def _scipy_gamma_tail(x: Reals, a: Reals, lower: bool) -> tuple[Reals, Reals]:
    """A tail by SciPy, and the rows where it cannot be trusted."""
    tail = (special.gammainc if lower else special.gammaincc)(a, np.maximum(x, 0.0))
    tail = fill_rows(tail, (a == 0) | (a == np.inf), np.equal(a == 0, lower))
    hard = (a > HUGE_SHAPE) | ((tail < FAR_TAIL) & (lower | (x > 1)))
    return tail, hard & (x > 0) & (a > 0) & (x + a < np.inf)


@np.errstate(all="ignore")
def _gamma_tail(x: Reals, a: Reals, lower: bool) -> Reals:
    tail, hard = _scipy_gamma_tail(x, a, lower)
    return patch_rows(tail, hard, lambda *row: np.exp(_log_hard_gamma_tail(*row)), x, a, lower)


@np.errstate(all="ignore")
def _log_gamma_tail(x: Reals, a: Reals, lower: bool) -> Reals:
    tail, hard = _scipy_gamma_tail(x, a, lower)
    value = patch_rows(
        np.log(tail), tail > 0.99, lambda x, a: np.log1p(-_gamma_tail(x, a, not lower)), x, a
    )
    return patch_rows(value, hard, _log_hard_gamma_tail, x, a, lower)


def gamma_cdf(x: Reals, a: Reals) -> Reals:
    return _gamma_tail(x, a, True)


def gamma_sf(x: Reals, a: Reals) -> Reals:
    return _gamma_tail(x, a, False)


def log_gamma_cdf(x: Reals, a: Reals) -> Reals:
    return _log_gamma_tail(x, a, True)


def log_gamma_sf(x: Reals, a: Reals) -> Reals:
    return _log_gamma_tail(x, a, False)


def _polish_gamma_quantile(start: Reals, below: Reals, above: Reals, a: Reals) -> Reals:
    side = np.where(below < above, 1.0, -1.0)

    def tail_at(u: Reals) -> tuple[Reals, Reals, Reals]:
        x = start * np.exp(side * u)
        tail = np.where(side > 0, log_gamma_cdf(x, a), log_gamma_sf(x, a))
        return tail, log_gamma_pdf(x, a) + np.log(x), side * (a - x)

    target = np.log(np.minimum(below, above))
    return start * np.exp(side * solve_tail(np.zeros_like(start), target, tail_at))


@np.errstate(all="ignore")
def _checked_gamma_quantile(x: Reals, below: Reals, above: Reals, a: Reals) -> Reals:
    hard = ((a > HUGE_SHAPE) | (np.minimum(below, above) < FAR_TAIL)) & (x > 1e-300) & (x < np.inf)
    return patch_rows(x, hard, _polish_gamma_quantile, x, below, above, a)


def gamma_quantile(q: Reals, a: Reals) -> Reals:
    return _checked_gamma_quantile(special.gammaincinv(a, q), q, 1 - q, a)


def gamma_upper_quantile(q: Reals, a: Reals) -> Reals:
    """The point whose upper tail is q."""
    return _checked_gamma_quantile(special.gammainccinv(a, q), 1 - q, q, a)
