"""Declarations of constants and variables, with their priors and observations."""

from __future__ import annotations

from collections.abc import Callable

from dslc import distributions as families
from dslc.check.arithmetic import defined
from dslc.check.clauses import assignable, fitted
from dslc.check.context import Context, Meaning, Poisoned, both_of, gather
from dslc.check.knowledge import knowing_only
from dslc.check.laws import PRIORS_ONLY, law
from dslc.check.names import VariableDeclaration, noun
from dslc.check.sets import read_set, type_labels
from dslc.check.shapes import is_whole, limit_size, repeated, same_shape
from dslc.check.values import Labels, Sort, Value, union
from dslc.check.wording import did_you_mean, listing, quote
from dslc.diagnostics import Span
from dslc.distributions import law_of
from dslc.distributions.law import Law
from dslc.ir import arrays
from dslc.ir.functions import ceil, floor, maximum, minimum
from dslc.ir.logic import at_most, both, either, less
from dslc.ir.nodes import ZERO, Const, Expr, Kind
from dslc.model.obligations import Membership
from dslc.model.spec import Constant, Role, Variable, plain_symbol
from dslc.syntax import ast

_ROLES = {
    ast.Input: Role.INPUT,
    ast.Parameter: Role.PARAMETER,
    ast.Likelihood: Role.DATA,
    ast.Outcome: Role.OUTCOME,
    ast.Action: Role.ACTION,
}
# What the distribution of each may read, and what it is called.
_LAW_READS = {
    Role.INPUT: ("an input's distribution", (Role.INPUT,)),
    Role.PARAMETER: ("a prior", (Role.INPUT, Role.PARAMETER)),
    Role.DATA: ("a likelihood", (Role.INPUT, Role.PARAMETER, Role.DATA)),
    Role.OUTCOME: ("an outcome's distribution", tuple(Role)),
}


def _sizes(
    cx: Context, nodes: tuple[ast.Expr, ...], *roles: Role
) -> tuple[tuple[Expr, ...], tuple[Labels, ...]]:
    def size(node: ast.Expr) -> tuple[Expr, Labels]:
        if labels := type_labels(cx, node):
            return Const(len(labels)), labels
        with knowing_only(cx, "a size", *roles):
            expr = cx.scalar(cx.number(node), node.span)
        now = cx.known.fix(expr)
        fix = "use a whole constant, an input such as `input n in 1..100`, or a type"
        if now.kind is not Kind.INTEGER or now.bounds.high < 0:
            raise cx.error(
                "bad-size", f"a size must be a count, but {quote(node.span)} is not", node.span, fix
            )
        cx.require(
            "bad-size",
            node.span,
            [expr],
            lambda n: both(at_most(0, n), is_whole(n)),
            lambda n: f"a size cannot be {n}",
            fix,
        )
        return expr, ()

    if len(nodes) > 2:
        raise cx.error(
            "shape-mismatch", "an array has at most two sizes", nodes[2].span, "remove this one"
        )
    found = gather(size, nodes)
    shape = tuple(expr for expr, _ in found)
    if shape:
        limit_size(cx, shape, nodes[0].span)
    return shape, tuple(labels for _, labels in found)


def constant(cx: Context, node: ast.Const, override: ast.Expr | None) -> None:
    name = node.name.id
    with knowing_only(cx, "a constant"):
        (shape, axes), value = both_of(lambda: _sizes(cx, node.sizes), lambda: cx.datum(node.value))
        labels = union(group for group in cx.names.label_sets if set(group) & set(value.labels))
        span = node.value.span
        if override:
            old, value, span = (
                value._replace(expr=plain_symbol(name), labels=labels),
                cx.datum(override),
                override.span,
            )
            assignable(cx, old, value, span)
    expr = repeated(value.expr, shape)
    if shape:
        same_shape(
            cx,
            value._replace(expr=expr),
            span,
            Value(plain_symbol(name, shape), axes=axes),
            f"`{name}`",
        )
    symbol = plain_symbol(name, shape or value.shape, labels)
    cx.constants[name] = Constant(symbol, expr, node.span)
    defined(cx, Value(cx.known.constant(name)), span)
    cx.meanings[name] = Meaning(
        Value(symbol, value.sort, labels, axes or value.axes, place=value.place)
    )


def variable(cx: Context, node: VariableDeclaration) -> None:
    name, role = node.name.id, _ROLES[type(node)]
    shape, axes = _sizes(cx, node.sizes, Role.INPUT)
    members = None
    if node.domain:
        with knowing_only(cx, "a set", Role.INPUT):
            members = read_set(cx, node.domain, Value(plain_symbol(name, shape), axes=axes))
        if members.domain.total and len(shape) != 1:
            fix = f"give it a size: `{name}[3] in simplex`"
            raise cx.error("shape-mismatch", "a simplex is a set of arrays", node.domain.span, fix)
    labels, sort = (members.labels, members.sort) if members else ((), Sort.NUMBER)
    declared = Variable(
        plain_symbol(name, shape, labels),
        role,
        node.span,
        members and members.domain,
        optional=isinstance(node, ast.Likelihood) and node.optional,
        is_flag=sort is Sort.CONDITION,
        index_labels=axes,
    )
    written = getattr(node, "distribution", None)
    if members:  # others can use it even if its distribution is wrong
        _register(cx, declared, sort)
    if written:
        value = _law_for(cx, declared, written)
        if not members and value.labels:
            declared, sort = (
                declared._replace(symbol=plain_symbol(name, shape, value.labels)),
                Sort.LABEL,
            )
        elif members:
            _require_inside(cx, declared, value, written.span)
        _register(cx, declared._replace(law=value.expr), sort)


def _register(cx: Context, declared: Variable, sort: Sort) -> None:
    cx.variables[declared.name] = declared
    value = Value(declared.symbol, sort, declared.symbol.labels, declared.index_labels)
    cx.meanings[declared.name] = Meaning(value)


def _law_for(cx: Context, declared: Variable, node: ast.Expr) -> Value:
    """The distribution after `~`, with one entry for each element unless it draws whole arrays."""
    what, roles = _LAW_READS[declared.role]
    cx.target = declared
    try:
        with knowing_only(cx, what, *roles):
            value = law(cx, node)
    finally:
        cx.target = None
    for part in ast.walk(node) if declared.role is not Role.PARAMETER else ():
        if (
            isinstance(part, ast.Name)
            and part.id in PRIORS_ONLY
            and part.id not in cx.names.declared
        ):
            raise cx.error(
                "prior-only",
                f"`{part.id}` can only be a prior",
                part.span,
                "use a proper distribution",
            )
    shape, name = declared.symbol.shape, f"`{declared.name}`"
    expr = repeated(value.expr, shape[:-1] if value.vector else shape)
    drawn = plain_symbol("draw", (*expr.shape, *filter(None, [value.vector])))
    same_shape(
        cx,
        Value(drawn, axes=value.axes),
        node.span,
        Value(declared.symbol, axes=declared.index_labels),
        name,
    )
    labels = declared.symbol.labels
    if declared.domain and bool(labels) != bool(value.labels) and not _is_unnormalized(expr):
        message = f"{name} is {'a label' if labels else 'a number'}, but {quote(node.span)} draws {'numbers' if labels else 'labels'}"
        fix = (
            f"give each label its probability: `{{{labels[0]}: 0.5, ...}}`"
            if labels
            else "use a distribution of numbers"
        )
        raise cx.error("type-mismatch", message, node.span, fix)
    if labels and (strangers := [label for label in value.labels if label not in labels]):
        raise cx.error(
            "wrong-label",
            f"{name} is never `{strangers[0]}`",
            node.span,
            f"{name} can be {listing(labels, 'or')}",
        )
    return value._replace(expr=expr)


def _first_law(node: Expr) -> Expr:
    while node.shape:
        node = (arrays.array.match(node) or [arrays.generic_element(node)[1]])[0]
    return node


def _is_unnormalized(node: Expr) -> bool:
    return not law_of(_first_law(node)).proper


def _require_inside(cx: Context, declared: Variable, value: Value, span: Span) -> None:
    """No mass may fall outside the declared set."""
    domain, sample = declared.domain, law_of(_first_law(value.expr))
    assert domain is not None
    if value.labels or not sample.proper:
        return
    if isinstance(sample, families.Draws):
        cx.effects.checks.append(
            Membership("outside-space", span, declared.name, sample.args[1], place=value.place)
        )
        return
    is_prior = declared.role is Role.PARAMETER
    fix = (
        "end the prior in `truncated` to restrict it to that set, or widen the set"
        if is_prior
        else "widen the set"
    )

    def has_mass_at(where: object) -> str:
        return f"{quote(span)} puts mass {where}, but `{declared.name}` is in {domain}"

    def each(of: Callable[[Law], Expr]) -> Expr:
        return arrays.elementwise(lambda node: of(law_of(node)), value.expr)

    support = sample.support
    if support.values is not None:
        for point in support.values:
            cx.require(
                "outside-space", span, [each(lambda own, p=point: either(at_most(own.mass(p), 0), domain.contains(p))), point],  # type: ignore[misc]
                lambda holds, _: holds, lambda _, x: has_mass_at(f"at {x}"), fix,
            )  # fmt: skip
        return
    if not domain.is_interval and support.kind is Kind.REAL:
        raise cx.error(
            "outside-space",
            has_mass_at("on a continuum"),
            span,
            "use a distribution of single values, such as `{1: 0.5, 2: 0.5}`",
        )
    low, high = each(lambda own: own.support.low), each(lambda own: own.support.high)
    closed = support.kind is Kind.INTEGER
    start, stop = (
        (minimum(*domain.values), maximum(*domain.values)) if domain.values else domain[:2]
    )
    above, below = (less if closed and is_open else at_most for is_open in domain[2:4])
    cx.require(
        "outside-space", span, [low, high, start, stop],
        lambda low, high, start, stop: both(above(start, low), below(high, stop)),
        lambda low, high, *_: has_mass_at(f"from {low} to {high}"), fix,
    )  # fmt: skip
    if domain.values or (domain.step and domain.step.bounds.high > 1):
        room = domain.count if domain.values else ZERO + 1
        cx.require(
            "outside-space", span, [low, high], lambda low, high: less(high - low, room or 0),
            lambda low, high: has_mass_at(f"on every whole number from {low} to {high}"), fix,
        )  # fmt: skip


def _declared_as(cx: Context, name: ast.Name, role: Role, statement: str, example: str) -> Variable:
    declaration = cx.names.declared.get(name.id)
    if declaration is None and not cx.names.may_be_declared(name.id):
        candidates = [v.name for v in cx.variables.values() if v.role is role]
        fix = did_you_mean(name.id, candidates, f"declare it: `{example}`")
        raise cx.error("unknown-name", f"`{name.id}` is not declared", name.span, fix)
    if declaration and _ROLES.get(type(declaration)) is not role:  # type: ignore[arg-type]
        message = f"`{name.id}` is {noun(declaration)}, so it takes no `{statement}`"
        raise cx.error(
            "wrong-role",
            message,
            name.span,
            f"declare it as in `{example}`",
            cx.names.related(name.id),
        )
    if name.id not in cx.variables or name.id in cx.names.spoiled:
        raise Poisoned
    return cx.variables[name.id]


def prior(cx: Context, node: ast.Prior) -> None:
    declared = _declared_as(
        cx, node.name, Role.PARAMETER, "prior", f"parameter {node.name.id} in real"
    )
    value, span = _law_for(cx, declared, node.distribution), node.distribution.span
    expr = value.expr
    if not node.truncated:
        _require_inside(cx, declared, value, span)
    elif not _is_unnormalized(expr):
        expr = _truncated(cx, declared, value, span)
    if node.alternative:
        cx.priors[node.alternative.id][declared.name] = expr
    else:
        cx.variables[declared.name] = declared._replace(law=expr)


def _truncated(cx: Context, declared: Variable, value: Value, span: Span) -> Expr:
    domain = declared.domain
    assert domain is not None
    support = law_of(_first_law(value.expr)).support
    on_range = domain.is_interval or (domain.step is Const(1) and support.kind is Kind.INTEGER)
    if (
        value.labels
        or value.vector
        or not on_range
        or families.Draws.op.match(_first_law(value.expr))
    ):
        message = "`truncated` restricts a distribution of numbers to an interval, or one of counts to a range"
        raise cx.error("cannot-truncate", message, span, "write the restricted distribution itself")
    shift = support.kind is Kind.INTEGER
    low = arrays.elementwise(lambda x: floor(x) + 1 if shift and domain.low_open else x, domain.low)
    high = arrays.elementwise(
        lambda x: ceil(x) - 1 if shift and domain.high_open else x, domain.high
    )
    ends = [
        arrays.elementwise(lambda node, k=k: law_of(node).support[k], value.expr) for k in (1, 2)
    ]  # type: ignore[misc]
    cx.require(
        "outside-space",
        span,
        [*ends, low, high],
        lambda a, b, low, high: (
            less if support.kind is Kind.REAL and not support.values else at_most
        )(maximum(a, low), minimum(b, high)),
        lambda *_: f"{quote(span)} has no mass in {domain}, so nothing is left after truncating",
        "choose a distribution that covers the parameter's set",
    )
    return arrays.elementwise(families.Truncated.op, value.expr, low, high)


def observation(cx: Context, node: ast.Observe) -> None:
    name = node.name.id
    declared = _declared_as(cx, node.name, Role.DATA, "observe", f"likelihood {name} ~ ...")
    with knowing_only(cx, "an observation"):
        value = cx.datum(node.value)
    cx.used.add(name)
    expr, sizes = fitted(cx, cx.meanings[name].value, value, node.value.span, "observed-outside")
    if inputs := [size.name for size, _ in sizes if size.name in cx.variables]:
        message = f"`{name}` is observed, so its size cannot be the input `{inputs[0]}`"
        raise cx.error("size-mismatch", message, node.value.span, f"make `{inputs[0]}` a constant")
    cx.variables[name] = declared._replace(observed=expr)
