"""Logarithms of probabilities, taken without forming the probability."""

from __future__ import annotations

from functools import lru_cache

from dslc.ir import numerics
from dslc.ir.arrays import array, build, elementwise, log_sum_exp, product_of, total
from dslc.ir.functions import exp, log, log1mexp, maximum, minimum
from dslc.ir.interval import magnitude
from dslc.ir.logic import less, require, where
from dslc.ir.nodes import NEG_INF, Add, Call, Expr, Lambda, Mul, add, combine, factors_of, terms_of


@lru_cache(maxsize=4096)
def can_underflow(expr: Expr) -> bool:
    if isinstance(expr, Call) and expr.op in (where, require):
        return any(map(can_underflow, expr.args[1:]))
    if isinstance(expr, Call) and expr.op in (numerics.average, total):
        item = expr.args[-1]
        return item.bounds.nonnegative and can_underflow(item)
    if isinstance(expr, Call) and expr.op not in (minimum, maximum, build):
        return expr.op in (exp, product_of) or expr.op.logarithm is not None
    if isinstance(expr, Mul) and any(magnitude(exponent) > 16 for exponent in expr.exponents):
        return True
    return any(map(can_underflow, expr.args))


@lru_cache(maxsize=4096)
def log_of(expr: Expr) -> Expr:
    """`log(expr)`, pushed inward as far as anything can underflow."""
    if not can_underflow(expr):
        return log(expr)
    factors = factors_of(expr)
    if factors != [(expr, 1)]:
        signed = [(base, e) for base, e in factors if not base.bounds.nonnegative]
        if len(signed) > 1 or any(e != 1 or base.bounds.nonpositive for base, e in signed):
            return log(expr)
        return combine((exponent, log_of(base)) for base, exponent in factors)
    if isinstance(expr, Add):
        return _log_of_sum(expr)
    assert isinstance(expr, Call)
    if expr.op is where:
        return where(expr.args[0], log_of(expr.args[1]), log_of(expr.args[2]))
    if expr.op is require:
        return require(expr.args[0], log_of(expr.args[1]), expr.args[2])
    if expr.op in (minimum, maximum):
        return expr.op(*map(log_of, expr.args)) if expr.op is minimum else _log_of_max(expr)
    if expr.op is numerics.average and expr.args[1].bounds.nonnegative:
        return _log_of_average(*expr.args)
    if expr.op is total and expr.args[0].bounds.nonnegative:
        return log_sum_exp(elementwise(log_of, expr.args[0]))
    if expr.op is product_of and expr.args[0].bounds.nonnegative:
        return total(elementwise(log_of, expr.args[0]))
    return expr.op.logarithm(*expr.args) if expr.op.logarithm else log(expr)


def _log_of_average(measure: Expr, value: Expr) -> Expr:
    weight, *rest = measure.args
    assert isinstance(weight, Lambda) and isinstance(value, Lambda)
    t, log_weight = weight.open()
    tilted = numerics.log_mass(numerics.measure(Lambda(t, log_weight + log_of(value(t))), *rest))
    return where(less(NEG_INF, tilted), tilted - numerics.log_mass(measure), NEG_INF)


def _log_of_max(expr: Call) -> Expr:
    signed = [arg for arg in expr.args if not arg.bounds.nonnegative]
    if any(not isinstance(arg, Add) or not _is_difference(arg) for arg in signed):
        return log(expr)
    return maximum(*map(log_of, expr.args))


def _is_difference(expr: Add) -> bool:
    return all(term.bounds.nonnegative for term in expr.args)


def _log_of_sum(expr: Add) -> Expr:
    """A difference that is not positive counts as zero, as a probability's rounding can make it."""
    if not _is_difference(expr):
        return log(expr)
    gains = log_sum(*[log_of(c * term) for c, term in terms_of(expr) if c > 0])
    costs = log_sum(*[log_of(-c * term) for c, term in terms_of(expr) if c < 0])
    if costs is NEG_INF:
        return gains
    return where(less(costs, gains), add(gains, log1mexp(costs - gains)), NEG_INF)


def log_sum(*logs: Expr) -> Expr:
    return log_sum_exp(array(*logs))


def ratio(top: Expr, bottom: Expr) -> Expr:
    """`top / bottom` for two probabilities that may both underflow."""
    if can_underflow(bottom) and top is not bottom:
        return exp(log_of(top) - log_of(bottom))
    return top / bottom
