"""Student's t distribution with location 0 and scale 1."""

import math

from dslc.runtime.scalar.beta import beta_log_odds_quantile, log_beta_prime_cdf
from dslc.runtime.scalar.elementary import exp
from dslc.runtime.scalar.lgamma import lbeta


def log_student_pdf(x: float, df: float) -> float:
    z = abs(x) / math.sqrt(df)
    spread = 2 * math.log(z) if z > 1e100 else math.log1p(z * z)
    return -0.5 * ((df + 1) * spread + math.log(df)) - lbeta(df / 2, 0.5)


def log_student_cdf(x: float, df: float) -> float:
    z = abs(x) / math.sqrt(df)
    if z > 1e100:  # the square may overflow, and the tail is a power
        tail = -df * math.log(z) - math.log(df) - lbeta(df / 2, 0.5)
    else:
        tail = log_beta_prime_cdf(1 / z / z if z else math.inf, df / 2, 0.5) - math.log(2)
    return tail if x < 0 else math.log1p(-math.exp(tail))


def student_cdf(x: float, df: float) -> float:
    return math.exp(log_student_cdf(x, df))


def student_quantile(q: float, df: float) -> float:
    log_odds = beta_log_odds_quantile(2 * min(q, 1 - q), abs(2 * q - 1), df / 2, 0.5)
    return math.copysign(exp(0.5 * (math.log(df) - log_odds)), q - 0.5)
