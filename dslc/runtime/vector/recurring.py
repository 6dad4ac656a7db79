"""Locates every one of the edges that recur, for each job of a block."""

from __future__ import annotations

import numpy as np

from dslc.runtime.common.phases import (
    BESIDE,
    MOST_PHASE_POINTS,
    MOST_PHASE_SPLITS,
    PHASE_STEP,
    Recurring,
)
from dslc.runtime.vector.axis import Axis
from dslc.runtime.vector.batch import Columns, RowFunction, counted, joined, row_sums, with_points
from dslc.runtime.vector.rows import Reals
from dslc.runtime.vector.survey import locate_edges

JOBS_AT_ONCE = 32  # each may need very many points


def follow_phases(
    phases: RowFunction, axis: Axis, jobs: Reals, t: Reals, failed: Reals
) -> tuple[Reals, Reals]:
    """These points, and enough between them that no phase turns far from one to the next."""
    count = 0
    while count < len(t):
        count = len(t)
        turns = np.fmax.reduce(abs(np.diff(phases.several(t, jobs))), initial=0.0) / PHASE_STEP
        turns = np.minimum(turns, np.diff(t)) if axis.whole else turns
        turns[jobs[1:] != jobs[:-1]] = 0.0
        failed |= row_sums(jobs[1:], np.maximum(turns, 1), len(failed)) > MOST_PHASE_POINTS
        turns[failed[jobs[1:]]] = 0.0
        splits = np.ceil(np.clip(turns, 1, MOST_PHASE_SPLITS)).astype(int)
        at, place = counted(splits - 1)
        inner = axis.rounded(t[at] + (t[at + 1] - t[at]) * (place + 1) / splits[at])
        jobs, t = with_points(jobs, t, jobs[at], inner)
    return jobs, t


def locate_recurring(
    edges: RowFunction, axis: Axis, rows: Reals, points: Columns, start: Reals, stop: Reals
) -> tuple[Columns, Reals]:
    """All of each job's edges from start to stop, and the jobs that have too many."""
    assert isinstance(edges.f, Recurring)
    phases, failed = RowFunction(edges.f.phases, edges.shape, edges.rows), np.zeros(len(rows), bool)
    found = []
    for first in range(0, len(rows), JOBS_AT_ONCE):
        some = np.arange(first, min(first + JOBS_AT_ONCE, len(rows)))
        own = points[np.isin(points.job, some)]
        live = own[(start[own.job] <= own.t) & (own.t <= stop[own.job])]
        ends = Columns(job=np.tile(some, 2), t=np.concatenate([start[some], stop[some]]))
        ends = ends[axis.holds(ends.t, rows[ends.job])]
        dense = follow_phases(
            phases, axis, *with_points(live.job, live.t, ends.job, ends.t), failed
        )
        jobs, t = with_points(own.job, own.t, *dense)
        # One edge may jump or bend where another changes sign, as t - floor(t) does.
        jumps = locate_edges(edges, axis, rows, jobs, t)
        step = np.maximum(BESIDE * abs(jumps.t), axis.whole or 1e-200)
        near = Columns(
            job=np.tile(jumps.job, 2), t=np.concatenate([jumps.t - step, jumps.t + step])
        )
        near = near[axis.holds(near.t, rows[near.job])]
        found.append(locate_edges(edges, axis, rows, *with_points(jobs, t, near.job, near.t)))
    return joined(found), failed
