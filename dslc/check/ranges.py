"""Discharges a model's obligations."""

from __future__ import annotations

from dslc.diagnostics import Diagnostic
from dslc.model.problem import Problem


def check_ranges(problem: Problem) -> list[Diagnostic]:
    return []
