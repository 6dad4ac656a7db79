"""Finds where each row's weight lives: its peaks, its cliffs, and the edges that are announced.

Samples are `Columns` of `row`, `t`, `height` and `peak`, sorted by row and t. A height is the log
weight per unit of log distance from the ends, so that a density that is unbounded at an end still
has a peak. It is NaN where the weight cannot be computed.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from dslc.runtime.common.quadrature import (
    CLIMB_STEPS,
    CUT_DEPTHS,
    LARGEST_LOG,
    MOST_PEAKS,
    OVERFLOW_ZONE,
    SHOULDER_ROUNDS,
    SURVEY_ROUNDS,
    is_summit,
)
from dslc.runtime.vector.axis import Axis
from dslc.runtime.vector.batch import (
    Columns,
    RowFunction,
    counted,
    distinct_order,
    joined,
    run_ends,
    run_starts,
    sort_key,
)
from dslc.runtime.vector.roots import close_bracket
from dslc.runtime.vector.rows import Reals


def climb(
    height: Callable[[Reals, Reals], Reals], axis: Axis, samples: Columns, at: Reals, limit: float
) -> tuple[Reals, Reals]:
    """The tops of the peaks at these samples, to within `limit` in height, and their widths."""
    s = Columns(item=at, place=np.arange(len(at)), row=samples.row[at])
    s.a, s.m, s.b = (samples.t[at + i] for i in (-1, 0, 1))
    s.ha, s.hm, s.hb = (samples.height[at + i] for i in (-1, 0, 1))
    tops, widths = s.m.copy(), (s.b - s.a) / 2
    for _ in range(CLIMB_STEPS):
        s = s[~is_summit(s.hm - s.ha, s.hm - s.hb, s.m - s.a, s.b - s.m, limit) & (s.hm < np.inf)]
        before = s.m - s.a > s.b - s.m
        s.t = axis.between(np.where(before, s.a, s.m), np.where(before, s.m, s.b), s.row)
        room = (s.t != s.a) & (s.t != s.m) & (s.t != s.b)
        s = s if room.all() else s[room]
        if not len(s.t):
            break
        value = height(s.t, s.item)
        s.m, s.hm, t, value = np.where(
            value > s.hm, (s.t, value, s.m, s.hm), (s.m, s.hm, s.t, value)
        )
        s.a, s.ha, s.b, s.hb = np.where(t < s.m, (t, value, s.b, s.hb), (s.a, s.ha, t, value))
        tops[s.place], widths[s.place] = s.m, (s.b - s.a) / 2
    return tops, widths


def locate_edges(edges: RowFunction, axis: Axis, rows: Reals, jobs: Reals, t: Reals) -> Columns:
    """Where any value of `edges` changes sign between points, sorted by `job` and `t`.

    `edges` is called on `jobs`, and `rows[job]` is a job's row of the axis.
    """
    table = edges.several(t, jobs)
    which, at = np.nonzero(~np.isnan(table))
    s = Columns(lane=which * len(rows) + jobs[at], row=rows[jobs[at]], t=t[at], e=table[which, at])

    def edge(t: Reals, lanes: Reals) -> Reals:
        return edges.several(t, lanes % len(rows))[lanes // len(rows), np.arange(len(t))]

    # A dip towards zero may hide two changes.
    left, right = s.e[:-2] / s.e[1:-1], s.e[2:] / s.e[1:-1]
    dips = (left > 1) & (right >= 1) & (np.maximum(left, right) > 1 + 1e-9)
    dips = 1 + np.flatnonzero(dips & (s.lane[:-2] == s.lane[2:]) & (s.e[1:-1] != 0))
    if len(dips):
        found = [s]

        def closeness(t: Reals, items: Reals) -> Reals:
            found.append(
                Columns(lane=s.lane[items], row=s.row[items], t=t, e=edge(t, s.lane[items]))
            )
            return -np.log(np.maximum(found[-1].e * np.sign(s.e[items]), 0.0))

        climb(closeness, axis, Columns(row=s.row, t=s.t, height=-np.log(abs(s.e))), dips, 0.1)
        s = joined(found)
        s = s[~np.isnan(s.e)]
        s = s[distinct_order(s.lane, s.t)]
    a = np.flatnonzero((s.lane[1:] == s.lane[:-1]) & (np.sign(s.e[1:]) != np.sign(s.e[:-1])))
    a, b = np.where(s.e[a] == 0, (a + 1, a), (a, a + 1))
    sign, lanes = -np.sign(s.e[a]), s.lane[a]
    jumps = close_bracket(
        lambda t, i: sign[i] * edge(t, lanes[i]),
        *(s.t[a], s.t[b], sign * s.e[a], sign * s.e[b], axis.whole),
    )
    result = Columns(job=lanes % len(rows), t=jumps)[~np.isnan(jumps)]
    ordered: Columns = result[distinct_order(result.job, result.t)]
    return ordered


class Survey:
    """Samples of a log weight, dense enough that it has no peak between two of them."""

    def __init__(self, log_weight: RowFunction, axis: Axis) -> None:
        self.log_weight, self.axis = log_weight, axis
        self.top = np.full(len(axis.low), -np.inf)
        self.fresh: list[Columns] = []  # samples that are not yet merged with the others

    def height(self, t: Reals, rows: Reals) -> Reals:
        height = self.log_weight(t, rows) + self.axis.log_stretch(t, rows)
        if np.isinf(height).any():
            height[(height == np.inf) | ((height == -np.inf) & (abs(t) > OVERFLOW_ZONE))] = np.nan
        np.maximum.at(self.top, rows, np.fmax(height, -np.inf))
        self.fresh.append(Columns(row=rows, t=t, height=height, peak=np.zeros(len(t), dtype=bool)))
        return height

    def merged(self, samples: Columns) -> Columns:
        if self.fresh:
            samples = joined([samples, *self.fresh])
            samples, self.fresh = samples[distinct_order(samples.row, samples.t)], []
        return samples

    def explore(self, rows: Reals, t: Reals) -> Columns:
        """Sample these sorted points, and then wherever they hint at more mass.

        Samples without a height are left out, as are all those of a row with too many peaks.
        """
        count = len(self.top)
        self.height(t, rows)
        samples, finished = self.fresh.pop(), []
        peaks = np.zeros(count, dtype=int)
        for turn in range(SURVEY_ROUNDS):
            known = samples
            if not np.isfinite(samples.height).all():
                self.trace_cliffs(samples)
                samples = self.merged(samples)
                known = samples[~np.isnan(samples.height)]
            climbed, tops = self.climb_peaks(known)
            peaks += np.bincount(climbed, minlength=count)
            busy = np.bincount(climbed, minlength=count) > 0
            if turn < SHOULDER_ROUNDS:
                busy[self.halve(known, self.shoulders(known, ~busy))] = True
            if turn < 3 and (self.top[self.axis.is_long] == -np.inf).any():
                blank = (self.top[samples.row] == -np.inf) & ~run_ends(samples.row)
                busy[self.halve(samples, np.flatnonzero(blank))] = True
            if not busy.any():
                finished.append(known)
                break
            finished.append(known[~busy[known.row]])
            samples = self.merged(samples)
            samples.peak[
                np.searchsorted(sort_key(samples.row, samples.t), sort_key(climbed, tops))
            ] = True
            going = (busy & (peaks <= np.where(abs(self.top) < LARGEST_LOG, MOST_PEAKS, 16)))[
                samples.row
            ]
            samples = samples if going.all() else samples[going]
        filled = [part for part in finished if len(part.t)] or finished[:1]
        samples = joined(filled)
        return samples if len(filled) == 1 else samples[np.argsort(samples.row, kind="stable")]

    def halve(self, samples: Columns, gaps: Reals) -> Reals:
        """Sample the middle of the gap after each of these samples, and return its row."""
        rows = samples.row[gaps]
        if len(gaps):
            self.height(self.axis.between(samples.t[gaps], samples.t[gaps + 1], rows), rows)
        return rows

    def trace_cliffs(self, samples: Columns) -> None:
        """Find where a weight that still matters turns zero or unknown."""
        finite = np.isfinite(samples.height)
        at = np.flatnonzero((finite[1:] != finite[:-1]) & (samples.row[1:] == samples.row[:-1]))
        s = Columns(row=samples.row[at], a=samples.t[at], b=samples.t[at + 1], falls=finite[at])
        s.height = samples.height[at + ~finite[at]]
        for _ in range(CLIMB_STEPS):
            s.t = self.axis.between(s.a, s.b, s.row)
            s = s[(s.t != s.a) & (s.t != s.b) & (s.height >= self.top[s.row] - CUT_DEPTHS[-1])]
            if not len(s.t):
                return
            height = self.height(s.t, s.row)
            s.a, s.b = np.where(np.isfinite(height) == s.falls, (s.t, s.b), (s.a, s.t))
            s.height = np.where(np.isfinite(height), height, s.height)

    def climb_peaks(self, samples: Columns) -> tuple[Reals, Reals]:
        """Climb each new peak and sample at growing distances around it. Returns rows and tops."""
        height, row = samples.height, samples.row
        at = 1 + np.flatnonzero((height[:-2] < height[1:-1]) & (height[1:-1] >= height[2:]))
        rise = height[at] - np.minimum(height[at - 1], height[at + 1])
        clear = (height[at] >= self.top[row[at]]) | (rise >= 1e-3 + 1e-12 * abs(height[at]))
        at = at[clear & (row[at - 1] == row[at + 1]) & ~samples.peak[at]]
        rows, tops = row[at], samples.t[at]
        if len(at):
            tops, widths = climb(lambda t, i: self.height(t, row[i]), self.axis, samples, at, 3.0)
            steps = np.ceil(np.log2(np.maximum(abs(tops) / widths, 200)) / 2).astype(int)
            peak, step = counted(2 * steps)
            step -= steps[peak]
            t = tops[peak] + np.copysign(np.ldexp(widths[peak], 2 * abs(step + (step >= 0))), step)
            inside = self.axis.holds(t, rows[peak])
            self.height(self.axis.rounded(t[inside]), rows[peak][inside])
        return rows, tops

    def shoulders(self, samples: Columns, rows: Reals) -> Reals:
        """The gaps where the fall from a peak slackens and resumes, as past a hidden one."""
        if not rows[samples.row].any():
            return np.zeros(0, dtype=int)
        depths = np.sqrt(self.top[samples.row] - samples.height)  # straight for a Gaussian
        slopes = np.diff(depths) / np.diff(samples.t)
        slopes[samples.row[1:] != samples.row[:-1]] = np.nan
        at = 1 + np.flatnonzero((slopes[:-2] / slopes[1:-1] > 1) & (slopes[2:] / slopes[1:-1] > 1))
        before = np.fmax(slopes[at - 1] / slopes[at], slopes[np.maximum(at - 2, 0)] / slopes[at])
        after = np.fmax(slopes[at + 1] / slopes[at], slopes.take(at + 2, mode="clip") / slopes[at])
        clear = (abs(depths[at + 1] - depths[at]) > 1e-6 * depths[at]) & (depths[at] > 2)
        at = at[clear & (np.minimum(before, after) > 1.3) & rows[samples.row[at]]]
        return np.unique([at - 1, at, at + 1])

    def cuts(self, samples: Columns, announced: Columns) -> Columns:
        """Where panels should end: at peaks, at set depths, and at every sample below those."""
        row, t = samples.row, samples.t
        depths = self.top[row] - samples.height
        first, last = run_starts(row), run_ends(row)
        for depth in CUT_DEPTHS:
            deep = depths >= depth
            at = np.flatnonzero((deep[1:] != deep[:-1]) & ~first[1:])
            at = at[depths[at] + depths[at + 1] < np.inf]
            p, q = np.sqrt(depths[at]), np.sqrt(depths[at + 1])
            self.height(
                self.axis.between(t[at], t[at + 1], row[at], (depth**0.5 - p) / (q - p)), row[at]
            )
        start, stop = np.full((2, len(self.top)), np.nan)
        start[row[first]], stop[row[last]] = t[first], t[last]
        inside = announced[
            (start[announced.row] < announced.t) & (announced.t < stop[announced.row])
        ]
        self.height(inside.t, inside.row)
        return self.merged(samples[(depths >= CUT_DEPTHS[-1]) | samples.peak | first | last])
