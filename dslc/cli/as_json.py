"""Results as strict JSON."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping

from dslc.cli import specs
from dslc.query.results import Answer, AssertionResult, Results, RuleReport


def run(results: Results) -> str:
    return dumps(
        {
            "rules": {name: _rule(report) for name, report in results.rules.items()},
            "exports": {name: _rule(report) for name, report in results.exports.items()},
            "queries": {name: _answer(answer) for name, answer in results.queries.items()},
            "assertions": [_assertion(each) for each in results.assertions],
            "diagnostics": [each.as_json() for each in results.diagnostics],
        }
    )


def check(checked: Mapping[str, Results], strict: bool) -> str:
    everything = checked.values()
    return dumps(
        {
            "files": [
                {"file": path, "status": "fail" if specs.exit_status(results, strict) else "pass"}
                for path, results in checked.items()
            ],
            "assertions": [_assertion(a) for results in everything for a in results.assertions],
            "diagnostics": [d.as_json() for results in everything for d in results.diagnostics],
        }
    )


def dumps(document: object) -> str:
    return json.dumps(_strict(document), indent=2, allow_nan=False) + "\n"


def _rule(report: RuleReport) -> dict[str, object]:
    fields = report._asdict()
    del fields["name"]
    return fields | {"figures": {name: _answer(each) for name, each in report.figures.items()}}


def _answer(answer: Answer) -> dict[str, object]:
    fields = {"value": answer.value, "error": answer.error, "method": answer.method}
    if answer.reason:
        fields["reason"] = answer.reason
    if answer.columns:
        fields["columns"] = answer.columns
    return fields


def _assertion(assertion: AssertionResult) -> dict[str, object]:
    fields = assertion._asdict()
    del fields["span"]
    return assertion.span.as_json() | fields


def _strict(value: object) -> object:
    """JSON has no infinity."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_strict, value))
    return value
