"""Arrays of a batch. An array's own axes come first, and any axes after them are the batch's.

A loop is a new first axis of the batch. Positions count from 1.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dslc.runtime.vector.rows import Reals

MOST_NUMBERS = 20_000_000


def spread(value: Reals, own_axes: int, shape: Sequence[int]) -> Reals:
    """`value` with an axis, if only of length 1, for each one of `shape`."""
    value = np.asarray(value)
    missing = (1,) * (own_axes + len(shape) - value.ndim)
    return value.reshape(value.shape[:own_axes] + missing + value.shape[own_axes:])


def longest(size: Reals, shape: Sequence[int]) -> int:
    """The length of a loop that each row would have of its own size."""
    length = int(np.max(np.where(np.isfinite(size), size, 1), initial=0))
    if length * math.prod(shape) > MOST_NUMBERS:
        raise MemoryError(f"a sum or an array of {length:,} terms is too long")
    return length


def expect_loops(at: Any, positions: int) -> None:
    """Tells a kernel how many numbers each point takes, so that it passes fewer at a time."""
    at.load = max(at.load, positions)


def positions(length: int, shape: Sequence[int]) -> Reals:
    return spread(np.arange(1.0, length + 1), 1, shape)


def along(array: Reals, shape: Sequence[int], own_axes: int = 0) -> Reals:
    """The element at each position of a loop, which has `own_axes` left."""
    array = spread(array, own_axes + 1, shape)
    return np.moveaxis(array, 0, own_axes) if own_axes else array


def collected(item: Reals, shape: Sequence[int], own_axes: int = 0) -> Reals:
    """The array of a loop's items. `shape` is the batch's, inside the loop."""
    array = spread(np.asarray(item, dtype=float), own_axes, shape)
    array = np.moveaxis(array, own_axes, 0) if own_axes else array
    return array if len(array) == shape[0] else np.broadcast_to(array, (shape[0], *array.shape[1:]))


def stacked(items: Sequence[Reals], own_axes: int = 0) -> Reals:
    widest = max((np.shape(item)[own_axes:] for item in items), key=len)
    aligned = [spread(item, own_axes, widest) for item in items]
    return np.array(np.broadcast_arrays(*aligned), dtype=float)


def is_position(position: Reals, array: Reals) -> Reals:
    inside = (position >= 1) & (position <= len(array)) & (position == np.floor(position))
    return np.where(np.isnan(position), np.nan, inside)


def item_at(array: Reals, position: Reals, own_axes: int = 0) -> Reals:
    """A position outside the array gives any of its elements."""
    array = np.asarray(array if len(array) else np.zeros((1, *array.shape[1:])), dtype=float)
    index = np.fmin(np.fmax(position, 1), len(array)).astype(np.intp) - 1
    if array.ndim == 1:
        return array[index]
    widest = max(array.shape[own_axes + 1 :], index.shape, key=len)
    array = spread(array, own_axes + 1, widest)
    return np.take_along_axis(array, spread(index, 0, array.shape), axis=0)[0]


def padded(array: Reals, size: Reals, padding: float) -> Reals:
    """Fills each row's array from its own size up to the longest."""
    widest = max(array.shape[1:], np.shape(size), key=len)
    inside = positions(len(array), widest) <= size
    return np.where(inside, spread(array, 1, widest), np.where(np.isfinite(size), padding, np.nan))


def total(array: Reals) -> Reals:
    if len(array) < 256 or array.size == len(array) or array.strides[0] == array.itemsize:
        return array.sum(axis=0, dtype=float)
    half = len(array) // 2  # NumPy itself sums pairwise only along the axis that is contiguous
    return total(array[:half]) + total(array[half:])


def product(array: Reals) -> Reals:
    return array.prod(axis=0, dtype=float)


def least(array: Reals) -> Reals:
    return np.asarray(array, dtype=float).min(axis=0, initial=np.inf)


def greatest(array: Reals) -> Reals:
    return np.asarray(array, dtype=float).max(axis=0, initial=-np.inf)


def first_other(array: Reals, usual: float) -> Reals:
    """The first element that is not `usual`, so that a NaN after it does not count."""
    array = np.concatenate([array, np.full((1, *array.shape[1:]), usual)])
    return np.take_along_axis(array, (array != usual).argmax(axis=0)[None], axis=0)[0]


def all_of(array: Reals) -> Reals:
    return first_other(array, 1.0)


def any_of(array: Reals) -> Reals:
    return first_other(array, 0.0)


def median(array: Reals, size: Reals = None) -> Reals:
    size = len(array) if size is None else size
    ordered = np.sort(array, axis=0)
    middle = item_at(ordered, (size + 1) // 2) / 2 + item_at(ordered, size // 2 + 1) / 2
    return np.where(np.isnan(array).any(axis=0) | (size < 1), np.nan, middle)


def choose(risks: Reals, slack: float) -> Reals:
    """The position of the first risk that ties with the least."""
    if not len(risks):
        return np.nan
    best = least(risks)
    limit = best + slack * np.abs(np.where(np.isinf(best), 0.0, best))
    return np.where(np.isnan(best), np.nan, (risks <= limit).argmax(axis=0) + 1.0)


def argmin(array: Reals) -> Reals:
    return choose(array, 0.0)


def argmax(array: Reals) -> Reals:
    return choose(-1.0 * array, 0.0)


def log_sum_exp(array: Reals) -> Reals:
    top = greatest(array)
    is_top = array == top
    with np.errstate(all="ignore"):
        rest = total(np.where(is_top, 0.0, np.exp(array - top))) + (total(is_top) - 1)
        return np.where(np.isinf(top), top, top + np.log1p(rest))
