"""Families that read a whole array, or draw one."""

from __future__ import annotations

from collections.abc import Callable

from dslc.diagnostics import unsupported
from dslc.distributions.counts import Binomial
from dslc.distributions.family import (
    COUNT,
    POSITIVE,
    PROBABILITY,
    REAL,
    Argument,
    Family,
    Relation,
    spelled,
)
from dslc.distributions.law import Law, Support
from dslc.distributions.positive import Beta
from dslc.distributions.real import Normal
from dslc.ir import arrays, special
from dslc.ir.functions import absolute, clip, log, maximum, sqrt, xlogy
from dslc.ir.logic import at_most, both, equal, less, where
from dslc.ir.nodes import INF, NEG_INF, ONE, ZERO, Expr, Kind, add

SUM_SLACK = 1e-9  # thirds that are written out in decimals still count as summing to 1

_SHARES = Argument("p", PROBABILITY, rank=1)
Draw = Callable[[Law], Expr]  # gives a new variable with that law


def sums_to_one(p: Expr) -> Expr:
    return at_most(absolute(arrays.total(p) - 1), SUM_SLACK)


def _sum(function: Callable[..., Expr], *operands: Expr) -> Expr:
    return arrays.total(arrays.elementwise(function, *operands))


def _items(source: Expr) -> list[Expr]:
    items = arrays.items_of(source)
    if items is None:
        raise unsupported("a vector distribution whose size is not fixed")
    return items


class Categorical(Family):
    spellings = (spelled(_SHARES),)
    relations = (Relation("the probabilities must sum to 1", sums_to_one),)

    @property
    def support(self) -> Support:
        return Support(Kind.INTEGER, ONE, self.args[0].shape[0])

    def mass(self, x: Expr) -> Expr:
        return arrays.element(self.args[0], x)

    def log_density(self, x: Expr) -> Expr:
        items = arrays.array.match(self.args[0])
        if items is None or not x.free or not self.args[0].free:
            return log(self.mass(x))
        # As a sum, so that the counts come out as sufficient statistics.
        return add(*[xlogy(equal(x, k), p) for k, p in enumerate(items, 1)])


class Vector(Family, abstract=True):
    """`support` is that of each element."""

    def chain(self, draw: Draw) -> list[Expr]:
        """The elements, in terms of scalar variables that are drawn one after another."""
        raise NotImplementedError


def multinomial_chain(size: Expr, masses: list[Expr], draw: Draw) -> list[Expr]:
    counts: list[Expr] = []
    for index, mass in enumerate(masses[:-1]):
        remaining = add(*masses[index:])
        share = clip(where(less(0, remaining), mass / remaining, 0), 0, 1)
        counts.append(draw(Binomial(maximum(size - add(*counts), 0), share)))
    return [*counts, maximum(size - add(*counts), 0)]


class Multinomial(Vector):
    spellings = (spelled(Argument("n", COUNT), _SHARES),)
    relations = (Relation("the probabilities must sum to 1", lambda _, p: sums_to_one(p)),)

    def __init__(self, n: Expr, p: Expr) -> None:
        super().__init__(n, p)
        self.size, self.total = p.shape[0], n

    @property
    def support(self) -> Support:
        return Support(Kind.INTEGER, ZERO, self.args[0])

    def log_density(self, x: Expr) -> Expr:
        n, p = self.args
        return special.lgamma(n + 1) + _sum(lambda k, q: xlogy(k, q) - special.lgamma(k + 1), x, p)

    def chain(self, draw: Draw) -> list[Expr]:
        return multinomial_chain(self.args[0], _items(self.args[1]), draw)


class Dirichlet(Vector):
    spellings = (spelled(Argument("alpha", POSITIVE, rank=1)),)

    def __init__(self, alpha: Expr) -> None:
        super().__init__(alpha)
        self.size, self.total = alpha.shape[0], ONE

    @property
    def support(self) -> Support:
        return Support(Kind.REAL, ZERO, ONE)

    def log_density(self, x: Expr) -> Expr:
        alpha = self.args[0]
        terms = _sum(lambda share, a: xlogy(a - 1, share) - special.lgamma(a), x, alpha)
        return special.lgamma(arrays.total(alpha)) + terms

    def chain(self, draw: Draw) -> list[Expr]:
        """Breaks a stick. The breaks stay independent and beta after counts are seen."""
        alpha, stick, shares = _items(self.args[0]), ONE * 1, []
        for index, own in enumerate(alpha[:-1]):
            cut = draw(Beta(own, add(*alpha[index + 1 :])))
            shares.append(stick * cut)
            stick = stick * (1 - cut)
        return [*shares, stick]


def _factor(cov: Expr) -> tuple[list[list[Expr]], list[Expr]]:
    """L and D with cov = L D L', where L has ones on its diagonal."""
    rows = [_items(row) for row in _items(cov)]
    lower: list[list[Expr]] = []
    variances: list[Expr] = []
    for i, row in enumerate(rows):
        own: list[Expr] = []
        for j in range(i):
            own.append(
                (row[j] - add(*[own[k] * lower[j][k] * variances[k] for k in range(j)]))
                / variances[j]
            )
        variances.append(row[i] - add(*[own[k] ** 2 * variances[k] for k in range(i)]))
        lower.append(own)
    return lower, variances


def _is_covariance(_: Expr, cov: Expr) -> Expr:
    rows = [_items(row) for row in _items(cov)]
    symmetric = [equal(row[j], rows[j][i]) for i, row in enumerate(rows) for j in range(i)]
    return both(*symmetric, *[less(0, variance) for variance in _factor(cov)[1]])


class MultiNormal(Vector):
    spellings = (spelled(Argument("mean", REAL, rank=1), Argument("cov", REAL, rank=2)),)
    relations = (Relation("`cov` must be symmetric and positive definite", _is_covariance),)

    def __init__(self, mean: Expr, cov: Expr) -> None:
        super().__init__(mean, cov)
        self.size = mean.shape[0]

    @property
    def support(self) -> Support:
        return Support(Kind.REAL, NEG_INF, INF)

    def chain(self, draw: Draw) -> list[Expr]:
        values: list[Expr] = []
        surprises: list[Expr] = []
        for mean, row, variance in zip(_items(self.args[0]), *_factor(self.args[1]), strict=True):
            expected = mean + add(*[weight * z for weight, z in zip(row, surprises, strict=True)])
            values.append(draw(Normal(expected, sqrt(variance))))
            surprises.append(values[-1] - expected)
        return values

    def log_density(self, x: Expr) -> Expr:
        values, terms = iter(_items(x)), []

        def observe(law: Law) -> Expr:
            value = next(values)
            terms.append(law.log_density(value))
            return value

        self.chain(observe)
        return add(*terms)
