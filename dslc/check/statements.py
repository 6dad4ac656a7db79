"""Goes through a spec's statements and builds its model."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from dslc.check import knowledge, rules, variables
from dslc.check.arithmetic import within_floats
from dslc.check.clauses import fitted
from dslc.check.context import Context, Effects, Meaning, Poisoned
from dslc.check.names import noun
from dslc.check.order import in_order, mentions
from dslc.check.ranges import settle
from dslc.check.sets import listed
from dslc.check.shapes import repeated, same_shape
from dslc.check.values import Labels, Sort, Value
from dslc.check.wording import did_you_mean, quote
from dslc.ir.arrays import array
from dslc.ir.nodes import UNDEFINED, Expr
from dslc.limits import MAX_CHECK_ERRORS
from dslc.model.spec import Assertion, Constant, Model, Query, plain_symbol
from dslc.syntax import ast


def with_overrides(spec: ast.Spec, overrides: Mapping[str, ast.Expr]) -> tuple[ast.Statement, ...]:
    return tuple(
        ast.Const(s.span, s.name, s.sizes, overrides[s.name.id])
        if isinstance(s, ast.Const) and s.name.id in overrides
        else s
        for s in spec.statements
    )


def read_statements(cx: Context, overrides: Mapping[str, ast.Expr]) -> None:
    def run(read: Callable[..., None], node: ast.Node, *arguments: object) -> None:
        if len(cx.diagnostics) < MAX_CHECK_ERRORS:
            cx.reported.clear()
            with suppress(Poisoned), cx.apart(), cx.located(node.span):
                read(cx, node, *arguments)
            if len(cx.diagnostics) >= MAX_CHECK_ERRORS:
                message = f"checking stopped after {MAX_CHECK_ERRORS} errors"
                span = cx.diagnostics[-1].span
                cx.error("too-many-errors", message, span, "correct the first ones, and run again")

    pending = [(node, name) for name, node in overrides.items()]
    for statement in in_order(cx.names, cx.diagnostics.append):
        if isinstance(statement, ast.Query | ast.Assert):
            while pending:
                run(_setting, *pending.pop())
        run(_READERS[type(statement)], statement)
    while pending:
        run(_setting, *pending.pop())
    for name in reversed(cx.open_lets):
        run(_read_open_lets, cx.names.declared[name])
    knowledge.find_circular_laws(cx)
    rules.find_reserved_names(cx)


def assemble(cx: Context) -> Model:
    def in_written_order(found: Mapping[str, Any]) -> dict[str, Any]:
        return {name: found[name] for name in cx.names.declared if name in found}

    lets = {
        name: meaning.value.expr
        for name, meaning in cx.meanings.items()
        if isinstance(cx.names.declared[name], ast.Let)
    }
    return Model(
        cx.known.model.source,
        cx.constants,
        in_written_order(cx.variables),
        cx.priors,
        cx.loss,
        in_written_order(cx.definitions),
        tuple(in_written_order(cx.queries).values()),
        tuple(sorted(cx.assertions, key=lambda assertion: assertion.span.start)),
        in_written_order(lets),
        cx.settings,
        {key: scope for key, scope in cx.checks.items() if key[0] != "query"},
    )


def _type(cx: Context, node: ast.Type) -> None:
    labels = listed(cx, node.labels, node.span).labels
    cx.meanings[node.name.id] = Meaning(Value(UNDEFINED, Sort.LABEL, labels))


def _constant(cx: Context, node: ast.Const) -> None:
    name, span = node.name.id, node.value.span
    with cx.apart() as effects:
        value = cx.datum(node.value)
        if node.sizes:
            declared = variables.sized(cx, name, node.sizes)
            value = value._replace(expr=repeated(value.expr, declared.shape))
            same_shape(cx, value, span, declared, f"`{name}`")
            value = value._replace(axes=declared.axes)
    knowledge.limit_to(cx, knowledge.CONSTANT, effects)
    settle(cx, name, effects)
    now = cx.known.fix(value.expr)
    cx.limit_depth(now, span)
    if now is not value.expr:
        for item in array.match(now) or [now]:
            within_floats(cx, item, span)
    labels = _widened(cx, value.labels)
    symbol = plain_symbol(name, declared.shape if node.sizes else value.shape, labels)
    cx.constants[name] = Constant(symbol, value.expr, node.name.span)
    cx.known.constant(name)
    cx.meanings[name] = Meaning(value._replace(expr=symbol, labels=labels))


def _widened(cx: Context, labels: Labels) -> Labels:
    """A `given` may change a constant to another label of the same set."""
    sets = [known for known in cx.names.label_sets if labels and set(labels) <= set(known)]
    return min(sets, key=len, default=labels)


def _setting(cx: Context, node: ast.Expr, name: str) -> None:
    declaration = cx.names.declared.get(name)
    if isinstance(declaration, ast.Const) or (not declaration and cx.names.may_be_declared(name)):
        return
    if not isinstance(declaration, ast.Input):
        settable = [n for n, d in cx.names.declared.items() if isinstance(d, ast.Const | ast.Input)]
        fix = did_you_mean(name, settable, "only a constant or an input can be set")
        reason = f"it is {noun(declaration)}" if declaration else "the spec has no such name"
        fix = f"ask a query with `given {name} = ...`" if name in cx.variables else fix
        raise cx.error("cannot-set", f"`{name}` cannot be set: {reason}", node.span, fix)
    if name not in cx.meanings:
        raise Poisoned
    with cx.apart() as effects:
        expr, sizes = fitted(
            cx, cx.meanings[name].value, cx.datum(node), node.span, "given-outside"
        )
    knowledge.limit_to(cx, knowledge.FIXED_VALUE, effects)
    for size, length in sizes:
        if size.name in cx.variables:
            cx.settings.setdefault(size.name, length)
    cx.settings[name] = expr
    cx.defer(("query", f"--set {name}"), effects.checks)


def _let(cx: Context, node: ast.Let) -> None:
    if new_names := _new_names_in(cx, node):
        cx.open_lets[node.name.id] = new_names
    else:
        cx.meanings[node.name.id] = cx.remembered(node.value)


def _new_names_in(cx: Context, node: ast.Let) -> tuple[str, ...]:
    """Those that only a `for` around each use of the `let` can give a meaning."""
    names, found = cx.names, set[str]()
    for name in mentions(node, names):
        if name in cx.open_lets:
            found.update(cx.open_lets[name])
        elif name in names.declared:
            if name not in cx.meanings and name not in names.labels:
                return ()
        elif name not in names.labels and name in names.swept:
            found.add(name)
    own = {part.name.id for part in ast.walk(node) if isinstance(part, ast.For)} if found else ()
    return tuple(sorted(found.difference(own)))


def _read_open_lets(cx: Context, node: ast.Let) -> None:
    """One that nothing uses has no `for` around it, so its new names are unknown."""
    if node.name.id not in cx.used:
        cx.answer(node.value)


def _loss(cx: Context, node: ast.Loss) -> None:
    cx.failed.add(node)
    with cx.apart() as effects:
        expr = cx.scalar(cx.number(node.value), node.value.span)
    knowledge.limit_to(cx, knowledge.LOSS, effects)
    cx.defer(("loss", ""), effects.checks)
    cx.loss = expr if node.keyword == "loss" else -expr
    cx.failed.remove(node)


def question(cx: Context, name: str, node: ast.Expr) -> tuple[Query, Value, Effects]:
    value, effects = cx.remembered(node)
    assert effects is not None
    if value.sort is Sort.LAW:
        raise cx.mismatch(value, node.span, "a value")
    knowledge.require_answerable(cx, value.expr, effects, node.span)
    return Query(name, value.expr, node.span, value.sort is Sort.CONDITION), value, effects


def _query(cx: Context, node: ast.Query) -> None:
    name = node.name.id
    query, value, effects = question(cx, name, node.value)
    cx.queries[name] = query._replace(span=node.name.span)
    cx.meanings[name] = Meaning(value, effects)
    cx.defer(("query", name), effects.checks)


def _assertion(cx: Context, node: ast.Assert) -> None:
    span = node.condition.span
    _, value, effects = question(cx, "", node.condition)
    if value.is_table:
        message = f"{quote(span)} is a table, but an assertion needs one condition"
        raise cx.error("misplaced-table", message, span, "write `all(... for ...)`")
    body: Expr = cx.scalar(cx.truth(value, span), span)
    cx.assertions.append(Assertion(body, node.span, " ".join(span.text.split()), node.message))
    cx.defer(("query", f"assert {span.start}"), effects.checks)


def _input(cx: Context, node: ast.Input) -> None:
    variables.declare(cx, node)
    variables.input_law(cx, node)


_READERS: dict[type, Callable[[Context, Any], None]] = {
    ast.Const: _constant,
    ast.Type: _type,
    ast.Input: _input,
    ast.Parameter: variables.declare,
    ast.Prior: variables.prior,
    ast.Likelihood: variables.declare,
    ast.Observe: variables.observe,
    ast.Outcome: variables.declare,
    ast.Let: _let,
    ast.Action: variables.declare,
    ast.Loss: _loss,
    ast.Rule: rules.rule,
    ast.Export: rules.export,
    ast.Query: _query,
    ast.Assert: _assertion,
}
