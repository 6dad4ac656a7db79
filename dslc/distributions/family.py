"""How a family is declared: its name, the ways to write it, and its arguments' ranges."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from dslc.distributions.law import Law
from dslc.ir.functions import floor
from dslc.ir.logic import at_most, between, both, equal, less
from dslc.ir.nodes import INF, NEG_INF, Expr, Kind, Op, Operand, lift


class Range(NamedTuple):
    words: str
    holds: Callable[[Expr], Expr]  # of each element


ANY = Range("any value", lambda x: equal(0, 0))
REAL = Range("a finite number", lambda x: both(less(NEG_INF, x), less(x, INF)))
POSITIVE = Range("a positive number", lambda x: both(less(0, x), less(x, INF)))
NONNEGATIVE = Range("a number that is at least 0", lambda x: both(at_most(0, x), less(x, INF)))
PROBABILITY = Range("a probability", lambda x: between(0, x, 1))
CHANCE = Range("a probability above 0", lambda x: both(less(0, x), at_most(x, 1)))
WHOLE = Range("a whole number", lambda x: both(REAL.holds(x), equal(floor(x), x)))
COUNT = Range("a whole number that is at least 0", lambda x: both(at_most(0, x), WHOLE.holds(x)))


class Argument(NamedTuple):
    name: str
    range: Range
    named: bool = False  # tools disagree on the convention, so the name must be written
    rank: int = 0  # 1 for a vector and 2 for a matrix, each taken whole


class Spelling(NamedTuple):
    arguments: tuple[Argument, ...]
    convert: Callable[..., Law] | None = None  # where they are not the family's own


class Relation(NamedTuple):
    """What several arguments must satisfy together."""

    words: str
    holds: Callable[..., Expr]  # of the family's own arguments


def spelled(*arguments: Argument, convert: Callable[..., Law] | None = None) -> Spelling:
    return Spelling(arguments, convert)


FAMILIES: dict[str, type[Family]] = {}


class Family(Law):
    """A subclass is a distribution of that name. Its instances hold the arguments of its `op`."""

    op: ClassVar[Op]
    # Empty where the checker builds it from syntax of its own, as for `Mixture` or `{a: 0.5}`.
    spellings: ClassVar[Sequence[Spelling]] = ()
    relations: ClassVar[Sequence[Relation]] = ()

    def __init_subclass__(cls, *, abstract: bool = False) -> None:
        if not abstract:
            cls.op = Op(cls.__name__, kind=Kind.OTHER)
            FAMILIES[cls.__name__] = cls

    def __init__(self, *args: Operand) -> None:
        self.args = tuple(map(lift, args))

    @property
    def node(self) -> Expr:
        return self.op(*self.args)

    @classmethod
    def written(cls, spelling: Spelling, *args: Expr) -> Law:
        return spelling.convert(*args) if spelling.convert else cls(*args)


def diagonal(*entries: Operand | None) -> list[list[Expr | None]]:
    """An information matrix; None marks an argument that moves the support, or counts."""
    return [
        [
            None if a is None or b is None else lift(a if i == j else 0)
            for j, b in enumerate(entries)
        ]
        for i, a in enumerate(entries)
    ]
