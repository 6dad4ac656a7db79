"""Sees early that a joint is beyond quadrature, which saves trying every order."""

from __future__ import annotations

from dslc.distributions import law_of
from dslc.infer.joint import Joint
from dslc.infer.laws import domain_of, is_plain
from dslc.ir.nodes import Add, Call, Symbol
from dslc.ir.traverse import walk

_MOST_COEFFICIENTS = 3


def is_tangled(joint: Joint) -> bool:
    """Whether the evidence loops over a curved function of a long linear predictor."""
    continuous = {
        symbol
        for symbol, (law, domain, *_) in joint.latents.items()
        if not symbol.shape
        and is_plain(law)
        and (domain_of(law_of(law)) if law else domain).is_interval
    }

    def coefficients(predictor: Add, positions: frozenset[Symbol]) -> int:
        varying = [term for term in predictor.args if term.free & positions]
        return min(len(varying), len({s for term in varying for s in term.free & continuous}))

    return any(
        isinstance(arg, Add) and coefficients(arg, arg.free - weight.free) > _MOST_COEFFICIENTS
        for weight in joint.weights
        for node in walk(weight, lambda node: len(node.free & continuous) > _MOST_COEFFICIENTS)
        if isinstance(node, Call) and node.op.evaluate
        for arg in node.args
    )
