"""Families on the whole line, symmetric about a location, with a scale."""

from __future__ import annotations

from collections.abc import Sequence

from dslc.distributions.arguments import ABOVE_ZERO, NUMBER, Argument, Spelling
from dslc.distributions.formulas import below_index, vanishing
from dslc.distributions.law import Information, Law, SpecialCase, diagonal, if_known
from dslc.distributions.support import LINE
from dslc.ir import special
from dslc.ir.functions import (
    HALF,
    PI,
    absolute,
    atan,
    exp,
    log,
    log1p,
    logistic,
    logit,
    softplus,
    sqrt,
    tan,
)
from dslc.ir.logic import at_most, cases, less, where
from dslc.ir.nodes import INF, NEG_INF, UNDEFINED, ZERO, Expr, Operand
from dslc.ir.special import lgamma, trigamma

_LOC_SCALE = (Argument("loc", NUMBER), Argument("scale", ABOVE_ZERO))


class _Symmetric(Law):
    """The last two arguments are the location and the scale; z is the standardized variable."""

    support = LINE

    @property
    def loc(self) -> Expr:
        return self.args[-2]

    @property
    def scale(self) -> Expr:
        return self.args[-1]

    def _standard_log_density(self, z: Expr) -> Expr:
        raise NotImplementedError

    def _standard_cdf(self, z: Expr) -> Expr:
        raise NotImplementedError

    def _standard_quantile(self, q: Expr) -> Expr:
        raise NotImplementedError

    def _standard_moments(self) -> Sequence[Operand]:
        raise NotImplementedError

    def _moment_beyond(self, z: Expr) -> Expr | None:
        """E[Z; Z > z]."""
        raise NotImplementedError

    def log_density(self, x: Expr) -> Expr:
        return self._standard_log_density((x - self.loc) / self.scale) - log(self.scale)

    def _tail(self, x: Expr, lower: bool) -> Expr:
        return self._standard_cdf((x - self.loc if lower else self.loc - x) / self.scale)

    def quantile(self, q: Expr) -> Expr:
        return self.loc + self.scale * self._standard_quantile(q)

    def mean(self) -> Expr:
        return self.loc

    def _central_moments(self) -> Sequence[Operand]:
        return [self.scale**k * moment for k, moment in enumerate(self._standard_moments(), 2)]

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        if self._moment_beyond(ZERO) is None:
            return None
        ends = [
            ZERO if x in (NEG_INF, INF) else self._moment_beyond((x - self.loc) / self.scale)
            for x in (low, high)
        ]
        return if_known(
            lambda chance, start, stop: self.loc * chance + self.scale * (start - stop),
            self.chance(low, high),
            *ends,
        )

    def landmarks(self) -> Sequence[Expr]:
        return [self.loc]


class Normal(_Symmetric):
    """The second argument is the standard deviation unless it is named `var`."""

    arguments = (Argument("mean", NUMBER), Argument("sd", ABOVE_ZERO))
    other_spellings = (
        Spelling((arguments[0], Argument("var", ABOVE_ZERO, True)), lambda m, v: (m, sqrt(v))),
    )

    def _standard_log_density(self, z: Expr) -> Expr:
        return -(z**2) / 2 - special.LOG_ROOT_TAU

    def _standard_cdf(self, z: Expr) -> Expr:
        return special.normal_cdf(z)

    def _standard_quantile(self, q: Expr) -> Expr:
        return special.normal_quantile(q)

    def _standard_moments(self) -> Sequence[Operand]:
        return 1, 0, 3

    def _moment_beyond(self, z: Expr) -> Expr:
        return exp(self._standard_log_density(z))

    def log_mgf(self, t: Expr) -> Expr:
        return self.loc * t + (self.scale * t) ** 2 / 2

    def sum_of(self, count: Expr) -> Law:
        return Normal(count * self.loc, sqrt(count) * self.scale)

    def information(self) -> Information:
        return diagonal(self.scale**-2, 2 * self.scale**-2)


class StudentT(_Symmetric):
    """`scale` is not the standard deviation. Moments exist at orders below `df`."""

    arguments = (Argument("df", ABOVE_ZERO), *_LOC_SCALE)

    def _standard_log_density(self, z: Expr) -> Expr:
        assert special.log_student_pdf.expansion is not None
        return special.log_student_pdf.expansion(z, self.args[0])

    def _standard_cdf(self, z: Expr) -> Expr:
        return special.student_cdf(z, self.args[0])

    def _standard_quantile(self, q: Expr) -> Expr:
        return special.student_quantile(q, self.args[0])

    def mean(self) -> Expr:
        return where(less(1, self.args[0]), self.loc, UNDEFINED)

    def _standard_moments(self) -> Sequence[Operand]:
        df = self.args[0]
        return df / (df - 2), 0, 3 * df**2 / ((df - 2) * (df - 4))

    def _central_moments(self) -> Sequence[Operand]:
        return below_index(self.args[0], super()._central_moments(), odd=UNDEFINED)

    def _moment_beyond(self, z: Expr) -> Expr | None:
        df = self.args[0]
        if not (df - 1).bounds.positive:
            return None
        return (
            df / (df - 1) * exp(self._standard_log_density(ZERO) - (df - 1) / 2 * log1p(z**2 / df))
        )

    def log_mgf(self, t: Expr) -> Expr:
        return where(less(0, absolute(t)), INF, 0)

    def information(self) -> Information:
        df, scale = self.args[0], self.scale
        of_df = (trigamma(df / 2) - trigamma((df + 1) / 2)) / 4
        of_df -= (df + 5) / (2 * df * (df + 1) * (df + 3))
        shared = -2 / (scale * (df + 1) * (df + 3))
        return [
            [of_df, ZERO, shared],
            [ZERO, (df + 1) / ((df + 3) * scale**2), ZERO],
            [shared, ZERO, 2 * df / ((df + 3) * scale**2)],
        ]


class Cauchy(SpecialCase):
    """`StudentT` with one degree of freedom. It has no mean."""

    arguments = _LOC_SCALE

    @property
    def general(self) -> Law:
        return StudentT(1, *self.args)

    def log_density(self, x: Expr) -> Expr:
        loc, scale = self.args
        return -log1p(((x - loc) / scale) ** 2) - log(PI * scale)

    def _tail(self, x: Expr, lower: bool) -> Expr:
        loc, scale = self.args
        z = (x - loc if lower else loc - x) / scale
        return where(less(z, -1), -atan(1 / z) / PI, HALF + atan(z) / PI)

    def quantile(self, q: Expr) -> Expr:
        z = cases(
            (at_most(q, 0), NEG_INF),
            (at_most(1, q), INF),
            (less(4 * q, 1), -1 / tan(PI * q)),
            (less(3, 4 * q), 1 / tan(PI * (1 - q))),
            otherwise=tan(PI * (q - HALF)),
        )
        return self.args[0] + self.args[1] * z

    def sum_of(self, count: Expr) -> Law:
        return Cauchy(*[count * arg for arg in self.args])

    def information(self) -> Information:
        return diagonal(*[self.args[1] ** -2 / 2] * 2)


class Laplace(_Symmetric):
    """The double exponential. The variance is 2 scale²."""

    arguments = _LOC_SCALE

    def log_density(self, x: Expr) -> Expr:
        return -absolute(x - self.loc) / self.scale - log(2 * self.scale)

    def _standard_cdf(self, z: Expr) -> Expr:
        return where(less(z, 0), exp(z) / 2, 1 - exp(-z) / 2)

    def _standard_quantile(self, q: Expr) -> Expr:
        return where(less(q, HALF), log(2 * q), -log(2 * (1 - q)))

    def _standard_moments(self) -> Sequence[Operand]:
        return 2, 0, 24

    def _moment_beyond(self, z: Expr) -> Expr:
        return vanishing(z, (absolute(z) + 1) * exp(-absolute(z)) / 2)

    def log_mgf(self, t: Expr) -> Expr:
        square = (self.scale * t) ** 2
        return where(less(square, 1), self.loc * t - log1p(-square), INF)

    def information(self) -> Information:
        return diagonal(self.scale**-2, self.scale**-2)


class Logistic(_Symmetric):
    """Its cdf is `logistic((x - loc) / scale)`."""

    arguments = _LOC_SCALE

    def _standard_log_density(self, z: Expr) -> Expr:
        return -softplus(z) - softplus(-z)

    def _standard_cdf(self, z: Expr) -> Expr:
        return logistic(z)

    def _standard_quantile(self, q: Expr) -> Expr:
        return logit(q)

    def _standard_moments(self) -> Sequence[Operand]:
        return PI**2 / 3, 0, 7 * PI**4 / 15

    def _moment_beyond(self, z: Expr) -> Expr:
        size = absolute(z)
        return vanishing(z, size * logistic(-size) + softplus(-size))

    def log_mgf(self, t: Expr) -> Expr:
        s = self.scale * t
        return where(less(absolute(s), 1), self.loc * t + lgamma(1 + s) + lgamma(1 - s), INF)

    def information(self) -> Information:
        return diagonal(self.scale**-2 / 3, (PI**2 + 3) / 9 * self.scale**-2)
