"""The distribution of one variable with all others held fixed, and averages over it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from dslc.distributions import Normal
from dslc.distributions.law import Law
from dslc.infer.landmarks import bells
from dslc.infer.moments import CLOSED_FORMS, chance
from dslc.infer.pieces import Piece, explicit, forks, pieces
from dslc.infer.vanishing import is_possible
from dslc.ir import arrays, numerics
from dslc.ir.algebra import common_factor, split_product, split_sum
from dslc.ir.functions import exp, maximum, minimum
from dslc.ir.inequalities import bound_of
from dslc.ir.interval import REAL
from dslc.ir.logic import at_most, cases, where
from dslc.ir.logspace import log_of, log_sum
from dslc.ir.nodes import (
    INF,
    NEG_INF,
    ONE,
    TRUE,
    ZERO,
    Add,
    Const,
    Expr,
    Kind,
    Lambda,
    Symbol,
    add,
    combine,
    substitute,
    terms_of,
)

_MAX_JOINT_CUTS = 3
_WHOLE = Piece(ONE)


class Marginal(Protocol):
    @property
    def log_mass(self) -> Expr:
        """What remains of the weights once the variable is gone."""

    def mean(self, operand: Expr) -> Expr:
        """The normalized average of an expression in the variable."""

    def quantile(self, q: Expr) -> Expr | None: ...


@dataclass(frozen=True)
class Atom:
    """All mass at one value."""

    symbol: Symbol
    value: Expr
    log_mass: Expr

    def mean(self, operand: Expr) -> Expr:
        return substitute(operand, {self.symbol: self.value})

    def quantile(self, q: Expr) -> Expr:
        return self.value


@dataclass(frozen=True)
class Line:
    """A density on an interval, or masses on a run of integers."""

    symbol: Symbol
    variable: Symbol  # stands for `symbol`, with the bounds of this range
    low: Expr
    high: Expr
    log_weight: Expr
    log_scale: Expr = ZERO  # the part of the weight that is free of the variable
    law: Law | None = None  # where `log_weight` is exactly its log density
    region: Piece = (
        _WHOLE  # the part of the law that evidence leaves; `low` and `high` are its ends
    )
    landmarks: Expr = field(default=numerics.NO_LANDMARKS)

    def measure(self, piece: Piece | None = None) -> Expr:
        low, high = self.low, self.high
        if piece and piece.after is not None:
            low = maximum(low, piece.after + (self.variable.kind is Kind.INTEGER))
        if piece and piece.upto is not None:
            high = minimum(high, piece.upto)
        return numerics.measure(Lambda(self.variable, self.log_weight), low, high, self.landmarks)

    @cached_property
    def _log_total(self) -> Expr:
        closed = chance(self.law, self.region) if self.law else None
        return numerics.log_mass(self.measure()) if closed is None else log_of(closed)

    @property
    def whole_law(self) -> Law | None:
        return self.law if self.region.is_whole else None

    @property
    def log_mass(self) -> Expr:
        return self.log_scale + self._log_total

    def mean(self, operand: Expr) -> Expr:
        if self.symbol not in operand.free:
            return operand
        operand = substitute(operand, {self.symbol: self.variable})
        cuts = set(forks(explicit(operand, self.variable), self.variable))
        # Terms stay together where they can, since they may cancel.
        apart = isinstance(operand, Add) and len(cuts) > _MAX_JOINT_CUTS
        parts = terms_of(operand) if apart else [(1, operand)]
        return combine((c, self._mean_of_pieces(part)) for c, part in parts)

    def _mean_of_pieces(self, operand: Expr) -> Expr:
        if self.law is None and not any(
            bound_of(fork, self.variable)
            for fork in forks(explicit(operand, self.variable), self.variable)
        ):
            return self._partial_mean(Piece(operand))
        by_guard: dict[Expr, Expr] = {}
        for piece in pieces(operand, self.variable):
            by_guard[piece.guard] = by_guard.get(piece.guard, ZERO) + self._partial_mean(piece)
        return add(*[where(guard, value, 0) for guard, value in by_guard.items()])

    def _partial_mean(self, piece: Piece) -> Expr:
        """E[value; the variable is in the piece]."""
        if self.variable not in piece.value.free:
            return piece.value * self.probability(piece)
        for closed_form in CLOSED_FORMS:
            if self.whole_law and (found := closed_form(self.whole_law, self.variable, piece)):
                return found
        shared, rest = common_factor(piece.value)
        fixed, varying = split_product(shared, self.variable)
        if (args := exp.match(varying)) and self.variable not in rest.free:
            # In logs, as a ratio of masses: the mean itself may be beyond floats.
            offset, tilt = split_sum(args[0], self.variable)
            tilted = replace(self, log_weight=self.log_weight + tilt).measure(piece)
            return fixed * rest * exp(offset + numerics.log_mass(tilted) - self._log_total)
        return fixed * self._average(varying * rest, piece) * self.probability(piece)

    def _average(self, value: Expr, piece: Piece) -> Expr:
        law, marks = self.whole_law, arrays.array.match(self.landmarks)
        if marks is not None and (more := [b for b in bells(value, self.variable) if not b.free]):
            line = replace(self, landmarks=arrays.array(*marks, *more))
            return numerics.average(line.measure(piece), Lambda(self.variable, value))
        if (
            isinstance(law, Normal)
            and law.node.free
            and piece.is_whole
            and self.variable.bounds == REAL
        ):
            # One standard measure serves every mean and sd, so it is laid out only once.
            z, standard = self.variable, Normal(0, 1)
            measure = numerics.measure(
                Lambda(z, standard.log_density(z)), NEG_INF, INF, arrays.array(0)
            )
            return numerics.average(
                measure, Lambda(z, substitute(value, {z: law.location + law.scale * z}))
            )
        return numerics.average(self.measure(piece), Lambda(self.variable, value))

    def probability(self, piece: Piece) -> Expr:
        if piece.is_whole:
            return ONE
        closed = chance(self.law, piece.within(self.region)) if self.law else None
        if closed and self.region.is_whole:
            return closed
        log_part = log_of(closed) if closed else numerics.log_mass(self.measure(piece))
        return exp(minimum(log_part - self._log_total, 0))

    def quantile(self, q: Expr) -> Expr:
        closed = self.whole_law.quantile(q) if self.whole_law else None
        return numerics.measure_quantile(self.measure(), q) if closed is None else closed


@dataclass(frozen=True)
class Blend:
    """Parts that are weighed by their masses: finite states, a mixture, separate intervals."""

    parts: Sequence[Marginal]
    shares: Sequence[Expr] | None = None  # exact, where no evidence has moved them

    @cached_property
    def _logs(self) -> tuple[Expr, list[Expr]]:
        """The terms that all parts' log masses share, and what each has besides."""
        logs = [part.log_mass for part in self.parts]
        present = [set(terms_of(log)) for log in logs if log is not NEG_INF]
        shared = combine(set.intersection(*present) if present else ())
        return shared, [log if log is NEG_INF else log - shared for log in logs]

    @property
    def log_mass(self) -> Expr:
        return ZERO if self.shares else self._logs[0] + log_sum(*self._logs[1])

    @property
    def log_odds(self) -> list[Expr]:
        """The parts' log masses, up to a common term."""
        return self._logs[1]

    @cached_property
    def weights(self) -> Sequence[Expr]:
        total = log_sum(*self.log_odds)
        return self.shares or [
            ZERO if log is NEG_INF else exp(log - total) for log in self.log_odds
        ]

    def mean(self, operand: Expr) -> Expr:
        kept = [
            (weight, log, part.mean(operand))
            for weight, log, part in zip(self.weights, self.log_odds, self.parts, strict=True)
            if weight is not ZERO
        ]
        if kept and all(value is kept[0][2] for _, _, value in kept):
            return kept[0][2]
        # What a part without mass averages to may be undefined.
        return add(
            *[
                where(TRUE if _is_tame(value) else is_possible(log), weight * value, 0)
                for weight, log, value in kept
            ]
        )

    def quantile(self, q: Expr) -> Expr | None:
        atoms = [
            (part.value.value, weight)
            for part, weight in zip(self.parts, self.weights, strict=True)
            if isinstance(part, Atom) and isinstance(part.value, Const)
        ]
        if len(atoms) < len(self.parts):
            return None
        atoms = sorted((atom for atom in atoms if atom[1] is not ZERO), key=lambda atom: atom[0])
        reached: Expr = ZERO
        branches = []
        for value, weight in atoms[:-1]:
            reached = reached + weight
            branches.append((at_most(q * (1 - numerics.TIE), reached), value))
        return cases(*branches, otherwise=atoms[-1][0]) if atoms else None


def _is_tame(value: Expr) -> bool:
    return all(isinstance(term, Const | Symbol) for _, term in terms_of(value))


@dataclass(frozen=True)
class Listing:
    """Masses on 0 to `count - 1`, each of which is visited."""

    symbol: Symbol
    count: Expr
    log_weight: Expr

    def _each(self, item: Expr) -> Expr:
        return arrays.tabulate(self.count, lambda i: substitute(item, {self.symbol: i - 1}))

    @cached_property
    def log_mass(self) -> Expr:
        if self.symbol not in self.log_weight.free:
            return log_of(self.count) + self.log_weight
        return arrays.log_sum_exp(self._each(self.log_weight))

    def mean(self, operand: Expr) -> Expr:
        if self.symbol not in operand.free:
            return operand
        term = exp(self.log_weight - self.log_mass) * operand
        return arrays.total(self._each(where(is_possible(self.log_weight), term, 0)))

    def quantile(self, q: Expr) -> None:
        return None


@dataclass(frozen=True)
class Either:
    """One of two marginals, by a condition on other variables."""

    condition: Expr
    then: Marginal
    otherwise: Marginal

    @property
    def log_mass(self) -> Expr:
        return where(self.condition, self.then.log_mass, self.otherwise.log_mass)

    def mean(self, operand: Expr) -> Expr:
        return where(self.condition, self.then.mean(operand), self.otherwise.mean(operand))

    def quantile(self, q: Expr) -> Expr | None:
        then, otherwise = self.then.quantile(q), self.otherwise.quantile(q)
        return then and otherwise and where(self.condition, then, otherwise)
