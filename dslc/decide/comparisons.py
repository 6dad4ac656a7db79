"""Brings a comparison of functions of the data to its simplest form, by algebra alone."""

from __future__ import annotations

from dslc.decide.statistic import only_statistic, standing_for, statistics_of, through
from dslc.ir import arrays
from dslc.ir.algebra import collect, expand, sign_of, size, together
from dslc.ir.functions import absolute
from dslc.ir.inequalities import bound_of, isolate
from dslc.ir.interval import magnitude
from dslc.ir.logic import at_most, less
from dslc.ir.nodes import (
    Add,
    Call,
    Const,
    Expr,
    Kind,
    Lambda,
    Mul,
    Symbol,
    add,
    combine,
    factors_of,
    primitive,
    product,
    terms_of,
)
from dslc.ir.numerics import TIE, is_numerical
from dslc.ir.traverse import rewrite, walk

_LARGEST_EXACT = 10**9  # past this, neighbouring whole numbers can tie to a relative 1e-12


def is_comparison(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.op in (less, at_most)


def simplest(condition: Expr) -> Expr:
    """Inverts monotone functions and clears denominators in each comparison."""

    def rule(node: Expr) -> Expr | None:
        if not node.free or isinstance(node, Lambda):
            return node
        return _comparison(node) if is_comparison(node) else None

    return rewrite(condition, rule)


def _comparison(node: Expr) -> Expr:
    if is_numerical(node) or not all(side.bounds.finite or side.free for side in node.args):
        return node
    gap = node.args[0] - node.args[1]
    statistic = only_statistic(gap)
    if statistic and (solved := isolate(statistic.hide(node), statistic.symbol)):
        return statistic.show(whole_cuts(solved, statistic.symbol))
    varying = [term for _, term in terms_of(gap) if term.free]
    inner = through(gap) if len(varying) > 1 else varying[0] if varying else None
    if isinstance(inner, Call) and inner not in statistics_of(gap):
        inner = through(inner)
        if inner:
            part = standing_for(inner)
            if solved := isolate(part.hide(node), part.symbol):
                return simplest(part.show(solved))
    cleared = _numerator(gap)
    if cleared is None or not is_polynomial(cleared):
        return node
    return node.rebuild(_sides(cleared))


def whole_cuts(condition: Expr, symbol: Symbol) -> Expr:
    """`x < 4.5` is `x <= 4` for an integer."""

    def rule(node: Expr) -> Expr | None:
        bound = bound_of(node, symbol) if symbol.kind is Kind.INTEGER else None
        if bound is None:
            return None
        return at_most(symbol, bound[0]) if bound[1] else at_most(bound[0] + 1, symbol)

    return rewrite(condition, rule)


def _numerator(gap: Expr) -> Expr | None:
    """Something of the same sign, without denominators or other factors of a fixed sign."""
    kept = []
    for base, exponent in factors_of(together(merged_sums(gap))):
        strict = base.bounds.positive or base.bounds.negative
        sign = sign_of(base) if strict or exponent < 0 else None
        if sign is None and exponent < 0:
            return None
        kept.append((base, exponent) if sign is None else (Const(sign), exponent))
    result = product(kept)
    opened = expand(result)
    return primitive(opened if size(opened) <= size(result) + 2 else result)[1]


def _sides(gap: Expr) -> list[Expr]:
    terms = terms_of(gap)
    return [combine(t for t in terms if t[0] > 0), -combine(t for t in terms if t[0] < 0)]


def is_polynomial(expr: Expr) -> bool:
    """Arithmetic and roots of statistics, which costs next to nothing."""
    leaves = set(statistics_of(expr))
    inner = walk(expr, lambda node: bool(node.free) and node not in leaves)
    return all(isinstance(node, Add | Mul) for node in inner)


def is_cheap(condition: Expr) -> bool:
    return all(
        all(map(is_polynomial, node.args)) if is_comparison(node) else node.is_condition
        for node in walk(condition, lambda n: bool(n.free) and n.is_condition)
    ) and not is_numerical(condition)


def merged_sums(expr: Expr) -> Expr:
    """Multiplies out inside sums over data, if that leaves fewer, as in a likelihood ratio."""

    def opened(node: Expr) -> Expr | None:
        args = arrays.total.match(node)
        if not args or not arrays.build.match(args[0]):
            return None
        position, item = arrays.generic_element(args[0])
        terms = collect(item, position)
        return arrays.total(
            arrays.build(
                args[0].shape[0], Lambda(position, add(*[c * t for t, c in terms.items()]))
            )
        )

    if not expr.height:
        return expr
    merged = expand(rewrite(expr, opened))
    return merged if len(statistics_of(merged)) < len(statistics_of(expr)) else expr


def forgiving(condition: Expr) -> Expr:
    """A condition that holds on a tie, so that it still does when floats round the tie away."""

    def rule(node: Expr) -> Expr | None:
        if not is_comparison(node) or not node.free:
            return node if not node.free or not node.is_condition else None
        left, right = node.args
        whole = (left - right).kind is Kind.INTEGER
        if whole and all(magnitude(c) < _LARGEST_EXACT for c, _ in terms_of(left - right)):
            return node
        room = TIE * add(
            *[magnitude(c) * absolute(t) for side in node.args for c, t in terms_of(side)]
        )
        return at_most(left, right + room) if at_most.match(node) else less(left + room, right)

    return rewrite(condition, rule)
