"""The computation as steps. A node is one step for each binder that gives its variables meaning."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from dslc.diagnostics import SolveError
from dslc.emit.facts import Hazards, inherited, own_hazards
from dslc.emit.lowering import Form, Kernel, Lowering, is_multiple, unguarded
from dslc.ir.interval import to_float
from dslc.ir.logic import at_most
from dslc.ir.nodes import ONE, Call, Const, Expr, Lambda, Symbol
from dslc.limits import MAX_WORK

LEAVES = ("symbol", "literal", "constant")

# Rough figures, which only choose between ways of computing the same thing.
_UNKNOWN_LENGTH = 100
_EVALUATIONS = {"measure": 150, "average": 100, "root": 15, "minimize": 60, "remembered": 150}
_ELEMENTARY = frozenset({"exp", "log", "log1p", "expm1", "abs", "min", "max", "logistic", "xlogy"})
_SPECIAL_COST = 30
_KERNEL_COST = 15  # of the kernel's own work, at each point


@dataclass(eq=False)
class Binder:
    """The whole function, a loop, or a function that a kernel calls."""

    owner: Step | None = None
    variables: dict[Symbol, Binder] = field(default_factory=dict)
    level: int = 0
    runs: float = 1  # about how often its body is evaluated
    width: float = 1  # about how many of those a vector program holds at once, for each row


@dataclass(eq=False)
class Step:
    expr: Expr
    form: Form
    binder: Binder  # the innermost one whose variable it reads
    operands: list[Step] = field(default_factory=list)
    body: Binder | None = None  # the one that it opens
    fails: bool = False
    nan: bool = False

    @property
    def op(self) -> str:
        return self.form.op

    @property
    def rank(self) -> int:
        return len(self.expr.shape)

    @property
    def cost(self) -> float:
        """Of one evaluation without its operands, in simple operations."""
        if self.op in LEAVES:
            return 0
        if self.op == "call":
            return 2 if self.form.detail in _ELEMENTARY else _SPECIAL_COST
        if self.op == "reduce":
            return likely_length(self.operands[0].expr.shape[0])
        return _EVALUATIONS.get(self.op, 0) * _KERNEL_COST or max(len(self.operands) - 1, 1)

    @property
    def is_kernel(self) -> bool:
        return isinstance(self.form.detail, Kernel)

    def is_bound(self, position: int) -> bool:
        """Whether that operand lies under this step's own variable."""
        return self.body is not None and (self.op != "build" or position > 0)

    @property
    def loop(self) -> Step | None:
        """The `build` whose position this step is."""
        owner = self.binder.owner
        return owner if self.op == "symbol" and owner and owner.op == "build" else None


def check_work(work: float) -> None:
    if work > MAX_WORK:
        message = f"this takes at least {work:.0e} operations; the limit is {MAX_WORK:.0e}"
        raise SolveError("too-large", message)


def likely_length(size: Expr) -> float:
    if isinstance(size, Const):
        return max(to_float(size.value), 0)
    high = to_float(size.bounds.high)
    if size.free:
        return max(to_float(size.bounds.low), min(high, 10 * _UNKNOWN_LENGTH) / 2, 1)
    return max(high, 0) if math.isfinite(high) else _UNKNOWN_LENGTH


class Steps:
    """Every step of an expression, operands first, so the last is the result."""

    def __init__(self, expr: Expr, lowering: Lowering) -> None:
        self.lowering, self.top = lowering, Binder()
        self._known: dict[tuple[Expr, Binder], Step] = {}
        self._order: list[Step] = []
        root = self._new(expr, self.top, None)
        pending = [root]
        while pending:
            step = pending[-1]
            position = len(step.operands)
            if position == len(step.form.operands):
                self._finish(pending.pop())
                continue
            operand, is_new = self._operand(step, position)
            step.operands.append(operand)
            pending += [operand] * is_new
        self.result = root

    def __iter__(self) -> Iterator[Step]:
        return iter(self._order)

    def __reversed__(self) -> Iterator[Step]:
        return reversed(self._order)

    def insert_before(self, user: Step, *steps: Step) -> None:
        position = self._order.index(user)
        self._order[position:position] = steps

    @property
    def work(self) -> float:
        """About how many simple operations one evaluation takes."""
        return sum(step.cost * step.binder.runs for step in self)

    @property
    def width(self) -> float:
        return max(step.binder.width for step in self)

    @property
    def is_numerical(self) -> bool:
        return any(step.is_kernel for step in self)

    @property
    def closed_measures(self) -> list[Expr]:
        """Those that it uses. They can be built beforehand."""
        found = [step for step in self if step.op == "measure" and not step.expr.free]
        return [step.expr for step in found if step is not self.result]

    def _operand(self, user: Step, position: int) -> tuple[Step, bool]:
        expr = user.form.operands[position]
        outer = user.body if user.body and user.is_bound(position) else user.binder
        if isinstance(expr, Lambda) or (isinstance(expr, Call) and expr.op.name == "edges"):
            return self._new(expr, outer, user), True  # a function stays with its kernel
        binders = [outer.variables.get(symbol, self.top) for symbol in expr.free]
        key = expr, max(binders, key=lambda binder: binder.level, default=self.top)
        is_new = key not in self._known
        if is_new:
            self._known[key] = self._new(*key, user)
        return self._known[key], is_new

    def _new(self, expr: Expr, binder: Binder, user: Step | None) -> Step:
        step = Step(expr, self.lowering.form(expr), binder)
        if step.form.variable is not None:
            if step.op == "build":
                runs = _likely_runs(step.form.operands[0], binder)
                width = binder.width * runs
            else:
                assert user is not None
                runs, width = _evaluations(user, step.form.variable), 1
            step.body = Binder(
                step, {**binder.variables}, binder.level + 1, binder.runs * runs, width
            )
            step.body.variables[step.form.variable] = step.body
            check_work(step.body.runs)
        return step

    def _finish(self, step: Step) -> None:
        if step.op == "element" and (loop := step.operands[1].loop):
            inside = at_most(loop.form.operands[0], step.operands[0].expr.shape[0]) is ONE
            step.form = step.form._replace(detail=inside)
        step.nan, step.fails = self._hazards(step)
        self._order.append(step)

    def _hazards(self, step: Step) -> Hazards:
        """Sharper than the expression's own, since constants are folded and loops known."""
        op, detail, operands = step.form.op, step.form.detail, step.operands
        if op in ("literal", "constant", "symbol"):
            nan = _holds_nan(detail) if op != "symbol" else self.lowering.facts[step.expr].nan
            return Hazards(nan, nan)
        if op == "is_missing":
            return Hazards(False, self.lowering.facts[step.expr].fails)
        (expr,) = unguarded.match(step.expr) or [step.expr]
        own = own_hazards(expr.args[0] if op == "product" and is_multiple(expr) else expr)
        if op in ("element", "fail", "check"):
            own = Hazards(False, op != "element" or not detail)
        return inherited(step.expr, own, [Hazards(o.nan, o.fails) for o in operands])


def _holds_nan(value: object) -> bool:
    return any(map(_holds_nan, value)) if isinstance(value, list) else value != value


def _likely_runs(size: Expr, binder: Binder) -> float:
    """A loop up to the position of another is taken to be as long as that one."""
    owners = [binder.variables[symbol].owner for symbol in size.free if symbol in binder.variables]
    outer = [owner.form.operands[0] for owner in owners if owner and owner.op == "build"]
    return max(map(likely_length, [size, *outer]))


def _evaluations(kernel: Step, variable: Symbol) -> float:
    usual = _EVALUATIONS[kernel.op]
    if not kernel.form.detail.integer:
        return usual
    return min(to_float(variable.bounds.high - variable.bounds.low) + 1, 2 * usual)
