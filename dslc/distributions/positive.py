"""Families on the positive numbers."""

from __future__ import annotations

from collections.abc import Sequence

from dslc.distributions.arguments import ABOVE_ZERO, NUMBER, Argument, Spelling
from dslc.distributions.formulas import below_index, from_cumulants
from dslc.distributions.law import Information, Law, SpecialCase, diagonal, if_known
from dslc.distributions.support import HALF_LINE, POSITIVES, Support
from dslc.distributions.symmetric import Cauchy, Normal
from dslc.ir import special
from dslc.ir.functions import (
    HALF,
    PI,
    atan,
    exp,
    expm1,
    log,
    log1p,
    maximum,
    power,
    sqrt,
    tan,
    xlogy,
)
from dslc.ir.logic import at_most, cases, less, where
from dslc.ir.nodes import INF, NEG_INF, ONE, Expr, Operand
from dslc.ir.special import digamma, lgamma, trigamma
from dslc.runtime.common.expansions import SADDLE_FROM

_SHAPE, _SCALE = Argument("shape", ABOVE_ZERO), Argument("scale", ABOVE_ZERO)
_NAMED_RATE, _NAMED_SCALE = Argument("rate", ABOVE_ZERO, True), _SCALE._replace(named=True)


def _gamma_information(shape: Expr, rate: Expr) -> Information:
    return [[trigamma(shape), -1 / rate], [-1 / rate, shape / rate**2]]


def _from_zero(x: Expr, image: Expr) -> Expr:
    """An end of a range of x, carried over to `image`, a rising function that is 0 at 0."""
    return x if x in (NEG_INF, INF) else image


class Gamma(Law):
    """The mean is shape / rate, or shape × scale."""

    arguments = (_SHAPE, _NAMED_RATE)
    other_spellings = (Spelling((_SHAPE, _NAMED_SCALE), lambda shape, scale: (shape, 1 / scale)),)
    support = HALF_LINE

    def log_density(self, x: Expr) -> Expr:
        shape, rate = self.args
        if shape.bounds.high < SADDLE_FROM:
            return xlogy(shape - 1, x) - rate * x + shape * log(rate) - lgamma(shape)
        return special.log_gamma_pdf(rate * x, shape) + log(rate)

    def _tail(self, x: Expr, lower: bool) -> Expr:
        return (special.gamma_cdf if lower else special.gamma_sf)(self.args[1] * x, self.args[0])

    def quantile(self, q: Expr) -> Expr:
        shape, rate = self.args
        return (-log1p(-q) if shape is ONE else special.gamma_quantile(q, shape)) / rate

    def mean(self) -> Expr:
        return self.args[0] / self.args[1]

    def _central_moments(self) -> Sequence[Operand]:
        shape, rate = self.args
        return from_cumulants(shape / rate**2, 2 * shape / rate**3, 6 * shape / rate**4)

    def _size_biased(self) -> Law:
        return Gamma(self.args[0] + 1, self.args[1])

    def log_mgf(self, t: Expr) -> Expr:
        shape, rate = self.args
        return where(less(t, rate), -shape * log1p(-t / rate), INF)

    def sum_of(self, count: Expr) -> Law:
        return Gamma(count * self.args[0], self.args[1])

    def landmarks(self) -> Sequence[Expr]:
        return [self.mean()]

    def information(self) -> Information:
        return _gamma_information(*self.args)


class Exponential(SpecialCase):
    """The mean is 1 / rate, or `scale`."""

    arguments = (_NAMED_RATE,)
    other_spellings = (Spelling((_NAMED_SCALE,), lambda scale: (1 / scale,)),)

    @property
    def general(self) -> Law:
        return Gamma(1, *self.args)

    def information(self) -> Information:
        return diagonal(self.args[0] ** -2)


class ChiSquared(SpecialCase):
    """`Gamma(df / 2, scale = 2)`."""

    arguments = (Argument("df", ABOVE_ZERO),)

    @property
    def general(self) -> Law:
        return Gamma(self.args[0] / 2, HALF)

    def information(self) -> Information:
        return diagonal(trigamma(self.args[0] / 2) / 4)


class InverseGamma(Law):
    """The reciprocal of `Gamma(shape, rate = scale)`."""

    arguments = (_SHAPE, _SCALE)
    support = POSITIVES

    def log_density(self, x: Expr) -> Expr:
        shape, scale = self.args
        if shape.bounds.high < SADDLE_FROM:
            return shape * log(scale) - (shape + 1) * log(x) - scale / x - lgamma(shape)
        return special.log_gamma_pdf(scale / x, shape) + log(scale) - 2 * log(x)

    def _tail(self, x: Expr, lower: bool) -> Expr:
        tail = (special.gamma_sf if lower else special.gamma_cdf)(self.args[1] / x, self.args[0])
        return where(less(0, x), tail, int(not lower))

    def quantile(self, q: Expr) -> Expr:
        return where(less(q, 1), self.args[1] / special.gamma_upper_quantile(q, self.args[0]), INF)

    def mean(self) -> Expr:
        shape, scale = self.args
        return where(less(1, shape), scale / (shape - 1), INF)

    def _central_moments(self) -> Sequence[Operand]:
        shape, scale = self.args
        mean = scale / (shape - 1)
        variance = mean**2 / (shape - 2)
        fourth = 3 * (shape + 5) * variance * mean**2 / ((shape - 3) * (shape - 4))
        return below_index(shape, [variance, 4 * variance * mean / (shape - 3), fourth])

    def _size_biased(self) -> Law | None:
        shape, scale = self.args
        return InverseGamma(shape - 1, scale) if (shape - 1).bounds.positive else None

    def landmarks(self) -> Sequence[Expr]:
        return [self.args[1] / (self.args[0] + 1)]

    def information(self) -> Information:
        return _gamma_information(*self.args)


class LogNormal(Law):
    """Its log is `Normal(mu, sigma)`."""

    arguments = (Argument("mu", NUMBER), Argument("sigma", ABOVE_ZERO))
    support = POSITIVES

    def log_density(self, x: Expr) -> Expr:
        return Normal(*self.args).log_density(log(x)) - log(x)

    def _tail(self, x: Expr, lower: bool) -> Expr | None:
        return Normal(*self.args).tail(log(maximum(x, 0)), lower)

    def quantile(self, q: Expr) -> Expr:
        return exp(Normal(*self.args).quantile(q))

    def mean(self) -> Expr:
        return exp(self.args[0] + self.args[1] ** 2 / 2)

    def _central_moments(self) -> Sequence[Operand]:
        mean, w = self.mean(), expm1(self.args[1] ** 2)
        kurtosis = 3 + w * (16 + w * (15 + w * (6 + w)))
        return mean**2 * w, mean**3 * w**2 * (w + 3), mean**4 * w**2 * kurtosis

    def _size_biased(self) -> Law:
        return LogNormal(self.args[0] + self.args[1] ** 2, self.args[1])

    def landmarks(self) -> Sequence[Expr]:
        return [exp(self.args[0])]

    def information(self) -> Information:
        return Normal(*self.args).information()


class Weibull(Law):
    """The chance to exceed x is exp(-(x / scale)^shape)."""

    arguments = (_SHAPE, _SCALE)
    support = HALF_LINE

    def _hazard(self, x: Expr) -> Expr:
        return power(maximum(x, 0) / self.args[1], self.args[0])

    def log_density(self, x: Expr) -> Expr:
        shape, scale = self.args
        return log(shape) - shape * log(scale) + xlogy(shape - 1, x) - power(x / scale, shape)

    def _tail(self, x: Expr, lower: bool) -> Expr | None:
        return Exponential(1).tail(self._hazard(x), lower)

    def quantile(self, q: Expr) -> Expr:
        return self.args[1] * power(-log1p(-q), 1 / self.args[0])

    def mean(self) -> Expr:
        return self.args[1] * exp(lgamma(1 + 1 / self.args[0]))

    def _central_moments(self) -> Sequence[Operand]:
        mean, step = self.mean(), 1 / self.args[0]
        g2, g3, g4 = (expm1(lgamma(1 + k * step) - k * lgamma(1 + step)) for k in (2, 3, 4))
        return mean**2 * g2, mean**3 * (g3 - 3 * g2), mean**4 * (g4 - 4 * g3 + 6 * g2)

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        ends = [_from_zero(x, self._hazard(x)) for x in (low, high)]
        return if_known(self.mean().__mul__, Gamma(1 + 1 / self.args[0], 1).chance(*ends))

    def landmarks(self) -> Sequence[Expr]:
        return [self.args[1]]

    def information(self) -> Information:
        shape, scale = self.args
        shared = -digamma(2) / scale
        return [[(digamma(2) ** 2 + PI**2 / 6) / shape**2, shared], [shared, (shape / scale) ** 2]]


class Pareto(Law):
    """Starts at `scale`. The chance to exceed x is (scale / x)^shape."""

    arguments = (_SHAPE._replace(named=True), _NAMED_SCALE)

    @property
    def support(self) -> Support:
        return Support.between(self.args[1], INF)

    def log_density(self, x: Expr) -> Expr:
        shape, scale = self.args
        return log(shape) + shape * log(scale) - (shape + 1) * log(x)

    def _tail(self, x: Expr, lower: bool) -> Expr | None:
        shape, scale = self.args
        return Exponential(shape).tail(log1p(maximum(x - scale, 0) / scale), lower)

    def quantile(self, q: Expr) -> Expr:
        return self.args[1] * exp(-log1p(-q) / self.args[0])

    def mean(self) -> Expr:
        shape, scale = self.args
        return where(less(1, shape), shape * scale / (shape - 1), INF)

    def _central_moments(self) -> Sequence[Operand]:
        shape, scale = self.args
        unit = scale / (shape - 1)
        variance = shape * unit**2 / (shape - 2)
        third = 2 * variance * unit * (shape + 1) / (shape - 3)
        fourth = 3 * variance * unit**2 * (3 * shape**2 + shape + 2) / ((shape - 3) * (shape - 4))
        return below_index(shape, [variance, third, fourth])

    def _size_biased(self) -> Law | None:
        shape, scale = self.args
        return Pareto(shape - 1, scale) if (shape - 1).bounds.positive else None

    def information(self) -> Information:
        return diagonal(self.args[0] ** -2, None)


class HalfNormal(Law):
    """The absolute value of `Normal(0, scale)`."""

    arguments = (_SCALE,)
    support = HALF_LINE

    def _half_square(self, x: Expr) -> Expr:
        return (maximum(x, 0) / self.args[0]) ** 2 / 2

    def log_density(self, x: Expr) -> Expr:
        return Normal(0, *self.args).log_density(x) + log(2)

    def _tail(self, x: Expr, lower: bool) -> Expr:
        z = maximum(x, 0) / self.args[0]
        if not lower:
            return 2 * special.normal_cdf(-z)
        return where(less(z, 1e-9), z * sqrt(2 / PI), special.gamma_cdf(z**2 / 2, HALF))

    def quantile(self, q: Expr) -> Expr:
        z = where(less(q, 1e-9), q * sqrt(PI / 2), sqrt(2 * special.gamma_quantile(q, HALF)))
        return self.args[0] * z

    def mean(self) -> Expr:
        return self.args[0] * sqrt(2 / PI)

    def _central_moments(self) -> Sequence[Operand]:
        square, mean = self.args[0] ** 2, self.mean()
        fourth = square**2 * (3 - 4 / PI - 12 / PI**2)
        return square * (1 - 2 / PI), mean * square * (4 / PI - 1), fourth

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        ends = [_from_zero(x, self._half_square(x)) for x in (low, high)]
        return if_known(self.mean().__mul__, Exponential(1).chance(*ends))

    def log_mgf(self, t: Expr) -> Expr:
        s = self.args[0] * t
        return s**2 / 2 + log(2) + special.log_normal_cdf(s)

    def landmarks(self) -> Sequence[Expr]:
        return self.args

    def information(self) -> Information:
        return diagonal(2 * self.args[0] ** -2)


class HalfCauchy(Law):
    """The absolute value of `Cauchy(0, scale)`. Its mean is infinite."""

    arguments = (_SCALE,)
    support = HALF_LINE

    def log_density(self, x: Expr) -> Expr:
        return Cauchy(0, *self.args).log_density(x) + log(2)

    def _tail(self, x: Expr, lower: bool) -> Expr:
        scale = self.args[0]
        return where(less(0, x), 2 * atan(x / scale if lower else scale / x) / PI, int(not lower))

    def quantile(self, q: Expr) -> Expr:
        near, far = tan(PI * q / 2), 1 / tan(PI * (1 - q) / 2)
        return self.args[0] * cases((at_most(q, HALF), near), (less(q, 1), far), otherwise=INF)

    def mean(self) -> Expr:
        return INF

    def _central_moments(self) -> Sequence[Operand]:
        return INF, INF, INF

    def landmarks(self) -> Sequence[Expr]:
        return self.args

    def information(self) -> Information:
        return diagonal(self.args[0] ** -2 / 2)
