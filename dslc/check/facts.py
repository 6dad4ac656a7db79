"""Simplifies a claim with what bounds alone do not show."""

from __future__ import annotations

from collections.abc import Set

from dslc.ir import arrays, functions
from dslc.ir.logic import equal, less
from dslc.ir.nodes import FALSE, INF, NEG_INF, TRUE, Call, Expr, Symbol, substitute
from dslc.ir.traverse import rewrite, walk
from dslc.model.problem import Problem

# What is built from these is constant on no stretch, unless it is constant everywhere.
_NOWHERE_FLAT = (
    functions.exp,
    functions.log,
    functions.logistic,
    arrays.total,
    arrays.build,
    arrays.element,
)


def with_facts(claim: Expr, problem: Problem) -> Expr:
    """A simplex sums to 1, and only `inf` is infinite: a pole has its own obligation."""

    def known(node: Expr) -> Expr | None:
        if not node.free:
            return node
        if (sides := less.match(node)) and (sides[0] is NEG_INF or sides[1] is INF):
            inner = sides[sides[0] is NEG_INF]
            if not any(part is INF or part is NEG_INF for part in walk(inner)):
                return TRUE
        args = arrays.total.match(node)
        if args and isinstance(args[0], Symbol) and args[0].name in problem.model.variables:
            return problem.domain(args[0].name).total
        return None

    return rewrite(claim, known)


def almost_surely(claim: Expr, diffuse: Set[Symbol]) -> Expr:
    """`claim` but for a set of length zero, given the symbols that have no atoms."""

    def never_equal(node: Expr) -> Expr | None:
        if not (equal.match(node) and node.free and node.free <= diffuse):
            return None
        parts = (part for side in node.args for part in walk(side) if isinstance(part, Call))
        return FALSE if all(part.op in _NOWHERE_FLAT for part in parts) else None

    def without_ends(symbol: Symbol) -> Symbol:
        bounds = symbol.bounds._replace(low_open=True, high_open=True)
        return Symbol(symbol.name, symbol.kind, bounds, symbol.shape)

    return substitute(rewrite(claim, never_equal), {s: without_ends(s) for s in diffuse})
