"""Derivatives, and what they show."""

from __future__ import annotations

from dslc.ir import arrays, numerics
from dslc.ir.algebra import expand, linear_parts, sign_of
from dslc.ir.functions import exp, inexact
from dslc.ir.logic import at_most, less, require, where
from dslc.ir.nodes import (
    ONE,
    ZERO,
    Add,
    Call,
    Expr,
    Kind,
    Lambda,
    Mul,
    Symbol,
    add,
    combine,
    factors_of,
    product,
    substitute,
)
from dslc.ir.stored import sample_mean


class NotDifferentiable(Exception):
    pass


def derivative(expr: Expr, by: Symbol) -> Expr:
    """The derivative wherever `expr` has one: jumps count for nothing."""
    done: dict[Expr, Expr] = {by: ONE}

    def of(node: Expr) -> Expr:
        if by not in node.free:
            return ZERO
        if node not in done:
            done[node] = _step(node)
        return done[node]

    def _step(node: Expr) -> Expr:
        if isinstance(node, Add):
            return combine(zip(node.coefficients, map(of, node.args), strict=True))
        if isinstance(node, Mul):
            factors = factors_of(node)
            return combine(
                (exponent, product([*factors, (base, -1), (of(base), 1)]))
                for base, exponent in factors
                if by in base.free
            )
        assert isinstance(node, Call)
        args = node.args
        if node.op is where:
            return where(args[0], of(args[1]), of(args[2]))
        if node.op is require:
            return require(args[0], of(args[1]), args[2])
        if node.op is inexact or (node.kind is Kind.INTEGER and by.kind is not Kind.INTEGER):
            return ZERO
        if node.op is sample_mean:
            return sample_mean(args[0], arrays.elementwise(of, args[1]))
        if node.op is arrays.total:
            return arrays.total(arrays.elementwise(of, args[0]))
        if node.op is arrays.element and arrays.array.match(args[0]):
            return arrays.element(arrays.array(*map(of, args[0].args)), args[1])
        if node.op is arrays.log_sum_exp:
            return arrays.total(arrays.elementwise(lambda x: exp(x - node) * of(x), args[0]))
        if node.op is numerics.log_mass:
            return _weighted_change(args[0], _one_over(args[0]), by)
        if node.op is numerics.average:
            return _average_change(node, by)
        if node.op.expansion and not node.op.partials:
            return of(node.op.expansion(*args))
        return _chain_rule(node, [of(arg) for arg in args] if node.op.partials else [])

    return of(expr)


def _chain_rule(node: Call, inner: list[Expr]) -> Expr:
    if node.op.partials is None:
        raise NotDifferentiable
    terms = []
    for partial, change in zip(node.op.partials(*node.args), inner, strict=True):
        if change is not ZERO:
            if partial is None:
                raise NotDifferentiable
            terms.append(change * partial)
    return add(*terms)


def _one_over(measure: Expr) -> Lambda:
    weight = measure.args[0]
    assert isinstance(weight, Lambda)
    return Lambda(weight.variable, ONE)


def _weighted_change(measure: Expr, value: Lambda, by: Symbol) -> Expr:
    """How the integral of `value` moves with the measure, over its mass: Leibniz's rule."""
    weight, low, high, _ = measure.args
    assert isinstance(weight, Lambda)
    t, log_weight = weight.open()
    if by in weight.free and any(by in edge.free for edge in numerics.edges(weight)):
        raise NotDifferentiable
    score = derivative(log_weight, by)
    change = ZERO if score is ZERO else numerics.average(measure, Lambda(t, value(t) * score))
    for end, sign in ((low, -1), (high, 1)):
        speed = derivative(end, by)
        if speed is not ZERO:
            flux = value(end) * exp(weight(end) - numerics.log_mass(measure)) * speed
            change += sign * where(less(low, high), where(less(0, speed**2), flux, 0), 0)
    return change


def _average_change(node: Call, by: Symbol) -> Expr:
    measure, value = node.args
    assert isinstance(value, Lambda)
    t, body = value.open()
    if jumps(body, by):
        raise NotDifferentiable
    change = derivative(body, by)
    direct = ZERO if change is ZERO else numerics.average(measure, Lambda(t, change))
    if by not in measure.free:
        return direct
    of_mass = _weighted_change(measure, _one_over(measure), by)
    return direct + _weighted_change(measure, value, by) - node * of_mass


def jumps(expr: Expr, by: Symbol) -> bool:
    """Whether `expr` may jump as `by` moves. False is certain."""
    if by not in expr.free or expr is by:
        return False
    if args := where.match(expr):
        return any(jumps(arg, by) for arg in args[1:]) or not _branches_meet(expr, by)
    if isinstance(expr, Call) and expr.kind is Kind.INTEGER and by.kind is not Kind.INTEGER:
        return True
    return any(jumps(arg, by) for arg in expr.args)


def _branches_meet(choice: Expr, by: Symbol) -> bool:
    condition, then, otherwise = choice.args
    if by not in condition.free:
        return True
    sides = less.match(condition) or at_most.match(condition)
    parts = linear_parts(sides[0] - sides[1], by) if sides else None
    if parts is None or parts[0] is ZERO:
        return False
    return expand(substitute(then - otherwise, {by: -parts[1] / parts[0]})) is ZERO


def direction(expr: Expr, by: Symbol) -> int | None:
    """1 if `expr` is shown never to fall as `by` grows, -1 never to rise, 0 constant; else None."""
    if by not in expr.free:
        return 0
    if expr is by:
        return 1
    found = _structural_direction(expr, by)
    if found is not None or jumps(expr, by) or not expr.bounds.finite:
        return found
    try:
        return sign_of(derivative(expr, by))
    except NotDifferentiable:
        return None


def _structural_direction(expr: Expr, by: Symbol) -> int | None:
    pulls: list[tuple[int, Expr]]
    if isinstance(expr, Add):
        pulls = [(1 if c > 0 else -1, a) for c, a in zip(expr.coefficients, expr.args, strict=True)]
    elif isinstance(expr, Mul):
        pulls = [(_pull_of_factor(expr, index), base) for index, base in enumerate(expr.args)]
    elif not isinstance(expr, Call):
        return None
    elif expr.op in (less, at_most):
        pulls = [(-1, expr.args[0]), (1, expr.args[1])]
    elif expr.op is where:
        condition, then, otherwise = expr.args
        gap = (then - otherwise).bounds if by in condition.free else ZERO.bounds
        step = 1 if gap.nonnegative else -1 if gap.nonpositive else 0
        pulls = [(step, condition), (1, then), (1, otherwise)]
    elif expr.op is arrays.total:
        pulls = [(1, arrays.generic_element(expr.args[0])[1])]
    elif expr.op.name in ("min", "max", "and", "or"):
        pulls = [(1, arg) for arg in expr.args]
    else:
        pulls = list(zip(expr.op.monotone or [0] * len(expr.args), expr.args, strict=True))
    moves = set()
    for pull, arg in pulls:
        if by in arg.free:
            inner = direction(arg, by) if pull else None
            if inner is None:
                return None
            moves.add(pull * inner)
    moves.discard(0)
    return None if len(moves) > 1 else next(iter(moves), 0)


def _pull_of_factor(expr: Mul, index: int) -> int:
    """The sign of the product's derivative by one base, or 0 if it is not fixed."""
    factors = factors_of(expr)
    base, exponent = factors[index]
    if exponent < 0 and not (base.bounds.nonnegative or base.bounds.nonpositive):
        return 0
    slope = (exponent * product([*factors, (base, -1)])).bounds
    return 1 if slope.nonnegative else -1 if slope.nonpositive else 0
