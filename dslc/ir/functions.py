"""Elementary functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

from dslc.ir.interval import ANYTHING, NONNEGATIVE, POSITIVE, REAL, Interval, is_infinite, magnitude
from dslc.ir.logic import at_most, equal, less, where
from dslc.ir.nodes import (
    INF,
    NEG_INF,
    ONE,
    UNDEFINED,
    ZERO,
    Const,
    Expr,
    Kind,
    Op,
    Operand,
    factors_of,
    lift,
    product,
    terms_of,
)
from dslc.runtime.scalar import elementary

HALF = Fraction(1, 2)
_MOST_COMPARED = 32  # arguments of `min` or `max`, each with every other
_KNOWN_LOGS: dict[Expr, Expr] = {ONE: ZERO, ZERO: NEG_INF, INF: INF}
_OPEN_UNIT = Interval(0, 1, True, True)


def _exactly(*known: tuple[Operand, Operand], undoes: str = "") -> Callable[[Expr], Expr | None]:
    """A simplifier from the arguments with an exact value, and the name of the inverse."""
    values = {lift(argument): lift(value) for argument, value in known}

    def simplify(x: Expr) -> Expr | None:
        undone = getattr(getattr(x, "op", None), "name", None) == undoes
        return x.args[0] if undone else values.get(x)

    return simplify


def _exp(x: Expr) -> Expr | None:
    if isinstance(x, Const):
        return {ZERO: ONE, INF: INF, NEG_INF: ZERO}.get(x)
    if args := log.match(x):
        return args[0]
    logs = [(term.args[0], c) for c, term in terms_of(x) if log.match(term)]
    if len(logs) == len(terms_of(x)) and all(isinstance(base, Const) for base, _ in logs):
        exact = product(logs)
        return exact if isinstance(exact, Const) and 1e-300 < exact.value < 1e300 else None
    return None


def _log(x: Expr) -> Expr | None:
    if x.bounds.negative:
        return UNDEFINED
    return x.args[0] if exp.match(x) else _KNOWN_LOGS.get(x)


def _log_bounds(x: Expr) -> Interval:
    low, high = x.bounds.low, x.bounds.high
    if high <= 0:
        return ANYTHING
    result = Interval.around(_rough_log(low), _rough_log(high))
    result = result._replace(low_open=x.bounds.positive, high_open=x.bounds.finite)
    return result.meet(Interval(0 if low >= 1 else -math.inf, 0 if high <= 1 else math.inf))


def _rough_log(value: int | Fraction | float) -> float:
    if value <= 0:
        return -math.inf
    if isinstance(value, Fraction):
        near_one = HALF < value < 2
        return (
            math.log1p(value - 1)
            if near_one
            else math.log(value.numerator) - math.log(value.denominator)
        )
    return math.log(value)


exp: Op = Op(
    "exp",
    elementary.exp,
    _exp,
    partials=lambda x: [exp(x)],
    monotone=(1,),
    inverse=lambda y: log(y),
    bounds=POSITIVE,
)
log: Op = Op(
    "log",
    elementary.log,
    _log,
    partials=lambda x: [1 / x],
    monotone=(1,),
    inverse=exp,
    bounds=_log_bounds,
)
log1p: Op = Op(
    "log1p",
    elementary.log1p,
    lambda x: log(1 + x) if isinstance(x, Const) and not 0 < magnitude(x.value) <= 0.01 else None,
    partials=lambda x: [1 / (1 + x)],
    monotone=(1,),
    inverse=lambda y: expm1(y),
    bounds=lambda x: log(1 + x).bounds,
    expansion=lambda x: log(1 + x),
)
expm1: Op = Op(
    "expm1",
    elementary.expm1,
    _exactly((0, 0), (INF, INF), (NEG_INF, -1), undoes="log1p"),
    partials=lambda x: [exp(x)],
    monotone=(1,),
    inverse=log1p,
    bounds=Interval(-1, math.inf, True, True),
    expansion=lambda x: exp(x) - 1,
)
logit: Op = Op(
    "logit",
    elementary.logit,
    _exactly((0, NEG_INF), (HALF, 0), (1, INF), undoes="logistic"),
    partials=lambda p: [1 / (p * (1 - p))],
    monotone=(1,),
    inverse=lambda y: logistic(y),
    expansion=lambda p: log(p) - log(1 - p),
)
logistic: Op = Op(
    "logistic",
    elementary.logistic,
    _exactly((NEG_INF, 0), (0, HALF), (INF, 1), undoes="logit"),
    partials=lambda x: [logistic(x) * logistic(-x)],
    monotone=(1,),
    inverse=logit,
    bounds=_OPEN_UNIT,
    logarithm=lambda x: -softplus(-x),
)
softplus: Op = Op(  # log(1 + exp(x))
    "softplus",
    elementary.softplus,
    _exactly((NEG_INF, 0), (INF, INF)),
    partials=lambda x: [logistic(x)],
    monotone=(1,),
    inverse=lambda y: y + log1mexp(-y),
    bounds=POSITIVE,
)
log1mexp: Op = Op(  # log(1 - exp(x))
    "log1mexp",
    elementary.log1mexp,
    _exactly((NEG_INF, 0), (0, NEG_INF)),
    partials=lambda x: [-1 / expm1(-x)],
    monotone=(-1,),
    inverse=lambda y: log1mexp(y),
    bounds=Interval(-math.inf, 0),
)


def _times_log(logarithm: Op) -> Callable[[Expr, Expr], Expr | None]:
    def simplify(x: Expr, y: Expr) -> Expr | None:
        if logarithm(y) is NEG_INF and x.bounds.nonnegative:
            return where(equal(x, 0), 0, NEG_INF)
        plain = isinstance(x, Const) or x.bounds.positive or logarithm(y).bounds.finite
        return x * logarithm(y) if plain else None

    return simplify


xlogy: Op = Op(  # x * log(y), and 0 where x is 0
    "xlogy",
    elementary.xlogy,
    _times_log(log),
    partials=lambda x, y: [log(y), x / y],
    bounds=lambda x, y: x.bounds.times(log(y).bounds),
    expansion=lambda x, y: x * log(y),
)
xlog1py: Op = Op(
    "xlog1py",
    elementary.xlog1py,
    _times_log(log1p),
    partials=lambda x, y: [log1p(y), x / (1 + y)],
    bounds=lambda x, y: x.bounds.times(log1p(y).bounds),
    expansion=lambda x, y: x * log(1 + y),
)


def _power(base: Expr, exponent: Expr) -> Expr | None:
    if isinstance(exponent, Const) and not is_infinite(exponent.value):
        return base**exponent.value
    if base is ONE:
        return ONE
    return exp(base.args[0] * exponent) if exp.match(base) else None


power: Op = Op(
    "power",
    elementary.power,
    _power,
    partials=lambda x, y: [y * power(x, y - 1), xlogy(power(x, y), x)],
    bounds=lambda x, y: exp(y * log(x)).bounds if x.bounds.nonnegative else ANYTHING,
    kind=lambda x, y: max(x.kind, y.kind) if y.bounds.nonnegative else Kind.REAL,
    logarithm=lambda x, y: xlogy(y, x),
)


def sqrt(x: Operand) -> Expr:
    return lift(x) ** HALF


def _abs(x: Expr) -> Expr | None:
    if x.bounds.nonnegative or x.bounds.nonpositive:
        return x if x.bounds.nonnegative else -x
    signed = [
        (base, e) for base, e in factors_of(x) if base.bounds.nonnegative or isinstance(base, Const)
    ]
    rest = [factor for factor in factors_of(x) if factor not in signed]
    return (
        product([*[(absolute(b), e) for b, e in signed], (absolute(product(rest)), 1)])
        if signed
        else None
    )


absolute: Op = Op(
    "abs",
    abs,
    _abs,
    partials=lambda x: [where(less(x, 0), -1, 1)],
    bounds=lambda x: x.bounds.magnitude(),
    kind=lambda x: x.kind,
)


def _rounding(name: str, to_whole: Callable[[int | Fraction | float], int]) -> Op:
    def rounded(value: int | Fraction | float) -> int | float:
        return float(value) if is_infinite(value) else to_whole(value)

    def bounds(x: Expr) -> Interval:
        low, high = rounded(x.bounds.low), rounded(x.bounds.high)
        finite = x.bounds.finite
        return Interval(low, high, finite and is_infinite(low), finite and is_infinite(high))

    def simplify(x: Expr) -> Expr | None:
        low, high, *_ = bounds(x)
        return x if x.kind is Kind.INTEGER else Const(low) if low == high else None

    return Op(name, rounded, simplify, lambda _: [0], (1,), bounds=bounds, kind=Kind.INTEGER)


floor = _rounding("floor", math.floor)
ceil = _rounding("ceil", math.ceil)
nearest = _rounding("round", round)  # halves go to the even neighbour, as in R and NumPy


def _extreme(op: Op, args: tuple[Expr, ...], beats: Callable[[Expr, Expr], Expr]) -> Expr:
    kept: list[Expr] = []
    for arg in (part for whole in args for part in op.match(whole) or [whole]):
        if len(kept) > _MOST_COMPARED and arg.free:
            kept.append(arg)
        elif not any(beats(other, arg) is ONE for other in kept):
            kept = [*(other for other in kept if beats(arg, other) is not ONE), arg]
    return op.unsimplified(*sorted(kept, key=lambda e: e.digest)) if len(kept) > 1 else kept[0]


def _extreme_bounds(
    pick: Callable[..., tuple[int | Fraction | float, bool]], *args: Expr
) -> Interval:
    low, low_open = pick((arg.bounds.low, arg.bounds.low_open) for arg in args)
    high, high_closed = pick((arg.bounds.high, not arg.bounds.high_open) for arg in args)
    return Interval(low, high, low_open, not high_closed)


def _extreme_partials(op: Op, args: tuple[Expr, ...]) -> list[Expr]:
    """1 for the first argument that is the extreme one."""
    partials, undecided = [], lift(1)
    for index, arg in enumerate(args[:-1]):
        rest = op(*args[index + 1 :])
        wins = at_most(arg, rest) if op is minimum else at_most(rest, arg)
        partials.append(undecided * wins)
        undecided = undecided * where(wins, 0, 1)
    return [*partials, undecided]


minimum: Op = Op(
    "min",
    min,
    lambda *args: _extreme(minimum, args, at_most),
    partials=lambda *args: _extreme_partials(minimum, args),
    bounds=lambda *args: _extreme_bounds(min, *args),
    kind=lambda *args: max(arg.kind for arg in args),
)
maximum: Op = Op(
    "max",
    max,
    lambda *args: _extreme(maximum, args, lambda a, b: at_most(b, a)),
    partials=lambda *args: _extreme_partials(maximum, args),
    bounds=lambda *args: _extreme_bounds(max, *args),
    kind=lambda *args: max(arg.kind for arg in args),
)


def clip(x: Operand, low: Operand, high: Operand) -> Expr:
    return minimum(maximum(x, low), high)


sin: Op = Op("sin", math.sin, _exactly((0, 0)), lambda x: [cos(x)], bounds=Interval(-1, 1))
cos: Op = Op("cos", math.cos, _exactly((0, 1)), lambda x: [-sin(x)], bounds=Interval(-1, 1))
tan: Op = Op("tan", math.tan, _exactly((0, 0)), lambda x: [1 + tan(x) ** 2], bounds=REAL)
PI = Op("pi", lambda: math.pi, bounds=NONNEGATIVE)()

# `inexact(value, error)`: a number that was found numerically while compiling.
inexact = Op(
    "inexact",
    lambda value, _: value,
    lambda value, error: value if error is ZERO else None,
    bounds=lambda value, error: Interval((value - error).bounds.low, (value + error).bounds.high),
)


# The number that a search returns, taken as it is: a value there does not inherit its error.
pinned = Op(
    "pinned",
    lambda value: value,
    lambda value: value if isinstance(value, Const) else None,
    bounds=lambda value: value.bounds,
    kind=lambda value: value.kind,
)
