"""Numbers with error bounds, and how the bounds go through arithmetic, to first order."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from dslc.ir.interval import Number, to_float
from dslc.ir.nodes import Op
from dslc.runtime.scalar import arrays, elementary

EPSILON = 2.0**-52
_SMALLEST = 5e-324
_EXACT = frozenset({"abs", "min", "max"})
_ELEMENTARY = frozenset(
    {"exp", "expm1", "log", "log1p", "logit", "logistic", "softplus", "log1mexp", "xlogy", "pi"}
    | {"xlog1py", "power", "sin", "cos", "tan"}
)
_SPECIAL_ACCURACY = 2e-13


class Estimate(NamedTuple):
    value: Any  # an int, a float, a label, or a nested list of those
    error: Any  # an absolute bound, of the same shape; 0 where the value is exact


class Undecided(Exception):
    """A comparison that the accuracy of its two sides does not settle."""

    def __init__(self, left: Estimate, right: Estimate) -> None:
        super().__init__(
            f"cannot compare {left.value:.12g} ± {left.error:.2g} "
            f"with {right.value:.12g} ± {right.error:.2g}"
        )
        self.left, self.right = left, right


def of_number(value: Number) -> Estimate:
    if isinstance(value, int) and abs(value) < 1e308:
        return Estimate(value, 0)
    rounded = to_float(value)
    exact = rounded == value or not math.isfinite(rounded)
    return Estimate(rounded, 0 if exact else math.ulp(rounded) / 2)


def _number(value: float, error: float) -> Estimate:
    if value != value:
        raise ValueError("not a number")
    return Estimate(value, 0 if math.isinf(value) else error)


def sum_of(terms: Sequence[tuple[Number, Estimate]]) -> Estimate:
    if all(math.isfinite(x.value) and math.isfinite(to_float(c)) for c, x in terms):
        error = sum(abs(to_float(c)) * x.error for c, x in terms)
        if len(terms) <= 100 or not error:
            total = sum(Fraction(c) * Fraction(x.value) for c, x in terms)
            whole = all(isinstance(x.value, int) and isinstance(c, int) for c, x in terms)
            value, rounding = of_number(int(total) if whole else total)
            return _number(value, error + rounding)
        values = [to_float(c) * x.value for c, x in terms]
        return _number(math.fsum(values), error + EPSILON * math.fsum(map(abs, values)))
    return _number(sum(to_float(c) * x.value for c, x in terms), 0)


def product_of(factors: Sequence[tuple[Estimate, Number]]) -> Estimate:
    if any(x.value == 0 and e < 0 for x, e in factors):
        raise ZeroDivisionError
    if all(type(x.value) is type(e) is int and -64 < e < 64 and not x.error for x, e in factors):
        exact = math.prod((Fraction(x.value) ** int(e) for x, e in factors), start=Fraction(1))
        return of_number(int(exact) if all(e > 0 for _, e in factors) else exact)
    # The binary exponent is kept apart, so that only the result can overflow or underflow.
    value, error, shift = 1.0, 0.0, 0
    for x, exponent in factors:
        if abs(exponent) != 1:
            size = abs(to_float(exponent))
            x = through(lambda base: elementary.power(base, size), [x], 2 * EPSILON)  # noqa: B023
        mantissa, scale = math.frexp(x.value)
        spread = _scaled(x.error, -scale)
        if exponent < 0:
            slack = abs(mantissa) - spread
            spread = spread / abs(mantissa) / slack if slack > 0 else math.inf
            mantissa, scale = 1 / mantissa, -scale
        error = _times(abs(value) + error, spread) + _times(abs(mantissa), error)
        value, extra = math.frexp(value * mantissa)
        error, shift = _scaled(error, -extra) + EPSILON * abs(value), shift + scale + extra
    return _number(_scaled(value, shift), _scaled(error, shift) + _SMALLEST * bool(value))


def _times(a: float, b: float) -> float:
    return a * b if a and b else 0.0


def _scaled(x: float, exponent: int) -> float:
    try:
        return math.ldexp(x, exponent)
    except OverflowError:
        return math.copysign(math.inf, x)


def through(function: Callable[..., float], args: Sequence[Estimate], accuracy: float) -> Estimate:
    """Applies a function, and moves each argument to both ends of its range to see the effect."""
    values = [arg.value for arg in args]
    value = function(*values)
    if not math.isfinite(value):
        return _number(value, 0)
    error = accuracy * abs(value) + _SMALLEST * bool(accuracy)
    for k, arg in enumerate(args):
        if not arg.error:
            continue
        step = max(arg.error, math.ulp(arg.value))
        changes = []
        for moved in (arg.value - step, arg.value + step):
            try:
                changes.append(abs(function(*values[:k], moved, *values[k + 1 :]) - value))
            except (ArithmeticError, ValueError):
                continue  # the true argument is inside the domain
        error += max((change for change in changes if change == change), default=0.0)
    return Estimate(value, error)


def of_function(op: Op, args: Sequence[Estimate]) -> Estimate:
    assert op.evaluate is not None
    if op.name in _EXACT or op.name in _ELEMENTARY:
        return through(op.evaluate, args, 0 if op.name in _EXACT else 2 * EPSILON)
    value, error = through(op.evaluate, args, _SPECIAL_ACCURACY)
    # The logarithm of a density may be near 0 by cancellation.
    cancels = op.name.endswith(("_pdf", "_pmf")) or op.name in ("lbeta", "lchoose", "digamma")
    return _number(value, error + 32 * EPSILON * cancels)


def order(a: Estimate, b: Estimate, tolerance: float) -> int:
    """-1, 0 or 1. Overlapping ranges are equal if both are narrow enough."""
    if a.value == b.value and not (a.error or b.error):
        return 0
    if abs(a.value - b.value) > a.error + b.error or math.isinf(a.value) or math.isinf(b.value):
        return int(a.value > b.value) - int(a.value < b.value)
    size = max(abs(a.value), abs(b.value))
    # At zero there is no size to be relative to: a side has cancelled.
    against_zero = any(abs(x.value) <= x.error for x in (a, b))
    if max(a.error, b.error) <= tolerance * (max(size, 1) if against_zero else size):
        return 0
    raise Undecided(a, b)


def rounded(op: Op, x: Estimate, tolerance: float) -> Estimate:
    """`floor`, `ceil` or `round`, which jump at whole numbers or half way between them."""
    assert op.evaluate is not None
    if math.isinf(x.value):
        return x
    jump = math.floor(x.value) + 0.5 if op.name == "round" else round(x.value)
    on_jump = order(x, Estimate(jump, 0), tolerance) == 0
    return Estimate(op.evaluate(jump if on_jump else x.value), 0)


def first_least(items: Sequence[Estimate], slack: float, tolerance: float) -> Estimate:
    best = min(items, key=lambda item: item.value)
    margin = slack * abs(best.value) if math.isfinite(best.value) else 0

    def ties(item: Estimate) -> bool:
        return (
            item == best or order(item, best, tolerance) == 0 or item.value <= best.value + margin
        )

    return Estimate([ties(item) for item in items].index(True) + 1, 0)


def reduced(name: str, items: Sequence[Estimate], slack: float, tolerance: float) -> Estimate:
    values = [item.value for item in items]
    if any(value != value for value in values):
        raise ValueError("not a number")
    if name == "sum":
        return _total(items)
    if name == "prod":
        return product_of([(item, 1) for item in items])
    if name in ("all", "any"):
        return Estimate(int(all(values) if name == "all" else any(values)), 0)
    if name in ("choose", "argmin", "argmax"):
        signed = [Estimate(-x.value, x.error) for x in items] if name == "argmax" else items
        return first_least(signed, slack, tolerance)
    if name == "log_sum_exp":
        value = arrays.log_sum_exp(values)
        if math.isinf(value):
            return Estimate(value, 0)
        shares = [math.exp(x.value - value) * x.error for x in items]
        return Estimate(value, math.fsum(shares) + 4 * EPSILON * (abs(value) + value - max(values)))
    pick: Callable[[list[float]], float] = {
        "median": arrays.median,
        "least": lambda xs: min(xs, default=math.inf),
        "greatest": lambda xs: max(xs, default=-math.inf),
    }[name]
    value = pick(values)
    low, high = (pick([x.value + sign * x.error for x in items]) for sign in (-1, 1))
    rounding = EPSILON * abs(value) if value not in values else 0
    return _number(value, max(high - value, value - low) + rounding)


def _total(items: Sequence[Estimate]) -> Estimate:
    values = [item.value for item in items]
    error = math.fsum(item.error for item in items)
    if all(isinstance(value, int) for value in values):
        return Estimate(sum(values), error or 0)
    total = math.fsum(values)
    exact = math.isinf(total) or math.fsum([*values, -total]) == 0
    return _number(total, error + (0 if exact else math.ulp(total) / 2))
