"""Distributions as they are written. What each takes comes from its declaration."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from dslc import distributions as families
from dslc.check.averages import require_level
from dslc.check.choices import by_row
from dslc.check.columns import file_column
from dslc.check.context import Context, both_of, gather
from dslc.check.functions import Handler
from dslc.check.sets import listed
from dslc.check.shapes import common_axes, common_type, mapped, rank_name, same_size
from dslc.check.signatures import all_present, by_name, positional
from dslc.check.values import Sort, Value
from dslc.check.wording import quote
from dslc.diagnostics import Span
from dslc.distributions.family import PROBABILITY, Argument, Family, Range, Spelling
from dslc.distributions.vectors import SUM_SLACK
from dslc.ir import arrays
from dslc.ir.functions import absolute
from dslc.ir.logic import at_most, less
from dslc.ir.nodes import INF, NEG_INF, ONE, ZERO, Const, Expr, Label
from dslc.model import operators
from dslc.syntax import ast

WITHOUT_ARGUMENTS = ("Flat", "Jeffreys")
PRIORS_ONLY = (*WITHOUT_ARGUMENTS, "Density", "Draws")


def law(cx: Context, node: ast.Expr) -> Value:
    value = cx.value(node)
    if value.sort is not Sort.LAW:
        raise cx.mismatch(value, node.span, Sort.LAW.value)
    return value


def _usage(name: str, spelling: Spelling) -> str:
    return f"`{name}({', '.join(a.name + ' = ...' * a.named for a in spelling.arguments)})`"


def _spelling(cx: Context, node: ast.Call, family: type[Family]) -> tuple[Spelling, list[ast.Expr]]:
    name, keys = node.function.id, {keyword.name.id for keyword in node.keywords}
    usage = " or ".join(_usage(name, spelling) for spelling in family.spellings)
    spelling = max(family.spellings, key=lambda s: sum(a.name in keys for a in s.arguments))
    free = [a.name for a in spelling.arguments if not a.named]
    if len(free) < len(node.arguments) <= len(spelling.arguments) - len(keys):
        message = f"tools disagree on the arguments of `{name}`, so they must be named"
        raise cx.error("ambiguous-argument", message, node.span, f"write {usage}")
    found = by_name(cx, node, free, [a.name for a in spelling.arguments if a.named], usage)
    all_present(cx, node, found, [a.name for a in spelling.arguments], usage)
    return spelling, [found[a.name] for a in spelling.arguments]


def _require_range(cx: Context, value: Expr, span: Span, allowed: Range, what: str) -> None:
    cx.require(
        "argument-range",
        span,
        [value],
        allowed.holds,
        lambda x: (
            f"{what} must be {allowed.words}, but {quote(span)} can be {x}"
            if value.free
            else f"{what} must be {allowed.words}, not {x}"
        ),
        "narrow the sets of the names in it, or transform it, as with `exp` or `logistic`",
    )


def _argument(cx: Context, name: str, argument: Argument, node: ast.Expr) -> Value:
    value = cx.datum(node) if name == "Point" else cx.number(node)
    if argument.rank and len(value.shape) not in (argument.rank, argument.rank + 1):
        wanted = rank_name((ONE,) * argument.rank)
        message = f"`{argument.name}` of `{name}` must be {wanted}, but {quote(node.span)} is {rank_name(value.shape)}"
        raise cx.error("shape-mismatch", message, node.span, "write an array as `[a, b]`")
    if name != "Point":
        _require_range(cx, value.expr, node.span, argument.range, f"`{argument.name}` of `{name}`")
    return value


def _by_rows(function: Callable[..., Expr], ranks: Sequence[int], *operands: Expr) -> Expr:
    """`elementwise`, where an operand of rank 1 or 2 is taken a vector or a matrix at a time."""
    outer = [
        operand for operand, rank in zip(operands, ranks, strict=True) if len(operand.shape) > rank
    ]
    if not outer:
        return function(*operands)
    return arrays.tabulate(
        outer[0].shape[0],
        lambda i: _by_rows(
            function, ranks, *[arrays.element(o, i) if o in outer else o for o in operands]
        ),
    )


def _family(cx: Context, node: ast.Call) -> Value:
    name = node.function.id
    family = families.FAMILIES[name]
    spelling, nodes = _spelling(cx, node, family)
    values = gather(
        lambda pair: _argument(cx, name, *pair), zip(spelling.arguments, nodes, strict=True)
    )
    ranks, exprs = [a.rank for a in spelling.arguments], [value.expr for value in values]
    axes = () if any(ranks) else common_axes(cx, values, [part.span for part in nodes])
    lengths = [
        (size, part)
        for v, r, part in zip(values, ranks, nodes, strict=True)
        if r
        for size in v.shape[-r:]
    ]
    for size, part in lengths[1:]:
        same_size(cx, size, lengths[0][0], part.span, quote(lengths[0][1].span))

    def built(*args: Expr) -> Expr:
        return family.written(spelling, *args).node

    with cx.located(node.span):
        for relation in family.relations:
            holds = _by_rows(lambda *args, r=relation: r.holds(*built(*args).args), ranks, *exprs)  # type: ignore[misc]
            code = "not-normalized" if "sum to 1" in relation.words else "argument-range"
            message = f"in `{name}`, {relation.words}"
            cx.require(
                code,
                node.span,
                [holds],
                lambda x: x,
                lambda _, m=message: m,
                "correct the arguments",
            )  # type: ignore[misc]
    labels = values[0].labels if name == "Point" else ()
    if family is families.Categorical:
        labels = values[0].axis(len(values[0].shape) - 1) or (
            cx.target.symbol.labels if cx.target else ()
        )
        if labels:
            same_size(cx, lengths[0][0], Const(len(labels)), nodes[0].span, "the set of labels")
            keys = arrays.array(*map(Label, labels))
            return Value(
                _by_rows(lambda p: families.Masses(keys, p).node, ranks, *exprs), Sort.LAW, labels
            )
    vector = lengths[0][0] if issubclass(family, families.Vector) else None
    return Value(_by_rows(built, ranks, *exprs), Sort.LAW, labels, axes, vector)


def _require_shares(cx: Context, shares: Expr, span: Span, what: str) -> None:
    cx.require(
        "not-normalized",
        span,
        [shares],
        lambda total: at_most(absolute(total - 1), SUM_SLACK),
        lambda total: f"these {what} add up to {total}, not 1",
        "correct them, or write the last as 1 minus the others",
    )


def _masses(cx: Context, keys: Sequence[ast.Expr], cells: Sequence[ast.Expr], span: Span) -> Value:
    members, values = both_of(
        lambda: listed(cx, tuple(keys), span), lambda: gather(cx.number, cells)
    )
    for value, cell in zip(values, cells, strict=True):
        _require_range(cx, value.expr, cell.span, PROBABILITY, "each entry")
    total = mapped(cx, lambda *xs: arrays.total(arrays.array(*xs)), values, cells)
    _require_shares(cx, total.expr, span, "probabilities")
    support = arrays.array(*members.domain.values or ())
    result = mapped(
        cx, lambda *xs: families.Masses(support, arrays.array(*xs)).node, values, cells, Sort.LAW
    )
    return result._replace(labels=members.labels)


def masses(cx: Context, node: ast.Masses) -> Value:
    return _masses(cx, [e.key for e in node.entries], [e.value for e in node.entries], node.span)


def table(cx: Context, node: ast.Table) -> Value:
    """After `~`: the heads are the variable's values, and each row holds their probabilities."""
    heads = [head for head in node.heads if not isinstance(head, ast.Else)]
    if len(heads) < len(node.heads):
        message = "in a table of probabilities, each column head is one value"
        raise cx.error(
            "type-mismatch", message, node.heads[-1].span, "write the value instead of `else`"
        )
    listed(cx, tuple(heads), node.span)
    return by_row(cx, node, lambda row: _masses(cx, heads, row.cells, row.span))


def _component(cx: Context, node: ast.Expr, within: str) -> Value:
    """A distribution that another is built from."""
    value = law(cx, node)
    for part in ast.walk(node):
        if (
            isinstance(part, ast.Name)
            and part.id in PRIORS_ONLY
            and part.id not in cx.names.declared
        ):
            message = f"`{part.id}` is not a normalized distribution, so `{within}` cannot take it"
            raise cx.error(
                "improper-component", message, part.span, "use a proper distribution here"
            )
    if value.vector:
        message = f"`{within}` takes distributions of single values"
        raise cx.error("shape-mismatch", message, node.span, "build the array from single values")
    return value


def _listed_items(cx: Context, source: Expr) -> list[Expr]:
    size = cx.known.fix(source.shape[0])
    count = int(size.value) if isinstance(size, Const) else 0
    return [arrays.element(source, k) for k in range(1, count + 1)]


def _mixture(cx: Context, node: ast.Call) -> Value:
    usage = "`Mixture([0.5, 0.5], [Normal(0, 1), Normal(3, 1)])`"
    found = by_name(cx, node, ["weights", "components"], [], usage)
    all_present(cx, node, found, ["weights", "components"], usage)
    listing, span = found["components"], found["weights"].span
    nodes = listing.items if isinstance(listing, ast.Array) else (listing,)
    weights, parts = both_of(
        lambda: cx.number(found["weights"]),
        lambda: gather(lambda part: _component(cx, part, "Mixture"), nodes),
    )
    if not isinstance(listing, ast.Array) and parts[0].shape:
        parts = [parts[0].holding(item) for item in _listed_items(cx, parts[0].expr)]
        nodes = (listing,) * len(parts)
    if len(weights.shape) != 1 or not parts:
        raise cx.error(
            "shape-mismatch",
            "`Mixture` takes an array of weights and one of distributions",
            node.span,
            f"write {usage}",
        )
    same_size(cx, weights.shape[0], Const(len(parts)), span, "the list of components")
    _require_range(cx, weights.expr, span, PROBABILITY, "each weight")
    _require_shares(cx, arrays.total(weights.expr), span, "weights")
    kind = common_type(cx, parts, [part.span for part in nodes])
    result = mapped(
        cx, lambda *xs: families.Mixture(weights.expr, *xs).node, parts, nodes, Sort.LAW
    )
    return result._replace(labels=kind.labels)


def _of_numbers(cx: Context, node: ast.Expr, within: str) -> Value:
    value = _component(cx, node, within)
    if value.labels:
        raise cx.error(
            "type-mismatch",
            f"`{within}` needs a distribution of numbers",
            node.span,
            "labels have no order",
        )
    return value


def _shifted(cx: Context, node: ast.Call) -> Value:
    found = by_name(cx, node, ["dist", "by"], [], "`Shifted(DIST, by)`")
    all_present(cx, node, found, ["dist", "by"], "`Shifted(DIST, by)`")
    values = both_of(
        lambda: _of_numbers(cx, found["dist"], "Shifted"), lambda: cx.number(found["by"])
    )
    return mapped(cx, families.Shifted.op, values, [found["dist"], found["by"]], Sort.LAW)


def _censored(cx: Context, node: ast.Call) -> Value:
    usage = "`Censored(DIST, lower = ..., upper = ...)` or `Censored(DIST, right = flag)`"
    found = by_name(cx, node, ["dist"], ["lower", "upper", "right"], usage)
    all_present(cx, node, found, ["dist"], usage)
    if len(found) == 1:
        raise cx.error(
            "arguments", "`Censored` needs a bound or a flag", node.span, f"write {usage}"
        )
    readers = {
        "lower": (cx.number, NEG_INF),
        "upper": (cx.number, INF),
        "right": (cx.condition, ZERO),
    }
    base, rest = both_of(
        lambda: _of_numbers(cx, found["dist"], "Censored"),
        lambda: gather(
            lambda key: readers[key][0](found[key]) if key in found else Value(readers[key][1]),
            readers,
        ),
    )
    message = "in `Censored`, `lower` must be below `upper`"
    cx.require(
        "argument-range",
        node.span,
        [v.expr for v in rest[:2]],
        less,
        lambda *_: message,
        "swap them",
    )
    nodes = [found.get(key, node) for key in ("dist", *readers)]
    return mapped(cx, families.Censored.op, [base, *rest], nodes, Sort.LAW)


def _draws(cx: Context, node: ast.Call) -> Value:
    column = cx.numeric(file_column(cx, node), node.span)
    assert isinstance(node.arguments[0], ast.String)
    draws = families.Draws(Label(node.arguments[0].value), column.expr)
    return Value(draws.node, Sort.LAW, place=column.place)


def _evaluated(cx: Context, node: ast.Call) -> Value:
    name = node.function.id
    nodes = positional(cx, node, "DIST", "q" if name == "quantile" else "x")
    read = partial(_component if name == "pdf" else _of_numbers, cx, nodes[0], name)
    values = both_of(read, lambda: (cx.datum if name == "pdf" else cx.number)(nodes[1]))
    if (values[1].sort is Sort.LABEL) != bool(values[0].labels):
        raise cx.mismatch(values[1], nodes[1].span, "a label" if values[0].labels else "a number")
    if name == "quantile":
        require_level(cx, values[1].expr, nodes[1].span)
    op = {"pdf": operators.density_at, "cdf": operators.cdf_at, "quantile": operators.quantile_at}[
        name
    ]
    return mapped(cx, op, values, nodes)


HANDLERS: dict[str, Handler] = {
    **{name: _family for name, family in families.FAMILIES.items() if family.spellings},
    "Mixture": _mixture,
    "Shifted": _shifted,
    "Censored": _censored,
    "Draws": _draws,
    **dict.fromkeys(["pdf", "cdf", "quantile"], _evaluated),
}
