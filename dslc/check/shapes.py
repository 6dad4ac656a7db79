"""Arrays: matching sizes, literals and indexing."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from dslc.check.context import Context, both_of, gather
from dslc.check.values import Labels, Sort, Value, union
from dslc.check.wording import counted, listing, quote
from dslc.diagnostics import Span
from dslc.ir.arrays import array, element, elementwise, tabulate
from dslc.ir.functions import floor
from dslc.ir.logic import at_most, between, both, cases, either, equal, where
from dslc.ir.nodes import ZERO, Const, Expr, Label, Operand, lift, multiply
from dslc.limits import MAX_ARRAY_SIZE, MAX_CASES
from dslc.syntax import ast

_RANKS = ("a single value", "an array", "a matrix")
_LONGEST_CHAIN = 16


def rank_name(shape: tuple[Expr, ...]) -> str:
    return _RANKS[min(len(shape), 2)]


def is_whole(x: Expr) -> Expr:
    return equal(floor(x), x)


def same_size(cx: Context, found: Expr, wanted: Expr, span: Span, other: str) -> None:
    """`other` names what has the size `wanted`."""

    def message(found: Expr, wanted: Expr) -> str:
        return f"{quote(span)} has {counted(found, 'element')}, but {other} has {wanted}"

    fix = "make the sizes equal; only a single value is repeated to fit an array"
    if found is not wanted:
        if isinstance(found, Const) and isinstance(wanted, Const):
            raise cx.error("size-mismatch", message(found, wanted), span, fix)
        cx.require("size-mismatch", span, (found, wanted), equal, message, fix)


def same_shape(cx: Context, value: Value, span: Span, model: Value, other: str) -> None:
    if len(value.shape) != len(model.shape):
        message = (
            f"{quote(span)} is {rank_name(value.shape)}, but {other} is {rank_name(model.shape)}"
        )
        fix = "write an array as `[a, b]` and a matrix as a list of rows; `dot` multiplies them"
        raise cx.error("shape-mismatch", message, span, fix)
    for index, (found, wanted) in enumerate(zip(value.shape, model.shape, strict=True)):
        own, others = value.axis(index), model.axis(index)
        if own and others and own != others:
            message = (
                f"{quote(span)} is indexed by {listing(own)}, but {other} by {listing(others)}"
            )
            raise cx.error("shape-mismatch", message, span, "declare both with the same type")
        same_size(cx, found, wanted, span, other)


def common_axes(cx: Context, values: Sequence[Value], spans: Sequence[Span]) -> tuple[Labels, ...]:
    """Checks that the arrays among `values` fit each other."""
    shaped = [(value, span) for value, span in zip(values, spans, strict=True) if value.shape]
    if not shaped:
        return ()
    first, place = next((pair for pair in shaped if any(pair[0].axes)), shaped[0])
    for value, span in shaped:
        if value is not first:
            same_shape(cx, value, span, first, quote(place))
    return first.axes


def mapped(
    cx: Context,
    function: Callable[..., Operand],
    values: Sequence[Value],
    nodes: Sequence[ast.Node],
    sort: Sort = Sort.NUMBER,
) -> Value:
    """A scalar function of the values, element by element."""
    axes = common_axes(cx, values, [node.span for node in nodes])
    return Value(elementwise(function, *[value.expr for value in values]), sort, (), axes)


def repeated(expr: Expr, shape: tuple[Expr, ...]) -> Expr:
    """A scalar as an array of this shape. An array is left alone."""
    if expr.shape or not shape:
        return expr
    return tabulate(shape[0], lambda _: repeated(expr, shape[1:]))


def limit_size(cx: Context, shape: tuple[Expr, ...], span: Span) -> None:
    def message(size: Expr) -> str:
        return f"this array has {size} elements; the limit is {MAX_ARRAY_SIZE:,}"

    fix = "use a summary of the data, such as a count or a mean"
    size = multiply(*shape)
    if isinstance(now := cx.known.fix(size), Const):
        if now.value > MAX_ARRAY_SIZE:
            raise cx.error("too-large", message(now), span, fix)
        if size.free:
            cx.require(
                "too-large", span, [size], lambda n: at_most(n, MAX_ARRAY_SIZE), message, fix
            )


def limit_cases(cx: Context, count: int, span: Span) -> None:
    if count > MAX_CASES:
        message = f"this has {count:,} cases; the limit is {MAX_CASES:,}"
        raise cx.error("too-large", message, span, "put the values in an array and index it")


def common_type(cx: Context, values: Sequence[Value], spans: Sequence[Span]) -> Value:
    """The type of a choice among `values`, with no expression yet."""

    def kind(value: Value) -> str:
        if value.sort is not Sort.LAW:
            return Sort.NUMBER.value if value.sort.is_numeric else value.sort.value
        drawn = "labels" if value.labels else "vectors" if value.vector else "numbers"
        return f"a distribution of {drawn}"

    first = values[0]
    for value, span in zip(values, spans, strict=True):
        if kind(value) != kind(first):
            message = f"{quote(span)} is {kind(value)}, but {quote(spans[0])} is {kind(first)}"
            raise cx.error("type-mismatch", message, span, "make them all of one kind")
        if value.vector and first.vector:
            same_size(cx, value.vector, first.vector, span, quote(spans[0]))
    sort = first.sort if all(value.sort is first.sort for value in values) else Sort.NUMBER
    return Value(ZERO, sort, union(value.labels for value in values), (), first.vector)


def first_of(branches: Sequence[tuple[Expr, Operand]], otherwise: Operand) -> Expr:
    """`cases`, balanced when there are many, so that passes which recurse stay shallow."""
    if len(branches) <= _LONGEST_CHAIN:
        return cases(*branches, otherwise=otherwise)
    early, late = branches[: len(branches) // 2], branches[len(branches) // 2 :]
    is_early = either(*[condition for condition, _ in early])
    return where(is_early, first_of(early[:-1], early[-1][1]), first_of(late, otherwise))


def lookup(key: Expr, pairs: Sequence[tuple[Operand, Operand]]) -> Expr:
    """The value paired with `key`, which is one of the keys."""
    return first_of([(equal(key, each), value) for each, value in pairs[:-1]], pairs[-1][1])


def array_literal(cx: Context, node: ast.Array) -> Value:
    items = gather(cx.value, node.items)
    if not items:
        return Value(array())
    spans = [item.span for item in node.items]
    result = common_type(cx, items, spans)
    for item, span in zip(items[1:], spans[1:], strict=True):
        if item.shape or items[0].shape:
            same_shape(cx, item, span, items[0], "the first item")
    return stacked(cx, result.holding(array(*[i.expr for i in items]), ((), *items[0].axes)), node)


def stacked(cx: Context, value: Value, node: ast.Node) -> Value:
    """Checks an array that was just made of its items."""
    if len(value.shape) > 2:
        fix = "keep a matrix for each value of the third index"
        raise cx.error("shape-mismatch", "an array has at most two sizes", node.span, fix)
    limit_size(cx, value.shape, node.span)
    return value


def index(cx: Context, node: ast.Index) -> Value:
    source, indexes = both_of(lambda: cx.value(node.array), lambda: gather(cx.datum, node.indexes))
    if len(indexes) > len(source.shape):
        message = f"{quote(node.array.span)} is {rank_name(source.shape)}, so it takes " + (
            f"at most {'one index' if len(source.shape) == 1 else 'two indexes'}"
            if source.shape
            else "no index"
        )
        fix = "an array is declared with its size, as in `x[n]`, and a matrix as `x[n, k]`"
        raise cx.error("shape-mismatch", message, node.span, fix)
    positions = gather(lambda k: _position(cx, node, source, k, indexes[k]), range(len(indexes)))

    def pick(*at: Expr) -> Expr:
        result = source.expr
        for position in at:
            result = element(result, position)
        return result

    picked = mapped(cx, pick, positions, node.indexes)
    outer = len(picked.shape) - len(source.shape) + len(indexes)
    axes = (*map(picked.axis, range(outer)), *source.axes[len(indexes) :])
    result = source.holding(picked.expr, axes)
    return stacked(cx, result, node) if outer else result


def _position(cx: Context, node: ast.Index, source: Value, axis: int, value: Value) -> Value:
    span, name, labels = node.indexes[axis].span, quote(node.array.span), source.axis(axis)
    if value.sort is Sort.LABEL:
        if strangers := [label for label in value.labels if label not in labels]:
            fix = "declare its size with a type, as in `type Arm = {a, b}` and `x[Arm]`"
            fix = f"its indexes are {listing(labels)}" if labels else fix
            raise cx.error("index-range", f"{name} has no element `{strangers[0]}`", span, fix)
        pairs = [(Label(label), k) for k, label in enumerate(labels, 1)]
        return Value(elementwise(lambda x: lookup(x, pairs), value.expr), axes=value.axes)

    def inside(position: Expr, size: Expr) -> Expr:
        return both(between(1, position, size), is_whole(position))

    def message(position: Expr, size: Expr) -> str:
        return f"{name} has no element {position}: its indexes are 1..{size}"

    operands = (value.expr, lift(source.shape[axis]))
    fix = "indexes are whole numbers that count from 1; the last is `len(x)`"
    if inside(*operands) is ZERO and not value.shape and not value.expr.free:
        raise cx.error("index-range", message(*operands), span, fix)
    cx.require("index-range", span, operands, inside, message, fix)
    return value
