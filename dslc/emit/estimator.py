"""Evaluates closed expressions with error bounds. Kernels and long loops run as printed code."""

from __future__ import annotations

import math
import operator
from collections.abc import Generator, Iterable, Sequence
from typing import Any

from dslc.diagnostics import SolveError, unsupported
from dslc.emit import accuracy
from dslc.emit.accuracy import Estimate, Undecided
from dslc.emit.closed_runs import Runner, estimated
from dslc.emit.facts import Facts
from dslc.emit.lowering import REDUCTIONS, Lowering
from dslc.emit.running import (
    as_solve_error,
)
from dslc.emit.steps import Steps, likely_length
from dslc.ir import arrays, functions, logic, numerics
from dslc.ir.nodes import (
    Add,
    Call,
    Const,
    Expr,
    Kind,
    Label,
    Lambda,
    Mul,
    Symbol,
    substitute,
)
from dslc.ir.stored import sample_mean, stored_values
from dslc.ir.traverse import walk

_LONGEST_WALK = 3_000  # nodes times positions of a loop that gets a bound for each operation
_SAMPLED_ERROR = 1e-9  # a zero that is less sure than this may be a rare event
_ALWAYS_WALKED = 8  # positions
_LONGEST_FOLDED = 20_000  # elements of a computed array that becomes a constant

_OVERFLOWING = (functions.exp, functions.expm1, functions.power)  # 1 / (1 + exp(800)) is still 0
BEYOND_FLOATS = "a value on the way to this one is beyond the range of a float"

# It yields the expressions whose estimates it needs, so that depth costs no recursion.
_Task = Generator[Expr, Estimate, Estimate]
_Outcome = Estimate | SolveError | Undecided


class Estimator:
    def __init__(self, tolerance: float, *, strict: bool = False) -> None:
        self.tolerance, self.strict = tolerance, strict
        self._facts = Facts()
        self._known: dict[Expr, _Outcome] = {}
        self._runner = Runner(self.fold, tolerance, self._facts, strict)

    def estimate(self, expr: Expr) -> Estimate:
        """Raises SolveError or Undecided. The value may be NaN, which stands for missing."""
        self._facts[expr]
        pending = [] if expr in self._known else [(expr, self._task(expr))]
        answer: _Outcome | None = None
        while pending:
            node, task = pending[-1]
            reply = _resume(task, answer)
            if isinstance(reply, Expr):
                answer = self._known.get(reply)
                pending += [] if answer is not None else [(reply, self._task(reply))]
            else:
                answer = self._known[node] = reply
                pending.pop()
        result = self._known[expr]
        if isinstance(result, Exception):
            raise result
        return result

    def fold(self, expr: Expr) -> Any:
        """The value that printed code holds for a closed expression; None to compute it there."""
        if arrays.build.match(expr) and math.prod(map(likely_length, expr.shape)) > _LONGEST_FOLDED:
            return None
        try:
            return self.estimate(expr).value
        except Undecided:
            return None

    def steps(
        self,
        expr: Expr,
        optional: Iterable[Symbol] = (),
        sizes: Sequence[Symbol] = (),
        given: Sequence[Expr] = (),
    ) -> Steps:
        facts = Facts(optional)
        lowering = Lowering(self.fold, self.tolerance, facts, given, sizes, strict=self.strict)
        return Steps(expr, lowering)

    def _task(self, expr: Expr) -> _Task:
        if isinstance(expr, Const):
            return accuracy.of_number(expr.value)
        if isinstance(expr, Label):
            return Estimate(expr.name, 0)
        if isinstance(expr, Add):
            terms = yield from _each(expr.args)
            weighted = zip(expr.coefficients, terms, strict=True)
            return accuracy.sum_of([*weighted, (expr.constant, Estimate(1, 0))])
        if isinstance(expr, Mul):
            return (yield from self._product(expr))
        if not isinstance(expr, Call):
            raise unsupported(f"evaluating `{expr!r}`, which has no value here,")
        if values := stored_values(expr):
            return Estimate(list(values), [0] * len(values))
        if expr.op is sample_mean:
            from dslc.emit.replicates import mean_of  # needs NumPy

            weights, items = yield from _each(expr.args)
            mean = mean_of(weights.value, items.value, expr.bounds)
            inherited = math.fsum(map(operator.mul, weights.value, items.error))
            return mean._replace(error=mean.error + inherited / sum(weights.value))
        if expr.op in (logic.where, logic.require, logic.both, logic.either):
            return (yield from self._lazy(expr))
        if expr.op is arrays.build:
            return (yield from self._build(expr))
        if expr.op in numerics.KERNELS:
            return estimated(expr, self._runner, self.estimate)
        if expr.op in (arrays.array, arrays.is_missing):
            return self._of_possibly_missing(expr, (yield from _each(expr.args, missing=True)))
        return self._strict(expr, (yield from _each(expr.args)))

    def _product(self, expr: Mul) -> _Task:
        for base, exponent in zip(expr.args, expr.exponents, strict=True):
            if exponent > 0 and base.is_condition and (yield base).value == 0:
                return Estimate(0, 0)
        for base in expr.args:
            if (logs := functions.exp.match(base)) and (yield logs[0]).value == -math.inf:
                return Estimate(0.0, 0)
        factors = yield from _each(expr.args)
        return accuracy.product_of(list(zip(factors, expr.exponents, strict=True)))

    def _lazy(self, expr: Call) -> _Task:
        if expr.op in (logic.both, logic.either):
            return (yield from _first_other(expr.args, int(expr.op is logic.both)))
        (condition,) = yield from _each(expr.args[:1])
        if expr.op is logic.require and not condition.value:
            code = expr.args[2]
            assert isinstance(code, Label)
            raise SolveError(code.name, logic.FAILURES[code.name])
        return (yield expr.args[1 if condition.value else 2])

    def _build(self, expr: Call) -> _Task:
        function = expr.args[1]
        assert isinstance(function, Lambda)
        (size,) = yield from _each(expr.args[:1])
        nodes = sum(1 for _ in walk(function.body, lambda node: bool(node.free)))
        if size.value > _ALWAYS_WALKED and (
            function.body.height or size.value * nodes > _LONGEST_WALK
        ):
            sized = arrays.build.unsimplified(Const(size.value), function)
            return estimated(sized, self._runner, self.estimate)
        items = [
            substitute(function.body, {function.variable: Const(k + 1)})
            for k in range(int(size.value))
        ]
        return _gathered((yield from _each(items, missing=True)))

    def _of_possibly_missing(self, expr: Call, args: list[Estimate]) -> Estimate:
        if expr.op is arrays.array:
            return _gathered(args)
        return Estimate(int(args[0].value != args[0].value), 0)

    def _strict(self, expr: Call, args: list[Estimate]) -> Estimate:
        op = expr.op
        if op is arrays.element:
            (values, errors), position = args[0], args[1].value
            if not 1 <= position <= len(values) or position % 1:
                raise SolveError("index-out-of-range", logic.FAILURES["index-out-of-range"])
            return Estimate(values[int(position) - 1], errors[int(position) - 1])
        if op in REDUCTIONS:
            items = list(map(Estimate, *args[0]))
            slack = numerics.tie_slack(expr.args[0], self.tolerance) * (op is numerics.choose)
            return accuracy.reduced(op.name, items, slack, self.tolerance)
        if op is logic.negation:
            return Estimate(int(not args[0].value), 0)
        if op is logic.equal and expr.args[0].kind is Kind.LABEL:
            return Estimate(int(args[0].value == args[1].value), 0)
        if op in (logic.less, logic.at_most, logic.equal):
            side = accuracy.order(args[0], args[1], self.tolerance)
            return Estimate(int({"<": side < 0, "<=": side <= 0, "==": side == 0}[op.name]), 0)
        if op in (functions.floor, functions.ceil, functions.nearest):
            return accuracy.rounded(op, args[0], self.tolerance)
        if op is functions.pinned:
            return Estimate(args[0].value, 0)
        if op is functions.inexact:
            return Estimate(args[0].value, args[0].error + args[1].value)
        if op.evaluate is None:
            raise unsupported(f"computing `{op.name}` here")
        if op is functions.log and args[0].error >= max(abs(args[0].value), _SAMPLED_ERROR):
            reason = f"this takes the log of, or divides by, 0 ± {args[0].error:.0e}"
            raise SolveError("tolerance-not-reached", reason)
        result = accuracy.of_function(op, args)
        if op not in _OVERFLOWING and math.isinf(result.value) and expr.bounds.finite:
            raise SolveError("tolerance-not-reached", BEYOND_FLOATS)  # as in log(1 + exp(800))
        return result


def _resume(task: _Task, answer: _Outcome | None) -> Expr | _Outcome:
    """What the task needs next, or how it ends."""
    try:
        if answer is None:
            return next(task)
        return task.throw(answer) if isinstance(answer, Exception) else task.send(answer)
    except StopIteration as stop:
        result: Estimate = stop.value
        return result
    except (SolveError, Undecided) as failure:
        return failure
    except (ArithmeticError, ValueError) as error:
        return as_solve_error(error)


def _each(
    exprs: Sequence[Expr], *, missing: bool = False
) -> Generator[Expr, Estimate, list[Estimate]]:
    found = []
    for expr in exprs:
        estimate = yield expr
        if estimate.value != estimate.value and not missing:
            raise ValueError("not a number")
        found.append(estimate)
    return found


def _first_other(conditions: Sequence[Expr], usual: int) -> _Task:
    """`and` or `or`. A later condition may settle what an earlier one leaves undecided."""
    undecided = None
    for condition in conditions:
        try:
            (estimate,) = yield from _each([condition])
        except Undecided as error:
            undecided = error
        else:
            if estimate.value != usual:
                return estimate
    if undecided:
        raise undecided
    return Estimate(usual, 0)


def _gathered(items: Sequence[Estimate]) -> Estimate:
    return Estimate([item.value for item in items], [item.error for item in items])
