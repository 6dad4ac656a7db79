"""A solved rule in words: its form, the posterior behind it, and for a test its other readings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from dslc.decide.hypotheses import Stakes, stakes, two_states
from dslc.decide.setting import Setting, SolvedRule
from dslc.diagnostics import SolveError
from dslc.emit.execute import Undecided
from dslc.infer.average import average, posterior
from dslc.infer.marginal import Atom, Blend, Line, Marginal
from dslc.ir import numerics
from dslc.ir.functions import exp
from dslc.ir.logic import equal, negation, require, where
from dslc.ir.nodes import FALSE, TRUE, Expr, Symbol, substitute
from dslc.ir.show import show
from dslc.ir.traverse import calls, walk
from dslc.model import operators
from dslc.model.spec import Definition, Query, Role
from dslc.query import averages
from dslc.query.answers import answer
from dslc.query.beliefs import before_data
from dslc.query.lowering import Lowering
from dslc.query.methods import describe, numerical_methods
from dslc.query.results import Answer, RuleReport
from dslc.query.scope import Scope
from dslc.query.wording import say

_NULL_NAMES = ("h0", "h_0", "null")
_MAX_POSTERIORS = 4


class Reporter:
    def __init__(
        self,
        definition: Definition,
        rule: SolvedRule,
        deciding: Scope,
        asking: Scope,
        new_lowering: Callable[..., Lowering],
    ) -> None:
        self.definition, self.rule, self.new_lowering = definition, rule, new_lowering
        self.deciding, self.asking, self.problem = deciding, asking, deciding.problem
        self.lower = new_lowering()

    def say(self, expr: Expr) -> str | None:
        return say(expr, self.lower.tolerance)

    def form(self) -> str:
        if text := self.say(self.rule.body):
            return text
        if self.definition.body is not None:
            return " ".join(self.definition.span.text.partition("=")[2].split()) or show(
                self.definition.body
            )
        return self.rule.summary or "the action of least posterior risk"

    def report(self) -> RuleReport:
        definition, rule = self.definition, self.rule
        criterion = definition.criterion or ("by hand" if definition.is_rule else "export")
        methods = rule.methods | numerical_methods(rule.body)
        report = RuleReport(
            definition.name, criterion, describe(methods), self.form(), definition.doc
        )
        if definition.criterion != "bayes":
            return report
        readings = (
            {"estimate": rule.summary} if rule.summary and rule.summary != report.form else {}
        )
        test = _Test.of(self)
        return report._replace(
            posterior=self._posteriors(),
            risks={show(action): self._risk(action, risk) for action, risk in rule.risks.items()},
            readings=test.readings() if test else readings,
            figures=test.figures() if test else {},
        )

    @cached_property
    def setting(self) -> Setting:
        return averages.setting_in(self.lower, self.deciding)

    @cached_property
    def given_data(self) -> str:
        names = [variable.name for variable in self.problem.with_role(Role.DATA)]
        return f" | {', '.join(names)}" if names else ""

    def _risk(self, action: Expr, risk: Expr) -> str:
        text = self.say(risk)
        if text and len(text) < 80:
            return text
        loss = self.setting.loss_of(action)
        for event in walk(loss, self.setting.is_random):
            if (
                (args := where.match(event))
                and event is loss
                and not any(map(self.setting.is_random, args[1:]))
            ):
                chances = [
                    Symbol(f"P({self.named(e)}{self.given_data})")
                    for e in (args[0], negation(args[0]))
                ]
                return show(args[1] * chances[0] + args[2] * chances[1])
        return (
            f"E({show(loss, self.names)}{self.given_data})"
            if self.setting.is_random(loss)
            else show(loss)
        )

    @cached_property
    def lets(self) -> dict[Expr, tuple[str, Expr]]:
        """The spec's own names for events in the loss, with their checked expressions."""
        inside, found = self.deciding.inside_average(), {}
        for name, expr in self.problem.model.lets.items():
            if expr.is_condition and not calls(expr, *operators.AVERAGES, operators.given):
                if all(
                    s.name in self.problem.variables or s.name in self.problem.model.constants
                    for s in expr.free
                ):
                    found[self.lower(expr, inside)] = name, expr
        return {event: named for event, named in found.items() if event.free}

    @cached_property
    def names(self) -> dict[Expr, str]:
        names = {negation(event): f"not {name}" for event, (name, _) in self.lets.items()}
        return names | {event: name for event, (name, _) in self.lets.items()}

    def named(self, event: Expr) -> str:
        return show(event, self.names)

    def _posteriors(self) -> tuple[str, ...]:
        inside, beliefs, lines = self.deciding.inside_average(), self.setting.beliefs, []
        relevant = beliefs.averaging(self.setting.loss).pruned().components()[0].latents
        draws = [
            d for v in self.problem.with_role(Role.PARAMETER) if (d := inside.draw(v)) in relevant
        ]
        for draw in draws if len(draws) <= _MAX_POSTERIORS else ():
            found = posterior(beliefs, draw)
            if found and (text := self._distribution(found.marginal)):
                lines.append(f"{show(draw)}{self.given_data} {text}")
            elif found:
                lines.append(
                    f"{show(draw)}{self.given_data} is proportional to prior times likelihood"
                )
        return tuple(lines)

    def _distribution(self, marginal: Marginal) -> str | None:
        if isinstance(marginal, Line) and marginal.law:
            ends = f" on [{self.say(marginal.low)}, {self.say(marginal.high)}]"
            text = self.say(marginal.law.node)
            return text and f"~ {text}{'' if marginal.region.is_whole else ends}"
        if isinstance(marginal, Line):
            text = self.say(substitute(marginal.log_weight, {marginal.variable: marginal.symbol}))
            return text and f"has log density {text}, up to a constant"
        if isinstance(marginal, Blend) and all(isinstance(part, Atom) for part in marginal.parts):
            odds = [self.say(exp(log)) for log in marginal.log_odds]
            values = [
                show(part.mean(part.symbol)) for part in marginal.parts if isinstance(part, Atom)
            ]
            text = ", ".join(
                f"{value}: {weight}" for value, weight in zip(values, odds, strict=True)
            )
            return f"is proportional to {{{text}}}" if all(odds) and len(text) < 200 else None
        return None


class _Test:
    """A two-action rule whose loss turns on one event. It rejects where the null is unlikely."""

    def __init__(
        self, reporter: Reporter, rejects: Expr, keeps: Expr, of_rejecting: Stakes, ties: bool
    ) -> None:
        self.reporter, self.rejects, self.keeps, self.stakes = (
            reporter,
            rejects,
            keeps,
            of_rejecting,
        )
        self.sign = "<=" if ties else "<"
        self.null = of_rejecting.event

    @staticmethod
    def of(reporter: Reporter) -> _Test | None:
        actions = list(reporter.rule.risks)
        found = stakes(reporter.setting, *actions) if len(actions) == 2 else None
        if found is None:
            return None
        tests = [
            _Test(reporter, actions[0], actions[1], found, ties=True),
            _Test(reporter, actions[1], actions[0], found.flipped(), ties=False),
        ]
        return max(tests, key=_Test.plausibility)

    def plausibility(self) -> tuple[bool, ...]:
        """Either side may be called the null: go by the spec's words, then by convention."""
        name = self.reporter.lets.get(self.null, ("", None))[0].lower()
        other = self.reporter.lets.get(negation(self.null), ("", None))[0].lower()
        return (
            name in _NULL_NAMES,
            other in ("h1", "h_1", "ha", "alternative"),
            "reject" in show(self.rejects).lower(),
            bool(name),
        )

    def readings(self) -> dict[str, str]:
        reporter, cut = self.reporter, self.stakes.threshold
        start = f"{show(self.rejects)} if"
        chance = f"P({reporter.named(self.null)}{reporter.given_data})"
        readings = {"posterior": f"{start} {chance} {self.sign} {reporter.say(cut)}"}
        if (odds := self._prior_odds()) and (limit := reporter.say(cut / (1 - cut) / odds)):
            if self._is_simple():
                data = reporter.given_data.removeprefix(" | ")
                readings["likelihood ratio"] = (
                    f"{start} f0({data}) / f1({data}) {self.sign} {limit}"
                )
            else:
                readings["Bayes factor"] = (
                    f"{start} bayes_factor({reporter.named(self.null)}) {self.sign} {limit}"
                )
        body = reporter.rule.body
        while args := require.match(body):
            body = args[1]
        region = equal(body, self.rejects)
        if (
            not calls(region, numerics.choose)
            and region not in (TRUE, FALSE)
            and (text := reporter.say(region))
        ):
            readings["data"] = f"{start} {text}"
        return readings

    def _is_simple(self) -> bool:
        setting = self.reporter.setting
        relevant = setting.beliefs.averaging(self.null).pruned().components()[0]
        return len(relevant.latents) == 1 and two_states(setting, self.null) is not None

    def _prior_odds(self) -> Expr | None:
        reporter = self.reporter
        joint, _ = reporter.lower.beliefs(before_data(reporter.deciding))
        if not reporter.given_data or joint.averaging(self.null).pruned().improper:
            return None
        found = [
            average(joint.averaging(event)).value for event in (self.null, negation(self.null))
        ]
        return (
            found[0] / found[1] if all(p.free <= reporter.rule.body.free for p in found) else None
        )

    def figures(self) -> dict[str, Answer]:
        """The error rates, each averaged over its hypothesis under the rule's prior."""
        reporter, model = self.reporter, self.reporter.problem.model
        inside = reporter.deciding.inside_average()
        back = {
            inside.meaning(v): model.variables[v.name].symbol
            for v in reporter.problem.variables.values()
        }
        null = substitute(
            self.null, {s: plain for s, plain in back.items() if isinstance(s, Symbol)}
        )
        scope = replace(reporter.asking, prior=reporter.deciding.prior)
        figures = {}
        for name, action, event in (
            ("type I error", self.rejects, null),
            ("type II error", self.keeps, negation(null)),
            ("power", self.rejects, negation(null)),
        ):
            chance = operators.probability(equal(reporter.definition.symbol, action))
            query = Query(
                name, operators.given(chance, operators.event(event)), reporter.definition.span
            )
            if numerics.is_numerical(reporter.rule.body) or not reporter.given_data:
                return {}
            try:
                figures[name] = answer(query, scope, reporter.new_lowering)
            except (SolveError, Undecided):
                return {}  # as when an input is not set, or the prior is improper
        return figures
