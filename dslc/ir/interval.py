"""Intervals that enclose every value an expression can take."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

Number = int | Fraction | float
INFINITY = math.inf

# Covers the error of any special function, so that a rounded end still encloses the true one.
_SLACK = 1e-10
_LONGEST_END = 8192  # bits


def to_float(number: Number) -> float:
    try:
        return float(number)
    except OverflowError:
        return INFINITY if number > 0 else -INFINITY


def bit_length(number: Number) -> int:
    if isinstance(number, float):
        return 0
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def magnitude(number: Number) -> Number:
    return -number if number < 0 else number


def is_infinite(number: Number) -> bool:
    return isinstance(number, float) and math.isinf(number)


class Interval(NamedTuple):
    low: Number = -INFINITY
    high: Number = INFINITY
    low_open: bool = False
    high_open: bool = False

    @staticmethod
    def point(value: Number) -> Interval:
        return Interval(value, value)

    @staticmethod
    def around(low: float, high: float) -> Interval:
        """Encloses the true values of two rounded ends."""
        low, high = min(low, 1e308), max(high, -1e308)
        return Interval(low - abs(low) * _SLACK - 5e-324, high + abs(high) * _SLACK + 5e-324)

    @staticmethod
    def hull(parts: Iterable[Interval]) -> Interval:
        parts = list(parts) or [ANYTHING]
        low, low_open = min((part.low, part.low_open) for part in parts)
        high, high_closed = max((part.high, not part.high_open) for part in parts)
        return Interval(low, high, low_open, not high_closed)

    @property
    def positive(self) -> bool:
        return self.low > 0 or (self.low == 0 and self.low_open)

    @property
    def negative(self) -> bool:
        return self.high < 0 or (self.high == 0 and self.high_open)

    @property
    def nonnegative(self) -> bool:
        return self.low >= 0

    @property
    def nonpositive(self) -> bool:
        return self.high <= 0

    @property
    def bounded(self) -> bool:
        return not is_infinite(self.low) and not is_infinite(self.high)

    @property
    def finite(self) -> bool:
        """No value is infinite, though the values may be unbounded."""
        return (self.low_open or not is_infinite(self.low)) and (
            self.high_open or not is_infinite(self.high)
        )

    def meet(self, other: Interval) -> Interval:
        low, low_open = max((self.low, self.low_open), (other.low, other.low_open))
        high, high_closed = min((self.high, not self.high_open), (other.high, not other.high_open))
        return Interval(low, high, low_open, not high_closed)

    def plus(self, other: Interval) -> Interval:
        return Interval(
            _end_sum(self.low, other.low, -INFINITY),
            _end_sum(self.high, other.high, INFINITY),
            _sum_is_open(self.low, self.low_open, other.low, other.low_open),
            _sum_is_open(self.high, self.high_open, other.high, other.high_open),
        )

    def times(self, other: Interval) -> Interval:
        corners = []
        for a, a_open in ((self.low, self.low_open), (self.high, self.high_open)):
            for b, b_open in ((other.low, other.low_open), (other.high, other.high_open)):
                if a == 0 or b == 0:
                    is_open = not ((a == 0 and not a_open) or (b == 0 and not b_open))
                    corners.append(Interval(0, 0, is_open, is_open))
                    continue
                value = _product(a, b)
                is_open = _sum_is_open(a, a_open, b, b_open) or value == 0
                corners.append(Interval(value, value, is_open, is_open))
        return Interval.hull(corners)._shortened()

    def _shortened(self) -> Interval:
        """Exact ends double in length with each product, so long ones are rounded outward."""
        if max(bit_length(self.low), bit_length(self.high)) <= _LONGEST_END:
            return self
        rounded = Interval.around(to_float(self.low), to_float(self.high))
        low = 0 if self.nonnegative else -INFINITY
        return rounded.meet(Interval(low, 0 if self.nonpositive else INFINITY))

    def magnitude(self) -> Interval:
        mirrored = self.times(Interval(-1, -1))
        if self.nonnegative or self.nonpositive:
            return self if self.nonnegative else mirrored
        return Interval.hull([self, mirrored]).meet(Interval(0))

    def power(self, exponent: Number) -> Interval:
        if exponent < 0:
            return self.power(-exponent)._reciprocal()
        if not isinstance(exponent, int):
            base = self.meet(Interval(0))
            if base.high < base.low:
                return ANYTHING
        else:
            base = self if exponent % 2 else self.magnitude()
        low, high = _raised(base.low, exponent).low, _raised(base.high, exponent).high
        result = Interval(low, high, base.low_open, base.high_open)
        return result.meet(POSITIVE._replace(high_open=False)) if base.positive else result

    def _reciprocal(self) -> Interval:
        if self.nonpositive and not self.nonnegative:
            return self.magnitude()._reciprocal().times(Interval(-1, -1))
        if not self.nonnegative:
            return ANYTHING
        low = 0 if is_infinite(self.high) else _inverse(self.high)
        return Interval(low, _inverse(self.low), self.high_open, self.low_open)


def _inverse(value: Number) -> Number:
    if value == 0:
        return INFINITY
    return 1 / value if isinstance(value, float) else Fraction(1, value)


def _product(a: Number, b: Number) -> Number:
    try:
        return a * b
    except OverflowError:
        return to_float(a) * to_float(b)


def _end_sum(a: Number, b: Number, outward: float) -> Number:
    if float not in (type(a), type(b)) or not (a and b):
        return a + b if a and b else a or b
    total = to_float(a) + to_float(b)
    if math.isinf(total) or total != total:
        return outward if total != total else total
    return total if Fraction(total) == Fraction(a) + Fraction(b) else math.nextafter(total, outward)


def _sum_is_open(a: Number, a_open: bool, b: Number, b_open: bool) -> bool:
    reaches_infinity = (is_infinite(a) and not a_open) or (is_infinite(b) and not b_open)
    return (a_open or b_open) and not reaches_infinity


def _raised(value: Number, exponent: Number) -> Interval:
    if value in (0, 1) or (
        isinstance(exponent, int) and exponent <= 16 and magnitude(value) < 1e15
    ):
        return Interval.point(value if value in (0, 1) else value**exponent)
    try:
        result = math.pow(to_float(value), exponent)
    except OverflowError:
        result = INFINITY if value > 0 or exponent % 2 == 0 else -INFINITY
    return Interval.around(result, result)


ANYTHING = Interval()
REAL = Interval(-INFINITY, INFINITY, True, True)
POSITIVE = Interval(0, INFINITY, True, True)
NONNEGATIVE = Interval(0, INFINITY, False, True)
UNIT = Interval(0, 1)
