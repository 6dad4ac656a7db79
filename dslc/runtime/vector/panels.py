"""Panels and tips of a batch of measures, and the integral of a function over each.

Panels are `Columns` of `row`, `a`, `b`, their spacing, and `weights` at their nodes. A panel of at
most DEGREE + 1 integers is `direct`: its nodes are those integers.
"""

from __future__ import annotations

import numpy as np

from dslc.runtime.common.quadrature import (
    DEGREE,
    EULER_MACLAURIN,
    NULL_RULES,
    PANEL_NODES,
    PANEL_WEIGHTS,
    SMOOTH_SUM,
    extrapolation_error,
    power_law,
)
from dslc.runtime.vector.axis import Axis
from dslc.runtime.vector.batch import Columns, RowFunction, counted, ulps
from dslc.runtime.vector.rows import Reals

NODE_COLUMN = np.array(PANEL_NODES)[:, None]
PANEL_RULES = np.array([PANEL_WEIGHTS, *NULL_RULES])


def in_sums(a: Reals, b: Reals) -> tuple[Reals, Reals, Reals]:
    """Cut short stretches of integers into direct panels: each one's stretch and its ends."""
    is_short = b - a <= SMOOTH_SUM
    stretch, place = counted(np.where(is_short, np.ceil((b - a) / (DEGREE + 1)), 1).astype(int))
    starts = a[stretch] + place * (DEGREE + 1)
    return (
        stretch,
        starts,
        np.where(is_short[stretch], np.minimum(starts + DEGREE + 1, b[stretch]), b[stretch]),
    )


def panel_nodes(panels: Columns, whole: bool) -> Reals:
    a, b = panels.a, panels.b
    nodes = NODE_COLUMN * (b - a - whole)
    nodes += a
    if whole:
        steps = np.arange(DEGREE + 1.0)[:, None]
        return np.where(panels.direct, np.minimum(a + steps, b - 1), np.floor(nodes + 0.5))
    bent = np.flatnonzero(panels.growth)
    anchor = panels.anchor[bent]
    nodes[:, bent] = anchor + (a[bent] - anchor) * np.exp(NODE_COLUMN * panels.growth[bent])
    # Stay on this side of a jump at either end.
    nodes[0] = np.minimum(a + np.maximum(2 * ulps(a), 1e-14 * (nodes[1] - a)), nodes[1])
    nodes[-1] = np.maximum(b - np.maximum(2 * ulps(b), 1e-14 * (b - nodes[-2])), nodes[-2])
    return nodes


def make_panels(
    log_weight: RowFunction, axis: Axis, top: Reals, rows: Reals, a: Reals, b: Reals
) -> Columns:
    anchor, growth = np.zeros((2, len(a))) if axis.whole else axis.spacing(a, b, rows)
    panels = Columns(row=rows, a=a, b=b, anchor=anchor, growth=growth)
    panels.direct = (b - a <= DEGREE + 1) & axis.whole
    # How fast t moves with the panel's own coordinate, at its start.
    panels.length = np.where(
        growth != 0, (a - anchor) * growth, np.where(panels.direct, 1, b - a - axis.whole)
    )
    logs = log_weight(panel_nodes(panels, axis.whole), rows)
    panels.failures = np.zeros(len(a), dtype=int)
    if not logs.max(initial=0.0) < np.inf:
        panels.failures = (~(logs < np.inf)).sum(axis=0)
        logs[~(logs < np.inf)] = -np.inf
    logs -= top[rows]
    logs += np.log(panels.length) + NODE_COLUMN * growth if growth.any() else np.log(panels.length)
    panels.weights = np.exp(logs, out=logs)
    if axis.whole:
        panels.weights[(np.arange(DEGREE + 1)[:, None] >= b - a)] = 0.0
    own = panel_integrals(panels, panels.weights, axis.whole)
    panels.mass, panels.error, panels.left, panels.right = own.value, own.error, own.left, own.right
    return panels


def resampled(panels: Columns, values: Reals, whole: bool) -> Reals:
    """Interpolate from the nodes as they were rounded to the nodes as they were meant."""
    nodes, bent = panel_nodes(panels, whole), panels.growth != 0
    ratios = (nodes - panels.anchor) / (
        (panels.a - panels.anchor) * np.exp(NODE_COLUMN * panels.growth)
    )
    actual = np.where(
        bent, NODE_COLUMN + np.log(ratios) / panels.growth, (nodes - panels.a) / panels.length
    )
    given = np.where(bent, values * ratios, values)
    barycentric = np.ones(values.shape)
    for i in range(DEGREE + 1):
        differences = actual - actual[i]
        differences[i] = 1.0
        barycentric /= differences
    result = np.empty(values.shape)
    for i, ideal in enumerate(PANEL_NODES):
        terms = barycentric / (ideal - actual)
        result[i] = (terms / terms.sum(axis=0) * given).sum(axis=0)
    moved = abs(actual - NODE_COLUMN)
    return np.where((moved > 1e-17) & (moved.max(axis=0) <= 2e-3), result, given)


def at_ideal_nodes(panels: Columns, values: Reals, whole: bool) -> tuple[Reals, Reals, Reals]:
    """The values, cured of the rounding of their nodes where that shows; their rules and size."""
    rules, size = PANEL_RULES @ values, PANEL_RULES[0] @ abs(values)
    if whole:
        blurred = np.flatnonzero(~panels.direct)
    else:
        error = abs(rules[1:]).sum(axis=0)
        shortest = panels.length * np.exp(np.minimum(panels.growth, 0.0))
        spacing = ulps(np.where(panels.growth < 0, panels.b, panels.a)) / shortest
        blurred = np.flatnonzero((error > 1e-12 * size) & (error < 1e4 * size * spacing))
        some = panels[blurred]
        lengths = some.length * np.exp(NODE_COLUMN * some.growth)
        effect = abs(values[:, blurred]) * ulps(panel_nodes(some, whole)) / lengths
        blurred = blurred[error[blurred] < 20 * effect.max(axis=0)]
    if len(blurred):
        values = values.copy()
        values[:, blurred] = resampled(panels[blurred], values[:, blurred], whole)
        rules[:, blurred] = PANEL_RULES @ values[:, blurred]
    return values, rules, size


def panel_integrals(panels: Columns, values: Reals, whole: bool) -> Columns:
    """Each panel's integral, that of its size, its error, and the integrand at its two ends."""
    values, rules, size = at_ideal_nodes(panels, values, whole)
    value, error = rules[0], abs(rules[1:]).sum(axis=0)
    if whole:
        first, third = np.array(EULER_MACLAURIN) @ values
        width = panels.length
        value = value + (values[0] + values[-1]) / (2 * width)
        value += (first / 12 - third / (720 * width**2)) / width**2
        sums = values.sum(axis=0), abs(values).sum(axis=0), np.zeros(len(size))
        value, size, error = np.where(panels.direct, sums, (value, size, error))
    # A few failures may be single points, which dividing the panel steps around.
    hopeless = panels.direct | (panels.failures > 3)
    error = np.where(panels.failures > 0, np.where(hopeless, np.nan, np.inf), error)
    left, right = values[0] / panels.length, values[-1] / panels.length * np.exp(-panels.growth)
    return Columns(value=value, size=size, error=error, left=left, right=right)


def set_aside(result: Columns, values: Reals, masses: Reals) -> None:
    """Note the mass on which f is NaN, +inf and -inf."""
    kinds = np.isnan(values), values == np.inf, values == -np.inf
    result.unknown, result.above, result.below = ((masses * kind).sum(axis=0) for kind in kinds)


def panel_estimates(panels: Columns, f: RowFunction | None, jobs: Reals, whole: bool) -> Columns:
    """The integral of f * weight over each panel, or of the weight alone."""
    zeros = np.zeros(len(jobs))
    if f is None:
        result = Columns(value=panels.mass, size=abs(panels.mass), error=panels.error)
        result.left, result.right = panels.left, panels.right
        return result
    nodes = panel_nodes(panels, whole)
    values = f(nodes, jobs)
    if not panels.weights.all():
        values[panels.weights == 0] = 0.0
    largest = abs(values).max(axis=0)
    finite = values if np.isfinite(largest).all() else np.where(np.isfinite(values), values, 0.0)
    result = panel_integrals(panels, finite * panels.weights, whole)
    result.largest, result.unknown, result.above, result.below = largest, zeros, zeros, zeros
    if finite is not values:
        result.largest = abs(finite).max(axis=0)
        set_aside(
            result, values, panels.weights * np.where(panels.direct, 1.0, PANEL_RULES[0][:, None])
        )
        # A pole has no mass, and dividing the panel steps around it.
        places = np.where(np.isinf(values), nodes, np.nan)
        pole = (np.fmin.reduce(places) == np.fmax.reduce(places)) & ~panels.direct
        result.error[pole] += (result.above + result.below)[pole] * 1e300
        result.above[pole] = result.below[pole] = 0.0
    return result


def make_tips(
    log_weight: RowFunction, axis: Axis, top: Reals, rows: Reals, start: Reals, end: Reals
) -> Columns:
    """All that lies beyond the outermost samples, extrapolated as a power of the distance."""
    anchor = axis.anchor_for(end, rows)
    offset, inward = start - anchor, np.where(np.isfinite(end), 1.0, -1.0)
    extreme = (abs(offset) > 1e60) | ((abs(offset) < 1e-290) & (end == 0))
    ratio = np.where(extreme, 2.0**16, 4.0)
    nodes = anchor + offset * ratio ** (np.arange(4)[:, None] * inward)
    usable = axis.holds(nodes, rows).all(axis=0) & (offset != 0)
    nodes = axis.rounded(np.where(usable, nodes, start))
    logs = log_weight(nodes, rows) + np.log(abs(nodes - anchor))
    usable &= np.isfinite(logs.sum(axis=0))
    step = np.log(ratio)
    decay, inner, bend = power_law(logs, ratio, step)
    blur = 1e-9 + 1e-15 * abs(logs[0])
    fits = usable & (decay > blur) & (abs(bend) < 1)
    mass = np.exp(logs[0] - top[rows] - bend / (1 + decay)) / decay
    error = mass * (extrapolation_error(decay - inner, decay, step) + bend**2)
    # With no power law to follow, a tip has to be negligible even if it decays very slowly.
    error = np.where(fits, error, np.where(offset != 0, 1e9 * np.exp(logs[0] - top[rows]), np.inf))
    rising = logs[1] - logs[0] <= np.minimum(blur, logs[2] - logs[1] + 1e-3 + blur)
    at_limit = (start == axis.first[rows]) | (start == axis.last[rows]) | (logs[0] > 700)
    at_limit |= (abs(offset) <= 1e-15) | (abs(offset) >= 1e15)
    tips = Columns(row=rows, a=np.minimum(start, end), b=np.maximum(start, end), nodes=nodes)
    tips.anchor, tips.offset, tips.inward, tips.step = anchor, offset, inward, step
    tips.mass = np.where(fits, mass, np.where(usable & rising & at_limit, np.inf, 0.0))
    tips.decay, tips.error = np.where(fits, decay, 1.0), error
    kept: Columns = tips[(tips.mass != 0) | (tips.error != 0)]
    return kept


def tip_estimates(tips: Columns, f: RowFunction | None, jobs: Reals) -> Columns:
    """The same as for panels, taking f for a constant plus a power or a logarithm."""
    zeros = np.zeros(len(jobs))
    result = Columns(value=tips.mass, size=tips.mass, error=tips.error, left=zeros, right=zeros)
    if f is None:
        return result
    values = f(tips.nodes, jobs)
    total = values.sum(axis=0, keepdims=True)
    set_aside(result, total, tips.mass)
    values = np.where(np.isfinite(total), values, 0.0)
    result.largest = unit = abs(values).max(axis=0)
    values, mass = values / np.where(unit > 0, unit, 1.0), tips.mass * unit
    changes = values[:-1] - values[1:]
    spread = abs(changes).sum(axis=0)
    moving = (spread > 1e-11 * abs(values[0])) & (
        (changes > 0).all(axis=0) | (changes < 0).all(axis=0)
    )
    rate, inner = np.log(changes[1:] / changes[:-1]) / tips.step
    decay = tips.decay + rate
    slope = changes[0] * np.where(rate != 0, rate / np.expm1(rate * tips.step), 1 / tips.step)
    drift = abs(rate - inner) + tips.decay * tips.error / np.where(tips.mass > 0, tips.mass, 1.0)
    error = abs(slope) / decay * extrapolation_error(drift, decay, tips.step)
    steady = (rate < inner + 1e-3) & (mass * spread > 1e-30)
    cases = [~moving, decay > 1e-9, steady]
    mean = values[0] + np.select(cases, [0.0, slope / decay, changes[0] * np.inf], 0.0)
    error = np.select(cases, [spread, error, 0.0], 1e9 * spread)
    result.value, result.size = mass * mean, mass * abs(mean)
    result.error = mass * error + tips.error * unit * abs(mean)
    return result
