"""What a function of the data really depends on, and how an average moves with that."""

from __future__ import annotations

from typing import NamedTuple

from dslc.infer.average import averaged_down_to
from dslc.infer.joint import Joint
from dslc.infer.pieces import pieces
from dslc.infer.reductions import TooManyDimensions
from dslc.infer.sufficient import assemble, atoms_of
from dslc.ir import arrays
from dslc.ir.algebra import collect
from dslc.ir.calculus import NotDifferentiable, derivative, direction, jumps
from dslc.ir.logic import negation
from dslc.ir.nodes import ONE, Call, Expr, Kind, Lambda, Symbol, add, fresh, substitute
from dslc.ir.traverse import replace, walk

_SUMMARIES = (arrays.total, arrays.least, arrays.greatest, arrays.median, arrays.element)


class Statistic(NamedTuple):
    expr: Expr
    symbol: Symbol  # stands for it

    def hide(self, expr: Expr) -> Expr:
        return replace(expr, {self.expr: self.symbol})

    def show(self, expr: Expr) -> Expr:
        return substitute(expr, {self.symbol: self.expr})


def standing_for(expr: Expr) -> Statistic:
    labels = expr.labels if isinstance(expr, Symbol) else ()
    return Statistic(expr, fresh(Symbol("T", expr.kind, expr.bounds, (), labels)))


def statistics_of(expr: Expr) -> list[Expr]:
    """The arguments, and summaries of array arguments, through which `expr` varies."""

    def is_statistic(node: Expr) -> bool:
        if isinstance(node, Symbol):
            return node in expr.free
        summarizes = isinstance(node, Call) and node.op in _SUMMARIES and not node.shape
        return summarizes and node.free <= expr.free and any(s.shape for s in node.args[0].free)

    found: dict[Expr, None] = {}

    def enter(node: Expr) -> bool:
        if not node.free.isdisjoint(expr.free) and is_statistic(node):
            found[node] = None
            return False
        return not node.free.isdisjoint(expr.free)

    for _ in walk(expr, enter):
        pass
    return list(found)


def only_statistic(expr: Expr) -> Statistic | None:
    found = statistics_of(expr)
    return standing_for(found[0]) if len(found) == 1 and not found[0].shape else None


def trend(joint: Joint, statistic: Statistic) -> tuple[int, ...] | None:
    """How the operand's average moves as the statistic grows: (1,), (-1,), or one then the other.

    Under a monotone likelihood ratio, the posterior mean of a monotone function is monotone. In an
    exponential family, that of a function which rises and then falls does so too (Karlin).
    """
    joint = joint.pruned().components()[0]
    informed = [symbol for symbol in joint.latents if joint.has_evidence(symbol)]
    if len(informed) != 1 or informed[0].shape or informed[0].kind is Kind.LABEL:
        return None
    parameter = informed[0]
    try:
        joint = averaged_down_to(joint, parameter)
    except TooManyDimensions:
        return None
    evidence = statistic.hide(assemble(atoms_of(add(*joint.weights), parameter)[1]))
    others = [
        joint.operand,
        *joint.constraints,
        *[v.law or v.domain.node for v in joint.latents.values()],
    ]
    if any(not statistic.expr.free.isdisjoint(expr.free) for expr in [evidence, *others]):
        return None
    # On a continuum, so that an integer statistic or parameter has a derivative too.
    t, theta = (fresh(Symbol("t", bounds=s.bounds)) for s in (statistic.symbol, parameter))
    theta = fresh(Symbol("t", bounds=theta.bounds._replace(low_open=True, high_open=True)))
    evidence = substitute(evidence, {statistic.symbol: t, parameter: theta})
    if jumps(evidence, t):
        return None
    try:
        score = derivative(evidence, t)
    except NotDifferentiable:
        return None
    if not (ratio := direction(score, theta)):
        return None
    if moves := direction(joint.operand, parameter):
        return (ratio * moves,)
    is_exponential = all(
        term is ONE or t not in (term * c).free for term, c in collect(score, theta).items()
    )
    return _window(joint.operand, parameter) if is_exponential else None


def _window(operand: Expr, parameter: Symbol) -> tuple[int, int] | None:
    """For the indicator of an interval, up then down; for that of the rest, down then up."""
    for sign in (1, -1) if operand.is_condition else ():
        found = pieces(operand if sign > 0 else negation(operand), parameter)
        if len(found) == 1 and found[0].value is ONE and found[0].guard is ONE:
            return sign, -sign
    return None


def through(expr: Expr) -> Expr | None:
    """The largest proper part of `expr` through which alone it varies."""
    for node in walk(expr, lambda node: bool(node.free) and not isinstance(node, Lambda)):
        if (
            node is not expr
            and node.free == expr.free
            and not node.shape
            and node.kind <= Kind.REAL
        ):
            statistic = standing_for(node)
            if statistic.hide(expr).free == {statistic.symbol}:
                return node
    return None
