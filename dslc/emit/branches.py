"""Lets vector code compute a costly branch of an `if` only in the rows that choose it."""

from __future__ import annotations

from collections import Counter

from dslc.emit.lowering import Form
from dslc.emit.steps import LEAVES, Binder, Step, Steps

_DEEPEST = 8  # binders inside each other; further in, both branches are computed


def with_lazy_branches(original: Steps) -> Steps:
    """Turns each such branch into a function, which an `on_rows` step calls as a kernel would."""
    if not any(_is_costly(step, original) for step in original):
        return original
    steps = Steps(original.result.expr, original.lowering)
    uses = Counter(operand for step in steps for operand in step.operands)
    for choice in [step for step in reversed(steps) if step.op == "if" and not step.rank]:
        for side in (1, 2) if choice.binder.level < _DEEPEST else ():
            own = _own_steps(choice.operands[side], choice.binder, uses)
            if any(_is_costly(step, steps) for step in own):
                _enclose(choice, side, own, steps)
    return steps


def _is_costly(step: Step, steps: Steps) -> bool:
    """A kernel, or a loop whose length may be anything in a row that does not need it."""
    if step.op == "build":
        return not step.operands[0].expr.free <= steps.lowering.sizes
    return step.is_kernel and step.op != "log_mass"


def _own_steps(branch: Step, binder: Binder, uses: Counter[Step]) -> list[Step]:
    """The steps that nothing outside the branch needs."""
    own, reached, pending = [], Counter[Step](), [branch]
    while pending:
        step = pending.pop()
        reached[step] += 1
        if reached[step] == uses[step] and _can_move(step, binder):
            own.append(step)
            pending += step.operands
    return own


def _can_move(step: Step, binder: Binder) -> bool:
    follows_loop = step.op == "element" and step.operands[1].loop and step.binder is binder
    is_closed_measure = step.op == "measure" and not step.expr.free
    stays = step.op in LEAVES or follows_loop or is_closed_measure
    return not stays and _is_inside(step.binder, binder)


def _is_inside(inner: Binder, outer: Binder) -> bool:
    while inner is not outer and inner.owner:
        inner = inner.owner.binder
    return inner is outer


def _enclose(choice: Step, side: int, own: list[Step], steps: Steps) -> None:
    outer, branch = choice.binder, choice.operands[side]
    function = Step(branch.expr, Form("function"), outer, [branch])
    function.body = Binder(function, outer.variables, outer.level + 1, outer.runs)
    for step in own:
        if step.binder is outer:
            step.binder = function.body
    operands = [choice.operands[0], function]
    chosen = Step(
        branch.expr, Form("on_rows", detail=2 - side), outer, operands, fails=branch.fails
    )
    choice.operands[side] = chosen
    steps.insert_before(choice, function, chosen)
