"""Says an expression in the spec's own terms."""

from __future__ import annotations

from dslc.decide.comparisons import is_comparison
from dslc.diagnostics import SolveError
from dslc.emit.execute import Undecided, evaluate
from dslc.ir import arrays
from dslc.ir.algebra import tidy
from dslc.ir.inequalities import isolate
from dslc.ir.logic import require
from dslc.ir.nodes import Add, Const, Expr, Kind, Label, Lambda, Mul, Symbol
from dslc.ir.numerics import is_numerical
from dslc.ir.show import show
from dslc.ir.traverse import rewrite

_LONGEST = 200


def say(expr: Expr, tolerance: float) -> str | None:
    """None where it takes an integral, or more words than anyone would read."""
    if expr.free and is_numerical(_unguarded(expr)):
        return None
    text = show(_plain(expr, tolerance))
    return text if len(text) <= _LONGEST and "..." not in text else None


def _unguarded(expr: Expr) -> Expr:
    return rewrite(expr, lambda node: _unguarded(node.args[1]) if require.match(node) else None)


def _plain(expr: Expr, tolerance: float) -> Expr:
    """With constants worked out, and sums of measurements as means."""

    def rule(node: Expr) -> Expr | None:
        if isinstance(node, Const | Label | Symbol):
            return node
        if args := require.match(node):
            return rewrite(args[1], rule)
        if not node.free and not node.shape and node.kind <= Kind.REAL:
            try:
                return Const(evaluate(node, tolerance).value)
            except (SolveError, Undecided):
                return node
        args = arrays.total.match(node)
        if args and isinstance(args[0], Symbol) and args[0].kind is Kind.REAL:
            return args[0].shape[0] * Symbol(f"mean({args[0].name})", bounds=args[0].bounds)
        if isinstance(node, Lambda):
            return None
        plain = node.rebuild([rewrite(arg, rule) for arg in node.args])
        if is_comparison(plain):
            return _solved_for_mean(plain, tolerance)
        return tidy(plain) if isinstance(plain, Add | Mul) else plain

    return rewrite(expr, rule)


def _solved_for_mean(comparison: Expr, tolerance: float) -> Expr:
    means = [symbol for symbol in comparison.free if symbol.name.startswith("mean(")]
    solved = isolate(comparison, means[0]) if len(means) == 1 else None
    if solved is None or not is_comparison(solved):
        return comparison
    if solved.args[1] is means[0] and solved.args[0].free:
        return solved
    return solved.rebuild([_plain(side, tolerance) for side in solved.args])
