"""A batch of densities or mass functions, known by their logs up to constants."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dslc.runtime.common.quadrature import ROUNDING_LIMIT
from dslc.runtime.vector.averages import block_averages
from dslc.runtime.vector.axis import Axis
from dslc.runtime.vector.batch import BLOCK_ROWS, Gather, RowFunction, flat_at
from dslc.runtime.vector.block import MeasureBlock
from dslc.runtime.vector.quantiles import block_quantiles
from dslc.runtime.vector.rows import Reals

KEPT_BLOCKS = 16


class Measure:
    """An array of measures. `index` numbers each one within blocks that are built when needed."""

    def __init__(self, blocks: Callable[[int], MeasureBlock], index: Reals) -> None:
        self.blocks, self.index = blocks, index

    def gathered(self, at: Gather) -> Measure:
        return Measure(self.blocks, at(self.index))

    @np.errstate(all="ignore")
    def by_block(self, shape: tuple[int, ...], answer: Callable[..., Any]) -> tuple[Reals, Reals]:
        """Values and errors, from `answer(block, rows of the block, rows of the result)`."""
        index = np.broadcast_to(self.index, shape).ravel()
        order = np.argsort(index // BLOCK_ROWS, kind="stable")
        results = np.empty((2, len(index)))
        for same in np.split(order, 1 + np.flatnonzero(np.diff(index[order] // BLOCK_ROWS))):
            for start in range(0, len(same), BLOCK_ROWS):
                jobs = same[start : start + BLOCK_ROWS]
                block = self.blocks(int(index[jobs[0]]) // BLOCK_ROWS)
                results[:, jobs] = answer(block, index[jobs] % BLOCK_ROWS, jobs)
        return results[0].reshape(shape), results[1].reshape(shape)

    @functools.cached_property
    def log_mass_with_error(self) -> tuple[Reals, Reals]:
        return self.by_block(
            self.index.shape,
            lambda block, rows, _: (block.log_mass[rows], block.log_mass_error[rows]),
        )

    @property
    def log_mass(self) -> Reals:
        return self.log_mass_with_error[0]

    @property
    def log_mass_error(self) -> Reals:
        return self.log_mass_with_error[1]

    def average(
        self,
        shape: tuple[int, ...],
        f: Callable[..., Reals],
        edges: Callable[..., Any] | None = None,
        may_be_infinite: bool = False,
    ) -> Reals:
        """The mean of f. It is 0 on an empty measure, and infinite if it diverges."""
        return self.average_with_error(shape, f, edges, may_be_infinite)[0]

    def average_with_error(
        self,
        shape: tuple[int, ...],
        f: Callable[..., Reals],
        edges: Callable[..., Any] | None = None,
        may_be_infinite: bool = False,
    ) -> tuple[Reals, Reals]:
        def answer(block: MeasureBlock, rows: Reals, jobs: Reals) -> tuple[Reals, Reals]:
            marks = RowFunction(edges, shape, jobs) if edges else None
            return block_averages(block, rows, RowFunction(f, shape, jobs), marks, may_be_infinite)

        return self.by_block(shape, answer)

    def quantile(self, q: Reals) -> Reals:
        """The smallest value whose cdf reaches q."""
        return self.quantile_with_error(q)[0]

    def quantile_with_error(self, q: Reals) -> tuple[Reals, Reals]:
        shape = np.broadcast_shapes(self.index.shape, np.shape(q))
        return self.by_block(
            shape, lambda block, rows, jobs: block_quantiles(block, rows, flat_at(shape, jobs, q))
        )


def batch_measure(
    shape: tuple[int, ...],
    log_weight: Callable[..., Reals],
    bounds: tuple[Reals, Reals, bool],
    landmarks: Sequence[Reals],
    edges: Callable[..., Any] | None,
    tolerance: float,
    limit: float,
) -> Measure:
    count = math.prod(shape)
    low, high, whole = bounds

    @functools.lru_cache(KEPT_BLOCKS)
    def block(number: int) -> MeasureBlock:
        rows = np.arange(number * BLOCK_ROWS, min((number + 1) * BLOCK_ROWS, count))
        at, lines = Gather(shape, rows), [np.empty((0, len(rows)))]
        for marks in landmarks:
            taken = at(marks, max(np.ndim(marks) - len(shape), 0))
            lines.append(
                np.broadcast_to(taken, (*taken.shape[:-1], len(rows))).reshape(-1, len(rows))
            )
        axis = Axis(flat_at(shape, rows, low), flat_at(shape, rows, high), whole)
        jumps = RowFunction(edges, shape, rows) if edges else None
        return MeasureBlock(
            RowFunction(log_weight, shape, rows), axis, np.vstack(lines).T, jumps, tolerance, limit
        )

    return Measure(block, np.arange(count).reshape(shape))


def measure(
    shape: tuple[int, ...],
    log_weight: Callable[..., Reals],
    low: Reals,
    high: Reals,
    landmarks: Sequence[Reals] = (),
    edges: Callable[..., Any] | None = None,
    tolerance: float = 1e-8,
    limit: float = ROUNDING_LIMIT,
) -> Measure:
    """The densities exp(log_weight) on the reals from low to high."""
    return batch_measure(shape, log_weight, (low, high, False), landmarks, edges, tolerance, limit)


def integer_measure(
    shape: tuple[int, ...],
    log_weight: Callable[..., Reals],
    low: Reals,
    high: Reals,
    landmarks: Sequence[Reals] = (),
    edges: Callable[..., Any] | None = None,
    tolerance: float = 1e-8,
    limit: float = ROUNDING_LIMIT,
) -> Measure:
    """The masses exp(log_weight) on the integers from low to high, both included."""
    bounds = np.ceil(low) - 1, np.floor(high) + 1, True
    return batch_measure(shape, log_weight, bounds, landmarks, edges, tolerance, limit)
