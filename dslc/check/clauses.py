"""`given` and `for`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from dslc.check.context import Context, Effects, Poisoned, Use, both_of, gather
from dslc.check.names import VariableDeclaration, noun
from dslc.check.sets import Members, read_set
from dslc.check.shapes import repeated, same_shape
from dslc.check.sweeps import swept
from dslc.check.values import Sort, Value
from dslc.check.wording import did_you_mean, listing, quote
from dslc.diagnostics import Span
from dslc.ir.functions import ceil, floor
from dslc.ir.nodes import INF, NEG_INF, ONE, TRUE, Expr, Kind, Label, Symbol
from dslc.model import operators
from dslc.model.domain import Domain
from dslc.model.obligations import Check, Membership, Scope
from dslc.model.spec import plain_symbol
from dslc.syntax import ast

_Bindings = list[tuple[Symbol, Expr | Domain]]


def qualified(cx: Context, node: ast.Qualified, how: str = "table") -> Value:
    """`how` is what its `for`s make: one of `operators.SWEEPS`."""
    read: Callable[[], Value] = partial(cx.answer, node.body)
    for clause in node.clauses:
        if isinstance(clause, ast.Given):
            read = partial(_given, cx, clause, read)
        else:
            read = partial(_for, cx, clause, read, how, node.body.span)
    return read()


def _enclose(
    cx: Context,
    inner: Effects,
    bindings: _Bindings,
    guards: list[Expr],
    checks: list[Check],
) -> None:
    """Passes on the effects of a clause's body, less the names that it binds."""
    for symbol, _ in bindings:
        inner.reads.pop(symbol.name, None)
    if inner.checks or checks:
        guarded = Scope(tuple(inner.checks), tuple(guards))
        inner.checks = [Scope((*checks, guarded), (), tuple(bindings))]
    cx.absorb(inner)


class _Item(NamedTuple):
    clause: Expr
    bindings: tuple[tuple[Symbol, Expr], ...] = ()
    checks: tuple[Check, ...] = ()  # they hold with all of the clause's bindings in force
    event: Effects | None = None


def _given(cx: Context, node: ast.Given, read_body: Callable[[], Value]) -> Value:
    def body() -> tuple[Value, Effects]:
        with cx.nested(node.span), cx.apart() as effects:
            return read_body(), effects

    read, items = both_of(body, lambda: gather(partial(_item, cx), node.items))
    value, inner = read
    _bound_once(cx, node)
    # A size that is written overrules one that an array implies, so that a conflict shows.
    bindings: _Bindings = [pair for item in items for pair in item.bindings[:-1]]
    bindings += [pair for item in items for pair in item.bindings[-1:]]
    checks = [check for item in items for check in item.checks]
    for item in items:
        if item.event:  # it may pin down what it mentions, as `x[1] == 0` does
            checks += item.event.checks
            inner.reads = {n: use for n, use in inner.reads.items() if n not in item.event.reads}
    guards = [item.clause.args[0] for item in items if item.event]
    inner.question = inner.question or Use(node.span)
    _enclose(cx, inner, bindings, guards, checks)
    return value._replace(
        expr=operators.given(value.expr, *[item.clause for item in items]), place=None
    )


def _bound_once(cx: Context, node: ast.Given) -> None:
    seen = set()
    for item in node.items:
        if isinstance(item, ast.Binding | ast.Each):
            if item.name.id in seen:
                message = f"`{item.name.id}` is given twice"
                fix = f"remove one; for several values, write `for {item.name.id} in {{a, b}}`"
                raise cx.error("duplicate", message, item.name.span, fix)
            seen.add(item.name.id)


def _item(cx: Context, node: ast.Binding | ast.Each | ast.Expr) -> _Item:
    if isinstance(node, ast.Each):
        symbol = _bindable(cx, node.name).expr
        if node.name.id not in cx.variables:
            message = f"`{node.name.id}` is a constant, so it has only one value"
            fix = f"to try several, write `for {node.name.id} in ...`"
            raise cx.error("cannot-bind", message, node.name.span, fix)
        cx.effects.reads.setdefault(node.name.id, Use(node.span))
        return _Item(operators.each(symbol))
    if not isinstance(node, ast.Binding):
        with cx.apart() as effects:
            condition = cx.scalar(cx.condition(node), node.span)
        return _Item(operators.event(condition), event=effects)
    if node.name.id == "prior" and "prior" not in cx.names.declared:
        return _Item(operators.under_prior(prior_name(cx, node.value)))
    target, value = both_of(lambda: _bindable(cx, node.name), lambda: cx.datum(node.value))
    assert isinstance(target.expr, Symbol)
    with cx.apart() as effects:
        expr, sizes = fitted(cx, target, value, node.value.span, "given-outside")
    bindings = (*sizes, (target.expr, expr))
    return _Item(operators.binding(target.expr, expr), bindings, tuple(effects.checks))


def fitted(
    cx: Context, target: Value, value: Value, span: Span, code: str
) -> tuple[Expr, list[tuple[Symbol, Expr]]]:
    """A value for a variable or a constant, and the sizes that its length would set."""
    assert isinstance(target.expr, Symbol)
    name = target.expr.name
    assignable(cx, target, value, span)
    expr = repeated(value.expr, target.shape)
    same_shape(cx, value._replace(expr=expr), span, target, f"`{name}`")
    if name in cx.variables:
        cx.effects.checks.append(Membership(code, span, name, value.expr, place=value.place))
    sizes = zip(target.shape, value.shape, strict=False)
    return expr, [(a, b) for a, b in sizes if isinstance(a, Symbol) and a is not b]


def assignable(cx: Context, target: Value, value: Value, span: Span) -> None:
    name = f"`{target.expr}`"
    if value.shape and value.shape[0].bounds.high == 0:
        return  # `[]` fits anything
    if target.sort is Sort.LABEL:
        fix = f"{name} can be {listing(target.labels, 'or')}"
        if value.sort is not Sort.LABEL:
            message = f"{name} is a label, but {quote(span)} is {value.sort.value}"
            raise cx.error("type-mismatch", message, span, fix)
        if strangers := [label for label in value.labels if label not in target.labels]:
            raise cx.error("wrong-label", f"{name} is never `{strangers[0]}`", span, fix)
    elif target.sort is Sort.CONDITION and str(target.expr) in cx.constants:
        cx.truth(value, span)
    else:
        cx.numeric(value, span)


def prior_name(cx: Context, node: ast.Expr) -> Label:
    name = node.id if isinstance(node, ast.Name) else ""
    if name in cx.names.priors:
        cx.used.add(("prior", name))
        return Label(name)
    if cx.names.may_have("prior", about=name):
        raise Poisoned
    fix = did_you_mean(name, cx.names.priors, f"declare it: `prior {name or 'other'}: p ~ ...`")
    raise cx.error("unknown-name", f"there is no prior named {quote(node.span)}", node.span, fix)


def _bindable(cx: Context, name: ast.Name) -> Value:
    with cx.apart():
        value = cx.answer(name)
    declaration = cx.names.declared.get(name.id)
    if name.id in cx.locals or not isinstance(declaration, VariableDeclaration | ast.Const):
        what = noun(declaration) if declaration else "not a variable"
        fix = f"to condition on its value, write the event `{name.id} == ...`"
        raise cx.error("cannot-bind", f"`{name.id}` is {what}, so it cannot be set", name.span, fix)
    if name.id in cx.observed:
        message = f"`{name.id}` is observed, which fixes it for good"
        fix = "remove the `observe`, and give the values in each query"
        raise cx.error("cannot-bind", message, name.span, fix)
    return value


def _for(cx: Context, node: ast.For, read_body: Callable[[], Value], how: str, span: Span) -> Value:
    name = node.name.id
    declaration = cx.names.declared.get(name)
    is_new = declaration is None or isinstance(declaration, ast.Query)
    is_new = is_new and not (declaration is None and cx.names.may_be_declared(name))
    members = target = None
    with suppress(Poisoned):
        members = read_set(cx, node.domain)
        target = _new_name(cx, name, members) if is_new else _existing(cx, node, members)
        members = _whole_members(cx, node, target, members)
    outer = cx.locals
    if is_new:
        cx.locals = {**outer, name: target}
    try:
        with cx.nested(node.span), cx.apart() as inner:
            keep, value = _filtered(cx, node, read_body)
    finally:
        cx.locals = outer
    if members is None or target is None:
        raise Poisoned
    symbol = target.expr
    assert isinstance(symbol, Symbol)
    if is_new and symbol not in cx.used:
        _unused(cx, node, how)
    is_plain = is_new and not inner.question
    result, is_plain = swept(cx, node, how, target, members, keep, value, span, is_plain)
    if not is_plain:
        inner.question = inner.question or Use(node.span)
    if name in cx.variables:
        ends = members.domain.values or _closed_ends(members.domain)
        cx.effects.checks += [Membership("given-outside", node.domain.span, name, x) for x in ends]
    _enclose(cx, inner, [(symbol, members.domain)], [], [])
    return result


def _whole_members(cx: Context, node: ast.For, target: Value, members: Members) -> Members:
    """A count goes through the whole numbers of an interval."""
    if not isinstance(node.domain, ast.Interval):
        return members
    is_count = node.name.id in cx.variables and cx.known.fix(target.expr).kind is Kind.INTEGER
    if not (is_count or target.expr in cx.counts):
        return members
    cx.whole_intervals.append((node.name.id, node.domain))
    low, high, low_open, high_open, *_ = members.domain
    low = low if low is NEG_INF else floor(low) + 1 if low_open else ceil(low)
    high = high if high is INF else ceil(high) - 1 if high_open else floor(high)
    return Members(Domain(low, high, step=ONE))


def _closed_ends(domain: Domain) -> list[Expr]:
    """The first and last members of a grid. A search of an interval need not reach its ends."""
    count = domain.cardinality
    if domain.step is None or count is None or not domain.bounds.bounded:
        return []
    return [domain.low, domain.low + (count - 1) * domain.step]


def _filtered(cx: Context, node: ast.For, read_body: Callable[[], Value]) -> tuple[Expr, Value]:
    if node.where is None:
        return TRUE, read_body()
    try:
        keep = cx.scalar(cx.condition(node.where), node.where.span)
    except Poisoned:
        read_body()
        raise
    with cx.assuming([keep]):
        return keep, read_body()


def _new_name(cx: Context, name: str, members: Members) -> Value:
    cx.serial += 1
    symbol = plain_symbol(f"{name}${cx.serial}", (), members.labels)
    return Value(symbol, members.sort, members.labels)


def _existing(cx: Context, node: ast.For, members: Members) -> Value:
    target = _bindable(cx, node.name)
    if target.shape:
        message = f"`{node.name.id}` is an array, but `for` gives it single values"
        fix = f"use a new name: `(... given {node.name.id} = [v, v]) for v in ...`"
        raise cx.error("shape-mismatch", message, node.name.span, fix)
    sample = Value(members.domain.low, members.sort, members.labels)
    assignable(cx, target, sample, node.domain.span)
    return target


def _unused(cx: Context, node: ast.For, how: str) -> None:
    """`[0 for i in 1..k]` repeats a value. Elsewhere an unused name is a misspelt one."""
    if how != "array":
        name = node.name.id
        known = [*cx.variables, *cx.constants]
        fix = did_you_mean(name, known, "use it before the `for`, or name a declared variable")
        message = f"`{name}` is a new name, and nothing uses it"
        raise cx.error("unused-for", message, node.name.span, fix)
