"""Computes numeric programs now, with the same code that `dslc compile` writes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from dslc.diagnostics import SolveError
from dslc.emit.accuracy import Estimate, Undecided
from dslc.emit.estimator import Estimator
from dslc.emit.printer import leaves, parameter_type
from dslc.emit.running import (
    UNDEFINED_VALUE,
    VectorFunction,
    as_solve_errors,
    prefers_vectors,
    rows_in_block,
    scalar_function,
)
from dslc.emit.steps import Steps
from dslc.ir.nodes import Const, Expr, Symbol

__all__ = ["Estimate", "Undecided", "as_function", "evaluate", "evaluate_rows"]


def evaluate(expr: Expr, tolerance: float) -> Estimate:
    """The value of a closed expression. Raises SolveError or Undecided."""
    estimate = Estimator(tolerance).estimate(expr)
    if any(leaf != leaf for leaf in leaves(estimate.value)):
        raise SolveError("undefined-value", UNDEFINED_VALUE)
    return estimate


def as_function(
    expr: Expr, symbols: Sequence[Symbol], tolerance: float, optional: Sequence[Symbol] = ()
) -> Callable[..., Any]:
    """A function of one value for each symbol, in their order. It raises SolveError."""
    steps = Estimator(tolerance).steps(expr, optional)
    prefers_vectors(steps)
    printed = scalar_function(steps, symbols, parameter_type(expr))

    def function(*values: Any) -> Any:
        try:
            return printed(*values)
        except (ArithmeticError, ValueError):
            with as_solve_errors():
                raise

    return function


def evaluate_rows(
    expr: Expr, columns: Mapping[Symbol, Sequence[Any]], tolerance: float
) -> list[Any]:
    """The value in each row, or None where it fails. Missing data are None or NaN."""
    plain = {symbol: [_plain(cell) for cell in column] for symbol, column in columns.items()}
    count = len(next(iter(plain.values()))) if plain else 1
    optional = [symbol for symbol, column in plain.items() if any(x != x for x in leaves(column))]
    steps = Estimator(tolerance).steps(expr, optional)
    sizes = [size for array in (expr, *columns) for size in array.shape]
    if prefers_vectors(steps, count) and all(isinstance(size, Const) for size in sizes):
        return vector_rows(steps, plain, count)
    return scalar_rows(steps, plain, count)


def _plain(cell: Any) -> Any:
    if hasattr(cell, "tolist"):
        return cell.tolist()
    if isinstance(cell, list | tuple):
        return [_plain(item) for item in cell]
    return math.nan if cell is None else float(cell) if isinstance(cell, Fraction) else cell


def scalar_rows(steps: Steps, columns: Mapping[Symbol, list[Any]], count: int) -> list[Any]:
    function = scalar_function(steps, list(columns), parameter_type(steps.result.expr))
    results = []
    for row in range(count):
        try:
            results.append(function(*[column[row] for column in columns.values()]))
        except (ArithmeticError, ValueError):
            results.append(None)
    return results


def vector_rows(steps: Steps, columns: Mapping[Symbol, list[Any]], count: int) -> list[Any]:
    import numpy as np

    from dslc.runtime.vector.arrays import spread

    function = VectorFunction(steps, list(columns))
    numbered = [function.printer.numbered(column) for column in columns.values()]
    arrays = [np.moveaxis(np.array(column, dtype=float), 0, -1) for column in numbered]
    results: list[Any] = []
    block, rank = rows_in_block(steps), steps.result.rank
    for start in range(0, count, block):
        shape = (min(block, count - start),)
        found = function(shape, *[array[..., start : start + block] for array in arrays])
        found = spread(np.asarray(found, dtype=float), rank, shape)
        rows = np.moveaxis(np.broadcast_to(found, found.shape[:-1] + shape), -1, 0)
        results += map(function.plain, rows.tolist())
    return results
