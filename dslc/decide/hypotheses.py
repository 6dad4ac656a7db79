"""A choice between two actions that turns on one event is a test of a hypothesis."""

from __future__ import annotations

from typing import NamedTuple

from dslc.decide.setting import Setting
from dslc.distributions import law_of
from dslc.infer.laws import domain_of, is_plain
from dslc.ir.logic import equal, negation
from dslc.ir.nodes import FALSE, TRUE, Const, Expr, Lambda, Symbol, substitute
from dslc.ir.traverse import replace, walk


class Stakes(NamedTuple):
    """The first action costs `if_true` more where `event` holds, and `if_false` less elsewhere."""

    event: Expr
    if_true: Expr
    if_false: Expr

    @property
    def threshold(self) -> Expr:
        """The first action is best up to this probability of the event."""
        return self.if_false / (self.if_true + self.if_false)

    def flipped(self) -> Stakes:
        """The same, seen from the second action."""
        return Stakes(negation(self.event), self.if_false, self.if_true)


def stakes(setting: Setting, first: Expr, second: Expr) -> Stakes | None:
    gap = setting.loss_of(first) - setting.loss_of(second)
    for event, when_true, when_false in _dichotomies(setting, gap):
        if setting.is_random(when_true) or setting.is_random(when_false):
            continue
        if when_true.bounds.positive and when_false.bounds.negative:
            return Stakes(event, when_true, -when_false)
        if when_true.bounds.negative and when_false.bounds.positive:
            return Stakes(negation(event), when_false, -when_true)
    return None


def _dichotomies(setting: Setting, gap: Expr) -> list[tuple[Expr, Expr, Expr]]:
    """Events, each with the value of `gap` where it holds and where it does not."""
    events = walk(gap, lambda node: setting.is_random(node) and not isinstance(node, Lambda))
    found = [
        (
            event,
            *[
                replace(gap, {event: a, negation(event): b})
                for a, b in ((TRUE, FALSE), (FALSE, TRUE))
            ],
        )
        for event in events
        if event.is_condition
    ]
    if pair := two_states(setting, gap):
        symbol, values = pair
        found.append((equal(symbol, values[0]), *[substitute(gap, {symbol: v}) for v in values]))
    return [(event, a, b) for event, a, b in found]


def two_states(setting: Setting, expr: Expr) -> tuple[Symbol, list[Expr]] | None:
    """The one latent of `expr` and its values, if it has just two."""
    latents = setting.beliefs.random_in(expr)
    if len(latents) != 1 or latents[0].shape:
        return None
    latent = setting.beliefs.latents[latents[0]]
    domain = domain_of(law_of(latent.law)) if latent.law and is_plain(latent.law) else latent.domain
    return (latents[0], domain.members() or []) if domain.cardinality is Const(2) else None
