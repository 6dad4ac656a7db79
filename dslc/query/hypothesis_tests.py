"""A Bayes test in words: its cut three ways, and its error rates."""

from __future__ import annotations

from dataclasses import dataclass, replace

from dslc.decide.hypotheses import Stakes, stakes, two_states
from dslc.diagnostics import SolveError
from dslc.emit.execute import Undecided
from dslc.infer.average import average
from dslc.ir import numerics
from dslc.ir.logic import equal, negation
from dslc.ir.nodes import FALSE, TRUE, Expr, Symbol, substitute
from dslc.ir.show import show
from dslc.model import operators
from dslc.model.spec import Query
from dslc.query.answers import answer
from dslc.query.beliefs import before_data
from dslc.query.reports import Reporter
from dslc.query.results import Answer, RuleReport
from dslc.query.scope import Scope
from dslc.query.wording import unguarded

_NULL_NAMES = ("h0", "h_0", "null")
_ALTERNATIVE_NAMES = ("h1", "h_1", "ha", "alternative")


def with_test(report: RuleReport, reporter: Reporter, asking: Scope) -> RuleReport:
    """Adds what there is to say of a rule with two actions whose loss turns on one event."""
    actions = list(reporter.rule.risks)
    found = stakes(reporter.setting, *actions) if len(actions) == 2 else None
    if found is None:
        return report
    first, second = actions
    test = max(
        _Test(reporter, first, second, found, "<="),
        _Test(reporter, second, first, found.flipped(), "<"),  # a tie goes to the first action
        key=_Test.plausibility,
    )
    return report._replace(readings=test.readings(), figures=test.figures(asking))


@dataclass(frozen=True)
class _Test:
    reporter: Reporter
    rejects: Expr
    keeps: Expr
    stakes: Stakes  # of rejecting, so its event is the null
    sign: str

    @property
    def null(self) -> Expr:
        return self.stakes.event

    def plausibility(self) -> tuple[bool, ...]:
        """Either side may be called the null: go by the spec's words, then by convention."""
        name, other = (
            self.reporter.lets.get(e, "").lower() for e in (self.null, negation(self.null))
        )
        is_point = equal.match(self.null) is not None
        return (
            name in _NULL_NAMES,
            other in _ALTERNATIVE_NAMES,
            "reject" in show(self.rejects).lower(),
            bool(name),
            is_point,
        )

    @property
    def is_simple(self) -> bool:
        setting = self.reporter.setting
        relevant = setting.beliefs.averaging(self.null).pruned().components()[0]
        return len(relevant.latents) == 1 and two_states(setting, self.null) is not None

    def readings(self) -> dict[str, str]:
        reporter, cut = self.reporter, self.stakes.threshold
        start, null = f"{show(self.rejects)} if", reporter.named(self.null)
        readings = {
            "posterior": f"{start} P({null}{reporter.given_data}) {self.sign} {reporter.say(cut)}"
        }
        if (odds := self._prior_odds()) and (limit := reporter.say(cut / (1 - cut) / odds)):
            data = reporter.given_data.removeprefix(" | ")
            if self.is_simple:
                ratio = f"f({data} | {null}) / f({data} | {reporter.named(negation(self.null))})"
                readings["likelihood ratio"] = f"{start} {ratio} {self.sign} {limit}"
            else:
                readings["Bayes factor"] = f"{start} bayes_factor({null}) {self.sign} {limit}"
        region = equal(unguarded(reporter.rule.body), self.rejects)
        if region not in (TRUE, FALSE) and (text := reporter.say(region)):
            readings["data"] = f"{start} {text}"
        return readings

    def _prior_odds(self) -> Expr | None:
        reporter = self.reporter
        joint, _ = reporter.lower.beliefs(before_data(reporter.deciding))
        if not reporter.given_data or joint.averaging(self.null).pruned().improper:
            return None
        null, other = (average(joint.averaging(e)).value for e in (self.null, negation(self.null)))
        return null / other

    def figures(self, asking: Scope) -> dict[str, Answer]:
        """A composite hypothesis has no one error rate, so they are averaged over the prior."""
        reporter, model = self.reporter, self.reporter.problem.model
        if numerics.is_numerical(unguarded(reporter.rule.body)) or not reporter.given_data:
            return {}  # too slow to give unasked
        inside = reporter.deciding.inside_average()
        meanings = {
            inside.meaning(v): model.variables[v.name].symbol
            for v in reporter.problem.variables.values()
        }
        null = substitute(
            self.null, {s: plain for s, plain in meanings.items() if isinstance(s, Symbol)}
        )
        scope, figures = replace(asking, prior=reporter.deciding.prior), {}
        for name, action, event in (
            ("type I error", self.rejects, null),
            ("type II error", self.keeps, negation(null)),
            ("power", self.rejects, negation(null)),
        ):
            chance = operators.probability(equal(reporter.definition.symbol, action))
            query = Query(
                name, operators.given(chance, operators.event(event)), reporter.definition.span
            )
            try:
                figures[name if self.is_simple else f"average {name}"] = answer(
                    query, scope, reporter.new_lowering
                )
            except (SolveError, Undecided):
                return {}  # as when an input is not set, or the prior is improper
        return figures
