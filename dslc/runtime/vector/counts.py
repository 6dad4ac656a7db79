"""Log probabilities of counts, accurate at any size. They are -inf outside the range."""

import numpy as np
from scipy import special

from dslc.runtime.vector.beta import log_beta_kernel, split_odds
from dslc.runtime.vector.gamma import log_gamma_pdf
from dslc.runtime.vector.rows import Reals, fill_rows, patch_rows


def log_poisson_pmf(x: Reals, rate: Reals) -> Reals:
    value = fill_rows(log_gamma_pdf(rate, x + 1), (x < 0) | (x == np.inf), -np.inf)
    return fill_rows(value, rate < 0, np.nan)


def _log_edge_binomial_pmf(x: Reals, n: Reals, p: Reals) -> Reals:
    return special.xlogy(x, p) + special.xlog1py(n - x, -p)


@np.errstate(all="ignore")
def log_binomial_pmf(x: Reals, n: Reals, p: Reals) -> Reals:
    value = log_beta_kernel(p, 1 - p, x, n - x) + np.log(np.divide(n, x) / (n - x))
    edge = (x == 0) | (x == n) | (p == 0) | (p == 1)
    value = patch_rows(value, edge, _log_edge_binomial_pmf, x, n, p)
    return fill_rows(fill_rows(value, (x < 0) | (x > n), -np.inf), (p < 0) | (p > 1), np.nan)


@np.errstate(all="ignore")
def log_negative_binomial_pmf(x: Reals, size: Reals, odds: Reals) -> Reals:
    """Of x failures before `size` successes, at these odds of a failure."""
    value = log_beta_kernel(*split_odds(odds), x, size) - np.log(x)
    value = fill_rows(value, (x < 0) | (odds == 0) | (x + odds == np.inf), -np.inf)
    return fill_rows(value, x == 0, -size * np.log1p(odds))


@np.errstate(all="ignore")
def log_beta_binomial_pmf(x: Reals, n: Reals, a: Reals, b: Reals) -> Reals:
    # Likelihood times prior over posterior, at the posterior mean, where no term is large.
    p, q = (a + x) / (a + b + n), (b + (n - x)) / (a + b + n)
    likelihood = log_binomial_pmf(np.where(p < q, x, n - x), n, np.minimum(p, q))
    ratio = log_beta_kernel(p, q, a, b) - log_beta_kernel(p, q, a + x, b + (n - x))
    return fill_rows(likelihood + ratio, (x < 0) | (x > n), -np.inf)


def log_hypergeometric_pmf(x: Reals, population: Reals, successes: Reals, draws: Reals) -> Reals:
    p = draws / np.maximum(population, 1)
    chosen = log_binomial_pmf(x, successes, p)
    others = log_binomial_pmf(draws - x, population - successes, p)
    return chosen + others - log_binomial_pmf(draws, population, p)
