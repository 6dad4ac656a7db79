"""Pieces of formulas that several families share."""

from __future__ import annotations

from collections.abc import Sequence

from dslc.distributions.law import Law, if_known
from dslc.ir import arrays, numerics
from dslc.ir.functions import HALF, absolute, exp, maximum, minimum, sqrt
from dslc.ir.logic import at_most, cases, less, where
from dslc.ir.nodes import INF, ONE, UNDEFINED, ZERO, Expr, Kind, Lambda, Op, Operand, fresh, lift
from dslc.runtime.common.expansions import SADDLE_FROM


def from_cumulants(second: Expr, third: Operand, fourth: Expr) -> Sequence[Operand]:
    """The central moments."""
    return second, third, fourth + 3 * second**2


def below_index(index: Expr, moments: Sequence[Operand], odd: Expr = INF) -> Sequence[Operand]:
    """Central moments that exist only at orders below a tail index."""
    return [
        where(less(order, index), moment, odd if order % 2 else INF)
        for order, moment in enumerate(moments, 2)
    ]


def plainest(density: Op, size: Expr, *args: Expr) -> Expr:
    """A log density in elementary terms if `size` is too small for them to cancel."""
    assert density.expansion is not None
    return density.expansion(*args) if size.bounds.high < SADDLE_FROM else density(*args)


def vanishing(x: Expr, value: Expr) -> Expr:
    """`value`, with its limit of 0 at an infinite x."""
    return where(less(absolute(x), INF), value, 0)


def summed_tail(law: Law, x: Expr, lower: bool) -> Expr:
    """A tail of a count on a finite range, term by term."""
    _, low, high, *_ = law.support
    start, stop = (low, minimum(x, high)) if lower else (maximum(x + 1, low), high)
    if (stop - start).bounds.high < 64 and not (law.node.free or x.free):
        terms = range(int(start.bounds.low), int(stop.bounds.high) + 1)
        return sum((law.mass(lift(k)) for k in terms), start=lift(0))
    k = fresh(numerics.variable_on("k", Kind.INTEGER, low, high))
    terms_of_k = numerics.measure(
        Lambda(k, law.log_density(k)), start, stop, arrays.array(*law.landmarks())
    )
    below, above = (ZERO, ONE) if lower else (ONE, ZERO)
    inside = exp(minimum(numerics.log_mass(terms_of_k), 0))
    return cases((less(x, low), below), (at_most(high, x), above), otherwise=inside)


def searched_quantile(law: Law, q: Expr) -> Expr | None:
    """The quantile as a root of the nearer tail. On a step, a tie counts as reaching q."""
    kind, low, high, *_ = law.support
    t = fresh(numerics.variable_on("t", kind, low, high))
    slack = numerics.TIE if law.support.is_discrete else 0
    shortfall = if_known(
        lambda cdf, sf: where(at_most(q, HALF), cdf - q * (1 - slack), (1 - q) * (1 + slack) - sf),
        law.cdf(t),
        law.sf(t),
    )
    if shortfall is None:
        return None
    guess, variance = next(iter(law.landmarks()), UNDEFINED), law.central_moment(2)
    scale = sqrt(variance) if kind is Kind.INTEGER and variance else numerics.DEFAULT_SCALE
    guess = ZERO if guess is UNDEFINED else guess
    found = numerics.root(Lambda(t, shortfall), low, high, guess, maximum(scale, 1))
    return where(less(q, 1), found, high) if high is INF else found
