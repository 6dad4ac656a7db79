"""Long arrays of draws, each held as one node, and means over them."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

from dslc.ir import arrays
from dslc.ir.interval import Interval
from dslc.ir.nodes import Call, Const, Expr, Kind, Op

REPLICATES = 16  # independent runs of equal length, one after another in a sample


@dataclass(frozen=True, eq=False)
class _Stored(Op):
    values: tuple[float, ...] = ()


_nodes: WeakValueDictionary[bytes, Expr] = WeakValueDictionary()


def stored(values: Sequence[float]) -> Expr:
    """A constant array of finite numbers, at no cost to the passes that walk over it."""
    content = struct.pack(f"<{len(values)}d", *values)
    if (node := _nodes.get(content)) is None:
        whole = all(value % 1 == 0 and abs(value) < 2**53 for value in values)
        numbers = tuple(map(int, values)) if whole else tuple(values)
        bounds = Interval(min(numbers), max(numbers))
        node = _nodes[content] = _Stored(
            f"draws_{zlib.crc32(content):08x}",
            bounds=lambda: bounds,
            kind=Kind.INTEGER if whole else Kind.REAL,
            shape=lambda: (Const(len(numbers)),),
            values=numbers,
        )()
    return node


def stored_values(expr: Expr) -> tuple[float, ...] | None:
    return expr.op.values if isinstance(expr, Call) and isinstance(expr.op, _Stored) else None


def _of_constant(_: Expr, values: Expr) -> Expr | None:
    position, item = arrays.generic_element(values)
    return None if position in item.free else item


# `sample_mean(weights, values)`, for stored weights of any total. It has a sampling error.
sample_mean = Op("sample_mean", simplify=_of_constant, bounds=lambda _, values: values.bounds)
