"""Gives each kind of expression to the module that checks it, and looks up names."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from dslc.check import arithmetic, choices, habits, laws, shapes
from dslc.check.averages import AVERAGES
from dslc.check.clauses import qualified
from dslc.check.columns import file_column
from dslc.check.context import Context, Poisoned, Use
from dslc.check.functions import FUNCTIONS, Handler
from dslc.check.names import noun
from dslc.check.values import Sort, Value
from dslc.check.wording import did_you_mean, nearest
from dslc.ir.functions import PI
from dslc.ir.nodes import INF, Const, Label
from dslc.syntax import ast

CRITERIA = ("bayes", "minimax", "minimax_regret", "neyman_pearson", "equivariant", "sequential")
_CALLS: dict[str, Handler] = {**FUNCTIONS, **AVERAGES, **laws.HANDLERS, "csv": file_column}
_BUILT_IN = {"pi": PI, "inf": INF}


def elaborate(cx: Context, node: ast.Expr) -> Value:
    return _BY_KIND[type(node)](cx, node)


def _number(cx: Context, node: ast.Number) -> Value:
    return arithmetic.defined(cx, Value(Const(node.value)), node.span)


def _text(cx: Context, node: ast.String) -> Value:
    fix = (
        f"write a label without quotes: `{node.value}`"
        if node.value.isidentifier()
        else "remove it"
    )
    raise cx.error("type-mismatch", "text in quotes is not a value", node.span, fix)


def _name(cx: Context, node: ast.Name) -> Value:
    name = node.id
    if name in cx.locals:
        if (local := cx.locals[name]) is None:
            raise Poisoned
        cx.used.add(local.expr)
        return local
    if name in cx.names.spoiled:
        raise Poisoned
    if name in cx.names.labels:
        return Value(Label(name), Sort.LABEL, (name,))
    if name in cx.names.declared:
        return _declared(cx, node)
    if name in _BUILT_IN:
        return Value(_BUILT_IN[name])
    if name in laws.WITHOUT_ARGUMENTS:
        return _call(cx, ast.Call(node.span, node, (), ()))
    if cx.names.may_be_declared(name):
        raise Poisoned
    raise cx.error("unknown-name", f"`{name}` is not declared", node.span, _name_fix(cx, name))


def _declared(cx: Context, node: ast.Name) -> Value:
    name = node.id
    cx.used.add(name)
    if name not in cx.meanings:
        raise Poisoned
    if isinstance(cx.names.declared[name], ast.Type):
        fix = f"a type is a set or a size: `for v in {name}`, `x[{name}]`"
        raise cx.error("type-mismatch", f"`{name}` is a type, not a value", node.span, fix)
    value, effects = cx.meanings[name]
    if effects:
        cx.absorb(effects, through=node.span)
    elif name not in cx.constants:
        cx.effects.reads.setdefault(name, Use(node.span))
    return value


def _name_fix(cx: Context, name: str) -> str:
    if name in CRITERIA:
        return f"`{name}` is a whole rule: `rule r = {name}`"
    if name in cx.names.priors:
        return f"to average under that prior, write `given prior = {name}`"
    if name in habits.VALUES:
        return habits.VALUES[name]
    otherwise = (
        f"call it with its arguments: `{name}(...)`"
        if name in _CALLS
        else f"declare it, as in `const {name} = 1`"
    )
    return did_you_mean(name, [*cx.locals, *cx.names.declared, *cx.names.labels], otherwise)


def _call(cx: Context, node: ast.Call) -> Value:
    name = node.function.id
    if name in _CALLS:
        return _CALLS[name](cx, node)
    if declaration := cx.names.declared.get(name):
        cx.used.add(name)
        message = f"`{name}` is {noun(declaration)}, not a function"
        fix = f"index with `{name}[i]`, multiply with `{name} * (...)`, or set a value with `given`"
        cx.error("unknown-function", message, node.function.span, fix)
    elif name in CRITERIA:
        cx.error(
            "unknown-function",
            f"`{name}` cannot be part of an expression",
            node.span,
            _name_fix(cx, name),
        )
        raise Poisoned
    else:
        cx.error(
            "unknown-function",
            f"there is no function `{name}`",
            node.function.span,
            _function_fix(cx, name),
        )
    for part in ast.walk(node):  # what it mentions is not unused
        if isinstance(part, ast.Name):
            cx.used.add(part.id)
    raise Poisoned


def _function_fix(cx: Context, name: str) -> str:
    same = [known for known in _CALLS if known.casefold() == name.casefold().replace("_", "")]
    if same:
        return f"write `{same[0]}`: names are case-sensitive"
    habit = habits.function_habit(name, cx.target is not None)
    match = nearest(name, _CALLS)
    return habit or (
        f"did you mean `{match}`?" if match else "see the functions in the language reference"
    )


_BY_KIND: dict[type, Callable[[Context, Any], Value]] = {
    ast.Number: _number,
    ast.Boolean: lambda _, node: Value(Const(int(node.value)), Sort.CONDITION),
    ast.String: _text,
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
    ast.Table: lambda cx, node: (laws.table if cx.target else choices.table)(cx, node),
    ast.Call: _call,
    ast.Index: shapes.index,
    ast.Array: shapes.array_literal,
    ast.Comprehension: lambda cx, node: qualified(cx, node.table, "array"),
    ast.Qualified: qualified,
}
