"""Computing a block of rows at a time, and handing the results back as columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dslc.runtime.vector.batch import RowFunction
from dslc.runtime.vector.rows import Reals
from dslc.runtime.vector.values import Faults


def in_blocks(
    compute: Callable[..., Reals],
    shape: tuple[int, ...],
    arrays: Sequence[Reals],
    axes: int = 0,
    *,
    rows: int,
    is_numerical: bool = False,
    checked: bool = True,
) -> Reals:
    """`compute(shape, faults, *arrays)`, for so many rows at a time, or fewer if they are long."""
    if not shape:
        faults = Faults(is_numerical)
        return faults.checked(compute(shape, faults, *arrays))
    parts: list[Reals] = []
    start = 0
    while start < shape[0] or not parts:
        block, faults = (min(rows, shape[0] - start),), Faults(is_numerical)
        cut = [a[..., start : start + rows] if a.shape[-1] != 1 else a for a in arrays]
        try:
            part = with_rows(compute(block, faults, *cut), block, axes)
        except MemoryError:
            if block[0] <= 1:
                raise
            rows = max(block[0] // 8, 1)
        else:
            parts.append(faults.checked(part, start) if checked else part)
            start += rows
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def on_rows(shape: tuple[int, ...], wanted: Reals, f: Callable[..., Reals]) -> Reals:
    """`f(t, at)` in the wanted rows, as a kernel would call it; NaN in the others."""
    rows = np.flatnonzero(np.broadcast_to(wanted, shape))
    values = np.full(shape, np.nan)
    values.flat[rows] = RowFunction(f, shape, rows)(np.zeros(len(rows)), np.arange(len(rows)))
    return values


def answered(found: Reals, shape: tuple[int, ...], message: str) -> Reals:
    """Values from a table that has NaN where there is no answer."""
    faults = Faults()
    faults.failed[message] = True
    return faults.checked(found, 0 if shape else None)


def with_rows(value: Reals, shape: tuple[int, ...], axes: int) -> Reals:
    value = np.asarray(value)
    if value.shape[axes:] == shape:
        return value
    own = value.shape[:axes]
    return np.broadcast_to(value.reshape((*own, *[1] * len(shape))), own + shape)


def result(value: Reals, shape: tuple[int, ...], kind: type, axes: int = 0) -> NDArray[Any]:
    """A new array with rows first. Whole numbers that no integer type holds stay floats."""
    value = with_rows(value, shape, axes)
    if value.dtype.kind == "f":
        Faults().checked(value, 0 if shape else None)
        kind = float if kind is int and not np.all(np.abs(value) < 2.0**63) else kind
    array: NDArray[Any] = np.array(np.moveaxis(value, -1, 0) if shape and axes else value, kind)[()]
    return array
