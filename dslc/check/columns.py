"""`csv("file", "column")`."""

from __future__ import annotations

from dslc.check.context import Context, gather
from dslc.check.signatures import positional
from dslc.check.values import Sort, Value
from dslc.check.wording import did_you_mean, quote
from dslc.ir.arrays import array
from dslc.ir.nodes import Const, Label
from dslc.syntax import ast


def file_and_column(cx: Context, node: ast.Call) -> list[str]:
    def text(argument: ast.Expr) -> str:
        if isinstance(argument, ast.String):
            return argument.value
        message = f"{quote(argument.span)} must be text in quotes"
        fix = f'write `{node.function.id}("file.csv", "column")`'
        raise cx.error("type-mismatch", message, argument.span, fix)

    return gather(text, positional(cx, node, '"file.csv"', '"column"'))


def file_column(cx: Context, node: ast.Call) -> Value:
    """The column that a call's two arguments name."""
    file, column = file_and_column(cx, node)
    with cx.located(node.span):
        cells = cx.read_column(file, column)
    rows = getattr(cells, "rows", range(2, len(cells) + 2))

    def place(position: int) -> str:
        return f"{file}, row {rows[position - 1]}, column `{column}`"

    numbers = [Const(cell) for cell in cells if not isinstance(cell, str)]
    if len(numbers) == len(cells):
        return Value(array(*numbers), place=place)
    folded = {label.casefold(): label for label in cx.names.labels}
    labels = []
    for position, cell in enumerate(map(str, cells), 1):
        label = cell if cell in cx.names.labels else folded.get(cell.casefold())
        if label is None:
            message = f"{place(position)}: `{cell[:40]}` is neither a number nor a declared label"
            fix = did_you_mean(cell, cx.names.labels, "correct the cell, or declare the label")
            raise cx.error("wrong-label", message, node.span, fix)
        labels.append(label)
    return Value(array(*map(Label, labels)), Sort.LABEL, tuple(dict.fromkeys(labels)), place=place)
