"""Families on the whole numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence

from dslc.distributions.arguments import (
    ABOVE_ZERO,
    CHANCE,
    COUNT,
    FROM_ZERO,
    PROBABILITY,
    WHOLE,
    Argument,
    Requirement,
    Spelling,
)
from dslc.distributions.formulas import from_cumulants, plainest, searched_quantile, summed_tail
from dslc.distributions.law import Information, Law, SpecialCase, diagonal
from dslc.distributions.support import COUNTS, Support
from dslc.ir import special
from dslc.ir.algebra import together
from dslc.ir.functions import (
    ceil,
    clip,
    exp,
    expm1,
    floor,
    log,
    log1p,
    maximum,
    minimum,
    xlog1py,
    xlogy,
)
from dslc.ir.logic import at_most, cases, equal, less, where
from dslc.ir.nodes import INF, ONE, Const, Expr, Kind, Operand, multiply
from dslc.ir.special import small_count


class _Count(Law):
    def mean(self) -> Expr:
        raise NotImplementedError

    def quantile(self, q: Expr) -> Expr | None:
        return searched_quantile(self, q)

    def landmarks(self) -> Sequence[Expr]:
        return [self.mean()]


def _rising(x: Expr, steps: int) -> Expr:
    return multiply(*[x + k for k in range(steps)])


class Binomial(_Count):
    """Successes in `n` independent trials."""

    arguments = (Argument("n", COUNT), Argument("p", PROBABILITY))

    @property
    def support(self) -> Support:
        return Support.between(0, self.args[0], Kind.INTEGER)

    def log_density(self, x: Expr) -> Expr:
        n, p = self.args
        return plainest(special.log_binomial_pmf, n, x, n, p)

    def mass(self, x: Expr) -> Expr:
        k, n, p = small_count(x), small_count(self.args[0]), self.args[1]
        if k is None or n is None or k > n:
            return super().mass(x)
        return math.comb(n, k) * p**k * (1 - p) ** (n - k)

    def _tail(self, x: Expr, lower: bool) -> Expr:
        n, p = self.args
        tail = special.beta_sf if lower else special.beta_cdf
        return tail(p, maximum(x + 1, 0), maximum(n - x, 0))

    def mean(self) -> Expr:
        return multiply(*self.args)

    def _central_moments(self) -> Sequence[Operand]:
        n, p = self.args
        unit = p * (1 - p)
        return from_cumulants(n * unit, n * unit * (1 - 2 * p), n * unit * (1 - 6 * unit))

    def _size_biased(self) -> Law:
        return Binomial(maximum(self.args[0] - 1, 0), self.args[1])

    def log_mgf(self, t: Expr) -> Expr:
        n, p = self.args
        # The second form keeps its digits where nearly all of the 1 in the first cancels.
        return n * where(less(-1, t), log1p(p * expm1(t)), log(1 - p + p * exp(t)))

    def sum_of(self, count: Expr) -> Law:
        return Binomial(count * self.args[0], self.args[1])

    def information(self) -> Information:
        n, p = self.args
        return diagonal(None, n / (p * (1 - p)))


class Bernoulli(SpecialCase):
    """1 with probability `p`, else 0. It can be used as a condition."""

    arguments = (Argument("p", PROBABILITY),)

    @property
    def general(self) -> Law:
        return Binomial(1, *self.args)

    def log_density(self, x: Expr) -> Expr:
        return xlogy(x, self.args[0]) + xlog1py(1 - x, -self.args[0])

    def mass(self, x: Expr) -> Expr:
        return where(equal(x, 1), self.args[0], 1 - self.args[0])

    def _tail(self, x: Expr, lower: bool) -> Expr:
        inside = 1 - self.args[0] if lower else self.args[0]
        return cases((less(x, 0), int(not lower)), (less(x, 1), inside), otherwise=int(lower))

    def quantile(self, q: Expr) -> Expr:
        return less(1 - self.args[0], q)

    def information(self) -> Information:
        return diagonal(1 / (self.args[0] * (1 - self.args[0])))


class BetaBinomial(_Count):
    """A `Binomial` whose `p` is drawn from `Beta(a, b)`."""

    arguments = (Argument("n", COUNT), Argument("a", ABOVE_ZERO), Argument("b", ABOVE_ZERO))

    @property
    def support(self) -> Support:
        return Support.between(0, self.args[0], Kind.INTEGER)

    def log_density(self, x: Expr) -> Expr:
        return special.log_beta_binomial_pmf(x, *self.args)

    def mass(self, x: Expr) -> Expr:
        k, n, (a, b) = small_count(x), small_count(self.args[0]), self.args[1:]
        if k is None or n is None or k > n or not all(isinstance(s, Const) for s in (a, b)):
            return super().mass(x)
        shares = [(a + j) / (a + b + j) for j in range(k)]
        return math.comb(n, k) * multiply(
            *shares, *[(b + j) / (a + b + k + j) for j in range(n - k)]
        )

    def _tail(self, x: Expr, lower: bool) -> Expr:
        return summed_tail(self, x, lower)

    def mean(self) -> Expr:
        n, a, b = self.args
        return n * a / (a + b)

    def _central_moments(self) -> Sequence[Operand]:
        n, a, b = self.args
        size = a + b
        variance = n * a * b * (size + n) / (size**2 * (size + 1))
        return variance, variance * (size + 2 * n) * (b - a) / (size * (size + 2))

    def _size_biased(self) -> Law:
        n, a, b = self.args
        return BetaBinomial(maximum(n - 1, 0), a + 1, b)


class Hypergeometric(_Count):
    """Successes among `draws` items taken without replacement."""

    arguments = tuple(Argument(name, COUNT, True) for name in ("population", "successes", "draws"))

    def requirements(self) -> Sequence[Requirement]:
        size = self.args[0]
        return [
            Requirement(
                at_most(part, size), f"`{a.name}` must be at most `population`", (part, size)
            )
            for a, part in zip(self.arguments[1:], self.args[1:], strict=True)
        ]

    @property
    def support(self) -> Support:
        size, good, n = self.args
        return Support.between(maximum(n + good - size, 0), minimum(good, n), Kind.INTEGER)

    def log_density(self, x: Expr) -> Expr:
        return special.log_hypergeometric_pmf(x, *self.args)

    def mass(self, x: Expr) -> Expr:
        size, good, draws = self.args
        k, n = small_count(x), small_count(draws)
        if k is None or n is None or k > n or self.node.free:
            return super().mass(x)
        ways = _rising(-good, k) * _rising(good - size, n - k)
        return math.comb(n, k) * ways / _rising(-size, n)

    def _tail(self, x: Expr, lower: bool) -> Expr:
        return summed_tail(self, x, lower)

    def mean(self) -> Expr:
        size, good, n = self.args
        return n * good / maximum(size, 1)

    def _central_moments(self) -> Sequence[Operand]:
        size, good, n = self.args
        variance = self.mean() * (size - good) * (size - n) / maximum(size * (size - 1), 1)
        skew = (size - 2 * good) * (size - 2 * n) / maximum(size * (size - 2), 1)
        return variance, variance * skew

    def _size_biased(self) -> Law:
        return Hypergeometric(*[maximum(arg - 1, 0) for arg in self.args])


class Poisson(_Count):
    """Events that occur independently, `rate` of them on average."""

    arguments = (Argument("rate", FROM_ZERO),)
    support = COUNTS

    def log_density(self, x: Expr) -> Expr:
        return plainest(special.log_poisson_pmf, x, x, *self.args)

    def _tail(self, x: Expr, lower: bool) -> Expr:
        return (special.gamma_sf if lower else special.gamma_cdf)(*self.args, maximum(x + 1, 0))

    def mean(self) -> Expr:
        return self.args[0]

    def _central_moments(self) -> Sequence[Operand]:
        return from_cumulants(*self.args * 3)

    def _size_biased(self) -> Law:
        return self

    def log_mgf(self, t: Expr) -> Expr:
        return self.args[0] * expm1(t)

    def sum_of(self, count: Expr) -> Law:
        return Poisson(count * self.args[0])

    def information(self) -> Information:
        return diagonal(1 / self.args[0])


class NegativeBinomial(_Count):
    """Failures before the last of `successes`. The variance is mean + mean²/dispersion."""

    arguments = (Argument("mean", FROM_ZERO, True), Argument("dispersion", ABOVE_ZERO, True))
    other_spellings = (
        Spelling(
            (Argument("successes", ABOVE_ZERO, True), Argument("p", CHANCE, True)),
            lambda successes, p: (successes * (1 - p) / p, successes),
        ),
    )
    support = COUNTS

    @property
    def _odds(self) -> Expr:
        return self.args[0] / self.args[1]

    def log_density(self, x: Expr) -> Expr:
        return special.log_negative_binomial_pmf(x, self.args[1], self._odds)

    def mass(self, x: Expr) -> Expr:
        k, size = small_count(x), small_count(self.args[1])
        if k is None or not size or self._odds.free:
            return super().mass(x)
        p = 1 / (1 + self._odds)
        return math.comb(k + size - 1, k) * p**size * (1 - p) ** k

    def _tail(self, x: Expr, lower: bool) -> Expr:
        size, odds, failures = self.args[1], self._odds, maximum(x + 1, 0)
        if not lower:
            return special.beta_prime_cdf(odds, failures, size)
        return where(less(0, odds), special.beta_prime_cdf(1 / odds, size, failures), at_most(0, x))

    def mean(self) -> Expr:
        return self.args[0]

    def _central_moments(self) -> Sequence[Operand]:
        odds = self._odds
        variance = self.args[0] * together(1 + odds)
        fourth = variance * (1 + 6 * odds * (1 + odds))
        return from_cumulants(variance, variance * (1 + 2 * odds), fourth)

    def _size_biased(self) -> Law:
        return NegativeBinomial(self._odds * (self.args[1] + 1), self.args[1] + 1)

    def log_mgf(self, t: Expr) -> Expr:
        growth = self._odds * expm1(t)
        return where(less(growth, 1), -self.args[1] * log1p(-growth), INF)

    def sum_of(self, count: Expr) -> Law:
        return NegativeBinomial(count * self.args[0], count * self.args[1])

    def information(self) -> Information:
        return diagonal(1 / (self.args[0] * together(1 + self._odds)), None)


class Geometric(SpecialCase):
    """Failures before the first success."""

    arguments = (Argument("p", CHANCE),)

    @property
    def general(self) -> Law:
        return NegativeBinomial((1 - self.args[0]) / self.args[0], ONE)

    def log_density(self, x: Expr) -> Expr:
        return log(self.args[0]) + xlog1py(x, -self.args[0])

    def information(self) -> Information:
        return diagonal(1 / (self.args[0] ** 2 * (1 - self.args[0])))


class DiscreteUniform(_Count):
    """Each whole number from `low` to `high`, both included, equally often."""

    arguments = (Argument("low", WHOLE), Argument("high", WHOLE))

    def requirements(self) -> Sequence[Requirement]:
        return [Requirement(at_most(*self.args), "`low` must be at most `high`", self.args)]

    @property
    def support(self) -> Support:
        return Support.between(self.args[0], self.args[1], Kind.INTEGER)

    @property
    def _size(self) -> Expr:
        return self.args[1] - self.args[0] + 1

    def log_density(self, x: Expr) -> Expr:
        return -log(self._size)

    def mass(self, x: Expr) -> Expr:
        return 1 / self._size

    def _tail(self, x: Expr, lower: bool) -> Expr:
        return clip((x - self.args[0] + 1 if lower else self.args[1] - x) / self._size, 0, 1)

    def quantile(self, q: Expr) -> Expr:
        reached = q * self._size
        # In floats, 0.07 * 100 is above 7.
        reached = reached if isinstance(reached, Const) else reached * (1 - 1e-15)
        return self.args[0] + maximum(ceil(reached) - 1, 0)

    def mean(self) -> Expr:
        return (self.args[0] + self.args[1]) / 2

    def _central_moments(self) -> Sequence[Operand]:
        square = self._size**2
        return (square - 1) / 12, 0, (square - 1) * (3 * square - 7) / 240

    def partial_mean(self, low: Expr, high: Expr) -> Expr:
        start, stop = (floor(clip(x, self.args[0] - 1, self.args[1])) for x in (low, high))
        return (stop - start) * (start + stop + 1) / (2 * self._size)

    def landmarks(self) -> Sequence[Expr]:
        return ()
