"""Families of positive numbers, and of shares."""

from __future__ import annotations

from collections.abc import Sequence

from dslc.distributions.family import POSITIVE, REAL, Argument, Family, diagonal, spelled
from dslc.distributions.law import Law, Support
from dslc.distributions.real import Matrix, Normal
from dslc.ir import special
from dslc.ir.functions import HALF, PI, exp, expm1, log, log1p, maximum, power, sqrt, xlogy
from dslc.ir.logic import less, where
from dslc.ir.nodes import INF, ONE, ZERO, Expr, Kind, add

_SHAPE, _SCALE = Argument("shape", POSITIVE), Argument("scale", POSITIVE)
_NAMED_RATE, _NAMED_SCALE = Argument("rate", POSITIVE, named=True), _SCALE._replace(named=True)


class Positive(Family, abstract=True):
    @property
    def support(self) -> Support:
        return Support(Kind.REAL, ZERO, INF)

    def size_biased(self) -> Law | None:
        """The law whose density is x times this one's, over the mean."""
        return None

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        biased, mean = self.size_biased(), self.mean()
        chance = biased and biased.chance(low, high)
        return mean * chance if mean and chance else None

    def central_moment(self, order: int) -> Expr | None:
        return self.variance() if order == 2 else None

    def variance(self) -> Expr | None:
        return None


class Gamma(Positive):
    spellings = (
        spelled(_SHAPE, _NAMED_RATE),
        spelled(_SHAPE, _NAMED_SCALE, convert=lambda shape, scale: Gamma(shape, 1 / scale)),
    )

    def log_density(self, x: Expr) -> Expr:
        shape, rate = self.args
        return (-rate * x if shape is ONE else special.log_gamma_pdf(rate * x, shape)) + log(rate)

    def cdf(self, x: Expr) -> Expr:
        return special.gamma_cdf(self.args[1] * x, self.args[0])

    def sf(self, x: Expr) -> Expr:
        shape, rate = self.args
        return exp(-rate * maximum(x, 0)) if shape is ONE else special.gamma_sf(rate * x, shape)

    def quantile(self, q: Expr) -> Expr:
        shape, rate = self.args
        return (-log1p(-q) if shape is ONE else special.gamma_quantile(q, shape)) / rate

    def mean(self) -> Expr:
        return self.args[0] / self.args[1]

    def central_moment(self, order: int) -> Expr:
        shape, rate = self.args
        return {2: shape, 3: 2 * shape, 4: 3 * shape * (shape + 2)}[order] / rate**order

    def size_biased(self) -> Law:
        return Gamma(self.args[0] + 1, self.args[1])

    def log_mgf(self, t: Expr) -> Expr:
        shape, rate = self.args
        return where(less(t, rate), -shape * log1p(-t / rate), INF)

    def sum_of(self, count: Expr) -> Law:
        return Gamma(count * self.args[0], self.args[1])

    def information(self) -> Matrix:
        shape, rate = self.args
        return [[special.trigamma(shape), -1 / rate], [-1 / rate, shape / rate**2]]


class Exponential(Family):
    spellings = (
        spelled(_NAMED_RATE, convert=lambda rate: Gamma(1, rate)),
        spelled(_NAMED_SCALE, convert=lambda scale: Gamma(1, 1 / scale)),
    )


class ChiSquared(Family):
    spellings = (spelled(Argument("df", POSITIVE), convert=lambda df: Gamma(df / 2, HALF)),)


class InverseGamma(Positive):
    spellings = (spelled(_SHAPE, _SCALE),)

    @property
    def support(self) -> Support:
        return Support(Kind.REAL, ZERO, INF, low_open=True)

    def log_density(self, x: Expr) -> Expr:
        shape, scale = self.args
        return special.log_gamma_pdf(scale / x, shape) + log(scale) - 2 * log(x)

    def cdf(self, x: Expr) -> Expr:
        return where(less(0, x), special.gamma_sf(self.args[1] / x, self.args[0]), 0)

    def sf(self, x: Expr) -> Expr:
        return where(less(0, x), special.gamma_cdf(self.args[1] / x, self.args[0]), 1)

    def quantile(self, q: Expr) -> Expr:
        return self.args[1] / special.gamma_upper_quantile(q, self.args[0])

    def mean(self) -> Expr:
        shape, scale = self.args
        return where(less(1, shape), scale / (shape - 1), INF)

    def variance(self) -> Expr:
        shape, scale = self.args
        return where(less(2, shape), (scale / (shape - 1)) ** 2 / (shape - 2), INF)

    def size_biased(self) -> Law | None:
        shape, scale = self.args
        return InverseGamma(shape - 1, scale) if (shape - 1).bounds.positive else None

    def information(self) -> Matrix:
        return Gamma(*self.args).information()


class LogNormal(Positive):
    spellings = (spelled(Argument("mu", REAL), Argument("sigma", POSITIVE)),)

    @property
    def support(self) -> Support:
        return Support(Kind.REAL, ZERO, INF, low_open=True)

    def log_density(self, x: Expr) -> Expr:
        return Normal(*self.args).log_density(log(x)) - log(x)

    def cdf(self, x: Expr) -> Expr:
        return where(less(0, x), Normal(*self.args).cdf(log(x)), 0)

    def sf(self, x: Expr) -> Expr:
        return where(less(0, x), Normal(*self.args).sf(log(x)), 1)

    def quantile(self, q: Expr) -> Expr:
        return exp(Normal(*self.args).quantile(q))

    def mean(self) -> Expr:
        return exp(self.args[0] + self.args[1] ** 2 / 2)

    def variance(self) -> Expr:
        return self.mean() ** 2 * expm1(self.args[1] ** 2)

    def size_biased(self) -> Law:
        return LogNormal(self.args[0] + self.args[1] ** 2, self.args[1])

    def information(self) -> Matrix:
        return Normal(*self.args).information()


class Weibull(Positive):
    spellings = (spelled(_SHAPE, _SCALE),)

    def hazard(self, x: Expr) -> Expr:
        """The cumulative one."""
        return power(maximum(x, 0) / self.args[1], self.args[0])

    def log_density(self, x: Expr) -> Expr:
        shape, scale = self.args
        return log(shape) + xlogy(shape - 1, x) - shape * log(scale) - self.hazard(x)

    def cdf(self, x: Expr) -> Expr:
        return special.gamma_cdf(self.hazard(x), 1)

    def sf(self, x: Expr) -> Expr:
        return exp(-self.hazard(x))

    def quantile(self, q: Expr) -> Expr:
        return self.args[1] * power(-log1p(-q), 1 / self.args[0])

    def mean(self) -> Expr:
        return self.args[1] * exp(special.lgamma(1 + 1 / self.args[0]))

    def variance(self) -> Expr:
        step = 1 / self.args[0]
        return self.mean() ** 2 * expm1(special.lgamma(1 + 2 * step) - 2 * special.lgamma(1 + step))

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        ends = [x if x is INF else self.hazard(x) for x in (low, high)]
        chance = Gamma(1 + 1 / self.args[0], 1).chance(*ends)
        return chance and self.mean() * chance

    def information(self) -> Matrix:
        shape, scale = self.args
        lead = 1 + special.digamma(1)
        return [
            [(PI**2 / 6 + lead**2) / shape**2, -lead / scale],
            [-lead / scale, (shape / scale) ** 2],
        ]


class Pareto(Positive):
    spellings = (spelled(_SHAPE._replace(named=True), _NAMED_SCALE),)

    def hazard(self, x: Expr) -> Expr:
        return self.args[0] * log(maximum(x / self.args[1], 1))

    @property
    def support(self) -> Support:
        return Support(Kind.REAL, self.args[1], INF)

    def log_density(self, x: Expr) -> Expr:
        shape, scale = self.args
        return log(shape) + shape * log(scale) - (shape + 1) * log(x)

    def cdf(self, x: Expr) -> Expr:
        return special.gamma_cdf(self.hazard(x), 1)

    def sf(self, x: Expr) -> Expr:
        return exp(-self.hazard(x))

    def quantile(self, q: Expr) -> Expr:
        return self.args[1] * exp(-log1p(-q) / self.args[0])

    def mean(self) -> Expr:
        shape, scale = self.args
        return where(less(1, shape), shape * scale / (shape - 1), INF)

    def variance(self) -> Expr:
        shape, scale = self.args
        return where(less(2, shape), shape * (scale / (shape - 1)) ** 2 / (shape - 2), INF)

    def size_biased(self) -> Law | None:
        shape, scale = self.args
        return Pareto(shape - 1, scale) if (shape - 1).bounds.positive else None

    def information(self) -> Matrix:
        return diagonal(self.args[0] ** -2, None)


class HalfNormal(Positive):
    spellings = (spelled(_SCALE),)

    def log_density(self, x: Expr) -> Expr:
        return Normal(0, *self.args).log_density(x) + log(2)

    def cdf(self, x: Expr) -> Expr:
        return special.gamma_cdf((maximum(x, 0) / self.args[0]) ** 2 / 2, HALF)

    def sf(self, x: Expr) -> Expr:
        return 2 * Normal(0, *self.args).sf(maximum(x, 0))

    def quantile(self, q: Expr) -> Expr:
        return self.args[0] * sqrt(2 * special.gamma_quantile(q, HALF))

    def mean(self) -> Expr:
        return self.args[0] * sqrt(2 / PI)

    def variance(self) -> Expr:
        return self.args[0] ** 2 * (1 - 2 / PI)

    def information(self) -> Matrix:
        return diagonal(2 / self.args[0] ** 2)


class HalfCauchy(Positive):
    spellings = (spelled(_SCALE),)

    def log_density(self, x: Expr) -> Expr:
        return log(2 / PI) - log(self.args[0]) - log1p((x / self.args[0]) ** 2)

    def cdf(self, x: Expr) -> Expr:
        return special.beta_prime_cdf((maximum(x, 0) / self.args[0]) ** 2, HALF, HALF)

    def sf(self, x: Expr) -> Expr:
        return 2 * special.student_cdf(-maximum(x, 0) / self.args[0], 1)

    def quantile(self, q: Expr) -> Expr:
        low_half = -1 / special.student_quantile(q / 2, 1)
        return self.args[0] * where(
            less(q, HALF), low_half, -special.student_quantile((1 - q) / 2, 1)
        )

    def mean(self) -> Expr:
        return INF

    def variance(self) -> Expr:
        return INF

    def information(self) -> Matrix:
        return diagonal(1 / (2 * self.args[0] ** 2))

    def landmarks(self) -> Sequence[Expr]:
        return self.args


class Beta(Positive):
    spellings = (spelled(Argument("a", POSITIVE), Argument("b", POSITIVE)),)

    @property
    def support(self) -> Support:
        return Support(Kind.REAL, ZERO, ONE)

    def log_density(self, x: Expr) -> Expr:
        return special.log_beta_pdf(x, *self.args)

    def cdf(self, x: Expr) -> Expr:
        return special.beta_cdf(x, *self.args)

    def sf(self, x: Expr) -> Expr:
        return special.beta_sf(x, *self.args)

    def quantile(self, q: Expr) -> Expr:
        return special.beta_quantile(q, *self.args)

    def mean(self) -> Expr:
        return self.args[0] / add(*self.args)

    def central_moment(self, order: int) -> Expr:
        (a, b), n = self.args, add(*self.args)
        spread = a * b / (n**2 * (n + 1))
        if order == 3:
            return spread * 2 * (b - a) / (n * (n + 2))
        return (
            spread
            if order == 2
            else spread * 3 * (a * b * (n - 6) + 2 * n**2) / (n**2 * (n + 2) * (n + 3))
        )

    def size_biased(self) -> Law:
        return Beta(self.args[0] + 1, self.args[1])

    def information(self) -> Matrix:
        a, b = map(special.trigamma, self.args)
        shared = special.trigamma(add(*self.args))
        return [[a - shared, -shared], [-shared, b - shared]]
