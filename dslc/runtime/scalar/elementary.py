"""Elementary functions that give IEEE results at the edges, where `math` would raise.

Outside its domain each one raises ValueError.
"""

import math


def exp(x: float) -> float:
    try:
        return math.exp(x)
    except OverflowError:
        return math.inf


def expm1(x: float) -> float:
    try:
        return math.expm1(x)
    except OverflowError:
        return math.inf


def log(x: float) -> float:
    return math.log(x) if x else -math.inf


def log1p(x: float) -> float:
    return math.log1p(x) if x != -1 else -math.inf


def power(x: float, y: float) -> float:
    if x == 0 and y < 0:
        return math.inf
    try:
        return math.pow(x, y)
    except OverflowError:
        return -math.inf if x < 0 and y % 2 else math.inf


def logit(p: float) -> float:
    if 0.25 < p < 0.75:
        return 2 * math.atanh(2 * p - 1)
    return log(p / (1 - p)) if p != 1 else math.inf


def logistic(x: float) -> float:
    if x > 0:
        return 1 / (1 + math.exp(-x))
    odds = math.exp(x)
    return odds / (1 + odds)


def softplus(x: float) -> float:
    """log(1 + exp(x))."""
    return x + math.log1p(math.exp(-x)) if x > 0 else math.log1p(math.exp(x))


def log1mexp(x: float) -> float:
    """log(1 - exp(x)), for x <= 0."""
    return math.log1p(-math.exp(x)) if x < -0.7 else log(-expm1(x))


def logaddexp(x: float, y: float) -> float:
    """log(exp(x) + exp(y))."""
    if x == y:  # two infinities have no difference
        return x + math.log(2)
    return (x if x > y else y) + math.log1p(math.exp(-abs(x - y)))


def xlogy(x: float, y: float) -> float:
    """x * log(y), and 0 where x is 0."""
    return x * log(y) if x else 0.0


def xlog1py(x: float, y: float) -> float:
    """x * log(1 + y), and 0 where x is 0."""
    return x * log1p(y) if x else 0.0
