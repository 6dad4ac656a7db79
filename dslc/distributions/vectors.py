"""Families that draw a whole vector at once. Their `support` is that of one element."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from dslc.distributions.arguments import (
    ABOVE_ZERO,
    COUNT,
    NUMBER,
    PROBABILITY,
    Argument,
    Requirement,
)
from dslc.distributions.bounded import Beta
from dslc.distributions.counts import Binomial
from dslc.distributions.finite import information_of_shares, sums_to_one
from dslc.distributions.law import Law
from dslc.distributions.support import LINE, Support
from dslc.distributions.symmetric import Normal
from dslc.ir import arrays, special
from dslc.ir.arrays import element, elementwise, items_of
from dslc.ir.calculus import derivative
from dslc.ir.functions import sqrt, xlogy
from dslc.ir.logic import both, equal, less
from dslc.ir.nodes import FALSE, ONE, Const, Expr, Kind, Operand, Symbol, add
from dslc.ir.special import lgamma, trigamma
from dslc.runtime.common.expansions import SADDLE_FROM


class VectorLaw(Law):
    rank = 1

    @property
    def size(self) -> Expr:
        """The number of elements."""
        return next(arg.shape[0] for arg in self.args if arg.shape)

    @property
    def total(self) -> Expr | None:
        """What the elements sum to, if that is fixed."""
        return None

    def marginal(self, position: Operand) -> Law:
        """The law of one element."""
        raise NotImplementedError

    def covariance(self, i: Operand, j: Operand) -> Expr:
        raise NotImplementedError

    def _tail(self, x: Expr, lower: bool) -> None:
        return None


def _share_covariance(shares: Expr, i: Operand, j: Operand) -> Expr:
    return element(shares, i) * (equal(i, j) - element(shares, j))


class Multinomial(VectorLaw):
    """How often each category comes up in `n` draws from `Categorical(p)`."""

    arguments = (Argument("n", COUNT), Argument("p", PROBABILITY, rank=1))

    def requirements(self) -> Sequence[Requirement]:
        return [sums_to_one("`p`", self.args[1])]

    @property
    def support(self) -> Support:
        return Support.between(0, self.args[0], Kind.INTEGER)

    @property
    def total(self) -> Expr:
        return self.args[0]

    def log_density(self, x: Expr) -> Expr:
        n, p = self.args
        if n.bounds.high < SADDLE_FROM:
            terms = elementwise(lambda k, share: xlogy(k, share) - lgamma(k + 1), x, p)
            return lgamma(n + 1) + arrays.total(terms)
        # Independent Poisson counts given their sum: no term is large.
        terms = elementwise(lambda k, share: special.log_poisson_pmf(k, n * share), x, p)
        surplus = n * (arrays.total(p) - 1)  # 0, but it cancels what the terms expand to
        return arrays.total(terms) + surplus - special.log_poisson_pmf(n, n)

    def marginal(self, position: Operand) -> Law:
        return Binomial(self.args[0], element(self.args[1], position))

    def mean(self) -> Expr:
        return elementwise(Expr.__mul__, *self.args)

    def covariance(self, i: Operand, j: Operand) -> Expr:
        return self.args[0] * _share_covariance(self.args[1], i, j)

    def sum_of(self, count: Expr) -> Law:
        return Multinomial(count * self.args[0], self.args[1])

    def information_about(self, parameter: Symbol) -> Expr | None:
        n, p = self.args
        return None if parameter in n.free else n * information_of_shares(p, parameter)


class Dirichlet(VectorLaw):
    """Shares that sum to 1, with means in proportion to `alpha`."""

    arguments = (Argument("alpha", ABOVE_ZERO, rank=1),)
    support = Support.between(0, 1)

    def requirements(self) -> Sequence[Requirement]:
        return [Requirement(less(1, self.size), "`alpha` must have two or more elements")]

    @property
    def total(self) -> Expr:
        return ONE

    def log_density(self, x: Expr) -> Expr:
        terms = elementwise(lambda share, a: xlogy(a - 1, share) - lgamma(a), x, *self.args)
        return lgamma(arrays.total(*self.args)) + arrays.total(terms)

    def marginal(self, position: Operand) -> Law:
        own = element(*self.args, position)
        return Beta(own, arrays.total(*self.args) - own)

    def mean(self) -> Expr:
        return elementwise(Expr.__truediv__, *self.args, arrays.total(*self.args))

    def covariance(self, i: Operand, j: Operand) -> Expr:
        return _share_covariance(self.mean(), i, j) / (arrays.total(*self.args) + 1)

    def information_about(self, parameter: Symbol) -> Expr:
        def term(a: Expr) -> Expr:
            return trigamma(a) * derivative(a, parameter) ** 2

        items = items_of(self.args[0])
        own = elementwise(term, *self.args) if items is None else arrays.array(*map(term, items))
        return arrays.total(own) - term(arrays.total(*self.args))


class MultiNormal(VectorLaw):
    """`cov` is the covariance matrix. Its size must be a constant."""

    arguments = (Argument("mean", NUMBER, rank=1), Argument("cov", NUMBER, rank=2))
    support = LINE

    def requirements(self) -> Sequence[Requirement]:
        size = self.size
        if not isinstance(size, Const):
            return [Requirement(FALSE, "the size of `mean` must be a constant")]
        if self.args[1].shape != (size, size):
            return [Requirement(FALSE, "`cov` must have a row and a column for each mean")]
        pairs = [(i, j) for i in range(1, int(size.value) + 1) for j in range(1, i)]
        mirrored = [equal(self.covariance(i, j), self.covariance(j, i)) for i, j in pairs]
        positive = [less(0, variance) for variance in self._factors[1]]
        return [
            Requirement(both(*mirrored), "`cov` must be symmetric"),
            Requirement(both(*positive), "`cov` must be positive definite"),
        ]

    @cached_property
    def _factors(self) -> tuple[list[list[Expr]], list[Expr]]:
        """cov = L D L': the rows of L left of its unit diagonal, and the diagonal of D."""
        rows: list[list[Expr]] = []
        variances: list[Expr] = []
        for i in range(len(items_of(self.args[0]) or ())):
            rows.append(row := [])
            for j in range(i + 1):
                known = add(*[row[k] * rows[j][k] * variances[k] for k in range(j)])
                rest = self.covariance(i + 1, j + 1) - known
                if j < i:
                    row.append(rest / variances[j])
                else:
                    variances.append(rest)
        return rows, variances

    def conditionals(self, x: Sequence[Expr]) -> list[Normal]:
        """The law of each element, given that the earlier ones are those of `x`."""
        laws: list[Normal] = []
        for mean, row, variance in zip(items_of(self.args[0]) or (), *self._factors, strict=True):
            pulls = [slope * (x[k] - laws[k].loc) for k, slope in enumerate(row)]
            laws.append(Normal(add(mean, *pulls), sqrt(variance)))
        return laws

    def log_density(self, x: Expr) -> Expr:
        items = items_of(x) or []
        return add(*map(Normal.log_density, self.conditionals(items), items))

    def marginal(self, position: Operand) -> Law:
        return Normal(element(self.args[0], position), sqrt(self.covariance(position, position)))

    def mean(self) -> Expr:
        return self.args[0]

    def covariance(self, i: Operand, j: Operand) -> Expr:
        return element(element(self.args[1], i), j)

    def sum_of(self, count: Expr) -> Law:
        return MultiNormal(*[elementwise(count.__mul__, arg) for arg in self.args])

    def information_about(self, parameter: Symbol) -> Expr | None:
        if parameter in self.args[1].free:
            return None
        slopes = [derivative(mean, parameter) for mean in items_of(self.args[0]) or ()]
        centred = MultiNormal(arrays.array(*[0] * len(slopes)), self.args[1]).conditionals(slopes)
        return add(
            *[((s - law.loc) / law.scale) ** 2 for s, law in zip(slopes, centred, strict=True)]
        )
