"""What the formats for CI systems share: how they name a place and word a finding."""

from __future__ import annotations

import os
from pathlib import Path

from dslc.diagnostics import Diagnostic, Span


def portable(path: Path) -> str:
    """With forward slashes, and relative to the current folder if it lies inside."""
    if path.is_absolute() and path.is_relative_to(os.getcwd()):
        path = path.relative_to(os.getcwd())
    return path.as_posix()


def is_in(path: str, span: Span) -> bool:
    """False for a finding about the whole file, or about a value on the command line."""
    return span.source.name == path and bool(span.source.text)


def end_of(span: Span) -> Span:
    return Span(span.source, span.end, span.end)


def full_message(finding: Diagnostic) -> str:
    return f"{finding.message}\nhelp: {finding.help}" if finding.help else finding.message
