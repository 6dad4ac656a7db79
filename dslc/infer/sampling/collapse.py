"""Before sampling, removes the latents that have a closed form."""

from __future__ import annotations

from dataclasses import replace

from dslc.infer.conditional import conditional
from dslc.infer.joint import Joint
from dslc.infer.sampling.coordinates import informed, parents_first
from dslc.ir import numerics
from dslc.ir.nodes import Expr, Symbol
from dslc.ir.traverse import walk

_MOST_NEW_NODES = 300
_FEW_OUTCOMES = 3


def collapsed(joint: Joint, *, keep_operand: bool = False) -> Joint:
    """Conjugate children and finite states go, which leaves a smoother, smaller posterior."""
    core = informed(joint)
    for symbol in reversed(parents_first(joint if core.latents else core)):
        kept = keep_operand and symbol in joint.operand.free
        if joint.shortcuts and not kept and _is_worth_trying(joint, core, symbol):
            joint = _without(joint, symbol) or joint
    return joint


def _is_worth_trying(joint: Joint, core: Joint, symbol: Symbol) -> bool:
    """An outcome, a lower level or a finite state. Top-level parameters sample well as they are."""
    latent = joint.latents[symbol]
    if latent.listed or any(child not in core.latents for child in joint.children(symbol)):
        return False
    if symbol not in core.latents:
        return len(joint.latents) - len(core.latents) <= _FEW_OUTCOMES
    return bool(joint.random_in(latent.law or latent.domain.node)) or not latent.domain.is_interval


def _without(joint: Joint, symbol: Symbol) -> Joint | None:
    found = conditional(joint, symbol)
    if found is None or numerics.is_numerical(found.marginal.log_mass):
        return None
    rest = replace(found.rest, operand=found.marginal.mean(joint.operand))
    costly = numerics.is_numerical(rest.operand) and not numerics.is_numerical(joint.operand)
    grown = len(_nodes(rest)) > len(_nodes(joint)) + _MOST_NEW_NODES
    return None if costly or grown or rest.needs != joint.needs else rest


def _nodes(joint: Joint) -> set[Expr]:
    return {node for expr in joint.expressions() for node in walk(expr, lambda n: bool(n.free))}
