"""Quantiles of a block of measures, counted from the nearer end to keep a tail's accuracy."""

from __future__ import annotations

import numpy as np

from dslc.runtime.common.quadrature import (
    CHEBYSHEV_ROWS,
    INTEGER_TIE,
    QUANTILE_SPREAD,
    chebyshev_integral,
)
from dslc.runtime.vector.batch import (
    Columns,
    counted,
    distinct_order,
    items_of,
    joined,
    row_sums,
    run_ends,
    run_starts,
    ulps,
    with_points,
)
from dslc.runtime.vector.block import MeasureBlock
from dslc.runtime.vector.integral import PANEL, TIP, Integral, Weight
from dslc.runtime.vector.panels import at_ideal_nodes, panel_nodes
from dslc.runtime.vector.roots import close_bracket
from dslc.runtime.vector.rows import Reals


def block_quantiles(block: MeasureBlock, rows: Reals, q: Reals) -> tuple[Reals, Reals]:
    """The smallest value whose cdf reaches q, and its error, for jobs on these rows."""
    results = np.full((2, len(q)), np.nan)
    proper = np.isfinite(block.log_mass[rows])
    inner, outer = proper & (q > 0) & (q < 1), proper & ((q == 0) | (q == 1))
    if inner.any():
        results[:, inner] = inner_quantiles(block, rows[inner], q[inner])
    if outer.any():
        results[0, outer], results[1, outer] = support_ends(block, rows[outer], q[outer] == 1), 0.0
    return results[0], results[1]


def reaching_pieces(integral: Integral, e: Columns, target: Reals, from_above: Reals) -> Columns:
    """The piece in which each job reaches its target, with the mass `passed` and its `doubt`."""
    finished = []
    while len(e.job):
        e = e[distinct_order(e.job, np.where(from_above[e.job], -e.a, e.a))]
        # Each job is summed on a line of its own, so that no other's mass rounds its tail away.
        line, place = counted(np.diff(np.flatnonzero(run_starts(e.job)), append=len(e.job)))
        grid = np.zeros((line[-1] + 1, place.max() + 2))
        grid[line, place + 1] = e.value
        passed = np.cumsum(grid, axis=1)[line, place]
        is_near = ~(passed >= target[e.job]) | (place == 0)
        near = e[is_near]
        is_last = run_ends(near.job)
        coarse = integral.weight.axis.whole | (near.value > QUANTILE_SPREAD * target[near.job])
        chosen = is_last & coarse & (near.kind == PANEL) & ~near.settled
        chosen |= integral.worth_dividing(near, target)
        busy = row_sums(near.job, chosen, len(target)) > 0
        found = near[is_last]
        found.passed = passed[is_near][is_last]
        found.doubt = row_sums(near.job, near.error, len(target))[found.job]
        finished.append(found[~busy[found.job]])
        kept = busy[e.job]
        kept[np.flatnonzero(is_near)[chosen]] = False
        e = joined([e[kept], integral.divide(near[chosen])])
    pieces = joined(finished)
    ordered: Columns = pieces[np.argsort(pieces.job)]
    return ordered


def inner_quantiles(block: MeasureBlock, rows: Reals, q: Reals) -> tuple[Reals, Reals]:
    weight, whole, from_above = block.weight, block.weight.axis.whole, q > 0.5
    target = block.mass[rows] * np.where(from_above, 1 - q, q)
    target *= 1 + (INTEGER_TIE if whole else 4e-15) * np.where(from_above, 1, -1)
    integral = Integral(weight, rows, None)
    found = reaching_pieces(integral, block.estimates(integral), target, from_above)
    rest, t, in_tip = target - found.passed, np.zeros(len(q)), found.kind == TIP
    error = found.doubt + target * (
        (block.error / block.mass)[rows] + 1e-14 + 1e-15 * abs(np.log(target))
    )

    at = np.flatnonzero(~in_tip)
    t[at] = in_panels(
        weight, weight.panels(rows[at], found.a[at], found.b[at]), rest[at], from_above[at]
    )
    anchor, growth = weight.axis.spacing(found.a, found.b, rows)
    moved = 1e-15 * np.where(growth != 0, abs((t - anchor) * growth), found.b - found.a)
    if not whole:
        moved[at] += np.exp(np.log(error[at]) - weight.log(t[at], rows[at]) + weight.top[rows[at]])

    tips = block.tips[found.source[in_tip]]
    outward = from_above[in_tip] == (tips.offset * tips.inward < 0)
    outer = np.where(outward, rest[in_tip], tips.mass - rest[in_tip])
    growth = tips.inward * np.log(np.maximum(outer / tips.mass, 5e-324)) / tips.decay
    t[in_tip] = tips.anchor + tips.offset * np.exp(growth)
    span = 1 / tips.decay + abs(growth)
    moved[in_tip] = abs(t[in_tip] - tips.anchor) * span * (error[in_tip] / tips.mass + 1e-15)
    t[np.isnan(found.doubt)] = np.nan
    if whole:
        return np.ceil(t) + 0.0, np.where(in_tip, weight.tolerance * abs(t), 0.0)
    return t, 2 * moved + 2 * np.fmax(ulps(t), 0.0)


def in_panels(weight: Weight, panels: Columns, mass: Reals, from_above: Reals) -> Reals:
    """The point of each panel with so much of its mass below it, or above it."""
    axis = weight.axis
    values = panels.weights if axis.whole else at_ideal_nodes(panels, panels.weights, False)[0]
    values = np.where(from_above, values[::-1], values)
    if axis.whole:
        totals = np.cumsum(values, axis=0)
        short = np.where(from_above, totals <= mass, totals < mass) & (totals < totals[-1])
        nodes = panel_nodes(panels, True)
        return np.where(from_above, nodes[::-1], nodes)[short.sum(axis=0), np.arange(len(mass))]
    series, ones = np.array(CHEBYSHEV_ROWS) @ values, np.ones(len(mass))

    def excess(s: Reals, i: Reals) -> Reals:
        return chebyshev_integral(series[:, i], s - 1) - mass[i]

    # The search runs over [1, 2], where it ends at an absolute precision.
    share = close_bracket(excess, ones, 2 * ones, -mass, abs(panels.mass - mass), False) - 1
    return axis.between(panels.a, panels.b, panels.row, np.where(from_above, 1 - share, share))


def support_ends(block: MeasureBlock, rows: Reals, upper: Reals) -> Reals:
    """The least or the greatest point with any weight."""
    weight, axis = block.weight, block.weight.axis
    sampled, points = with_points(block.samples.row, block.samples.t, *block.short_points())
    jobs, items = items_of(sampled, rows)
    order = distinct_order(jobs, np.where(upper[jobs], -points[items], points[items]))
    t = points[items[order]]
    first = np.flatnonzero(weight.log(t, rows[jobs]) > -np.inf)
    first = first[run_starts(jobs[first])]
    first = first[~run_starts(jobs)[first]]
    cut = rows[jobs[first]]
    edge = close_bracket(
        lambda s, i: np.where(weight.log(s, cut[i]) > -np.inf, 1.0, -1.0),
        *(t[first - 1], t[first], -1.0, 1.0, axis.whole),
    )
    real = weight.log(edge, cut) > weight.top[cut] - 1e100  # or else its log has overflowed
    ends = np.where(upper, axis.high[rows] - axis.whole, axis.low[rows] + axis.whole)
    ends[jobs[first[real]]] = edge[real]
    return ends
