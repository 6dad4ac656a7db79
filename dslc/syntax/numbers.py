"""Decimal numerals to exact values."""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction

from dslc.limits import MAX_NUMBER_LENGTH


def exact(numeral: str) -> Fraction:
    """The value of a well-formed numeral. `OverflowError` says why one is out of range."""
    if len(numeral) > MAX_NUMBER_LENGTH:
        raise OverflowError(f"has more than {MAX_NUMBER_LENGTH:,} digits")
    # Rounding first keeps an absurd exponent from ever being expanded.
    rounded = float(numeral)
    if math.isinf(rounded):
        raise OverflowError("is too large: the largest is about 1.8e308")
    if rounded:
        return Fraction(Decimal(numeral))
    if numeral.lower().partition("e")[0].strip("+-0._"):
        raise OverflowError("is too close to 0: the smallest is about 5e-324")
    return Fraction(0)
