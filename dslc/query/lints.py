"""Warnings that take solving to find."""

from __future__ import annotations

from collections.abc import Iterator

from dslc.diagnostics import Diagnostic, SolveError
from dslc.distributions import law_of
from dslc.emit.execute import Undecided, evaluate
from dslc.ir import arrays
from dslc.ir.logic import at_most, is_choice_of_literals, is_literal
from dslc.ir.nodes import Const, Expr, Kind
from dslc.ir.show import show
from dslc.model import operators
from dslc.model.problem import Problem
from dslc.model.spec import Role, Variable
from dslc.query.lowering import Lowering, Rules
from dslc.query.scope import Scope
from dslc.query.wording import unguarded

_SURPRISING = 1e-6  # a prior predictive tail


def solver_warnings(rules: Rules, problem: Problem, lower: Lowering) -> Iterator[Diagnostic]:
    has_data = any(variable.role is Role.DATA for variable in problem.arguments)
    for definition in problem.model.definitions.values():
        if definition.criterion is None:
            continue
        rule = rules.solved(problem, definition.name)
        body = unguarded(rule.body)
        if has_data and is_literal(body):
            yield Diagnostic(
                "rule-ignores-data",
                f"`{definition.name}` is `{show(body)}` whatever the data",
                definition.span,
                "no data can outweigh the prior and the loss: check both, or take a larger sample",
                severity="warning",
            )
        elif is_choice_of_literals(body):
            for action in (a for a in rule.risks if a not in _results_of(body)):
                yield Diagnostic(
                    "action-never-best",
                    f"`{definition.name}` never takes the action `{show(action)}`",
                    definition.span,
                    "another action has less posterior risk for all data: check the loss",
                    severity="warning",
                )
    for variable in problem.with_role(Role.DATA):
        if (
            variable.observed is not None
            and (tail := _predictive_tail(problem, variable, lower)) < _SURPRISING
        ):
            yield Diagnostic(
                "prior-data-conflict",
                f"the prior all but excludes the observed `{variable.name}`: values "
                f"as extreme have probability {tail:.1g}",
                variable.span,
                "check the units of the data and the scale of the prior",
                severity="warning",
            )


def _results_of(choice: Expr) -> set[Expr]:
    return (
        {choice}
        if is_literal(choice)
        else _results_of(choice.args[1]) | _results_of(choice.args[2])
    )


def _predictive_tail(problem: Problem, variable: Variable, lower: Lowering) -> float:
    """How rare the observed value is before any data; for an array, its sum or middle element."""
    assert variable.observed is not None
    if (
        variable.symbol.kind is Kind.LABEL
        or variable.observed.free
        or len(variable.symbol.shape) > 1
    ):
        return 1.0
    draw: Expr = problem.model.variables[variable.name].symbol
    seen = variable.observed
    if not draw.shape:
        return _tail(problem, draw, seen, lower)
    items = arrays.items_of(seen) or []
    ranked = sorted(range(len(items)), key=lambda k: items[k].bounds.low)
    if not ranked:
        return 1.0
    middle = [arrays.element(source, ranked[len(ranked) // 2] + 1) for source in (draw, seen)]
    tail = _tail(problem, middle[0], middle[1], lower)
    position, law = (
        arrays.generic_element(variable.law)
        if variable.law and variable.law.shape
        else (None, None)
    )
    if law and position not in law.free and law_of(law).sum_of(Const(len(items))):
        return min(tail, _tail(problem, arrays.total(draw), arrays.total(seen), lower))
    return tail


def _tail(problem: Problem, draw: Expr, seen: Expr, lower: Lowering) -> float:
    scope = Scope(problem, history=False)
    try:
        tails = [
            lower(operators.probability(e), scope)
            for e in (at_most(draw, seen), at_most(seen, draw))
        ]
        if any(tail.height > 1 for tail in tails):
            return 1.0  # a warning is not worth a nested integral
        return float(min(evaluate(tail, 1e-3).value for tail in tails))
    except (SolveError, Undecided):
        return 1.0  # there is no predictive distribution, as under an improper prior
