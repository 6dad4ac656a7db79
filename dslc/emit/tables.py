"""A function of few values is worked out for all of them when compiling."""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

from dslc.diagnostics import SolveError
from dslc.emit.estimator import Estimator
from dslc.emit.execute import as_function, evaluate_rows
from dslc.emit.signature import Signature, limits_of
from dslc.emit.steps import Steps
from dslc.ir import arrays, logic
from dslc.ir.nodes import ONE, TRUE, Const, Expr, Kind
from dslc.model.program import Argument

_MOST_CELLS = 4_096
_MOST_NUMERICAL_CELLS = 8_192
_LOOK_UP = 12  # its cost, in simple operations
_MOST_WORK = 1.5e9  # for all rows: about four seconds of compiling


class Axis(NamedTuple):
    argument: Argument
    members: list[Any]  # rising, or labels in their order; None last, for a missing value
    repeats: int | None  # the length of an array

    @property
    def values(self) -> list[Any]:
        if self.repeats is None:
            return self.members
        return list(itertools.product(self.members, repeat=self.repeats))

    @property
    def size(self) -> int:
        return int(len(self.members) ** (1 if self.repeats is None else self.repeats))


class Table(NamedTuple):
    axes: list[Axis]
    results: list[Any]  # the last axis runs fastest; None where there is no answer
    failure: str | None  # why valid arguments may have none


def tabulated(steps: Steps, signature: Signature, estimator: Estimator) -> Table | None:
    body = steps.result.expr
    if (
        not body.free
        or len(body.shape) > 1
        or not signature.read_by_checks.isdisjoint(signature.optional)
    ):
        return None
    read = signature.closure(symbol for symbol in signature.arguments if symbol in body.free)
    found = [_axis(a, estimator) for a in signature.arguments.values() if a.symbol in read]
    axes = [axis for axis in found if axis]
    sizes = [size.value for size in body.shape if isinstance(size, Const)]
    if len(axes) < len(found) or len(sizes) < len(body.shape) or 0 in sizes:
        return None
    if steps.work <= _LOOK_UP * math.prod(sizes):
        return None
    count = math.prod(axis.size for axis in axes)
    limit = _MOST_NUMERICAL_CELLS if steps.is_numerical else _MOST_CELLS
    if count * math.prod(sizes) > limit or count * steps.work > _MOST_WORK:
        return None
    return _filled(body, axes, estimator.tolerance)


def _axis(argument: Argument, estimator: Estimator) -> Axis | None:
    symbol, domain = argument.symbol, argument.domain
    sizes = [int(size.value) for size in symbol.shape if isinstance(size, Const)]
    if len(sizes) < len(symbol.shape) or len(sizes) > 1 or sum(sizes) > 16:
        return None
    if domain.total is not None and domain.kind is not Kind.INTEGER:
        return None
    low, high, *_ = domain.bounds
    if domain.step is ONE and domain.kind is Kind.INTEGER and high - low < _MOST_NUMERICAL_CELLS:
        members: list[Any] = list(range(math.ceil(low), math.floor(high) + 1))
    else:
        count = domain.cardinality
        few = isinstance(count, Const) and count.value <= _MOST_NUMERICAL_CELLS
        if not few or domain.node.free or (domain.step and not limits_of(domain).scale):
            return None
        members = [estimator.estimate(member).value for member in domain.members() or ()]
        members = members if domain.labels else sorted(set(members))
    return Axis(argument, members + [None] * argument.optional, sizes[0] if sizes else None)


def _filled(body: Expr, axes: list[Axis], tolerance: float) -> Table | None:
    symbols = [axis.argument.symbol for axis in axes]
    rows = list(itertools.product(*[axis.values for axis in axes]))

    def at(expr: Expr, some: list[tuple[Any, ...]]) -> list[Any]:
        columns = {symbol: [row[k] for row in some] for k, symbol in enumerate(symbols)}
        return evaluate_rows(expr, columns, tolerance, strict=True)

    is_valid = at(logic.both(*[_validity(axis.argument) for axis in axes]), rows)
    valid = list(itertools.compress(rows, is_valid))
    results = dict(zip(valid, at(body, valid), strict=True))
    failures: set[tuple[str, str]] = set()
    if failed := [row for row, result in results.items() if result is None]:
        optional = [axis.argument.symbol for axis in axes if axis.argument.optional]
        function = as_function(body, symbols, tolerance, optional, strict=True)
        for row in failed:
            try:
                results[row] = function(*row)
            except SolveError as error:
                failures.add((error.code, error.message))
                if len(failures) > 1 or error.code == "tolerance-not-reached":
                    return None  # one message could not explain every gap
    return Table(axes, [results.get(row) for row in rows], failures.pop()[1] if failures else None)


def _validity(argument: Argument) -> Expr:
    """What its set asks beyond being a member of the axis."""
    symbol, domain = argument.symbol, argument.domain

    def holds(x: Expr, low: Expr, high: Expr) -> Expr:
        inside = domain._replace(low=low, high=high).contains(x)
        return logic.either(arrays.is_missing(x), inside) if argument.optional else inside

    valid: Expr = TRUE
    if domain.step is ONE and domain.kind is Kind.INTEGER:
        valid = arrays.elementwise(holds, symbol, domain.low, domain.high)
        valid = arrays.all_of(valid) if symbol.shape else valid
    if domain.total is not None:
        valid = logic.both(valid, logic.equal(arrays.total(symbol), domain.total))
    return valid
