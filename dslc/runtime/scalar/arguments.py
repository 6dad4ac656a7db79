"""Checks of arguments. Each returns its argument in plain Python numbers, or raises ValueError."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import TYPE_CHECKING

from dslc.runtime.common.sets import grid, interval, one_of, whole_numbers

if TYPE_CHECKING:
    from typing import Any

    from dslc.runtime.scalar.values import T


def as_number(value: Any) -> float:
    """NaN for anything that is not one finite number."""
    if hasattr(value, "__len__") and getattr(value, "shape", None) != ():
        return math.nan
    try:
        number = math.nan if isinstance(value, (str, bytes, complex)) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if math.isfinite(number) else math.nan


def shown(value: object) -> str:
    if isinstance(value, int) and abs(value) > 1e40:
        return "a number of that size"
    text = repr(value)
    return text if len(text) < 50 else text[:47] + "..."


def count(name: str, value: Any, low: float, high: float) -> int:
    if type(value) is int and low <= value <= high and -1e300 < value < 1e300:
        return value
    number = as_number(value)
    if number % 1 == 0 and low <= number <= high:
        return int(value)
    raise ValueError(f"{name} must be {whole_numbers(low, high)}, not {shown(value)}")


def real(name: str, value: Any, low: float, high: float, ends: str = "[]") -> float:
    if type(value) is float and low < value < high:
        return value
    x = as_number(value)
    if (low <= x if ends[0] == "[" else low < x) and (x <= high if ends[1] == "]" else x < high):
        return x
    raise ValueError(f"{name} must be {interval(low, high, ends)}, not {shown(value)}")


def on_grid(name: str, value: Any, low: float, high: float, step: float, scale: int = 0) -> float:
    """Members are multiples of `1 / scale`, if that is given, and lose their rounding error."""
    x = as_number(value)
    steps = (x - (low if math.isfinite(low) else 0)) / step
    slack = 1e-9 * step
    if low - slack <= x <= high + slack and abs(steps - round(steps)) <= 1e-9:
        return round(x * scale) / scale if scale else x
    raise ValueError(f"{name} must be {grid(low, high, step)}, not {shown(value)}")


def member(name: str, value: Any, members: Sequence[T]) -> T:
    found: Any = value if isinstance(value, str) else as_number(value)
    if found in members:
        return members[members.index(found)]
    raise ValueError(f"{name} must be {one_of(members)}, not {shown(value)}")


def length(name: str, values: Any) -> int:
    unordered = hasattr(values, "isdisjoint") or isinstance(values, dict)
    if not (unordered or isinstance(values, (str, bytes))):
        try:
            return len(values)
        except TypeError:
            pass
    raise ValueError(f"{name} must be a sequence, not {shown(values)}")


def each(check: Callable[..., T], name: str, values: Any, size: int, *limits: Any) -> list[T]:
    """Checks each element. A limit that is a list has one value for each."""
    if (len(values) if type(values) is list else length(name, values)) != size:
        raise ValueError(f"{name} must have length {size}, not {len(values)}")
    columns = [limit if type(limit) is list else repeat(limit) for limit in limits]
    checked: list[T] = []
    try:
        checked += map(check, repeat(name), values, *columns)
    except ValueError as error:
        raise ValueError(f"{name}[{len(checked)}]{str(error)[len(name) :]}") from None
    return checked


def rows_of(check: Callable[..., T]) -> Callable[..., list[T]]:
    """The check of a matrix's row. Its first limit is the row's length."""
    return lambda name, *rest: each(check, name, *rest)


def or_missing(check: Callable[..., T], missing: T) -> Callable[..., T]:
    return lambda name, value, *limits: missing if value is None else check(name, value, *limits)


def check_total(name: str, values: Sequence[float], total: float, slack: float) -> None:
    found = math.fsum(values)
    if abs(found - total) > slack * abs(total):
        raise ValueError(f"{name} must add up to {total:.15g}, not {found:.15g}")
