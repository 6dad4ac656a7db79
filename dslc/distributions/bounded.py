"""Families on an interval."""

from __future__ import annotations

from collections.abc import Sequence

from dslc.distributions.arguments import ABOVE_ZERO, NUMBER, Argument, Requirement
from dslc.distributions.formulas import plainest
from dslc.distributions.law import Information, Law
from dslc.distributions.support import Support
from dslc.ir import special
from dslc.ir.functions import absolute, clip, expm1, log, maximum, sqrt
from dslc.ir.logic import at_most, between, cases, less, where
from dslc.ir.nodes import ONE, Expr, Operand, add
from dslc.ir.special import trigamma


class _Interval(Law):
    """The first argument is the lower end and the last the upper."""

    def requirements(self) -> Sequence[Requirement]:
        ends = self.args[0], self.args[-1]
        return [Requirement(less(*ends), "`low` must be below `high`", ends)]

    @property
    def support(self) -> Support:
        return Support.between(self.args[0], self.args[-1])

    @property
    def width(self) -> Expr:
        return self.args[-1] - self.args[0]


class Uniform(_Interval):
    """Flat between `low` and `high`."""

    arguments = (Argument("low", NUMBER), Argument("high", NUMBER))

    def log_density(self, x: Expr) -> Expr:
        return -log(self.width)

    def mass(self, x: Expr) -> Expr:
        return 1 / self.width

    def _tail(self, x: Expr, lower: bool) -> Expr:
        return clip((x - self.args[0] if lower else self.args[1] - x) / self.width, 0, 1)

    def quantile(self, q: Expr) -> Expr:
        return self.args[0] + q * self.width

    def mean(self) -> Expr:
        return add(*self.args) / 2

    def _central_moments(self) -> Sequence[Operand]:
        return self.width**2 / 12, 0, self.width**4 / 80

    def partial_mean(self, low: Expr, high: Expr) -> Expr:
        start, stop = (clip(x, self.args[0], self.args[1]) for x in (low, high))
        return (stop - start) * (stop + start) / (2 * self.width)

    def log_mgf(self, t: Expr) -> Expr:
        reach = absolute(t) * self.width
        top = maximum(t * self.args[0], t * self.args[1])
        return where(less(0, reach), top + log(-expm1(-reach) / reach), 0)


class Triangular(_Interval):
    """Rises in a straight line from `low` to `mode`, and falls to `high`."""

    arguments = (Argument("low", NUMBER), Argument("mode", NUMBER), Argument("high", NUMBER))

    def requirements(self) -> Sequence[Requirement]:
        inside = Requirement(between(*self.args), "`mode` must lie from `low` to `high`", self.args)
        return [*super().requirements(), inside]

    def log_density(self, x: Expr) -> Expr:
        return log(self.mass(x))

    def mass(self, x: Expr) -> Expr:
        low, mode, high = self.args
        rising, falling = (x - low) / (mode - low), (high - x) / (high - mode)
        height = cases((less(x, mode), rising), (less(mode, x), falling), otherwise=1)
        return 2 * height / self.width

    def _tail(self, x: Expr, lower: bool) -> Expr:
        low, mode, high = self.args
        if not lower:
            return Triangular(-high, -mode, -low)._tail(-x, lower=True)
        past_mode = (x - mode) * (2 * high - mode - x) / (high - mode)
        return cases(
            (at_most(x, low), 0),
            (at_most(high, x), 1),
            (at_most(x, mode), (x - low) ** 2 / ((mode - low) * self.width)),
            otherwise=(mode - low + past_mode) / self.width,
        )

    def quantile(self, q: Expr) -> Expr:
        low, mode, high = self.args
        rising = low + sqrt(q * self.width * (mode - low))
        past_mode = (q * self.width - (mode - low)) / (high - mode)
        falling = mode + (high - mode) * past_mode / (
            1 + sqrt((1 - q) * self.width / (high - mode))
        )
        return where(at_most(q * self.width, mode - low), rising, falling)

    def mean(self) -> Expr:
        return add(*self.args) / 3

    def _central_moments(self) -> Sequence[Operand]:
        low, mode, high = self.args
        left, right = mode - low, high - mode
        variance = (left**2 + left * right + right**2) / 18
        third = (right - left) * (2 * left + right) * (left + 2 * right) / 270
        return variance, third, 12 * variance**2 / 5

    def partial_mean(self, low: Expr, high: Expr) -> Expr:
        def side(start: Expr, stop: Expr) -> Expr:
            """Simpson's rule, which is exact along a straight side."""
            a, b = clip(low, start, stop), clip(high, start, stop)
            points = [(1, a), (4, (a + b) / 2), (1, b)]
            moment = (b - a) / 6 * add(*[w * x * self.mass(x) for w, x in points])
            return where(less(a, b), moment, 0)

        return side(*self.args[:2]) + side(*self.args[1:])

    def landmarks(self) -> Sequence[Expr]:
        return [self.args[1]]


class Beta(Law):
    """A share, with mean a / (a + b)."""

    arguments = (Argument("a", ABOVE_ZERO), Argument("b", ABOVE_ZERO))
    support = Support.between(0, ONE)

    def log_density(self, x: Expr) -> Expr:
        return plainest(special.log_beta_pdf, add(*self.args), x, *self.args)

    def _tail(self, x: Expr, lower: bool) -> Expr:
        return (special.beta_cdf if lower else special.beta_sf)(x, *self.args)

    def quantile(self, q: Expr) -> Expr:
        return special.beta_quantile(q, *self.args)

    def mean(self) -> Expr:
        return self.args[0] / add(*self.args)

    def _central_moments(self) -> Sequence[Operand]:
        a, b = self.args
        size = a + b
        variance = a * b / (size**2 * (size + 1))
        fourth = 3 * variance * (a * b * (size + 2) + 2 * (a - b) ** 2)
        third = 2 * variance * (b - a) / (size * (size + 2))
        return variance, third, fourth / (size**2 * (size + 2) * (size + 3))

    def _size_biased(self) -> Law:
        return Beta(self.args[0] + 1, self.args[1])

    def landmarks(self) -> Sequence[Expr]:
        return [self.mean()]

    def information(self) -> Information:
        a, b = self.args
        shared = -trigamma(a + b)
        return [[trigamma(a) + shared, shared], [shared, trigamma(b) + shared]]
