"""Fits a document into a width, after Wadler: a group goes on one line, or breaks at each `Gap`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from dslc.diagnostics import display_width

WIDTH = 100
INDENT = 2


class Gap(NamedTuple):
    """A place to break. `flat` stands there otherwise, and `ending` ends a broken line."""

    flat: str
    ending: str = ""
    comments: tuple[Comment, ...] = ()
    forced: bool = False
    closes: bool = False  # it ends a nest: its comments are indented, the next line is not


class Comment(NamedTuple):
    text: str
    own_line: bool


class Block:
    """Parts in a row.

    A "group" breaks all its gaps or none, a "fill" only those it must, and a "nest" indents its
    parts and breaks when the block around it does.
    """

    def __init__(self, kind: str, parts: list[Doc]) -> None:
        self.kind, self.parts = kind, parts
        self.forced: bool = any(not isinstance(part, str) and part.forced for part in parts)


Doc: TypeAlias = str | Gap | Block


@dataclass(slots=True)
class Line:
    code: str
    comment: str = ""


# What is left to print, last first: each part with its indentation and the kind of block that
# decides on its gaps, or "flat".
_Pending: TypeAlias = list[tuple[Doc, int, str]]


def lay_out(doc: Doc, width: int = WIDTH) -> list[Line]:
    lines = [Line("")]
    column = 0
    pending: _Pending = [(doc, 0, "group")]
    while pending:
        part, indent, mode = pending.pop()
        if isinstance(part, Block):
            if part.kind == "nest":
                indent += INDENT
            elif mode != "flat":
                fits = not part.forced and _fits(width - column, part, pending)
                mode = "flat" if fits else part.kind
            pending.extend((child, indent, mode) for child in reversed(part.parts))
        elif isinstance(part, Gap) and _breaks(part, mode, width - column, pending):
            lines[-1].code += part.ending
            for comment in part.comments:
                if comment.own_line:
                    lines.append(Line(" " * indent + comment.text))
                else:
                    lines[-1].comment = comment.text
            column = indent - INDENT * part.closes
            lines.append(Line(" " * column))
        else:
            text = part if isinstance(part, str) else part.flat
            lines[-1].code += text
            column += display_width(text)
    return lines


def _breaks(gap: Gap, mode: str, room: int, pending: _Pending) -> bool:
    if gap.forced or mode != "fill":
        return gap.forced or mode == "group"
    following = pending.pop()
    fits = _fits(room - len(gap.flat), following[0], pending)
    pending.append(following)
    return not fits


def _fits(room: int, doc: Doc, pending: _Pending) -> bool:
    """Whether `doc` fits on this line, with whatever follows it up to the next possible break."""
    rest = reversed(pending)
    stack = [(iter([doc]), True)]
    while room >= 0:
        if not stack:
            if (entry := next(rest, None)) is None:
                return True
            stack.append((iter([entry[0]]), entry[2] == "flat"))
        parts, flat = stack[-1]
        part = next(parts, None)
        if part is None:
            stack.pop()
        elif isinstance(part, Block):
            stack.append((iter(part.parts), flat))
        elif isinstance(part, str):
            room -= display_width(part)
        elif part.forced or not flat:
            return room >= len(part.ending)
        else:
            room -= len(part.flat)
    return False
