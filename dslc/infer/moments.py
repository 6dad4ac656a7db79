"""Averages over a known law that have a closed form. Each shortcut answers or declines."""

from __future__ import annotations

from dslc.distributions import Gamma, InverseGamma
from dslc.distributions.law import Law
from dslc.infer.conjugacy import tilted_mean
from dslc.infer.pieces import Piece
from dslc.ir.algebra import collect, linear_parts, polynomial, split_product, tidy, together
from dslc.ir.functions import HALF, sqrt
from dslc.ir.logic import at_most, where
from dslc.ir.nodes import (
    INF,
    NEG_INF,
    ONE,
    UNDEFINED,
    ZERO,
    Call,
    Expr,
    Symbol,
    add,
    fresh,
    substitute,
)
from dslc.ir.numerics import KERNELS, is_numerical
from dslc.ir.special import normal_cdf, student_cdf
from dslc.ir.traverse import walk

_HIGHEST_MOMENT = 4


def chance(law: Law, piece: Piece) -> Expr | None:
    return law.chance(piece.after or NEG_INF, piece.upto or INF)


def may_diverge(moment: Expr) -> bool:
    """Whether a closed form has a case that is infinite or undefined."""

    def is_value(node: Expr) -> bool:
        return not node.is_condition and not (isinstance(node, Call) and node.op in KERNELS)

    return any(node in (INF, UNDEFINED) for node in walk(moment, is_value))


def may_be_infinite(average: Expr) -> bool:
    return may_diverge(average) or (is_numerical(average) and not average.bounds.bounded)


def by_central_moments(law: Law, variable: Symbol, piece: Piece) -> Expr | None:
    """Polynomials, expanded about the mean so that a variance is no difference of large numbers."""
    raw = polynomial(piece.value, variable)
    mean = law.mean()
    if not piece.is_whole or raw is None or mean is None or len(raw) > _HIGHEST_MOMENT + 1:
        return None
    if len(raw) <= 2:
        return substitute(piece.value, {variable: mean})
    deviation = fresh(Symbol("z"))
    about_mean = polynomial(substitute(piece.value, {variable: mean + deviation}), deviation)
    moments = [law.central_moment(order) for order in range(2, len(raw))]
    known = [moment for moment in moments if moment is not None]
    if len(known) < len(moments):
        return None
    value: Expr = UNDEFINED
    if about_mean and len(about_mean) == len(raw):
        value = add(about_mean[0], *[c * m for c, m in zip(about_mean[2:], known, strict=True)])
    if not may_diverge(known[-1]):
        return value
    if len(raw) % 2 == 0:
        return None
    return where(
        at_most(INF, known[-1]) if known[-1] is not UNDEFINED else ONE, raw[-1] * INF, value
    )


def by_partial_mean(law: Law, variable: Symbol, piece: Piece) -> Expr | None:
    """Linear pieces, as absolute and pinball losses have."""
    parts = linear_parts(piece.value, variable)
    if piece.is_whole or parts is None:
        return None
    probability = chance(law, piece)
    moment = law.partial_mean(piece.after or NEG_INF, piece.upto or INF)
    if probability is None or moment is None:
        return None
    return parts[0] * moment + parts[1] * probability


def by_tilting(law: Law, variable: Symbol, piece: Piece) -> Expr | None:
    """Powers and exponentials, which keep a law within its family."""
    if not piece.is_whole:
        return None
    total: Expr = ZERO
    for term, coefficient in collect(piece.value, variable).items():
        average = ONE if term is ONE else by_central_moments(law, variable, Piece(term))
        if average is None and (tilt := tilted_mean(law, variable, term)) is not None:
            average = tilt
        if average is None or (may_diverge(average) and total is not ZERO and may_diverge(total)):
            return None
        total += coefficient * average
    return tidy(total)


def by_student(law: Law, variable: Symbol, piece: Piece) -> Expr | None:
    """A normal tail whose precision is gamma is a tail of Student's t."""
    fixed, varying = split_product(piece.value, variable)
    args = normal_cdf.match(varying)
    if not piece.is_whole or not args or not isinstance(law, Gamma | InverseGamma):
        return None
    z, root = split_product(together(args[0]), variable)
    if root is not variable ** (HALF if isinstance(law, Gamma) else -HALF):
        return None
    shape, rate = law.args
    return fixed * student_cdf(z * sqrt(shape / rate), 2 * shape)


CLOSED_FORMS = (by_central_moments, by_partial_mean, by_tilting, by_student)
