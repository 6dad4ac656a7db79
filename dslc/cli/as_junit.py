"""Findings as JUnit XML: a suite for each spec, with a case for the spec and one per assertion."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dslc import api
from dslc.cli import places, streams
from dslc.diagnostics import Diagnostic, render
from dslc.query.results import Results


def check(checked: Mapping[str, Results], strict: bool) -> str:
    root = Element("testsuites", name="dslc check")
    root.extend([_suite(path, results, strict) for path, results in checked.items()])
    _count(root)
    indent(root)
    body = streams.printable(tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _suite(path: str, results: Results, strict: bool) -> Element:
    name = places.portable(Path(path))
    suite = Element("testsuite", name=name)
    case = SubElement(suite, "testcase", name="spec", classname=name, file=name)
    if fatal := [each for each in results.diagnostics if strict or each.severity == "error"]:
        _add_problem(case, "error", fatal)
    if mild := [each for each in results.diagnostics if each not in fatal]:
        SubElement(case, "system-out").text = _rendered(mild)
    for assertion in results.assertions:
        line = str(assertion.span.line)
        title = f"line {line}: {' '.join(assertion.text.split())}"
        case = SubElement(suite, "testcase", name=title, classname=name, file=name, line=line)
        if failed := api.failures([assertion]):
            _add_problem(case, "failure", failed)
    _count(suite)
    return suite


def _add_problem(case: Element, tag: str, findings: Sequence[Diagnostic]) -> None:
    first = findings[0]
    SubElement(case, tag, type=first.code, message=first.message).text = _rendered(findings)


def _rendered(findings: Sequence[Diagnostic]) -> str:
    return "\n\n".join(map(render, findings))


def _count(element: Element) -> None:
    for attribute, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
        element.set(attribute, str(len(list(element.iter(tag)))))
