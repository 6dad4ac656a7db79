"""Averages that are beyond quadrature, by seeded quasi-Monte Carlo importance sampling."""

from __future__ import annotations

import math

from dslc.infer.joint import Joint
from dslc.infer.reductions import as_functions, scalarized
from dslc.infer.sampling import estimates
from dslc.infer.sampling.collapse import collapsed
from dslc.infer.sampling.deferred import deferred_mean
from dslc.infer.sampling.sample import Sample
from dslc.ir.functions import inexact
from dslc.ir.nodes import Const, Expr
from dslc.ir.numerics import is_numerical
from dslc.limits import MAX_SAMPLED_PARAMETERS


def sampled(joint: Joint) -> Expr:
    """The mean of the operand. Raises SolveError."""
    sample = Sample.of(collapsed(_scalars(joint)))
    if sample.operand.free.isdisjoint(sample.symbols):
        return sample.operand
    if not sample.is_closed:
        return deferred_mean(sample)
    return inexact(*estimates.mean(sample, joint.operand.bounds))


def _scalars(joint: Joint) -> Joint:
    """One more coordinate costs far less than one more integral at every draw."""
    reduced = scalarized(joint)
    size = sum(math.prod(size.bounds.high for size in symbol.shape) for symbol in joint.latents)
    if any(map(is_numerical, reduced.weights)) and size <= MAX_SAMPLED_PARAMETERS:
        reduced = scalarized(joint, plates=False)
    return as_functions(reduced)


def sampled_quantile(joint: Joint, level: Const) -> Expr | None:
    """A quantile of the operand; None if that waits for inputs."""
    sample = Sample.of(collapsed(_scalars(joint), keep_operand=True))
    return inexact(*estimates.quantile(sample, float(level.value))) if sample.is_closed else None
