"""From a syntax tree to a checked model: names, types, shapes, ranges, and who may know what."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from dslc.check.context import ColumnReader, Context, Poisoned
from dslc.check.draws import DrawsReader, no_draws
from dslc.check.expressions import elaborate
from dslc.check.lints import lints
from dslc.check.names import Names
from dslc.check.ranges import Ranges, check_ranges
from dslc.check.statements import assemble, question, read_statements, with_overrides
from dslc.diagnostics import Diagnostic, SpecError
from dslc.model.obligations import Scope
from dslc.model.problem import Problem
from dslc.model.spec import Model, Query
from dslc.syntax import ast

__all__ = ["Checked", "check", "check_ranges"]


class Checked:
    """`model` is None if the spec has an error, a syntax error included."""

    def __init__(self, cx: Context, model: Model | None, diagnostics: list[Diagnostic]) -> None:
        self._cx, self.model, self.diagnostics = cx, model, diagnostics

    def query(self, name: str, expression: ast.Expr) -> Query:
        """One more question about the model. Raises `SpecError`."""
        if self.model is None:
            raise SpecError(self.diagnostics)
        cx = self._cx
        cx.diagnostics = []
        cx.reported.clear()
        with suppress(Poisoned), cx.located(expression.span):
            query, _, effects = question(cx, name, expression)
            scope = Scope(tuple(effects.checks))
            cx.diagnostics += Ranges(Problem(self.model)).check(scope, is_query=True)
        if cx.diagnostics:
            raise SpecError(cx.diagnostics)
        return query


def check(
    spec: ast.Spec,
    read_column: ColumnReader,
    overrides: Mapping[str, ast.Expr] = {},
    read_draws: DrawsReader = no_draws,
) -> Checked:
    """`overrides` replace the values of constants, and set inputs for every query."""
    names = Names(with_overrides(spec, overrides))
    cx = Context(spec.span.source, names, read_column, read_draws, elaborate)
    read_statements(cx, overrides)
    model = assemble(cx)
    problem = Problem(model)
    ranges = Ranges(problem)
    ranges.doubted |= cx.failed_laws
    unsettled = {key: scope for key, scope in cx.checks.items() if key[0] != "declaration"}
    diagnostics = list(dict.fromkeys(cx.diagnostics + ranges.check_all(unsettled)))
    is_sound = not diagnostics and not any(isinstance(s, ast.Broken) for s in spec.statements)
    if is_sound:
        diagnostics += lints(cx, problem)
    diagnostics.sort(key=lambda diagnostic: diagnostic.span.start)
    return Checked(cx, model if is_sound else None, diagnostics)
