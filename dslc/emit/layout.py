"""Lays out Python source: long lines are broken much as `ruff format` breaks them."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

WIDTH = 100
_STEP = "    "

_TOKEN = re.compile(
    r"""f?"(?:[^"\\]|\\.)*"|f?'(?:[^'\\]|\\.)*'|  \#.*|, |[][(){}]"""
    r"| (?:for|if|else|or|and|[<>=!]=|[-+*/<>&|=]) "
)
# Where a line breaks first, and where last.
_BREAKS = (
    (" for ",), (", ",), (" if ", " else "), (" or ",), (" and ",),
    (" < ", " <= ", " > ", " >= ", " == ", " != "), (" | ",), (" & ",),
    (" + ", " - "), (" * ", " / "),
)  # fmt: skip
_STATEMENT = re.compile(r"(return |if |elif |while |[\w, .\[\]:]+ [-+*|&]?= )(.*?)(:?)")


class _Parts(NamedTuple):
    marks: list[tuple[int, str]]  # the operators outside all brackets
    brackets: list[tuple[int, int]]  # the outermost pairs


def laid_out(lines: Iterable[str]) -> list[str]:
    """Breaks long lines, and keeps blank ones to where they belong inside a function."""
    result: list[str] = []
    depth = 0
    for line in lines:
        text = line.lstrip()
        indent = line[: len(line) - len(text)]
        is_plain = len(line) <= WIDTH or text.startswith("#") or '"""' in text
        result += [line] if is_plain else _statement(indent, text, continues=depth > 0)
        for token in _TOKEN.findall(line) if '"""' not in text else ():
            depth = max(0, depth + (token in "([{") - (token in ")]}"))
    return result


def tidied(lines: Iterable[str]) -> list[str]:
    """A function's body, with single blank lines, and none at the start of any function."""
    kept: list[str] = []
    for line in lines:
        if line or (kept and kept[-1] and not kept[-1].lstrip().startswith("def ")):
            kept.append(line)
    return kept


def docstring(paragraphs: Iterable[str], indent: str = "") -> list[str]:
    """Any text at all, as a string literal that holds just that text."""
    lines: list[str] = []
    for paragraph in filter(None, paragraphs):
        lines += [""] * bool(lines)
        for line in paragraph.split("\n"):
            lines += _wrapped(line, WIDTH - len(indent) - len('"""' * 2))
    if len(lines) == 1:
        return ['"""' + re.sub('"$', r"\\x22", lines[0]) + '"""']
    return [f'"""{lines[0]}', *lines[1:], '"""']


def _wrapped(line: str, room: int) -> list[str]:
    """Escapes and wide characters take more room than the text's length says."""
    hanging = 2 * _STEP * line.startswith(" ")
    for width in range(room - 4, 16, -8):
        parts = textwrap.wrap(line, width, subsequent_indent=hanging, break_on_hyphens=False)
        escaped = [_escaped(part) for part in parts]
        if all(_columns(part) <= room for part in escaped):
            break
    return escaped or [""]


def _columns(text: str) -> int:
    return len(text) + sum(unicodedata.east_asian_width(c) in "WF" for c in text)


def _escaped(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"""', r"\"\"" + "\\x22")
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def filled(opening: str, items: Iterable[str], closing: str) -> list[str]:
    """A long list of constants, many to a line."""
    items = list(items)
    short = f"{opening}{', '.join(items)}{',' * (len(items) == 1 and closing[0] == ')')}{closing}"
    if len(short) <= WIDTH:
        return [short]
    lines = [""]
    for item in (part for whole in items for part in _pieces(whole)):
        lines += [""] * (bool(lines[-1]) and len(lines[-1]) + len(item) + 6 > WIDTH)
        lines[-1] += f" {item},"
    return [opening, *[f"   {line}" for line in lines], f"{closing}  # fmt: skip"]


def _pieces(item: str) -> list[str]:
    """A row of a matrix may need several lines."""
    if len(item) + 6 <= WIDTH:
        return [item]
    cuts = [token.start() for token in _TOKEN.finditer(item) if token[0] == ", "]
    return [item[a + 2 : b] for a, b in zip([-2, *cuts], [*cuts, None], strict=True)]


def _parts(text: str) -> _Parts:
    parts, opened = _Parts([], []), []
    for token in _TOKEN.finditer(text):
        if token[0] in "([{":
            opened.append(token.start())
        elif token[0] in ")]}" and opened:
            start = opened.pop()
            parts.brackets.extend([(start, token.start())] * (not opened))
        elif not opened and token[0][0] in " ,":
            parts.marks.append((token.start(), token[0]))
    return parts


def _statement(indent: str, text: str, *, continues: bool) -> list[str]:
    if continues:
        is_list = any(mark == ", " for _, mark in _parts(text).marks)
        return list(_broken(indent, text, in_list=is_list))
    if text.startswith("def "):
        return list(_at_bracket(indent, text, _parts(text).brackets[0]))
    found = _STATEMENT.fullmatch(text)
    if found and "  # " not in text:
        head, value, colon = found.groups()
        parts = _parts(value)
        ends_in_bracket = parts.brackets and parts.brackets[-1][1] == len(value) - 1
        loosest = next(filter(None, ([m for _, m in parts.marks if m in b] for b in _BREAKS)), [])
        simple = len(loosest) <= 1 and ends_in_bracket
        if parts.marks and not (simple and len(indent + head) + parts.brackets[-1][0] < WIDTH):
            return [f"{indent}{head}(", *_broken(indent + _STEP, value), f"{indent}){colon}"]
    return list(_at_last_bracket(indent, text))


def _broken(indent: str, text: str, in_list: bool = False) -> Iterator[str]:
    """An expression, or several, inside brackets."""
    if len(indent + text) <= WIDTH:
        yield indent + text
        return
    marks = _parts(text).marks
    for operators in _BREAKS:
        commas = operators == (", ",)
        cuts = [at + (2 if commas else 1) for at, mark in marks if mark in operators]
        if cuts and operators == (" for ",):
            cuts += [at + 1 for at, mark in marks if mark == " if " and at > cuts[0]]
            cuts.sort()
        if cuts or (commas and in_list and not text.endswith(",")):
            text += "," * (commas and in_list and not text.endswith(","))
            for start, stop in zip([0, *cuts], [*cuts, len(text)], strict=True):
                piece = text[start:stop].rstrip()
                if piece.startswith(("for ", "lambda ")):
                    yield from _at_last_bracket(indent, piece)
                else:
                    yield from _broken(indent, piece)
            return
    yield from _at_last_bracket(indent, text)


def _at_last_bracket(indent: str, text: str) -> Iterator[str]:
    pairs = [(a, b) for a, b in _parts(text).brackets if b > a + 1]
    fitting = [pair for pair in pairs if len(indent) + pair[0] < WIDTH] or pairs
    if len(indent + text) <= WIDTH or not fitting:
        yield indent + text
    else:
        yield from _at_bracket(indent, text, fitting[-1])


def _at_bracket(indent: str, text: str, pair: tuple[int, int]) -> Iterator[str]:
    start, stop = pair
    inside = text[start + 1 : stop]
    follows_name = start > 0 and (text[start - 1].isalnum() or text[start - 1] in "_)]")
    has_commas = any(mark == ", " for _, mark in _parts(inside).marks)
    is_call = follows_name and text[start] == "("
    is_list = not follows_name and (text[start] != "(" or has_commas)
    if is_list and has_commas and " for " not in inside:
        inside = inside.removesuffix(",") + ","
        cuts = [at + 2 for at, mark in _parts(inside).marks if mark == ", "]
        pieces = [inside[a:b].rstrip() for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    else:
        pieces = [inside]
    yield indent + text[: start + 1]
    for piece in pieces:
        yield from _broken(indent + _STEP, piece, in_list=is_call and has_commas)
    yield from _at_last_bracket(indent, text[stop:])
