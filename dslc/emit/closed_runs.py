"""Runs one closed kernel or long loop as printed code, and bounds the error of its result."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from dslc.diagnostics import SolveError
from dslc.emit.accuracy import EPSILON, Estimate
from dslc.emit.facts import Facts
from dslc.emit.lowering import Fold, Lowering, with_error
from dslc.emit.printer import leaves, parameter_type
from dslc.emit.running import VectorFunction, prefers_vectors, scalar_function
from dslc.emit.steps import Steps
from dslc.ir import arrays, numerics
from dslc.ir.nodes import Call, Const, Expr, Kind, Lambda
from dslc.ir.stored import sample_mean
from dslc.ir.traverse import walk
from dslc.limits import MAX_LOOP_LENGTH

_ROUNDING_INSIDE = 1e-13  # relative, allowed for the arithmetic of printed code
_NEGLIGIBLE = 1e-11  # a constant's relative error that is added rather than traced
_TRACED_ALONE = 3
_HINTED = (numerics.measure, numerics.root, numerics.minimize)  # by their 4th and 5th arguments


class Runner:
    """It builds each closed measure once, for all its uses."""

    def __init__(self, fold: Fold, tolerance: float, facts: Facts, strict: bool) -> None:
        self.fold, self.tolerance, self.facts, self.strict = fold, tolerance, facts, strict
        self._measures: dict[tuple[Expr, bool], Any] = {}

    def steps(self, root: Expr, given: Sequence[Expr] = ()) -> Steps:
        def fold(node: Expr) -> Any:
            return None if node is root else self.fold(node)

        return Steps(root, Lowering(fold, self.tolerance, self.facts, given, strict=self.strict))

    def run(self, expr: Call, steps: Steps) -> Estimate:
        """With the error that the outermost kernel reports."""
        if expr.op is arrays.build:
            items = self._loop(expr, steps)
            return Estimate(items, _mapped(lambda _: 0, items))
        vectors = prefers_vectors(steps) or (expr.args[0], True) in self._measures
        if expr.op is numerics.log_mass and numerics.measure.match(expr.args[0]):
            measure = self._measure(expr.args[0], vectors)
            value, error = float(measure.log_mass), float(measure.log_mass_error)
        else:
            is_exact = expr.op is numerics.minimize and expr.kind is Kind.INTEGER
            is_exact |= expr.op in (numerics.root, numerics.log_mass)
            root = expr if is_exact else with_error.unsimplified(expr)
            found = self._call(root, steps, vectors)
            value, error = (found, 0) if is_exact else found
        if value != value:
            raise ArithmeticError("the tolerance cannot be reached")
        if expr.kind is Kind.INTEGER and math.isfinite(value):
            return Estimate(int(value), error)
        return Estimate(value, error + 4 * EPSILON * abs(value))

    def _loop(self, expr: Call, steps: Steps) -> Any:
        size, function = expr.args
        assert isinstance(size, Const) and isinstance(function, Lambda)
        if size.value > MAX_LOOP_LENGTH:
            message = f"this goes through {size.value:,} values; the limit is {MAX_LOOP_LENGTH:,}"
            raise SolveError("too-large", message)
        count, body = int(size.value), function.body
        item = self.steps(body) if body.free else steps
        if not (body.free and prefers_vectors(item, count)):
            return self._call(expr, steps, False)
        given = self._built(item, True)
        printed = VectorFunction(self.steps(body, [*given]), [function.variable], given)
        return printed.rows([range(1, count + 1)], count, checked=True)

    def _call(self, root: Expr, steps: Steps, vectors: bool) -> Any:
        given = self._built(steps, vectors)
        steps = self.steps(root, [*given])
        if vectors:
            return VectorFunction(steps, [], given).once()
        result_type = parameter_type(root) if root.shape else None
        return scalar_function(steps, [*given], result_type)(*given.values())

    def _built(self, steps: Steps, vectors: bool) -> dict[Expr, Any]:
        built = {}
        for measure in steps.closed_measures:
            try:
                built[measure] = self._measure(measure, vectors)
            except (ArithmeticError, ValueError):
                if measure in steps.result.expr.args:
                    raise  # any other may lie in a branch that is not taken
        return built

    def _measure(self, expr: Expr, vectors: bool) -> Any:
        if (expr, vectors) not in self._measures:
            self._measures[expr, vectors] = self._call(expr, self.steps(expr), vectors)
        return self._measures[expr, vectors]


def estimated(expr: Call, runner: Runner, estimate: Callable[[Expr], Estimate]) -> Estimate:
    """Adds what the outermost kernel cannot know of: inner kernels, inexact constants, samples."""
    steps = runner.steps(expr)
    value, error = runner.run(expr, steps)
    hints = _hints_only(expr)
    constants = {node: estimate(node) for node in steps.lowering.folded if node not in hints}
    relative = {node: _relative_error(constant) for node, constant in constants.items()}
    is_nested = any(step.is_kernel and step.expr.free for step in steps)
    inner = numerics.kernel_tolerance(runner.tolerance) * is_nested
    # A constant that is as accurate as the inner kernels is allowed for as they are.
    traced = [
        node
        for node, r in relative.items()
        if r > _NEGLIGIBLE and max(r, *leaves(constants[node].error)) > inner
    ]
    added = max((r for node, r in relative.items() if node not in traced), default=0)
    allowance = _ROUNDING_INSIDE + inner + added
    if expr.kind is Kind.REAL:
        least = float(expr.op is numerics.log_mass)  # whose error is the mass's relative one
        error = _mapped(lambda v, e: e + allowance * max(abs(v), least), value, error)
    for signs in _trials(traced):
        moved = {node: _moved(constants[node], sign) for node, sign in signs.items()}
        other = _rerun(expr, runner, moved)
        error = _mapped(lambda v, e, o: e + abs(o - v), value, error, other)
    samples = {step.expr.args[0]: None for step in steps if sample_mean.match(step.expr)}
    for weights in samples:
        from dslc.emit.replicates import error_from_halves, half_samples  # needs NumPy

        halves = half_samples(estimate(weights).value)
        others = [_rerun(expr, runner, {weights: half.tolist()}) for half in halves]
        error = _mapped(lambda v, e, *o: e + error_from_halves(v, o), value, error, *others)
    return Estimate(value, error)


def _hints_only(expr: Expr) -> set[Expr]:
    """The nodes that only tell kernels where to look, so that their errors have no effect."""
    effective, pending = set(), [expr]
    while pending:
        node = pending.pop()
        if node not in effective:
            effective.add(node)
            has_hints = isinstance(node, Call) and node.op in _HINTED
            pending += node.args[:3] + node.args[5:] if has_hints else node.args
    return set(walk(expr)) - effective


def _rerun(expr: Call, runner: Runner, moved: dict[Expr, Any]) -> Any:
    def fold(node: Expr) -> Any:
        return moved.get(node, runner.fold(node))

    again = Runner(fold, runner.tolerance, runner.facts, runner.strict)
    return again.run(expr, again.steps(expr)).value


def _mapped(function: Callable[..., Any], value: Any, *others: Any) -> Any:
    """An error for each element. Labels and infinities have none."""
    if isinstance(value, list):
        return [_mapped(function, *items) for items in zip(value, *others, strict=True)]
    return 0 if isinstance(value, str) or math.isinf(value) else function(value, *others)


def _relative_error(estimate: Estimate) -> float:
    pairs = zip(leaves(estimate.value), leaves(estimate.error), strict=True)
    return max((e / abs(v) if v else math.inf for v, e in pairs if e > 1e-300), default=0.0)


def _moved(estimate: Estimate, sign: int) -> Any:
    if isinstance(estimate.value, list):
        return [_moved(Estimate(*pair), sign) for pair in zip(*estimate, strict=True)]
    return estimate.value + sign * estimate.error


def _trials(constants: Sequence[Expr]) -> list[dict[Expr, int]]:
    """Each constant alone; or, where they are many, all together in two patterns of signs."""
    if len(constants) <= _TRACED_ALONE:
        return [{node: 1} for node in constants]
    return [{node: sign**k for k, node in enumerate(constants)} for sign in (1, -1)]
