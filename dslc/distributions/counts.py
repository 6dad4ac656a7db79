"""Families of whole numbers."""

from __future__ import annotations

from dslc.distributions.family import (
    CHANCE,
    COUNT,
    NONNEGATIVE,
    POSITIVE,
    PROBABILITY,
    WHOLE,
    Argument,
    Family,
    Relation,
    diagonal,
    spelled,
)
from dslc.distributions.law import Law, Support
from dslc.distributions.real import Matrix
from dslc.ir import special
from dslc.ir.functions import exp, expm1, log, log1p, maximum, minimum, xlog1py, xlogy
from dslc.ir.logic import at_most, both, cases, less, where
from dslc.ir.nodes import INF, ONE, ZERO, Const, Expr, Kind


class Counts(Family, abstract=True):
    @property
    def support(self) -> Support:
        return Support(Kind.INTEGER, ZERO, INF)

    def tail(self, x: Expr, *, upper: bool) -> Expr | None:
        """P(X > x) or P(X <= x), for x from the least value up to, but not at, the greatest."""
        return None

    def _tail_anywhere(self, x: Expr, *, upper: bool) -> Expr | None:
        inside, support = self.tail(x, upper=upper), self.support
        return inside and cases(
            (less(x, support.low), int(upper)),
            (at_most(support.high, x), int(not upper)),
            otherwise=inside,
        )

    def cdf(self, x: Expr) -> Expr | None:
        return self._tail_anywhere(x, upper=False)

    def sf(self, x: Expr) -> Expr | None:
        return self._tail_anywhere(x, upper=True)

    def size_biased_less_one(self) -> Law | None:
        """The law of X - 1 under the masses x P(x) / mean."""
        return None

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        biased, mean = self.size_biased_less_one(), self.mean()
        chance = biased and biased.chance(low - 1, high - 1)
        return mean * chance if mean and chance else None

    def cumulants(self) -> tuple[Expr, ...]:
        """From the second on, as far as they are known."""
        return ()

    def central_moment(self, order: int) -> Expr | None:
        known = self.cumulants()
        if order - 2 >= len(known):
            return None
        return known[2] + 3 * known[0] ** 2 if order == 4 else known[order - 2]


class Binomial(Counts):
    spellings = (spelled(Argument("n", COUNT), Argument("p", PROBABILITY)),)

    @property
    def support(self) -> Support:
        return Support(Kind.INTEGER, ZERO, self.args[0])

    def log_density(self, x: Expr) -> Expr:
        n, p = self.args
        return xlogy(x, p) + xlog1py(1 - x, -p) if n is ONE else special.log_binomial_pmf(x, n, p)

    def mass(self, x: Expr) -> Expr:
        n, p = self.args
        return where(x, p, 1 - p) if n is ONE and isinstance(x, Const) else exp(self.log_density(x))

    def tail(self, x: Expr, *, upper: bool) -> Expr:
        n, p = self.args
        if n is ONE:
            return p if upper else 1 - p
        return (special.beta_cdf if upper else special.beta_sf)(p, x + 1, n - x)

    def mean(self) -> Expr:
        return self.args[0] * self.args[1]

    def cumulants(self) -> tuple[Expr, ...]:
        n, p = self.args
        spread = n * p * (1 - p)
        return spread, spread * (1 - 2 * p), spread * (1 - 6 * p * (1 - p))

    def size_biased_less_one(self) -> Law:
        return Binomial(maximum(self.args[0] - 1, 0), self.args[1])

    def log_mgf(self, t: Expr) -> Expr:
        return self.args[0] * log1p(self.args[1] * expm1(t))

    def sum_of(self, count: Expr) -> Law:
        return Binomial(count * self.args[0], self.args[1])

    def information(self) -> Matrix:
        n, p = self.args
        return diagonal(None, n / (p * (1 - p)))


class Bernoulli(Family):
    spellings = (spelled(Argument("p", PROBABILITY), convert=lambda p: Binomial(1, p)),)


class Poisson(Counts):
    spellings = (spelled(Argument("rate", NONNEGATIVE)),)

    def log_density(self, x: Expr) -> Expr:
        return special.log_poisson_pmf(x, *self.args)

    def tail(self, x: Expr, *, upper: bool) -> Expr:
        return (special.gamma_cdf if upper else special.gamma_sf)(self.args[0], x + 1)

    def mean(self) -> Expr:
        return self.args[0]

    def cumulants(self) -> tuple[Expr, ...]:
        return self.args * 3

    def size_biased_less_one(self) -> Law:
        return self

    def log_mgf(self, t: Expr) -> Expr:
        return self.args[0] * expm1(t)

    def sum_of(self, count: Expr) -> Law:
        return Poisson(count * self.args[0])

    def information(self) -> Matrix:
        return diagonal(1 / self.args[0])


class NegativeBinomial(Counts):
    """Its own arguments are the successes to wait for and the odds of a failure."""

    spellings = (
        spelled(
            Argument("successes", POSITIVE, named=True),
            Argument("p", CHANCE, named=True),
            convert=lambda successes, p: NegativeBinomial(successes, (1 - p) / p),
        ),
        spelled(
            Argument("mean", NONNEGATIVE, named=True),
            Argument("dispersion", POSITIVE, named=True),
            convert=lambda mean, dispersion: NegativeBinomial(dispersion, mean / dispersion),
        ),
    )

    def log_density(self, x: Expr) -> Expr:
        return special.log_negative_binomial_pmf(x, *self.args)

    def tail(self, x: Expr, *, upper: bool) -> Expr:
        size, odds = self.args
        if upper:
            return special.beta_prime_cdf(odds, x + 1, size)
        return where(less(0, odds), special.beta_prime_cdf(1 / odds, size, x + 1), 1)

    def mean(self) -> Expr:
        return self.args[0] * self.args[1]

    def cumulants(self) -> tuple[Expr, ...]:
        size, odds = self.args
        spread = size * odds * (1 + odds)
        return spread, spread * (1 + 2 * odds), spread * (1 + 6 * odds * (1 + odds))

    def size_biased_less_one(self) -> Law:
        return NegativeBinomial(self.args[0] + 1, self.args[1])

    def sum_of(self, count: Expr) -> Law:
        return NegativeBinomial(count * self.args[0], self.args[1])

    def information(self) -> Matrix:
        size, odds = self.args
        return diagonal(None, size / (odds * (1 + odds)))


class Geometric(Family):
    spellings = (
        spelled(Argument("p", CHANCE), convert=lambda p: NegativeBinomial(1, (1 - p) / p)),
    )


class BetaBinomial(Counts):
    spellings = (spelled(Argument("n", COUNT), Argument("a", POSITIVE), Argument("b", POSITIVE)),)

    @property
    def support(self) -> Support:
        return Support(Kind.INTEGER, ZERO, self.args[0])

    def log_density(self, x: Expr) -> Expr:
        return special.log_beta_binomial_pmf(x, *self.args)

    def mean(self) -> Expr:
        n, a, b = self.args
        return n * a / (a + b)

    def cumulants(self) -> tuple[Expr, ...]:
        n, a, b = self.args
        return (n * a * b * (a + b + n) / ((a + b) ** 2 * (a + b + 1)),)


class Hypergeometric(Counts):
    spellings = (
        spelled(
            *[Argument(name, COUNT, named=True) for name in ("population", "successes", "draws")]
        ),
    )
    relations = (
        Relation(
            "neither `successes` nor `draws` can exceed `population`",
            lambda size, successes, draws: both(at_most(successes, size), at_most(draws, size)),
        ),
    )

    @property
    def support(self) -> Support:
        size, successes, draws = self.args
        return Support(
            Kind.INTEGER, maximum(draws + successes - size, 0), minimum(successes, draws)
        )

    def log_density(self, x: Expr) -> Expr:
        return special.log_hypergeometric_pmf(x, *self.args)

    def mean(self) -> Expr:
        size, successes, draws = self.args
        return draws * successes / maximum(size, 1)

    def cumulants(self) -> tuple[Expr, ...]:
        size, successes, draws = self.args
        return (self.mean() * (size - successes) * (size - draws) / maximum(size * (size - 1), 1),)


class DiscreteUniform(Counts):
    spellings = (spelled(Argument("low", WHOLE), Argument("high", WHOLE)),)
    relations = (Relation("`low` cannot exceed `high`", at_most),)

    @property
    def count(self) -> Expr:
        return self.args[1] - self.args[0] + 1

    @property
    def support(self) -> Support:
        return Support(Kind.INTEGER, self.args[0], self.args[1])

    def log_density(self, x: Expr) -> Expr:
        return -log(self.count)

    def mass(self, x: Expr) -> Expr:
        return 1 / self.count

    def tail(self, x: Expr, *, upper: bool) -> Expr:
        return (self.args[1] - x if upper else x - self.args[0] + 1) / self.count

    def mean(self) -> Expr:
        return (self.args[0] + self.args[1]) / 2

    def cumulants(self) -> tuple[Expr, ...]:
        return (self.count**2 - 1) / 12, ZERO, -(self.count**4 - 1) / 120
