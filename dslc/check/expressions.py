"""From an expression's syntax to its value: literals, names, and who reads every other form."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dslc.check import arithmetic, choices, habits, laws, shapes
from dslc.check.averages import AVERAGES
from dslc.check.clauses import qualified
from dslc.check.columns import file_column
from dslc.check.context import Context, Meaning, Poisoned, Use
from dslc.check.functions import FUNCTIONS, Handler
from dslc.check.names import CRITERIA, noun
from dslc.check.values import Sort, Value
from dslc.check.wording import did_you_mean, nearest
from dslc.ir.functions import PI
from dslc.ir.nodes import INF, Const, Label
from dslc.syntax import ast

CALLS: dict[str, Handler] = {
    **FUNCTIONS,
    **AVERAGES,
    **laws.LAWS,
    **laws.EVALUATIONS,
    "csv": file_column,
}
_BUILT_IN = {"pi": PI, "inf": INF}


def elaborate(cx: Context, node: ast.Expr) -> Value:
    return _READERS[type(node)](cx, node)


def _name(cx: Context, node: ast.Name) -> Value:
    name, names = node.id, cx.names
    if name in cx.locals:
        if (local := cx.locals[name]) is None:
            raise Poisoned
        cx.used.add(local.expr)
        return local
    if name in names.spoiled:
        raise Poisoned
    if name in names.labels:
        return Value(Label(name), Sort.LABEL, (name,))
    if name in names.declared:
        return _declared(cx, node)
    if names.may_be_declared(name):
        raise Poisoned
    if name in _BUILT_IN:
        return Value(_BUILT_IN[name])
    if name in laws.BARE_LAWS:
        return _call(cx, ast.Call(node.span, node, (), ()))
    raise unknown_name(cx, node)


def _declared(cx: Context, node: ast.Name) -> Value:
    name = node.id
    cx.used.add(name)
    if isinstance(cx.names.declared[name], ast.Type):
        fix = f"use one of its labels, or go through them with `for v in {name}`"
        raise cx.error("type-mismatch", f"`{name}` is a type, not a value", node.span, fix)
    meaning = _instance(cx, name) if name in cx.open_lets else cx.meanings.get(name)
    if meaning is None:
        raise Poisoned
    value, effects = meaning
    if effects:
        cx.absorb(effects, through=node.span)
    elif name not in cx.constants:
        cx.effects.reads.setdefault(name, Use(node.span))
    return value


def _instance(cx: Context, name: str) -> Meaning | None:
    """An open `let`, as if written here."""
    visible = {new: cx.locals[new] for new in cx.open_lets[name] if new in cx.locals}
    key = (name, *[local and local.expr for local in visible.values()])
    if key not in cx.instances:
        declaration, outer = cx.names.declared[name], cx.locals
        assert isinstance(declaration, ast.Let)
        cx.instances[key], cx.locals = None, visible
        with suppress(Poisoned):
            cx.instances[key] = cx.remembered(declaration.value)
        cx.locals = outer
    return cx.instances[key]


def unknown_name(cx: Context, node: ast.Name, otherwise: str = "") -> Poisoned:
    name, names = node.id, cx.names
    if name in cx.reported:
        return Poisoned()
    cx.reported.add(name)
    if name in CRITERIA:
        return _misplaced_criterion(cx, node)
    if name in habits.VALUES:
        fix = habits.VALUES[name]
    elif name in names.priors:
        fix = f"it names a prior: write `given prior = {name}`, or `bayes(prior = {name})`"
    elif match := nearest(name, [*cx.locals, *names.declared, *names.labels, *laws.BARE_LAWS]):
        fix = f"did you mean `{match}`?"
    elif name in CALLS:
        fix = f"it is a function, so it needs arguments: `{name}(...)`"
    else:
        otherwise = (
            otherwise
            or f"declare it, as in `const {name} = ...`; a label is declared in a set after `in`"
        )
        fix = did_you_mean(name, CRITERIA, otherwise)
    return cx.error("unknown-name", f"nothing is named `{name}`", node.span, fix)


def _misplaced_criterion(cx: Context, node: ast.Name) -> Poisoned:
    message = f"`{node.id}` can only be the whole of a rule"
    fix = f"declare `rule r = {node.id}`, and write `r` here"
    return cx.error("misplaced-criterion", message, node.span, fix)


def _call(cx: Context, node: ast.Call) -> Value:
    name = node.function.id
    if name in CALLS:
        return CALLS[name](cx, node)
    if name in CRITERIA:
        raise _misplaced_criterion(cx, node.function)
    fix = _function_fix(cx, name)
    error = cx.error("unknown-function", f"there is no function `{name}`", node.function.span, fix)
    for argument in (*node.arguments, *[keyword.value for keyword in node.keywords]):
        if not isinstance(argument, ast.String | ast.Qualified):
            with suppress(Poisoned):
                cx.answer(argument)
    raise error


def _function_fix(cx: Context, name: str) -> str:
    wants_law = cx.target is not None
    if declaration := cx.names.declared.get(name):
        if isinstance(declaration, ast.Rule | ast.Export | ast.Let | ast.Query):
            return f"`{name}` takes no arguments: write `{name} given x = ...`"
        return f"`{name}` is {noun(declaration)}: index with `{name}[i]`, or multiply with `*`"
    plain = name.casefold().replace("_", "")
    if same := next((known for known in CALLS if known.casefold() == plain), None):
        return f"write `{same}`: capitals matter"
    otherwise = "see the reference for the functions and distributions"
    return habits.function_habit(name, wants_law) or did_you_mean(
        name, [*CALLS, *CRITERIA], otherwise
    )


def _string(cx: Context, node: ast.String) -> Value:
    fix = f"a label has no quotes: write `{node.value}`" if node.value.isidentifier() else ""
    fix = fix or "text belongs only in `csv`, `Draws` and the message of an `assert`"
    raise cx.error("type-mismatch", "text is not a value", node.span, fix)


_READERS: dict[type, Callable[[Context, Any], Value]] = {
    ast.Number: lambda _, node: Value(Const(node.value)),
    ast.Boolean: lambda _, node: Value(Const(int(node.value)), Sort.CONDITION),
    ast.String: _string,
    ast.Name: _name,
    ast.Negate: arithmetic.negate,
    ast.Not: arithmetic.inverted,
    ast.Arithmetic: arithmetic.arithmetic,
    ast.Power: arithmetic.raised,
    ast.Compare: arithmetic.compare,
    ast.Logical: arithmetic.logical,
    ast.If: choices.conditional,
    ast.Match: choices.match,
    ast.Masses: laws.masses,
    ast.Table: lambda cx, node: (laws.law_table if cx.target else choices.table)(cx, node),
    ast.Call: _call,
    ast.Index: shapes.index,
    ast.Array: shapes.array_literal,
    ast.Comprehension: lambda cx, node: qualified(cx, node.table, "array"),
    ast.Qualified: qualified,
}
