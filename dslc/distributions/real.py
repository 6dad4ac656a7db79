"""Families on the real line, or on an interval of it."""

from __future__ import annotations

from collections.abc import Sequence

from dslc.distributions.family import POSITIVE, REAL, Argument, Family, Relation, diagonal, spelled
from dslc.distributions.law import Law, Support
from dslc.ir import special
from dslc.ir.functions import (
    HALF,
    PI,
    absolute,
    clip,
    exp,
    log,
    log1p,
    logistic,
    logit,
    minimum,
    softplus,
    sqrt,
)
from dslc.ir.logic import at_most, between, both, cases, less, where
from dslc.ir.nodes import INF, NEG_INF, UNDEFINED, ZERO, Expr, Kind, Operand, lift

Matrix = Sequence[Sequence[Expr | None]]
_LOCATION, _SCALE = Argument("loc", REAL), Argument("scale", POSITIVE)


class Symmetric(Family, abstract=True):
    """A location and a scale, the last two arguments, of a law that is symmetric about 0."""

    def standard_log_density(self, z: Expr) -> Expr:
        raise NotImplementedError

    def standard_cdf(self, z: Expr) -> Expr:
        raise NotImplementedError

    def standard_quantile(self, q: Expr) -> Expr:
        raise NotImplementedError

    def standard_moments(self) -> tuple[Operand, Operand]:
        """The second and the fourth."""
        raise NotImplementedError

    def standard_excess(self, z: Expr) -> Expr | None:
        """E[Z; Z > z], which is even in z."""
        return None

    @property
    def location(self) -> Expr:
        return self.args[-2]

    @property
    def scale(self) -> Expr:
        return self.args[-1]

    def standardized(self, x: Expr) -> Expr:
        return x if x in (INF, NEG_INF) else (x - self.location) / self.scale

    @property
    def support(self) -> Support:
        return Support(Kind.REAL, NEG_INF, INF)

    def log_density(self, x: Expr) -> Expr:
        return self.standard_log_density(self.standardized(x)) - log(self.scale)

    def cdf(self, x: Expr) -> Expr:
        return lift(HALF) if x is self.location else self.standard_cdf(self.standardized(x))

    def sf(self, x: Expr) -> Expr:
        return lift(HALF) if x is self.location else self.standard_cdf(-self.standardized(x))

    def quantile(self, q: Expr) -> Expr:
        return self.location + self.scale * self.standard_quantile(q)

    def mean(self) -> Expr:
        return self.location

    def central_moment(self, order: int) -> Expr | None:
        return ZERO if order == 3 else self.scale**order * self.standard_moments()[order // 2 - 1]

    def partial_mean(self, low: Expr, high: Expr) -> Expr | None:
        start, stop = (
            ZERO if x in (INF, NEG_INF) else self.standard_excess(self.standardized(x))
            for x in (low, high)
        )
        chance = self.chance(low, high)
        return start and stop and chance and self.location * chance + self.scale * (start - stop)

    def landmarks(self) -> Sequence[Expr]:
        return [self.location]


class Normal(Symmetric):
    spellings = (
        spelled(Argument("mean", REAL), Argument("sd", POSITIVE)),
        spelled(
            Argument("mean", REAL),
            Argument("var", POSITIVE, named=True),
            convert=lambda mean, var: Normal(mean, sqrt(var)),
        ),
    )

    def standard_log_density(self, z: Expr) -> Expr:
        return special.log_normal_pdf(z)

    def standard_cdf(self, z: Expr) -> Expr:
        return special.normal_cdf(z)

    def standard_quantile(self, q: Expr) -> Expr:
        return special.normal_quantile(q)

    def standard_moments(self) -> tuple[Operand, Operand]:
        return 1, 3

    def standard_excess(self, z: Expr) -> Expr:
        return exp(special.log_normal_pdf(z))

    def log_mgf(self, t: Expr) -> Expr:
        return t * self.location + (t * self.scale) ** 2 / 2

    def sum_of(self, count: Expr) -> Law:
        return Normal(count * self.location, sqrt(count) * self.scale)

    def information(self) -> Matrix:
        return diagonal(self.scale**-2, 2 / self.scale**2)


class StudentT(Symmetric):
    spellings = (spelled(Argument("df", POSITIVE), _LOCATION, _SCALE),)

    def standard_log_density(self, z: Expr) -> Expr:
        return special.log_student_pdf(z, self.args[0])

    def standard_cdf(self, z: Expr) -> Expr:
        return special.student_cdf(z, self.args[0])

    def standard_quantile(self, q: Expr) -> Expr:
        return special.student_quantile(q, self.args[0])

    def mean(self) -> Expr:
        return where(less(1, self.args[0]), self.location, UNDEFINED)

    def central_moment(self, order: int) -> Expr | None:
        df = self.args[0]
        if order == 3:
            return where(less(3, df), 0, UNDEFINED)
        finite = df / (df - 2) if order == 2 else 3 * df**2 / ((df - 2) * (df - 4))
        return where(less(order, df), self.scale**order * finite, INF)

    def information(self) -> Matrix:
        df = self.args[0]
        return diagonal(
            None, (df + 1) / (df + 3) / self.scale**2, 2 * df / (df + 3) / self.scale**2
        )


class Cauchy(Symmetric):
    spellings = (spelled(_LOCATION, _SCALE),)

    def standard_log_density(self, z: Expr) -> Expr:
        return -log1p(z**2) - log(PI)

    def standard_cdf(self, z: Expr) -> Expr:
        return special.student_cdf(z, 1)

    def standard_quantile(self, q: Expr) -> Expr:
        return special.student_quantile(q, 1)

    def mean(self) -> Expr:
        return UNDEFINED

    def central_moment(self, order: int) -> Expr:
        return UNDEFINED if order == 3 else INF

    def sum_of(self, count: Expr) -> Law:
        return Cauchy(count * self.location, count * self.scale)

    def information(self) -> Matrix:
        return diagonal(1 / (2 * self.scale**2), 1 / (2 * self.scale**2))


class Laplace(Symmetric):
    spellings = (spelled(_LOCATION, _SCALE),)

    def standard_log_density(self, z: Expr) -> Expr:
        return -absolute(z) - log(2)

    def standard_cdf(self, z: Expr) -> Expr:
        return where(less(z, 0), exp(z) / 2, 1 - exp(-z) / 2)

    def standard_quantile(self, q: Expr) -> Expr:
        return where(less(q, HALF), log(2 * q), -log(2 * (1 - q)))

    def standard_moments(self) -> tuple[Operand, Operand]:
        return 2, 24

    def standard_excess(self, z: Expr) -> Expr:
        return (absolute(z) + 1) * exp(-absolute(z)) / 2

    def information(self) -> Matrix:
        return diagonal(self.scale**-2, self.scale**-2)


class Logistic(Symmetric):
    spellings = (spelled(_LOCATION, _SCALE),)

    def standard_log_density(self, z: Expr) -> Expr:
        return -softplus(z) - softplus(-z)

    def standard_cdf(self, z: Expr) -> Expr:
        return logistic(z)

    def standard_quantile(self, q: Expr) -> Expr:
        return logit(q)

    def standard_moments(self) -> tuple[Operand, Operand]:
        return PI**2 / 3, 7 * PI**4 / 15

    def information(self) -> Matrix:
        return diagonal(1 / (3 * self.scale**2), (3 + PI**2) / (9 * self.scale**2))


class Uniform(Family):
    spellings = (spelled(Argument("low", REAL), Argument("high", REAL)),)
    relations = (Relation("`low` must be below `high`", less),)

    @property
    def width(self) -> Expr:
        return self.args[1] - self.args[0]

    @property
    def support(self) -> Support:
        return Support(Kind.REAL, self.args[0], self.args[1])

    def log_density(self, x: Expr) -> Expr:
        return -log(self.width)

    def cdf(self, x: Expr) -> Expr:
        return clip((x - self.args[0]) / self.width, 0, 1)

    def sf(self, x: Expr) -> Expr:
        return clip((self.args[1] - x) / self.width, 0, 1)

    def quantile(self, q: Expr) -> Expr:
        return self.args[0] + q * self.width

    def mean(self) -> Expr:
        return (self.args[0] + self.args[1]) / 2

    def central_moment(self, order: int) -> Expr:
        return ZERO if order == 3 else self.width**order / (12 if order == 2 else 80)

    def partial_mean(self, low: Expr, high: Expr) -> Expr:
        start, stop = clip(low, *self.args), clip(high, *self.args)
        return (stop - start) * (stop + start) / (2 * self.width)


class Triangular(Family):
    spellings = (spelled(Argument("low", REAL), Argument("mode", REAL), Argument("high", REAL)),)
    relations = (
        Relation(
            "`mode` must lie between `low` and `high`, which must differ",
            lambda low, mode, high: both(between(low, mode, high), less(low, high)),
        ),
    )

    @property
    def support(self) -> Support:
        return Support(Kind.REAL, self.args[0], self.args[2])

    def log_density(self, x: Expr) -> Expr:
        low, mode, high = self.args
        rising, falling = (x - low) / (mode - low), (high - x) / (high - mode)
        side = cases(
            (at_most(mode, low), falling),
            (at_most(high, mode), rising),
            otherwise=minimum(rising, falling),
        )
        return log(side) + log(2 / (high - low))

    def cdf(self, x: Expr) -> Expr:
        low, mode, high = self.args
        return cases(
            (at_most(x, low), 0),
            (at_most(high, x), 1),
            (at_most(x, mode), (x - low) ** 2 / ((high - low) * (mode - low))),
            otherwise=(mode - low + (x - mode) * (2 * high - x - mode) / (high - mode))
            / (high - low),
        )

    def sf(self, x: Expr) -> Expr:
        return Triangular(*[-arg for arg in reversed(self.args)]).cdf(-x)

    def quantile(self, q: Expr) -> Expr:
        low, mode, high = self.args
        return where(
            at_most(q * (high - low), mode - low),
            low + sqrt(q * (high - low) * (mode - low)),
            high - sqrt((1 - q) * (high - low) * (high - mode)),
        )

    def mean(self) -> Expr:
        return (self.args[0] + self.args[1] + self.args[2]) / 3

    def central_moment(self, order: int) -> Expr | None:
        low, mode, high = self.args
        return (
            ((high - low) ** 2 + (mode - low) ** 2 + (high - mode) ** 2) / 36
            if order == 2
            else None
        )

    def landmarks(self) -> Sequence[Expr]:
        return [self.args[1]]
