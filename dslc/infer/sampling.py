"""Averages that are beyond quadrature, by seeded quasi-Monte Carlo importance sampling."""

from __future__ import annotations

from dslc.diagnostics import unsupported
from dslc.infer.joint import Joint
from dslc.ir.nodes import Expr


def sampled(joint: Joint) -> Expr:
    """The mean of the operand. All of the joint's latents are scalars."""
    raise unsupported("an average over more than three dimensions that do not reduce")
