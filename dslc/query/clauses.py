"""Applies `given` and `for` bindings to a scope, and checks the values that they bind."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from dslc.diagnostics import SolveError
from dslc.distributions.vectors import SUM_SLACK
from dslc.ir import arrays
from dslc.ir.functions import absolute
from dslc.ir.logic import at_most, both, either, equal
from dslc.ir.nodes import TRUE, Expr, Symbol
from dslc.ir.show import show
from dslc.model.domain import Domain
from dslc.model.problem import Problem
from dslc.model.spec import Variable
from dslc.query.scope import Scope


def bind(
    scope: Scope,
    values: Mapping[Symbol, Expr],
    problem_for: Callable[[Mapping[str, Expr]], Problem],
) -> Scope:
    """`values` is by the model's symbols. An array also sets whatever names its size."""
    model, values = scope.problem.model, dict(values)
    for symbol, value in list(values.items()):
        for size, length in zip(symbol.shape, value.shape, strict=False):
            if isinstance(size, Symbol) and values.setdefault(size, length) is not length:
                raise SolveError(
                    "wrong-length",
                    f"`{symbol.name}` has {show(length)} elements, "
                    f"but `{size.name}` is {show(values[size])}",
                )
    constants = {s.name: v for s, v in values.items() if s.name in model.constants}
    variables = {s.name: v for s, v in values.items() if s.name in model.variables}
    names = {s: v for s, v in values.items() if s.name not in constants and s.name not in variables}
    changed = {n: v for n, v in constants.items() if v is not scope.problem.constant(n)}
    problem = problem_for({**scope.problem.overrides, **changed}) if changed else scope.problem
    return replace(
        scope, problem=problem, known={**scope.known, **variables}, bound={**scope.bound, **names}
    )


def check_known(scope: Scope, holds: Callable[[Expr], bool | None]) -> None:
    """Refuses a value outside its set. `holds` is None for a condition that is not closed."""
    inside = scope.inside_average()
    for name, value in scope.known.items():
        variable = scope.problem.variable(name)
        if value is variable.symbol:
            continue
        shape = tuple(map(inside.resolve, variable.symbol.shape))
        for size, length in zip(shape, value.shape, strict=False):
            if holds(equal(size, length)) is False:
                raise SolveError(
                    "wrong-length", f"`{name}` needs {show(size)} elements here, not {show(length)}"
                )
        domain = scope.problem.domain(name).map(inside.resolve)
        for condition in _membership(variable, domain, value):
            if holds(condition) is False:
                where = "" if domain.low.shape or domain.high.shape else f", {domain}"
                raise SolveError(
                    "outside-set", f"`{name}` = {show(value)} is outside its set{where}"
                )


def _membership(variable: Variable, domain: Domain, value: Expr) -> list[Expr]:
    def inside(x: Expr, low: Expr, high: Expr) -> Expr:
        member = domain._replace(low=low, high=high).contains(x)
        return either(arrays.is_missing(x), member) if variable.optional else member

    each = arrays.elementwise(inside, value, domain.low, domain.high)
    condition = arrays.of_all_elements(arrays.all_of, each)
    conditions = list(both.match(condition) or [condition])
    if domain.total and value.shape:
        conditions.append(at_most(absolute(arrays.total(value) - domain.total), SUM_SLACK))
    return [condition for condition in conditions if condition is not TRUE]
