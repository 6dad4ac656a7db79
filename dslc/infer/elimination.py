"""Removes a joint's scalar latents one at a time, in the cheapest order found."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from dslc.infer.conditional import conditional
from dslc.infer.joint import Joint
from dslc.infer.predictive import folded_into_child, with_contrast
from dslc.infer.reductions import TooManyDimensions, simplified
from dslc.ir.arrays import POSITIONS
from dslc.ir.nodes import Expr, Kind, Lambda, Symbol
from dslc.ir.traverse import mentioning, walk
from dslc.limits import MAX_WORK

# Typical numbers of evaluations.
_PER_INTEGRAL, _PER_OPEN_SUM, _PER_LONG_SUM = 150, 100, 2_000
_PER_REMAINING_LATENT = 30
_GOOD_ENOUGH = 4 * _PER_INTEGRAL  # a few single integrals
_MAX_WORK = 1e11
_MAX_CANDIDATES = 6
_MAX_DIMENSIONS = 3
_MAX_NESTED = 5  # integrals, sums and searches together
_CROWD = 4
_MAX_TANGLED_CASES = 60

_Order = Callable[[Joint, Symbol], tuple[int, ...]]


def eliminated(joint: Joint, keep: Symbol | None = None) -> Joint:
    """The joint with every latent but `keep` averaged out."""
    plans: list[tuple[Joint, _Order]] = [(joint, _leaves_first)]
    named = (with_contrast(joint) if joint.shortcuts else None) or joint
    if any(
        named.children(s) and s not in named.operand.free for s in joint.latents if s is not keep
    ):
        # Among many latents this is usually the better one, and the other takes long to fail.
        plans.insert(len(joint.latents) < 3, (named, _operand_last))
    results: list[Joint] = []
    for start, order in plans:
        try:
            results.append(_in_order(start, keep, order))
        except TooManyDimensions:
            continue
        if _work_of(results[-1]) <= _work_of(joint) + _GOOD_ENOUGH * (len(joint.latents) > 2):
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
    # Three integrals of a product over many latents take far longer than three digits are worth.
    crowded = len(joint.random_in(joint.operand)) > _CROWD
    closed = all(expr.free <= joint.latents.keys() for expr in joint.expressions())
    deepest = _MAX_DIMENSIONS - (crowded and closed)
    while joint.latents.keys() - {keep}:
        joint = min(_steps(joint, keep, order), key=_work_of)
        integrals, kernels = (
            max(_depth(expr, counts) for expr in joint.expressions())
            for counts in (_is_integral, _is_kernel)
        )
        if integrals > deepest or kernels > _MAX_NESTED or _work_of(joint) > _MAX_WORK:
            raise TooManyDimensions
        if _work_of(joint) > MAX_WORK:
            raise TooManyDimensions
        if _has_swollen(joint):
            raise TooManyDimensions
        joint = simplified(joint if keep else joint.pruned(keep_improper=True), keep)
    return joint


def _has_swollen(joint: Joint) -> bool:
    """Whether the operand's cases multiply with each step, and many steps are left."""
    random = frozenset(joint.random_in(joint.operand))
    cases = (
        node
        for node in walk(joint.operand, lambda n: len(n.free & random) > _CROWD)
        if node.is_condition
    )
    return sum(1 for _ in cases) > _MAX_TANGLED_CASES


def _steps(joint: Joint, keep: Symbol | None, order: _Order) -> Iterator[Joint]:
    """The joint after each choice of the next variable, up to the first that costs nothing."""
    before, tried = _work_of(joint), 0
    symbols = [symbol for symbol in reversed(list(joint.latents)) if symbol is not keep]
    for symbol in sorted(symbols, key=lambda symbol: order(joint, symbol)):
        if step := _without(joint, symbol):
            yield step
            tried += 1
            if _work_of(step) <= before or tried == _MAX_CANDIDATES:
                return


def _without(joint: Joint, symbol: Symbol) -> Joint | None:
    if joint.shortcuts and (folded := folded_into_child(joint, symbol)):
        return folded
    found = conditional(joint, symbol)
    return found.rest.averaging(found.marginal.mean(joint.operand)) if found else None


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


def _is_integral(function: Lambda) -> bool:
    return function.variable.kind is Kind.REAL


def _depth(expr: Expr, counts: Callable[[Lambda], bool], variable: Symbol | None = None) -> int:
    """How deeply such functions nest, apart from those that can be run once beforehand."""
    return max(
        (counts(f) + _depth(f.body, counts, f.variable) for f in _functions(expr, variable)),
        default=0,
    )
