"""Who may know what."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial
from typing import NamedTuple

from dslc.check.averages import loss_at
from dslc.check.context import Context, Effects, Poisoned, Use
from dslc.check.names import noun
from dslc.check.order import cycle_error
from dslc.check.wording import listing, quote
from dslc.diagnostics import Span
from dslc.ir.logic import is_literal
from dslc.ir.nodes import Expr, Label, Symbol, substitute
from dslc.ir.traverse import calls, depth_first, rewrite
from dslc.model import operators
from dslc.model.spec import Role
from dslc.syntax import ast


class Reader(NamedTuple):
    """A place in a spec, and the variables that it may read."""

    name: str
    roles: Collection[Role]
    fix: str


_RANDOM = (Role.INPUT, Role.PARAMETER, Role.DATA, Role.OUTCOME)
CONSTANT = Reader("a constant", (), "write `let` in place of `const`")
FIXED_VALUE = Reader("a fixed value", (), "use numbers and constants")
SET = Reader(
    "a set or a size",
    (Role.INPUT,),
    "use constants and inputs; a distribution's arguments can say the rest",
)
LOSS = Reader("the loss", tuple(Role), "name the expression with `let`, and use that")
LAWS = {
    Role.INPUT: Reader(
        "an input's distribution",
        (Role.INPUT,),
        "if it depends on the unknown state, it is data: declare it with `likelihood`",
    ),
    Role.PARAMETER: Reader(
        "a prior",
        (Role.INPUT, Role.PARAMETER),
        "a prior is the belief before the data; use constants, inputs and other parameters",
    ),
    Role.DATA: Reader(
        "a likelihood", _RANDOM, "data are seen before deciding; what follows is an `outcome`"
    ),
    Role.OUTCOME: Reader("an outcome", tuple(Role), "name the expression with `let`, and use that"),
}


def _forbid(cx: Context, who: str, name: str, use: Use, fix: str) -> None:
    message = f"{who} cannot read `{name}`, which is {noun(cx.names.declared[name])}"
    cx.error("cannot-know", message, use.span, fix, use.related or cx.names.related(name))


def limit_to(cx: Context, reader: Reader, effects: Effects) -> None:
    """For the statements that define the model, which no question can be part of."""
    before = len(cx.diagnostics)
    if use := effects.question:
        message = (
            f"{reader.name} cannot hold {quote(use.origin or use.span)}, which asks about the model"
        )
        fix = "averages, `given`, and `for` over a declared name belong in a query, rule or export"
        raise cx.error("misplaced-question", message, use.span, fix, use.related)
    for name, use in effects.reads.items():
        if name not in cx.variables or cx.variables[name].role not in reader.roles:
            _forbid(cx, reader.name, name, use, reader.fix)
    if len(cx.diagnostics) > before:
        raise Poisoned


def limit_to_data(cx: Context, who: str, effects: Effects) -> None:
    """For a rule or an export."""
    before = len(cx.diagnostics)
    for name, use in effects.reads.items():
        role = cx.variables[name].role if name in cx.variables else Role.DATA
        if role is Role.ACTION:
            _forbid(cx, who, name, use, "name an action itself, as in `risk(accept)`")
        elif role not in (Role.INPUT, Role.DATA):
            fix = f"it is unknown when deciding: use `E({name})`, or `P(...)` of a condition on it"
            _forbid(cx, who, name, use, fix)
    if len(cx.diagnostics) > before:
        raise Poisoned


def require_answerable(cx: Context, body: Expr, effects: Effects, span: Span) -> None:
    """A query has one answer only if nothing in it is still random or unset."""
    before = len(cx.diagnostics)
    for name, use in effects.reads.items():
        variable = cx.variables.get(name)
        if variable is None or name in cx.observed or name in cx.settings:
            continue
        if variable.role is Role.ACTION:
            fix = f"add `given {name} = ...` or `for {name} in ...`"
            cx.error("unset-action", f"the action `{name}` has no value here", use.span, fix)
        elif variable.role is not Role.INPUT or variable.law:
            message = f"`{name}` is random here, so there is no single answer"
            fix = f"average with `E(...)` or `P(...)`, or fix it with `given {name} = ...`"
            cx.error("still-random", message, use.span, fix, use.related)
    if len(cx.diagnostics) == before and (unset := _unset_inputs(cx, body)):
        message = f"the answer depends on the input {listing(unset)}, which is not set"
        fix = f"add `given {unset[0]} = ...`, or declare it with `~ DIST` to average over it"
        cx.error("unset-input", message, span, fix, cx.names.related(unset[0]))
    if len(cx.diagnostics) > before:
        raise Poisoned


def _unset_inputs(cx: Context, body: Expr) -> list[str]:
    """Those that `body` surely depends on. The solver finds the others."""
    values: dict[Symbol, Expr] = {}
    swept: set[Expr] = set()
    while True:
        if args := operators.given.match(body):
            pairs = [operators.binding.match(clause) for clause in args[1:]]
            if not all(pairs):
                return []
            values |= {p[0]: p[1] for p in pairs if p and isinstance(p[0], Symbol)}
            body = args[0]
        elif (args := operators.sweep.match(body)) and args[0] is Label("table"):
            swept.add(args[1])
            body = args[4]
        else:
            break
    if calls(body, operators.given, operators.sweep, operators.advanced, operators.regret):
        return []

    def written_out(node: Expr) -> Expr | None:
        args = operators.risk.match(node) or operators.loss.match(node)
        return loss_at(cx, args[0]) if args and is_literal(args[0]) else None

    body = rewrite(body, written_out)
    literals = {symbol: value for symbol, value in values.items() if not value.free}
    inputs = (cx.variables.get(symbol.name) for symbol in body.free)
    if not any(v and v.role is Role.INPUT and v.symbol not in values for v in inputs):
        return []
    names = {symbol.name for symbol in cx.known.fix(substitute(body, literals)).free}
    # An input that also shapes a random variable can cancel, as in `E(x / n)`.
    shaping = {parent for name in ancestors(cx, names) for parent in _parents(cx, name)}
    given = {str(x) for symbol in (*values, *swept) for x in (symbol, *symbol.shape)}
    return sorted(
        name
        for name in names - shaping - given - cx.settings.keys()
        if name in cx.variables and cx.variables[name].role is Role.INPUT
        if not cx.variables[name].law and ("", name) not in cx.failed_laws
    )


def _parents(cx: Context, name: str, prior: str = "") -> list[str]:
    if name not in cx.variables:
        return []
    variable = cx.variables[name]
    law = cx.priors.get(prior, {}).get(name) or variable.law
    parts = [*variable.symbol.shape, *filter(None, [law])]
    found = {symbol.name for part in parts for symbol in part.free}
    return sorted(other for other in found if other in cx.variables and other != name)


def ancestors(cx: Context, names: Iterable[str], prior: str = "") -> list[str]:
    return depth_first(sorted(names), lambda name: _parents(cx, name, prior))


def find_circular_laws(cx: Context) -> None:
    """Priors and inputs' distributions stand apart from their declarations, so they can be."""
    reported: set[frozenset[str]] = set()
    for prior in ("", *cx.priors):

        def on_cycle(cycle: list[str], prior: str = prior) -> None:
            if frozenset(cycle) not in reported:
                reported.add(frozenset(cycle))
                places = [cx.law_spans.get((prior, n)) or cx.law_spans["", n] for n in cycle]
                fix = "give one of them a distribution that does not mention the others"
                cx.diagnostics.append(cycle_error(list(zip(cycle, places, strict=True)), fix))

        roots = cx.priors[prior] if prior else cx.variables
        depth_first(roots, partial(_parents, cx, prior=prior), on_cycle)


def require_priors(cx: Context, node: ast.Name, prior: str) -> None:
    """A Bayes rule needs one for each parameter that bears on the loss, or on data that do."""
    if cx.loss is None or prior in cx.complete_priors:
        return
    needed = set(ancestors(cx, [symbol.name for symbol in cx.loss.free], prior))
    data = [v.name for v in cx.variables.values() if v.role is Role.DATA]
    for family in (set(ancestors(cx, [name], prior)) for name in data):
        if any(cx.variables[n].role is Role.PARAMETER for n in family & needed):
            needed |= family
    missing = [
        name
        for name, variable in cx.variables.items()
        if name in needed and variable.role is Role.PARAMETER
        if ("", name) not in cx.law_spans and (prior, name) not in cx.law_spans
        if not cx.names.may_have("prior", about=name) and not cx.has_stray_prior
    ]
    if missing:
        message = f"`{node.id}` needs a prior for {listing(missing)}, and none is ever assumed"
        fix = f"add `prior {missing[0]} ~ ...`, or use `minimax`, which needs none"
        if named := [name for name, laws in cx.priors.items() if missing[0] in laws]:
            fix = f"write `{node.id}(prior = {named[0]})`, or add `prior {missing[0]} ~ ...`"
        raise cx.error("no-prior", message, node.span, fix, cx.names.related(missing[0]))
    cx.complete_priors.add(prior)
