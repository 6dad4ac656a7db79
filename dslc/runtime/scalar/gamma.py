"""The gamma distribution with scale 1. A shape of 0 gives a cdf of 1, an infinite one 0."""

import math

from dslc.runtime.common.expansions import (
    CENTRAL_DEVIANCE,
    CENTRAL_FROM,
    SADDLE_FROM,
    TINY_SHAPE,
    stirling_series,
)
from dslc.runtime.scalar.elementary import log1mexp, xlogy
from dslc.runtime.scalar.lgamma import count_deviance, log_rising
from dslc.runtime.scalar.normal import rough_normal_quantile
from dslc.runtime.scalar.tails import (
    log_central_tail,
    lower_tail_fraction,
    quantile_step,
    tiny_shape_series,
)


def log_gamma_kernel(x: float, a: float) -> float:
    """log(x^a exp(-x) / gamma(a)), for finite x, a > 0."""
    if a < SADDLE_FROM:
        return a * math.log(x) - x - math.lgamma(a)
    return 0.5 * math.log(a / math.tau) - stirling_series(a) - count_deviance(a, x, a - x)


def log_gamma_pdf(x: float, a: float) -> float:
    if x < 0 or x == math.inf:
        return -math.inf
    if a < SADDLE_FROM or x == 0:
        return xlogy(a - 1, x) - x - math.lgamma(a)
    return log_gamma_kernel(x, a) - math.log(x)


def _upper_gamma_fraction(x: float, a: float) -> float:
    """The kernel over the upper tail, as a continued fraction (Legendre)."""
    value = below = c = x - a + 1
    d = m = 0.0
    while m < 2000:
        m += 1
        above = m * (a - m)
        below += 2
        d = 1 / (below + above * d)
        c = below + above / c
        change = c * d
        value *= change
        if -1e-15 < change - 1 < 1e-15:
            return value
    raise ArithmeticError(f"a tail probability did not converge at shape {a}")


def log_gamma_tail(x: float, a: float) -> tuple[float, bool]:
    """The log of a tail from which the other follows safely, and whether it is the lower one."""
    if not (0 < x < math.inf and 0 < a < math.inf):
        if a < 0:
            raise ValueError(f"a shape must be at least 0, not {a}")
        if math.isnan(x) or math.isnan(a):
            return math.nan, True
        return -math.inf, a == math.inf or (x <= 0 and a > 0)
    gap = a - x
    if a >= CENTRAL_FROM:
        deviance = count_deviance(a, x, gap)
        if deviance < CENTRAL_DEVIANCE:
            return log_central_tail(deviance, gap, 1 / math.sqrt(a), 0.0), gap > 0
    if gap < -1:
        return log_gamma_kernel(x, a) - math.log(_upper_gamma_fraction(x, a)), False
    if a < TINY_SHAPE:
        return a * math.log(x) - log_rising(1.0, a) + tiny_shape_series(a, 0.0, x), True
    return log_gamma_kernel(x, a) - math.log(lower_tail_fraction(a, 0.0, x, gap)), True


def gamma_cdf(x: float, a: float) -> float:
    tail, lower = log_gamma_tail(x, a)
    return math.exp(tail) if lower else -math.expm1(tail)


def gamma_sf(x: float, a: float) -> float:
    tail, lower = log_gamma_tail(x, a)
    return -math.expm1(tail) if lower else math.exp(tail)


def log_gamma_cdf(x: float, a: float) -> float:
    tail, lower = log_gamma_tail(x, a)
    return tail if lower else log1mexp(tail)


def log_gamma_sf(x: float, a: float) -> float:
    tail, lower = log_gamma_tail(x, a)
    return log1mexp(tail) if lower else tail


def _invert_gamma(below: float, above: float, a: float) -> float:
    """The point with these two tails, of which the smaller is exact."""
    if not (below >= 0 and above >= 0 and a > 0):
        raise ValueError("a quantile needs a probability and a shape above 0")
    if below == 0 or above == 0:
        return math.inf if below else 0.0
    target = math.log(min(below, above))
    side, log_tail = (1, log_gamma_cdf) if below < above else (-1, log_gamma_sf)
    least = ((target if below < above else math.log1p(-above)) + log_rising(1.0, a)) / a
    if least < -40:  # the cdf is a power of x here
        return math.exp(least)
    cube_root = 1 - 1 / (9 * a) + side * rough_normal_quantile(target) / (3 * math.sqrt(a))
    x = max(math.exp(least), a * cube_root**3)
    for _ in range(200):
        tail = log_tail(x, a)
        step = side * quantile_step(tail - target, log_gamma_kernel(x, a) - tail, side * (a - x))
        x += x * math.expm1(step)
        if abs(step) < 1e-15 or (abs(step) < 1e-5 and abs(tail - target) < 1e-5):
            return x
    raise ArithmeticError(f"a gamma quantile did not converge at shape {a}")


def gamma_quantile(q: float, a: float) -> float:
    return _invert_gamma(q, 1 - q, a)


def gamma_upper_quantile(q: float, a: float) -> float:
    """The point whose upper tail is q."""
    return _invert_gamma(1 - q, q, a)
