"""What dslc has to say about a spec, and where."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

_EXCERPT_WIDTH = 120


@dataclass(frozen=True, slots=True)
class Source:
    """A text that spans point into: a spec, or an expression from the command line."""

    name: str
    text: str

    def __repr__(self) -> str:
        return f"Source({self.name!r})"


@dataclass(frozen=True, slots=True)
class Span:
    """The characters of `source` from `start` up to, but not including, `end`."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    @property
    def column(self) -> int:
        return self.start - self.source.text.rfind("\n", 0, self.start)

    def as_json(self) -> dict[str, object]:
        """The place, counted in characters from 1. The end is just past the last character."""
        end = Span(self.source, self.end, self.end)
        return {
            "file": self.source.name,
            "line": self.line,
            "column": self.column,
            "end_line": end.line,
            "end_column": end.column,
        }


@dataclass(frozen=True, slots=True)
class Related:
    span: Span
    message: str


@dataclass(frozen=True, slots=True)
class Diagnostic:
    code: str
    message: str
    span: Span
    help: str | None = None
    related: tuple[Related, ...] = ()
    severity: Literal["error", "warning"] = "error"

    def as_json(self) -> dict[str, object]:
        return {
            "severity": self.severity,
            "code": self.code,
            **self.span.as_json(),
            "message": self.message,
            "help": self.help,
            "related": [{**note.span.as_json(), "message": note.message} for note in self.related],
        }


class SpecError(Exception):
    """A spec is wrong. `diagnostics` holds every independent mistake."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(render, self.diagnostics))


class SolveError(Exception):
    """A failure inside the solver. It gets its place from the statement that needed the answer."""

    def __init__(self, code: str, message: str, help: str | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.help = code, message, help

    def at(self, span: Span) -> Diagnostic:
        return Diagnostic(self.code, self.message, span, self.help)


def unsupported(what: str) -> SolveError:
    return SolveError("unsupported", f"{what} is not supported yet")


def render(diagnostic: Diagnostic) -> str:
    """A diagnostic for a terminal, without a final newline."""
    places = [(diagnostic.span, "^", "")]
    places += [(note.span, "-", note.message) for note in diagnostic.related]
    margin = " " * max(len(str(span.line)) for span, _, _ in places)
    lines = [f"{diagnostic.severity}[{diagnostic.code}]: {diagnostic.message}"]
    for span, mark, note in places:
        lines.append(f"{margin}--> {span.source.name}:{span.line}:{span.column}")
        if span.source.text:
            before, marked, after = _excerpt(span)
            underline = " " * display_width(before) + mark * max(display_width(marked), 1)
            lines.append(f"{margin} |")
            lines.append(f"{span.line:>{len(margin)}} | {before}{marked}{after}")
            lines.append(f"{margin} | {underline} {note}")
    if diagnostic.help:
        lines.append(f"{margin} = help: {diagnostic.help}")
    return "\n".join(_printable(line).rstrip() for line in "\n".join(lines).split("\n"))


def display_width(text: str) -> int:
    """The columns that `text` takes in a terminal."""
    if text.isascii():
        return len(text)
    spacing = (c for c in text if unicodedata.category(c) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spacing)


def _excerpt(span: Span) -> tuple[str, str, str]:
    """The first line of a span, clipped: what precedes it, its own part, and what follows."""
    text = span.source.text
    line = text[span.start :].partition("\n")[0].rstrip()
    before = text[span.start - span.column + 1 : span.start]
    marked, after = line[: span.end - span.start], line[span.end - span.start :]
    if len(before) + len(line) > _EXCERPT_WIDTH:
        third = _EXCERPT_WIDTH // 3
        before = before if len(before) <= third else "..." + before[-third:]
        if len(marked) > third:
            marked, after = marked[:third], "..."
        elif len(after) > third:
            after = after[:third] + "..."
    return _printable(before), _printable(marked), _printable(after)


def _printable(text: str) -> str:
    """Tabs become spaces so that carets line up. A spec cannot send a terminal control codes."""
    text = text.replace("\t", "    ")
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in text)
