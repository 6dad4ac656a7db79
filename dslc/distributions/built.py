"""Distributions that are built from values, or from other distributions."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dslc.diagnostics import unsupported
from dslc.distributions.family import (
    ANY,
    FAMILIES,
    NONNEGATIVE,
    Argument,
    Family,
    Relation,
    spelled,
)
from dslc.distributions.law import Law, Support
from dslc.distributions.vectors import sums_to_one
from dslc.ir import arrays, numerics
from dslc.ir.functions import ceil, floor, log, maximum, minimum, xlogy
from dslc.ir.logic import at_most, between, both, cases, either, equal, where
from dslc.ir.logspace import log_of, log_sum
from dslc.ir.nodes import INF, NEG_INF, ONE, ZERO, Call, Const, Expr, Kind, Lambda, add, fresh


def law_of(node: Expr) -> Law:
    """The law behind a distribution in the graph."""
    if args := where.match(node):
        return _chosen(args[0], law_of(args[1]), law_of(args[2]))
    if (args := arrays.element.match(node)) and (items := arrays.array.match(args[0])):
        return law_of(
            cases(
                *[(equal(args[1], k), item) for k, item in enumerate(items[:-1], 1)],
                otherwise=items[-1],
            )
        )
    assert isinstance(node, Call), node
    return FAMILIES[node.op.name](*node.args)


def _chosen(condition: Expr, then: Law, otherwise: Law) -> Law:
    """Within one family, the choice moves to the arguments."""
    pairs = list(zip(then.node.args, otherwise.node.args, strict=False))
    alike = (
        type(then) is type(otherwise)
        and isinstance(then, Family)
        and not isinstance(then, Choice | Mixture)
    )
    if (
        alike
        and all(a.shape == b.shape for a, b in pairs)
        and (not isinstance(then, Masses) or pairs[0][0] is pairs[0][1])
    ):
        return law_of(then.node.rebuild([where(condition, a, b) for a, b in pairs]))
    return Choice(condition, then.node, otherwise.node)


def contains(support: Support, x: Expr) -> Expr:
    if support.values is not None:
        return either(*[equal(x, value) for value in support.values])
    whole = equal(floor(x), x) if support.kind is Kind.INTEGER else ONE
    return both(between(support.low, x, support.high), whole)


def log_density_anywhere(law: Law, x: Expr) -> Expr:
    return where(contains(law.support, x), law.log_density(x), NEG_INF)


def _listed(values: Sequence[Expr]) -> Support:
    kind = arrays.array(*values).kind
    if kind is Kind.LABEL:
        return Support(kind, NEG_INF, INF, values=tuple(values))
    return Support(kind, minimum(*values), maximum(*values), values=tuple(values))


def _union(supports: Sequence[Support]) -> Support:
    if all(support.values is not None for support in supports):
        return _listed(list(dict.fromkeys(v for support in supports for v in support.values or ())))
    return Support(
        max(support.kind for support in supports),
        minimum(*[support.low for support in supports]),
        maximum(*[support.high for support in supports]),
        all(support.low_open for support in supports),
        all(support.high_open for support in supports),
    )


class Masses(Family):
    """`{value: probability}`. Its arguments are the array of values and that of probabilities."""

    relations = (Relation("the probabilities must sum to 1", lambda _, p: sums_to_one(p)),)

    def pairs(self) -> list[tuple[Expr, Expr]]:
        values, masses = (arrays.items_of(arg) or [] for arg in self.args)
        return list(zip(values, masses, strict=True))

    @property
    def support(self) -> Support:
        return _listed(list(dict.fromkeys(value for value, _ in self.pairs())))

    def mass(self, x: Expr) -> Expr:
        return add(*[where(equal(x, value), mass, 0) for value, mass in self.pairs()])

    def log_density(self, x: Expr) -> Expr:
        if not x.free or any(value.free for value, _ in self.pairs()):
            return log(self.mass(x))
        return add(
            *[xlogy(equal(x, value), self.mass(value)) for value in self.support.values or ()]
        )


class Point(Family):
    spellings = (
        spelled(Argument("v", ANY), convert=lambda v: Masses(arrays.array(v), arrays.array(1))),
    )


class Compound(Family, abstract=True):
    """One of several laws. Where one has atoms, a density of another counts for nothing there."""

    def laws(self) -> list[Law]:
        raise NotImplementedError

    @property
    def support(self) -> Support:
        return _union([law.support for law in self.laws()])

    def log_densities(self, x: Expr) -> list[Expr]:
        laws = self.laws()
        discrete = [
            law.support.values is not None or law.support.kind is not Kind.REAL for law in laws
        ]
        on_atom = either(
            *[contains(law.support, x) for law, flag in zip(laws, discrete, strict=True) if flag]
        )
        return [
            log_density_anywhere(law, x)
            if flag
            else where(on_atom, NEG_INF, log_density_anywhere(law, x))
            for law, flag in zip(laws, discrete, strict=True)
        ]

    def landmarks(self) -> Sequence[Expr]:
        laws = [law for law in self.laws() if law.support.kind is not Kind.LABEL]
        marks = [m for law in laws for m in (*law.landmarks(), law.mean(), *law.support[1:3])]
        return [mark for mark in dict.fromkeys(marks) if mark and mark.bounds.finite]


class Mixture(Compound):
    """Its arguments are the array of weights, then each component."""

    relations = (Relation("the weights must sum to 1", lambda weights, *_: sums_to_one(weights)),)

    def laws(self) -> list[Law]:
        return [law_of(node) for node in self.args[1:]]

    def weights(self) -> list[Expr]:
        return [arrays.element(self.args[0], k) for k in range(1, len(self.args))]

    def log_density(self, x: Expr) -> Expr:
        return log_sum(
            *[log(w) + d for w, d in zip(self.weights(), self.log_densities(x), strict=True)]
        )

    def _mixed(self, of: Callable[[Law], Expr | None]) -> Expr | None:
        values = [value for law in self.laws() if (value := of(law))]
        return (
            add(*map(Expr.__mul__, self.weights(), values))
            if len(values) == len(self.args) - 1
            else None
        )

    def cdf(self, x: Expr) -> Expr | None:
        return self._mixed(lambda law: law.cdf(floor(x) if law.support.kind is Kind.INTEGER else x))

    def sf(self, x: Expr) -> Expr | None:
        return self._mixed(lambda law: law.sf(floor(x) if law.support.kind is Kind.INTEGER else x))


class Choice(Compound):
    """`if condition then A else B`, across families."""

    def __init__(self, *args: Expr) -> None:
        super().__init__(*args)
        self.proper = all(law.proper for law in self.laws())

    @property
    def node(self) -> Expr:
        return where(*self.args)

    def laws(self) -> list[Law]:
        return [law_of(node) for node in self.args[1:]]

    def log_density(self, x: Expr) -> Expr:
        return where(self.args[0], *self.log_densities(x))

    def sum_of(self, count: Expr) -> Law | None:
        then, otherwise = (law.sum_of(count) for law in self.laws())
        return then and otherwise and Choice(self.args[0], then.node, otherwise.node)


class Wrapped(Family, abstract=True):
    """A law that is derived from its first argument."""

    @property
    def base(self) -> Law:
        return law_of(self.args[0])


class Shifted(Wrapped):
    """Its arguments are a law and the shift."""

    @property
    def support(self) -> Support:
        own, by = self.base.support, self.args[1]
        low, high = (end if end in (INF, NEG_INF) else end + by for end in (own.low, own.high))
        if own.kind is Kind.INTEGER and by.kind is not Kind.INTEGER and not by.free:
            raise unsupported("shifting counts by a fraction")
        return own._replace(
            low=low, high=high, values=own.values and tuple(v + by for v in own.values)
        )

    def log_density(self, x: Expr) -> Expr:
        return self.base.log_density(x - self.args[1])

    def cdf(self, x: Expr) -> Expr | None:
        return self.base.cdf(x - self.args[1])

    def sf(self, x: Expr) -> Expr | None:
        return self.base.sf(x - self.args[1])

    def quantile(self, q: Expr) -> Expr | None:
        return (value := self.base.quantile(q)) and value + self.args[1]

    def mean(self) -> Expr | None:
        return (value := self.base.mean()) and value + self.args[1]

    def central_moment(self, order: int) -> Expr | None:
        return self.base.central_moment(order)

    def sum_of(self, count: Expr) -> Law | None:
        return (law := self.base.sum_of(count)) and Shifted(law.node, count * self.args[1])

    def landmarks(self) -> Sequence[Expr]:
        return [mark + self.args[1] for mark in self.base.landmarks()]


def log_chance(law: Law, low: Expr, high: Expr) -> Expr:
    """Of [low, high]; by quadrature where the law has no cdf."""
    support = law.support
    if support.values is not None:
        return log(add(*[where(between(low, v, high), law.mass(v), 0) for v in support.values]))
    if (by_parts := _log_chance_by_parts(law, low, high)) is not None:
        return by_parts
    whole = support.kind is Kind.INTEGER
    low, high = (ceil(low), floor(high)) if whole else (low, high)
    if (closed := law.chance(low - whole, high)) is not None:
        return log_of(closed)
    return numerics.log_mass(as_measure(law, low, high))


def _log_chance_by_parts(law: Law, low: Expr, high: Expr) -> Expr | None:
    """A built law may have atoms, which an integral of its density would miss."""
    if isinstance(law, Compound):
        logs = [log_chance(part, low, high) for part in law.laws()]
        if isinstance(law, Mixture):
            return log_sum(
                *[log(weight) + own for weight, own in zip(law.weights(), logs, strict=True)]
            )
        return where(law.args[0], *logs)
    if isinstance(law, Shifted):
        return log_chance(
            law.base, *[end if end in (INF, NEG_INF) else end - law.args[1] for end in (low, high)]
        )
    if not isinstance(law, Truncated | Censored):
        return None
    start, stop = maximum(low, law.args[1]), minimum(high, law.args[2])
    if isinstance(law, Truncated):
        inside = log_chance(law.base, start, stop) - log_chance(law.base, *law.args[1:])
    else:
        ends = (
            where(at_most(low, law.args[1]), NEG_INF, low),
            where(at_most(law.args[2], high), INF, high),
        )
        inside = log_chance(law.base, *ends)
    return where(at_most(start, stop), inside, NEG_INF)


def as_measure(law: Law, low: Expr, high: Expr) -> Expr:
    support = law.support
    low, high = maximum(low, support.low), minimum(high, support.high)
    t = fresh(numerics.variable_on("t", support.kind, low, high))
    marks = arrays.array(*law.landmarks())
    return numerics.measure(Lambda(t, law.log_density(t)), low, high, marks)


class Truncated(Wrapped):
    """Its arguments are a law and the ends that it is restricted to."""

    @property
    def support(self) -> Support:
        own, (_, low, high) = self.base.support, self.args
        if own.values is not None:
            return _listed(
                [v for v in own.values if between(low, v, high) is not ZERO] or own.values
            )
        if own.kind is Kind.INTEGER:
            low, high = ceil(low), floor(high)
        return own._replace(low=maximum(own.low, low), high=minimum(own.high, high))

    def log_density(self, x: Expr) -> Expr:
        return self.base.log_density(x) - log_chance(self.base, *self.args[1:])

    def landmarks(self) -> Sequence[Expr]:
        return self.base.landmarks()


class Censored(Wrapped):
    """Its arguments are a law, the lower and upper bounds, and the flag for "at least this"."""

    @property
    def support(self) -> Support:
        own, (_, lower, upper, _) = self.base.support, self.args
        return own._replace(low=maximum(own.low, lower), high=minimum(own.high, upper), values=None)

    def log_density(self, x: Expr) -> Expr:
        base, (_, lower, upper, at_least) = self.base, self.args
        return cases(
            (
                either(at_least, at_most(upper, x) if upper is not INF else ZERO),
                log_chance(base, x, INF),
            ),
            (at_most(x, lower) if lower is not NEG_INF else ZERO, log_chance(base, NEG_INF, x)),
            otherwise=base.log_density(x),
        )


class Unnormalized(Family, abstract=True):
    """A prior that takes its range from the parameter."""

    proper: bool | None = False

    @property
    def support(self) -> Support:
        return Support(Kind.REAL, NEG_INF, INF)


class Flat(Unnormalized):
    spellings = (spelled(),)

    def log_density(self, x: Expr) -> Expr:
        return ZERO


class Jeffreys(Unnormalized):
    """The solver works out its density from the likelihood's information."""

    spellings = (spelled(),)
    proper = None


class Density(Unnormalized):
    """Its argument is written in the parameter itself."""

    spellings = (spelled(Argument("expr", NONNEGATIVE)),)
    proper = None

    def log_density(self, x: Expr) -> Expr:
        return log_of(self.args[0])


class Draws(Family):
    """Its arguments are the file's name, as a label, and the draws. Rows pair up by file."""

    @property
    def support(self) -> Support:
        draws = self.args[1]
        return Support(draws.kind, Const(draws.bounds.low), Const(draws.bounds.high))
