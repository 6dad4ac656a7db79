"""Means of a function over a block of measures, and the test for those that diverge."""

from __future__ import annotations

import numpy as np

from dslc.runtime.common.phases import Recurring
from dslc.runtime.common.quadrature import (
    UNDERFLOW_DEPTH,
    is_ordinary,
    is_truly_infinite,
    outgrows_weight,
)
from dslc.runtime.common.search import LARGEST
from dslc.runtime.vector.batch import (
    Columns,
    RowFunction,
    items_of,
    row_maxima,
    row_sums,
    run_ends,
    run_starts,
)
from dslc.runtime.vector.block import MeasureBlock
from dslc.runtime.vector.integral import Integral
from dslc.runtime.vector.recurring import locate_recurring
from dslc.runtime.vector.roots import close_bracket
from dslc.runtime.vector.rows import Reals
from dslc.runtime.vector.survey import locate_edges


def block_averages(
    block: MeasureBlock,
    rows: Reals,
    f: RowFunction,
    edges: RowFunction | None,
    may_be_infinite: bool,
) -> tuple[Reals, Reals]:
    """The mean of f and its error, for jobs on these rows."""
    weight, count, jumps = block.weight, len(rows), None
    unseen = np.zeros(count)
    if edges:
        samples = block.samples
        live = samples.height > weight.top[samples.row] - UNDERFLOW_DEPTH
        live = np.flatnonzero(
            live | np.roll(live, 1) | np.roll(live, -1) | np.roll(live, 2) | np.roll(live, -2)
        )
        jobs, items = items_of(samples.row[live], rows)
        if isinstance(edges.f, Recurring):
            points = Columns(job=jobs, t=samples.t[live[items]])
            jumps, unseen = recurring_jumps(block, rows, edges, points)
        else:
            jumps = locate_edges(edges, weight.axis, rows, jobs, samples.t[live[items]])
    integral = Integral(weight, rows, f)
    e = integral.refine(block.estimates(integral, jumps))
    value, size, mass, unknown, above, below = (
        row_sums(e.job, column, count)
        for column in (e.value, e.size, e.mass, e.unknown, e.above, e.below)
    )
    error, largest = integral.total_error(e), row_maxima(e.job, e.largest, count)
    unknown += unseen
    if not may_be_infinite:
        overflowed = ~(largest > 1e200)  # not f itself, but a value on the way to it
        unknown += (above + below) * overflowed
        above[overflowed] = below[overflowed] = 0.0
    # Where f is unknown, or the weight underflows, f may be as large as it is anywhere.
    hidden = largest * (unknown + 5e-324) + LARGEST * (above + below)
    good = np.isfinite(value) & (error <= block.limit * size + 1e-300)
    good &= (hidden <= weight.tolerance * size + 1e-300) & (unknown <= weight.tolerance * mass)
    rounding = 1e-15 * (
        2 + abs(weight.top[rows]) + abs(np.log(np.where(size > 0, size / mass, 1.0)))
    )
    error = (error + hidden + size * (block.error[rows] / mass + rounding)) / mass
    mean = value / mass

    bad = np.flatnonzero(~good & np.isfinite(block.log_mass[rows]))
    if len(bad):
        limit = np.where(np.isfinite(value), 0.0, value)
        ordinary = row_sums(e.job, (e.above + e.below) * is_ordinary(e.a, e.b), count) > 0
        for end, part in ((np.inf, above), (-np.inf, below)):
            limit[is_truly_infinite(part / mass, ordinary, largest, may_be_infinite)] += end
        for upper in (False, True):
            limit += tail_limits(block, rows, f, bad[unknown[bad] < mass[bad] / 2], upper)
        mean[bad], error[bad] = np.where(np.isinf(limit), limit, np.nan)[bad], 0.0
    empty = block.log_mass[rows] == -np.inf
    return np.where(empty, 0.0, mean), np.where(empty, 0.0, error)


def recurring_jumps(
    block: MeasureBlock, rows: Reals, edges: RowFunction, points: Columns
) -> tuple[Columns, Reals]:
    """The edges on the panels, and the mass on which others may have been missed."""
    panels, count = block.panels, len(block.mass)
    start, stop = -row_maxima(panels.row, -panels.a, count), row_maxima(panels.row, panels.b, count)
    jumps, lost = locate_recurring(edges, block.weight.axis, rows, points, start[rows], stop[rows])
    unseen = row_sums(block.gaps.row, block.gaps.bound, count)
    unseen += row_sums(block.tips.row, block.tips.mass, count)
    return jumps, np.where(lost, np.inf, unseen[rows])


def tail_limits(
    block: MeasureBlock, rows: Reals, f: RowFunction, jobs: Reals, upper: bool
) -> Reals:
    """An infinity where f grows towards one end as fast as the weight falls, and otherwise 0."""
    weight, axis, limits = block.weight, block.weight.axis, np.zeros(len(rows))
    end = (axis.high if upper else axis.low)[rows[jobs]]
    wanted = axis.is_long[rows[jobs]] & ~(axis.whole & np.isfinite(end))
    jobs, rows = jobs[wanted], rows[jobs[wanted]]
    anchor, every = axis.anchor_for(end[wanted], rows), np.arange(len(jobs))

    def depth(t: Reals, i: Reals) -> Reals:
        distance = np.maximum(abs(t - anchor[i]), 5e-324)
        return weight.top[rows[i]] - weight.log(t, rows[i]) - np.log(distance)

    owner, items = items_of(block.samples.row, rows)
    t = block.samples.t[items]
    depths = depth(t, owner)
    shallowest, peak = -row_maxima(owner, -depths, len(jobs)), np.zeros(len(jobs))
    peak[owner[depths == shallowest[owner]]] = t[depths == shallowest[owner]]
    outermost = (run_ends if upper else run_starts)(owner)
    outer, level = t[outermost], np.fmin(600.0, depths[outermost])
    found, filled = np.full((2, 3, len(jobs)), np.nan), np.zeros(len(jobs), dtype=int)

    def is_deep(t: Reals, k: Reals) -> Reals:
        return np.where(depth(t, i[k]) < level[i[k]], -1.0, 1.0)

    while len(i := every[(level > shallowest + 10) & (level > 1) & (filled < 3)]):
        outer[i] = close_bracket(is_deep, peak[i], outer[i], -1.0, 1.0, axis.whole)
        point = np.array([depth(outer[i], i), f(outer[i], jobs[i])])
        found[:, filled[i], i] = point
        filled[i] += np.isfinite(point.sum(axis=0)) & (point[1] != 0)
        level /= 2
    falls = np.diff(found[0], axis=0)
    rates = np.diff(np.log(abs(found[1])), axis=0) / falls
    grows = (filled == 3) & (falls < 0).all(axis=0) & outgrows_weight(*rates)
    limits[jobs[grows]] = found[1, 0, grows] * np.inf
    return limits
