"""A block of measures, laid out in pieces that resolve each row's weight to the tolerance."""

from __future__ import annotations

import numpy as np

from dslc.runtime.common.phases import Recurring
from dslc.runtime.common.quadrature import (
    FEW_LANDMARKS,
    LARGEST_LOG,
    LIVE_DEPTH,
    SCANNED_LANDMARKS,
    UNDERFLOW_DEPTH,
)
from dslc.runtime.vector.axis import Axis
from dslc.runtime.vector.batch import (
    Columns,
    RowFunction,
    counted,
    flattened,
    items_of,
    joined,
    row_maxima,
    row_sums,
    run_ends,
    run_starts,
    sort_key,
    with_points,
)
from dslc.runtime.vector.integral import GAP, PANEL, PANELS_AT_ONCE, TERMS, Integral, Weight
from dslc.runtime.vector.panels import make_tips
from dslc.runtime.vector.recurring import locate_recurring
from dslc.runtime.vector.rows import Reals
from dslc.runtime.vector.survey import Survey, locate_edges


class MeasureBlock:
    """The `samples`, `panels`, `gaps` and `tips` of some rows, each sorted by row."""

    def __init__(
        self,
        log_weight: RowFunction,
        axis: Axis,
        landmarks: Reals,
        edges: RowFunction | None,
        tolerance: float,
        limit: float,
    ) -> None:
        self.limit = max(tolerance, limit)
        count = len(axis.low)
        rows = np.arange(count)
        marked, marks = flattened(axis.rounded(landmarks), axis.holds(landmarks, rows[:, None]))
        self.weight = Weight(log_weight, axis, sort_key(marked, marks), tolerance)
        self.failed = np.isnan(axis.low) | np.isnan(axis.high)
        live, gaps = self.lay_out(marked, marks, edges)
        short = self.lay_out_short()
        self.tips = self.lay_out_tips()
        improper = row_sums(self.tips.row, self.tips.mass, count) == np.inf
        top = self.weight.top
        self.failed |= axis.is_long & ~improper & (abs(top) > LARGEST_LOG) & (top > -np.inf)
        gaps = gaps[~(improper | self.failed)[gaps.row]]
        live = joined([live, short])
        live = live[~(improper | self.failed)[live.row]]

        integral = Integral(self.weight, rows, None)
        integral.made = []
        dormant = integral.of_gaps(gaps, gaps.row), integral.of_tips(self.tips, self.tips.row)
        estimates = integral.refine(joined([*dormant, integral.cover(live.row, live.a, live.b)]))
        estimates = estimates[np.argsort(estimates.job, kind="stable")]
        solid = estimates[(estimates.kind == PANEL) | (estimates.kind == TERMS)]
        self.panels = joined(integral.made)[solid.source]
        self.panels.noise = solid.noise
        gaps = estimates[estimates.kind == GAP]
        self.gaps = Columns(row=gaps.job, a=gaps.a, b=gaps.b, bound=gaps.error)

        self.mass = row_sums(estimates.job, estimates.value, count)
        self.error = np.where(self.mass < np.inf, integral.total_error(estimates), np.nan)
        self.failed |= ~(self.error <= self.limit * self.mass + 1e-300) & ~improper
        self.log_mass = np.where(
            self.failed, np.nan, np.where(improper, np.inf, top + np.log(self.mass))
        )
        error = self.error / self.mass + 1e-15 * (4 + abs(top) + abs(self.log_mass))
        self.log_mass_error = np.where(np.isinf(self.log_mass), 0.0, error)

    def lay_out(
        self, marked: Reals, marks: Reals, edges: RowFunction | None
    ) -> tuple[Columns, Columns]:
        """Survey the long rows. Returns the stretches that need panels, and the gaps."""
        axis, count = self.weight.axis, len(self.failed)
        scan, every = axis.scan(), np.arange(count)
        rows, t = flattened(axis.rounded(scan), axis.holds(scan, every[:, None]))
        counts = np.bincount(marked, minlength=count)
        scanned = counted(counts)[1] % (1 + counts[marked] // SCANNED_LANDMARKS) == 0
        rows, t = with_points(rows, t, marked[scanned], marks[scanned])
        announced = Columns(row=marked, t=marks)[counts[marked] <= FEW_LANDMARKS]
        if edges:
            if isinstance(edges.f, Recurring):
                points = Columns(job=rows, t=t)
                jumps, lost = locate_recurring(edges, axis, every, points, axis.first, axis.last)
                self.failed |= lost
            else:
                jumps = locate_edges(edges, axis, every, rows, t)
            announced = joined([announced, Columns(row=jumps.job, t=jumps.t)])
            step = np.maximum(1e-13 * abs(jumps.t), axis.whole or 1e-200)
            beside, jobs = (
                np.concatenate([jumps.t - step, jumps.t, jumps.t + step]),
                np.tile(jumps.job, 3),
            )
            inside = axis.holds(beside, jobs)
            rows, t = with_points(rows, t, jobs[inside], axis.rounded(beside[inside]))
        survey = Survey(self.weight.log, axis)
        samples = survey.explore(rows, t)
        self.weight.top = top = survey.top
        self.failed |= axis.is_long & (np.bincount(samples.row, minlength=count) == 0)
        self.samples = samples = (
            samples if (top > -np.inf).all() else samples[top[samples.row] > -np.inf]
        )
        highest = samples.peak & (samples.height == top[samples.row])
        axis.centre[samples.row[highest]] = samples.t[highest]

        cuts = survey.cuts(samples, announced)
        depths = top[cuts.row] - cuts.height
        closing = np.flatnonzero(
            run_ends(cuts.row) & (cuts.t + 1 == axis.high[cuts.row]) & axis.whole
        )
        at = np.flatnonzero(
            (cuts.row[1:] == cuts.row[:-1])
            & ~(np.minimum(depths[1:], depths[:-1]) >= UNDERFLOW_DEPTH)
        )
        at, after = np.concatenate([at, closing]), np.concatenate([at + 1, closing])
        pieces = Columns(row=cuts.row[at], a=cuts.t[at], b=cuts.t[after] + (at == after))
        deep = np.minimum(depths[at], depths[after]) >= LIVE_DEPTH
        gaps, sides = pieces[deep], np.array([at[deep], after[deep]])
        anchor, growth = axis.spacing(gaps.a, gaps.b, gaps.row)
        lengths = np.where(growth != 0, (cuts.t[sides] - anchor) * growth, gaps.b - gaps.a)
        logs = np.log(lengths) - axis.log_stretch(cuts.t[sides], gaps.row) - depths[sides]
        gaps.bound = np.exp(logs.max(axis=0))
        return pieces[~deep], gaps[gaps.bound > 0]

    def short_points(self) -> tuple[Reals, Reals]:
        """Every integer of the short rows, or a few of their floats."""
        axis = self.weight.axis
        span = axis.high - axis.low
        rows, place = counted(np.where(axis.is_short, span - 1 if axis.whole else 3, 0).astype(int))
        return rows, axis.low[rows] + (
            1 + place if axis.whole else span[rows] * (0.1 + 0.4 * place)
        )

    def lay_out_short(self) -> Columns:
        axis, count = self.weight.axis, len(self.failed)
        rows, t = self.short_points()
        logs = self.weight.log(t, rows)
        self.failed[rows[~(logs < np.inf)]] = True
        top = row_maxima(rows, logs, count)
        rows = np.flatnonzero(top > -np.inf)
        low, high = axis.low[rows], axis.high[rows]
        self.weight.top[rows] = top[rows] + (0.0 if axis.whole else np.log(high - low))
        return Columns(row=rows, a=low + axis.whole, b=high)

    def lay_out_tips(self) -> Columns:
        axis, top, samples = self.weight.axis, self.weight.top, self.samples
        outer = np.array([np.flatnonzero(ends(samples.row)) for ends in (run_starts, run_ends)]).T
        rows, outer = samples.row[outer[:, 0]], outer.ravel()
        end, rows = np.array([axis.low[rows], axis.high[rows]]).T.ravel(), np.repeat(rows, 2)
        inner = outer + np.tile([1, -1], len(outer) // 2)
        t, height = samples.t[outer], samples.height[outer]
        fall = samples.height.take(inner, mode="clip") - height
        vanishing = (height < top[rows] - UNDERFLOW_DEPTH) & ~(fall < 200)
        needed = ~vanishing & ~(axis.whole & (abs(end - t) == 1))
        return make_tips(self.weight.log, axis, top, rows[needed], t[needed], end[needed])

    def estimates(self, integral: Integral, jumps: Columns | None = None) -> Columns:
        """First estimates for each job, with new panels wherever a jump lies inside a piece."""
        rows = np.where(np.isfinite(self.log_mass[integral.rows]), integral.rows, -1)
        jobs, items = items_of(self.tips.row, rows)
        parts = [integral.of_tips(self.tips[items], jobs)]
        parts[0].source = items
        jobs, items = items_of(self.gaps.row, rows)
        if jumps:
            jobs, items = cut_pieces(integral, self.gaps, jobs, items, jumps, parts)
        parts.append(integral.of_gaps(self.gaps[items], jobs))
        jobs, items = items_of(self.panels.row, rows)
        if jumps:
            jobs, items = cut_pieces(integral, self.panels, jobs, items, jumps, parts)
        for start in range(0, len(jobs), PANELS_AT_ONCE):
            part = slice(start, start + PANELS_AT_ONCE)
            panels = self.panels[items[part]]
            parts.append(integral.of_panels(panels, jobs[part]))
            parts[-1].noise = panels.noise
        return joined(parts)


def cut_pieces(
    integral: Integral,
    pieces: Columns,
    jobs: Reals,
    items: Reals,
    jumps: Columns,
    parts: list[Columns],
) -> tuple[Reals, Reals]:
    """Add to `parts` the estimates for the pieces that jumps cut, and return the other pieces."""
    keys, a, b = sort_key(jumps.job, jumps.t), pieces.a[items], pieces.b[items]
    first: Reals = np.searchsorted(keys, sort_key(jobs, a), "right")
    inside: Reals = np.searchsorted(keys, sort_key(jobs, b)) - first
    piece, place = counted(np.where(inside > 0, inside + 1, 0))
    before, after = (jumps.t.take(first[piece] + place + i, mode="clip") for i in (-1, 0))
    starts, stops = (
        np.where(place == 0, a[piece], before),
        np.where(place == inside[piece], b[piece], after),
    )
    new = integral.cover(jobs[piece], starts, stops)
    if hasattr(pieces, "noise"):
        new.noise = pieces.noise[items[piece[new.stretch]]]
    parts.append(new)
    return jobs[inside <= 0], items[inside <= 0]
