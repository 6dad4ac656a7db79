"""Declarations of variables, their distributions and their observed values."""

from __future__ import annotations

from dslc import distributions
from dslc.check import knowledge
from dslc.check.clauses import fitted
from dslc.check.context import Context, Meaning, Poisoned, both_of, gather
from dslc.check.expressions import unknown_name
from dslc.check.laws import as_law, improper_family
from dslc.check.names import VariableDeclaration, noun
from dslc.check.ranges import settle
from dslc.check.sets import Members, read_set, type_labels
from dslc.check.shapes import limit_size, repeated, same_shape, same_size
from dslc.check.supports import require_inside
from dslc.check.values import Labels, Sort, Value
from dslc.check.wording import listing, quote
from dslc.diagnostics import Span
from dslc.distributions.family import COUNT
from dslc.ir.arrays import elementwise
from dslc.ir.functions import maximum, minimum
from dslc.ir.nodes import Const, Expr, Label
from dslc.model.domain import BOOL, Domain
from dslc.model.spec import Role, Variable, plain_symbol
from dslc.syntax import ast

_ROLES: dict[type, Role] = {
    ast.Input: Role.INPUT,
    ast.Parameter: Role.PARAMETER,
    ast.Likelihood: Role.DATA,
    ast.Outcome: Role.OUTCOME,
    ast.Action: Role.ACTION,
}


def sized(cx: Context, name: str, sizes: tuple[ast.Expr, ...]) -> Value:
    """A stand-in for `name[sizes]`, which has only its shape."""

    def size(node: ast.Expr) -> tuple[Expr, Labels]:
        if labels := type_labels(cx, node):
            return Const(len(labels)), labels
        expr = cx.scalar(cx.number(node), node.span)
        cx.counts.add(expr)
        cx.require(
            "bad-size",
            node.span,
            [expr],
            COUNT.holds,
            lambda n: f"a size must be {COUNT.words}, but this is {n}",
            "use a whole number, or an input in a range such as `1..100`",
        )
        return expr, ()

    pairs = gather(size, sizes)
    shape = tuple(expr for expr, _ in pairs)
    if len(shape) > 2:
        fix = "keep a matrix for each value of the third index"
        raise cx.error("shape-mismatch", "an array has at most two sizes", sizes[2].span, fix)
    if shape:
        limit_size(cx, shape, sizes[0].span)
    return Value(plain_symbol(name, shape), axes=tuple(labels for _, labels in pairs))


def declare(cx: Context, node: VariableDeclaration) -> None:
    name = node.name.id
    with cx.apart() as effects:
        own = sized(cx, name, node.sizes)
        members = read_set(cx, node.domain, own) if node.domain else None
    knowledge.limit_to(cx, knowledge.SET, effects)
    if members and members.domain.total and not own.shape:
        message = "`simplex` is a set of arrays that sum to 1"
        fix = f"give it a size, as in `{name}[3]`; a single share is in `[0, 1]`"
        raise cx.error("shape-mismatch", message, node.name.span, fix)
    settle(cx, name, effects)
    variable = Variable(
        plain_symbol(name, own.shape, members.labels if members else ()),
        _ROLES[type(node)],
        node.name.span,
        members.domain if members else None,
        optional=isinstance(node, ast.Likelihood) and node.optional,
        is_flag=members is not None and members.domain is BOOL,
        index_labels=own.axes,
    )
    if isinstance(node, ast.Likelihood | ast.Outcome):
        law = _read_law(cx, variable, node.distribution)
        variable = variable._replace(law=law.expr)
        if law.labels and not members:
            members = Members(Domain.listed(map(Label, law.labels)), Sort.LABEL, law.labels)
            symbol = plain_symbol(name, own.shape, law.labels)
            variable = variable._replace(symbol=symbol, domain=members.domain)
    cx.variables[name] = variable
    with cx.located(node.name.span):
        cx.known.variable(name)
    sort = members.sort if members else Sort.NUMBER
    cx.meanings[name] = Meaning(Value(variable.symbol, sort, variable.symbol.labels, own.axes))


def input_law(cx: Context, node: ast.Input) -> None:
    if node.distribution and (variable := cx.variables.get(node.name.id)):
        law = _read_law(cx, variable, node.distribution)
        cx.variables[variable.name] = variable._replace(law=law.expr)


def _read_law(
    cx: Context, variable: Variable, node: ast.Expr, prior: str = "", truncated: bool = False
) -> Value:
    name, key = variable.name, (prior, variable.name)
    cx.law_spans[key] = node.span
    cx.failed_laws.add(key)
    cx.target, was_used = variable, name in cx.used
    try:
        with cx.apart() as effects:
            law = as_law(cx, cx.value(node), node.span)
    finally:
        cx.target = None
    if not was_used:
        cx.used.discard(name)
    improper = improper_family(law.expr)
    if improper and variable.role is not Role.PARAMETER:
        message = f"`{improper}` can only be a prior"
        raise cx.error("prior-only", message, node.span, "use a proper distribution")
    if name in effects.reads and improper != "Density":
        message = f"the distribution of `{name}` depends on `{name}` itself"
        fix = "to write a prior's density in its own parameter, use `Density(...)`"
        raise cx.error("cycle", message, effects.reads[name].span, fix)
    knowledge.limit_to(cx, knowledge.LAWS[variable.role], effects)
    with cx.apart() as fit:
        expr = _spread(cx, variable, law, node.span)
        if variable.domain and not _has_labels(cx, variable, law, node.span, truncated):
            if truncated and not improper:
                expr = _truncated(expr, variable.domain)
            require_inside(cx, variable, expr, node.span)
    cx.defer(key, effects.checks + fit.checks)
    cx.failed_laws.discard(key)
    return law._replace(expr=expr)


def _spread(cx: Context, variable: Variable, law: Value, span: Span) -> Expr:
    """One law for each element, or for each row where a draw is a vector."""
    shape, name = variable.symbol.shape, f"`{variable.name}`"
    if law.vector:
        if not shape:
            message = f"{quote(span)} draws an array, but {name} is a single value"
            fix = f"declare it with a size: `{variable.name}[{law.vector}]`"
            raise cx.error("shape-mismatch", message, span, fix)
        same_size(cx, law.vector, shape[-1], span, name)
        shape = shape[:-1]
    elif law.shape and not shape:
        message = f"an argument of {quote(span)} is an array, but {name} is a single value"
        fix = f"declare it with a size: `{variable.name}[{law.shape[0]}]`"
        raise cx.error("shape-mismatch", message, span, fix)
    if law.shape:
        model = Value(plain_symbol(variable.name, shape), axes=variable.index_labels)
        same_shape(cx, law, span, model, name)
    return repeated(law.expr, shape)


def _has_labels(cx: Context, variable: Variable, law: Value, span: Span, truncated: bool) -> bool:
    """Whether the variable is a label, after checking that its law agrees."""
    name, labels = variable.name, variable.symbol.labels
    if not labels and not law.labels:
        return False
    if labels and improper_family(law.expr) in ("Flat", "Density"):
        return True
    if not (labels and law.labels):
        drawn, held = ("numbers", "a label") if labels else ("labels", "a number")
        message = f"{quote(span)} draws {drawn}, but `{name}` is {held}"
        fix = f"write `{{{labels[0]}: ..., ...}}`" if labels else "list the labels after `in`"
        raise cx.error("type-mismatch", message, span, fix, cx.names.related(name))
    if strangers := [label for label in law.labels if label not in labels]:
        fix = f"`{name}` can be {listing(labels, 'or')}"
        raise cx.error("wrong-label", f"`{name}` is never `{strangers[0]}`", span, fix)
    return True


def _truncated(law: Expr, domain: Domain) -> Expr:
    low, high = domain.low, domain.high
    if domain.values:
        low, high = minimum(*domain.values), maximum(*domain.values)
    return elementwise(distributions.Truncated.op, law, low, high)


def _subject(cx: Context, name: ast.Name, role: Role, statement: str) -> Variable:
    """The variable that a `prior` or an `observe` is about."""
    declaration = cx.names.declared.get(name.id)
    if name.id in cx.names.spoiled or (not declaration and cx.names.may_be_declared(name.id)):
        raise Poisoned
    if declaration is None:
        raise unknown_name(cx, name, f"declare it with `{statement} {name.id} ...`")
    if _ROLES.get(type(declaration)) is not role:
        wanted = "a parameter has a prior" if role is Role.PARAMETER else "data can be observed"
        message = f"only {wanted}, and `{name.id}` is {noun(declaration)}"
        fix = f"declare it with `{statement}`"
        raise cx.error("wrong-role", message, name.span, fix, cx.names.related(name.id))
    if name.id not in cx.variables:
        raise Poisoned
    return cx.variables[name.id]


def prior(cx: Context, node: ast.Prior) -> None:
    alternative = node.alternative.id if node.alternative else ""
    try:
        variable = _subject(cx, node.name, Role.PARAMETER, "parameter")
    except Poisoned:
        cx.has_stray_prior = cx.has_stray_prior or node.name.id not in cx.names.declared
        raise
    law = _read_law(cx, variable, node.distribution, alternative, node.truncated).expr
    if alternative:
        cx.priors[alternative][variable.name] = law
    else:
        cx.variables[variable.name] = variable._replace(law=law)


def observe(cx: Context, node: ast.Observe) -> None:
    with cx.apart() as effects:
        variable, value = both_of(
            lambda: _subject(cx, node.name, Role.DATA, "likelihood"), lambda: cx.datum(node.value)
        )
        target = cx.meanings[variable.name].value
        same_shape(cx, value, node.value.span, target, f"`{variable.name}`")  # no broadcasting
        expr, _ = fitted(cx, target, value, node.value.span, "observed-outside")
    knowledge.limit_to(cx, knowledge.FIXED_VALUE, effects)
    cx.defer(("observe", variable.name), effects.checks)
    cx.variables[variable.name] = variable._replace(observed=expr)
