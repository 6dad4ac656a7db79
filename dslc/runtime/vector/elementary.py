"""Elementary functions of arrays. Outside its domain each one gives NaN."""

import numpy as np
from scipy import special

from dslc.runtime.vector.rows import Reals

exp = np.exp
expm1 = np.expm1
log = np.log
log1p = np.log1p
power = np.float_power
logit = special.logit
logistic = special.expit
logaddexp = np.logaddexp
xlogy = special.xlogy
xlog1py = special.xlog1py


def softplus(x: Reals) -> Reals:
    """log(1 + exp(x))."""
    return np.maximum(x, 0.0) + np.log1p(np.exp(-np.abs(x)))


@np.errstate(all="ignore")
def log1mexp(x: Reals) -> Reals:
    """log(1 - exp(x)), for x <= 0."""
    return np.where(x < -0.7, np.log1p(-np.exp(x)), np.log(-np.expm1(x)))[()]
