"""Evaluates a query to an answer: one value or a table, with its method and error."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from dslc.diagnostics import SolveError
from dslc.emit.execute import Undecided, evaluate
from dslc.emit.printer import leaves, map_leaves
from dslc.ir.nodes import TRUE, Expr
from dslc.limits import MAX_TABLE_ROWS, SAMPLING_TOLERANCE
from dslc.model import operators
from dslc.model.spec import Query
from dslc.query.lowering import Lowering
from dslc.query.methods import describe
from dslc.query.results import Answer
from dslc.query.scope import Scope
from dslc.query.sweeps import Sweep

NewLowering = Callable[..., Lowering]


def answer(query: Query, scope: Scope, new_lowering: NewLowering) -> Answer:
    lower = new_lowering()
    columns = _columns(query.body)
    places = list(islice(_cells(lower, query.body, scope), MAX_TABLE_ROWS + 1))
    _limit_rows(len(places))
    turns = lower.rules.progress.over(places, _row_title) if columns else places
    cells = [
        (keys, _cell(lower, body, inner, query.is_condition, new_lowering))
        for keys, body, inner in turns
    ]
    if not columns:
        return cells[0][1]
    rows = [
        {**{name: keys[name] for name in columns}, "value": cell.value, "error": cell.error}
        for keys, cell in cells
    ]
    error = max((e for _, cell in cells for e in leaves(cell.error)), default=0.0)
    reason = next((cell.reason for _, cell in cells if cell.reason), None)
    return Answer(rows, error, describe(lower.methods, exact=not error), reason, columns)


def _limit_rows(count: int) -> None:
    if count > MAX_TABLE_ROWS:
        message = f"this table has more than {MAX_TABLE_ROWS:,} rows"
        raise SolveError("too-large", message, "use a larger `step`")


def _row_title(place: tuple[dict[str, Any], Expr, Scope]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in place[0].items())


def _table_in(expr: Expr) -> Sweep | None:
    """The outermost table, looking through `given`."""
    while args := operators.given.match(expr):
        expr = args[0]
    found = Sweep.of(expr)
    return found if found and found.how == "table" else None


def _column_name(table: Sweep) -> str:
    return table.name + "_" * (table.name in ("value", "error"))


def _columns(expr: Expr) -> tuple[str, ...]:
    table = _table_in(expr)
    return (*_columns(table.body), _column_name(table)) if table else ()


def _cells(
    lower: Lowering, expr: Expr, scope: Scope, repeats: int = 1
) -> Iterator[tuple[dict[str, Any], Expr, Scope]]:
    table = _table_in(expr)
    if table is None:
        yield {}, expr, scope
    elif args := operators.given.match(expr):
        yield from _cells(lower, args[0], lower.given(scope, *args[1:]), repeats)
    else:
        members = table.set_in(lower, scope).members()
        if members is None:
            raise SolveError("too-large", f"a table needs finitely many values of `{table.name}`")
        repeats *= len(members) if table.filter is TRUE else 1
        _limit_rows(repeats)
        variable = scope.problem.model.variables.get(table.symbol.name)
        for case in table.cases(lower, scope, members):
            key = evaluate(case.member, lower.tolerance).value
            shown = bool(key) if variable and variable.is_flag else key
            for keys, body, inner in _cells(lower, table.body, case.scope, repeats):
                yield {_column_name(table): shown, **keys}, body, inner


def _relative_error(found: Answer) -> float:
    """The worst, among the numbers that have an error."""
    pairs = zip(leaves(found.value), leaves(found.error), strict=False)
    return max(
        (error / abs(value) if value else math.inf for value, error in pairs if error), default=0.0
    )


def _cell(
    lower: Lowering, body: Expr, scope: Scope, is_condition: bool, new_lowering: NewLowering
) -> Answer:
    try:
        found = _evaluated(lower, body, scope, lower.tolerance)
    except Undecided as undecided:
        if not is_condition:
            raise SolveError("tolerance-not-reached", str(undecided)) from None
        return Answer(None, 0.0, describe(lower.methods), str(undecided))
    if is_condition:
        return found._replace(value=map_leaves(bool, found.value))
    if _relative_error(found) <= lower.tolerance:
        return found
    if "sampling" in lower.methods:
        return _as_sampled(found, body)
    # Digits cancelled. Tighter kernels may recover them, or quadrature of what a formula subtracts.
    retries: list[Callable[[], Answer]] = [
        lambda: _evaluated(lower, body, scope, max(lower.tolerance * 1e-4, 1e-12))
    ]
    if _relative_error(found) < 1e6:
        retries.append(
            lambda: _evaluated(
                new_lowering(shortcuts=False), body, scope.knowing({}), lower.tolerance
            )
        )
    for retry in retries:
        try:
            found = min(found, retry(), key=lambda a: max(leaves(a.error)))
        except (SolveError, Undecided):
            continue
        if _relative_error(found) <= lower.tolerance:
            return found
    if _relative_error(found) >= 1:
        return found  # zero, within its error
    return found._replace(
        reason=f"digits cancel: the relative error is {_relative_error(found):.0e}"
    )


def _as_sampled(found: Answer, body: Expr) -> Answer:
    """Says when the target is missed. A probability must at least have its order of magnitude."""
    while args := operators.given.match(body):
        body = args[0]
    error = _relative_error(found)
    if error >= 1 and operators.probability.match(body):
        from dslc.emit.replicates import too_rare  # needs NumPy

        raise too_rare()
    if not SAMPLING_TOLERANCE < error < 1:
        return found
    return found._replace(reason=f"sampling reached a relative error of {error:.1e}")


def _evaluated(lower: Lowering, body: Expr, scope: Scope, tolerance: float) -> Answer:
    program = lower(body, scope)
    lower.note(program)
    value, error = evaluate(program, tolerance)
    method = describe(lower.methods, exact=not any(leaves(error)))
    return Answer(value, error, method, "; ".join(lower.remarks) or None)
