"""Log probabilities of counts, accurate at any size. They are -inf outside the range."""

import math

from dslc.runtime.scalar.beta import log_beta_kernel
from dslc.runtime.scalar.elementary import xlog1py, xlogy
from dslc.runtime.scalar.gamma import log_gamma_pdf


def log_poisson_pmf(x: float, rate: float) -> float:
    if rate < 0:
        raise ValueError(f"a rate must be at least 0, not {rate}")
    return -math.inf if x < 0 or x == math.inf else log_gamma_pdf(rate, x + 1)


def log_binomial_pmf(x: float, n: float, p: float) -> float:
    if p < 0 or p > 1:
        raise ValueError(f"a probability must lie in [0, 1], not {p}")
    if x < 0 or x > n:
        return -math.inf
    if x == 0 or x == n or p == 0 or p == 1:
        return xlogy(x, p) + xlog1py(n - x, -p)
    return log_beta_kernel(p, 1 - p, x, n - x) + math.log(n / x / (n - x))


def log_negative_binomial_pmf(x: float, size: float, odds: float) -> float:
    """Of x failures before `size` successes, at these odds of a failure."""
    if x == 0:
        return -size * math.log1p(odds)
    if x < 0 or odds == 0 or math.inf in (x, odds):
        return -math.inf
    return log_beta_kernel(odds / (1 + odds), 1 / (1 + odds), x, size) - math.log(x)


def log_beta_binomial_pmf(x: float, n: float, a: float, b: float) -> float:
    if x < 0 or x > n:
        return -math.inf
    # Likelihood times prior over posterior, at the posterior mean, where no term is large.
    p, q = (a + x) / (a + b + n), (b + (n - x)) / (a + b + n)
    likelihood = log_binomial_pmf(x, n, p) if p < q else log_binomial_pmf(n - x, n, q)
    return likelihood + (log_beta_kernel(p, q, a, b) - log_beta_kernel(p, q, a + x, b + (n - x)))


def log_hypergeometric_pmf(x: float, population: float, successes: float, draws: float) -> float:
    p = draws / population if population else 0.0
    chosen = log_binomial_pmf(x, successes, p)
    others = log_binomial_pmf(draws - x, population - successes, p)
    return chosen + others - log_binomial_pmf(draws, population, p)
