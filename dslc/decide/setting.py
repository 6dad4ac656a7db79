"""What a criterion is given, and what it returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from dslc.infer.average import Average, average
from dslc.infer.joint import Joint
from dslc.ir.nodes import Expr, Symbol, substitute
from dslc.model.domain import Domain


@dataclass(frozen=True)
class Setting:
    beliefs: Joint  # given whatever is known when deciding
    action: Symbol
    actions: Domain
    loss: Expr  # over the action, the latents and what is known
    tolerance: float

    def loss_of(self, action: Expr) -> Expr:
        return substitute(self.loss, {self.action: action})

    def average(self, operand: Expr) -> Average:
        return average(self.beliefs.averaging(operand))

    def risk(self, action: Expr) -> Average:
        """The action is fixed first, since an outcome's law may read it."""
        fixed = self.beliefs.map(lambda expr: substitute(expr, {self.action: action}))
        return average(fixed.averaging(self.loss_of(action)))

    @property
    def action_moves_outcomes(self) -> bool:
        return any(self.action in latent.parents for latent in self.beliefs.latents.values())

    def is_random(self, expr: Expr) -> bool:
        return bool(self.beliefs.random_in(expr))


@dataclass(frozen=True)
class SolvedRule:
    """A fixed function of the inputs and data."""

    body: Expr
    methods: frozenset[str] = frozenset()
    # For floats, where it differs: the same, with room for the rounding that would break a tie.
    rounded: Expr | None = None
    summary: str | None = None  # what it is, such as "the posterior mean of p"
    risks: Mapping[Expr, Expr] = field(default_factory=dict)  # of each of finitely many actions

    table: Expr | None = None  # the same as a look-up, for averaging over many data

    @property
    def deployed(self) -> Expr:
        return self.rounded or self.body
