"""Removes a joint's scalar latents one at a time, in the cheapest order found."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from dslc.infer.conditional import conditional
from dslc.infer.joint import Joint
from dslc.infer.reductions import TooManyDimensions, simplified
from dslc.ir.arrays import POSITIONS
from dslc.ir.nodes import Expr, Kind, Lambda, Symbol
from dslc.ir.traverse import mentioning, walk
from dslc.limits import MAX_WORK

# Typical numbers of evaluations.
_PER_INTEGRAL, _PER_OPEN_SUM, _PER_LONG_SUM = 150, 100, 2_000
_PER_REMAINING_LATENT = 30
_MAX_CANDIDATES = 6
_MAX_DIMENSIONS = 3

_Order = Callable[[Joint, Symbol], tuple[int, ...]]


def eliminated(joint: Joint, keep: Symbol | None = None) -> Joint:
    """The joint with every latent but `keep` averaged out."""
    orders: list[_Order] = [_leaves_first]
    if any(
        joint.children(s) and s not in joint.operand.free for s in joint.latents if s is not keep
    ):
        orders.append(_operand_last)
    results: list[Joint] = []
    for order in orders:
        try:
            results.append(_in_order(joint, keep, order))
        except TooManyDimensions:
            continue
        if _work_of(results[-1]) <= _work_of(joint):
            break
    if not results:
        raise TooManyDimensions
    return min(results, key=_work_of)


def _leaves_first(joint: Joint, symbol: Symbol) -> tuple[int, ...]:
    """A leaf has a known law. Then come those that tie the fewest others together."""
    factors = [e for e in (*joint.weights, *joint.constraints) if symbol in e.free]
    neighbours = {other for factor in factors for other in joint.random_in(factor)}
    uses = sum(symbol in node.args for node in mentioning(joint.operand, symbol))
    return len(joint.children(symbol)), len(neighbours), uses


def _operand_last(joint: Joint, symbol: Symbol) -> tuple[int, ...]:
    """Conjugate parents collapse into their children's laws, and leave the operand as it is."""
    return symbol in joint.operand.free, *_leaves_first(joint, symbol)


def _in_order(joint: Joint, keep: Symbol | None, order: _Order) -> Joint:
    joint = simplified(joint, keep)
    while joint.latents.keys() - {keep}:
        joint = min(_steps(joint, keep, order), key=_work_of)
        if max(map(_dimensions, joint.expressions())) > _MAX_DIMENSIONS:
            raise TooManyDimensions
        if _work_of(joint) > MAX_WORK:
            raise TooManyDimensions
        joint = simplified(joint if keep else joint.pruned(keep_improper=True), keep)
    return joint


def _steps(joint: Joint, keep: Symbol | None, order: _Order) -> Iterator[Joint]:
    """The joint after each choice of the next variable, up to the first that costs nothing."""
    before, tried = _work_of(joint), 0
    symbols = [symbol for symbol in reversed(list(joint.latents)) if symbol is not keep]
    for symbol in sorted(symbols, key=lambda symbol: order(joint, symbol)):
        if found := conditional(joint, symbol):
            step = replace(found.rest, operand=found.marginal.mean(joint.operand))
            yield step
            tried += 1
            if _work_of(step) <= before or tried == _MAX_CANDIDATES:
                return


def _functions(expr: Expr, variable: Symbol | None = None) -> list[Lambda]:
    """Those inside `expr`; with a variable, only those that must be run for each of its values."""
    inner = walk(expr, lambda n: bool(n.height) and (variable is None or variable in n.free))
    return [node for node in inner if isinstance(node, Lambda)]


def _is_kernel(function: Lambda) -> bool:
    """Loops over arrays are as long as the data, whatever the order."""
    return function.variable.kind is Kind.REAL or function.variable.bounds != POSITIONS


def _work_of(joint: Joint) -> float:
    """What is computed for each value of the remaining variables counts that much more."""
    functions = {function for expr in joint.expressions() for function in _functions(expr)}
    return sum(_work(f) * (_PER_REMAINING_LATENT if joint.random_in(f) else 1) for f in functions)


def _work(function: Lambda) -> float:
    inside = sum(map(_work, _functions(function.body, function.variable)))
    low, high, *_ = function.variable.bounds
    if not _is_kernel(function):
        return _PER_REMAINING_LATENT * inside
    if function.variable.kind is Kind.REAL:
        return _PER_INTEGRAL * (1 + inside)
    terms = (
        min(high - low + 1, _PER_LONG_SUM) if function.variable.bounds.bounded else _PER_OPEN_SUM
    )
    return float(terms) * (1 + inside)


def _dimensions(expr: Expr, variable: Symbol | None = None) -> int:
    """How deeply integrals nest, not counting those that can be done once beforehand."""
    return max(
        (
            (f.variable.kind is Kind.REAL) + _dimensions(f.body, f.variable)
            for f in _functions(expr, variable)
        ),
        default=0,
    )
