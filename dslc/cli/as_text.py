"""Results for people."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dslc.cli.rounding import error_bound, rounded
from dslc.diagnostics import display_width
from dslc.query.results import Answer, AssertionResult, Results, RuleReport

_WIDEST_ALIGNED = 32  # a longer cell overhangs, and leaves the other rows compact


def run(results: Results, tolerance: float) -> str:
    sections = [_definition("rule", each, tolerance) for each in results.rules.values()]
    sections += [_definition("export", each, tolerance) for each in results.exports.values()]
    if results.queries:
        sections.append(["queries", *_indented(_answers(results.queries, tolerance))])
    if results.assertions:
        sections.append(["assertions", *_indented(_assertions(results.assertions))])
    return "\n\n".join("\n".join(line.rstrip() for line in lines) for lines in sections)


def _definition(keyword: str, report: RuleReport, tolerance: float) -> list[str]:
    how = dict.fromkeys(word for word in (report.criterion, report.method) if word != keyword)
    rows = [["posterior", line] for line in report.posterior]
    rows += [[f"risk of {action}", risk] for action, risk in report.risks.items()]
    rows += [
        [kind if kind == "estimate" else f"on the {kind}", text]
        for kind, text in report.readings.items()
    ]
    for name, figure in report.figures.items():
        value = _value(figure.value, figure.error, tolerance)
        rows.append([name, f"{value}  ({_provenance(figure)})"])
    body = [*(f"# {line}" for line in report.doc.splitlines()), *report.form.splitlines()]
    if rows:
        body += ["", *_aligned(rows)]
    return [f"{keyword} {report.name} ({', '.join(how)})", *_indented(body)]


def _answers(answers: Mapping[str, Answer], tolerance: float) -> list[str]:
    rows = [
        [name, "" if each.columns else _value(each.value, each.error, tolerance), _provenance(each)]
        for name, each in answers.items()
    ]
    lines = []
    for line, answer in zip(_aligned(rows), answers.values(), strict=True):
        lines.append(line)
        if answer.reason:
            lines += _indented(answer.reason.splitlines())
        if answer.columns:
            lines += _indented(_table(answer, tolerance))
    return lines


def _provenance(answer: Answer) -> str:
    error = _largest(answer.error)
    return f"{answer.method}, error {error_bound(error)}" if error else answer.method


def _largest(error: Any) -> float:
    if isinstance(error, list | tuple):
        return max(map(_largest, error), default=0.0)
    return float(error or 0)


def _table(answer: Answer, tolerance: float) -> list[str]:
    if not answer.value:
        return ["(no rows)"]
    # What a row is for must be told apart from its neighbours, whatever the tolerance.
    columns = [[_value(row[name], 0, 1e-14) for row in answer.value] for name in answer.columns]
    columns.append([_value(row["value"], row.get("error", 0), tolerance) for row in answer.value])
    cells = zip(*map(_on_the_point, columns), strict=True)
    return _aligned([[*answer.columns, "value"], *cells])


def _on_the_point(cells: Sequence[str]) -> list[str]:
    """Lines up the decimal points of a column's numbers."""
    wholes = [cell.partition(".")[0].partition("e")[0] for cell in cells]
    sizes = [len(whole) if whole.lstrip("-").isdigit() else None for whole in wholes]
    widest = max((size for size in sizes if size), default=0)
    return [" " * (widest - (size or widest)) + c for size, c in zip(sizes, cells, strict=True)]


def _value(value: Any, error: Any, tolerance: float) -> str:
    if value is None:
        return "undecided"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        errors = error if isinstance(error, list | tuple) else [error] * len(value)
        items = (_value(v, e, tolerance) for v, e in zip(value, errors, strict=True))
        return f"[{', '.join(items)}]"
    return rounded(value, _largest(error), tolerance)


def _assertions(assertions: Sequence[AssertionResult]) -> list[str]:
    rows = []
    for each in assertions:
        passed = each.status == "pass"
        status = each.status if passed else each.status.upper()
        rows.append([status, f"line {each.span.line}", " ".join(each.text.split())])
        if not passed:
            rows += [["", "", note] for note in (each.message, *each.details) if note]
    return _aligned(rows)


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [
        max((w for w in map(display_width, column) if w <= _WIDEST_ALIGNED), default=0)
        for column in zip(*rows, strict=True)
    ]
    return [
        "  ".join(c + " " * (w - display_width(c)) for c, w in zip(row, widths, strict=True))
        for row in rows
    ]


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]
