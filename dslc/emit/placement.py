"""Where scalar code computes each step: once, outside loops, and only if it is needed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from dslc.emit.steps import LEAVES, Binder, Step, Steps

_DEEPEST = 24  # scopes inside each other; Python allows 100 levels of indentation
_CHEAP = 12  # a step that costs no more, with its operands, may be repeated or wasted
_EXPRESSIONS = (
    "sum",
    "product",
    "power",
    "call",
    "compare",
    "not",
    "element",
    "fail",
    "is_missing",
)


@dataclass(eq=False)
class Scope:
    parent: Scope | None = None
    repeats: bool = False
    is_sure: bool = False  # it runs whenever its parent does
    twin: Scope | None = None  # the other branch of an `if`
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.depth = self.parent.depth + 1 if self.parent else 0


@dataclass
class Place:
    scope: Scope | None  # None for a step that is written out again at each use
    operand_scopes: list[Scope | None]  # where each operand is read; None for at each use
    is_named: bool = False
    deferred_in: Scope | None = None  # it is a function there, which is called at most once


class Placement:
    def __init__(self, steps: Steps) -> None:
        self.top = Scope()
        self.places: dict[Step, Place] = {}
        self.bodies: dict[Binder, Scope] = {steps.top: self.top}
        self.checked_in: dict[Step, list[Scope]] = {}
        self._weights: dict[Step, float] = {}
        for step in steps:
            own = _CHEAP + 1 if step.body else step.cost
            self._weights[step] = min(own + sum(map(self._weights.__getitem__, step.operands)), 1e9)
        self._uses: dict[Step, list[Scope]] = defaultdict(list)
        self._uses[steps.result].append(self.top)
        self._sure_functions: set[Step] = set()
        for step in reversed(steps):
            if step.op not in LEAVES:
                self._place(step)

    def _place(self, step: Step) -> None:
        uses = self._uses[step]
        if step.op == "check":  # made in each scope that needs it, unless one around has made it
            needing = dict.fromkeys(uses)
            uses = self.checked_in[step] = [s for s in needing if not _is_within(s, needing)]
        scope, deferred = (None, False) if step.op == "check" else self._scope_for(step, uses)
        if scope is None:
            self.places[step] = Place(None, [None] * len(step.operands))
            for operand in step.operands:
                self._uses[operand] += uses
            return
        inner = Scope(scope) if deferred else scope
        reads = self._operand_scopes(step, inner)
        for operand, read in zip(step.operands, reads, strict=True):
            squared = step.op == "power" and step.form.detail == 2
            self._uses[operand] += [read] * (1 + squared)
        named = uses != [scope]
        self.places[step] = Place(inner, [*reads], named, scope if deferred else None)

    def _scope_for(self, step: Step, uses: list[Scope]) -> tuple[Scope | None, bool]:
        latest = _common_ancestor(uses)
        if step.op in ("function", "edges"):
            return latest, False
        home = self.bodies[step.binder]
        if step.op == "remembered":
            return home, False
        cheap = self._weights[step] <= _CHEAP
        if latest.depth - home.depth > _DEEPEST and not cheap:
            return home, True
        outside = _outside_loops(latest, home)
        sure = _sure_scopes(uses)
        if outside in sure or (cheap and not step.fails):
            return outside, False
        if latest in sure and (cheap or outside is latest):
            return latest, False
        return (None, False) if cheap and _is_expression(step) else (outside, True)

    def _operand_scopes(self, step: Step, scope: Scope) -> list[Scope]:
        count = len(step.operands)
        if step.body:
            sure = step in self._sure_functions
            if step.op == "build":
                sure = step.form.operands[0].bounds.positive
            body = self.bodies[step.body] = Scope(scope, repeats=True, is_sure=sure)
            return [body if step.is_bound(k) else scope for k in range(count)]
        if step.op == "if":
            then, otherwise = Scope(scope), Scope(scope)
            then.twin, otherwise.twin = otherwise, then
            return [scope, then, otherwise]
        if step.op in ("and", "or"):
            return [scope, *[Scope(scope) for _ in range(count - 1)]]
        if step.op == "attempt":
            return [Scope(scope)]
        if step.op in ("measure", "root", "minimize") and step.form.detail.calls_surely:
            self._sure_functions.add(step.operands[0])
        return [scope] * count


def _is_expression(step: Step) -> bool:
    """It needs no statement of its own."""
    return step.op in _EXPRESSIONS


def _is_within(scope: Scope, others: Collection[Scope]) -> bool:
    while scope.parent:
        scope = scope.parent
        if scope in others:
            return True
    return False


def _common_ancestor(scopes: list[Scope]) -> Scope:
    common = scopes[0]
    for scope in scopes:
        while scope is not common:
            if scope.depth < common.depth:
                scope, common = common, scope
            assert scope.parent is not None
            scope = scope.parent
    return common


def _outside_loops(scope: Scope, home: Scope) -> Scope:
    """The scope around the outermost loop that lies between the two."""
    outside = scope
    while scope is not home:
        assert scope.parent is not None
        outside = scope.parent if scope.repeats else outside
        scope = scope.parent
    return outside


def _sure_scopes(uses: list[Scope]) -> set[Scope]:
    """The scopes that cannot run without reaching one of the uses."""
    sure: set[Scope] = set()
    for scope in uses:
        while scope not in sure:
            sure.add(scope)
            if scope.parent and (scope.is_sure or scope.twin in sure):
                scope = scope.parent
    return sure
