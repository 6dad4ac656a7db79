"""One function for each production of the grammar, under its name, that builds its node.

Each gets the production's span, its tokens and its other children.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from dslc.diagnostics import Diagnostic, Related, Span, SpecError
from dslc.syntax import ast
from dslc.syntax.habits import bars_for_abs, equals_for_comparison
from dslc.syntax.lexer import Token
from dslc.syntax.numbers import exact

Tokens = list[Token]
Parts = list[Any]
Builder = Callable[[Span, Tokens, Parts], Any]


def _fail(code: str, message: str, span: Span, help: str | None, *related: Related) -> NoReturn:
    raise SpecError([Diagnostic(code, message, span, help, related)])


def _fields(node: Callable[..., ast.Node]) -> Builder:
    """The children are the node's fields, in order."""
    return lambda span, _, parts: node(span, *parts)


def _items(node: Callable[..., ast.Node]) -> Builder:
    """The children together are the node's one field."""
    return lambda span, _, parts: node(span, tuple(parts))


def _chain(node: Callable[..., ast.Node]) -> Builder:
    return lambda span, tokens, parts: node(span, tuple(parts), tuple(t.kind for t in tokens))


def _optional(parts: Parts, index: int) -> Any:
    return parts[index] if index < len(parts) else None


def _prior(span: Span, tokens: Tokens, parts: Parts) -> ast.Prior:
    alternative = parts[0] if len(parts) == 3 else None
    return ast.Prior(span, alternative, parts[-2], parts[-1], tokens[-1].text == "truncated")


def _likelihood(span: Span, tokens: Tokens, parts: Parts) -> ast.Likelihood:
    name, sizes, domain, distribution = parts
    return ast.Likelihood(span, name, sizes, domain, distribution, tokens[-1].text == "optional")


def _loss(span: Span, tokens: Tokens, parts: Parts) -> ast.Loss:
    return ast.Loss(span, "loss" if tokens[0].text == "loss" else "utility", parts[0])


def _documented(node: Callable[..., ast.Node]) -> Builder:
    return lambda span, tokens, parts: node(span, *parts, _docstring(span.source.text, tokens[0]))


def _docstring(text: str, keyword: Token) -> str | None:
    """The comment lines directly above a statement."""
    if not keyword.starts_line:
        return None
    start = text.rfind("\n", 0, keyword.start) + 1
    lines = []
    while start:
        end, start = start, text.rfind("\n", 0, start - 1) + 1
        line = text[start:end].removeprefix("\ufeff").strip()
        if not line.startswith("#"):
            break
        lines.append(line.lstrip("#").removeprefix(" "))
    return "\n".join(reversed(lines)).strip() or None


def _else_comes_last(keys: Sequence[ast.Node], what: str) -> None:
    for key in keys[:-1]:
        if isinstance(key, ast.Else):
            help = f"`else` covers what the other {what}s leave: move it to the end"
            _fail("misplaced-else", f"only the last {what} can be `else`", key.span, help)


def _row(span: Span, tokens: Tokens, parts: Parts) -> ast.Row:
    for bar in tokens:
        if bar is not tokens[0] and bar.starts_line:
            line = Span(span.source, span.start, span.source.text.index("\n", span.start))
            help = "a table has one row to a line, which starts and ends with `|`"
            _fail("unclosed-row", "this row does not end with `|`", line, help)
    return ast.Row(span, parts[0], tuple(parts[1:]))


def _table(span: Span, _: Tokens, parts: Parts) -> ast.Table:
    head, *rows = parts
    if not rows and not head.cells:
        raise SpecError([bars_for_abs(span)])
    if not isinstance(head.key, ast.Name):
        message = "a table's corner must name the variable whose values label the rows"
        _fail("table-corner", message, head.key.span, "write a name, as in `| d | H0 | else |`")
    if not (rows and head.cells):
        help = "a table has a line of column heads, then a line for each row"
        _fail("empty-table", f"this table has no {'columns' if rows else 'rows'}", head.span, help)
    _else_comes_last(head.cells, "column")
    _else_comes_last([row.key for row in rows], "row")
    for row in rows:
        if len(row.cells) != len(head.cells):
            message = f"this row has {len(row.cells) + 1} cells, not {len(head.cells) + 1}"
            help = "give each row its label, then one value for each column"
            _fail("ragged-table", message, row.span, help, Related(head.span, "the column heads"))
        for cell in row.cells:
            if isinstance(cell, ast.Else):
                help = "`else` can only head the last column or the last row"
                _fail("misplaced-else", "this cell needs a value", cell.span, help)
    return ast.Table(span, head.key, head.cells, tuple(rows))


def _interval(span: Span, tokens: Tokens, parts: Parts) -> ast.Interval:
    return ast.Interval(span, parts[0], parts[1], tokens[0].kind == "[", tokens[-1].kind == "]")


def _named_set(span: Span, _: Tokens, parts: Parts) -> ast.NamedSet:
    if not isinstance(parts[0], ast.Name):
        help = "write an interval `[0, 1]`, integers `1..10`, a finite set `{a, b}`, or `real`"
        _fail("expected-set", "a set must follow `in`, but this is a value", span, help)
    return ast.NamedSet(span, parts[0])


def _signed(span: Span, tokens: Tokens, parts: Parts) -> Any:
    return ast.Negate(span, parts[0]) if tokens[0].kind == "-" else replace(parts[0], span=span)


def _comprehension(span: Span, _: Tokens, parts: Parts) -> ast.Expr:
    if any(isinstance(clause, ast.For) for clause in parts[0].clauses):
        return ast.Comprehension(span, parts[0])
    return ast.Array(span, tuple(parts))


def _number(span: Span, tokens: Tokens, _: Parts) -> ast.Number:
    try:
        return ast.Number(span, exact(tokens[0].text))
    except OverflowError as reason:
        help = "rescale the quantity, or work with its logarithm"
        _fail("number-out-of-range", f"this number {reason}", span, help)


def _call(span: Span, _: Tokens, parts: Parts) -> ast.Call:
    if parts[0].id == "P" and isinstance(parts[-1], ast.Keyword):
        raise SpecError([equals_for_comparison(parts[-1].span)])
    arguments: list[ast.Expr] = []
    keywords: list[ast.Keyword] = []
    for part in parts[1:]:
        if isinstance(part, ast.Keyword):
            keywords.append(part)
        elif keywords:
            message = "an argument without a name cannot follow a named one"
            named = Related(keywords[-1].span, "the named argument")
            _fail("argument-order", message, part.span, "name it too, or move it forward", named)
        else:
            arguments.append(part)
    return ast.Call(span, parts[0], tuple(arguments), tuple(keywords))


def _match(span: Span, _: Tokens, parts: Parts) -> ast.Match:
    subject, *arms = parts
    _else_comes_last([arm.key for arm in arms], "case")
    return ast.Match(span, subject, tuple(arms))


BUILDERS: dict[str, Builder] = {
    "const": _fields(ast.Const),
    "type": lambda span, _, parts: ast.Type(span, parts[0], tuple(parts[1:])),
    "input": lambda span, _, p: ast.Input(span, p[0], p[1], p[2], _optional(p, 3)),
    "parameter": _fields(ast.Parameter),
    "prior": _prior,
    "likelihood": _likelihood,
    "observe": _fields(ast.Observe),
    "outcome": _fields(ast.Outcome),
    "let": _fields(ast.Let),
    "action": _fields(ast.Action),
    "loss": _loss,
    "rule": _documented(ast.Rule),
    "export": _documented(ast.Export),
    "query": _fields(ast.Query),
    "assertion": lambda span, _, p: ast.Assert(span, p[0], p[1].value if p[1:] else None),
    "sizes": lambda span, _, parts: tuple(parts),
    "labels": lambda span, _, parts: _optional(parts, 0),
    "table": _table,
    "row": _row,
    "otherwise": _fields(ast.Else),
    "interval": _interval,
    "finite_set": _items(ast.FiniteSet),
    "range": lambda span, _, parts: ast.Range(span, parts[0], parts[1], _optional(parts, 2)),
    "named_set": _named_set,
    "qualified": lambda span, _, parts: ast.Qualified(span, parts[0], tuple(parts[1:])),
    "given": _items(ast.Given),
    "for_each": lambda span, _, parts: ast.For(span, parts[0], parts[1], _optional(parts, 2)),
    "binding": _fields(ast.Binding),
    "each": _fields(ast.Each),
    "conditional": lambda span, _, parts: ast.If(span, tuple(parts[:-1]), parts[-1]),
    "branch": _fields(ast.Branch),
    "disjunction": lambda span, _, parts: ast.Logical(span, "or", tuple(parts)),
    "conjunction": lambda span, _, parts: ast.Logical(span, "and", tuple(parts)),
    "negation": _fields(ast.Not),
    "comparison": _chain(ast.Compare),
    "sum": _chain(ast.Arithmetic),
    "product": _chain(ast.Arithmetic),
    "signed": _signed,
    "power": _fields(ast.Power),
    "indexed": lambda span, _, parts: ast.Index(span, parts[0], tuple(parts[1:])),
    "array": _items(ast.Array),
    "comprehension": _comprehension,
    "masses": _items(ast.Masses),
    "number": _number,
    "boolean": lambda span, tokens, _: ast.Boolean(span, tokens[0].kind == "true"),
    "parenthesized": lambda span, _, parts: replace(parts[0], span=span),
    "call": _call,
    "match": _match,
    "keyword": _fields(ast.Keyword),
    "arm": _fields(ast.Arm),
    "entry": _fields(ast.Entry),
    "name": lambda span, tokens, _: ast.Name(span, tokens[0].text),
    "string": lambda span, tokens, _: ast.String(span, tokens[0].text[1:-1]),
}
