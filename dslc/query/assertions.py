"""Decides assertions, and finds what breaks one."""

from __future__ import annotations

from typing import Any

from dslc.emit.execute import Undecided, evaluate
from dslc.ir.logic import at_most, both, either, equal, less, negation
from dslc.ir.nodes import Const, Expr, Label
from dslc.model import operators
from dslc.model.spec import Assertion
from dslc.query.lowering import Lowering
from dslc.query.results import AssertionResult
from dslc.query.scope import Scope
from dslc.query.sweeps import Sweep, optimum

_SIGNS = {less: "<", at_most: "<=", equal: "=="}


def verify(assertion: Assertion, scope: Scope, lower: Lowering) -> AssertionResult:
    result = AssertionResult(assertion.span, assertion.text, "pass", assertion.message)
    try:
        if _value(lower, assertion.body, scope):
            return result
        return result._replace(
            status="fail", details=tuple(_Explainer(lower).why_not(assertion.body, scope))
        )
    except Undecided as undecided:
        return result._replace(status="undecided", details=(str(undecided),))


def _value(lower: Lowering, expr: Expr, scope: Scope) -> Any:
    return evaluate(lower(expr, scope), lower.tolerance).value


def _shown(value: Any, digits: int = 6) -> str:
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


class _Explainer:
    def __init__(self, lower: Lowering) -> None:
        self.lower = lower

    def why_not(self, condition: Expr, scope: Scope) -> list[str]:
        if args := operators.given.match(condition):
            return self.why_not(args[0], self.lower.given(scope, *args[1:]))
        if parts := both.match(condition):
            return self.why_not(next(p for p in parts if not _value(self.lower, p, scope)), scope)
        if parts := either.match(condition):
            return [line for part in parts for line in self.why_not(part, scope)]
        found = Sweep.of(condition)
        if found and found.how == "all":
            place = self.witness(found, scope)
            inner = self.lower.bind(scope, {found.symbol: place})
            return [*self.why_not(found.body, inner), f"at {found.name} = {self.shown(place)}"]
        if found and found.how == "any":
            return [f"it holds for no value of {found.name}"]
        return self.comparison(condition, scope)

    def comparison(self, condition: Expr, scope: Scope) -> list[str]:
        negated = negation.match(condition)
        sign = _SIGNS.get(getattr(negated[0] if negated else condition, "op", negation))
        if sign is None:
            return []
        sides = (negated[0] if negated else condition).args
        sign = "!=" if negated else sign
        if not sides[0].free and sign.startswith("<"):
            sides, sign = sides[::-1], sign.replace("<", ">")
        left, right = (_value(self.lower, side, scope) for side in sides)
        digits = next((n for n in range(6, 17) if _shown(left, n) != _shown(right, n)), 6)
        lines = [f"{_shown(left, digits)} {sign} {_shown(right, digits)} is false"]
        return lines + [line for side in sides for line in self.extremes(side, scope)]

    def extremes(self, expr: Expr, scope: Scope) -> list[str]:
        if args := operators.given.match(expr):
            return self.extremes(args[0], self.lower.given(scope, *args[1:]))
        found = Sweep.of(expr)
        if found is None:
            averaged = getattr(expr, "op", None) in operators.AVERAGES
            return (
                []
                if averaged or expr.height
                else [line for a in expr.args for line in self.extremes(a, scope)]
            )
        if found.how not in ("min", "max") or abs(_value(self.lower, expr, scope)) == float("inf"):
            return []
        place = self.lower(operators.sweep(Label("arg" + found.how), *expr.args[1:]), scope)
        which = "least" if found.how == "min" else "greatest"
        return [f"the {which} value is at {found.name} = {self.shown(place)}"]

    def witness(self, found: Sweep, scope: Scope) -> Expr:
        domain = found.set_in(self.lower, scope)
        if domain.is_interval:
            return Const(
                evaluate(
                    optimum(self.lower, scope, found, domain).place, self.lower.tolerance
                ).value
            )
        cases = found.cases(self.lower, scope, domain.members() or [])
        return next(case.member for case in cases if not _value(self.lower, found.body, case.scope))

    def shown(self, value: Expr) -> str:
        return _shown(evaluate(value, self.lower.tolerance).value)
