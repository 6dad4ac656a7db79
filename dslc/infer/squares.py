"""Completing the square, in forms that neither cancel nor divide by what may be zero.

Each step leaves squares that are linear in the other variables, so a whole linear-Gaussian block
is removed one variable at a time.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dslc.ir.algebra import collect, common_factor, split_product, tidy
from dslc.ir.logic import less, where
from dslc.ir.nodes import ONE, ZERO, Expr, Symbol, add, factors_of, terms_of


class Square(NamedTuple):
    """`weight * (slope * inner + offset)^2`, where only `inner` has the variable."""

    weight: Expr
    slope: Expr
    inner: Expr
    offset: Expr

    @property
    def base(self) -> Expr:
        return self.slope * self.inner + self.offset

    @property
    def curvature(self) -> Expr:
        return self.weight * self.slope**2

    def at(self, inner: Expr) -> Expr:
        return self.weight * (self.slope * inner + self.offset) ** 2


def as_square(atom: Expr, variable: Symbol, coefficient: Expr) -> Square | None:
    fixed, varying = split_product(atom, variable)
    match factors_of(varying):
        case [(base, 2)]:
            terms = collect(base, variable)
            offset = terms.pop(ONE, ZERO)
            if len(terms) == 1:
                [(inner, slope)] = terms.items()
                return Square(coefficient * fixed, slope, inner, offset)
    return None


def _over(top: Expr, curvature: Expr) -> Expr:
    """The quotient, or 0 where there is no curvature, as with no data."""
    quotient = tidy(top / curvature)
    for base, exponent in factors_of(curvature):
        if exponent > 0 and not (base.bounds.positive or base.bounds.negative):
            quotient = where(less(0, base**2), quotient, 0)
    return quotient


def pooled_over(square: Square, total: Callable[[Expr], Expr]) -> tuple[Square, Expr]:
    """One square for a sum of them, and the rest, about the centre: raw sums of squares cancel."""
    curvature = total(square.curvature)
    centre = _over(-total(square.weight * square.slope * square.offset), curvature)
    return Square(curvature, ONE, square.inner, -centre), total(square.at(centre))


def _pooled(squares: Sequence[Square]) -> tuple[Square, Expr]:
    if len(squares) == 1:
        return squares[0], ZERO
    curvature = add(*[square.curvature for square in squares])
    # Cleared of denominators, so that an infinite precision does not make it inf / inf.
    scale = common_factor(add(*[square.weight for square in squares]))[0]
    shares = [square._replace(weight=square.weight / scale) for square in squares]
    pull = add(*[share.weight * share.slope * share.offset for share in shares])
    centre = _over(-pull, add(*[share.curvature for share in shares]))
    if len(squares) == 2 and curvature.bounds.negative:
        a, b = squares
        rest = (
            _over(a.weight * b.weight, curvature) * (a.slope * b.offset - b.slope * a.offset) ** 2
        )
    else:
        rest = add(*[square.at(centre) for square in squares])
    return Square(curvature, ONE, squares[0].inner, -centre), rest


def merged(squares: Sequence[Square]) -> tuple[Square, Expr]:
    """One square for several, and the rest. Those of one scale go first, since it then cancels."""
    by_scale: dict[Expr, list[Square]] = {}
    for square in squares:
        terms = terms_of(square.weight)
        by_scale.setdefault(terms[0][1] if len(terms) == 1 else square.weight, []).append(square)
    parts = [_pooled(group) for group in by_scale.values()]
    whole, rest = _pooled([square for square, _ in parts])
    return whole, add(rest, *[own for _, own in parts])
