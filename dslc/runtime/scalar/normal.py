"""The standard normal distribution."""

import math

from dslc.runtime.common.expansions import log_normal_tail_ratio


def normal_cdf(x: float) -> float:
    return 0.5 * math.erfc(x * -0.7071067811865476)


def log_normal_cdf(x: float) -> float:
    if x > 0:
        return math.log1p(-normal_cdf(-x))
    if x > -35:
        return math.log(normal_cdf(x))
    return -0.5 * x * x - math.log(-x) - 0.9189385332046728 + log_normal_tail_ratio(1 / (x * x))


def rough_normal_quantile(log_q: float) -> float:
    """Within 5e-4 of the quantile, for q <= 1/2 (Hastings)."""
    t = math.sqrt(-2 * log_q)
    above = 2.515517 + t * (0.802853 + t * 0.010328)
    return above / (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) - t


def normal_quantile(q: float) -> float:
    if q > 0.5:
        return -normal_quantile(1 - q)
    if q == 0:
        return -math.inf
    # A guess x is off by t = (q - cdf(x)) / pdf(x) to first order; a Taylor series does the rest.
    log_q = math.log(q)
    x = (q - 0.5) * 2.5066282746310002 if q > 0.48 else rough_normal_quantile(log_q)
    r = x * x
    if q > 0.1:
        t = (q - 0.5 - 0.5 * math.erf(x * 0.7071067811865476)) * math.exp(0.5 * r)
    else:
        t = -math.expm1(log_normal_cdf(x) - log_q) * math.exp(log_q + 0.5 * r)
    t *= 2.5066282746310002
    late = x * (7 + 6 * r) / 24 + t * (7 + r * (46 + 24 * r)) / 120
    return x + t * (1 + t * (x / 2 + t * ((1 + 2 * r) / 6 + t * late)))
