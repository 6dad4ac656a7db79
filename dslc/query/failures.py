"""Gives a failure of the solver its place, and says it in terms of the statement that met it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from dslc.diagnostics import Diagnostic, SolveError, SpecError
from dslc.emit.execute import Undecided
from dslc.ir.traverse import calls
from dslc.model import operators
from dslc.model.spec import Assertion, Definition, Model, Query, Role

Statement = Definition | Query | Assertion

_FIXES = {
    "impossible-data": "check the values, or widen the prior so that it allows them",
    "impossible-event": "check its range; a continuous variable is set with `given x = ...`",
    "improper-posterior": "use a proper prior, or give data that make the posterior proper",
    "infinite-risk": "the tails are too heavy for this loss: bound it, or tighten the prior",
    "no-best-action": "the risk falls towards an end that is no action: close the action's set",
    "outside-set": "give a value inside the set, or widen the declaration",
    "wrong-length": "give as many elements as the size says, or leave the size out",
    "index-out-of-range": "indexes count from 1 up to the array's size",
    "tolerance-not-reached": "loosen `--tolerance`, or rescale the quantities involved",
    "outside-actions": "widen the action's set, or bound the rule with `min` and `max`",
    "undefined-value": "look for a division by 0, or an index or argument out of its range",
    "undefined-average": "the tails are too heavy for a mean: ask for a `Quantile`",
}


@contextmanager
def placed_at(statement: Statement, model: Model) -> Iterator[None]:
    try:
        yield
    except SolveError as error:
        raise SpecError([diagnosed(error, statement, model)]) from None
    except Undecided as undecided:
        fix = "the two are too close to tell apart: compare them with a margin"
        raise SpecError(
            [Diagnostic("tolerance-not-reached", str(undecided), statement.span, fix)]
        ) from None
    except RecursionError:
        message, fix = "this is nested too deeply to solve", "split it into smaller questions"
        raise SpecError([Diagnostic("too-large", message, statement.span, fix)]) from None


def diagnosed(error: SolveError, statement: Statement, model: Model) -> Diagnostic:
    message, seen = error.message, _data_seen(statement, model)
    if error.code == "impossible-data" and seen:
        message = f"under the model, no parameter value that the prior allows can give this {seen}"
    elif error.code == "improper-posterior" and seen:
        message = f"with this {seen}, {message}"
    elif error.code == "improper-posterior" and not isinstance(statement, Definition):
        message = "this averages over a prior that is not a proper distribution"
    return Diagnostic(error.code, message, statement.span, error.help or _FIXES.get(error.code))


def _data_seen(statement: Statement, model: Model) -> str:
    clauses = calls(statement.body, operators.binding, operators.sweep) if statement.body else []
    bound = {arg for clause in clauses for arg in clause.args[:2]}
    data = [v for v in model.variables.values() if v.role is Role.DATA]
    return " and ".join(f"`{v.name}`" for v in data if v.symbol in bound or v.observed)
