"""The shape of a loss as a function of a numeric action, however it is spelled."""

from __future__ import annotations

from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from dslc.infer.pieces import Piece, forks, pieces
from dslc.ir.algebra import expand, linear_parts, polynomial, sign_of, tidy, together
from dslc.ir.calculus import NotDifferentiable, derivative, direction, jumps
from dslc.ir.functions import absolute, log
from dslc.ir.logic import negation, where
from dslc.ir.nodes import (
    TRUE,
    ZERO,
    Add,
    Expr,
    Lambda,
    Mul,
    Symbol,
    combine,
    factors_of,
    product,
    substitute,
)
from dslc.ir.traverse import rewrite, walk


def normal_form(loss: Expr, action: Symbol) -> Expr:
    """Undoes what hides the shape: `abs(e)^2`, `sqrt(e^2)`, `log(d / t)`, `if` on the state."""

    def again(expr: Expr) -> Expr:
        return rewrite(expr, rule)

    def rule(node: Expr) -> Expr | None:
        if action not in node.free or isinstance(node, Lambda):
            return node
        if isinstance(node, Mul):
            return product(_plain_power(again(base), e) for base, e in factors_of(node))
        if (args := where.match(node)) and action not in args[0].free and node.bounds.finite:
            return args[0] * again(args[1]) + negation(args[0]) * again(args[2])
        if (args := log.match(node)) and all(b.bounds.nonnegative for b, _ in factors_of(args[0])):
            return combine((exponent, log(base)) for base, exponent in factors_of(args[0]))
        return None

    return again(loss)


def _plain_power(
    base: Expr, exponent: int | Fraction | float
) -> tuple[Expr, int | Fraction | float]:
    if (args := absolute.match(base)) and exponent % 2 == 0:
        return args[0], exponent
    if isinstance(base, Mul) and all(e % 2 == 0 for e in base.exponents):
        return absolute(product((b, e // 2) for b, e in factors_of(base))), 2 * exponent
    return base, exponent


class Squared(NamedTuple):
    """`weight * (action - target)^2`, up to terms that no action changes."""

    weight: Expr
    target: Expr


def squared(loss: Expr, action: Symbol) -> Squared | None:
    powers = polynomial(loss, action)
    if powers is None or len(powers) != 3 or sign_of(powers[2]) != 1:
        return None
    target = together(-powers[1] / (2 * powers[2]))
    # A weight that can be zero must not stay behind as a denominator.
    below = [base for base, exponent in factors_of(target) if exponent < 0]
    if any(base.bounds.low <= 0 <= base.bounds.high and base.is_condition for base in below):
        return None
    return Squared(powers[2], tidy(target))


class Pinball(NamedTuple):
    """Falls by `under` a unit up to `target`, then rises by `over`."""

    target: Expr
    under: Expr
    over: Expr


def _ordered_pieces(loss: Expr, action: Symbol) -> list[Piece] | None:
    """Smooth pieces that follow one another along the whole line and meet at their ends."""
    found = pieces(loss + (offset := Symbol("offset")), action)  # so that no piece is zero
    found = [piece._replace(value=piece.value - offset) for piece in found]
    if any(
        p.guard is not TRUE or jumps(p.value, action) or any(forks(p.value, action)) for p in found
    ):
        return None
    for left, right in pairwise(found):
        if left.upto is None or left.upto is not right.after:
            return None
        if expand(substitute(left.value - right.value, {action: left.upto})) is not ZERO:
            return None
    return found


def pinball(loss: Expr, action: Symbol) -> Pinball | None:
    found = _ordered_pieces(loss, action)
    if found is None or len(found) != 2 or found[0].upto is None:
        return None
    left, right = (linear_parts(piece.value, action) for piece in found)
    if left is None or right is None or sign_of(right[0] - left[0]) != 1:
        return None
    return Pinball(found[0].upto, -left[0], right[0])


def is_convex(loss: Expr, action: Symbol) -> bool:
    found = _ordered_pieces(loss, action)
    if found is None:
        return False
    try:
        slopes = [derivative(piece.value, action) for piece in found]
    except NotDifferentiable:
        return False
    bends = [
        substitute(right - left, {action: piece.upto})
        for piece, (left, right) in zip(found, pairwise(slopes), strict=False)
        if piece.upto is not None
    ]
    return all(direction(slope, action) in (0, 1) for slope in slopes) and all(
        sign_of(bend) in (0, 1) for bend in bends
    )


def aim(loss: Expr, action: Symbol, random: frozenset[Symbol]) -> Expr | None:
    """What the action is measured against: `t` in `d - t` or `d / t`."""
    for node in reversed(list(walk(loss, lambda node: action in node.free))):
        if node.free.isdisjoint(random) or node.shape:
            continue
        sides = node.args[0] - node.args[1] if node.is_condition and len(node.args) == 2 else node
        parts = linear_parts(sides, action) if isinstance(sides, Add | Mul) else None
        if parts and (parts[0].bounds.positive or parts[0].bounds.negative):
            return tidy((-parts[1] if parts[1] is not ZERO else 1) / parts[0])
    return None
