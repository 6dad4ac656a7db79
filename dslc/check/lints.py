"""Warnings about a spec that is legal, but probably not what was meant."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations

from dslc.check.context import Context
from dslc.check.shapes import lookup
from dslc.check.wording import quote
from dslc.diagnostics import Diagnostic, Span
from dslc.ir.interval import Number
from dslc.ir.logic import at_most, equal, is_literal, less, negation, where
from dslc.ir.nodes import FALSE, TRUE, Const, Expr, Label, substitute
from dslc.ir.traverse import calls, replace
from dslc.model.problem import Problem
from dslc.model.spec import Role
from dslc.syntax import ast

_LARGEST_SET = 16  # of actions or of states, in a loss that is read as a table
_MOST_COLUMNS = 64
_NULL_NAMES = ("H0", "h0", "H_0", "null")
_SAYINGS = ("", "say_", "call_", "guess_", "decide_", "declare_", "choose_", "pick_", "predict_")


def lints(cx: Context, problem: Problem) -> Iterator[Diagnostic]:
    if not cx.names.statements:
        fix = "if it should have some, it may have been cut short; otherwise remove it"
        yield _warning("empty-spec", "this spec has no statements", Span(cx.source, 0, 0), fix)
    yield from _unused(cx)
    yield from _rules_without_data(cx, problem)
    yield from _intervals_of_integers(cx)
    if cx.names.loss:
        yield from _loss_table(problem, cx.names.loss)


def _warning(code: str, message: str, span: Span, fix: str) -> Diagnostic:
    return Diagnostic(code, message, span, fix, severity="warning")


def _unused(cx: Context) -> Iterator[Diagnostic]:
    kinds = ast.Const | ast.Type | ast.Let | ast.Input | ast.Parameter | ast.Outcome
    unused = [
        declaration.name
        for name, declaration in cx.names.declared.items()
        if isinstance(declaration, kinds) and name not in cx.used
    ]
    unused += [node for name, node in cx.names.priors.items() if ("prior", name) not in cx.used]
    for name in unused:
        if not name.id.startswith("_"):
            fix = "remove it, or start its name with `_` to keep it"
            yield _warning("unused", f"nothing uses `{name.id}`", name.span, fix)


def _rules_without_data(cx: Context, problem: Problem) -> Iterator[Diagnostic]:
    if not any(variable.role is Role.DATA for variable in problem.arguments):
        return
    inputs = {variable.name for variable in problem.with_role(Role.INPUT)}
    for name, effects in cx.rule_effects.items():
        if not effects.average and inputs.issuperset(effects.reads):
            fix = "let it read the data; a fixed action needs no rule, as in `risk(accept)`"
            span = cx.definitions[name].span
            yield _warning("rule-ignores-data", f"`{name}` ignores the data", span, fix)


def _intervals_of_integers(cx: Context) -> Iterator[Diagnostic]:
    for name, node in cx.whole_intervals:
        low, high = node.low.span.text, node.high.span.text
        message = f"{quote(node.span)} is an interval: `{name}` takes every whole number in it"
        fix = f"write `{{{low}, {high}}}` for just these two, or `{low}..{high}` for all"
        yield _warning("interval-of-integers", message, node.span, fix)


def _few_members(problem: Problem, name: str) -> list[Expr]:
    domain = problem.domain(name)
    count = domain.cardinality
    is_small = isinstance(count, Const) and count.value <= _LARGEST_SET
    members = domain.members() if is_small and not problem.variable(name).symbol.shape else None
    return members if members and all(map(is_literal, members)) else []


def _loss_table(problem: Problem, node: ast.Loss) -> Iterator[Diagnostic]:
    action, loss = problem.action, problem.model.loss
    if action is None or loss is None or not (actions := _few_members(problem, action.name)):
        return
    loss = problem.fix(loss)
    rows = [substitute(loss, {action.symbol: each}) for each in actions]
    right = _right_answer(problem, loss, actions)
    columns = _columns(problem, [*rows, right or FALSE])
    if columns is None:
        return
    costs = [{a: x.bounds.low for a, x in zip(actions, c, strict=False)} for c in columns]
    keyword = Span(node.span.source, node.span.start, node.span.start + len(node.keyword))
    if right and all(
        _is_beaten(column[-1], cost) for column, cost in zip(columns, costs, strict=True)
    ):
        other = "utility" if node.keyword == "loss" else "loss"
        message = f"this {node.keyword} rewards the wrong answer, whatever the truth"
        fix = (
            f"check the order of its rows and columns, or write `{other}` if that is what it holds"
        )
        yield _warning("rewards-wrong-answer", message, keyword, fix)
        return
    dominated = {
        worse: better
        for worse, better in permutations(actions, 2)
        if all(cost[better] <= cost[worse] for cost in costs)
        and any(cost[better] < cost[worse] for cost in costs)
    }
    for worse, better in dominated.items():
        message = f"the action `{worse}` is never best: `{better}` is as good in every case"
        yield _warning("dominated-action", message, keyword, "check its entries, or remove it")


def _is_beaten(action: Expr, cost: dict[Expr, Number]) -> bool:
    return action in cost and min(cost.values()) < cost[action]


def _right_answer(problem: Problem, loss: Expr, actions: Sequence[Expr]) -> Expr | None:
    """The action that fits each state, where the spec's names say which that is."""
    null = next((problem.model.lets[n] for n in _NULL_NAMES if n in problem.model.lets), None)
    reject = Label("reject")
    if null and len(actions) == 2 and reject in actions and problem.fix(null).is_condition:
        return where(problem.fix(null), next(a for a in actions if a is not reject), reject)
    for variable in problem.with_role(Role.PARAMETER):
        states = _few_members(problem, variable.name) if variable.symbol in loss.free else []
        # `sick` is the right answer when the state is `sick`, and so is `say_sick`.
        named = [[a for a in actions if str(a) in (f"{p}{s}" for p in _SAYINGS)] for s in states]
        if variable.symbol.labels and len(states) > 1 and all(len(a) == 1 for a in named):
            return lookup(variable.symbol, [(s, a[0]) for s, a in zip(states, named, strict=True)])
    return None


def _columns(problem: Problem, rows: list[Expr]) -> list[list[Expr]] | None:
    """The rows' values in each case, if a few cases make them all plain numbers."""
    columns: list[list[Expr]] = []
    pending = [rows]
    for _ in range(2 * _MOST_COLUMNS):
        if not pending:
            return columns
        column = pending.pop()
        open_cell = next((cell for cell in column if not is_literal(cell)), None)
        if open_cell is None:
            columns.append(column)
        elif cases := _cases(problem, open_cell):
            pending += [[replace(cell, case) for cell in column] for case in cases]
        else:
            break
    return None


def _cases(problem: Problem, cell: Expr) -> list[dict[Expr, Expr]]:
    for symbol in sorted(cell.free, key=lambda symbol: symbol.name):
        if members := _few_members(problem, symbol.name):
            return [{symbol: member} for member in members]
    for test in calls(cell, less, at_most, equal)[:1]:
        return [{test: TRUE, negation(test): FALSE}, {test: FALSE, negation(test): TRUE}]
    return []
