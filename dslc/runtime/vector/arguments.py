"""Checks of columns.

Callers have rows on the first axis, and printed code on the last. A check returns its column in a
type that is safe for arithmetic, or raises ValueError about the first bad value.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dslc.runtime.common.sets import grid, interval, one_of, whole_numbers
from dslc.runtime.vector.rows import Reals


def columns(*arguments: tuple[str, Any, int]) -> tuple[tuple[int, ...], list[Reals]]:
    """The batch's shape, and each (name, value, own axes) with its rows last."""
    arrays, lengths = [], {}
    for name, value, axes in arguments:
        kind = ("a single value", "a sequence", "a matrix")[min(axes, 2)]
        try:
            array = (
                np.ma.filled(value.astype(object), np.nan)
                if hasattr(value, "filled")
                else np.asarray(value)
            )
        except ValueError:
            raise ValueError(f"the rows of {name} must all have the same length") from None
        if array.ndim not in (axes, axes + 1):
            raise ValueError(f"{name} must be {kind}, or one for each row, not shape {array.shape}")
        if array.ndim > axes:
            lengths[name] = len(array)
        arrays.append(np.moveaxis(array, 0, -1) if array.ndim > max(axes, 1) else array)
    counts = set(lengths.values()) - {1}
    if len(counts) > 1:
        raise ValueError(f"the columns must have the same number of rows, not {lengths}")
    if not lengths:
        return (), arrays
    with_rows = [a if arguments[k][0] in lengths else a[..., None] for k, a in enumerate(arrays)]
    return (max(counts, default=1),), with_rows


def check_lengths(name: str, array: Reals, *lengths: int) -> None:
    found = array.shape[: len(lengths)]
    if found != lengths:
        want, have = (" by ".join(map(str, shape)) for shape in (lengths, found))
        raise ValueError(f"{name} must have length {want}, not {have}")


def as_float(value: Any) -> float:
    """Infinity, which is in no set, for what is not a number."""
    if isinstance(value, (str, bytes)):
        return np.inf
    try:
        return np.nan if value is None else float(value)
    except (TypeError, ValueError, OverflowError):
        return np.inf


def as_floats(array: Reals) -> Reals:
    if array.dtype.kind in "biuf":
        return np.asarray(array, dtype=float)
    if array.dtype.kind == "O":
        return np.array([as_float(value) for value in array.flat]).reshape(array.shape)
    return np.full(array.shape, np.inf)


def demand(name: str, array: Reals, good: Reals, words: Callable[..., str], *limits: Any) -> None:
    if np.all(good):
        return
    good, array, *limits_at = np.broadcast_arrays(good, array, *limits)
    first = np.unravel_index(np.argmin(good.T), good.T.shape)[::-1]
    allowed = words(*[limit[first] for limit in limits_at])
    place = f" (at {[int(k) for k in first[-1:] + first[:-1]]})" if good.size > 1 else ""
    raise ValueError(f"{name} must be {allowed}, not {array[first]!s:.50}{place}")


def is_within(array: Reals, low: Reals, high: Reals) -> bool:
    """Of whole numbers, in as few passes as can be."""
    if np.ndim(low) == 0 and low == 0 and array.dtype == np.int64 and np.ndim(high) == 0:
        return bool(array.view(np.uint64).max() <= min(high, 2**63 - 1))  # negatives are huge
    above = (array >= low).all() if np.ndim(low) else array.min() >= low
    return bool(above and ((array <= high).all() if np.ndim(high) else array.max() <= high))


def counts(
    name: str, array: Reals, low: Reals, high: Reals, kind: type, optional: bool = False
) -> Reals:
    if array.dtype.kind in "biu" and array.size and is_within(array, low, high):
        return np.asarray(array, dtype=kind)
    x = as_floats(array)
    good = (x >= low) & (x <= high) & (x == np.floor(x)) & np.isfinite(x)
    demand(name, array, good | np.isnan(x) if optional else good, whole_numbers, low, high)
    return np.asarray(x, dtype=kind)


def reals(
    name: str, array: Reals, low: Reals, high: Reals, ends: str, optional: bool = False
) -> Reals:
    x = as_floats(array)
    good = (x >= low if ends[0] == "[" else x > low) & (x <= high if ends[1] == "]" else x < high)
    good = good | np.isnan(x) if optional else good
    demand(name, array, good, lambda a, b: interval(a, b, ends), low, high)
    return x


def on_grid(
    name: str,
    array: Reals,
    low: Reals,
    high: Reals,
    step: Reals,
    scale: int,
    optional: bool = False,
) -> Reals:
    """Members are multiples of `1 / scale`, unless that is 0, and lose their rounding error."""
    x = as_floats(array)
    steps, slack = (x - np.where(np.isfinite(low), low, 0)) / step, 1e-9 * step
    good = (x >= low - slack) & (x <= high + slack) & (np.abs(steps - np.rint(steps)) <= 1e-9)
    demand(name, array, good | np.isnan(x) if optional else good, grid, low, high, step)
    return np.rint(x * scale) / scale if scale else x


def members(name: str, array: Reals, values: Sequence[Reals], optional: bool = False) -> Reals:
    x = as_floats(array)
    good = np.isnan(x) & optional
    for value in values:
        good = good | (x == value)
    demand(name, array, good, lambda *listed: one_of([v.item() for v in listed]), *values)
    return x


def labels(name: str, array: Reals, texts: Sequence[str], optional: bool = False) -> Reals:
    """Indexes into `texts`, from the labels themselves or from indexes."""
    if array.dtype.kind in "biu" and array.size and is_within(array, 0, len(texts) - 1):
        return np.asarray(array, dtype=float if optional else int)
    x = as_floats(array)
    if array.dtype.kind in "UTO":
        x = np.where(array == "nan", np.nan, x)  # what NumPy makes of a NaN among strings
        for index, text in enumerate(texts):
            x = np.where(array == text, index, x)
    good = (x >= 0) & (x < len(texts)) & (x == np.floor(x)) | np.isnan(x) & optional
    demand(name, array, good, lambda: f"{one_of(texts)}, or an index into those")
    return np.asarray(x, dtype=float if optional else int)


def renumbered(indexes: Reals, numbers: Sequence[int]) -> Reals:
    found = np.take(numbers, np.nan_to_num(indexes).astype(int))
    return np.where(np.isnan(indexes), np.nan, found) if indexes.dtype.kind == "f" else found


def check_total(name: str, array: Reals, total: Reals, slack: float) -> None:
    found = array.sum(axis=0, dtype=float)
    wrong = np.abs(found - total) > slack * np.abs(total)
    demand(f"the sum of {name}", found, ~wrong, "{:.15g}".format, total)
