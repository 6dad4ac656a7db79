"""Rearranging sums and products."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache, reduce

from dslc.ir import arrays
from dslc.ir.functions import exp
from dslc.ir.interval import Number
from dslc.ir.logic import where
from dslc.ir.nodes import (
    ONE,
    ZERO,
    Add,
    Expr,
    Lambda,
    Mul,
    Symbol,
    add,
    combine,
    factors_of,
    product,
    terms_of,
)
from dslc.ir.traverse import walk

_MAX_TERMS = 400
_MAX_DEGREE = 12
_MAX_DENOMINATORS = 2
_MAX_REARRANGED, _MAX_TIDIED = 60, 24


def expand(expr: Expr) -> Expr:
    """Multiplies out sums, where that stays small. The arguments of functions are left alone."""
    if isinstance(expr, Add):
        return combine((c, expand(term)) for c, term in terms_of(expr))
    if not isinstance(expr, Mul):
        return expr
    result: Expr = ONE
    for base, exponent in factors_of(expr):
        opens = isinstance(base, Add) and isinstance(exponent, int) and 0 < exponent <= _MAX_DEGREE
        for factor in [expand(base)] * int(exponent) if opens else [base**exponent]:
            left, right = terms_of(result), terms_of(factor)
            if len(left) * len(right) > _MAX_TERMS:
                return expr
            result = combine((a * b, s * t) for a, s in left for b, t in right)
    return result


def common_factor(expr: Expr) -> tuple[Expr, Expr]:
    """`expr` as a product of what all its terms share, denominators included, and a sum."""
    terms = [(c, dict(factors_of(term))) for c, term in terms_of(expr)]
    bases = dict.fromkeys(base for _, factors in terms for base in factors)
    shared = {base: min(factors.get(base, 0) for _, factors in terms) for base in bases}
    if sum(e < 0 and isinstance(base, Add) for base, e in shared.items()) > _MAX_DENOMINATORS:
        shared = {base: e for base, e in shared.items() if e > 0 or not isinstance(base, Add)}
    removed = [(base, -exponent) for base, exponent in shared.items()]
    return product(shared.items()), combine((c, product([*f.items(), *removed])) for c, f in terms)


def together(expr: Expr) -> Expr:
    """`expr` over a common denominator, with the numerator multiplied out if that is shorter.

    Many denominators are left apart: polynomials of high degree overflow and cancel.
    """
    if isinstance(expr, Add | Mul) and len(terms_of(expr)) == 1:
        return product((together(base), exponent) for base, exponent in factors_of(expr))
    if not isinstance(expr, Add) or len(_denominators(expr)) > _MAX_DENOMINATORS:
        return expr
    shared, rest = common_factor(combine((c, together(term)) for c, term in terms_of(expr)))
    again, opened = common_factor(expand(rest))
    low_degree = all(e <= 4 for _, term in terms_of(opened) for _, e in factors_of(term))
    return shared * (again * opened if low_degree and size(opened) <= size(rest) else rest)


def _denominators(expr: Expr) -> set[Expr]:
    inside = walk(expr, lambda node: isinstance(node, Add | Mul))
    return {
        base
        for node in inside
        for base, exponent in factors_of(node)
        if exponent < 0 and isinstance(base, Add)
    }


@lru_cache(maxsize=8192)
def size(expr: Expr) -> int:
    """The number of leaves of the arithmetic at the top of `expr`."""
    if isinstance(expr, Add | Mul):
        return sum(map(size, expr.args)) + bool(isinstance(expr, Add) and expr.constant)
    return 1


def tidy(expr: Expr) -> Expr:
    """The shorter of `expr` and its form over one denominator."""
    if size(expr) > _MAX_TIDIED or len(_denominators(expr)) > 1:
        return expr
    merged = together(expr)
    signs = [(form.bounds.nonnegative, form.bounds.nonpositive) for form in (expr, merged)]
    keeps_sign = signs[0] in (signs[1], (False, False))
    return merged if size(merged) < size(expr) and keeps_sign else expr


def sign_of(expr: Expr) -> int | None:
    """1 if `expr` is shown never to be negative, -1 never positive, 0 if zero; else None."""
    for form in (None, together, expand)[: 1 if size(expr) > _MAX_REARRANGED else None]:
        bounds = (form(expr) if form else expr).bounds
        if bounds.nonnegative or bounds.nonpositive:
            return bounds.nonnegative - bounds.nonpositive
    return None


def split_product(expr: Expr, variable: Symbol) -> tuple[Expr, Expr]:
    """The factors without `variable`, and those with it."""
    fixed: list[tuple[Expr, Number]] = []
    varying: list[tuple[Expr, Number]] = []
    for factor in factors_of(expr):
        (varying if variable in factor[0].free else fixed).append(factor)
    return product(fixed), product(varying)


def split_sum(expr: Expr, variable: Symbol) -> tuple[Expr, Expr]:
    """The terms without `variable`, and those with it."""
    terms = terms_of(expr)
    return (
        combine(term for term in terms if variable not in term[1].free),
        combine(term for term in terms if variable in term[1].free),
    )


Collected = dict[Expr, Expr]


def outer_terms(expr: Expr, variable: Symbol) -> Collected:
    """Like `collect`, but leaves brackets closed."""
    parts: dict[Expr, list[Expr]] = {}
    for coefficient, term in terms_of(expr):
        fixed, varying = split_product(term, variable)
        parts.setdefault(varying, []).append(coefficient * fixed)
    return _summed(parts)


def collect(expr: Expr, variable: Symbol, *, through_exp: bool = False) -> Collected:
    """`expr` as a sum of `coefficient * term`, by term; only the terms have `variable`.

    Sums are multiplied out only as far as that takes, so coefficients keep their form.
    `through_exp` also splits exp(a + b) into a coefficient and a term.
    """
    return dict(_collect(expr, variable, through_exp))


@lru_cache(maxsize=4096)
def _collect(expr: Expr, variable: Symbol, through_exp: bool) -> Collected:
    if variable not in expr.free:
        return {} if expr is ZERO else {ONE: expr}
    if isinstance(expr, Add):
        parts: dict[Expr, list[Expr]] = {}
        for c, part in terms_of(expr):
            for term, coefficient in collect(part, variable, through_exp=through_exp).items():
                parts.setdefault(term, []).append(c * coefficient)
        return _summed(parts)
    factors: list[Collected] = []
    for base, exponent in factors_of(expr):
        whole = isinstance(exponent, int) and 0 < exponent <= _MAX_DEGREE
        if variable not in base.free:
            factors.append({ONE: base**exponent})
        elif whole and isinstance(base, Add):
            factors += [collect(base, variable, through_exp=through_exp)] * int(exponent)
        elif whole and (linear := _through_linear(base, variable)) is not None:
            factors += [linear] * int(exponent)
        elif through_exp and exp.match(base):
            inner = collect(base.args[0], variable)
            fixed = inner.pop(ONE, ZERO)
            factors.append({exp(rejoin(inner)): exp(fixed)})
        else:
            factors.append({base**exponent: ONE})
    return reduce(_times, factors)


def monomials_of(expr: Expr, variables: Iterable[Symbol]) -> Collected:
    """`collect` for several variables: each term is a product of one term for each."""
    found: Collected = {ONE: expr}
    for variable in variables:
        found = {
            earlier * term: coefficient
            for earlier, rest in found.items()
            for term, coefficient in collect(rest, variable).items()
        }
    return found


def _through_linear(expr: Expr, variable: Symbol) -> Collected | None:
    """A sum over an array, or a choice by something else, of parts linear in `variable`."""
    if (args := where.match(expr)) and variable not in args[0].free:
        then, otherwise = (collect(branch, variable) for branch in args[1:])
        found = {t: where(args[0], then.get(t, 0), otherwise.get(t, 0)) for t in then | otherwise}
    elif (
        (args := arrays.element.match(expr))
        and arrays.array.match(args[0])
        and variable not in args[1].free
    ):
        items = [collect(item, variable) for item in args[0].args]
        found = {
            term: arrays.element(arrays.array(*[item.get(term, ZERO) for item in items]), args[1])
            for term in dict.fromkeys(term for item in items for term in item)
        }
    elif (args := arrays.total.match(expr)) and arrays.build.match(args[0]):
        position, item = arrays.generic_element(args[0])
        found = {
            term: arrays.total(arrays.build(args[0].shape[0], Lambda(position, coefficient)))
            for term, coefficient in collect(item, variable).items()
        }
    else:
        return None
    return found if found.keys() <= {ONE, variable} else None


def _times(left: Collected, right: Collected) -> Collected:
    if len(left) * len(right) > _MAX_TERMS:
        return {rejoin(left) * rejoin(right): ONE}
    parts: dict[Expr, list[Expr]] = {}
    for s, a in left.items():
        for t, b in right.items():
            for c, term in terms_of(s * t):
                parts.setdefault(term, []).append(a * b * c)
    return _summed(parts)


def _summed(parts: dict[Expr, list[Expr]]) -> Collected:
    sums = {term: add(*coefficients) for term, coefficients in parts.items()}
    return {term: coefficient for term, coefficient in sums.items() if coefficient is not ZERO}


def rejoin(collected: Collected) -> Expr:
    return add(*[coefficient * term for term, coefficient in collected.items()])


def polynomial(expr: Expr, variable: Symbol) -> list[Expr] | None:
    """The coefficients from degree 0 up, if `expr` is a polynomial in `variable`."""
    by_degree: dict[int, Expr] = {}
    for term, coefficient in collect(expr, variable).items():
        match factors_of(term):
            case []:
                by_degree[0] = coefficient
            case [(base, int(degree))] if base is variable and 0 < degree <= _MAX_DEGREE:
                by_degree[degree] = coefficient
            case _:
                return None
    if any(variable in coefficient.free for coefficient in by_degree.values()):
        return None
    return [by_degree.get(degree, ZERO) for degree in range(max(by_degree, default=0) + 1)]


def linear_parts(expr: Expr, variable: Symbol) -> tuple[Expr, Expr] | None:
    """The slope and the intercept, if `expr` is linear in `variable`."""
    coefficients = polynomial(expr, variable)
    if coefficients is None or len(coefficients) > 2:
        return None
    return (coefficients[1] if len(coefficients) == 2 else ZERO), coefficients[0]
