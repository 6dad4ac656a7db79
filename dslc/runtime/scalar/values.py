"""What printed code needs to keep a failure from passing for a number."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import TypeVar

    T = TypeVar("T")


def defined(x: float) -> float:
    if x != x:
        raise ValueError("the value is undefined")
    return x


def known(label: str) -> str:
    if not label:
        raise ValueError("the value is undefined")
    return label


def all_defined(values: Sequence[float]) -> Sequence[float]:
    return [defined(x) for x in values]


def fail(error: Exception, _: type[T]) -> T:
    raise error


class Refusals:
    """Kernels probe anywhere, so they take a ValueError for a gap in their function's values.

    If a kernel then fails, this context raises the ValueError that was the cause.
    """

    def __init__(self) -> None:
        self.last: ValueError | None = None

    def noted(self, error: ValueError) -> ValueError:
        self.last = error
        return error

    def __enter__(self) -> Callable[[ValueError], ValueError]:
        return self.noted

    def __exit__(self, kind: object, *_: object) -> None:
        if self.last and kind is ArithmeticError:
            raise self.last from None


def once(compute: Callable[[], T]) -> Callable[[], T]:
    """Puts off a computation until its first use."""
    results: list[T] = []

    def result() -> T:
        if not results:
            results.append(compute())
        return results[0]

    return result


def attempt(hint: Callable[[], T], otherwise: T) -> T:
    try:
        return hint()
    except (ArithmeticError, ValueError):
        return otherwise


def item_at(values: Sequence[T], position: float) -> T:
    if not 1 <= position <= len(values) or position % 1:
        raise ValueError("an index is outside its array")
    return values[int(position) - 1]


def whole(x: float) -> int:
    """A whole number as an int. An infinity has to stay a float."""
    return x if math.isinf(x) else int(x)  # type: ignore[return-value]


def rounded(x: float) -> float:
    return float(round(x)) if math.isfinite(x) else x


def rounded_down(x: float) -> float:
    """The floor. A value within rounding error of a whole number counts as that number."""
    near = rounded(x)
    return near - 1 if near - x > min(4e-16 * abs(x), 1e-9) else near


def rounded_up(x: float) -> float:
    return 0.0 - rounded_down(-x)
