"""Families that are built from other distributions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from dslc.distributions.arguments import (
    BOUND,
    DISTRIBUTION,
    FLAG,
    NUMBER,
    PROBABILITY,
    Argument,
    Requirement,
    Spelling,
    is_whole,
)
from dslc.distributions.choice import law_of
from dslc.distributions.finite import sums_to_one
from dslc.distributions.formulas import searched_quantile
from dslc.distributions.law import Law, if_known
from dslc.distributions.support import Support
from dslc.ir.arrays import items_of
from dslc.ir.functions import ceil, clip, log
from dslc.ir.logic import at_most, both, cases, either, equal, less, negation, where
from dslc.ir.logspace import log_of, log_sum
from dslc.ir.nodes import FALSE, INF, NEG_INF, ONE, ZERO, Const, Expr, Kind, Symbol, add
from dslc.ir.show import show

_INNER = Argument("DIST", DISTRIBUTION)


class Derived(Law):
    """The first argument is another distribution."""

    @property
    def inner(self) -> Law:
        return law_of(self.args[0])

    def describe(self, write: Callable[[Expr], str] = show) -> str:
        inner = self.inner.describe(write)
        return super().describe(lambda arg: inner if arg is self.args[0] else write(arg))

    def landmarks(self) -> Sequence[Expr]:
        return self.inner.landmarks()


def chance_from(law: Law, x: Expr) -> Expr | None:
    """P(X >= x)."""
    if law.support.kind is Kind.INTEGER:
        return law.sf(x - 1 if x.kind is Kind.INTEGER else ceil(x) - 1)
    at_atom = either(*[equal(x, atom) for atom in law.support.values or law.atoms()])
    return if_known(lambda sf: sf + where(at_atom, law.mass(x), 0), law.sf(x))


class Shifted(Derived):
    """A draw from `DIST`, plus `by`."""

    arguments = (_INNER, Argument("by", NUMBER))

    def requirements(self) -> Sequence[Requirement]:
        own = self.inner.support
        counts = own.kind is Kind.INTEGER and own.values is None
        whole = is_whole(self.args[1]) if counts else ONE
        return [Requirement(whole, "a count must be shifted by a whole number", self.args[1:])]

    @property
    def proper(self) -> bool | None:
        return self.inner.proper

    @property
    def support(self) -> Support:
        own, by = self.inner.support, self.args[1]
        if own.values is not None:
            return Support.listed([value + by for value in own.values])
        low, high = (x if x in (NEG_INF, INF) else x + by for x in (own.low, own.high))
        return own._replace(low=low, high=high)

    def _back(self, x: Expr) -> Expr:
        return x if x in (NEG_INF, INF) else x - self.args[1]

    def log_density(self, x: Expr) -> Expr:
        return self.inner.log_density(self._back(x))

    def mass(self, x: Expr) -> Expr:
        return self.inner.mass(self._back(x))

    def atoms(self) -> Sequence[Expr]:
        return [atom + self.args[1] for atom in self.inner.atoms()]

    def tail(self, x: Expr, lower: bool) -> Expr | None:
        return self.inner.tail(self._back(x), lower)

    def quantile(self, q: Expr) -> Expr | None:
        return if_known(add, self.inner.quantile(q), self.args[1])

    def mean(self) -> Expr | None:
        return if_known(add, self.inner.mean(), self.args[1])

    def central_moment(self, order: int) -> Expr | None:
        return self.inner.central_moment(order)

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        moment = self.inner.partial_mean(self._back(low), self._back(high))
        return if_known(lambda m, chance: m + self.args[1] * chance, moment, self.chance(low, high))

    def log_mgf(self, t: Expr) -> Expr | None:
        return if_known(add, self.inner.log_mgf(t), t * self.args[1])

    def sum_of(self, count: Expr) -> Law | None:
        summed = self.inner.sum_of(count)
        return summed and Shifted(summed.node, count * self.args[1])

    def landmarks(self) -> Sequence[Expr]:
        return [x + self.args[1] for x in self.inner.landmarks()]

    def information_about(self, parameter: Symbol) -> Expr | None:
        moves = parameter in self.args[1].free
        return None if moves else self.inner.information_about(parameter)


class Censored(Derived):
    """A value at a bound means "at or beyond"; where `right` is true it means "at least this"."""

    arguments = (
        _INNER,
        Argument("lower", BOUND, True),
        Argument("upper", BOUND, True),
        Argument("right", FLAG, True),
    )

    @classmethod
    def spellings(cls) -> tuple[Spelling, ...]:
        inner, lower, upper, right = cls.arguments
        return (
            Spelling((inner, lower, upper), lambda law, low, high: (law, low, high, FALSE)),
            Spelling((inner, lower), lambda law, low: (law, low, INF, FALSE)),
            Spelling((inner, upper), lambda law, high: (law, NEG_INF, high, FALSE)),
            Spelling((inner, right), lambda law, flag: (law, NEG_INF, INF, flag)),
        )

    def describe(self, write: Callable[[Expr], str] = show) -> str:
        given = zip(self.arguments[1:], self.args[1:], (NEG_INF, INF, FALSE), strict=True)
        named = [f"{a.name} = {write(value)}" for a, value, unset in given if value is not unset]
        return f"Censored({', '.join([self.inner.describe(write), *named])})"

    def requirements(self) -> Sequence[Requirement]:
        bounds, counts = self.args[1:3], self.inner.support.kind is Kind.INTEGER
        whole = both(*[is_whole(x) for x in bounds if counts and x not in (NEG_INF, INF)])
        has_tail = Const(int(self.inner.sf(ZERO) is not None))
        return [
            Requirement(has_tail, "only a proper distribution of numbers can be censored"),
            Requirement(less(*bounds), "`lower` must be below `upper`", bounds),
            Requirement(whole, "the bounds of a count must be whole numbers", bounds),
        ]

    @property
    def can_be_drawn(self) -> bool:
        """With `right`, the time of censoring is not modelled: only the likelihood is known."""
        return self.args[3] is FALSE

    def _clipped(self, x: Expr) -> Expr:
        return clip(x, self.args[1], self.args[2])

    @property
    def support(self) -> Support:
        own = self.inner.support
        if own.values is not None:
            return Support.listed([*map(self._clipped, own.values)])
        low, high = self._clipped(own.low), self._clipped(own.high)
        return Support(own.kind, low, high, own.low_open and low is own.low, high is INF)

    def _pieces(self, x: Expr) -> list[tuple[Expr, Expr]]:
        _, lower, upper, right = self.args
        below, above = self.inner.cdf(x), chance_from(self.inner, x)
        assert below is not None and above is not None
        at_upper = FALSE if upper is INF else at_most(upper, x)
        return [(either(right, at_upper), above), (at_most(x, lower), below)]

    def log_density(self, x: Expr) -> Expr:
        pieces = [(condition, log_of(chance)) for condition, chance in self._pieces(x)]
        return cases(*pieces, otherwise=self.inner.log_density(x))

    def mass(self, x: Expr) -> Expr:
        return cases(*self._pieces(x), otherwise=self.inner.mass(x))

    def atoms(self) -> Sequence[Expr]:
        bounds = [x for x in self.args[1:3] if x not in (NEG_INF, INF)]
        return () if self.support.is_discrete else [*bounds, *self.inner.atoms()]

    def _tail(self, x: Expr, lower: bool) -> Expr | None:
        inside = self.inner.tail(x, lower)
        if inside is None or not self.can_be_drawn:
            return None
        outside = (less(x, self.args[1]), int(not lower)), (at_most(self.args[2], x), int(lower))
        return cases(*outside, otherwise=inside)

    def quantile(self, q: Expr) -> Expr | None:
        return if_known(self._clipped, self.inner.quantile(q)) if self.can_be_drawn else None

    def mean(self) -> Expr | None:
        return self.partial_mean(NEG_INF, INF)

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        _, lower, upper, _ = self.args
        parts = [self.inner.partial_mean(self._clipped(low), self._clipped(high))]
        for bound, chance in ((lower, self.inner.cdf(lower)), (upper, self.inner.sf(upper))):
            if bound not in (NEG_INF, INF):
                counted = where(both(less(low, bound), at_most(bound, high)), bound, 0)
                parts.append(if_known(counted.__mul__, chance))
        return if_known(add, *parts) if self.can_be_drawn else None


class Mixture(Law):
    """One of the distributions, chosen with these weights."""

    arguments = (Argument("weights", PROBABILITY, rank=1), Argument("DISTS", DISTRIBUTION, rank=1))

    @property
    def components(self) -> list[tuple[Expr, Law]]:
        """Each weight with its law, but for those that are 0."""
        pairs = zip(*[items_of(arg) or () for arg in self.args], strict=True)
        return [(weight, law_of(node)) for weight, node in pairs if weight is not ZERO]

    def describe(self, write: Callable[[Expr], str] = show) -> str:
        weights = ", ".join(write(weight) for weight, _ in self.components)
        laws = ", ".join(law.describe(write) for _, law in self.components)
        return f"Mixture([{weights}], [{laws}])"

    def requirements(self) -> Sequence[Requirement]:
        size = self.args[1].shape[0]
        if not isinstance(size, Const) or self.args[0].shape[0] is not size:
            return [Requirement(FALSE, "there must be a fixed number of weights, one for each law")]
        proper = Const(int(all(law.proper for _, law in self.components)))
        return [
            sums_to_one("`weights`", self.args[0]),
            Requirement(proper, "each distribution in a mixture must be proper"),
        ]

    @property
    def support(self) -> Support:
        return Support.union([law.support for _, law in self.components])

    def _average(self, question: Callable[[Law], Expr | None]) -> Expr | None:
        def weighted(weight: Expr, answer: Expr) -> Expr:
            share = weight * answer
            return share if answer.bounds.finite else where(less(0, weight), share, 0)

        return if_known(add, *[if_known(weighted, w, question(law)) for w, law in self.components])

    def _parts(self, x: Expr) -> list[tuple[Expr, Law, Expr]]:
        """Each weight and law, and whether it counts at x. A point mass outweighs any density."""
        whole, parts = self.support, []
        inside = [ONE if b.support == whole else b.support.contains(x) for _, b in self.components]
        points = [
            within if law.support.is_discrete else either(*[equal(x, a) for a in law.atoms()])
            for (_, law), within in zip(self.components, inside, strict=True)
        ]
        weighty = [both(less(0, w), p) for (w, _), p in zip(self.components, points, strict=True)]
        for (weight, law), within, point in zip(self.components, inside, points, strict=True):
            counts = ONE if law.support.is_discrete else either(point, negation(either(*weighty)))
            parts.append((weight, law, both(within, counts)))
        return parts

    def log_density(self, x: Expr) -> Expr:
        return log_sum(
            *[where(c, log(w) + law.log_density(x), NEG_INF) for w, law, c in self._parts(x)]
        )

    def mass(self, x: Expr) -> Expr:
        return add(*[where(counts, w * law.mass(x), 0) for w, law, counts in self._parts(x)])

    def atoms(self) -> Sequence[Expr]:
        if self.support.is_discrete:
            return ()
        return [x for _, law in self.components for x in law.support.values or law.atoms()]

    def tail(self, x: Expr, lower: bool) -> Expr | None:
        return self._average(lambda law: law.tail(x, lower))

    def quantile(self, q: Expr) -> Expr | None:
        return searched_quantile(self, q) if self.support.kind is Kind.INTEGER else None

    def mean(self) -> Expr | None:
        return self._average(lambda law: law.mean())

    def central_moment(self, order: int) -> Expr | None:
        def about_the_mean(law: Law) -> Expr | None:
            own = [law.mean(), self.mean(), *map(law.central_moment, range(2, order + 1))]
            known = [moment for moment in own if moment is not None and moment.bounds.finite]
            if len(known) < len(own):
                return None
            offset, moments = known[0] - known[1], [ONE, ZERO, *known[2:]]
            return add(
                *[math.comb(order, k) * m * offset ** (order - k) for k, m in enumerate(moments)]
            )

        return self._average(about_the_mean)

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        return self._average(lambda law: law.partial_mean(low, high))

    def landmarks(self) -> Sequence[Expr]:
        whole = self.support
        ends = [x for _, law in self.components for x in law.support[1:3]]
        peaks = [x for _, law in self.components for x in law.landmarks()]
        kinks = [x for x in ends if isinstance(x, Expr) and x not in (whole.low, whole.high)]
        return list(dict.fromkeys([*peaks, *kinks]))
