"""The log of the gamma function, its derivatives, and its differences without cancellation."""

import math

from dslc.runtime.common.expansions import (
    SADDLE_FROM,
    STIRLING_FROM,
    deviance_series,
    stirling_series,
)


def lgamma(x: float) -> float:
    """log |gamma(x)|; infinite at the poles."""
    if x > 2.5e305 or (x <= 0 and x % 1 == 0):
        return math.inf
    return math.lgamma(x)


def digamma(x: float) -> float:
    if x == 0:
        return -math.inf
    if x < 0:
        if x % 1 == 0:
            raise ValueError(f"digamma has a pole at {x}")
        return digamma(1 - x) - math.pi / math.tan(math.pi * math.remainder(x, 1))
    shift = 0.0
    while x < STIRLING_FROM:
        shift += 1 / x
        x += 1
    r = 1 / (x * x)
    late = 1 / 240 - r * (1 / 132 - r * 691 / 32760)
    return math.log(x) - 0.5 / x - r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r * late))) - shift


def trigamma(x: float) -> float:
    if x <= 0:
        if x % 1 == 0:
            return math.inf
        root = math.pi / math.sin(math.pi * math.remainder(x, 1))
        return root * root - trigamma(1 - x)
    shift = 0.0
    while x < STIRLING_FROM:
        shift += 1 / x / x
        x += 1
    r = 1 / (x * x)
    late = 1 / 30 - r * (5 / 66 - r * 691 / 2730)
    return shift + (1 + 0.5 / x + r * (1 / 6 - r * (1 / 30 - r * (1 / 42 - r * late)))) / x


def log_rising(x: float, h: float) -> float:
    """lgamma(x + h) - lgamma(x), for x, x + h > 0, however small h is beside x."""
    if h < 0:
        return -log_rising(x + h, -h)
    if x == 0:  # the limit, as a product of tiny shapes can underflow
        return -math.inf if h else 0.0
    if x < 0:
        raise ValueError(f"log_rising needs arguments above 0, not {x}")
    if x < h:
        return lgamma(x + h) - lgamma(x)
    shift = 0.0
    while x < STIRLING_FROM:
        shift += math.log1p(h / x)
        x += 1
    if h < 1e-5:
        return h * digamma(x + h / 2) - shift
    leading = (x - 0.5) * math.log1p(h / x) + h * (math.log(x + h) - 1)
    return leading + (stirling_series(x + h) - stirling_series(x)) - shift


def lbeta(a: float, b: float) -> float:
    """The log of the beta function, for a, b >= 0."""
    if a > b:
        a, b = b, a
    if a <= 0:
        if a < 0:
            raise ValueError(f"lbeta needs arguments of at least 0, not {a}")
        return math.inf
    if a + b < SADDLE_FROM:
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    if b == math.inf:
        return -math.inf
    if a < STIRLING_FROM:
        return math.lgamma(a) - log_rising(b, a)
    series = stirling_series(a) + stirling_series(b) - stirling_series(a + b)
    leading = (a - 0.5) * math.log1p(b / a) + b * math.log1p(a / b)
    return 0.5 * math.log(math.tau / b) - leading + series


def lchoose(n: float, k: float) -> float:
    """The log of the binomial coefficient; -inf unless 0 <= k <= n."""
    if k < 0 or k > n:
        return -math.inf
    if k == 0 or k == n:
        return 0.0
    return -math.log1p(n) - lbeta(n - k + 1, k + 1)


def stirling_error(x: float) -> float:
    """What Stirling's formula leaves of lgamma(x)."""
    if x >= STIRLING_FROM:
        return stirling_series(x)
    return math.lgamma(x) - (x - 0.5) * math.log(x) + x - 0.5 * math.log(math.tau)


def count_deviance(count: float, mean: float, gap: float) -> float:
    """count log(count / mean) - gap, where gap is count - mean."""
    if abs(gap) < 0.2 * count:
        return count * deviance_series(-gap / count)
    ratio = mean / count
    if 1e-300 < ratio < 1e300:
        return -count * math.log(ratio) - gap
    return count * (math.log(count) - math.log(mean)) - gap
