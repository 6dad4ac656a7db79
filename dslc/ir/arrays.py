"""Arrays. Indexes count from 1, and a matrix is an array of rows."""

from __future__ import annotations

import math
from collections.abc import Callable

from dslc.ir.functions import exp, log, maximum, minimum
from dslc.ir.interval import UNIT, Interval
from dslc.ir.logic import at_most, both, cases, either, is_choice_of_literals, require, where
from dslc.ir.nodes import (
    NEG_INF,
    TRUE,
    UNDEFINED,
    Add,
    Const,
    Expr,
    Kind,
    Lambda,
    Op,
    Operand,
    Symbol,
    add,
    combine,
    factors_of,
    fresh,
    lift,
    multiply,
    product,
    terms_of,
)

_MAX_UNROLLED = 32
POSITIONS = Interval(1, math.inf, False, True)
_POSITION = Symbol("i", Kind.INTEGER, POSITIONS)


def _array(*items: Expr) -> Expr | None:
    """`[x[1], x[2]]` is `x`."""
    first = element.match(items[0]) if items else None
    whole = first and first[0].shape[0] is Const(len(items))
    if first and whole and all(item is element(first[0], k) for k, item in enumerate(items, 1)):
        return first[0]
    return None


array: Op = Op(
    "array",
    simplify=_array,
    bounds=lambda *items: Interval.hull(item.bounds for item in items),
    kind=lambda *items: max((item.kind for item in items), default=Kind.INTEGER),
    shape=lambda *items: (Const(len(items)), *(items[0].shape if items else ())),
)


def _build(size: Expr, function: Lambda) -> Expr | None:
    args = element.match(function.body)
    if (
        args
        and args[1] is function.variable
        and args[1] not in args[0].free
        and args[0].shape[0] is size
    ):
        return args[0]
    reads_arrays = any(symbol.shape for symbol in function.free)
    if isinstance(size, Const) and size.value <= (0 if reads_arrays else _MAX_UNROLLED):
        return array(*[function(k) for k in range(1, int(size.value) + 1)])
    return None


# `build(size, Lambda(i, item))`
build: Op = Op(
    "build",
    simplify=_build,
    bounds=lambda _, function: function.bounds,
    kind=lambda _, function: function.kind,
    shape=lambda size, function: (size, *function.body.shape),
)


def tabulate(size: Operand, item: Callable[[Expr], Operand]) -> Expr:
    """The array of `item(i)` for `i` from 1 to `size`."""
    position = fresh(_POSITION)
    return build(size, Lambda(position, lift(item(position))))


def elementwise(function: Callable[..., Operand], *operands: Expr) -> Expr:
    """Applies a scalar function element by element. Scalars broadcast."""
    shaped = [operand for operand in operands if operand.shape]
    if not shaped:
        return lift(function(*operands))
    return tabulate(
        shaped[0].shape[0],
        lambda i: elementwise(function, *[element(o, i) if o.shape else o for o in operands]),
    )


def _element(source: Expr, position: Expr) -> Expr | None:
    undefined = None if source.shape[1:] else UNDEFINED  # a missing row keeps its shape
    if UNDEFINED in (source, position):
        return undefined
    if (args := build.match(source)) and isinstance(args[1], Lambda):
        return args[1](position)
    if args := where.match(source):
        return where(args[0], element(args[1], position), element(args[2], position))
    if args := require.match(source):
        return require(args[0], element(args[1], position), args[2])
    if is_choice_of_literals(position):
        condition, then, otherwise = position.args
        return where(condition, element(source, then), element(source, otherwise))
    if (items := array.match(source)) is not None:
        if isinstance(position, Const):
            inside = isinstance(position.value, int) and 1 <= position.value <= len(items)
            return items[int(position.value) - 1] if inside else undefined
        if items and all(item is items[0] for item in items):
            return items[0]
    return None


element: Op = Op(
    "element",
    simplify=_element,
    bounds=lambda source, _: source.bounds,
    kind=lambda source, _: source.kind,
    shape=lambda source, _: source.shape[1:],
)


def items_of(source: Expr) -> list[Expr] | None:
    """The elements, where the size is known."""
    if (items := array.match(source)) is not None:
        return list(items)
    size = source.shape[0]
    if not isinstance(size, Const):
        return None
    return [element(source, k) for k in range(1, int(size.value) + 1)]


def generic_element(source: Expr) -> tuple[Symbol, Expr]:
    """A new position symbol, and the element there."""
    position = fresh(_POSITION)
    return position, element(source, position)


def _total(source: Expr) -> Expr | None:
    """Sums are linear, which is what brings out sufficient statistics."""
    if (items := array.match(source)) is not None:
        return add(*items)
    if not build.match(source):
        return None
    size, (position, item) = source.shape[0], generic_element(source)
    if position not in item.free:
        return size * item
    if isinstance(item, Add):
        parts = terms_of(item)
        return combine((c, total(build(size, Lambda(position, term)))) for c, term in parts)
    fixed = product(factor for factor in factors_of(item) if position not in factor[0].free)
    if isinstance(fixed, Const):
        return None
    varying = product(factor for factor in factors_of(item) if position in factor[0].free)
    return fixed * total(build(size, Lambda(position, varying)))


def _or_if_empty(bounds: Interval, source: Expr, value: float | None) -> Interval:
    if value is None or source.shape[0].bounds.positive:
        return bounds
    return Interval.hull([bounds, Interval.point(value)])


def _reduction(name: str, of_items: Callable[..., Expr | None], empty: float | None = None) -> Op:
    """A reduction whose result lies among the elements, if there are any."""
    return Op(
        name,
        simplify=_on_items(of_items),
        bounds=lambda source: _or_if_empty(source.bounds, source, empty),
        kind=lambda source: Kind.REAL if name == "median" else source.kind,
    )


def _on_items(of_items: Callable[..., Expr | None]) -> Callable[[Expr], Expr | None]:
    def simplify(source: Expr) -> Expr | None:
        items = array.match(source)
        return None if items is None else of_items(*items)

    return simplify


def _all(source: Expr) -> Expr | None:
    built = build.match(source)
    return TRUE if built and built[1].args[0] is TRUE else _on_items(both)(source)


def _median(*items: Expr) -> Expr | None:
    values = sorted(item.value for item in items if isinstance(item, Const))
    if len(values) < len(items):
        return None
    return (
        (Const(values[len(values) // 2]) + values[~(len(values) // 2)]) / 2 if values else UNDEFINED
    )


def _first_extreme(name: str, beats: Callable[[Expr, Expr], Expr]) -> Op:
    def of_items(*items: Expr) -> Expr | None:
        if len(items) > 2 and any(not isinstance(item, Const) for item in items):
            return None
        if len(items) > 2:
            best = 0
            for k, item in enumerate(items):
                best = best if beats(items[best], item) is Const(1) else k
            return Const(best + 1)
        wins = [
            both(*[beats(item, later) for later in items[k + 1 :]]) for k, item in enumerate(items)
        ]
        return cases(
            *zip(wins, range(1, len(items)), strict=False), otherwise=len(items) or UNDEFINED
        )

    return Op(name, simplify=_on_items(of_items), bounds=position_bounds, kind=Kind.INTEGER)


def position_bounds(source: Expr, *_: Expr) -> Interval:
    return source.shape[0].bounds._replace(low=1, low_open=False)


def _log_sum_exp(*items: Expr) -> Expr | None:
    kept = [item for item in items if item is not NEG_INF]
    if len(kept) < 2:
        return kept[0] if kept else NEG_INF
    if all(not item.free and isinstance(exp(item), Const) for item in kept):
        return log(add(*map(exp, kept)))
    return log_sum_exp(array(*kept)) if len(kept) < len(items) else None


def _log_sum_exp_bounds(source: Expr) -> Interval:
    items = array.match(source)
    largest = maximum(*items).bounds if items and len(items) <= _MAX_UNROLLED else source.bounds
    return _or_if_empty(largest.plus(Interval(0, 50)), source, -math.inf)


total: Op = Op(
    "sum",
    simplify=_total,
    bounds=lambda source: source.bounds.times(source.shape[0].bounds),
    kind=lambda source: source.kind,
)
product_of: Op = Op(
    "prod",
    simplify=_on_items(multiply),
    bounds=lambda source: Interval(0) if source.bounds.nonnegative else Interval(),
    kind=lambda source: source.kind,
)
least = _reduction("least", lambda *items: minimum(*items) if items else Const(math.inf), math.inf)
greatest = _reduction("greatest", lambda *items: maximum(*items) if items else NEG_INF, -math.inf)
median = _reduction("median", _median)
all_of = Op("all", simplify=_all, bounds=lambda _: UNIT, kind=Kind.INTEGER)
any_of = Op("any", simplify=_on_items(either), bounds=lambda _: UNIT, kind=Kind.INTEGER)
argmin = _first_extreme("argmin", at_most)
argmax = _first_extreme("argmax", lambda a, b: at_most(b, a))
log_sum_exp: Op = Op("log_sum_exp", simplify=_on_items(_log_sum_exp), bounds=_log_sum_exp_bounds)


def of_all_elements(reduce: Callable[[Expr], Expr], source: Expr) -> Expr:
    """Reduces an array, or a matrix by its rows first. A scalar is left alone."""
    if len(source.shape) > 1:
        return reduce(tabulate(source.shape[0], lambda i: reduce(element(source, i))))
    return reduce(source) if source.shape else source


def summation(size: Operand, item: Callable[[Expr], Operand]) -> Expr:
    return total(tabulate(size, item))


def mean(source: Expr) -> Expr:
    return total(source) / source.shape[0]


def sample_variance(source: Expr) -> Expr:
    """Divides by n - 1."""
    return total(elementwise(lambda x: (x - mean(source)) ** 2, source)) / (source.shape[0] - 1)


# Of an element of `optional` data. In the graph a missing value is `UNDEFINED`.
is_missing = Op(
    "is_missing",
    simplify=lambda x: Const(int(x is UNDEFINED)) if not x.free else None,
    bounds=lambda _: UNIT,
    kind=Kind.INTEGER,
)
