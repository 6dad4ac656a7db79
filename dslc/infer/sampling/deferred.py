"""A mean that waits for inputs: a weighted sum over draws that are stored in the program."""

from __future__ import annotations

import math

import numpy as np

from dslc.emit.replicates import Floats
from dslc.infer.sampling.batch import Batch
from dslc.infer.sampling.sample import Sample
from dslc.ir import arrays
from dslc.ir.nodes import Add, Expr, Kind, Lambda, Mul, combine, factors_of, product, terms_of
from dslc.ir.stored import sample_mean, stored
from dslc.ir.traverse import rewrite

_COUNTS = (2**14, 2**13, 2**12)
_MOST_NUMBERS = 100_000
_DIGITS = 5  # kept of each draw, beyond those that all draws share
_MEAN_WEIGHT = 10_000  # weights are stored as whole numbers


def deferred_mean(sample: Sample) -> Expr:
    read = len(sample.operand.free.intersection(sample.symbols))
    count = next((n for n in _COUNTS if n * (read + 1) <= _MOST_NUMBERS), _COUNTS[-1])
    points, weights = sample.draws(count)
    values = arrays.tabulate(count, lambda position: _at_draw(sample, points, position))
    return sample_mean(stored(np.rint(weights * count * _MEAN_WEIGHT).tolist()), values)


def _at_draw(sample: Sample, points: Floats, position: Expr) -> Expr:
    """The operand, with each largest part that reads only the draw worked out beforehand."""
    random = frozenset(sample.symbols)

    def column(part: Expr) -> Expr | None:
        if part.shape or part.kind > Kind.REAL or not part.free <= random:
            return None
        values = Batch(part, sample.symbols)(points)
        finite = np.isfinite(values).all()
        return arrays.element(stored(_shortened(values)), position) if finite else None

    def rule(node: Expr) -> Expr | None:
        if node.free.isdisjoint(random):
            return node
        if node.free <= random:
            return column(node) if not isinstance(node, Lambda) else None
        if isinstance(node, Add):
            known = combine(t for t in terms_of(node) if t[1].free and t[1].free <= random)
            if known.free and (found := column(known)):
                return found + rewrite(node - known, rule)
        if isinstance(node, Mul):
            known = product(f for f in factors_of(node) if f[0].free and f[0].free <= random)
            if known.free and (found := column(known)):
                return found * rewrite(node / known, rule)
        return None

    return rewrite(sample.operand, rule)


def _shortened(values: Floats) -> list[float]:
    """Without digits that the sampling error drowns. Values of a few levels stay exact."""
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
    if len(np.unique(values)) < len(values) / 2 or low == high or not (values % 1).any():
        return list(values.tolist())
    digits = _DIGITS + math.ceil(math.log10(1 + abs(middle) / (high - low)))
    least, greatest = float(values.min()), float(values.max())
    return [min(max(float(f"{value:.{digits}g}"), least), greatest) for value in values.tolist()]
