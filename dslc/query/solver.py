"""Solves a checked spec: its rules, queries and assertions. One failure does not stop the rest."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import TypeVar

from dslc.check import check_ranges
from dslc.decide.bayes import bayes
from dslc.decide.cuts import as_table, simplified_rule
from dslc.decide.setting import SolvedRule
from dslc.diagnostics import Diagnostic, SolveError, SpecError, unsupported
from dslc.emit.execute import evaluate
from dslc.ir import arrays
from dslc.ir.functions import absolute
from dslc.ir.logic import at_most, between, both, require, required
from dslc.ir.nodes import TRUE, Expr, Kind, Label, Lambda, fresh
from dslc.ir.traverse import calls
from dslc.limits import MAX_LISTED_ACTIONS
from dslc.model import operators
from dslc.model.problem import Problem
from dslc.model.program import Argument, Function, Program
from dslc.model.spec import Assertion, Definition, Model, Query
from dslc.query import averages, sweeps
from dslc.query.answers import answer
from dslc.query.assertions import verify
from dslc.query.failures import Statement, diagnosed, placed_at
from dslc.query.hypothesis_tests import with_test
from dslc.query.lints import solver_warnings
from dslc.query.lowering import Lowering
from dslc.query.methods import numerical_methods
from dslc.query.progress import Listener, Progress
from dslc.query.reports import Reporter
from dslc.query.results import Answer, Results, RuleReport
from dslc.query.scope import Scope

_HANDLERS = {**averages.HANDLERS, operators.sweep: sweeps.sweep}
_MAX_SPELLED_OUT = 16
_Result = TypeVar("_Result")


def _title(statement: Statement) -> str:
    return f"line {statement.span.line}" if isinstance(statement, Assertion) else statement.name


def _rechecked(problem: Problem, *definitions: str) -> Problem:
    """A `given` on a constant may take the model, or a rule, out of its ranges."""
    overrides = problem.overrides
    if overrides and not any(value.free for value in overrides.values()):
        for mistake in check_ranges(problem, definitions):
            values = ", ".join(f"{name} = {value!r}" for name, value in overrides.items())
            message = f"with {values}, line {mistake.span.line}: {mistake.message}"
            raise SolveError(mistake.code, message, mistake.help)
    return problem


class Solver:
    def __init__(self, model: Model, tolerance: float, listener: Listener | None = None) -> None:
        self.model, self.tolerance, self.progress = model, tolerance, Progress(listener)
        self.problem = Problem(model)
        self._problems: dict[frozenset[tuple[str, Expr]], Problem] = {frozenset(): self.problem}
        self._rules: dict[tuple[Problem, str], SolvedRule | SolveError] = {}

    def lowering(self, *, shortcuts: bool = True) -> Lowering:
        return Lowering(self, _HANDLERS, shortcuts=shortcuts)

    def problem_for(self, overrides: Mapping[str, Expr]) -> Problem:
        key = frozenset(overrides.items())
        if key not in self._problems:
            self._problems[key] = _rechecked(Problem(self.model, overrides))
        return self._problems[key]

    def solved(self, problem: Problem, name: str) -> SolvedRule:
        if (problem, name) not in self._rules:
            try:
                self._rules[problem, name] = self._solve(problem, self.model.definitions[name])
            except SolveError as error:
                self._rules[problem, name] = error
        found = self._rules[problem, name]
        if not isinstance(found, SolveError):
            return found
        if problem is self.problem:  # the rule's own mistake, whoever asked
            raise SpecError([diagnosed(found, self.model.definitions[name], self.model)])
        raise found

    def deciding(self, problem: Problem, definition: Definition | None = None) -> Scope:
        """The scope of a rule: it knows its arguments."""
        prior = definition.options.get("prior") if definition else None
        known: dict[str, Expr] = {variable.name: variable.symbol for variable in problem.arguments}
        return Scope(problem, known, prior=prior.name if isinstance(prior, Label) else None)

    def _solve(self, problem: Problem, definition: Definition) -> SolvedRule:
        lower, scope = self.lowering(), self.deciding(problem, definition)
        if definition.body is not None:
            _rechecked(problem, definition.name)
            body = lower(definition.body, scope)
            body = simplified_rule(body, lower.averages, self.tolerance)
            if definition.is_rule and calls(definition.body, *operators.AVERAGES):
                body = _among_actions(body, problem, self.tolerance)
            rule = SolvedRule(body, frozenset(lower.methods))
        elif definition.criterion == "bayes":
            rule = bayes(averages.setting_in(lower, scope))
        else:
            raise unsupported(f"`{definition.criterion}`")
        _refuse_hopeless(rule.body, self.tolerance)
        table = as_table(rule.body, self.tolerance)
        methods = rule.methods | numerical_methods(rule.body)
        return replace(rule, table=table, methods=methods) if table else rule

    def asking(self) -> Scope:
        """The scope of a query: it knows only the inputs that were set from outside."""
        return Scope(self.problem, {n: self.problem.fix(v) for n, v in self.model.settings.items()})

    def answer(self, query: Query) -> Answer:
        with placed_at(query, self.model):
            return answer(query, self.asking(), self.lowering)

    def report(self, name: str) -> RuleReport:
        definition = self.model.definitions[name]
        with placed_at(definition, self.model):
            reporter = self._reporter(definition)
            return with_test(reporter.report(), reporter, self.asking())

    def _reporter(self, definition: Definition) -> Reporter:
        rule = self.solved(self.problem, definition.name)
        return Reporter(definition, rule, self.deciding(self.problem, definition), self.lowering)

    def run(self, extra: Sequence[Query] = ()) -> Results:
        return self._results(self.report, [*self.model.queries, *extra])

    def check(self) -> Results:
        return self._results(self._solve_only, self.model.queries)

    def assertions(self) -> Results:
        return self._results(None, ())

    def _solve_only(self, name: str) -> None:
        with placed_at(self.model.definitions[name], self.model):
            self.solved(self.problem, name)

    def _results(
        self, report: Callable[[str], RuleReport | None] | None, queries: Sequence[Query]
    ) -> Results:
        diagnostics: dict[Diagnostic, None] = {}

        def attempt(statement: Statement, work: Callable[[], _Result]) -> _Result | None:
            try:
                with placed_at(statement, self.model):
                    return work()
            except SpecError as error:
                diagnostics.update(dict.fromkeys(error.diagnostics))
                return None

        definitions = self.model.definitions.values() if report else ()
        reports, answers, verdicts = [], {}, []
        statements: list[Statement] = [*definitions, *queries, *self.model.assertions]
        for each in self.progress.over(statements, _title):
            if isinstance(each, Query):
                answers[each.name] = attempt(each, partial(self.answer, each))
            elif isinstance(each, Assertion):
                work = partial(verify, each, self.asking(), self.lowering())
                verdicts.append(attempt(each, work))
            elif report:
                reports.append((each, attempt(each, partial(report, each.name))))
        if report and not diagnostics:
            diagnostics.update(dict.fromkeys(solver_warnings(self, self.problem, self.lowering())))
        return Results(
            {d.name: found for d, found in reports if found and d.is_rule},
            {d.name: found for d, found in reports if found and not d.is_rule},
            {name: found for name, found in answers.items() if found},
            tuple(filter(None, verdicts)),
            tuple(diagnostics),
        )

    def program(self) -> Program:
        problem, functions = self.problem, []
        for definition in self.progress.over(self.model.definitions.values(), _title):
            with placed_at(definition, self.model):
                reporter = self._reporter(definition)
                functions.append(
                    Function(
                        definition.name, reporter.rule.deployed, reporter.form(), definition.doc,
                        definition.is_rule, definition.is_condition,
                    )
                )  # fmt: skip
        arguments = [
            Argument(v.symbol, problem.domain(v.name), v.optional, v.is_flag, v.index_labels)
            for v in problem.arguments
        ]
        actions = self._finite_actions()
        return Program(
            PurePath(self.model.source.name).name,
            tuple(arguments),
            tuple(functions),
            actions,
            self._risks(actions) if actions and self.model.loss is not None else None,
            self.tolerance,
        )

    def _finite_actions(self) -> tuple[Expr, ...] | None:
        action = self.problem.action
        count = action and not action.symbol.shape and self.problem.domain(action.name).cardinality
        if not action or not count or count.free or count.bounds.high > MAX_LISTED_ACTIONS:
            return None
        return tuple(self.problem.domain(action.name).members() or ())

    def _risks(self, actions: Sequence[Expr]) -> Expr | None:
        """None where the main prior does not cover the loss."""
        lower, scope = self.lowering(), self.deciding(self.problem)
        try:
            setting = averages.setting_in(lower, scope)
            if len(actions) <= _MAX_SPELLED_OUT or setting.actions.values is not None:
                return arrays.array(*[setting.risk(action).guarded() for action in actions])
            action = fresh(setting.action)
            risk = Lambda(action, setting.risk(action).guarded())
            return arrays.tabulate(
                len(actions), lambda i: risk(actions[0] + (i - 1) * (actions[1] - actions[0]))
            )
        except SolveError as error:
            if error.code == "no-prior":
                return None
            assert self.problem.action is not None
            raise SpecError([error.at(self.problem.action.span)]) from None


def _among_actions(body: Expr, problem: Problem, tolerance: float) -> Expr:
    """The checker cannot know the range of an average, so that is checked as the rule runs."""
    assert problem.action is not None
    actions = problem.domain(problem.action.name)
    if body.kind is Kind.LABEL or actions.low.shape or actions.high.shape:
        return body

    def checked(x: Expr) -> Expr:
        room = tolerance * absolute(x)
        near = both(at_most(actions.low, x + room), at_most(x - room, actions.high))
        sure = between(actions.low, x, actions.high) is TRUE
        inside = actions.contains(x) if not actions.is_interval else TRUE if sure else near
        return required(inside, x, "outside-actions")

    return arrays.elementwise(checked, body)


def _refuse_hopeless(body: Expr, tolerance: float) -> None:
    """A rule that fails whatever the data is a mistake in the spec, not in a call."""
    if not body.free:
        evaluate(body, tolerance)
    while args := require.match(body):
        if not args[0].free:
            evaluate(require(args[0], TRUE, args[2]), tolerance)
        body = args[1]
