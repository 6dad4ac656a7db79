"""Functions of numbers and of arrays."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from dslc.check.arithmetic import defined
from dslc.check.clauses import qualified
from dslc.check.context import Context, gather
from dslc.check.shapes import is_whole, lookup, mapped, rank_name, same_shape
from dslc.check.signatures import positional
from dslc.check.sweeps import one_name_only, reduced_table
from dslc.check.values import Sort, Value
from dslc.check.wording import quote
from dslc.diagnostics import Span
from dslc.ir import arrays, functions, special
from dslc.ir.logic import at_most, both, either, less, negation
from dslc.ir.nodes import Const, Expr, Label, multiply
from dslc.model.operators import SWEEPS
from dslc.syntax import ast

Handler = Callable[[Context, ast.Call], Value]
_Scalar = Callable[[Expr], Expr]


def _is_share(x: Expr) -> Expr:
    return both(less(0, x), less(x, 1))


_TOTAL: dict[str, _Scalar] = {
    "abs": functions.absolute,
    "exp": functions.exp,
    "expm1": functions.expm1,
    "logistic": functions.logistic,
    "floor": functions.floor,
    "ceil": functions.ceil,
    "round": functions.nearest,
    "sin": functions.sin,
    "cos": functions.cos,
    "normal_cdf": special.normal_cdf,
}
# The function, where it is defined, and that in words.
_PARTIAL: dict[str, tuple[_Scalar, _Scalar, str]] = {
    "sqrt": (functions.sqrt, lambda x: at_most(0, x), "of at least 0"),
    "log": (functions.log, lambda x: less(0, x), "above 0"),
    "log1p": (functions.log1p, lambda x: less(-1, x), "above -1"),
    "logit": (functions.logit, _is_share, "between 0 and 1"),
    "normal_quantile": (special.normal_quantile, _is_share, "between 0 and 1"),
    "lgamma": (
        lambda x: special.lgamma(x),
        lambda x: either(less(0, x), negation(is_whole(x))),
        "above 0",
    ),
}


def _elementary(cx: Context, node: ast.Call) -> Value:
    name, (argument,) = node.function.id, positional(cx, node, "x")
    value = cx.number(argument)
    if name in _TOTAL:
        return defined(cx, mapped(cx, _TOTAL[name], [value], [node]), node.span)
    function, test, allowed = _PARTIAL[name]
    cx.require(
        "undefined",
        node.span,
        [value.expr],
        test,
        lambda x: f"`{name}` needs a number {allowed}, but gets {x}",
        "rule the case out in a declaration's set, or handle it with `if`",
    )
    return mapped(cx, function, [value], [node])


def has_for(node: ast.Expr) -> bool:
    return isinstance(node, ast.Qualified) and any(isinstance(c, ast.For) for c in node.clauses)


def _array(cx: Context, node: ast.Call, value: Value, span: Span) -> Value:
    if not value.shape:
        name = node.function.id
        averages = {"mean": "E(x)", "var": "Var(x)", "sd": "SD(x)", "median": "Quantile(x, 0.5)"}
        fix = f"pass an array, as in `{name}([a, b])`"
        fix = f"for a random quantity, write `{averages[name]}`" if name in averages else fix
        message = f"`{name}` needs an array, but {quote(span)} is a single value"
        raise cx.error("shape-mismatch", message, span, fix)
    return value


def _at_least(cx: Context, node: ast.Call, size: Expr, least: int) -> None:
    def message(size: Expr) -> str:
        return f"{quote(node.span)} is undefined for an array of length {size}"

    fix = f"make its size at least {least}, or handle the case with `if`"
    cx.require("undefined", node.span, [size], lambda n: at_most(least, n), message, fix)


_OF_ALL_ELEMENTS: dict[str, _Scalar] = {
    "sum": arrays.total,
    "prod": arrays.product_of,
    "min": arrays.least,
    "max": arrays.greatest,
    "all": arrays.all_of,
    "any": arrays.any_of,
}
# The function of a plain array, and the least size at which it is defined.
_OF_A_LIST: dict[str, tuple[_Scalar, int]] = {
    "median": (arrays.median, 1),
    "var": (arrays.sample_variance, 2),
    "sd": (lambda x: functions.sqrt(arrays.sample_variance(x)), 2),
    "argmin": (arrays.argmin, 1),
    "argmax": (arrays.argmax, 1),
}


def _reduction(cx: Context, node: ast.Call) -> Value:
    name = node.function.id
    if name in ("min", "max") and len(node.arguments) > 1 and not node.keywords:
        extreme = functions.minimum if name == "min" else functions.maximum
        return mapped(cx, extreme, gather(cx.number, node.arguments), node.arguments)
    (argument,) = positional(cx, node, "array")
    if isinstance(argument, ast.Qualified) and has_for(argument):
        one_name_only(cx, name, sum(isinstance(c, ast.For) for c in argument.clauses), node.span)
        if name in SWEEPS:
            return qualified(cx, argument, name)
        value = qualified(cx, argument, "array")
    else:
        value = cx.answer(argument)
    if value.is_table and name in SWEEPS:
        return reduced_table(cx, name, value, argument.span)
    value = _array(cx, node, cx.single(value, argument.span), argument.span)
    if name == "len":
        return Value(value.shape[0])
    if name in ("all", "any"):
        conditions = cx.truth(value, argument.span).expr
        return Value(arrays.of_all_elements(_OF_ALL_ELEMENTS[name], conditions), Sort.CONDITION)
    source = cx.numeric(value, argument.span).expr
    if name in _OF_ALL_ELEMENTS:
        return Value(arrays.of_all_elements(_OF_ALL_ELEMENTS[name], source))
    if name == "mean":
        _at_least(cx, node, size := multiply(*source.shape), 1)
        return Value(arrays.of_all_elements(arrays.total, source) / size)
    if len(source.shape) > 1:
        message = f"`{name}` needs a plain array, but {quote(argument.span)} is a matrix"
        raise cx.error("shape-mismatch", message, argument.span, "pick a row with `[i]`")
    function, least = _OF_A_LIST[name]
    _at_least(cx, node, source.shape[0], least)
    if name.startswith("arg") and (labels := value.axis(0)):
        pairs = [(Const(k), Label(label)) for k, label in enumerate(labels, 1)]
        return Value(lookup(function(source), pairs), Sort.LABEL, labels)
    return Value(function(source))


def _dot(cx: Context, node: ast.Call) -> Value:
    nodes = positional(cx, node, "a", "b")
    a, b = gather(lambda part: _array(cx, node, cx.number(part), part.span), nodes)

    def line(value: Value, axis: int) -> Value:
        """Stands for the size that is summed over."""
        return Value(arrays.tabulate(value.shape[axis], lambda i: i), axes=(value.axis(axis),))

    other = f"{'a row of ' * (rank_name(a.shape) == 'a matrix')}{quote(nodes[0].span)}"
    same_shape(cx, line(b, 0), nodes[1].span, line(a, len(a.shape) - 1), other)
    axes = (*map(a.axis, range(len(a.shape) - 1)), *b.axes[1:])
    return Value(_product(a.expr, b.expr), axes=axes)


def _product(a: Expr, b: Expr) -> Expr:
    at = arrays.element
    if len(a.shape) > 1:
        return arrays.tabulate(a.shape[0], lambda i: _product(at(a, i), b))
    if len(b.shape) > 1:
        column = partial(arrays.tabulate, b.shape[0])
        return arrays.tabulate(b.shape[1], lambda j: _product(a, column(lambda k: at(at(b, k), j))))
    return arrays.summation(a.shape[0], lambda k: at(a, k) * at(b, k))


FUNCTIONS: dict[str, Handler] = {
    **dict.fromkeys([*_TOTAL, *_PARTIAL], _elementary),
    **dict.fromkeys([*_OF_ALL_ELEMENTS, *_OF_A_LIST, "len", "mean"], _reduction),
    "dot": _dot,
}
