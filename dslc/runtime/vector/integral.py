"""Adaptive integration over a block of measures: dividing the pieces whose errors matter.

A job is one integral, on one row of the block. Its estimates are `Columns` with an entry for each
piece: a panel, a tip, or a gap of slight weight that counts as 0, give or take a bound.
"""

from __future__ import annotations

import numpy as np

from dslc.runtime.common.quadrature import DEGREE, MOST_NODES, QUANTILE_SPREAD, is_noise
from dslc.runtime.common.search import LARGEST
from dslc.runtime.vector.axis import Axis
from dslc.runtime.vector.batch import (
    Columns,
    RowFunction,
    distinct_order,
    joined,
    row_maxima,
    row_sums,
    sort_key,
    ulps,
)
from dslc.runtime.vector.panels import in_sums, make_panels, panel_estimates, tip_estimates
from dslc.runtime.vector.rows import Reals

GAP = 0
PANEL = 1
TERMS = 2
TIP = 3
PANELS_AT_ONCE = 1024
PIECES_AT_ONCE = 400_000


class Weight:
    """What all integrals over a block of measures share. Weights are relative to exp(top)."""

    def __init__(self, log: RowFunction, axis: Axis, landmarks: Reals, tolerance: float) -> None:
        self.log, self.axis, self.landmarks, self.tolerance = log, axis, landmarks, tolerance
        self.top = np.full(len(axis.low), -np.inf)

    def panels(self, rows: Reals, a: Reals, b: Reals) -> Columns:
        return make_panels(self.log, self.axis, self.top, rows, a, b)

    def nearest_landmark(self, rows: Reals, a: Reals, middle: Reals, b: Reals) -> Reals:
        """The landmark inside each stretch that is nearest to its middle, or NaN."""
        if not len(self.landmarks):
            return middle * np.nan
        place = np.searchsorted(self.landmarks, sort_key(rows, middle))
        keys = self.landmarks.take([place - 1, place], mode="clip")
        t = np.where((keys.real == rows) & (a < keys.imag) & (keys.imag < b), keys.imag, np.nan)
        return np.where(np.isnan(t[0]) | (t[1] - middle < middle - t[0]), t[1], t[0])


class Integral:
    """The integrals of f * weight, or of the weight alone, for jobs on these rows."""

    def __init__(self, weight: Weight, rows: Reals, f: RowFunction | None) -> None:
        self.weight, self.rows, self.f = weight, rows, f
        self.spent = np.zeros(len(rows))
        self.made: list[Columns] | None = None  # if a list, it collects the new panels
        self.count = 0  # of the panels made

    def described(self, result: Columns, pieces: Columns, jobs: Reals, kind: Reals) -> Columns:
        result.job, result.a, result.b, result.mass = jobs, pieces.a, pieces.b, pieces.mass
        result.kind = np.broadcast_to(kind, jobs.shape).astype(np.int8)
        result.noise, result.settled = np.zeros(len(jobs)), result.kind >= TERMS
        result.source = np.zeros(len(jobs), dtype=int)
        return result

    def of_panels(self, panels: Columns, jobs: Reals) -> Columns:
        result = panel_estimates(panels, self.f, jobs, self.weight.axis.whole)
        return self.described(result, panels, jobs, np.where(panels.direct, TERMS, PANEL))

    def of_tips(self, tips: Columns, jobs: Reals) -> Columns:
        return self.described(tip_estimates(tips, self.f, jobs), tips, jobs, TIP)

    def of_gaps(self, gaps: Columns, jobs: Reals) -> Columns:
        zeros = np.zeros(len(jobs))
        result = Columns(value=zeros, size=zeros, error=gaps.bound, left=zeros, right=zeros)
        if self.f:
            largest = abs(self.f(np.array([gaps.a, gaps.b]), jobs)).max(axis=0)
            result.error = gaps.bound * np.fmin(largest, LARGEST)
            result.largest = result.unknown = result.above = result.below = zeros
        return self.described(result, Columns(a=gaps.a, b=gaps.b, mass=zeros), jobs, GAP)

    def cover(self, jobs: Reals, a: Reals, b: Reals) -> Columns:
        """Estimates from new panels on these stretches. `stretch` says which each belongs to."""
        stretch = np.arange(len(jobs))
        if self.weight.axis.whole:
            stretch, a, b = in_sums(a, b)
        jobs, parts = jobs[stretch], []
        for start in range(0, max(len(jobs), 1), PANELS_AT_ONCE):
            part = slice(start, start + PANELS_AT_ONCE)
            panels = self.weight.panels(self.rows[jobs[part]], a[part], b[part])
            parts.append(self.of_panels(panels, jobs[part]))
            if self.made is not None:
                self.made.append(panels)
        estimates = joined(parts)
        estimates.stretch, estimates.source = stretch, self.count + np.arange(len(jobs))
        self.count += len(jobs)
        self.spent += (DEGREE + 1) * np.bincount(jobs, minlength=len(self.rows))
        return estimates

    def divide(self, old: Columns) -> Columns:
        """Better estimates for the same stretches; where there are none, the same ones, settled."""
        rows = self.rows[old.job]
        old.error = np.where(self.spent[old.job] > MOST_NODES, np.nan, old.error)
        middle = self.weight.axis.between(old.a, old.b, rows)
        narrow = np.minimum(middle - old.a, old.b - middle) < 8 * ulps(middle)
        old.settled = np.isnan(old.error) | (narrow & (old.kind == PANEL))
        kink = self.weight.nearest_landmark(rows, old.a, middle, old.b)
        cut = np.where(old.kind == GAP, old.b, np.where(np.isnan(kink), middle, kink))
        parent, is_upper = np.nonzero(np.array([~old.settled, ~old.settled & (old.kind != GAP)]).T)
        a, b = np.where(is_upper, (cut[parent], old.b[parent]), (old.a[parent], cut[parent]))
        new = self.cover(old.job[parent], a, b)
        parent = parent[new.stretch]
        # Rounding noise shows in both halves. A jump spoils only one.
        before = np.where(np.isnan(kink), old.error / old.size, np.inf)[parent]
        after = new.error / new.size
        clean = row_sums(parent, ~is_noise(before, after), len(rows))
        new.noise = np.maximum(old.noise[parent], np.where(clean[parent] == 0, after, 0.0))
        return joined([old[old.settled], new])

    def worth_dividing(self, e: Columns, target: Reals = None) -> Reals:
        """The pieces to divide, to bring errors within the tolerance of the size, or a `target`."""
        count = len(self.rows)
        unsettled = ~e.settled & ~(e.error < 3 * e.noise * e.size)
        error = np.where(unsettled, e.error, 0.0)
        size = row_sums(e.job, e.size, count)
        if target is not None:
            size = np.maximum(size / QUANTILE_SPREAD, target)
        goal = max(self.weight.tolerance, 1e-14) * size
        goal += row_sums(e.job, np.where(unsettled, 0.0, e.error), count) + 1e-310
        worst = row_maxima(e.job, error, count)
        threshold = np.where(worst < goal, worst / 8, np.maximum(goal, worst / 100) / 2)
        threshold[~(row_sums(e.job, error, count) > goal)] = np.nan
        return unsettled & (error >= threshold[e.job])

    def refine(self, estimates: Columns) -> Columns:
        finished = []
        while (chosen := self.worth_dividing(estimates)).any():
            busy = np.unique(estimates.job[chosen])
            going = np.isin(estimates.job, busy, kind="table")
            if np.count_nonzero(going) > PIECES_AT_ONCE and len(busy) > 1:
                first = estimates.job < busy[len(busy) // 2]
                finished.append(self.refine(estimates[first]))
                estimates = estimates[~first]
                continue
            finished.append(estimates[~going])
            estimates = joined([estimates[going & ~chosen], self.divide(estimates[chosen])])
        return joined([*finished, estimates])

    def total_error(self, estimates: Columns) -> Reals:
        """With that from knowing the place of each jump only to the nearest floats."""
        axis, count = self.weight.axis, len(self.rows)
        error = row_sums(estimates.job, estimates.error, count)
        if axis.whole:
            return error
        solid = np.flatnonzero(estimates.kind != GAP)
        order = solid[distinct_order(estimates.job[solid], estimates.a[solid])]
        job, a, b, left, right, kind = (
            vars(estimates)[name][order] for name in ("job", "a", "b", "left", "right", "kind")
        )
        starts, stops = (
            abs(left) * (a != axis.low[self.rows[job]]),
            abs(right) * (b != axis.high[self.rows[job]]),
        )
        at = np.flatnonzero((job[1:] == job[:-1]) & (a[1:] == b[:-1]))
        starts[at + 1] = abs(left[at + 1] - right[at]) * ((kind[at] != TIP) & (kind[at + 1] != TIP))
        stops[at] = 0.0
        starts += abs(right - left) * (b - a < 64 * ulps(a))  # too narrow for the rule's own error
        moved = np.where(kind == TIP, 0.0, starts * ulps(a) + stops * ulps(b))
        return error + 2 * row_sums(job, moved, count)
