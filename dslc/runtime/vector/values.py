"""Conditions that pass NaN on, so that a row that failed never gets an answer.

Such a condition is 0.0, 1.0 or NaN.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from dslc.runtime.vector.rows import Reals


class Faults:
    """Remembers why rows became NaN. That matters only for those that reach the result."""

    def __init__(self, is_numerical: bool = False) -> None:
        self.is_numerical = is_numerical
        self.failed: dict[str, Reals] = {}

    def require(self, condition: Reals, value: Reals, message: str) -> Reals:
        holds = np.equal(condition, 1)
        if holds.all():
            return np.asarray(value, dtype=float)
        failed = np.equal(condition, 0)
        if failed.any():
            known = self.failed.get(message, False)
            by_row = failed.ndim <= 1 and np.shape(known) in ((), failed.shape)
            self.failed[message] = failed | known if by_row else True
        return np.where(holds, value, np.nan)

    def unreached(self) -> float:
        self.is_numerical = True
        return np.nan

    def checked(self, result: Reals, first_row: int | None = None) -> Reals:
        """The result, unless any of it is NaN. Rows, if it has them, run along its last axis."""
        undefined = np.isnan(result)
        if not undefined.any():
            return result
        row = 0 if first_row is None else int(np.argwhere(undefined)[:, -1].min())
        place = "" if first_row is None else f" (row {first_row + row})"
        for message, failed in self.failed.items():
            if np.any(failed) if first_row is None else np.ravel(failed)[row % np.size(failed)]:
                raise ValueError(message + place)
        if self.is_numerical:
            raise ArithmeticError("the tolerance cannot be reached" + place)
        raise ValueError("the value is undefined" + place)


def nonzero(divisor: Reals) -> Reals:
    return np.asarray(divisor) if np.all(divisor) else np.where(divisor == 0, np.nan, divisor)


def unless_nan(holds: Reals, *operands: Reals) -> Reals:
    truth = np.asarray(holds, dtype=float)
    for operand in operands:
        undefined = np.isnan(operand)
        if undefined.any():
            truth = np.where(undefined, np.nan, truth)
    return truth


def select(condition: Reals, then: Reals, otherwise: Reals) -> Reals:
    return unless_nan(np.where(condition == 1, then, otherwise), condition)


def both(*conditions: Reals) -> Reals:
    result = 1.0
    for condition in conditions:
        result = select(result, condition, 0.0)
    return result


def either(*conditions: Reals) -> Reals:
    result = 0.0
    for condition in conditions:
        result = select(result, 1.0, condition)
    return result


def folded(function: Callable[[Any, Any], Any], result: Reals, *others: Reals) -> Reals:
    for other in others:
        result = function(result, other)
    return result


def rounded_down(x: Reals) -> Reals:
    """The floor. A value within rounding error of a whole number counts as that number."""
    near = np.rint(x)
    with np.errstate(invalid="ignore"):
        return near - (near - x > np.minimum(4e-16 * np.abs(x), 1e-9))


def rounded_up(x: Reals) -> Reals:
    return 0.0 - rounded_down(-x)
