"""Says an expression in the spec's own terms."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import islice

from dslc.decide.comparisons import is_comparison
from dslc.decide.statistic import standing_for, statistics_of
from dslc.diagnostics import SolveError
from dslc.distributions.family import Family
from dslc.distributions.law import Law
from dslc.emit.execute import Undecided, evaluate
from dslc.ir import arrays, numerics
from dslc.ir.algebra import tidy
from dslc.ir.inequalities import isolate
from dslc.ir.logic import require
from dslc.ir.nodes import (
    Add,
    Const,
    Expr,
    Kind,
    Label,
    Lambda,
    Mul,
    Symbol,
    factors_of,
    product,
    terms_of,
)
from dslc.ir.show import show
from dslc.ir.stored import stored_values
from dslc.ir.traverse import calls, rewrite, walk

_LONGEST = 200
_MOST_NODES = 2_000
_UNSPEAKABLE = (*numerics.KERNELS, numerics.choose, arrays.log_sum_exp)


def say(expr: Expr, tolerance: float) -> str | None:
    """None where it takes an integral, or more words than anyone would read."""
    if next(islice(walk(expr), _MOST_NODES, None), None):
        return None
    expr = unguarded(expr)
    if _written_size(expr) > _LONGEST:
        return None
    if any(call.free for call in calls(expr, *_UNSPEAKABLE)):
        return None
    forms = [_Plain(tolerance, means)(expr) for means in (False, True)]
    if any(map(stored_values, walk(forms[0]))):
        return None
    with_sums, with_means = map(show, forms)
    measured = any(symbol.shape and symbol.bounds.low < 0 for symbol in expr.free)
    text = with_means if len(with_means) <= len(with_sums) + (8 if measured else -1) else with_sums
    return text if len(text) <= _LONGEST and not re.search(r"\.\.\.|[<>]=? inf", text) else None


@lru_cache(maxsize=1024)
def _written_size(expr: Expr) -> int:
    """Shared parts count at each use, as they do on paper."""
    return 1 + sum(_written_size(arg) for arg in expr.args if arg.free)


def say_law(law: Law, tolerance: float) -> str | None:
    """As it would be written in a spec, with the names that its family requires."""
    assert isinstance(law, Family)
    texts = [say(arg, tolerance) for arg in law.args]
    names = [f"{a.name} = " * a.named for a in law.spellings[0].arguments]
    listed = ", ".join(f"{name}{text}" for name, text in zip(names, texts, strict=True))
    return f"{law.op.name}({listed})" if all(texts) else None


def unguarded(expr: Expr) -> Expr:
    """Without the checks for impossible data and the like."""
    return rewrite(expr, lambda node: unguarded(node.args[1]) if require.match(node) else None)


class _Plain:
    """Works out constants, and solves comparisons for the data."""

    def __init__(self, tolerance: float, means: bool) -> None:
        self.tolerance, self.means = tolerance, means

    def __call__(self, expr: Expr) -> Expr:
        return rewrite(expr, self.rule)

    def rule(self, node: Expr) -> Expr | None:
        if isinstance(node, Const | Label | Symbol):
            return node
        if not node.free and not node.shape and node.kind <= Kind.REAL:
            return self.number(node)
        args = arrays.total.match(node)
        if args and self.means and isinstance(args[0], Symbol) and args[0].kind is Kind.REAL:
            return args[0].shape[0] * Symbol(f"mean({args[0].name})", bounds=args[0].bounds)
        if isinstance(node, Lambda):
            return None
        plain = node.rebuild([self(arg) for arg in node.args])
        if is_comparison(plain):
            return self.solved(plain)
        return self.folded(tidy(plain)) if isinstance(plain, Add | Mul) else plain

    def number(self, node: Expr) -> Expr:
        try:
            return Const(evaluate(node, self.tolerance).value)
        except (SolveError, Undecided):
            return node

    def folded(self, expr: Expr) -> Expr:
        """With roots of numbers multiplied into the coefficient."""
        fixed = product(factor for factor in factors_of(expr) if not factor[0].free)
        return expr if isinstance(fixed, Const) else self.number(fixed) * (expr / fixed)

    def solved(self, comparison: Expr) -> Expr:
        """`6 * x <= n + 4` reads well as it is; with other numbers, the data stand alone."""
        gap = comparison.args[0] - comparison.args[1]
        found = statistics_of(gap)
        data = [s for s in found if not isinstance(s, Symbol) or s.name.startswith("mean(")]
        if len(data) != 1 or (gap.kind is Kind.INTEGER and len(terms_of(gap)) > 1):
            return comparison
        statistic = standing_for(data[0])
        solved = isolate(statistic.hide(comparison), statistic.symbol)
        if solved is None or not is_comparison(solved):
            return comparison
        sides = [side if side is statistic.symbol else self(side) for side in solved.args]
        return statistic.show(solved.rebuild(sides))
