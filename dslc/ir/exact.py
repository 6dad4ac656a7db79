"""Arithmetic on numbers that stays exact while that is cheap."""

from __future__ import annotations

import math
from fractions import Fraction

from dslc.ir.interval import Number, bit_length, magnitude

_MAX_EXACT_BITS = 4096


def normalize(value: Number) -> Number:
    """Whole numbers become `int`, and fractions too long to be worth their cost become `float`."""
    if type(value) is int:
        return value
    if isinstance(value, Fraction):
        if value.denominator == 1:
            return value.numerator
        long = value.denominator.bit_length() > _MAX_EXACT_BITS
        return float(value) if long and 1e-300 < abs(value) < 1e300 else value
    value = float(value)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def exact_power(base: Number, exponent: Number) -> Number | None:
    """None where the result is irrational, or too long to hold."""
    if base != base or (base == 0 and exponent < 0) or (base < 0 and not isinstance(exponent, int)):
        return math.nan
    if exponent == 1 or base in (0, 1):
        return base
    if isinstance(base, float):
        if math.isinf(base):
            return 0 if exponent < 0 else None
        return math.pow(base, exponent) if abs(exponent * math.log(abs(base))) < 700 else None
    if isinstance(exponent, float):
        return None
    if bit_length(base) * magnitude(exponent) > 2 * _MAX_EXACT_BITS and magnitude(exponent) > 1:
        return None
    if exponent.denominator == 2:
        root = Fraction(math.isqrt(base.numerator), math.isqrt(base.denominator))
        return root**exponent.numerator if root * root == base else None
    return Fraction(base) ** exponent if isinstance(exponent, int) else None
