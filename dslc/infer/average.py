"""Expectations, by removing one variable at a time in the cheapest order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from dslc.infer.conditional import conditional
from dslc.infer.joint import Joint
from dslc.infer.laws import is_plain
from dslc.infer.marginal import Marginal
from dslc.infer.reductions import TooManyDimensions, by_winner, scalarized, simplified
from dslc.infer.vanishing import is_possible
from dslc.ir.algebra import tidy
from dslc.ir.functions import exp
from dslc.ir.logic import both, required, where
from dslc.ir.nodes import INF, ONE, TRUE, ZERO, Expr, Kind, Lambda, Symbol, add, terms_of
from dslc.ir.traverse import mentioning, walk

_EVALUATIONS = {Kind.REAL: 150, Kind.INTEGER: 30}  # typical, for one integral or sum
_MAX_CANDIDATES = 6
_MAX_DIMENSIONS = 3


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
    main = scalarized(main)
    try:
        result = _by_terms(main)
    except TooManyDimensions:
        from dslc.infer.sampling import sampled  # needs NumPy

        result = Average(sampled(main), methods=main.methods | {"sampling"})
    return result._replace(possible=both(possible, result.possible))


def _relevant(joint: Joint) -> tuple[Joint, Expr]:
    """The part that bears on the operand, and the condition for the other evidence to be possible."""
    main, *others = joint.pruned().components()
    risky = [other for other in others if _can_be_impossible(other)]
    return _ready(main), both(
        *[_finish(_eliminated(scalarized(other))).possible for other in risky]
    )


def total_mass(joint: Joint) -> Expr:
    """The mass of the part that bears on the operand, which may be infinite."""
    main = _relevant(joint)[0].averaging(ONE)
    done = _eliminated(scalarized(main))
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
            result = _finish(_eliminated(main))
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


def _eliminated(joint: Joint, keep: Symbol | None = None) -> Joint:
    """The joint with every latent but `keep` averaged out."""
    while joint.latents.keys() - {keep}:
        joint = min(_steps(joint, keep), key=_work_of)
        if max(map(_dimensions, joint.expressions())) > _MAX_DIMENSIONS:
            raise TooManyDimensions
        joint = simplified(joint if keep else joint.pruned(keep_improper=True), keep)
    return joint


def _steps(joint: Joint, keep: Symbol | None) -> Iterator[Joint]:
    """The joint after each choice of the next variable, up to the first that costs nothing."""
    before = _work_of(joint)
    # Leaves first, since they have a known law; then those that fewest others depend on.
    symbols = [symbol for symbol in reversed(list(joint.latents)) if symbol is not keep]
    symbols.sort(
        key=lambda symbol: (
            len(joint.children(symbol)),
            _neighbours(joint, symbol),
            _uses(joint, symbol),
        )
    )
    tried = 0
    for symbol in symbols:
        if found := conditional(joint, symbol):
            step = replace(found.rest, operand=found.marginal.mean(joint.operand))
            yield step
            tried += 1
            if _work_of(step) <= before or tried == _MAX_CANDIDATES:
                return


def _neighbours(joint: Joint, symbol: Symbol) -> int:
    factors = [e for e in (*joint.weights, *joint.constraints) if symbol in e.free]
    return len({other for factor in factors for other in joint.random_in(factor)})


def _uses(joint: Joint, symbol: Symbol) -> int:
    return sum(symbol in node.args for node in mentioning(joint.operand, symbol))


def _work_of(joint: Joint) -> int:
    """What is computed for each value of the remaining variables counts that much more."""
    seen: set[Expr] = set()
    return sum(
        _work(node) * (_EVALUATIONS[Kind.INTEGER] if joint.random_in(node) else 1)
        for expr in joint.expressions()
        for node in walk(expr, lambda node: bool(node.height) and node not in seen)
        if not seen.add(node) and isinstance(node, Lambda)  # type: ignore[func-returns-value]
    )


def _work(function: Lambda) -> int:
    inner = walk(function.body, lambda node: bool(node.height) and function.variable in node.free)
    each = 1 + sum(_work(node) for node in inner if isinstance(node, Lambda))
    return _EVALUATIONS[function.variable.kind] * each


def _dimensions(expr: Expr, variable: Symbol | None = None) -> int:
    """How deeply integrals nest, not counting those that can be done once beforehand."""
    inner = walk(expr, lambda n: bool(n.height) and (variable is None or variable in n.free))
    return max(
        (
            (node.variable.kind is Kind.REAL) + _dimensions(node.body, node.variable)
            for node in inner
            if isinstance(node, Lambda)
        ),
        default=0,
    )


class Posterior(NamedTuple):
    marginal: Marginal
    checks: Average  # its value means nothing


def posterior(joint: Joint, symbol: Symbol) -> Posterior | None:
    """The distribution of one scalar latent, with all the others averaged out."""
    main, possible = _relevant(joint.averaging(symbol))
    if symbol.shape or not _can_keep(main, symbol):
        return None
    found = conditional(averaged_down_to(main, symbol), symbol)
    assert found is not None
    checks = _finish(found.rest.averaging(ONE))
    return Posterior(found.marginal, checks._replace(possible=both(possible, checks.possible)))


def _can_keep(joint: Joint, symbol: Symbol) -> bool:
    latent = joint.latents[symbol]
    return is_plain(latent.law) or latent.parents.isdisjoint(joint.latents)


def averaged_down_to(joint: Joint, symbol: Symbol) -> Joint:
    """The joint with every latent but one averaged out."""
    return _eliminated(scalarized(joint), symbol)
