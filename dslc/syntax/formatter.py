"""The canonical layout of a spec.

It works on tokens, so numbers, parentheses and comments stay as written. Line breaks inside a
statement are chosen afresh, at the loosest operator first. Markdown rule lines are dropped.
"""

from __future__ import annotations

from collections.abc import Collection
from itertools import groupby, pairwise

from dslc.diagnostics import Diagnostic, Source, SpecError, display_width
from dslc.syntax import ast
from dslc.syntax.automaton import END
from dslc.syntax.layout import Block, Comment, Doc, Gap, Line, lay_out
from dslc.syntax.lexer import COMMENT, COMPARISONS, NUMBER, ROW_END, RULE_LINE, STRING, tokenize
from dslc.syntax.parser import parse
from dslc.syntax.words import SIGN, Word, flat, unnested, words

Phrase = list[Word]

_CLAUSES = {"for", "given"}
_OPERATORS = [
    ({"or"}, "group"),
    ({"and"}, "group"),
    (COMPARISONS, "group"),
    ({"+", "-"}, "fill"),
    ({"*", "/"}, "fill"),
]
_BREAKS_INSIDE = {"if"}.union(*(kinds for kinds, _ in _OPERATORS))


def format_source(source: Source) -> str:
    """Raises `SpecError` if the spec has a syntax error."""
    spec, diagnostics = parse(source)
    if diagnostics:
        raise SpecError(diagnostics)
    text = _join(_lines(spec))
    if text != source.text:
        _verify(spec, Source(source.name, text))
    return text


def _verify(spec: ast.Spec, formatted: Source) -> None:
    again, diagnostics = parse(formatted)
    same_tree = not diagnostics and ast.structure(again) == ast.structure(spec)
    if not same_tree or _comments(formatted) != _comments(spec.span.source):
        message = "this spec cannot be formatted without changing it"
        help = (
            diagnostics[0].message if diagnostics else "this is a fault in dslc; please report it"
        )
        raise SpecError([Diagnostic("cannot-format", message, spec.span, help)])


def _comments(source: Source) -> list[str]:
    return [token.text.rstrip() for token in tokenize(source.text) if token.kind == COMMENT]


def _lines(spec: ast.Spec) -> list[Line]:
    """Statements, the comments between them, and one blank line wherever there were any."""
    text = spec.span.source.text
    tokens = [token for token in tokenize(text) if token.kind not in (END, RULE_LINE)]
    ends = {statement.span.start: statement.span.end for statement in spec.statements}
    lines: list[Line] = []
    index = end = 0
    while index < len(tokens):
        token, first = tokens[index], index
        index += 1
        if lines and lines[-1].code and text.count("\n", end, token.start) > 1:
            lines.append(Line(""))
        end = ends.get(token.start, token.end)
        if token.start in ends:
            while index < len(tokens) and tokens[index].end <= end:
                index += 1
            lines += lay_out(_statement(words(tokens[first:index], text)))
        elif token.starts_line:
            lines.append(Line(token.text.rstrip()))
        else:
            lines[-1].comment = token.text.rstrip()
    return lines


def _join(lines: list[Line]) -> str:
    """Comments at the ends of neighbouring lines start in one column."""
    text = []
    for commented, group in groupby(lines, lambda line: bool(line.comment)):
        run = list(group)
        width = max(display_width(line.code) for line in run) + 2
        for line in run:
            text.append(_pad(line.code, width) + line.comment if commented else line.code)
    return "".join(line + "\n" for line in text)


def _pad(text: str, width: int) -> str:
    return text + " " * (width - display_width(text))


def _statement(phrase: Phrase) -> Doc:
    if bars := _places(phrase, {"|"}):
        return _group(_phrase(phrase[: bars[0]]), _nest(*_table(phrase[bars[0] :])))
    if phrase[0].text != "assert":
        return _phrase(phrase, outermost=True)
    if len(phrase) > 3 and [word.kind for word in phrase[-2:]] == ["else", STRING]:
        return _group(_statement(phrase[:-2]), _nest(_gap(phrase[-2]), _run(phrase[-2:])))
    return _phrase(phrase, hanging=True)


def _phrase(phrase: Phrase, *, outermost: bool = False, hanging: bool = False) -> Doc:
    """`hanging` indents the lines after the first, where nothing around the phrase does."""
    if places := _places(phrase, _CLAUSES):
        body, *clauses = _split(phrase, places)
        parts = [part for clause in clauses for part in (_gap(clause[0]), _clause(clause))]
        return _group(_phrase(body, outermost=outermost, hanging=hanging), _nest(*parts))
    if places := _places(phrase[:-1], {"=", "~"}) or _places(phrase, {":"}):
        return _definition(phrase[: places[0] + 1], phrase[places[0] + 1 :], outermost)
    if places := _own_elses(phrase):
        return _chain("group", _split(phrase, places), hanging)
    if places := _places(phrase[:-1], {"then"}):
        condition, value = _split(phrase, [places[0] + 1])
        return _group(_phrase(condition, hanging=True), _nest(_gap(value[0]), _phrase(value)))
    for kinds, style in _OPERATORS:
        if places := _places(phrase, kinds):
            return _chain(style, _split(phrase, places), hanging)
    return _run(phrase, outermost)


def _definition(head: Phrase, value: Phrase, outermost: bool) -> Doc:
    """A value with operators moves to the next line; a bracket opens on this one."""
    start = _phrase(head[:-1], hanging=True), _glue(head[-1]), head[-1].text
    if any(word.kind in _BREAKS_INSIDE for word in value) or value[0].comments:
        return _group(*start, _group(_nest(_gap(value[0]), _phrase(value))))
    return _group(*start, " ", _phrase(value, outermost=outermost))


def _clause(clause: Phrase) -> Doc:
    if commas := _places(clause, {","}):
        return Block("fill", [_nest(*_listed(clause, commas))])
    return _chain("group", _split(clause, _places(clause, {"where"})), hanging=True)


def _chain(style: str, pieces: list[Phrase], hanging: bool) -> Doc:
    rest = [part for piece in pieces[1:] for part in (_gap(piece[0]), _phrase(piece))]
    return Block(
        style, [_phrase(pieces[0], hanging=hanging), *([_nest(*rest)] if hanging else rest)]
    )


def _listed(phrase: Phrase, commas: list[int]) -> list[Doc]:
    parts: list[Doc] = []
    for item in _split(phrase, commas):
        parts += [",", _gap(item[1]), _phrase(item[1:])] if parts else [_phrase(item)]
    return parts


def _run(phrase: Phrase, outermost: bool = False) -> Doc:
    """Words with no place to break between them."""
    parts: list[Doc] = []
    for word in phrase:
        if parts:
            parts.append(_glue(word))
        parts.append(_brackets(word, word.closer, outermost) if word.closer else word.text)
    return parts[0] if len(parts) == 1 else _group(*parts)


def _brackets(opener: Word, closer: Word, outermost: bool) -> Doc:
    inside = opener.inside
    if not inside:
        return _group(opener.text, _glue(closer), closer.text)
    commas = [] if _places(inside, _CLAUSES) else _places(inside, {","})
    is_numbers = all(word.kind in (NUMBER, SIGN, ",") for word in inside)
    items = _listed(inside, commas)
    # A `match` that is a whole right-hand side reads as a table, with one case to a line.
    is_match = closer.space == " "
    opening = _gap(inside[0], forced=outermost and is_match)
    body = [Block("fill", items)] if is_numbers else items
    closing = _gap(closer)._replace(ending="," if commas or is_match else "", closes=True)
    return _group(opener.text, _nest(opening, *body, closing), closer.text)


def _table(phrase: Phrase) -> list[Doc]:
    """One row to a line, with the bars of all rows aligned."""
    starts = [i + 1 for i, word in enumerate(phrase[:-1]) if word.kind == ROW_END]
    rows = _split(phrase, starts)
    cells = [
        [flat(row[left + 1 : right]) for left, right in pairwise([0, *_places(row, {"|"})])]
        for row in rows
    ]
    widths = [max(map(display_width, column)) for column in zip(*filter(None, cells), strict=True)]
    parts: list[Doc] = []
    for row, texts in zip(rows, cells, strict=True):
        line = "| " + " | ".join(map(_pad, texts, widths)) + " |" if texts else flat(row)
        inner = [Comment(c.text, True) for word in list(unnested(row))[1:] for c in word.comments]
        parts += [Gap("", "", (*row[0].comments, *inner), forced=True), line]
    return parts


def _own_elses(phrase: Phrase) -> list[int]:
    """The places of the `else`s of the outermost `if`."""
    places, depth = [], 0
    for index, word in enumerate(phrase):
        if word.kind == "if":
            depth += 1
        elif word.kind == "else" and depth:
            depth -= 1
            if not depth:
                places.append(index)
    return places


def _places(phrase: Phrase, kinds: Collection[str]) -> list[int]:
    """Where words of these kinds stand, outside brackets and after the first word."""
    return [index for index, word in enumerate(phrase) if index and word.kind in kinds]


def _split(phrase: Phrase, places: list[int]) -> list[Phrase]:
    return [phrase[start:end] for start, end in pairwise([0, *places, len(phrase)])]


def _gap(word: Word, forced: bool = False) -> Gap:
    return Gap(word.space, "", word.comments, forced or bool(word.comments))


def _glue(word: Word) -> Doc:
    """What precedes a word that starts a line only after a comment."""
    return _nest(_gap(word)) if word.comments else word.space


def _group(*parts: Doc) -> Block:
    return Block("group", list(parts))


def _nest(*parts: Doc) -> Block:
    return Block("nest", list(parts))
