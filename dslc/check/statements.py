"""Statements that define, decide and ask."""

from __future__ import annotations

from dslc.check.averages import as_action, require_loss, the_action
from dslc.check.clauses import prior_name
from dslc.check.context import Context, Effects, Meaning, gather
from dslc.check.expressions import CRITERIA
from dslc.check.knowledge import knowing_only
from dslc.check.names import CONTINUE, head
from dslc.check.sets import listed
from dslc.check.signatures import all_present, by_name
from dslc.check.values import Sort, Value
from dslc.check.wording import quote
from dslc.ir.arrays import array
from dslc.ir.logic import at_most, both, less
from dslc.ir.nodes import ZERO, Expr
from dslc.model.obligations import Scope
from dslc.model.spec import Assertion, Definition, Query, Role, plain_symbol
from dslc.syntax import ast

# Each criterion's options: those that it needs, and those that it may have.
_OPTIONS: dict[str, tuple[list[str], list[str]]] = {
    "bayes": ([], ["prior"]),
    "minimax": ([], ["priors", "randomized"]),
    "minimax_regret": ([], ["randomized"]),
    "neyman_pearson": (["null", "alpha", "rejects"], ["randomized"]),
    "equivariant": ([], []),
    "sequential": (["cost"], ["prior"]),
}


def label_type(cx: Context, node: ast.Type) -> None:
    cx.meanings[node.name.id] = Meaning(
        Value(ZERO, Sort.LABEL, listed(cx, node.labels, node.span).labels)
    )


def _remember(cx: Context, name: str, value: Value, effects: Effects) -> None:
    """Its checks count where it is used, under what is known there."""
    effects.checks = [Scope(tuple(effects.checks))] if effects.checks else []
    cx.meanings[name] = Meaning(value, effects)


def let(cx: Context, node: ast.Let) -> None:
    with cx.apart() as effects:
        value = cx.answer(node.value)
    _remember(cx, node.name.id, value, effects)
    if value.sort is Sort.CONDITION and not effects.question and not value.shape:
        cx.lets[node.name.id] = value.expr


def question(cx: Context, name: str, node: ast.Expr) -> tuple[Query, Value, Effects]:
    with cx.apart() as effects:
        value = cx.answer(node)
    if value.sort is Sort.LAW:
        raise cx.mismatch(value, node.span, "a value")
    cx.effects.checks += effects.checks
    return Query(name, value.expr, node.span, value.sort is Sort.CONDITION), value, effects


def query(cx: Context, node: ast.Query) -> None:
    found, value, effects = question(cx, node.name.id, node.value)
    cx.queries[node] = found._replace(span=node.span)
    _remember(cx, node.name.id, value, effects)


def assertion(cx: Context, node: ast.Assert) -> None:
    span = node.condition.span
    body = cx.scalar(cx.condition(node.condition), span)
    cx.assertions[node] = Assertion(body, node.span, " ".join(span.text.split()), node.message)


def loss(cx: Context, node: ast.Loss) -> None:
    the_action(cx, node.span, f"a {node.keyword}")
    with knowing_only(cx, f"a {node.keyword}", *Role):
        expr = cx.scalar(cx.number(node.value), node.value.span)
    cx.loss = expr if node.keyword == "loss" else -expr


def _define(cx: Context, node: ast.Rule | ast.Export, value: Value, definition: Definition) -> None:
    symbol = plain_symbol(node.name.id, value.shape, value.labels)
    cx.definitions[node.name.id] = definition._replace(symbol=symbol, doc=node.doc or "")
    cx.meanings[node.name.id] = Meaning(value.holding(symbol, value.axes))


def export(cx: Context, node: ast.Export) -> None:
    with knowing_only(cx, "an export", Role.INPUT, Role.DATA, may_ask=True):
        value = cx.datum(node.value)
    is_condition = value.sort is Sort.CONDITION
    _define(
        cx,
        node,
        value,
        Definition(plain_symbol(""), node.span, False, value.expr, is_condition=is_condition),
    )


def rule(cx: Context, node: ast.Rule) -> None:
    action, name = the_action(cx, node.span, "a rule"), head(node.value)
    definition = Definition(
        plain_symbol(""), node.span, True, is_condition=action.sort is Sort.CONDITION
    )
    if name is None or name.id not in CRITERIA or (name is node.value and name.id in cx.meanings):
        with knowing_only(cx, "a rule", Role.INPUT, Role.DATA, may_ask=True):
            body = as_action(cx, node.value, action, always=True).expr
        return _define(cx, node, action, definition._replace(body=body))
    if name.id != "neyman_pearson":
        require_loss(cx, node.value.span, f"`{name.id}`")
    call = node.value if isinstance(node.value, ast.Call) else ast.Call(name.span, name, (), ())
    needed, optional = _OPTIONS[name.id]
    usage = f"`{name.id}({', '.join(f'{key} = ...' for key in needed or optional)})`"
    written = by_name(cx, call, [], [*needed, *optional], usage)
    all_present(cx, call, written, needed, usage)
    options = dict(
        zip(
            written,
            gather(lambda key: _option(cx, key, written[key], action), written),
            strict=True,
        )
    )
    if name.id == "sequential" and action.labels:
        action = action._replace(labels=(*action.labels, CONTINUE))
    return _define(cx, node, action, definition._replace(criterion=name.id, options=options))


def _option(cx: Context, key: str, node: ast.Expr, action: Value) -> Expr:
    if key == "prior":
        return prior_name(cx, node)
    if key == "priors":
        if not isinstance(node, ast.Array) or not node.items:
            raise cx.error(
                "arguments",
                "`priors` is a list of named priors",
                node.span,
                "write `priors = [a, b]`",
            )
        return array(*gather(lambda item: prior_name(cx, item), node.items))
    with knowing_only(cx, f"`{key}`", Role.INPUT, *[Role.PARAMETER] * (key == "null")):
        if key == "rejects":
            return as_action(cx, node, action).expr
        expr = cx.scalar((cx.number if key in ("alpha", "cost") else cx.condition)(node), node.span)
    if key in ("alpha", "cost"):
        allowed = "between 0 and 1" if key == "alpha" else "at least 0"
        cx.require(
            "argument-range",
            node.span,
            [expr],
            lambda x: both(less(0, x), less(x, 1)) if key == "alpha" else at_most(0, x),
            lambda x: f"`{key}` must be {allowed}, but {quote(node.span)} is {x}",
            "write 5% as `0.05`" if key == "alpha" else "give the cost of one observation",
        )
    return expr
