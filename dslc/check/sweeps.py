"""What a `for` makes of its body: a table, an array, or one value."""

from __future__ import annotations

from collections.abc import Callable

from dslc.check.context import Context
from dslc.check.sets import Members
from dslc.check.shapes import limit_size, stacked
from dslc.check.values import Sort, Value
from dslc.check.wording import quote
from dslc.diagnostics import Span
from dslc.ir import arrays
from dslc.ir.functions import floor, maximum
from dslc.ir.logic import where
from dslc.ir.nodes import (
    FALSE,
    INF,
    NEG_INF,
    ONE,
    TRUE,
    ZERO,
    Const,
    Expr,
    Kind,
    Label,
    Symbol,
    substitute,
)
from dslc.ir.traverse import mentioning
from dslc.limits import MAX_SET_SIZE, MAX_UNROLLED_NODES
from dslc.model import operators
from dslc.model.domain import Domain
from dslc.syntax import ast

# The reduction of an array, and the element that leaves it unchanged.
_REDUCTIONS = {
    "sum": (arrays.total, ZERO),
    "min": (arrays.least, INF),
    "max": (arrays.greatest, NEG_INF),
    "all": (arrays.all_of, TRUE),
    "any": (arrays.any_of, FALSE),
}
_MOST_UNROLLED = 32  # `tabulate` writes out an array no longer than this
_LISTS_MEMBERS = ("table", "array", "sum")


def swept(
    cx: Context,
    node: ast.For,
    how: str,
    target: Value,
    members: Members,
    keep: Expr,
    body: Value,
    span: Span,
    is_plain: bool,
) -> tuple[Value, bool]:
    """The result, and whether it is plain arithmetic on arrays, with no sweep for the solver."""
    symbol, domain = target.expr, members.domain
    assert isinstance(symbol, Symbol)
    is_finite = _check_set(cx, node, how, domain)
    if how != "table":
        body = _cell(cx, how, cx.single(body, span), span)
    if how == "array" and keep is not TRUE:
        domain, keep = _kept_members(cx, node, symbol, domain, keep), TRUE
    plain = None
    if is_plain and is_finite and how != "table":
        plain = _on_arrays(cx, node, how, symbol, domain, keep, body.expr)
    expr = plain or operators.sweep(Label(how), symbol, domain.node, keep, body.expr)
    if how == "array":
        axes = (domain.labels, *body.axes)
        return stacked(cx, body.holding(expr, axes), node), plain is not None
    result = target if how in ("argmin", "argmax") else body
    return result.holding(expr, result.axes)._replace(is_table=how == "table"), plain is not None


def _check_set(cx: Context, node: ast.For, how: str, domain: Domain) -> bool:
    """Whether the set is finite."""
    if domain.total:
        message = "`for` cannot go through a simplex"
        raise cx.error("infinite-set", message, node.domain.span, "use a set of single values")
    ends = domain.map(cx.known.fix)
    endless = domain.values is None and (ends.low is NEG_INF or ends.high is INF)
    is_finite = not (domain.is_interval or endless)
    if not is_finite and how in _LISTS_MEMBERS:
        what = "an interval" if domain.is_interval else "endless"
        message = f"{quote(node.domain.span)} is {what}, so its members cannot be listed"
        fix = "list the values in braces, as in `{10, 100}`, or write a grid: `0..1 step 0.1`"
        raise cx.error("infinite-set", message, node.domain.span, fix)
    count = ends.cardinality
    if how in _LISTS_MEMBERS and isinstance(count, Const) and count.value > MAX_SET_SIZE:
        message = f"this set has {count} members; the limit is {MAX_SET_SIZE:,}"
        raise cx.error("too-large", message, node.domain.span, "use a larger `step`")
    return is_finite


def _cell(cx: Context, how: str, body: Value, span: Span) -> Value:
    if how == "array":
        return body
    if how in ("all", "any"):
        body = cx.truth(body, span)
    else:
        body = cx.numeric(body, span)._replace(sort=Sort.NUMBER)
    if how != "sum":
        cx.scalar(body, span)
    return body


def _kept_members(cx: Context, node: ast.For, symbol: Symbol, domain: Domain, keep: Expr) -> Domain:
    with cx.located(node.span):
        members = domain.members()
    verdicts = {member: substitute(keep, {symbol: member}) for member in members or ()}
    if members is None or not all(isinstance(verdict, Const) for verdict in verdicts.values()):
        message = "an array's size must be known, so its `where` can use only written numbers"
        fix = "filter inside a reduction, as in `sum(x[i] for i in 1..n where x[i] > 0)`"
        raise cx.error("filtered-array", message, node.span, fix)
    return Domain.listed(member for member in members if verdicts[member] is TRUE)


def _on_arrays(
    cx: Context, node: ast.For, how: str, symbol: Symbol, domain: Domain, keep: Expr, body: Expr
) -> Expr | None:
    def over(item: Expr) -> Expr:
        count = domain.cardinality
        if isinstance(count, Const) and (domain.values or count.value <= _MOST_UNROLLED):
            nodes = count.value * sum(len(part.args) for part in mentioning(item, symbol))
            if nodes > MAX_UNROLLED_NODES:
                message = f"written out, this has over {MAX_UNROLLED_NODES:,} terms"
                raise cx.error("too-large", message, node.span, "use fewer nested `for`s")
        return _each(cx, node, domain, lambda member: substitute(item, {symbol: member}))

    if how == "array":
        return over(body)
    if how in _REDUCTIONS:
        reduce, neutral = _REDUCTIONS[how]
        return arrays.elementwise(lambda x: reduce(over(where(keep, x, neutral))), body)
    if keep is not TRUE:
        return None
    best = arrays.argmin if how == "argmin" else arrays.argmax
    return arrays.element(over(symbol), best(over(body)))


def _each(cx: Context, node: ast.For, domain: Domain, item: Callable[[Expr], Expr]) -> Expr:
    if domain.values is not None:
        return arrays.array(*map(item, domain.values))
    low, step = domain.low, domain.step or ONE
    size = (domain.high - low) / step + 1
    # A size that is a bare name stays one, so that it matches the arrays declared with it.
    now = cx.known.fix(size)
    if not (isinstance(size, Symbol) and now.kind is Kind.INTEGER and now.bounds.nonnegative):
        size = maximum(floor(size), 0)
    limit_size(cx, (size,), node.domain.span)
    return arrays.tabulate(size, lambda k: item(low + (k - 1) * step))


def reduced_table(cx: Context, how: str, table: Value, span: Span) -> Value:
    """`max(t)`, where `t` names a table."""
    cell = _cell(cx, how, table._replace(expr=_cell_of(table.expr), is_table=False), span)
    symbols: list[Expr] = []

    def retag(expr: Expr) -> Expr:
        if _cell_of(expr) is expr:
            return cell.expr
        if operators.given.match(expr):
            return operators.given(retag(expr.args[0]), *expr.args[1:])
        symbols.append(expr.args[1])
        return operators.sweep(Label(how), *expr.args[1:4], retag(expr.args[4]))

    expr = retag(table.expr)
    if how not in ("argmin", "argmax"):
        return cell.holding(expr, cell.axes)
    one_name_only(cx, how, len(symbols), span)
    labels = getattr(symbols[0], "labels", ())
    return Value(expr, Sort.LABEL if labels else Sort.NUMBER, labels)


def one_name_only(cx: Context, how: str, count: int, span: Span) -> None:
    if how in ("argmin", "argmax") and count > 1:
        message = f"`{how}` gives the value of one name, but there are {count} `for`s"
        fix = f"nest them: `{how}({how[3:]}(... for a in ...) for b in ...)`"
        raise cx.error("arguments", message, span, fix)


def _cell_of(expr: Expr) -> Expr:
    inner = expr
    while args := operators.given.match(inner):
        inner = args[0]
    args = operators.sweep.match(inner)
    return _cell_of(args[4]) if args and args[0] is Label("table") else expr
