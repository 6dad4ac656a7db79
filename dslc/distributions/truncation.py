"""Restricting a distribution to a parameter's space."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dslc.distributions.arguments import DISTRIBUTION, VALUE, Argument, Requirement
from dslc.distributions.built import Derived
from dslc.distributions.formulas import searched_quantile
from dslc.distributions.law import if_known
from dslc.distributions.support import Support
from dslc.ir.functions import ceil, clip, floor, maximum, minimum
from dslc.ir.logic import at_most, both, equal, less, negation, where
from dslc.ir.logspace import log_of, ratio
from dslc.ir.nodes import FALSE, INF, NEG_INF, TRUE, Expr, Kind, add
from dslc.ir.show import show


class Truncated(Derived):
    """A prior that ends in `truncated`: restricted to its parameter's space and renormalized."""

    arguments = (Argument("DIST", DISTRIBUTION), Argument("space", VALUE))  # a `Support.node`
    prior_only = True

    def describe(self, write: Callable[[Expr], str] = show) -> str:
        return f"{self.inner.describe(write)} truncated"

    def requirements(self) -> Sequence[Requirement]:
        kept = self.log_kept()
        if kept is None or not (self.inner.support.is_discrete or not self.space.is_discrete):
            return [Requirement(FALSE, "this distribution gives the space no probability to keep")]
        return [Requirement(less(NEG_INF, kept), "the space must hold some of the prior's mass")]

    @property
    def space(self) -> Support:
        return Support.of(self.args[1])

    @property
    def support(self) -> Support:
        own, space = self.inner.support, self.space
        if own.values is not None or space.values is not None:
            listed, other = (own, space) if own.values is not None else (space, own)
            return Support.listed(
                [v for v in listed.values or () if other.contains(v) is not FALSE]
            )
        low, high = space.low, space.high
        if own.kind is Kind.INTEGER:
            low = low if low is NEG_INF else floor(low) + 1 if space.low_open else ceil(low)
            high = high if high is INF else ceil(high) - 1 if space.high_open else floor(high)
            return Support.between(maximum(own.low, low), minimum(own.high, high), own.kind)
        low, high = maximum(own.low, low), minimum(own.high, high)
        return Support(
            own.kind,
            low,
            high,
            any(part.low_open and part.low is low for part in (own, space)),
            any(part.high_open and part.high is high for part in (own, space)),
        )

    def _kept_in(self, low: Expr, high: Expr) -> Expr | None:
        """The inner law's chance of the space's part of (low, high]."""
        inner, support = self.inner, self.support

        def counted(x: Expr, mass: Expr) -> Expr:
            return where(both(self.space.contains(x), less(low, x), at_most(x, high)), mass, 0)

        if support.kind is Kind.LABEL:
            values = support.values or ()
            return add(*[where(self.space.contains(v), inner.mass(v), 0) for v in values])
        if support.values is not None:
            return add(*[counted(v, inner.mass_anywhere(v)) for v in support.values])
        start = support.low - 1 if support.kind is Kind.INTEGER else support.low
        ends = [clip(x, start, support.high) for x in (low, high)]
        # Ends that cut nothing off become infinite, which leaves one tail and no difference.
        if at_most(support.low, inner.support.low) is TRUE and not inner.atoms() and low is NEG_INF:
            ends[0] = NEG_INF
        if at_most(inner.support.high, ends[1]) is TRUE:
            ends[1] = INF
        # `chance` counts an atom at its upper end and none at its lower, whatever the space says.
        corrections = [
            where(
                both(less(low, atom), at_most(atom, high)),
                inner.mass(atom)
                * (
                    both(equal(atom, support.low), self.space.contains(atom))
                    - both(equal(atom, support.high), negation(self.space.contains(atom)))
                ),
                0,
            )
            for atom in dict.fromkeys(inner.atoms())
        ]
        return if_known(add, inner.chance(*ends), *corrections)

    def log_kept(self) -> Expr | None:
        """The log of the inner law's chance of the space."""
        return if_known(log_of, self._kept_in(NEG_INF, INF))

    def _share(self, part: Expr | None) -> Expr | None:
        return if_known(ratio, part, self._kept_in(NEG_INF, INF))

    def _inside(self, x: Expr) -> Expr:
        """Listed values whose place is not known yet are all in the support."""
        unsure = any(self.space.contains(v) is not TRUE for v in self.support.values or ())
        return self.space.contains(x) if unsure else TRUE

    def log_density(self, x: Expr) -> Expr:
        kept = self.log_kept()
        assert kept is not None
        return where(self._inside(x), self.inner.log_density(x) - kept, NEG_INF)

    def mass(self, x: Expr) -> Expr:
        share = self._share(self.inner.mass(x))
        assert share is not None
        return where(self._inside(x), share, 0)

    def atoms(self) -> Sequence[Expr]:
        return [atom for atom in self.inner.atoms() if self.space.contains(atom) is not FALSE]

    def _tail(self, x: Expr, lower: bool) -> Expr | None:
        if self.support.kind is Kind.LABEL:
            return None
        return self._share(self._kept_in(NEG_INF, x) if lower else self._kept_in(x, INF))

    def quantile(self, q: Expr) -> Expr | None:
        return None if self.atoms() or self.support.values else searched_quantile(self, q)
