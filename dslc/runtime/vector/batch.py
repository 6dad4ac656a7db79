"""Calling a function on some rows of a batch, and flat tables with any number of entries a row."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from dslc.runtime.vector.rows import Reals

BLOCK_ROWS = 2048
BLOCK_NODES = 16_384


class Gather:
    """The `at` of `f(t, at)`: it takes outer values to the rows that `t` belongs to."""

    def __init__(self, shape: tuple[int, ...], rows: Reals) -> None:
        self.index = np.unravel_index(rows, shape) if len(shape) > 1 else (rows,) * len(shape)
        self.load = 1  # the most numbers that one row has asked for

    def __call__(self, value: Any, own_axes: int = 0) -> Any:
        if hasattr(value, "gathered"):
            return value.gathered(self)
        value = np.asarray(value)
        own, batch = value.shape[:own_axes], value.shape[own_axes:]
        self.load = max(self.load, math.prod(own))
        if math.prod(batch) == 1:
            return value.reshape((*own, 1, 1))
        index = [rows if size > 1 else 0 for rows, size in zip(self.index[-len(batch) :], batch)]
        return value[(..., *index)][..., None, :]


class RowFunction:
    """A function `f(t, at)` of a batch, called on numbered rows of it in cache-sized blocks."""

    def __init__(self, f: Callable[..., Any], shape: tuple[int, ...], rows: Reals) -> None:
        self.f, self.shape, self.rows = f, shape, rows
        self.nodes = BLOCK_NODES // 8  # few at first, since each may stand for many data

    def __call__(self, t: Reals, rows: Reals) -> Reals:
        """The values at `t`, whose last axis runs along `rows`."""
        values = np.empty(t.shape)
        for part, _, result in self.blocks(np.atleast_2d(t), rows):
            np.atleast_2d(values)[:, part] = result
        return values

    def several(self, t: Reals, rows: Reals) -> Reals:
        """The same at flat points, for a function with several values: those run down axis 0."""
        parts = [
            np.array([np.broadcast_to(value, shape)[0] for value in result], dtype=float)
            for _, shape, result in self.blocks(t[None], rows)
        ]
        return np.concatenate(parts, axis=-1) if parts and parts[0].size else np.empty((0, len(t)))

    def blocks(self, t: Reals, rows: Reals) -> Iterator[tuple[slice, tuple[int, ...], Any]]:
        start = 0
        while start < len(rows):
            part = slice(start, start + max(self.nodes // len(t), 1))
            at = Gather(self.shape, self.rows[rows[part]])
            yield part, t[:, part].shape, self.f(t[:, part], at)
            self.nodes = min(BLOCK_NODES, max(16 * BLOCK_NODES // at.load, 64))
            start = part.stop


class Columns:
    """Named arrays, with one entry for each item along their last axis."""

    def __init__(self, **columns: Reals) -> None:
        vars(self).update(columns)

    def __getattr__(self, name: str) -> Reals:
        raise AttributeError(name)

    def __setattr__(self, name: str, column: Reals) -> None:
        vars(self)[name] = column

    def __getitem__(self, items: Reals) -> Any:
        items = np.flatnonzero(items) if items.dtype == bool else items
        taken = copy.copy(self)
        for name, column in vars(self).items():
            if isinstance(column, np.ndarray):
                vars(taken)[name] = column.take(items, axis=-1)
        return taken


def joined(tables: Sequence[Columns]) -> Columns:
    if len(tables) == 1:
        return tables[0]
    names = vars(tables[0])
    return Columns(**{n: np.concatenate([vars(t)[n] for t in tables], axis=-1) for n in names})


def row_blocks(shape: tuple[int, ...], *values: Reals) -> Iterator[list[Reals]]:
    """For each block of a batch, its row numbers and then each value at those rows."""
    count = math.prod(shape)
    for start in range(0, count, BLOCK_ROWS):
        rows = np.arange(start, min(start + BLOCK_ROWS, count))
        yield [rows, *(flat_at(shape, rows, value) for value in values)]


def flat_at(shape: tuple[int, ...], rows: Reals, value: Reals) -> Reals:
    return np.broadcast_to(Gather(shape, rows)(value)[0], rows.shape).astype(float)


def sort_key(rows: Reals, t: Reals) -> Reals:
    """Numbers that sort by row and then by t, as complex numbers do."""
    key = np.empty(len(t), dtype=complex)
    key.real, key.imag = rows, t
    return key


def distinct_order(rows: Reals, t: Reals) -> Reals:
    """The order that sorts points by row and place, keeping the first of equal ones."""
    key = sort_key(rows, t)
    order = np.argsort(key, kind="stable")
    return order[run_starts(key[order])]


def with_points(rows: Reals, t: Reals, more_rows: Reals, more: Reals) -> tuple[Reals, Reals]:
    if not len(more):
        return rows, t
    rows, t = np.concatenate([rows, more_rows]), np.concatenate([t, more])
    order = distinct_order(rows, t)
    return rows[order], t[order]


def run_starts(values: Reals) -> Reals:
    starts = np.ones(len(values), dtype=bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def run_ends(values: Reals) -> Reals:
    return run_starts(values[::-1])[::-1]


def counted(counts: Reals) -> tuple[Reals, Reals]:
    """For runs of these lengths, each item's run and its place in the run."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) - (np.cumsum(counts) - counts)[run]


def items_of(sorted_rows: Reals, wanted: Reals) -> tuple[Reals, Reals]:
    """Each item in one of the wanted rows: the row's place in `wanted`, and the item's index."""
    starts: Reals = np.searchsorted(sorted_rows, wanted)
    run, place = counted(np.searchsorted(sorted_rows, wanted, "right") - starts)
    return run, starts[run] + place


def flattened(grid: Reals, keep: Reals) -> tuple[Reals, Reals]:
    """The distinct kept points of a grid with one line a row, as rising rows and points."""
    grid = np.sort(np.where(keep, grid, np.nan), axis=1)
    keep = grid == grid
    keep[:, 1:] &= grid[:, 1:] != grid[:, :-1]
    return np.repeat(np.arange(len(grid)), keep.sum(axis=1)), grid[keep]


def row_sums(rows: Reals, values: Reals, count: int) -> Reals:
    return np.bincount(rows, values, count).astype(float)


def row_maxima(rows: Reals, values: Reals, count: int) -> Reals:
    """The largest value in each row, ignoring NaN."""
    maxima = np.full(count, -np.inf)
    np.maximum.at(maxima, rows, np.fmax(values, -np.inf))
    return maxima


def ulps(t: Reals) -> Reals:
    return np.spacing(np.abs(t))
