"""Python values as syntax trees. No text is parsed, so a value is never taken for code."""

from __future__ import annotations

import math
import numbers
import sys
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from dslc.diagnostics import Source, Span
from dslc.syntax import ast
from dslc.syntax.numbers import exact

_MOST_DIMENSIONS = 2


def literal(name: str, value: object) -> ast.Expr:
    """The value of the keyword `name`. Raises `TypeError` or `ValueError`, naming the keyword."""
    span = Span(Source(f"<keyword {name}>", ""), 0, 0)
    try:
        return _tree(value, span, 0)
    except TypeError as reason:
        raise TypeError(f"{name}: {reason}") from None
    except ValueError as reason:
        raise ValueError(f"{name}: {reason}") from None
    except OverflowError as reason:
        raise ValueError(f"{name}: the number {reason}") from None


def _tree(value: object, span: Span, depth: int) -> ast.Expr:
    if hasattr(value, "__array__"):
        value = _unwrapped(value)
    if isinstance(value, bool):
        return ast.Boolean(span, value)
    if isinstance(value, str):
        if not value.isidentifier():
            raise ValueError(f"a string must be a label, and {value!r} cannot be one")
        return ast.Name(span, unicodedata.normalize("NFKC", value))
    if isinstance(value, numbers.Real | Decimal):
        return _number(value, span)
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray):
        if depth == _MOST_DIMENSIONS:
            raise ValueError(f"an array has at most {_MOST_DIMENSIONS} dimensions")
        if not value:
            raise ValueError("an array cannot be empty")
        return ast.Array(span, tuple(_tree(item, span, depth + 1) for item in value))
    kinds = "a number, a bool, a label or a list of them"
    raise TypeError(f"a value must be {kinds}, not {type(value).__name__}")


def _unwrapped(value: object) -> object:
    """An array as a list. A float keeps its type, whose shortest decimal is what was meant."""
    import numpy as np

    array = np.asanyarray(value)
    if array.ndim:
        return list(array)
    return bool(array) if array.dtype == bool else array[()]


def _number(value: numbers.Real | Decimal, span: Span) -> ast.Expr:
    if value != value:
        raise ValueError("NaN is not a value")
    size: ast.Expr
    if isinstance(value, numbers.Rational):
        ratio = abs(Fraction(int(value.numerator), int(value.denominator)))
        if ratio and not math.ulp(0) <= ratio <= sys.float_info.max:
            raise OverflowError("is beyond the range of a float")
        size = ast.Number(span, ratio)
    elif (decimal := Decimal(str(value))).is_infinite():
        size = ast.Name(span, "inf")
    else:
        size = ast.Number(span, abs(exact(str(decimal))))
    return ast.Negate(span, size) if value < 0 else size
