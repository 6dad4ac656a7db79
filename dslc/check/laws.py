"""Distributions. Their signatures and ranges come from the families' own declarations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from dslc import distributions
from dslc.check.averages import require_level
from dslc.check.choices import by_row
from dslc.check.columns import file_and_column
from dslc.check.context import Context, both_of, gather
from dslc.check.draws import draws_law
from dslc.check.functions import Handler
from dslc.check.sets import Members, listed
from dslc.check.shapes import common_type, mapped, rank_name, same_size
from dslc.check.signatures import all_present, by_name, positional
from dslc.check.values import Sort, Value
from dslc.check.wording import listing, quote
from dslc.diagnostics import Span
from dslc.distributions import FAMILIES
from dslc.distributions.built import Unnormalized
from dslc.distributions.family import ANY, COUNT, PROBABILITY, REAL, WHOLE, Family, Range, Spelling
from dslc.ir.arrays import array, element, elementwise, items_of, tabulate, total
from dslc.ir.logic import less
from dslc.ir.nodes import FALSE, INF, NEG_INF, Call, Const, Expr, Label
from dslc.ir.traverse import walk
from dslc.model import operators
from dslc.syntax import ast

_RANGE_FIX = "correct it, or narrow the sets of the names in it"


def as_law(cx: Context, value: Value, span: Span) -> Value:
    if value.sort is not Sort.LAW:
        raise cx.mismatch(value, span, Sort.LAW.value)
    return value


def improper_family(law: Expr) -> str | None:
    """The name of a family in `law` that only a prior can be."""
    names = (node.op.name for node in walk(law) if isinstance(node, Call))
    return next((n for n in names if issubclass(FAMILIES.get(n, Family), Unnormalized)), None)


def _proper(cx: Context, value: Value, span: Span, user: str) -> Value:
    if name := improper_family(as_law(cx, value, span).expr):
        message = f"`{user}` needs a proper distribution, but `{name}` need not integrate to 1"
        raise cx.error("improper", message, span, "use a wide proper one, such as a `Uniform`")
    return value


def _of_numbers(cx: Context, node: ast.Expr, user: str) -> Value:
    value = _proper(cx, cx.value(node), node.span, user)
    if value.labels or value.vector:
        message = f"`{user}` needs a distribution of single numbers"
        raise cx.error("type-mismatch", message, node.span, "pass one such as `Normal(0, 1)`")
    return value


def _in_range(cx: Context, value: Value, span: Span, what: str, allowed: Range) -> None:
    if allowed in (COUNT, WHOLE):
        cx.counts.add(value.expr)
    fix = _RANGE_FIX
    if allowed is PROBABILITY:
        fix = "keep it in [0, 1]: narrow the sets of the names in it, or pass it through `logistic`"
    cx.require(
        "argument-range",
        span,
        [value.expr],
        allowed.holds,
        lambda x: f"{what} must be {allowed.words}, but it is {x}",
        fix,
    )


def _usage(name: str, spellings: Sequence[Spelling]) -> str:
    def written(spelling: Spelling) -> str:
        parts = [a.name + " = ..." * a.named for a in spelling.arguments]
        return f"{name}({', '.join(parts)})" if parts else name

    return listing(map(written, spellings), "or")


def _spelling(cx: Context, node: ast.Call, family: type[Family]) -> tuple[Spelling, list[ast.Expr]]:
    name, usage = node.function.id, _usage(node.function.id, family.spellings)
    keys = {keyword.name.id for keyword in node.keywords}
    spelling = max(family.spellings, key=lambda s: len(keys & {a.name for a in s.arguments}))
    names = [argument.name for argument in spelling.arguments]
    if len(node.arguments) <= len(names) and any(
        argument.named for argument in spelling.arguments[: len(node.arguments)]
    ):
        message = f"tools disagree on the arguments of `{name}`, so they must be named"
        raise cx.error("ambiguous-argument", message, node.span, f"write {usage}")
    elsewhere = {a.name for s in family.spellings for a in s.arguments}.difference(names)
    if mixed := sorted(keys & elsewhere):
        message = f"`{name}` cannot take `{mixed[0]}` together with these arguments"
        raise cx.error("arguments", message, node.span, f"write {usage}")
    found = by_name(cx, node, names, (), usage)
    all_present(cx, node, found, names, usage)
    return spelling, [found[name] for name in names]


def _family(cx: Context, node: ast.Call) -> Value:
    name = node.function.id
    family = FAMILIES[name]
    spelling, nodes = _spelling(cx, node, family)
    ranks = [argument.rank for argument in spelling.arguments]

    def read(k: int) -> Value:
        argument, span = spelling.arguments[k], nodes[k].span
        if argument.range is ANY:
            return cx.datum(nodes[k])
        value, what = cx.number(nodes[k]), f"`{argument.name}` of `{name}`"
        if argument.rank and len(value.shape) not in (argument.rank, 2):
            wanted = "an array" if argument.rank == 1 else "a matrix"
            message = f"{what} must be {wanted}, but it is {rank_name(value.shape)}"
            fix = "write an array as `[a, b]`, and a matrix as a list of rows"
            raise cx.error("shape-mismatch", message, span, fix)
        _in_range(cx, value, span, what, argument.range)
        return value

    values = gather(read, range(len(nodes)))
    whole = [(v, n.span) for v, n, rank in zip(values, nodes, ranks, strict=True) if rank]
    for (value, span), rank in zip(whole, filter(None, ranks), strict=True):
        for size in value.shape[-rank:]:
            same_size(cx, size, whole[0][0].shape[-1], span, quote(whole[0][1]))
    with cx.located(node.span):
        law = _by_row(cx, lambda *xs: family.written(spelling, *xs).node, values, nodes, ranks)
    for relation in family.relations:
        _require_relation(cx, law.expr, node.span, relation.words, relation.holds)
    if family is distributions.Categorical:
        return _labelled(cx, law, values[0], nodes[0].span)
    vector = whole[0][0].shape[-1] if issubclass(family, distributions.Vector) else None
    return law._replace(vector=vector, labels=values[0].labels if values else ())


def _by_row(
    cx: Context,
    make: Callable[..., Expr],
    values: Sequence[Value],
    nodes: Sequence[ast.Node],
    ranks: Sequence[int],
) -> Value:
    """A law for each element. An argument that is taken whole may have a row for each."""

    def stand_in(value: Value, rank: int) -> Value:
        if not rank:
            return value
        positions = tabulate(value.shape[0], lambda i: i)
        return Value(positions if len(value.shape) > rank else FALSE, axes=value.axes[:-rank])

    def law(*xs: Expr) -> Expr:
        return make(
            *[
                x if not rank else element(v.expr, x) if len(v.shape) > rank else v.expr
                for x, v, rank in zip(xs, values, ranks, strict=True)
            ]
        )

    return mapped(cx, law, list(map(stand_in, values, ranks)), nodes, Sort.LAW)


def _require_relation(
    cx: Context, law: Expr, span: Span, words: str, holds: Callable[..., Expr]
) -> None:
    def message(node: Expr) -> str:
        if "sum to 1" not in words:
            return f"{words}, but this is {node}"
        shares = next(arg for arg in reversed(node.args) if arg.shape)
        return f"{words}, but they sum to {total(shares)}"

    is_sum = "sum to 1" in words
    fix = "write the last as 1 minus the others, or thirds as `1/3`" if is_sum else _RANGE_FIX
    code = "probability-sum" if is_sum else "argument-range"
    cx.require(code, span, [law], lambda node: holds(*node.args), message, fix)


def _labelled(cx: Context, law: Value, shares: Value, span: Span) -> Value:
    """`Categorical` draws the labels of its variable, or else those that index its argument."""
    own = shares.axis(len(shares.shape) - 1)
    declared = cx.target.domain if cx.target else None
    wanted = declared.labels if declared else own
    if not wanted:
        return law
    labels = own or wanted
    same_size(cx, shares.shape[-1], Const(len(labels)), span, "the set of labels")

    def masses(node: Expr) -> Expr:
        shares = [element(node.args[0], k) for k in range(1, len(labels) + 1)]
        return distributions.Masses(array(*map(Label, labels)), array(*shares)).node

    return law._replace(expr=elementwise(masses, law.expr), labels=labels)


def _masses(cx: Context, keys: Members, shares: Sequence[ast.Expr], span: Span) -> Value:
    def share(node: ast.Expr) -> Value:
        value = cx.number(node)
        _in_range(cx, value, node.span, "this", PROBABILITY)
        return value

    members = array(*keys.domain.values or ())
    values = gather(share, shares)
    law = mapped(cx, lambda *p: distributions.Masses(members, array(*p)).node, values, shares)
    for relation in distributions.Masses.relations:
        _require_relation(cx, law.expr, span, relation.words, relation.holds)
    return law._replace(sort=Sort.LAW, labels=keys.labels)


def masses(cx: Context, node: ast.Masses) -> Value:
    keys = listed(cx, tuple(entry.key for entry in node.entries), node.span)
    return _masses(cx, keys, [entry.value for entry in node.entries], node.span)


def law_table(cx: Context, node: ast.Table) -> Value:
    heads = tuple(head for head in node.heads if not isinstance(head, ast.Else))
    if len(heads) < len(node.heads):
        message = "after `~`, each column head is a value, so `else` cannot be one"
        raise cx.error("type-mismatch", message, node.heads[-1].span, "write the value itself")
    keys = listed(cx, heads, node.span)
    return by_row(cx, node, lambda row: _masses(cx, keys, row.cells, row.span))


def _mixture(cx: Context, node: ast.Call) -> Value:
    names, usage = ("weights", "components"), "`Mixture([w, 1 - w], [DIST, DIST])`"
    found = by_name(cx, node, names, (), usage)
    all_present(cx, node, found, names, usage)
    first, second = (found[name] for name in names)

    def components() -> list[Value]:
        if isinstance(second, ast.Array) and second.items:
            return gather(lambda x: _proper(cx, cx.value(x), x.span, "Mixture"), second.items)
        value = _proper(cx, cx.value(second), second.span, "Mixture")
        items = value.shape and items_of(value.expr)
        if not items and value.shape and isinstance(size := cx.known.fix(value.shape[0]), Const):
            items = [element(value.expr, k) for k in range(1, int(size.value) + 1)]
            same_size(cx, value.shape[0], size, second.span, "the declared mixture")
        if not items:
            message = "the components of `Mixture` must be a list of fixed length"
            raise cx.error("shape-mismatch", message, second.span, f"write {usage}")
        return [value.holding(item) for item in items]

    weights, laws = both_of(lambda: cx.number(first), components)
    if not weights.shape:
        message = "the weights of `Mixture` must be an array"
        raise cx.error("shape-mismatch", message, first.span, f"write {usage}")
    nodes = second.items if isinstance(second, ast.Array) else [second] * len(laws)
    kind = common_type(cx, laws, [part.span for part in nodes])
    same_size(cx, weights.shape[-1], Const(len(laws)), first.span, "the list of components")
    _in_range(cx, weights, first.span, "a weight of `Mixture`", PROBABILITY)
    make = distributions.Mixture.op
    law = _by_row(cx, make, [weights, *laws], [first, *nodes], [1, *[0] * len(laws)])
    for relation in distributions.Mixture.relations:
        _require_relation(cx, law.expr, first.span, relation.words, relation.holds)
    return kind.holding(law.expr, law.axes)


def _shifted(cx: Context, node: ast.Call) -> Value:
    names, usage = ("dist", "by"), "`Shifted(DIST, by)`"
    found = by_name(cx, node, names, (), usage)
    all_present(cx, node, found, names, usage)
    nodes = [found[name] for name in names]
    values = both_of(lambda: _of_numbers(cx, nodes[0], "Shifted"), lambda: cx.number(nodes[1]))
    _in_range(cx, values[1], nodes[1].span, "`by` of `Shifted`", REAL)
    return mapped(cx, distributions.Shifted.op, values, nodes, Sort.LAW)


def _censored(cx: Context, node: ast.Call) -> Value:
    usage = "`Censored(DIST, lower = ..., upper = ...)` or `Censored(DIST, right = flag)`"
    absent = {"lower": NEG_INF, "upper": INF, "right": FALSE}
    found = by_name(cx, node, ["dist"], list(absent), usage)
    all_present(cx, node, found, ["dist"], usage)
    if len(found) == 1:
        message = "`Censored` needs `lower`, `upper` or `right`"
        raise cx.error("arguments", message, node.span, f"write {usage}")
    readers: dict[str, Callable[[ast.Expr], Value]] = {
        "dist": partial(_of_numbers, cx, user="Censored"),
        "right": cx.condition,
    }

    def read(name: str) -> Value:
        return readers.get(name, cx.number)(found[name]) if name in found else Value(absent[name])

    names = ["dist", *absent]
    nodes = [found.get(name, node) for name in names]
    law = mapped(cx, distributions.Censored.op, gather(read, names), nodes, Sort.LAW)
    words = "`lower` must be below `upper`"
    _require_relation(cx, law.expr, node.span, words, lambda _, low, high, __: less(low, high))
    return law


def _draws(cx: Context, node: ast.Call) -> Value:
    file, name = file_and_column(cx, node)
    return draws_law(cx, file, name, node.span)


_EVALUATIONS = {
    "pdf": operators.density_at,
    "cdf": operators.cdf_at,
    "quantile": operators.quantile_at,
}


def _evaluation(cx: Context, node: ast.Call) -> Value:
    name = node.function.id
    nodes = first, second = positional(cx, node, "DIST", "q" if name == "quantile" else "x")
    if name != "pdf":
        values = both_of(lambda: _of_numbers(cx, first, name), lambda: cx.number(second))
        if name == "quantile":
            require_level(cx, values[1].expr, second.span)
        return mapped(cx, _EVALUATIONS[name], values, nodes)
    law, x = both_of(
        lambda: _proper(cx, cx.value(first), first.span, name), lambda: cx.datum(second)
    )
    if bool(law.labels) != bool(x.labels):
        raise cx.mismatch(x, second.span, "a label" if law.labels else "a number")
    if law.vector:
        same_size(cx, x.shape[-1] if x.shape else Const(1), law.vector, second.span, "each draw")
    ranks = [0, int(bool(law.vector and x.shape))]
    return _by_row(cx, _EVALUATIONS[name], [law, x], nodes, ranks)._replace(sort=Sort.NUMBER)


LAWS: dict[str, Handler] = {
    **{name: _family for name, family in FAMILIES.items() if family.spellings},
    "Mixture": _mixture,
    "Shifted": _shifted,
    "Censored": _censored,
    "Draws": _draws,
}
BARE_LAWS = [n for n, f in FAMILIES.items() if any(not s.arguments for s in f.spellings)]
EVALUATIONS: dict[str, Handler] = dict.fromkeys(_EVALUATIONS, _evaluation)
