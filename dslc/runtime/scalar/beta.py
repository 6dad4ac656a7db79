"""The beta distribution, and that of its odds (beta prime), which is exact near 1 as well.

a = 0 gives a cdf of 1 and b = 0 a cdf of 0 at every x, as the ends of a binomial's range need.
Where a function takes both x and y = 1 - x, the smaller of them is exact.
"""

import math

from dslc.runtime.common.expansions import (
    CENTRAL_DEVIANCE,
    CENTRAL_FROM,
    SADDLE_FROM,
    TINY_SHAPE,
    beta_gap,
)
from dslc.runtime.scalar.elementary import exp, log1mexp, logistic, xlog1py, xlogy
from dslc.runtime.scalar.lgamma import count_deviance, lbeta, log_rising, stirling_error
from dslc.runtime.scalar.normal import rough_normal_quantile
from dslc.runtime.scalar.tails import (
    log_central_tail,
    lower_tail_fraction,
    quantile_step,
    tiny_shape_series,
)


def _beta_deviance(x: float, y: float, a: float, b: float) -> tuple[float, float]:
    """The deviance of x from the mean, and a - (a + b) x."""
    gap = beta_gap(x, a, b) if x < y else -beta_gap(y, b, a)
    if (a + b) * min(x, y) < 1e-300:  # that product has lost digits
        return -a * (math.log1p(b / a) + math.log(x)) - b * (math.log1p(a / b) + math.log(y)), gap
    return count_deviance(a, (a + b) * x, gap) + count_deviance(b, (a + b) * y, -gap), gap


def _log_beta_peak(a: float, b: float) -> float:
    """The log kernel at the mean."""
    errors = stirling_error(a + b) - stirling_error(a) - stirling_error(b)
    return 0.5 * math.log(a / (a + b) * b / math.tau) + errors


def log_beta_kernel(x: float, y: float, a: float, b: float) -> float:
    """log(x^a y^b / B(a, b)), for x, y, a, b > 0."""
    if a + b < SADDLE_FROM:
        return a * math.log(x) + b * math.log(y) - lbeta(a, b)
    return _log_beta_peak(a, b) - _beta_deviance(x, y, a, b)[0]


def log_beta_pdf(x: float, a: float, b: float) -> float:
    if x < 0 or x > 1:
        return -math.inf
    if a + b < SADDLE_FROM or x == 0 or x == 1:
        return xlogy(a - 1, x) + xlog1py(b - 1, -x) - lbeta(a, b)
    return log_beta_kernel(x, 1 - x, a, b) - math.log(x * (1 - x))


def log_beta_tail(x: float, y: float, a: float, b: float) -> tuple[float, bool]:
    """The log of a tail from which the other follows safely, and whether it is the lower one."""
    if not (x > 0 and y > 0 and a > 0 and b > 0 and a + b < math.inf):
        if a < 0 or b < 0:
            raise ValueError(f"shapes must be at least 0, not {a} and {b}")
        if math.isnan(x) or math.isnan(a + b):
            return math.nan, True
        return -math.inf, b == 0 or a == math.inf or (x <= 0 and a > 0 and b < math.inf)
    if a + b < SADDLE_FROM:
        kernel, gap = log_beta_kernel(x, y, a, b), a * y - b * x
    else:
        deviance, gap = _beta_deviance(x, y, a, b)
        if deviance < CENTRAL_DEVIANCE and a >= CENTRAL_FROM and b >= CENTRAL_FROM:
            skew = (b - a) / (a + b) * math.sqrt(1 / a + 1 / b)
            return log_central_tail(deviance, gap, skew, 1 / (a + b)), gap > 0
        kernel = _log_beta_peak(a, b) - deviance
    lower = gap > x - y
    if not lower:
        x, y, a, b, gap = y, x, b, a, -gap
    if a < TINY_SHAPE:
        leading = a * math.log(x) + log_rising(b, a) - log_rising(1.0, a)
        return leading + tiny_shape_series(a, x, b * x), lower
    return kernel - math.log(lower_tail_fraction(a, x, b * x, gap)), lower


def beta_cdf(x: float, a: float, b: float) -> float:
    tail, lower = log_beta_tail(x, 1 - x, a, b)
    return math.exp(tail) if lower else -math.expm1(tail)


def beta_sf(x: float, a: float, b: float) -> float:
    tail, lower = log_beta_tail(x, 1 - x, a, b)
    return -math.expm1(tail) if lower else math.exp(tail)


def log_beta_cdf(x: float, a: float, b: float) -> float:
    tail, lower = log_beta_tail(x, 1 - x, a, b)
    return tail if lower else log1mexp(tail)


def log_beta_sf(x: float, a: float, b: float) -> float:
    tail, lower = log_beta_tail(x, 1 - x, a, b)
    return log1mexp(tail) if lower else tail


def log_beta_prime_cdf(odds: float, a: float, b: float) -> float:
    y = 1 / (1 + max(odds, 0.0))
    tail, lower = log_beta_tail(odds * y if odds < 1 else 1 - y, y, a, b)
    return tail if lower else log1mexp(tail)


def beta_prime_cdf(odds: float, a: float, b: float) -> float:
    return math.exp(log_beta_prime_cdf(odds, a, b))


def beta_log_odds_quantile(below: float, above: float, a: float, b: float) -> float:
    """The logit of the point with these two tails, of which the smaller is exact."""
    if not (below >= 0 and above >= 0 and a > 0 and b > 0):
        raise ValueError("a quantile needs a probability and shapes above 0")
    if below > above:
        return -beta_log_odds_quantile(above, below, b, a)
    if below == 0:
        return -math.inf
    target = math.log(below)
    # Far out each tail is a power, and everywhere that power bounds it.
    least = (target + _log_scaled_beta(a, b)) / a
    most = -(math.log1p(-below) + _log_scaled_beta(b, a)) / b
    far = 40 + math.log1p(a + b)
    if least < -far or most > far:
        return least if least < -far else most
    spread = math.sqrt(1 / (a + 0.5) + 1 / (b + 0.5))
    u = math.log((a + 0.5) / (b + 0.5)) + spread * rough_normal_quantile(target)
    for _ in range(200):
        u = min(max(u, least), most)
        x, y = logistic(u), logistic(-u)
        tail = log_beta_prime_cdf(exp(u), a, b)
        step = quantile_step(tail - target, log_beta_kernel(x, y, a, b) - tail, a * y - b * x)
        u += step
        if abs(step) < 1e-14 or (abs(step) < 1e-5 and abs(tail - target) < 1e-5):
            return u
    raise ArithmeticError(f"a beta quantile did not converge at shapes {a} and {b}")


def _log_scaled_beta(a: float, b: float) -> float:
    """log(a B(a, b)), which vanishes with a."""
    if a < TINY_SHAPE:
        return log_rising(1.0, a) - log_rising(b, a)
    return math.log(a) + lbeta(a, b)


def beta_quantile(q: float, a: float, b: float) -> float:
    return logistic(beta_log_odds_quantile(q, 1 - q, a, b))


def beta_upper_quantile(q: float, a: float, b: float) -> float:
    """The point whose upper tail is q."""
    return logistic(beta_log_odds_quantile(1 - q, q, a, b))
