"""How a family's arguments are written, and what they may be."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dslc.ir.functions import floor
from dslc.ir.logic import at_most, between, both, equal, less
from dslc.ir.nodes import INF, NEG_INF, TRUE, Expr, Operand


class Range(NamedTuple):
    words: str  # completes "must be ..."
    holds: Callable[[Expr], Expr]  # of a number, or of each element of an array


def is_whole(x: Expr) -> Expr:
    return equal(floor(x), x)


NUMBER = Range("a finite number", lambda x: both(less(NEG_INF, x), less(x, INF)))
ABOVE_ZERO = Range("above 0", lambda x: both(less(0, x), less(x, INF)))
FROM_ZERO = Range("at least 0", lambda x: both(at_most(0, x), less(x, INF)))
PROBABILITY = Range("between 0 and 1", lambda x: between(0, x, 1))
CHANCE = Range("above 0 and at most 1", lambda x: both(less(0, x), at_most(x, 1)))
WHOLE = Range("a whole number", lambda x: both(NUMBER.holds(x), is_whole(x)))
COUNT = Range("a whole number, at least 0", lambda x: both(FROM_ZERO.holds(x), is_whole(x)))
# The checker tells these four apart by identity: they are sorts of value rather than ranges.
BOUND = Range("a number", lambda _: TRUE)
VALUE = Range("a number or a label", lambda _: TRUE)
FLAG = Range("a condition", lambda _: TRUE)
DISTRIBUTION = Range("a distribution", lambda _: TRUE)


class Argument(NamedTuple):
    name: str
    range: Range
    named: bool = False  # tools disagree on the convention, so the name must be written
    rank: int = 0  # 1 for a vector and 2 for a matrix; only further sizes broadcast


class Spelling(NamedTuple):
    """One way to write a family's arguments."""

    arguments: tuple[Argument, ...]
    convert: Callable[..., Sequence[Operand]] = lambda *values: values  # to the family's own

    def usage(self, family: str) -> str:
        written = [f"{a.name} = ..." if a.named else a.name for a in self.arguments]
        return f"{family}({', '.join(written)})"


class Requirement(NamedTuple):
    """What several arguments must satisfy together."""

    holds: Expr
    words: str  # a clause, such as "`low` must be below `high`"
    shown: tuple[Expr, ...] = ()  # the values that a message should give
