"""Findings as SARIF 2.1.0, which code-scanning services read."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from dslc import __version__
from dslc.cli import as_json, places, specs
from dslc.diagnostics import Diagnostic, Span
from dslc.query.results import Results

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def check(checked: Mapping[str, Results], strict: bool) -> str:
    found = [(path, each) for path, results in checked.items() for each in specs.findings(results)]
    rules = [{"id": code} for code in sorted({finding.code for _, finding in found})]
    run = {
        "tool": {"driver": {"name": "dslc", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(path, finding, strict) for path, finding in found],
    }
    return as_json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _result(path: str, finding: Diagnostic, strict: bool) -> dict[str, object]:
    return {
        "ruleId": finding.code,
        "level": "error" if strict else finding.severity,
        "message": _message(places.full_message(finding)),
        "locations": [_location(path, finding.span)],
        "relatedLocations": [
            {"id": number, **_location(path, note.span), "message": _message(note.message)}
            for number, note in enumerate(finding.related, 1)
        ],
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF, braces mark a placeholder and `[text](target)` is a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _location(path: str, span: Span) -> dict[str, object]:
    name = places.portable(Path(path))
    uri = Path(name).as_uri() if os.path.isabs(name) else quote(os.fsencode(name))
    region = {"startLine": 1}
    if places.is_in(path, span):
        end = places.end_of(span)
        region = {"startLine": span.line, "startColumn": span.column}
        region |= {"endLine": end.line, "endColumn": end.column}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
