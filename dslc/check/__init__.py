"""From the syntax tree to a model: names, types, shapes, ranges, and who may know what."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from dslc.check import statements, variables
from dslc.check.clauses import fitted
from dslc.check.context import ColumnReader, Context, Poisoned
from dslc.check.expressions import elaborate
from dslc.check.knowledge import knowing_only
from dslc.check.names import Names, noun
from dslc.check.order import in_order
from dslc.check.ranges import check_ranges
from dslc.check.wording import did_you_mean
from dslc.diagnostics import Diagnostic, SpecError
from dslc.model.obligations import Scope
from dslc.model.problem import Problem
from dslc.model.spec import Model, Query
from dslc.syntax import ast

__all__ = ["Checked", "check", "check_ranges"]

_STATEMENTS: dict[type, Callable[[Context, Any], None]] = {
    ast.Type: statements.label_type,
    **dict.fromkeys(
        [ast.Input, ast.Parameter, ast.Likelihood, ast.Outcome, ast.Action], variables.variable
    ),
    ast.Prior: variables.prior,
    ast.Observe: variables.observation,
    ast.Let: statements.let,
    ast.Loss: statements.loss,
    ast.Rule: statements.rule,
    ast.Export: statements.export,
    ast.Query: statements.query,
    ast.Assert: statements.assertion,
}


class Checked:
    def __init__(self, cx: Context) -> None:
        self._cx = cx
        self._model = _model(cx)
        self.diagnostics = tuple(
            dict.fromkeys([*cx.diagnostics, *check_ranges(Problem(self._model))])
        )

    @property
    def model(self) -> Model | None:
        """None if there is an error."""
        return None if any(d.severity == "error" for d in self.diagnostics) else self._model

    def query(self, name: str, node: ast.Expr) -> Query:
        """Checks one more question. Raises `SpecError`."""
        cx = self._cx
        cx.diagnostics = []
        try:
            with cx.apart() as effects:
                query = statements.question(cx, name, node)[0]
        except Poisoned:
            raise SpecError(cx.diagnostics) from None
        if mistakes := check_ranges(
            Problem(self._model._replace(checks=(Scope(tuple(effects.checks)),)))
        ):
            raise SpecError(mistakes)
        return query


def check(
    spec: ast.Spec, read_column: ColumnReader, overrides: Mapping[str, ast.Expr] = {}
) -> Checked:
    """`overrides` replace constants' values, and set inputs for every query."""
    cx = Context(spec.span.source, Names(spec.statements), read_column, elaborate)
    for statement in in_order(cx.names, cx.diagnostics.append):
        with cx.apart() as effects:
            try:
                if isinstance(statement, ast.Const):
                    variables.constant(cx, statement, overrides.get(statement.name.id))
                else:
                    _STATEMENTS[type(statement)](cx, statement)
                if isinstance(statement, ast.Input) and statement.name.id in overrides:
                    _set_input(cx, statement.name.id, overrides[statement.name.id])
            except Poisoned:
                cx.failed.add(statement)
        cx.checks[statement] = Scope(tuple(effects.checks))
    for name, value in overrides.items():
        _check_settable(cx, name, value)
    return Checked(cx)


def _set_input(cx: Context, name: str, node: ast.Expr) -> None:
    with knowing_only(cx, "a setting"):
        value, sizes = fitted(
            cx, cx.meanings[name].value, cx.datum(node), node.span, "given-outside"
        )
    cx.settings.update({size.name: length for size, length in sizes if size.name in cx.variables})
    cx.settings[name] = value


def _check_settable(cx: Context, name: str, node: ast.Expr) -> None:
    settable = [n for n, d in cx.names.declared.items() if isinstance(d, ast.Const | ast.Input)]
    if name not in settable and not cx.names.may_be_declared(name):
        declaration = cx.names.declared.get(name)
        what = f"is {noun(declaration)}" if declaration else "is not declared"
        fix = did_you_mean(
            name, settable, "only a constant or an input can be set; use `given` for the rest"
        )
        cx.diagnostics.append(
            Diagnostic("cannot-bind", f"`{name}` {what}, so it cannot be set", node.span, fix)
        )


def _model(cx: Context) -> Model:
    """In the written order, and of whatever has been checked."""
    written, names = cx.names.statements, cx.names.declared
    return Model(
        cx.known.model.source,
        cx.constants,
        {name: cx.variables[name] for name in names if name in cx.variables},
        cx.priors,
        cx.loss,
        {name: cx.definitions[name] for name in names if name in cx.definitions},
        tuple(cx.queries[s] for s in written if s in cx.queries),
        tuple(cx.assertions[s] for s in written if s in cx.assertions),
        cx.lets,
        cx.settings,
        tuple(cx.checks[s] for s in written),
    )
