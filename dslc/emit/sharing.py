"""Saves scalar code from building a measure again, or from scratch.

A measure whose share of another is taken becomes a part of that one. A measure that several
functions build for their own variable, as the levels of a nested integral do, is remembered.
"""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Container

from dslc.emit.lowering import Form, Kernel
from dslc.emit.steps import Step, Steps
from dslc.ir import numerics
from dslc.ir.nodes import Add, Expr, Kind, Lambda, Op, Symbol
from dslc.ir.traverse import walk

_afresh = Op("afresh", kind=Kind.OTHER)  # a measure, where it is built
_remembered = Op("remembered", kind=Kind.OTHER)  # a function that keeps the measures it gives


def with_shared_measures(steps: Steps) -> Steps:
    if not steps.is_numerical:
        return steps
    forms = _parts(steps.result.expr)
    for function, users in _repeated(steps, forms).items():
        (built,) = function.body.args
        remembered = _remembered.unsimplified(function)
        forms |= _parts(built)
        forms[function.body] = steps.lowering.form(built)
        forms[remembered] = Form("remembered", (function,), Kernel(False, False))
        for user in users:
            forms.setdefault(user.expr, Form("recall", (remembered, _variable(user))))
    if not forms:
        return steps
    lowering = copy.copy(steps.lowering)
    lowering.chosen = forms
    return Steps(steps.result.expr, lowering)


def _variable(step: Step) -> Symbol:
    assert step.binder.owner and step.binder.owner.form.variable
    return step.binder.owner.form.variable


def _repeated(steps: Steps, parts: Container[Expr]) -> dict[Lambda, list[Step]]:
    """The measures that more than one function builds, as functions of their variable."""
    users: dict[Lambda, list[Step]] = defaultdict(list)
    for step in steps:
        owner = step.binder.owner
        if step.op == "measure" and owner and owner.op != "build" and step.expr not in parts:
            users[Lambda(_variable(step), _afresh.unsimplified(step.expr))].append(step)
    return {function: found for function, found in users.items() if len(found) > 1}


def _parts(root: Expr) -> dict[Expr, Form]:
    """From each `log_mass(part) - log_mass(whole)`, which needs the whole in any case."""
    forms = {}
    for node in (node for node in walk(root) if isinstance(node, Add)):
        measures = [of[0] for term in node.args if (of := numerics.log_mass.match(term))]
        for part in measures:
            for whole in measures:
                if _is_part(part, whole):
                    forms[part] = Form("part", (whole, *part.args[1:3]), Kernel(False, False))
    return forms


def _is_part(part: Expr, whole: Expr) -> bool:
    if part is whole or not (numerics.measure.match(part) and numerics.measure.match(whole)):
        return False
    weight, low, high, landmarks = whole.args
    assert isinstance(weight, Lambda)
    same = part.args[0] is weight and part.args[3] is landmarks
    # The part has to vary where the whole does not, so neither is ever a part of the other.
    varies = (low.free | high.free) < (part.args[1].free | part.args[2].free)
    return same and varies and weight.variable.kind is Kind.REAL
