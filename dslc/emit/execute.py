"""Computes numeric programs now, with the same code that `dslc compile` writes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from dslc.diagnostics import SolveError
from dslc.emit.accuracy import Estimate, Undecided
from dslc.emit.estimator import BEYOND_FLOATS, Estimator
from dslc.emit.printer import leaves, parameter_type
from dslc.emit.running import (
    UNDEFINED_VALUE,
    VectorFunction,
    as_solve_error,
    prefers_vectors,
    scalar_function,
)
from dslc.emit.steps import Steps
from dslc.ir.nodes import Const, Expr, Kind, Symbol

__all__ = ["Estimate", "Undecided", "as_function", "evaluate", "evaluate_rows"]


def evaluate(expr: Expr, tolerance: float) -> Estimate:
    """The value of a closed expression. Raises SolveError or Undecided."""
    estimate = Estimator(tolerance).estimate(expr)
    numbers = [leaf for leaf in leaves(estimate.value) if isinstance(leaf, float)]
    if any(map(math.isnan, numbers)):
        raise SolveError("undefined-value", UNDEFINED_VALUE)
    if any(map(math.isinf, numbers)) and expr.bounds.finite:
        raise SolveError("tolerance-not-reached", BEYOND_FLOATS)
    return estimate


def as_function(
    expr: Expr,
    symbols: Sequence[Symbol],
    tolerance: float,
    optional: Sequence[Symbol] = (),
    *,
    strict: bool = False,
) -> Callable[..., Any]:
    """A function of one plain value for each symbol, in their order. It raises SolveError."""
    steps = Estimator(tolerance, strict=strict).steps(expr, optional)
    prefers_vectors(steps)
    printed = scalar_function(steps, symbols, parameter_type(expr))

    def function(*values: Any) -> Any:
        try:
            return printed(*(map(_scalar_cell, values, symbols) if optional else values))
        except (ArithmeticError, ValueError) as error:
            raise as_solve_error(error) from error

    return function


def evaluate_rows(
    expr: Expr, columns: Mapping[Symbol, Sequence[Any]], tolerance: float, *, strict: bool = False
) -> list[Any]:
    """The value in each row, or None where it fails. Missing data are None or NaN."""
    plain = {symbol: [_plain(cell) for cell in column] for symbol, column in columns.items()}
    count = len(next(iter(plain.values()))) if plain else 1
    optional = [symbol for symbol, column in plain.items() if any(x != x for x in leaves(column))]
    steps = Estimator(tolerance, strict=strict).steps(expr, optional)
    sizes = [size for array in (expr, *columns) for size in array.shape]
    if prefers_vectors(steps, count) and count and all(isinstance(size, Const) for size in sizes):
        try:
            return vector_rows(steps, plain, count)
        except MemoryError as error:
            raise SolveError("too-large", str(error)) from error
    return scalar_rows(steps, plain, count)


def scalar_rows(steps: Steps, columns: Mapping[Symbol, list[Any]], count: int) -> list[Any]:
    function = scalar_function(steps, list(columns), parameter_type(steps.result.expr))
    cells = [_scalar_cell(c, s) if s.kind is Kind.LABEL else c for s, c in columns.items()]
    results = []
    for row in range(count):
        try:
            results.append(function(*[column[row] for column in cells]))
        except (ArithmeticError, ValueError):
            results.append(None)
    return results


def vector_rows(steps: Steps, columns: Mapping[Symbol, list[Any]], count: int) -> list[Any]:
    return VectorFunction(steps, [*columns], {}).rows([*columns.values()], count, checked=False)


def _plain(cell: Any) -> Any:
    if hasattr(cell, "tolist"):
        return cell.tolist()
    if isinstance(cell, list | tuple):
        return [_plain(item) for item in cell]
    return math.nan if cell is None else float(cell) if isinstance(cell, Fraction) else cell


def _scalar_cell(cell: Any, symbol: Symbol) -> Any:
    """In scalar code a missing number is NaN, and a missing label is empty."""
    if isinstance(cell, list | tuple):
        return [_scalar_cell(item, symbol) for item in cell]
    missing = "" if symbol.kind is Kind.LABEL else math.nan
    return missing if cell is None or cell != cell else cell
