"""Both printers, the estimator and both compiled targets agree with a plain interpreter."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dslc.diagnostics import SolveError
from dslc.emit.estimator import Estimator
from dslc.emit.execute import evaluate, scalar_rows, vector_rows
from dslc.ir.arrays import array
from dslc.ir.nodes import UNDEFINED, Const, Label, substitute
from dslc.ir.traverse import walk
from tests.emit.graphs import ARGUMENTS, SYMBOLS, Fragile, Generator, interpret, random_row
from tests.emit.programs import load, program

SEEDS = st.integers(0, 2**32)


def case(seed, rows=10):
    """A graph, some rows, and the value in each: None where there is none."""
    rng = random.Random(seed)
    expr = Generator(rng).any()
    while UNDEFINED in walk(expr):
        expr = Generator(rng).any()
    kept, wanted = [], []
    for row in (random_row(rng) for _ in range(rows)):
        try:
            wanted.append(interpret(expr, dict(zip(SYMBOLS, row, strict=True))))
        except Fragile:
            continue
        except (ValueError, ArithmeticError):
            wanted.append(None)
        kept.append(row)
    return expr, kept, wanted


def assert_same(got, want, *context):
    if isinstance(want, list) and isinstance(got, list):
        for pair in zip(got, want, strict=True):
            assert_same(*pair, *context)
    else:
        is_number = isinstance(want, int | float)
        assert got == (pytest.approx(want, rel=1e-7, abs=1e-9) if is_number else want), context


def or_none(function, *arguments):
    try:
        result = function(*arguments)
    except (ValueError, ArithmeticError):
        return None
    return result.tolist() if hasattr(result, "tolist") else result


def check_printers(seed):
    expr, rows, wanted = case(seed)
    columns = {symbol: [row[k] for row in rows] for k, symbol in enumerate(SYMBOLS)}
    steps = Estimator(1e-8).steps(expr)
    for backend in (scalar_rows, vector_rows) if rows else ():
        assert_same(backend(steps, columns, len(rows)), wanted, backend.__name__, expr, rows)


def check_targets(seed):
    expr, rows, wanted = case(seed)
    built = program(ARGUMENTS, f=expr)
    for target in ("python", "numpy"):
        f = load(built, target)["f"]
        assert_same([or_none(f, *row) for row in rows], wanted, target, expr, rows)
    answered = [row for row, want in zip(rows, wanted, strict=True) if want is not None]
    if answered:
        got = f(*map(np.array, zip(*answered, strict=True))).tolist()
        assert_same(got, [want for want in wanted if want is not None], "columns", expr, answered)


def as_expr(value):
    if isinstance(value, list):
        return array(*map(as_expr, value))
    return Label(value) if isinstance(value, str) else Const(value)


def check_estimator(seed):
    expr, rows, _ = case(seed, 2)
    for row in rows:
        closed = substitute(expr, dict(zip(SYMBOLS, map(as_expr, row), strict=True)))
        try:
            want = or_none(interpret, closed, {})
        except Fragile:
            continue
        try:
            got = evaluate(closed, 1e-8).value
        except SolveError:
            got = None
        assert_same(got, want, closed)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(SEEDS)
def test_both_printers_agree_with_the_interpreter(seed):
    check_printers(seed)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(SEEDS)
def test_both_targets_agree_with_the_interpreter(seed):
    check_targets(seed)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(SEEDS)
def test_the_estimator_agrees_with_the_interpreter(seed):
    check_estimator(seed)
