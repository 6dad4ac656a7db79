"""Discharges obligations: by bounds where they suffice, and else by looking for a witness.

Bounds alone prove nothing wrong, so an obligation with neither a proof nor a witness passes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from dslc.check.context import Context, Effects, Poisoned
from dslc.check.elements import elements, guard_at
from dslc.check.facts import with_facts
from dslc.check.setting import Setting
from dslc.diagnostics import Diagnostic, Related, SolveError, Span
from dslc.distributions.vectors import SUM_SLACK
from dslc.ir import arrays
from dslc.ir.functions import absolute
from dslc.ir.logic import both, less, negation, where
from dslc.ir.nodes import (
    FALSE,
    TRUE,
    Expr,
    Kind,
    Symbol,
    substitute,
)
from dslc.limits import MAX_SEARCH_WORK
from dslc.model.obligations import Check, Membership, Obligation, Scope
from dslc.model.problem import Problem

if TYPE_CHECKING:
    from dslc.check.witness import Point

Key = tuple[str, str]  # what a group of checks belongs to; see `Model.checks`

_MOST_VISITS = 16  # of one `let`'s checks, in one statement
_LONGEST_WITNESS = 6
_MOST_BRANCHES = 200


def check_ranges(problem: Problem, definitions: Iterable[str] = ()) -> list[Diagnostic]:
    """The mistakes in the model, and in the rules and exports named, under these constants."""
    named = set(definitions)
    checks = problem.model.checks
    return Ranges(problem).check_all(
        {key: checks[key] for key in checks if key[0] != "definition" or key[1] in named}
    )


def settle(cx: Context, name: str, effects: Effects) -> None:
    """Checks a constant, a size or a set at once, since later statements are built from it."""
    if effects.checks:
        if mistakes := Ranges(cx.known, observed=False).check(Scope(tuple(effects.checks))):
            cx.diagnostics += mistakes
            raise Poisoned
        cx.defer(("declaration", name), effects.checks)


class Ranges:
    def __init__(self, problem: Problem, *, observed: bool = True) -> None:
        self.problem = problem
        self.doubted: set[Key] = set()  # their own checks failed, so they prove nothing of others
        self.history: dict[Symbol, Expr] = {}
        self._budget = 0
        self._failed: set[object] = set()
        self._passed: set[object] = set()
        for variable in problem.model.variables.values() if observed else ():
            if variable.observed:
                self.history[variable.symbol] = problem.fix(variable.observed)

    def check_all(self, groups: Mapping[Key, Scope]) -> list[Diagnostic]:
        mistakes = []
        for key, scope in groups.items():
            found = self.check(scope, is_query=key[0] == "query")
            mistakes += found
            if found:
                self.doubted.add(key)
                if key[0] == "declaration":
                    break
                if key[0] == "observe":
                    self.history.pop(self.problem.model.variables[key[1]].symbol, None)
        return mistakes

    def check(self, scope: Scope, *, is_query: bool = False) -> list[Diagnostic]:
        model = self.problem.model
        inputs = model.settings if is_query else {}
        values = {model.variables[name].symbol: self.problem.fix(x) for name, x in inputs.items()}
        mistakes: list[Diagnostic] = []
        self._budget = MAX_SEARCH_WORK
        visits: Counter[Scope] = Counter()
        pending: list[tuple[Check, Setting]] = [
            (scope, Setting(self.problem, self.history, values))
        ]
        while pending:
            check, setting = pending.pop()
            if isinstance(check, Scope):
                visits[check] += 1
                key = (check, *setting.values.items()) if setting.problem is self.problem else None
                if visits[check] <= _MOST_VISITS and key not in self._passed:
                    if key and not setting.guards:
                        self._passed.add(key)
                    inner = setting.entering(check)
                    pending += [(each, inner) for each in reversed(check.checks)]
            elif check.span not in self._failed and (mistake := self._mistake(check, setting)):
                self._failed.add(check.span)
                mistakes.append(mistake)
        return _without_echoes(mistakes)

    def _mistake(self, check: Obligation | Membership, setting: Setting) -> Diagnostic | None:
        try:
            if isinstance(check, Membership):
                return self._outside(check, setting)
            operands = [setting.resolve(operand) for operand in check.operands]
            if failure := self._failure(check.test, operands, setting):
                values, point, positions = failure
                at = f" at [{', '.join(map(str, positions))}]" * bool(positions)
                message = check.message(*values) + at + _when(point)
                return Diagnostic(check.code, message, check.span, check.help, check.related)
        except SolveError as error:
            if error.code != "unsupported":  # that is for the solver to say
                return error.at(check.span)
        return None

    def _outside(self, check: Membership, setting: Setting) -> Diagnostic | None:
        name, model = check.name, self.problem.model
        if name not in model.variables or ("", name) in self.doubted:
            return None
        domain = setting.problem.domain(name).map(setting.pin)
        value = setting.resolve(check.value)
        if value.kind is Kind.LABEL or (value.free and not check.always):
            return None

        def contains(x: Expr, low: Expr, high: Expr) -> Expr:
            return domain._replace(low=low, high=high).contains(x)

        operands = [value, domain.low, domain.high]
        variable = model.variables[name]
        fix = _FIXES[check.code].format(name=name)
        related = _declared_here(variable.span, name)
        for guard, leaf in _branches(value) if check.always else [(TRUE, value)]:
            operands[0] = leaf
            if failure := self._failure(contains, operands, setting, guard, sure=not check.always):
                (x, low, high), point, positions = failure
                allowed = domain._replace(low=low, high=high)
                place = f"{check.place(positions[0])}: " if check.place and positions else ""
                index = f"[{', '.join(map(str, positions))}]" * bool(
                    positions and variable.symbol.shape
                )
                message = f"{place}`{name}{index}` cannot be {x}: it is in {allowed}"
                if check.always:
                    message = f"this gives {x}{_when(point)}, but the action is in {allowed}"
                return Diagnostic(check.code, message, check.span, fix, related)
        if domain.total and len(value.shape) == 1 and not value.free:
            found = arrays.total(value)
            if _differs(found, domain.total):
                message = f"`{name}` must sum to {domain.total}, but this sums to {found}"
                return Diagnostic(check.code, message, check.span, fix, related)
        return None

    def _failure(
        self,
        test: Callable[..., Expr],
        operands: Sequence[Expr],
        setting: Setting,
        guard: Expr = TRUE,
        *,
        sure: bool = False,
    ) -> tuple[list[Expr], Point, list[int]] | None:
        """The operands where `test` fails, the witness, and the position in an array."""

        def claim_of(*scalars: Expr) -> Expr:
            return with_facts(test(*scalars), setting.problem)

        for scalars, positions, sizes in elements(operands, claim_of):
            claim = claim_of(*scalars)
            if claim is TRUE or (claim.free and sure) or not (claim.free or claim is FALSE):
                continue
            if self._budget < 0 and (claim.free or setting.guards):
                return None
            guards = [guard, *setting.assumed()]
            guards = [guard_at(each, positions) for each in guards if each is not TRUE]
            key = (claim, *guards) if not setting.values else None
            self._budget -= len(guards)
            if FALSE in guards or key in self._passed:
                continue
            from dslc.check.witness import Search

            ranges = {**setting.ranges, **sizes}
            search = Search(setting, ranges, claim, guards, self.doubted)
            if any(self._is_doubted(symbol.name) for symbol in search.symbols):
                return None
            point = search.find(self._budget)
            self._budget -= search.work
            if point is not None:
                at = [substitute(position, point).bounds.low for position in positions]
                shown = {s: x for s, x in point.items() if s not in sizes}
                return [substitute(x, point) for x in scalars], shown, list(map(int, at))
            if key:
                self._passed.add(key)
        return None

    def _is_doubted(self, name: str) -> bool:
        variable = self.problem.model.variables.get(name)
        return variable is not None and variable.domain is None and ("", name) in self.doubted


_FIXES = {
    "given-outside": "give a value that `{name}` can take",
    "observed-outside": "correct the data, or choose a likelihood that allows this value",
    "outside-space": "widen the set of `{name}`, or remove the draws outside it",
    "outside-actions": "keep it inside with `min`, `max` or `round`, or widen the set of `{name}`",
}


def _declared_here(span: Span, name: str) -> tuple[Related, ...]:
    return (Related(span, f"`{name}` is declared here"),)


def _differs(found: Expr, wanted: Expr) -> bool:
    return less(SUM_SLACK, absolute(found - wanted)) is TRUE


def _without_echoes(mistakes: list[Diagnostic]) -> list[Diagnostic]:
    """Operands are checked first, and what is built from a wrong one need not be wrong itself."""
    kept: list[Diagnostic] = []
    for mistake in mistakes:
        outer = mistake.span
        if not any(outer.start <= m.span.start and m.span.end <= outer.end for m in kept):
            kept.append(mistake)
    return kept


def _branches(value: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Each result of a choice, and when it is chosen."""
    pending: list[tuple[Expr, Expr]] = [(TRUE, value)]
    count = 0
    while pending and (count := count + 1) < _MOST_BRANCHES:
        guard, node = pending.pop()
        if args := where.match(node):
            pending += [(both(guard, negation(args[0])), args[2]), (both(guard, args[0]), args[1])]
        else:
            yield guard, node


def _when(point: Point) -> str:
    pairs = [f"{symbol} = {value}" for symbol, value in point.items()]
    return f" when {', '.join(pairs[-_LONGEST_WITNESS:])}" if pairs else ""
