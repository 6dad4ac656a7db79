"""Numbers for people: only the digits that the error supports and the tolerance asks for."""

from __future__ import annotations

import math
from decimal import ROUND_CEILING, Context, Decimal

_FEWEST_DIGITS, _MOST_PLAIN_DIGITS = 3, 15
_LARGEST_EXACT_INTEGER = 2**53


def rounded(value: float, error: float, tolerance: float) -> str:
    """The last digit shown is the first that `error` can change."""
    if isinstance(value, int) and not error:
        return str(value)
    if not math.isfinite(value):
        return str(value)
    if not value:
        return "0"
    if not math.isfinite(error):
        return f"{value:.{_FEWEST_DIGITS}g}"
    if value == round(value) and not error and abs(value) <= _LARGEST_EXACT_INTEGER:
        return str(round(value))
    exact = Decimal(value)
    digits = max(_FEWEST_DIGITS, round(-math.log10(tolerance)))
    size = Context(prec=digits).plus(exact).adjusted()
    # Powers of ten: of the last digit that is asked for, and of the last that is supported.
    asked = size - digits + 1 if size >= _MOST_PLAIN_DIGITS else min(size - digits + 1, 0)
    supported = Decimal(repr(float(error))).adjusted() if error else asked
    shown = exact.quantize(Decimal(1).scaleb(max(asked, supported)))
    if not shown:
        return "0"
    # Trailing zeros stay where they say something: 1.0000000 is near 1, but is not 1.
    if supported <= asked and abs(float(shown) - value) <= error + 4 * math.ulp(value):
        shown = shown.normalize()
        return _written(shown, plain=-5 <= shown.adjusted() < _MOST_PLAIN_DIGITS)
    return _written(shown, plain=shown.adjusted() >= -5 and max(asked, supported) <= 0)


def error_bound(error: float) -> str:
    """One digit, rounded up, so that it is still a bound."""
    if not math.isfinite(error):
        return "unknown"
    bound = Context(prec=1, rounding=ROUND_CEILING).create_decimal(repr(float(error)))
    return _written(bound, plain=-3 <= bound.adjusted() < 4)


def _written(number: Decimal, plain: bool) -> str:
    return f"{number:f}" if plain else f"{number:e}".replace("e+", "e")
