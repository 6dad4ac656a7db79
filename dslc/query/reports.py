"""A solved rule in words: its form, the posterior behind it, and each action's risk."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from dslc.decide.setting import Setting, SolvedRule
from dslc.infer.average import posterior
from dslc.infer.marginal import Atom, Blend, Line, Marginal
from dslc.infer.reductions import TooManyDimensions
from dslc.ir.algebra import common_factor
from dslc.ir.functions import exp
from dslc.ir.logic import negation, where
from dslc.ir.nodes import Expr, Symbol, combine, factors_of, product, substitute, terms_of
from dslc.ir.show import show
from dslc.ir.traverse import calls
from dslc.model import operators
from dslc.model.spec import Definition, Role
from dslc.query import averages
from dslc.query.lowering import Lowering
from dslc.query.methods import describe, numerical_methods
from dslc.query.results import RuleReport
from dslc.query.scope import Scope
from dslc.query.wording import say, say_law

_MAX_POSTERIORS = 4
_LONGEST_RISK, _LONGEST_POSTERIOR = 80, 160


class Reporter:
    def __init__(
        self,
        definition: Definition,
        rule: SolvedRule,
        deciding: Scope,
        new_lowering: Callable[..., Lowering],
    ) -> None:
        self.definition, self.rule, self.new_lowering = definition, rule, new_lowering
        self.deciding, self.problem = deciding, deciding.problem
        self.lower = new_lowering()

    def say(self, expr: Expr) -> str | None:
        return say(expr, self.lower.tolerance)

    def form(self) -> str:
        text, body = self.say(self.rule.body), self.definition.body
        if body is not None:
            lines = self.definition.text.splitlines()
            written = " ".join(" ".join(line.partition("#")[0] for line in lines).split())
            longest = _LONGEST_RISK if calls(body, *operators.AVERAGES) else len(written) + 4
            return text if text and len(text) <= longest else written
        if text is None and len(self.rule.risks) == 2:
            (first, a), (second, b) = self.risks.items()
            return f"{first} if {a} <= {b} else {second}"
        return text or self.rule.summary or "the action of least posterior risk"

    def report(self) -> RuleReport:
        definition, rule = self.definition, self.rule
        criterion = definition.criterion or ("by hand" if definition.is_rule else "export")
        method = describe(rule.methods | numerical_methods(rule.body))
        report = RuleReport(definition.name, criterion, method, self.form(), definition.doc)
        if definition.criterion is None:
            return report
        readings = (
            {"estimate": rule.summary} if rule.summary and rule.summary != report.form else {}
        )
        return report._replace(posterior=self._posteriors(), risks=self.risks, readings=readings)

    @cached_property
    def setting(self) -> Setting:
        return averages.setting_in(self.lower, self.deciding)

    @cached_property
    def given_data(self) -> str:
        names = [variable.name for variable in self.problem.with_role(Role.DATA)]
        return f" | {', '.join(names)}" if names else ""

    @cached_property
    def risks(self) -> dict[str, str]:
        texts = {action: self.say(risk) for action, risk in self.rule.risks.items()}
        formulas = all(text and len(text) < _LONGEST_RISK for text in texts.values())
        return {
            show(action): text
            if text and formulas
            else show(self._averaged(self.setting.loss_of(action)))
            for action, text in texts.items()
        }

    def _averaged(self, loss: Expr) -> Expr:
        """The posterior mean of a loss, written with `P` and `E`."""
        is_random = self.setting.is_random
        if not is_random(loss):
            return loss
        if (args := where.match(loss)) and not any(map(is_random, args[1:])):
            return args[1] * self._averaged(args[0]) + args[2] * self._averaged(negation(args[0]))
        if len(terms_of(loss)) > 1:
            shared, rest = common_factor(loss)
            if not is_random(shared) and len(terms_of(rest)) <= 3:
                return shared * combine((c, self._averaged(term)) for c, term in terms_of(rest))
        fixed = product(factor for factor in factors_of(loss) if not is_random(factor[0]))
        varying = product(factor for factor in factors_of(loss) if is_random(factor[0]))
        operator = "P" if varying.is_condition else "E"
        return fixed * Symbol(f"{operator}({self.named(varying)}{self.given_data})")

    @cached_property
    def lets(self) -> dict[Expr, str]:
        """The spec's own names for events."""
        inside, model, found = self.deciding.inside_average(), self.problem.model, {}
        for name, expr in model.lets.items():
            plain = all(s.name in model.variables or s.name in model.constants for s in expr.free)
            if (
                plain
                and expr.is_condition
                and not calls(expr, *operators.AVERAGES, operators.given)
            ):
                found[self.lower(expr, inside)] = name
        return {event: name for event, name in found.items() if event.free}

    def named(self, expr: Expr) -> str:
        return show(
            expr, {negation(event): f"not {name}" for event, name in self.lets.items()} | self.lets
        )

    def _posteriors(self) -> tuple[str, ...]:
        inside, beliefs, lines = self.deciding.inside_average(), self.setting.beliefs, []
        relevant = beliefs.averaging(self.setting.loss).pruned().components()[0].latents
        draws = [
            d for v in self.problem.with_role(Role.PARAMETER) if (d := inside.draw(v)) in relevant
        ]
        for draw in draws if len(draws) <= _MAX_POSTERIORS else ():
            try:
                found = posterior(beliefs, draw)
            except TooManyDimensions:
                found = None
            text = self._distribution(found.marginal) if found else None
            text = text or "is proportional to prior times likelihood"
            lines.append(f"{show(draw)}{self.given_data} {text}")
        return tuple(lines)

    def _distribution(self, marginal: Marginal) -> str | None:
        if isinstance(marginal, Line) and marginal.law:
            ends = f" on [{self.say(marginal.low)}, {self.say(marginal.high)}]"
            text = say_law(marginal.law, self.lower.tolerance)
            return text and f"~ {text}{'' if marginal.region.is_whole else ends}"
        if isinstance(marginal, Line):
            text = self.say(substitute(marginal.log_weight, {marginal.variable: marginal.symbol}))
            return text and f"has log density {text}, up to a constant"
        parts = marginal.parts if isinstance(marginal, Blend) else ()
        values = [show(part.value) for part in parts if isinstance(part, Atom)]
        if not isinstance(marginal, Blend) or len(values) < len(parts):
            return None
        odds = [self.say(exp(log)) for log in marginal.log_odds]
        text = ", ".join(f"{value}: {weight}" for value, weight in zip(values, odds, strict=True))
        return (
            f"is proportional to {{{text}}}"
            if all(odds) and len(text) < _LONGEST_POSTERIOR
            else None
        )
