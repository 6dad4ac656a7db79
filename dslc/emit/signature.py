"""What a compiled function takes and gives, whatever the target."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from dslc.ir import arrays, logic
from dslc.ir.functions import ceil, floor
from dslc.ir.interval import Interval
from dslc.ir.nodes import INF, NEG_INF, ONE, ZERO, Call, Const, Expr, Kind, Label, Lambda, Symbol
from dslc.ir.show import show
from dslc.model.domain import Domain
from dslc.model.program import Argument, Program

DRAW = "u"  # the keyword of a rule that randomizes
TOTAL_SLACK = 1e-9  # relative, of shares that must add up


class Length(NamedTuple):
    """Where a size that is left out is read."""

    array: Argument
    axis: int


class Signature:
    def __init__(self, program: Program, body: Expr) -> None:
        declared = {argument.symbol for argument in program.arguments}
        draws = [s for s in body.free - declared if s.name == DRAW]
        assert len(draws) == len(body.free - declared), f"{body!r} reads what is no argument"
        self.keywords = [Argument(draw, Domain(ZERO, ONE, high_open=True)) for draw in draws]
        self.arguments = {a.symbol: a for a in (*program.arguments, *self.keywords)}
        self.lengths: dict[Symbol, Length] = {}
        for argument in program.arguments:
            for axis, size in enumerate(argument.symbol.shape):
                if isinstance(size, Symbol):
                    self.lengths.setdefault(size, Length(argument, axis))
        self.positional = [a for a in program.arguments if a.symbol not in self.lengths]

    @property
    def passed(self) -> list[Argument]:
        return [*self.positional, *self.keywords]

    @property
    def optional(self) -> list[Symbol]:
        return [symbol for symbol, argument in self.arguments.items() if argument.optional]

    @property
    def read_by_checks(self) -> frozenset[Symbol]:
        needed = [self.needs(argument) for argument in self.arguments.values()]
        totalled = [
            s for s, argument in self.arguments.items() if argument.domain.total is not None
        ]
        return frozenset(totalled).union(*needed)

    def needs(self, argument: Argument) -> list[Symbol]:
        """The other arguments that its set and its size read."""
        domain = argument.domain
        parts = [domain.node, domain.total or ZERO, *argument.symbol.shape]
        return [s for s in self.arguments if any(s in part.free for part in parts)]

    def in_checking_order(self) -> list[Argument]:
        return [self.arguments[symbol] for symbol in self.closure(self.arguments)]

    def closure(self, symbols: Iterable[Symbol]) -> list[Symbol]:
        """These arguments, each after those that it needs."""
        ordered: dict[Symbol, None] = {}
        for symbol in symbols:
            ordered |= dict.fromkeys([*self.closure(self.needs(self.arguments[symbol])), symbol])
        return list(ordered)


class Limits(NamedTuple):
    """A set as the runtime's checks take it."""

    check: str  # count, real, grid, number or label
    values: tuple[Expr, ...]  # its members; or its ends, and then a grid's step
    ends: str = "[]"
    scale: int = 0  # a grid's members are multiples of its inverse


def limits_of(domain: Domain) -> Limits:
    if domain.values is not None:
        return Limits("label" if domain.labels else "number", domain.values)
    low, high, step = domain.low, domain.high, domain.step
    if step is None:
        opening = "(" if domain.low_open or not low.bounds.finite else "["
        closing = ")" if domain.high_open or not high.bounds.finite else "]"
        return Limits("real", (low, high), opening + closing)
    if step is ONE and domain.kind is Kind.INTEGER:
        if domain.low_open and low is not NEG_INF:
            low = arrays.elementwise(lambda end: floor(end) + 1, low)
        if domain.high_open and high is not INF:
            high = arrays.elementwise(lambda end: ceil(end) - 1, high)
        return Limits("count", (low, high))
    exact = [part.value for part in (low, step) if isinstance(part, Const)]
    rational = len(exact) == 2 and not any(isinstance(value, float) for value in exact)
    scale = math.lcm(*[Fraction(value).denominator for value in exact]) if rational else 0
    return Limits("grid", (low, high, step), scale=scale if scale < 2**40 else 0)


def described(argument: Argument, names: dict[Expr, str]) -> str:
    """Its set, for a docstring."""
    domain, symbol = argument.domain, argument.symbol
    if argument.is_flag:
        words = "true or false"
    elif domain.values is not None:
        words = "one of " + ", ".join(show(value, names) for value in domain.values)
    elif not any(end.shape for end in (domain.low, domain.high)) or len(str(domain)) < 80:
        words = "any finite number" if str(domain) == "real" else f"in {domain}"
    else:
        words = "within its own limits"
    if symbol.shape:
        words = f"{' by '.join(show(size, names) for size in symbol.shape)} values, each {words}"
    for labels in filter(None, argument.index_labels):
        words += f", in the order {', '.join(labels)}"
    if domain.total is not None:
        words += f", adding up to {show(domain.total, names)}"
    return words + ", or missing" * argument.optional


def possible_labels(expr: Expr) -> list[str]:
    found: dict[str, None] = {}
    seen, pending = set(), [expr]
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if isinstance(node, Label | Symbol):
            found |= dict.fromkeys(node.labels if isinstance(node, Symbol) else [node.name])
        elif isinstance(node, Call | Lambda):
            values = node.args[1:2] if logic.require.match(node) else node.args
            pending += [value for value in reversed(values) if value.kind is Kind.LABEL]
    return list(found)


def is_small(bounds: Interval) -> bool:
    """Whole numbers in these bounds are exact both as floats and as 64-bit integers."""
    return bounds.magnitude().high <= 2**53
