"""Averages that are beyond quadrature, by seeded quasi-Monte Carlo importance sampling."""

from __future__ import annotations

from dslc.infer.joint import Joint
from dslc.infer.reductions import as_functions
from dslc.infer.sampling import estimates
from dslc.infer.sampling.collapse import collapsed
from dslc.infer.sampling.deferred import deferred_mean
from dslc.infer.sampling.sample import Sample
from dslc.ir.functions import inexact
from dslc.ir.nodes import Const, Expr


def sampled(joint: Joint) -> Expr:
    """The mean of the operand. All of the joint's latents are scalars. Raises SolveError."""
    sample = Sample.of(collapsed(as_functions(joint)))
    if sample.operand.free.isdisjoint(sample.symbols):
        return sample.operand
    if not sample.is_closed:
        return deferred_mean(sample)
    return inexact(*estimates.mean(sample, joint.operand.bounds))


def sampled_quantile(joint: Joint, level: Const) -> Expr | None:
    """A quantile of the operand; None if that waits for inputs."""
    sample = Sample.of(collapsed(as_functions(joint), keep_operand=True))
    return inexact(*estimates.quantile(sample, float(level.value))) if sample.is_closed else None
