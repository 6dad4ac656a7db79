"""What solving a spec gives, as plain values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from dslc.diagnostics import Diagnostic, Span


class Answer(NamedTuple):
    # A number, a bool, a label, or a list of them; None for a condition that is undecided.
    # A table is a list of rows: dicts of its `for` names, then "value" and "error".
    value: Any
    error: Any = 0.0  # an absolute bound, of the value's shape; for a table, the largest
    method: str = "exact"
    reason: str | None = None  # why it is undecided, or what else the reader must know
    columns: tuple[str, ...] = ()  # a table's `for` names, in the written order


class RuleReport(NamedTuple):
    """A solved rule or export, in words."""

    name: str
    criterion: str  # "bayes", "by hand", "export", ...
    method: str
    form: str  # `accept if x <= 4 else reject`
    doc: str = ""
    posterior: tuple[str, ...] = ()  # `p | x ~ Beta(x + 1, 29 - x)`
    risks: Mapping[str, str] = {}  # each action's posterior risk, as a formula
    # Other ways to say it, by kind: "posterior", "likelihood ratio", "data", "estimate".
    readings: Mapping[str, str] = {}
    # For a test: "type I error", "type II error", "power", where they are single numbers.
    figures: Mapping[str, Answer] = {}


class AssertionResult(NamedTuple):
    span: Span
    text: str
    status: Literal["pass", "fail", "undecided"]
    message: str | None = None  # the spec's own
    # Unless it passed: the comparison that broke it with both sides' values, then witnesses.
    details: tuple[str, ...] = ()


class Results(NamedTuple):
    """What could not be answered is left out, and has a diagnostic instead."""

    rules: Mapping[str, RuleReport]
    exports: Mapping[str, RuleReport]
    queries: Mapping[str, Answer]
    assertions: tuple[AssertionResult, ...]
    diagnostics: tuple[Diagnostic, ...]
