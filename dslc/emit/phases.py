"""Finds the edges that recur, so that kernels can follow them by their phases."""

from __future__ import annotations

from dslc.ir import functions, numerics
from dslc.ir.nodes import Call, Expr, Lambda, Symbol
from dslc.ir.traverse import walk

_ROUNDINGS = (functions.floor, functions.ceil, functions.nearest)


def phases(function: Lambda) -> list[Expr]:
    """The angles with whose turns a comparison in the function may change again and again."""
    variable = function.variable
    own = set(_over(function.body, variable))  # not the sines that mark where a rounding jumps
    kinks = {node.args[0] for node in own if functions.absolute.match(node)}
    found: list[Expr] = []
    for edge in numerics.edges(function):
        calls = [n for n in _over(edge, variable) if isinstance(n, Call) and n in own]
        if edge in kinks:
            continue
        found += [n.args[0] for n in calls if n.op.name in ("sin", "cos", "tan")]
        roundings = [n for n in calls if n.op in _ROUNDINGS]
        if not any(variable not in _over(edge, variable, apart_from=n) for n in roundings):
            found += [functions.PI * n.args[0] for n in roundings]  # a saw, and no mere staircase
    return list(dict.fromkeys(found))


def _over(expr: Expr, variable: Symbol, apart_from: Expr | None = None) -> list[Expr]:
    def enter(node: Expr) -> bool:
        return variable in node.free and not isinstance(node, Lambda) and node is not apart_from

    return list(walk(expr, enter))
