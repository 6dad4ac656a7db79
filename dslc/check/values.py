"""An expression of the graph together with its type."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable
from typing import NamedTuple

from dslc.ir.nodes import Expr

Labels = tuple[str, ...]


class Sort(enum.Enum):
    """What a value, or each element of an array, is."""

    NUMBER = "a number"
    CONDITION = "a condition"
    LABEL = "a label"
    LAW = "a distribution"
    PRIOR = "a description of a prior"

    @property
    def is_numeric(self) -> bool:
        return self in (Sort.NUMBER, Sort.CONDITION)


class Value(NamedTuple):
    expr: Expr
    sort: Sort = Sort.NUMBER
    labels: Labels = ()  # those that it can be, or that a distribution can draw
    axes: tuple[Labels, ...] = ()  # the labels that index each size, as far as any do
    vector: Expr | None = None  # the length of one draw of a vector distribution
    is_table: bool = False  # `expr` is a sweep, and the rest describes a cell
    place: Callable[[int], str] | None = None  # where in a file an element came from

    @property
    def shape(self) -> tuple[Expr, ...]:
        return self.expr.shape

    def axis(self, index: int) -> Labels:
        return self.axes[index] if index < len(self.axes) else ()

    def holding(self, expr: Expr, axes: tuple[Labels, ...] = ()) -> Value:
        """Another value with elements of this type."""
        return Value(expr, self.sort, self.labels, axes, self.vector)


def union(groups: Iterable[Labels]) -> Labels:
    return tuple(dict.fromkeys(label for group in groups for label in group))
