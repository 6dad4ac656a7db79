"""Names the method behind a number."""

from __future__ import annotations

from collections.abc import Iterable

from dslc.ir import numerics
from dslc.ir.nodes import Call, Expr, Kind, Lambda
from dslc.ir.traverse import walk

# In the order in which they are applied.
_ORDER = (
    "sufficient statistic",
    "conjugate",
    "enumeration",
    "quadrature",
    "sampling",
    "root finding",
    "global search",
)


def numerical_methods(expr: Expr) -> set[str]:
    found = set()
    for node in walk(expr, lambda node: bool(node.height)):
        op = node.op if isinstance(node, Call) else None
        if op is numerics.measure and isinstance(node.args[0], Lambda):
            found.add("quadrature" if node.args[0].variable.kind is Kind.REAL else "enumeration")
        elif op in (numerics.root, numerics.minimize):
            found.add("root finding" if op is numerics.root else "global search")
    return found


def describe(methods: Iterable[str], *, exact: bool = False) -> str:
    used = set(methods)
    return ", ".join(name for name in _ORDER if name in used) or (
        "exact" if exact else "closed form"
    )
