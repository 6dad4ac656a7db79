"""What comes after `in`."""

from __future__ import annotations

from typing import NamedTuple

from dslc.check import habits
from dslc.check.context import Context, Poisoned, gather
from dslc.check.names import noun
from dslc.check.shapes import common_type, is_whole, same_shape
from dslc.check.values import Labels, Sort, Value
from dslc.check.wording import did_you_mean, quote
from dslc.diagnostics import Related, Span
from dslc.ir.arrays import items_of
from dslc.ir.logic import at_most, both, less
from dslc.ir.nodes import FALSE, INF, NEG_INF, ONE, Expr, Label
from dslc.model.domain import BOOL, SIMPLEX, Domain
from dslc.syntax import ast


class Members(NamedTuple):
    domain: Domain
    sort: Sort = Sort.NUMBER
    labels: Labels = ()


_BUILT_IN = {
    "real": Members(Domain()),
    "bool": Members(BOOL, Sort.CONDITION),
    "simplex": Members(SIMPLEX),
}


def type_labels(cx: Context, node: ast.Expr) -> Labels:
    """The labels of the type that `node` names, or none."""
    if isinstance(node, ast.Name):
        declaration = cx.names.declared.get(node.id)
        if isinstance(declaration, ast.Type):
            cx.used.add(node.id)
            if node.id not in cx.meanings:
                raise Poisoned
            return cx.meanings[node.id].value.labels
    return ()


def read_set(cx: Context, node: ast.Set, owner: Value | None = None) -> Members:
    """`owner` is the variable being declared, which needs its set never to be empty."""
    if isinstance(node, ast.NamedSet):
        return _named(cx, node.name)
    if isinstance(node, ast.FiniteSet):
        return listed(cx, node.items, node.span)

    def end(part: ast.Expr) -> Expr:
        value = cx.number(part)
        if not (value.shape and owner and owner.shape):
            return cx.scalar(value, part.span)
        same_shape(cx, value, part.span, owner, f"`{owner.expr}`")
        return value.expr

    if isinstance(node, ast.Interval):
        low, high = gather(end, (node.low, node.high))
        low_open = not node.includes_low and low is not NEG_INF
        domain = Domain(low, high, low_open, not node.includes_high and high is not INF)
    else:
        low, high, *step = gather(end, filter(None, (node.low, node.high, node.step)))
        domain = Domain(low, high, step=cx.scalar(Value(step[0]), node.span) if step else ONE)
        _check_range(cx, node, domain)

    def has_members(low: Expr, high: Expr) -> Expr:
        ordered = (less if domain.low_open or domain.high_open else at_most)(low, high)
        return both(ordered, less(low, INF), less(NEG_INF, high))

    def message(low: Expr, high: Expr) -> str:
        return f"the set {quote(node.span)} is empty: it runs from {low} to {high}"

    fix = "write the lower end first"
    if not (low.free or high.free or low.shape or high.shape) and has_members(low, high) is FALSE:
        raise cx.error("empty-set", message(low, high), node.span, fix)
    if owner:
        cx.require("empty-set", node.span, (low, high), has_members, message, fix)
    return Members(domain)


def _check_range(cx: Context, node: ast.Range, domain: Domain) -> None:
    if node.step and domain.step:
        message = "a step must be a positive number, and a grid must have a first point"
        fix = "write the lower end first, as in `0..1 step 0.1`"
        operands = (domain.step, domain.low)

        def is_grid(step: Expr, low: Expr) -> Expr:
            return both(less(0, step), less(step, INF), less(NEG_INF, low))

        if is_grid(*map(cx.known.fix, operands)) is FALSE:
            raise cx.error("bad-range", message, node.span, fix)
        cx.require("bad-range", node.span, operands, is_grid, lambda *_: message, fix)
    elif domain.low is not NEG_INF:
        cx.require(
            "bad-range",
            node.span,
            [domain.low],
            is_whole,
            lambda low: f"a range of whole numbers cannot start at {low}",
            "give it a `step`, or write an interval, such as `[0.5, 2]`",
        )


def listed(cx: Context, nodes: tuple[ast.Expr, ...], span: Span) -> Members:
    if not nodes:
        raise cx.error("empty-set", "this set is empty", span, "list at least one member")
    values = gather(cx.datum, nodes)
    kind = common_type(cx, values, [node.span for node in nodes])
    seen: dict[Expr, Span] = {}
    for value, node in zip(values, nodes, strict=True):
        first = seen.setdefault(cx.scalar(value, node.span), node.span)
        if first is not node.span:
            related = (Related(first, "the first is here"),)
            message = f"{quote(node.span)} is listed twice"
            raise cx.error("duplicate", message, node.span, "remove one of them", related)
    return Members(Domain.listed(seen), kind.sort, kind.labels)


def _named(cx: Context, name: ast.Name) -> Members:
    if labels := type_labels(cx, name):
        return Members(Domain.listed(map(Label, labels)), Sort.LABEL, labels)
    if name.id in _BUILT_IN:
        return _BUILT_IN[name.id]
    if name.id in cx.names.declared:
        value = cx.datum(name)
        if len(value.shape) == 1 and (items := items_of(value.expr)):
            return Members(Domain.listed(items), value.sort, value.labels)
        message = f"`{name.id}` is {noun(cx.names.declared[name.id])}, not a set"
        fix = f"write a range, such as `1..{f'len({name.id})' if value.shape else name.id}`"
        raise cx.error("type-mismatch", message, name.span, fix, cx.names.related(name.id))
    if cx.names.may_be_declared(name.id):
        raise Poisoned
    types = [n for n, d in cx.names.declared.items() if isinstance(d, ast.Type)]
    fix = did_you_mean(name.id, [*types, *_BUILT_IN], f"declare it: `type {name.id} = {{a, b}}`")
    fix = f"write {habits.SETS[name.id]}" if name.id in habits.SETS else fix
    raise cx.error("unknown-name", f"there is no set named `{name.id}`", name.span, fix)
