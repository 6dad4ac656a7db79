"""`if`, `match` and tables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import TypeVar

from dslc.check.arithmetic import comparable
from dslc.check.context import Context, Poisoned, both_of, gather
from dslc.check.shapes import common_axes, common_type, first_of, limit_cases
from dslc.check.values import Sort, Value
from dslc.check.wording import listing, quote
from dslc.diagnostics import Related, Span
from dslc.ir.arrays import elementwise
from dslc.ir.logic import at_most, between, either, equal, negation
from dslc.ir.nodes import Const, Expr, Kind, Label, add
from dslc.syntax import ast

_T = TypeVar("_T")
_Key = ast.Expr | ast.Else


def _choose(
    cx: Context, tests: Sequence[Value], values: Sequence[Value], spans: Sequence[Span]
) -> Value:
    """The value of the first test that holds, or else the last. `spans` are the values'."""
    tests = tests[: len(values) - 1]
    result = common_type(cx, values, spans)
    axes = common_axes(cx, [*values, *tests], [*spans, *spans[: len(tests)]])

    def pick(*xs: Expr) -> Expr:
        return first_of(list(zip(xs[: len(tests)], xs[len(tests) : -1], strict=True)), xs[-1])

    exprs = [value.expr for value in (*tests, *values)]
    whole = not any(test.shape for test in tests) and all(value.shape for value in values)
    return result.holding(pick(*exprs) if whole else elementwise(pick, *exprs), axes)


def conditional(cx: Context, node: ast.If) -> Value:
    limit_cases(cx, len(node.branches), node.span)
    failed: list[Expr] = []

    def branch(part: ast.Branch) -> tuple[Value, Value]:
        with cx.assuming(failed):
            try:
                test = cx.condition(part.condition)
            except Poisoned:
                cx.value(part.value)
                raise
        with cx.assuming([*failed, test.expr]):
            value = cx.value(part.value)
        failed.append(elementwise(negation, test.expr))
        return test, value

    def otherwise() -> Value:
        with cx.assuming(failed):
            return cx.value(node.otherwise)

    pairs, last = both_of(lambda: gather(branch, node.branches), otherwise)
    spans = [*[part.value.span for part in node.branches], node.otherwise.span]
    return _choose(cx, [test for test, _ in pairs], [*[value for _, value in pairs], last], spans)


def _guarded(
    cx: Context,
    find_tests: Callable[[], list[Value]],
    items: Sequence[_T],
    read: Callable[[_T], Value],
) -> tuple[list[Value], list[Value]]:
    """Reads each item where its test holds. One past the last test is the `else`."""
    try:
        tests = find_tests()
    except Poisoned:
        gather(read, items)
        raise

    def under_test(k: int) -> Value:
        own = [tests[k].expr] if k < len(tests) else [elementwise(negation, t.expr) for t in tests]
        with cx.assuming(own):
            return read(items[k])

    return tests, gather(under_test, range(len(items)))


def _key_tests(cx: Context, subject: ast.Expr, keys: Sequence[_Key], span: Span) -> list[Value]:
    """`subject == key` for each key, which together must cover every case once."""
    limit_cases(cx, len(keys), span)
    written = [key for key in keys if not isinstance(key, ast.Else)]
    value, options = both_of(lambda: cx.datum(subject), lambda: gather(cx.datum, written))
    seen: dict[Expr, Span] = {}

    def test(pair: tuple[ast.Expr, Value]) -> Value:
        key, option = pair
        comparable(cx, value, subject.span, option, key.span)
        expr = cx.scalar(option, key.span)
        if (first := seen.setdefault(cx.known.fix(expr), key.span)) is not key.span:
            related = (Related(first, "the first is here"),)
            message = f"the case {quote(key.span)} comes twice"
            raise cx.error("overlap", message, key.span, "remove one of them", related)
        return Value(elementwise(equal, value.expr, expr), Sort.CONDITION, (), value.axes)

    tests = gather(test, zip(written, options, strict=True))
    if len(written) < len(keys):
        return tests
    fix = "add what is missing, or end with `else`"
    if value.sort is Sort.LABEL:
        if missing := [label for label in value.labels if Label(label) not in seen]:
            message = f"no case covers {listing(missing, 'or')}, which {quote(subject.span)} can be"
            raise cx.error("gap", message, span, fix)
    else:
        cx.require(
            "gap",
            span,
            [value.expr, *[option.expr for option in options]],
            _is_among,
            lambda x, *_: f"no case covers the value {x}",
            fix,
        )
    return tests


def _is_among(x: Expr, *options: Expr) -> Expr:
    """Runs of whole numbers become ranges, which bounds can decide."""
    whole = sorted(o.value for o in options if isinstance(o, Const) and isinstance(o.value, int))
    if x.kind is not Kind.INTEGER or len(whole) < len(options):
        return either(*[equal(x, option) for option in options])
    runs = [[k for _, k in run] for _, run in groupby(enumerate(whole), lambda p: p[1] - p[0])]
    return either(*[between(run[0], x, run[-1]) for run in runs])


def match(cx: Context, node: ast.Match) -> Value:
    keys, results = [arm.key for arm in node.arms], [arm.value for arm in node.arms]
    find_tests = partial(_key_tests, cx, node.subject, keys, node.span)
    tests, values = _guarded(cx, find_tests, results, cx.value)
    return _choose(cx, tests, values, [result.span for result in results])


def by_row(cx: Context, node: ast.Table, read: Callable[[ast.Row], Value]) -> Value:
    find_tests = partial(_key_tests, cx, node.corner, [row.key for row in node.rows], node.span)
    tests, values = _guarded(cx, find_tests, node.rows, read)
    return _choose(cx, tests, values, [row.span for row in node.rows])


def table(cx: Context, node: ast.Table) -> Value:
    try:
        columns: list[Value] | None = _column_tests(cx, node)
    except Poisoned:
        columns = None

    def find_tests() -> list[Value]:
        if columns is None:
            raise Poisoned
        return columns

    def row(part: ast.Row) -> Value:
        tests, values = _guarded(cx, find_tests, part.cells, cx.value)
        return _choose(cx, tests, values, [cell.span for cell in part.cells])

    return by_row(cx, node, row)


def _column_tests(cx: Context, node: ast.Table) -> list[Value]:
    limit_cases(cx, len(node.heads), node.span)
    heads = [head for head in node.heads if not isinstance(head, ast.Else)]
    tests = gather(partial(_column_test, cx), heads)
    if not tests:
        return tests
    common_axes(cx, tests, [head.span for head in heads])
    span = Span(node.span.source, heads[0].span.start, heads[-1].span.end)
    conditions = [test.expr for test in tests]

    def overlap(*holds: Expr) -> str:
        true = [quote(h.span) for h, x in zip(heads, holds, strict=True) if x.bounds.positive]
        return f"the columns {' and '.join(true[:2])} overlap: both hold"

    fix = "make the conditions exclude each other; the last may be `else`"
    cx.require("overlap", span, conditions, lambda *xs: at_most(add(*xs), 1), overlap, fix)
    if len(heads) == len(node.heads):
        fix = "add a column for it, or make the last one `else`"
        cx.require("gap", span, conditions, either, lambda *_: "no column's condition holds", fix)
    return tests


def _column_test(cx: Context, head: ast.Expr) -> Value:
    if not isinstance(head, ast.Name) or head.id not in cx.names.labels:
        return cx.condition(head)
    owners = [declaration.name.id for declaration in cx.names.owners(head.id)]
    if not owners and cx.names.may_have(
        "parameter", "outcome", "input", "likelihood", "type", about=head.id
    ):
        raise Poisoned
    if len(owners) != 1:
        who = f"{listing(owners)} each have" if owners else "no parameter or other variable has"
        fix = f"write the condition out, as in `{owners[0] if owners else 'x'} == {head.id}`"
        raise cx.error("ambiguous-head", f"{who} the label `{head.id}`", head.span, fix)
    return cx.condition(ast.Compare(head.span, (ast.Name(head.span, owners[0]), head), ("==",)))
