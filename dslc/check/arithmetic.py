"""Operators: arithmetic, comparisons and logic."""

from __future__ import annotations

import sys
from collections.abc import Callable
from itertools import pairwise

from dslc.check.context import Context, gather
from dslc.check.shapes import is_whole, limit_cases, mapped
from dslc.check.values import Sort, Value
from dslc.check.wording import listing, quote
from dslc.diagnostics import Span
from dslc.ir.arrays import elementwise
from dslc.ir.functions import power
from dslc.ir.interval import is_infinite
from dslc.ir.logic import at_most, both, either, equal, less, negation, unequal
from dslc.ir.nodes import INF, NEG_INF, UNDEFINED, Const, Expr, combine, product, terms_of
from dslc.ir.traverse import walk
from dslc.limits import MAX_EXPONENT
from dslc.syntax import ast

_COMPARISONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "==": equal,
    "!=": unequal,
    "<": less,
    "<=": at_most,
    ">": lambda a, b: less(b, a),
    ">=": lambda a, b: at_most(b, a),
}
_LARGEST, _SMALLEST = sys.float_info.max, 5e-324
_OVERFLOWED = 9.9e307  # bounds stop about here when a float overflows


def within_floats(cx: Context, expr: Expr, span: Span) -> None:
    """Refuses a number that no float can hold, before anything is computed from it."""
    sizes = [max(number, -number) for number, _ in terms_of(expr) if not is_infinite(number)]
    too_large = any(size > _LARGEST for size in sizes)
    if not expr.free and not isinstance(expr, Const):
        huge = expr.bounds.magnitude()
        if huge.low > _OVERFLOWED and huge.high > _LARGEST:
            too_large = not any(node in (INF, NEG_INF) for node in walk(expr))
    if too_large or any(size < _SMALLEST for size in sizes):
        extent = "large: the limit is 1.8e308" if too_large else "close to 0: the limit is 5e-324"
        fix = "change the units, or work with its logarithm"
        raise cx.error("number-out-of-range", f"this number is too {extent}", span, fix)


def defined(cx: Context, value: Value, span: Span) -> Value:
    if value.expr is UNDEFINED:
        fix = "look for a division by 0, `inf - inf`, or a root or logarithm of a negative number"
        raise cx.error("undefined", f"{quote(span)} is undefined", span, fix)
    within_floats(cx, value.expr, span)
    return value


def arithmetic(cx: Context, node: ast.Arithmetic) -> Value:
    values = gather(cx.number, node.operands)
    signs = [1, *[-1 if operator in "-/" else 1 for operator in node.operators]]
    if node.operators[0] in "+-":
        result = mapped(cx, lambda *xs: combine(zip(signs, xs, strict=True)), values, node.operands)
        return defined(cx, result, node.span)
    result = mapped(cx, lambda *xs: product(zip(xs, signs, strict=True)), values, node.operands)
    for sign, value, operand in zip(signs, values, node.operands, strict=True):
        if sign < 0 and not (isinstance(value.expr, Const) and value.expr.value):
            _require_divisor(cx, value.expr, operand.span)
    return defined(cx, result, node.span)


def _require_divisor(cx: Context, divisor: Expr, span: Span) -> None:
    message = f"division by zero: {quote(span)} is 0"
    fix = "rule the case out in a declaration's set, or handle it with `if`"
    cx.require("undefined", span, [divisor], lambda x: unequal(x, 0), lambda _: message, fix)


def negate(cx: Context, node: ast.Negate) -> Value:
    return mapped(cx, lambda x: -x, [cx.number(node.operand)], [node])


def raised(cx: Context, node: ast.Power) -> Value:
    nodes = (node.base, node.exponent)
    base, exponent = values = gather(cx.number, nodes)
    size = cx.known.fix(exponent.expr).bounds.magnitude().low
    if size > MAX_EXPONENT:
        message = f"this exponent is beyond the limit of {MAX_EXPONENT:.0e}"
        raise cx.error("too-large", message, node.exponent.span, "work with logarithms")
    result = mapped(cx, power, values, nodes)
    fixed = exponent.expr.value if isinstance(exponent.expr, Const) else None
    if not (isinstance(fixed, int) and fixed >= 0):
        cx.require(
            "undefined",
            node.span,
            (base.expr, exponent.expr),
            lambda x, y: both(
                either(at_most(0, x), is_whole(y)), either(unequal(x, 0), at_most(0, y))
            ),
            lambda x, y: f"{quote(node.span)} is undefined: it raises {x} to the power {y}",
            "a negative number needs a whole exponent, and 0 one that is not negative",
        )
    return defined(cx, result, node.span)


def compare(cx: Context, node: ast.Compare) -> Value:
    values = gather(cx.datum, node.operands)
    sides = pairwise(zip(values, node.operands, strict=True))
    for operator, ((a, left), (b, right)) in zip(node.operators, sides, strict=True):
        comparable(cx, a, left.span, b, right.span)
        if a.sort is Sort.LABEL and operator not in ("==", "!="):
            fix = "compare labels with `==` or `!=`, or give each a number with `match`"
            raise cx.error("type-mismatch", "labels have no order", node.span, fix)

    def chain(*xs: Expr) -> Expr:
        pairs = zip(node.operators, pairwise(xs), strict=True)
        return both(*[_COMPARISONS[operator](*pair) for operator, pair in pairs])

    return mapped(cx, chain, values, node.operands, Sort.CONDITION)


def comparable(cx: Context, a: Value, left: Span, b: Value, right: Span) -> None:
    if a.sort.is_numeric and b.sort.is_numeric:
        return
    labelled, place = (a, left) if len(a.labels) >= len(b.labels) else (b, right)
    fix = f"{quote(place)} can be {listing(labelled.labels, 'or')}"
    if a.sort is not b.sort:
        message = f"{quote(left)} is {a.sort.value}, but {quote(right)} is {b.sort.value}"
        raise cx.error("type-mismatch", message, right, fix)
    if set(a.labels).isdisjoint(b.labels) and (a.expr.free or b.expr.free):
        raise cx.error("wrong-label", f"{quote(left)} is never {quote(right)}", right, fix)


def logical(cx: Context, node: ast.Logical) -> Value:
    limit_cases(cx, len(node.operands), node.span)
    is_and = node.operator == "and"
    earlier: list[Expr] = []

    def operand(part: ast.Expr) -> Value:
        with cx.assuming(earlier):
            value = cx.condition(part)
        earlier.append(value.expr if is_and else elementwise(negation, value.expr))
        return value

    values = gather(operand, node.operands)
    return mapped(cx, both if is_and else either, values, node.operands, Sort.CONDITION)


def inverted(cx: Context, node: ast.Not) -> Value:
    return mapped(cx, negation, [cx.condition(node.operand)], [node], Sort.CONDITION)
