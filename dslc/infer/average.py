"""Expectations, by removing one variable at a time in the cheapest order."""

from __future__ import annotations

from typing import NamedTuple

from dslc.diagnostics import unsupported
from dslc.infer.conditional import conditional
from dslc.infer.elimination import eliminated
from dslc.infer.joint import Joint
from dslc.infer.laws import is_plain
from dslc.infer.marginal import Marginal
from dslc.infer.reductions import TooManyDimensions, as_functions, by_winner, scalarized, simplified
from dslc.infer.vanishing import is_possible
from dslc.ir.algebra import tidy
from dslc.ir.functions import exp
from dslc.ir.logic import both, required, where
from dslc.ir.nodes import INF, ONE, TRUE, ZERO, Expr, Kind, Symbol, add, terms_of


class Average(NamedTuple):
    value: Expr
    possible: Expr = TRUE  # the evidence has some mass
    proper: Expr = TRUE  # and not an infinite one
    methods: frozenset[str] = frozenset()

    def guarded(self, value: Expr | None = None, impossible: str = "impossible-data") -> Expr:
        proper = required(self.proper, value or self.value, "improper-posterior")
        return required(self.possible, proper, impossible)


def average(joint: Joint) -> Average:
    """The mean of the joint's operand."""
    main, possible = _relevant(joint)
    try:
        result = _by_terms(scalarized(main))
    except TooManyDimensions:
        from dslc.infer.sampling import sampled  # needs NumPy

        result = Average(sampled(main), methods=main.methods | {"sampling"})
    return result._replace(possible=both(possible, result.possible))


def _relevant(joint: Joint) -> tuple[Joint, Expr]:
    """The part that bears on the operand, and the condition for the rest to be possible."""
    main, *others = joint.pruned().components()
    risky = [other for other in others if _can_be_impossible(other)]
    return _ready(main), both(*map(_possible, risky))


def _possible(joint: Joint) -> Expr:
    try:
        return _finish(eliminated(scalarized(joint))).possible
    except TooManyDimensions:
        return TRUE  # unchecked, but the answer does not depend on it


def relevant(joint: Joint) -> Joint:
    return _relevant(joint)[0]


def total_mass(joint: Joint) -> Expr:
    """The mass of the part that bears on the operand, which may be infinite."""
    main = _relevant(joint)[0].averaging(ONE)
    try:
        done = eliminated(scalarized(main))
    except TooManyDimensions:
        raise unsupported("a Bayes risk under an improper prior in over three dimensions") from None
    return where(both(*done.needs), where(both(*done.constraints), exp(add(*done.weights)), 0), INF)


def _ready(joint: Joint) -> Joint:
    for latent in joint.latents.values():
        if latent.trouble:
            raise latent.trouble
    return joint


def _can_be_impossible(joint: Joint) -> bool:
    if any(latent.trouble for latent in joint.latents.values()):
        return False
    continuous = [
        s for s in joint.latents if s.kind is Kind.REAL and not joint.latents[s].domain.values
    ]
    if continuous and len(continuous) == len(joint.latents):
        return bool(joint.constraints)
    return bool(joint.constraints) or any(is_possible(w) is not TRUE for w in joint.weights)


def _by_terms(joint: Joint) -> Average:
    """Terms that read different variables are averaged apart, each in its own best order."""
    joint = simplified(joint)
    operands = by_winner(joint)
    if operands is None:
        groups: dict[frozenset[Symbol], Expr] = {}
        for coefficient, term in terms_of(joint.operand):
            key = frozenset(joint.random_in(term))
            groups[key] = groups.get(key, ZERO) + coefficient * term
        if len(joint.latents) < 3 or len(groups.keys() - {frozenset()}) < 2:
            main, possible = _relevant(joint) if len(joint.latents) > 1 else (joint, TRUE)
            result = _finish(eliminated(main))
            return result._replace(possible=both(possible, result.possible))
        operands = list(groups.values())
    parts = [average(joint.averaging(operand)) for operand in operands]
    return Average(
        add(*[part.value for part in parts]),
        both(*[part.possible for part in parts]),
        both(*[part.proper for part in parts]),
        frozenset().union(*[part.methods for part in parts]),
    )


def _finish(joint: Joint) -> Average:
    possible = both(*joint.constraints, *map(is_possible, joint.weights))
    return Average(tidy(joint.operand), possible, both(*joint.needs), joint.methods)


class Posterior(NamedTuple):
    marginal: Marginal
    checks: Average  # its value means nothing


def posterior(joint: Joint, symbol: Symbol) -> Posterior | None:
    """The distribution of one scalar latent, with all the others averaged out."""
    main, possible = _relevant(joint.averaging(symbol))
    if symbol.shape or not _can_keep(main, symbol):
        return None
    try:
        found = conditional(averaged_down_to(main, symbol), symbol)
    except TooManyDimensions:
        return None
    assert found is not None
    checks = _finish(found.rest.averaging(ONE))
    return Posterior(found.marginal, checks._replace(possible=both(possible, checks.possible)))


def _can_keep(joint: Joint, symbol: Symbol) -> bool:
    latent = joint.latents[symbol]
    if symbol not in as_functions(joint).latents:
        return False
    return is_plain(latent.law) or latent.parents.isdisjoint(joint.latents)


def averaged_down_to(joint: Joint, symbol: Symbol) -> Joint:
    """The joint with every latent but one averaged out."""
    return eliminated(scalarized(joint), symbol)
