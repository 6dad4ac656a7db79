"""Student's t distribution with location 0 and scale 1."""

import numpy as np

from dslc.runtime.vector.beta import beta_log_odds_quantile, log_beta_prime_cdf
from dslc.runtime.vector.lgamma import lbeta
from dslc.runtime.vector.rows import Reals, patch_rows


@np.errstate(all="ignore")
def log_student_pdf(x: Reals, df: Reals) -> Reals:
    z = np.abs(x) / np.sqrt(df)
    spread = patch_rows(np.log1p(z * z), z > 1e100, lambda z: 2 * np.log(z), z)
    return -0.5 * ((df + 1) * spread + np.log(df)) - lbeta(df / 2, 0.5)


def _log_student_power_tail(z: Reals, df: Reals) -> Reals:
    return -df * np.log(z) - np.log(df) - lbeta(df / 2, 0.5)


@np.errstate(all="ignore")
def log_student_cdf(x: Reals, df: Reals) -> Reals:
    z = np.abs(x) / np.sqrt(df)
    tail = log_beta_prime_cdf(1 / z / z, df / 2, 0.5) - np.log(2)
    tail = patch_rows(tail, z > 1e100, _log_student_power_tail, z, df)  # the square may overflow
    return np.where(x < 0, tail, np.log1p(-np.exp(tail)))[()]


def student_cdf(x: Reals, df: Reals) -> Reals:
    return np.exp(log_student_cdf(x, df))


@np.errstate(all="ignore")
def student_quantile(q: Reals, df: Reals) -> Reals:
    log_odds = beta_log_odds_quantile(2 * np.minimum(q, 1 - q), np.abs(2 * q - 1), df / 2, 0.5)
    return np.copysign(np.exp(0.5 * (np.log(df) - log_odds)), q - 0.5)
