"""Solving conditions and equations for one variable."""

from __future__ import annotations

from fractions import Fraction

from dslc.ir import arrays
from dslc.ir.algebra import (
    collect,
    common_factor,
    outer_terms,
    polynomial,
    sign_of,
    size,
    tidy,
    together,
)
from dslc.ir.functions import (
    absolute,
    ceil,
    exp,
    floor,
    log,
    maximum,
    minimum,
    nearest,
    power,
)
from dslc.ir.interval import Interval, is_infinite
from dslc.ir.logic import at_most, both, either, equal, less, negation, where
from dslc.ir.logspace import log_of
from dslc.ir.nodes import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Add,
    Call,
    Expr,
    Kind,
    Lambda,
    Mul,
    Symbol,
    factors_of,
    product,
)

_MAX_SIZE = 200


class _Stuck(Exception):
    pass


def isolate(condition: Expr, variable: Symbol) -> Expr | None:
    """An equal condition in which `variable` only ever stands alone on one side of a comparison."""
    try:
        return _isolated(condition, variable)
    except _Stuck:
        return None


def bound_of(condition: Expr, variable: Symbol) -> tuple[Expr, bool] | None:
    """For an isolated comparison, its threshold, and whether it holds below that.

    An integer's threshold is whole and belongs to the lower side. A real one's belongs to neither.
    """
    sides = less.match(condition) or at_most.match(condition)
    if not sides or variable not in sides:
        return None
    below = sides[0] is variable
    threshold = sides[below]
    if variable in threshold.free:
        return None
    if variable.kind is Kind.INTEGER:
        excluded = bool(less.match(condition)) == below
        threshold = ceil(threshold) - 1 if excluded else floor(threshold)
    return threshold, below


def _isolated(condition: Expr, variable: Symbol) -> Expr:
    if variable not in condition.free:
        return condition
    op, args = getattr(condition, "op", None), condition.args
    if op in (both, either, negation, where):
        return condition.rebuild([_isolated(arg, variable) for arg in args])
    if op in (less, at_most):
        left, right = args
        if variable not in right.free:
            return _below(left, right, variable, op is less)
        if variable not in left.free:
            return negation(_below(right, left, variable, op is at_most))
        return _below(left - right, ZERO, variable, op is less)
    if op is equal and args[0].kind is not Kind.LABEL:
        return _isolated(both(at_most(*args), at_most(*args[::-1])), variable)
    if op is arrays.all_of:
        return _for_all(args[0], variable)
    if op is arrays.any_of:
        return negation(_for_all(arrays.elementwise(negation, args[0]), variable))
    if condition is variable:
        return less(0, variable)
    raise _Stuck


def _for_all(conditions: Expr, variable: Symbol) -> Expr:
    """Every x[i] <= v is max(x) <= v."""
    position, item = arrays.generic_element(conditions)
    item = _isolated(item, variable)

    def over_all(expr: Expr) -> Expr:
        return arrays.build(conditions.shape[0], Lambda(position, expr))

    parts = []
    for part in both.match(item) or [item]:
        if variable not in part.free:
            parts.append(arrays.all_of(over_all(part)))
        elif not bound_of(part, variable):
            raise _Stuck
        elif part.args[0] is variable:
            parts.append(part.rebuild([variable, arrays.least(over_all(part.args[1]))]))
        else:
            parts.append(part.rebuild([arrays.greatest(over_all(part.args[0])), variable]))
    return both(*parts)


def _below(left: Expr, limit: Expr, variable: Symbol, strictly: bool) -> Expr:
    """`left < limit` or `left <= limit`, where only `left` has the variable."""
    plain = (less if strictly else at_most)(left, limit)
    if left is variable or variable not in plain.free:
        return plain
    if size(left) > _MAX_SIZE:
        raise _Stuck
    terms = collect(left, variable)
    if isinstance(left, Mul) and all(variable in base.free for base in left.args):
        return _product_below(left, limit, variable, strictly)
    if not isinstance(left, Add | Mul):
        return _call_below(left, limit, variable, strictly)
    outer = outer_terms(left, variable)
    for candidate in (outer, terms):
        varying = [term for term in candidate if term is not ONE]
        rest = limit - candidate.get(ONE, ZERO)
        if not varying:
            return (less if strictly else at_most)(0, rest)
        if len(varying) == 1:
            return _multiple_below(candidate[varying[0]], varying[0], rest, variable, strictly)
    return _sum_below(left - limit, variable, strictly)


def _above(left: Expr, limit: Expr, variable: Symbol, strictly: bool) -> Expr:
    return negation(_below(left, limit, variable, not strictly))


def _multiple_below(
    factor: Expr, term: Expr, limit: Expr, variable: Symbol, strictly: bool
) -> Expr:
    factor = tidy(factor)
    sign = sign_of(factor)
    scaled = tidy(limit / factor)
    # Of the same sign, but defined where a denominator is zero.
    signed = product((base, -e if e < 0 else e) for base, e in factors_of(factor))
    rising = FALSE if sign in (-1, 0) else less(0, signed)
    falling = FALSE if sign in (1, 0) else less(signed, 0)
    result = (less if strictly else at_most)(0, limit)
    if falling is not FALSE:
        result = where(falling, _above(term, scaled, variable, strictly), result)
    if rising is not FALSE:
        result = where(rising, _below(term, scaled, variable, strictly), result)
    return result


def _sum_below(gap: Expr, variable: Symbol, strictly: bool) -> Expr:
    """`gap < 0`, for a sum with the variable in several terms."""
    coefficients = polynomial(gap, variable)
    if coefficients and len(coefficients) == 3:
        c, b, a = coefficients
        if a.bounds.positive or a.bounds.negative:
            centre = tidy(-b / (2 * a))
            return _multiple_below(
                a, (variable - centre) ** 2, a * centre**2 - c, variable, strictly
            )
    terms = [coefficient * term for term, coefficient in outer_terms(gap, variable).items()]
    if len(terms) == 2:
        small, large = sorted(terms, key=lambda term: term.bounds.nonpositive)
        if small.bounds.positive and large.bounds.negative:
            logs = log_of(small) - log_of(-large)
            if not any(variable in node.free for node in _logs_in(logs)):
                return _below(logs, ZERO, variable, strictly)
    merged = together(gap)
    if len(factors_of(merged)) > 1 and merged is not gap:
        return _below(merged, ZERO, variable, strictly)
    raise _Stuck


def _logs_in(expr: Expr) -> list[Expr]:
    return [term for term in (expr.args if isinstance(expr, Add) else [expr]) if log.match(term)]


def _product_below(left: Mul, limit: Expr, variable: Symbol, strictly: bool) -> Expr:
    factors = factors_of(left)
    if len(factors) == 1:
        return _power_below(left, limit, variable, strictly)
    # Multiply through by what has a fixed sign: denominators, or anything when comparing with 0.
    signed = [
        (base, exponent)
        for base, exponent in factors
        if (exponent < 0 or limit is ZERO) and sign_of(base) in (1, -1)
        if exponent < 0 or base.bounds.positive or base.bounds.negative
    ]
    if not signed:
        coefficients = polynomial(left, variable)
        if coefficients and len(coefficients) == 3:
            return _sum_below(left - limit, variable, strictly)
        raise _Stuck
    scale = product(signed)
    gap = left / scale - limit / scale
    if gap is left - limit or (limit is not ZERO and not polynomial(gap, variable)):
        raise _Stuck
    if sign_of(scale) is None:
        raise _Stuck
    return (_below if sign_of(scale) == 1 else _above)(gap, ZERO, variable, strictly)


def _power_below(left: Mul, limit: Expr, variable: Symbol, strictly: bool) -> Expr:
    base, exponent = left.args[0], left.exponents[0]
    whole = isinstance(exponent, int)
    root = absolute(limit) ** (1 / Fraction(exponent))
    if base.bounds.nonnegative or not whole:
        size_of_base = base
    elif exponent % 2 == 0:
        size_of_base = absolute(base)
    elif exponent > 0:
        return _below(base, where(less(limit, 0), -root, root), variable, strictly)
    else:
        raise _Stuck
    if exponent > 0:
        return both(at_most(0, limit), _below(size_of_base, root, variable, strictly))
    return both(less(0, limit), _above(size_of_base, root, variable, strictly))


def _call_below(left: Expr, limit: Expr, variable: Symbol, strictly: bool) -> Expr:
    if not isinstance(left, Call):
        raise _Stuck
    op, args = left.op, left.args

    def below(expr: Expr, bound: Expr = limit, strict: bool = strictly) -> Expr:
        return _below(expr, bound, variable, strict)

    if left.is_condition and op is not where:
        return where(_isolated(left, variable), below(ONE), below(ZERO))
    if op is where:
        return where(_isolated(args[0], variable), below(args[1]), below(args[2]))
    if op is absolute:
        return both(below(args[0]), _above(args[0], -limit, variable, strictly))
    if op in (minimum, maximum):
        return (either if op is minimum else both)(*map(below, args))
    if op in (floor, ceil, nearest):
        top = ceil(limit) - 1 if strictly else floor(limit)
        if op is nearest:
            return where(
                equal(floor(top / 2) * 2, top),
                *[below(args[0], top + 0.5, s) for s in (False, True)],
            )
        return below(args[0], top + 1, True) if op is floor else below(args[0], top, False)
    if op is power and args[0].bounds.positive:
        return below(exp(args[1] * log(args[0])))
    if op.inverse is None or any(variable in arg.free for arg in args[1:]):
        raise _Stuck
    rising = op.monotone[0] > 0
    inside = (_below if rising else _above)(
        args[0], op.inverse(limit, *args[1:]), variable, strictly
    )
    reach = op.bounds if isinstance(op.bounds, Interval) else Interval()
    if not is_infinite(reach.high):
        inside = where(less(limit, reach.high), inside, TRUE)
    return inside if is_infinite(reach.low) else both(less(reach.low, limit), inside)


def solve(expr: Expr, value: Expr, variable: Symbol) -> Expr | None:
    """The one `variable` at which `expr` equals `value`, taking for granted that there is one."""
    if expr is variable:
        return value
    if isinstance(expr, Add | Mul):
        for terms in (outer_terms(expr, variable), collect(expr, variable)):
            varying = [term for term in terms if term is not ONE]
            if len(varying) == 1 and varying[0] is not expr:
                return solve(
                    varying[0], (value - terms.get(ONE, ZERO)) / terms[varying[0]], variable
                )
        if isinstance(expr, Mul) and len(expr.args) == 1 and expr.args[0].bounds.nonnegative:
            return solve(expr.args[0], value ** (1 / Fraction(expr.exponents[0])), variable)
        shared, rest = common_factor(expr - value)
        divides = all(e < 0 for base, e in factors_of(shared) if variable in base.free)
        if variable in shared.free and (divides or shared.bounds.magnitude().positive):
            return solve(rest, ZERO, variable)
        return None
    if (
        isinstance(expr, Call)
        and expr.op.inverse
        and all(variable not in a.free for a in expr.args[1:])
    ):
        return solve(expr.args[0], expr.op.inverse(value, *expr.args[1:]), variable)
    return None
