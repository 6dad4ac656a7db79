"""Means and quantiles that can be computed now, from as many draws as they need."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from dslc.diagnostics import SolveError
from dslc.emit import replicates
from dslc.emit.accuracy import Estimate
from dslc.emit.replicates import FEW_DRAWS, UNSEEN_DRAWS, Floats, effective_size
from dslc.infer.sampling.batch import Batch
from dslc.infer.sampling.importance import FEWEST_DRAWS
from dslc.infer.sampling.sample import Sample
from dslc.ir.functions import inexact
from dslc.ir.interval import Interval
from dslc.ir.logic import at_most, equal, less
from dslc.ir.nodes import FALSE, TRUE, Call, Lambda
from dslc.ir.traverse import calls, replace, walk
from dslc.limits import MAX_WORK, SAMPLING_TOLERANCE

_MOST_DRAWS = 2**20
_MOST_NUMBERS = 2**23
_AFFORDABLE_WORK = 6e8
_SLOW_DRAWS = 2**12
_MAX_EVENTS = 24


def _counts(sample: Sample, operand: Batch) -> Iterator[int]:
    """Growing numbers of draws, as far as time and memory allow."""
    work = sample.work + operand.work
    count = FEWEST_DRAWS if operand.work * FEWEST_DRAWS < _AFFORDABLE_WORK else _SLOW_DRAWS
    if work * count > MAX_WORK:
        raise replicates.unreliable("what is averaged takes too long to evaluate at enough draws")
    most = min(_MOST_DRAWS, _MOST_NUMBERS / len(sample.symbols), _AFFORDABLE_WORK / work)
    yield count
    while count * 2 <= most:
        count *= 4 if count * 4 <= most else 2
        yield count


def mean(sample: Sample, bounds: Interval) -> Estimate:
    operand = Batch(sample.operand, sample.symbols)
    found: Estimate | SolveError
    for count in _counts(sample, operand):
        points, weights = sample.draws(count)
        values = operand(points)
        try:
            found = replicates.mean_of(weights, values, bounds)
        except SolveError as refusal:
            found = refusal  # more draws may show a lighter tail
            continue
        size = (weights * np.abs(values)).sum()
        unseen = 0.0 if bounds.bounded else _unseen(sample, points, weights)
        found = found._replace(error=found.error + unseen)
        if found.error <= SAMPLING_TOLERANCE * size:
            break
        if unseen > size:
            found = replicates.too_rare()
    if isinstance(found, SolveError):
        raise found
    return found._replace(error=found.error + _inherited(sample, points, weights, values))


def _unseen(sample: Sample, points: Floats, weights: Floats) -> float:
    """What the operand's conditions could add, where the draws all but never flip them."""
    nodes = walk(sample.operand, lambda node: bool(node.free) and not isinstance(node, Lambda))
    events = (n for n in nodes if isinstance(n, Call) and n.op in (less, at_most, equal))
    error, some = 0.0, points[:, :: len(weights) // 256]
    for event in islice((event for event in events if not event.height), _MAX_EVENTS):
        holds = Batch(event, sample.symbols)(points) == 1
        if min(effective_size(weights * holds), effective_size(weights * ~holds)) < FEW_DRAWS:
            then, otherwise = (
                Batch(replace(sample.operand, {event: truth}), sample.symbols)(some)
                for truth in (TRUE, FALSE)
            )
            stakes = np.nan_to_num(np.abs(then - otherwise), posinf=0).mean()
            error += float(stakes) * UNSEEN_DRAWS / effective_size(weights)
    return error


def _inherited(sample: Sample, points: Floats, weights: Floats, values: Floats) -> float:
    """The effect of the errors of sampled numbers inside the operand."""
    error = 0.0
    for node in calls(sample.operand, inexact):
        if node.args[1].bounds.high > 1e-7 * node.args[0].bounds.magnitude().high:
            moved = replace(sample.operand, {node: node.args[0] + node.args[1]})
            error += abs(np.nansum(weights * (Batch(moved, sample.symbols)(points) - values)))
    return error


def quantile(sample: Sample, level: float) -> Estimate:
    """Its error is how far it moves when the level moves by the error of the cdf there."""
    operand = Batch(sample.operand, sample.symbols)
    found = None
    for count in _counts(sample, operand):
        points, weights = sample.draws(count)
        values = operand(points)
        if np.isnan(values).any():
            raise SolveError("undefined-value", "the value is undefined at some draws")
        if min(level, 1 - level) * effective_size(weights) < FEW_DRAWS:
            continue
        order = values.argsort(kind="stable")
        ordered, reached = values[order], weights[order].cumsum()[:-1]
        value = ordered[reached.searchsorted(level)]
        slack = max(
            replicates.mean_of(weights, below, Interval(0, 1)).error
            for below in (values <= value, values < value)
        )
        low, high = ordered[reached.searchsorted([level - slack, level + slack])]
        found = Estimate(float(value), float(max(high - value, value - low)) if low < high else 0)
        if found.error <= SAMPLING_TOLERANCE * abs(value):
            break
    if found is None:
        raise replicates.too_rare()
    return found
