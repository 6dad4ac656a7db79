"""What can go wrong in an expression, as far as its bounds tell."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from dslc.ir import arrays, logic, numerics
from dslc.ir.interval import Number
from dslc.ir.nodes import UNDEFINED, Add, Call, Expr, Kind, Mul, Symbol

_TOTAL = frozenset(
    {"exp", "expm1", "logistic", "softplus", "abs", "min", "max", "pi", "inexact"}
    | {"normal_cdf", "log_normal_cdf", "floor", "ceil", "round"}
)
_DOMAIN_STARTS = {"log": 0, "log1p": -1}
_NEED_ELEMENTS = (arrays.median, arrays.argmin, arrays.argmax, numerics.choose)
_NEVER_NAN = (logic.less, logic.at_most, logic.equal, *numerics.KERNELS, *_NEED_ELEMENTS)


class Hazards(NamedTuple):
    nan: bool  # scalar code may compute a NaN here
    fails: bool  # that, or it may raise; vector code gives NaN for both


def children_first(root: Expr, is_done: Callable[[Expr], bool]) -> Iterator[Expr]:
    """The nodes that are not done, without recursion. The caller does each one that it gets."""
    pending = [(root, False)]
    while pending:
        node, entered = pending.pop()
        if is_done(node):
            continue
        if entered:
            yield node
        else:
            pending += [(node, True), *[(arg, False) for arg in reversed(node.args)]]


class Facts:
    def __init__(self, optional: Iterable[Symbol] = ()) -> None:
        self._known: dict[Expr, Hazards] = dict.fromkeys(optional, Hazards(True, True))

    def __getitem__(self, expr: Expr) -> Hazards:
        for node in children_first(expr, self._known.__contains__):
            _ = node.bounds, node.kind, node.shape  # cached from the leaves up, so never deeply
            self._known[node] = self._hazards(node)
        return self._known[expr]

    def _hazards(self, node: Expr) -> Hazards:
        parts = [self._known[arg] for arg in node.args]
        if isinstance(node, Call) and node.op is arrays.is_missing:
            return Hazards(False, _is_computed(node.args[0]) and parts[0].fails)
        return inherited(node, own_hazards(node), parts)


@lru_cache(maxsize=4096)
def own_hazards(node: Expr) -> Hazards:
    """Those of the node's own operation, on operands that are numbers."""
    nan = node is UNDEFINED or _makes_nan(node)
    return Hazards(nan, nan or _raises(node))


def inherited(node: Expr, own: Hazards, operands: list[Hazards]) -> Hazards:
    stops_nan = isinstance(node, Call) and node.op in _NEVER_NAN
    nan = not stops_nan and any(part.nan for part in (own, *operands))
    return Hazards(nan, any(part.fails for part in (own, *operands)))


def unsigned(number: Number) -> Number:
    return -number if number < 0 else number


def may_be_zero(expr: Expr) -> bool:
    return not (expr.bounds.positive or expr.bounds.negative)


def is_inside(position: Expr, source: Expr) -> bool:
    bounds = position.bounds
    inside = bounds.low >= 1 and bounds.high <= source.shape[0].bounds.low
    return inside and position.kind is Kind.INTEGER


def _is_computed(expr: Expr) -> bool:
    while args := arrays.element.match(expr):
        expr = args[0]
    return bool(expr.args)


def _infinite_signs(expr: Expr) -> set[int]:
    """The infinities that it may reach, by overflow too."""
    low, high, low_open, high_open = expr.bounds
    overflows = expr.kind is Kind.REAL and _is_computed(expr)
    ends = ((-1, low, low_open), (1, high, high_open))
    return {sign for sign, end, is_open in ends if end == sign * math.inf and overflows >= is_open}


def _makes_nan(node: Expr) -> bool:
    if isinstance(node, Add):
        terms = zip(node.coefficients, node.args, strict=True)
        signs = [
            {s if c > 0 else -s for s in _infinite_signs(unsigned(c) * arg)} for c, arg in terms
        ]
        if node.constant in (math.inf, -math.inf):
            signs.append({1 if node.constant > 0 else -1})
        return sum(map(bool, signs)) > 1 and len(set().union(*signs)) > 1
    if isinstance(node, Mul):
        factors = zip(node.args, node.exponents, strict=True)
        return len(node.args) > 1 and any(
            _infinite_signs(base ** unsigned(e)) for base, e in factors
        )
    if isinstance(node, Call) and node.op is arrays.total:
        return len(_infinite_signs(node.args[0])) > 1
    if isinstance(node, Call) and node.op is arrays.product_of:
        return not node.args[0].bounds.bounded
    special = isinstance(node, Call) and node.op.evaluate and node.op.name not in _TOTAL
    return bool(special) and len(node.args) > 1 and any(map(_infinite_signs, node.args))


def _raises(node: Expr) -> bool:
    if isinstance(node, Mul):
        return any(
            (e < 0 and may_be_zero(base)) or not (isinstance(e, int) or base.bounds.nonnegative)
            for base, e in zip(node.args, node.exponents, strict=True)
        )
    if not isinstance(node, Call):
        return False
    if node.op.name in _DOMAIN_STARTS:
        return node.args[0].bounds.low < _DOMAIN_STARTS[node.op.name]
    if node.op.evaluate:
        return node.op.name not in _TOTAL
    if node.op is arrays.element:
        source, position = node.args
        return not is_inside(position, source)
    if node.op in _NEED_ELEMENTS:
        return not node.args[0].shape[0].bounds.positive
    return node.op in (logic.require, numerics.measure, *numerics.KERNELS)
