"""Findings as workflow commands, which GitHub Actions shows beside the lines of a change."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from dslc.cli import places, specs, streams
from dslc.diagnostics import Diagnostic
from dslc.query.results import Results

_MESSAGE_ESCAPES = {ord(sign): f"%{ord(sign):02X}" for sign in "%\r\n"}
_PROPERTY_ESCAPES = {ord(sign): f"%{ord(sign):02X}" for sign in "%\r\n:,"}


def check(checked: Mapping[str, Results], strict: bool) -> str:
    return "".join(
        _command(path, finding, strict)
        for path, results in checked.items()
        for finding in specs.findings(results)
    )


def _command(path: str, finding: Diagnostic, strict: bool) -> str:
    properties: dict[str, object] = {"file": places.portable(Path(path))}
    if places.is_in(path, finding.span):
        start, end = finding.span, places.end_of(finding.span)
        properties |= {"line": start.line, "endLine": end.line}
        if start.line == end.line:  # GitHub takes columns only within one line
            properties |= {"col": start.column, "endColumn": max(start.column, end.column - 1)}
    properties["title"] = f"dslc {finding.code}"
    listed = ",".join(f"{k}={str(v).translate(_PROPERTY_ESCAPES)}" for k, v in properties.items())
    notes = [f"line {note.span.line}: {note.message}" for note in finding.related]
    message = "\n".join([places.full_message(finding), *notes]).translate(_MESSAGE_ESCAPES)
    return streams.printable(f"::{'error' if strict else finding.severity} {listed}::{message}\n")
