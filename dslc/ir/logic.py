"""Conditions and choices. A condition is 0 or 1, so it also takes part in arithmetic."""

from __future__ import annotations

from collections.abc import Callable

from dslc.ir.interval import UNIT, Interval
from dslc.ir.nodes import (
    FALSE,
    TRUE,
    UNDEFINED,
    Const,
    Expr,
    Kind,
    Label,
    Op,
    Operand,
    Symbol,
    lift,
)


def _condition(name: str, simplify: Callable[..., Expr | None]) -> Op:
    def unless_undefined(*args: Expr) -> Expr | None:
        return UNDEFINED if UNDEFINED in args else simplify(*args)

    return Op(name, simplify=unless_undefined, bounds=lambda *_: UNIT, kind=Kind.INTEGER)


def is_literal(expr: Expr) -> bool:
    return isinstance(expr, Const | Label)


def is_choice_of_literals(expr: Expr) -> bool:
    branches = where.match(expr)
    return branches is not None and all(
        is_literal(branch) or is_choice_of_literals(branch) for branch in branches[1:]
    )


def _into_choice(op: Op, a: Expr, b: Expr) -> Expr | None:
    """Turns `(if c then accept else reject) == accept` into `c`."""
    if is_literal(b) and is_choice_of_literals(a):
        return where(a.args[0], op(a.args[1], b), op(a.args[2], b))
    if is_literal(a) and is_choice_of_literals(b):
        return where(b.args[0], op(a, b.args[1]), op(a, b.args[2]))
    return None


def _surely_less(a: Expr, b: Expr, *, strictly: bool) -> bool:
    high, low = a.bounds.high, b.bounds.low
    if high < low or (high == low and (not strictly or a.bounds.high_open or b.bounds.low_open)):
        return True
    if a is b:
        return not strictly
    if a.free.isdisjoint(b.free) or not (a.bounds.finite and b.bounds.finite):
        return False
    gap = (b - a).bounds
    return gap.positive if strictly else gap.nonnegative


def _order(op: Op, a: Expr, b: Expr, *, strictly: bool) -> Expr | None:
    if _surely_less(a, b, strictly=strictly):
        return TRUE
    return FALSE if _surely_less(b, a, strictly=not strictly) else _into_choice(op, a, b)


def _equal(a: Expr, b: Expr) -> Expr | None:
    if a is b:
        return TRUE
    if is_literal(a) and not is_literal(b):
        return equal(b, a)
    if Kind.LABEL in (a.kind, b.kind):
        absent = isinstance(a, Symbol) and isinstance(b, Label) and b.name not in a.labels
        return FALSE if absent or is_literal(a) else _into_choice(equal, a, b)
    if _surely_less(a, b, strictly=True) or _surely_less(b, a, strictly=True):
        return FALSE
    if isinstance(b, Const):
        if isinstance(a, Const) or (a.kind is Kind.INTEGER and b.kind is not Kind.INTEGER):
            return Const(int(isinstance(a, Const) and a.value == b.value))
        if a.is_condition:
            return a if b is TRUE else negation(a)
    return _into_choice(equal, a, b)


def _negation(a: Expr) -> Expr | None:
    if isinstance(a, Const):
        return FALSE if a.value else TRUE
    if args := negation.match(a):
        return args[0]
    if args := less.match(a):
        return at_most(args[1], args[0])
    if args := at_most.match(a):
        return less(args[1], args[0])
    return None


def _connective(op: Op, neutral: Const, args: tuple[Expr, ...]) -> Expr:
    """`and` or `or`. The order is kept: an earlier condition may guard a later one."""
    parts = dict.fromkeys(part for arg in args for part in op.match(arg) or [arg])
    parts.pop(neutral, None)
    for part in parts:
        if isinstance(part, Const):
            return part
    if any(negation(part) in parts for part in parts):
        return negation(neutral)
    return op.unsimplified(*parts) if len(parts) > 1 else next(iter(parts), neutral)


def _where(condition: Expr, then: Expr, otherwise: Expr) -> Expr | None:
    if condition is UNDEFINED:
        return None if then.shape else UNDEFINED
    if isinstance(condition, Const):
        return then if condition.value else otherwise
    if then is otherwise:
        return then
    if args := negation.match(condition):
        return where(args[0], otherwise, then)
    for side, branch in enumerate((then, otherwise), 1):
        if (args := where.match(branch)) and args[0] is condition:
            return where(condition, *((args[1], otherwise) if side == 1 else (then, args[2])))
    if then.shape or not (then.is_condition and otherwise.is_condition):
        return None
    if isinstance(then, Const):
        return either(condition, otherwise) if then.value else both(negation(condition), otherwise)
    if isinstance(otherwise, Const):
        return either(negation(condition), then) if otherwise.value else both(condition, then)
    return None


less: Op = _condition("<", lambda a, b: _order(less, a, b, strictly=True))
at_most: Op = _condition("<=", lambda a, b: _order(at_most, a, b, strictly=False))
equal: Op = _condition("==", _equal)
negation: Op = _condition("not", _negation)
both: Op = Op(
    "and", simplify=lambda *a: _connective(both, TRUE, a), bounds=lambda *_: UNIT, kind=Kind.INTEGER
)
either: Op = Op(
    "or",
    simplify=lambda *a: _connective(either, FALSE, a),
    bounds=lambda *_: UNIT,
    kind=Kind.INTEGER,
)

# `if`: only the chosen branch has to be defined. Branches may be arrays or distributions.
where: Op = Op(
    "if",
    simplify=_where,
    bounds=lambda _, a, b: Interval.hull([a.bounds, b.bounds]),
    kind=lambda _, a, b: max(a.kind, b.kind),
    shape=lambda _, a, b: a.shape,
)


def _failure(name: str) -> Op:
    return Op(
        name,
        simplify=lambda condition, value, _: value if condition is TRUE else None,
        bounds=lambda _, value, __: value.bounds,
        kind=lambda _, value, __: value.kind,
        shape=lambda _, value, __: value.shape,
    )


# `require(condition, value, Label(code))` is `value`, and a `ValueError` unless the condition
# holds. The condition is evaluated first. The codes are those of `FAILURES`.
require = _failure("require")

FAILURES = {
    "impossible-data": "the model calls these data impossible",
    "impossible-event": "the event that is given has probability 0",
    "improper-posterior": "the posterior is not a proper distribution",
    "infinite-risk": "every action has infinite posterior risk",
    "no-best-action": "no action attains the least risk",
    "undefined-average": "this average does not exist",
    "outside-actions": "the rule's result is outside the action space",
    "empty-search": "no value passes the `where`",
    "index-out-of-range": "an index is outside its array",
}


def required(condition: Expr, value: Operand, code: str) -> Expr:
    return require(condition, value, Label(code))


def unequal(a: Operand, b: Operand) -> Expr:
    return negation(equal(a, b))


def between(low: Operand, value: Operand, high: Operand) -> Expr:
    return both(at_most(low, value), at_most(value, high))


def cases(*branches: tuple[Expr, Operand], otherwise: Operand) -> Expr:
    """The value of the first (condition, value) pair whose condition holds."""
    result = lift(otherwise)
    for condition, value in reversed(branches):
        result = where(condition, value, result)
    return result
