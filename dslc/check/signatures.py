"""Matching a call's arguments to what it takes."""

from __future__ import annotations

from collections.abc import Sequence

from dslc.check.context import Context
from dslc.check.wording import counted, did_you_mean, listing
from dslc.syntax import ast


def positional(cx: Context, node: ast.Call, *names: str) -> tuple[ast.Expr, ...]:
    """The arguments of a function that takes exactly these, by position."""
    name = node.function.id
    if node.keywords or len(node.arguments) != len(names):
        found = "no names" if node.keywords else f"not {len(node.arguments)}"
        message = (
            f"`{name}` takes {counted(len(names), 'argument')}, {'with ' * bool(node.keywords)}"
        )
        raise cx.error(
            "arguments", message + found, node.span, f"write `{name}({', '.join(names)})`"
        )
    return node.arguments


def by_name(
    cx: Context, node: ast.Call, order: Sequence[str], others: Sequence[str], usage: str
) -> dict[str, ast.Expr]:
    """The arguments that were written. Those in `order` may go by position, `others` may not."""
    name, known = node.function.id, [*order, *others]
    if len(node.arguments) > len(order):
        message = f"`{name}` takes {counted(len(order), 'argument')} by position"
        message += f", not {len(node.arguments)}"
        raise cx.error("arguments", message, node.span, f"write {usage}")
    found = dict(zip(order, node.arguments, strict=False))
    for keyword in node.keywords:
        key = keyword.name.id
        if key not in known:
            fix = did_you_mean(key, known, f"write {usage}")
            raise cx.error("arguments", f"`{name}` has no argument `{key}`", keyword.name.span, fix)
        if key in found:
            message = f"`{name}` gets `{key}` twice"
            raise cx.error("arguments", message, keyword.name.span, f"write {usage}")
        found[key] = keyword.value
    return found


def all_present(
    cx: Context, node: ast.Call, found: dict[str, ast.Expr], needed: Sequence[str], usage: str
) -> None:
    if missing := [name for name in needed if name not in found]:
        message = f"`{node.function.id}` needs {listing(needed)}"
        if len(missing) < len(needed):
            message += f", but gets only {counted(len(found), 'argument')}"
        raise cx.error("arguments", message, node.span, f"write {usage}")
