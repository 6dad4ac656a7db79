"""Evaluates closed expressions with error bounds. Kernels and long loops run as printed code."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any

from dslc.diagnostics import SolveError, unsupported
from dslc.emit import accuracy
from dslc.emit.accuracy import EPSILON, Estimate, Undecided
from dslc.emit.facts import Facts
from dslc.emit.lowering import REDUCTIONS, Lowering, with_error
from dslc.emit.printer import leaves, parameter_type
from dslc.emit.running import VectorFunction, as_solve_errors, prefers_vectors, scalar_function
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
from dslc.ir.traverse import calls, walk

_LONGEST_WALK = 3_000  # nodes times positions of a loop that gets a bound for each operation
_ALWAYS_WALKED = 8  # positions
_LONGEST_FOLDED = 20_000  # elements of a computed array that becomes a constant
_ROUNDING_INSIDE = 1e-13  # relative, allowed for the arithmetic of printed code
_NEGLIGIBLE = 1e-11  # a constant's relative error that is added rather than traced
_TRACED_ALONE = 3

# It yields the expressions whose estimates it needs, so that depth costs no recursion.
_Task = Generator[Expr, Estimate, Estimate]
_FAILURES = (SolveError, Undecided)


class Estimator:
    def __init__(self, tolerance: float) -> None:
        self.tolerance = tolerance
        self._facts = Facts()
        self._known: dict[Expr, Estimate | SolveError | Undecided] = {}
        self._measures: dict[tuple[Expr, bool], Any] = {}

    def estimate(self, expr: Expr) -> Estimate:
        self._facts[expr]
        pending: list[tuple[Expr, _Task]] = (
            [] if expr in self._known else [(expr, self._task(expr))]
        )
        answer: Any = None
        while pending:
            node, task = pending[-1]
            try:
                with as_solve_errors():
                    try:
                        needed = (
                            task.throw(answer)
                            if isinstance(answer, _FAILURES)
                            else task.send(answer)
                        )
                    except StopIteration as stop:
                        answer = self._known[node] = stop.value
                        pending.pop()
                        continue
            except _FAILURES as failure:
                answer = self._known[node] = failure
                pending.pop()
                continue
            answer = self._known.get(needed)
            if answer is None:
                pending.append((needed, self._task(needed)))
        result = self._known[expr]
        if isinstance(result, _FAILURES):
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
        self, expr: Expr, optional: Iterable[Symbol] = (), sizes: Sequence[Symbol] = ()
    ) -> Steps:
        return Steps(expr, Lowering(self.fold, self.tolerance, Facts(optional), sizes=sizes))

    def _task(self, expr: Expr) -> _Task:
        if isinstance(expr, Const):
            return accuracy.of_number(expr.value)
        if isinstance(expr, Label):
            return Estimate(expr.name, 0)
        if isinstance(expr, Add):
            terms = yield from _each(expr.args)
            constant = (1, accuracy.of_number(expr.constant))
            if math.isfinite(constant[1].value):
                constant = (expr.constant, Estimate(1, 0))  # type: ignore[assignment]
            return accuracy.sum_of([*zip(expr.coefficients, terms, strict=True), constant])
        if isinstance(expr, Mul):
            return (yield from self._product(expr))
        if not isinstance(expr, Call):
            raise unsupported(f"evaluating `{expr!r}`, which has no value here,")
        if expr.op in (logic.where, logic.require, logic.both, logic.either):
            return (yield from self._lazy(expr))
        if expr.op is arrays.build:
            return (yield from self._build(expr))
        if expr.op in numerics.KERNELS:
            return self._printed(expr)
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
            return self._printed(arrays.build.unsimplified(Const(size.value), function))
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
        if op is functions.inexact:
            return Estimate(args[0].value, args[0].error + args[1].value)
        if op.evaluate is None:
            raise unsupported(f"computing `{op.name}` here")
        return accuracy.of_function(op, args)

    def _printed(self, expr: Call) -> Estimate:
        """Runs a kernel or a loop, and again with its inexact constants moved by their errors."""
        constants: dict[Expr, Estimate] = {}

        def noting(node: Expr) -> Any:
            value = self.fold(node)
            if value is not None and any(leaves(self.estimate(node).error)):
                constants[node] = self.estimate(node)
            return value

        value, error = self._run(expr, noting, self._measures)
        relative = {node: _relative_error(estimate) for node, estimate in constants.items()}
        traced = [node for node in constants if relative[node] > _NEGLIGIBLE]
        allowance = _ROUNDING_INSIDE + max(
            (r for r in relative.values() if r <= _NEGLIGIBLE), default=0
        )
        inner = _functions_of(expr)
        if any(node.free and numerics.is_numerical(node) for node in inner):
            allowance += numerics.kernel_tolerance(self.tolerance)
        if expr.kind is not Kind.REAL:
            allowance = 0
        floor = float(expr.op is numerics.log_mass)  # a relative error in the mass
        error = _mapped(lambda v, e: e + allowance * max(abs(v), floor), value, error)
        for signs in _trials(traced):
            moved = {node: _moved(constants[node], sign) for node, sign in signs.items()}
            other, _ = self._run(expr, lambda node: moved.get(node, self.fold(node)), {})  # noqa: B023
            error = _mapped(lambda v, e, o: e + abs(o - v), value, error, other)
        return Estimate(value, error)

    def _run(
        self, expr: Call, fold: Callable[[Expr], Any], built: dict[tuple[Expr, bool], Any]
    ) -> tuple[Any, Any]:
        def lowered(root: Expr, given: Sequence[Expr]) -> Steps:
            own = lambda node: None if node is root else fold(node)  # noqa: E731
            return Steps(root, Lowering(own, self.tolerance, self._facts, given))

        def execute(root: Expr, given: Sequence[Expr], steps: Steps) -> Any:
            if root.kind is Kind.OTHER and (root, vectors) in built:
                return built[root, vectors]
            measures = [execute(m, (), lowered(m, ())) for m in given]
            if not vectors:
                type = parameter_type(root) if root.shape else None
                result = scalar_function(steps, given, type)(*measures)
            elif root.kind is Kind.OTHER:
                result = VectorFunction(steps, given)((), *measures)
            else:
                function = VectorFunction(steps, given)
                result = function((), *measures, checked=True).tolist()
                result = function.plain(result) if root.shape else result
            if root.kind is Kind.OTHER:
                built[root, vectors] = result
            return result

        exact = expr.op in (arrays.build, numerics.root, numerics.log_mass) or (
            expr.op is numerics.minimize and expr.kind is Kind.INTEGER
        )
        root = expr if exact else with_error.unsimplified(expr)
        given = [expr.args[0]] if numerics.measure.match(expr.args[0]) else []
        whole = lowered(root, ())
        vectors = prefers_vectors(whole)
        if given and (given[0], True) in built:
            vectors = True
        if expr.op is numerics.log_mass and given:
            measure = execute(given[0], (), lowered(given[0], ()))
            value, error = float(measure.log_mass), float(measure.log_mass_error)
            if value != value:
                raise ArithmeticError("the tolerance cannot be reached")
            return value, error
        result = execute(root, given, lowered(root, given) if given else whole)
        if expr.op is arrays.build:
            return result, _mapped(lambda _: 0, result)
        value, error = (result, 0) if exact else result
        if value != value:
            raise ValueError("not a number")
        if expr.kind is Kind.INTEGER:
            return (int(value) if math.isfinite(value) else value), error
        return value, error + 4 * EPSILON * abs(value)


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


def _functions_of(expr: Call) -> list[Expr]:
    """The bodies of the functions that a kernel or a loop calls."""
    owners = [expr, *calls(expr.args[0], numerics.measure)[:1]]
    bodies = [arg.body for owner in owners for arg in owner.args if isinstance(arg, Lambda)]
    return [
        node
        for body in bodies
        for node in walk(body, lambda n: bool(n.free))
        if isinstance(node, Call) and node.op in numerics.KERNELS
    ]


def _mapped(function: Callable[..., Any], value: Any, *others: Any) -> Any:
    """An error for each element. Labels and infinities have none."""
    if isinstance(value, list):
        return [_mapped(function, *items) for items in zip(value, *others, strict=True)]
    return 0 if isinstance(value, str) or math.isinf(value) else function(value, *others)


def _relative_error(estimate: Estimate) -> float:
    pairs = zip(leaves(estimate.value), leaves(estimate.error), strict=True)
    return max(e / abs(v) if v else math.inf if e > 1e-300 else 0.0 for v, e in pairs if e)


def _moved(estimate: Estimate, sign: int) -> Any:
    if isinstance(estimate.value, list):
        return [_moved(Estimate(*pair), sign) for pair in zip(*estimate, strict=True)]
    return estimate.value + sign * estimate.error


def _trials(constants: Sequence[Expr]) -> list[dict[Expr, int]]:
    """Each constant alone; or, where they are many, all together in two patterns of signs."""
    if len(constants) <= _TRACED_ALONE:
        return [{node: 1} for node in constants]
    return [{node: sign**k for k, node in enumerate(constants)} for sign in (1, -1)]
