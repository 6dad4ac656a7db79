"""The log of the gamma function, its derivatives, and its differences without cancellation."""

import numpy as np
from scipy import special

from dslc.runtime.common.expansions import (
    SADDLE_FROM,
    STIRLING_FROM,
    deviance_series,
    stirling_series,
)
from dslc.runtime.vector.rows import Reals, fill_rows, patch_rows

lgamma = special.gammaln
digamma = special.digamma


def trigamma(x: Reals) -> Reals:
    return special.zeta(2, x)


@np.errstate(all="ignore")
def stirling_error(x: Reals) -> Reals:
    """What Stirling's formula leaves of lgamma(x)."""
    return patch_rows(stirling_series(x), x < STIRLING_FROM, _small_stirling_error, x)


def _small_stirling_error(x: Reals) -> Reals:
    return special.gammaln(x) - (x - 0.5) * np.log(x) + x - 0.5 * np.log(2 * np.pi)


@np.errstate(all="ignore")
def lbeta(a: Reals, b: Reals) -> Reals:
    """The log of the beta function. SciPy's own loses digits at large arguments."""
    a, b = np.minimum(a, b), np.maximum(a, b)
    direct = special.gammaln(a) + special.gammaln(b) - special.gammaln(a + b)
    value = patch_rows(direct, b >= SADDLE_FROM, _large_lbeta, a, b)
    return fill_rows(value, a <= 0, np.where(a == 0, np.inf, np.nan))


def _large_lbeta(a: Reals, b: Reals) -> Reals:
    errors = stirling_error(a) + stirling_series(b) - stirling_series(a + b)
    leading = (a - 0.5) * np.log1p(b / a) + b * np.log1p(a / b)
    return fill_rows(0.5 * np.log(2 * np.pi / b) - leading + errors, b == np.inf, -np.inf)


@np.errstate(all="ignore")
def log_rising(x: Reals, h: Reals) -> Reals:
    """lgamma(x + h) - lgamma(x), for x, x + h > 0, however small h is beside x."""
    start, rise = x + np.minimum(h, 0.0), np.abs(h)
    direct = special.gammaln(start + rise) - special.gammaln(start)
    value = patch_rows(direct, (start >= STIRLING_FROM) & (rise < start), _far_rising, start, rise)
    return fill_rows(fill_rows(np.sign(h) * value, rise == 0, 0.0), start < 0, np.nan)


def _far_rising(x: Reals, h: Reals) -> Reals:
    leading = (x - 0.5) * np.log1p(h / x) + h * (np.log(x + h) - 1)
    return leading + (stirling_series(x + h) - stirling_series(x))


@np.errstate(all="ignore")
def lchoose(n: Reals, k: Reals) -> Reals:
    """The log of the binomial coefficient; -inf unless 0 <= k <= n."""
    value = fill_rows(-np.log1p(n) - lbeta(n - k + 1, k + 1), (k == 0) | (k == n), 0.0)
    return fill_rows(value, (k < 0) | (k > n), -np.inf)


def count_deviance(count: Reals, mean: Reals, gap: Reals) -> Reals:
    """count log(count / mean) - gap, where gap is count - mean."""
    log_ratio = np.log(mean / count)
    log_ratio = patch_rows(
        log_ratio, np.abs(log_ratio) > 690, lambda m, c: np.log(m) - np.log(c), mean, count
    )
    near = np.abs(gap) < 0.2 * count
    return np.where(near, count * deviance_series(-gap / count), -count * log_ratio - gap)
