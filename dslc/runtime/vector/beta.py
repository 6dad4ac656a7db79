"""The beta distribution, and that of its odds (beta prime), which is exact near 1 as well.

a = 0 gives a cdf of 1 and b = 0 a cdf of 0 at every x, as the ends of a binomial's range need.
Where a function takes both x and y = 1 - x, the smaller of them is exact.
"""

import numpy as np
from scipy import special

from dslc.runtime.common.expansions import (
    CENTRAL_DEVIANCE,
    CENTRAL_FROM,
    SADDLE_FROM,
    TINY_SHAPE,
    beta_gap,
)
from dslc.runtime.vector.elementary import log1mexp
from dslc.runtime.vector.lgamma import count_deviance, lbeta, log_rising, stirling_error
from dslc.runtime.vector.rows import Reals, fill_rows, patch_rows
from dslc.runtime.vector.tails import (
    FAR_TAIL,
    HUGE_SHAPE,
    log_central_tail,
    lower_tail_fraction,
    solve_tail,
)


def _beta_deviance(x: Reals, y: Reals, a: Reals, b: Reals) -> tuple[Reals, Reals]:
    """The deviance of x from the mean, and a - (a + b) x."""
    gap = np.where(x < y, beta_gap(x, a, b), -beta_gap(y, b, a))
    deviance = count_deviance(a, (a + b) * x, gap) + count_deviance(b, (a + b) * y, -gap)
    subnormal = (a + b) * np.minimum(x, y) < 1e-300  # that product has lost digits
    return patch_rows(deviance, subnormal, _deviance_by_logs, x, y, a, b), gap


def _deviance_by_logs(x: Reals, y: Reals, a: Reals, b: Reals) -> Reals:
    return -a * (np.log1p(b / a) + np.log(x)) - b * (np.log1p(a / b) + np.log(y))


def _log_beta_peak(a: Reals, b: Reals) -> Reals:
    """The log kernel at the mean."""
    errors = stirling_error(a + b) - stirling_error(a) - stirling_error(b)
    return 0.5 * np.log(a / (a + b) * b / (2 * np.pi)) + errors


def _log_saddle_beta_kernel(x: Reals, y: Reals, a: Reals, b: Reals) -> Reals:
    return _log_beta_peak(a, b) - _beta_deviance(x, y, a, b)[0]


@np.errstate(all="ignore")
def log_beta_kernel(x: Reals, y: Reals, a: Reals, b: Reals) -> Reals:
    """log(x^a y^b / B(a, b)), for x, y, a, b > 0."""
    direct = a * np.log(x) + b * np.log(y) - special.betaln(a, b)
    return patch_rows(direct, a + b >= SADDLE_FROM, _log_saddle_beta_kernel, x, y, a, b)


def _log_saddle_beta_pdf(x: Reals, a: Reals, b: Reals) -> Reals:
    return _log_saddle_beta_kernel(x, 1 - x, a, b) - np.log(x * (1 - x))


@np.errstate(all="ignore")
def log_beta_pdf(x: Reals, a: Reals, b: Reals) -> Reals:
    direct = special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x) - lbeta(a, b)
    large = (a + b >= SADDLE_FROM) & (x > 0) & (x < 1)
    value = patch_rows(direct, large, _log_saddle_beta_pdf, x, a, b)
    return fill_rows(value, (x < 0) | (x > 1), -np.inf)


def _log_far_beta_cdf(kernel: Reals, x: Reals, a: Reals, b: Reals, gap: Reals) -> Reals:
    return kernel - np.log(lower_tail_fraction(a, x, b * x, gap))


def _log_leading_power(x: Reals, a: Reals, b: Reals) -> Reals:
    """The log of the lower tail at a vanishing x. It keeps its digits as `a` nears 0."""
    return a * np.log(x) + log_rising(b, a) - log_rising(1.0, a)


def _log_hard_beta_cdf(x: Reals, y: Reals, a: Reals, b: Reals) -> Reals:
    deviance, gap = _beta_deviance(x, y, a, b)
    far = (deviance >= CENTRAL_DEVIANCE) | (np.minimum(a, b) < CENTRAL_FROM)
    lower = np.where(far, gap > x - y, gap > 0)
    skew = (b - a) / (a + b) * np.sqrt(1 / a + 1 / b)
    tail = log_central_tail(deviance, gap, skew, 1 / (a + b))
    kernel = _log_beta_peak(a, b) - deviance
    tail = patch_rows(tail, far & lower, _log_far_beta_cdf, kernel, x, a, b, gap)
    tail = patch_rows(tail, far & ~lower, _log_far_beta_cdf, kernel, y, b, a, -gap)
    tail = patch_rows(tail, lower & (x * (a + b) < 1e-290), _log_leading_power, x, a, b)
    tail = patch_rows(tail, ~lower & (y * (a + b) < 1e-290), _log_leading_power, y, b, a)
    return np.where(lower, tail, log1mexp(tail))


def _scipy_beta_cdf(x: Reals, y: Reals, a: Reals, b: Reals) -> tuple[Reals, Reals]:
    """The cdf by SciPy, and the rows where it cannot be trusted."""
    inside = (x > 0) & (y > 0) & (a > 0) & (b > 0) & (a + b < np.inf)
    ours = inside & ((b >= TINY_SHAPE) | (y * (a + b + 2) > b + 1))  # elsewhere 1 - tail cancels
    huge = ours & (a + b > HUGE_SHAPE)
    cdf = special.betainc(a, b, fill_rows(np.clip(x, 0.0, 1.0), huge, 0.0))
    # betaincc is ten times slower, so it serves only where x has rounded much of y away.
    cdf = patch_rows(cdf, (y < 1e-3) & (y > 0) & np.logical_not(huge), special.betaincc, b, a, y)
    cdf = fill_rows(cdf, (a == 0) | (b == np.inf), 1.0)
    cdf = fill_rows(cdf, (b == 0) | (a == np.inf), 0.0)
    subnormal = inside & (np.minimum(x, y) < 1e-300)
    return cdf, huge | subnormal | (ours & (cdf < FAR_TAIL))


@np.errstate(all="ignore")
def _beta_cdf(x: Reals, y: Reals, a: Reals, b: Reals) -> Reals:
    cdf, hard = _scipy_beta_cdf(x, y, a, b)
    return patch_rows(cdf, hard, lambda *row: np.exp(_log_hard_beta_cdf(*row)), x, y, a, b)


@np.errstate(all="ignore")
def _log_beta_cdf(x: Reals, y: Reals, a: Reals, b: Reals) -> Reals:
    cdf, hard = _scipy_beta_cdf(x, y, a, b)
    value = patch_rows(np.log(cdf), hard, _log_hard_beta_cdf, x, y, a, b)
    return patch_rows(value, value > -0.01, lambda *row: np.log1p(-_beta_cdf(*row)), y, x, b, a)


def beta_cdf(x: Reals, a: Reals, b: Reals) -> Reals:
    return _beta_cdf(x, 1 - x, a, b)


def beta_sf(x: Reals, a: Reals, b: Reals) -> Reals:
    return _beta_cdf(1 - x, x, b, a)


def log_beta_cdf(x: Reals, a: Reals, b: Reals) -> Reals:
    return _log_beta_cdf(x, 1 - x, a, b)


def log_beta_sf(x: Reals, a: Reals, b: Reals) -> Reals:
    return _log_beta_cdf(1 - x, x, b, a)


def split_odds(odds: Reals) -> tuple[Reals, Reals]:
    """The probabilities for and against."""
    y = 1 / (1 + np.maximum(odds, 0.0))
    return np.where(odds < 1, np.minimum(odds, 1.0) * y, 1 - y), y


def beta_prime_cdf(odds: Reals, a: Reals, b: Reals) -> Reals:
    return _beta_cdf(*split_odds(odds), a, b)


def log_beta_prime_cdf(odds: Reals, a: Reals, b: Reals) -> Reals:
    return _log_beta_cdf(*split_odds(odds), a, b)


def _solve_beta_tail(least: Reals, most: Reals, below: Reals, a: Reals, b: Reals) -> Reals:
    def tail_at(u: Reals) -> tuple[Reals, Reals, Reals]:
        x, y = special.expit(u), special.expit(-u)
        return _log_beta_cdf(x, y, a, b), log_beta_kernel(x, y, a, b), a * y - b * x

    spread = np.sqrt(1 / (a + 0.5) + 1 / (b + 0.5))
    guess = np.log((a + 0.5) / (b + 0.5)) + spread * special.ndtri(below)
    return solve_tail(np.clip(guess, least, most), np.log(below), tail_at)


@np.errstate(all="ignore")
def beta_log_odds_quantile(below: Reals, above: Reals, a: Reals, b: Reals) -> Reals:
    """The logit of the point with these two tails, of which the smaller is exact."""
    mirrored = below > above
    below, a, b = np.minimum(below, above), np.where(mirrored, b, a), np.where(mirrored, a, b)
    # Far out each tail is a power, and everywhere that power bounds it.
    log_beta = lbeta(a, b)
    least = (np.log(below) + np.log(a) + log_beta) / a
    most = -(np.log1p(-below) + np.log(b) + log_beta) / b
    far = 40 + np.log1p(a + b)
    u = np.where(most > far, most, least)
    u = fill_rows(u, np.logical_not(least >= -far), least)
    u = patch_rows(u, (least >= -far) & (most <= far), _solve_beta_tail, least, most, below, a, b)
    return np.where(mirrored, -u, u)[()]


def _checked_beta_quantile(x: Reals, below: Reals, above: Reals, a: Reals, b: Reals) -> Reals:
    """SciPy's quantile x where it can be trusted, and ours elsewhere."""
    hard = (np.minimum(below, above) < 1e-6) | (np.minimum(a, b) < 0.5) | (a + b > HUGE_SHAPE)
    return patch_rows(
        x, hard, lambda *row: special.expit(beta_log_odds_quantile(*row)), below, above, a, b
    )


def beta_quantile(q: Reals, a: Reals, b: Reals) -> Reals:
    return _checked_beta_quantile(special.betaincinv(a, b, q), q, 1 - q, a, b)


def beta_upper_quantile(q: Reals, a: Reals, b: Reals) -> Reals:
    """The point whose upper tail is q."""
    return _checked_beta_quantile(special.betainccinv(a, b, q), 1 - q, q, a, b)
