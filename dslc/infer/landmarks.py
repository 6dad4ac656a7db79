"""Points that quadrature must look at, because something narrow may be there."""

from __future__ import annotations

from collections.abc import Sequence

from dslc.ir import arrays
from dslc.ir.algebra import linear_parts
from dslc.ir.functions import absolute, exp
from dslc.ir.logic import at_most, where
from dslc.ir.nodes import Expr, Kind, Lambda, Mul, Symbol, factors_of
from dslc.ir.traverse import walk


def peaks(evidence: Expr, variable: Symbol, known: Sequence[Expr]) -> Expr:
    """Where a factor peaks: the zeros of what is squared or has its absolute value taken."""
    fixed = list(dict.fromkeys([*known, *_zeros(evidence, variable)]))
    for node in walk(evidence, lambda n: variable in n.free and not isinstance(n, Lambda)):
        if args := arrays.total.match(node):
            position, item = arrays.generic_element(args[0])
            if zeros := _zeros(item, variable):
                return _followed_by(
                    arrays.build(args[0].shape[0], Lambda(position, zeros[0])), fixed
                )
    return arrays.array(*fixed)


def _followed_by(first: Expr, rest: list[Expr]) -> Expr:
    size = first.shape[0]

    def item(i: Expr) -> Expr:
        return where(
            at_most(i, size),
            arrays.element(first, i),
            arrays.element(arrays.array(*rest), i - size),
        )

    return arrays.tabulate(size + len(rest), item) if rest else first


def _zeros(expr: Expr, variable: Symbol) -> list[Expr]:
    inside: list[Expr] = []
    for node in walk(
        expr,
        lambda n: variable in n.free and not isinstance(n, Lambda) and n.kind is not Kind.OTHER,
    ):
        if isinstance(node, Mul):
            inside += [base for base, e in zip(node.args, node.exponents, strict=True) if e == 2]
        elif args := absolute.match(node):
            inside += args
    lines = filter(None, (linear_parts(base, variable) for base in inside))
    return [-b / a for a, b in lines if a.bounds.positive or a.bounds.negative]


def bells(value: Expr, variable: Symbol) -> list[Expr]:
    """The centres of bumps in an operand, such as `exp(-100 * (t - 3)^2)`."""
    shaped: list[Expr] = []
    for node in walk(value, lambda n: variable in n.free and not n.height):
        if exp.match(node):
            shaped.append(node)
        elif isinstance(node, Mul):
            shaped += [base for base, exponent in factors_of(node) if exponent < 0]
    return list(dict.fromkeys(zero for node in shaped for zero in _zeros(node, variable)))
