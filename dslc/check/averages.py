"""`P`, `E`, `risk` and their kin."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dslc.check.clauses import assignable, qualified
from dslc.check.context import Context, Effects, Poisoned, Use, both_of, gather
from dslc.check.functions import Handler, has_for
from dslc.check.names import CONTINUE
from dslc.check.shapes import mapped, same_shape
from dslc.check.signatures import positional
from dslc.check.values import Sort, Value
from dslc.check.wording import quote
from dslc.diagnostics import Span
from dslc.ir.arrays import element
from dslc.ir.functions import sqrt
from dslc.ir.logic import between
from dslc.ir.nodes import Expr, Label, Symbol, substitute
from dslc.model import operators
from dslc.model.obligations import Membership
from dslc.model.spec import Role
from dslc.syntax import ast

_MOMENTS: dict[str, Callable[[Expr], Expr]] = {
    "E": operators.expectation,
    "Var": operators.variance,
    "SD": lambda x: sqrt(operators.variance(x)),
}
_OF_EVENTS = {"P": operators.probability, "bayes_factor": operators.bayes_factor}
_RISKS = {"risk": operators.risk, "regret": operators.regret}
# What each gives, and the rules that it takes.
_OF_RULES = {
    "max_risk": (Sort.NUMBER, ["rule"]),
    "max_regret": (Sort.NUMBER, ["rule"]),
    "cramer_rao_bound": (Sort.NUMBER, ["rule"]),
    "least_favorable": (Sort.PRIOR, ["rule"]),
    "is_minimax": (Sort.CONDITION, ["rule"]),
    "is_admissible": (Sort.CONDITION, ["rule"]),
    "is_equivariant": (Sort.CONDITION, ["rule"]),
    "dominates": (Sort.CONDITION, ["rule", "other"]),
    "evpi": (Sort.NUMBER, []),
    "evsi": (Sort.NUMBER, []),
}
_WITHOUT_LOSS = ("cramer_rao_bound", "is_equivariant")


@contextmanager
def _averaging(cx: Context, span: Span) -> Iterator[Effects]:
    """What is read inside is averaged over. Only the action cannot be."""
    with cx.apart() as inner:
        yield inner
    action = cx.names.action.name.id if cx.names.action else None
    reads = {name: use for name, use in inner.reads.items() if name == action}
    cx.absorb(Effects(reads, Use(span), Use(span), inner.checks))


def _is_random(cx: Context, name: str) -> bool:
    variable = cx.variables.get(name)
    if variable is None:
        return True  # a rule or an export
    return variable.role is not Role.ACTION and (
        variable.role is not Role.INPUT or bool(variable.law)
    )


def _operand(cx: Context, call: ast.Call, read: Callable[[ast.Expr], Value]) -> Value:
    node = call.arguments[0]
    with _averaging(cx, call.span) as inner:
        value = read(node)
    if inner.average and not any(_is_random(cx, name) for name in inner.reads):
        data = next((v.name for v in cx.variables.values() if v.role is Role.DATA), "x")
        within = quote(inner.average.span)
        message = f"nothing is left for `{call.function.id}` to average: {within} is a plain number"
        fix = f"to let it vary with the data, write `({within[1:-1]} given each {data})`"
        raise cx.error("nothing-uncertain", message, node.span, fix, inner.average.related)
    return value


def _moment(cx: Context, node: ast.Call) -> Value:
    positional(cx, node, "x")
    return mapped(cx, _MOMENTS[node.function.id], [_operand(cx, node, cx.number)], [node])


def _of_event(cx: Context, node: ast.Call) -> Value:
    positional(cx, node, "event")
    return mapped(cx, _OF_EVENTS[node.function.id], [_operand(cx, node, cx.condition)], [node])


def require_level(cx: Context, level: Expr, span: Span) -> None:
    cx.require(
        "argument-range",
        span,
        [level],
        lambda q: between(0, q, 1),
        lambda q: f"this is a probability, so it must be between 0 and 1, but it is {q}",
        "write 95% as `0.95`",
    )


def _quantile(cx: Context, node: ast.Call) -> Value:
    _, level = positional(cx, node, "x", "q")
    values = both_of(lambda: _operand(cx, node, cx.number), lambda: cx.number(level))
    require_level(cx, values[1].expr, level.span)
    return mapped(cx, operators.quantile, values, node.arguments)


def the_action(cx: Context, span: Span, who: str) -> Value:
    if cx.names.action is None and not cx.names.may_have("action"):
        fix = "declare one, as in `action d in {accept, reject}`"
        fix += "; a function of the data that decides nothing is an `export`" * (who == "a rule")
        raise cx.error("no-action", f"{who} needs an action, and the spec has none", span, fix)
    if cx.names.action is None or cx.names.action.name.id not in cx.meanings:
        raise Poisoned
    return cx.meanings[cx.names.action.name.id].value


def require_loss(cx: Context, span: Span, who: str) -> None:
    if cx.names.loss is None and not cx.names.may_have("loss", "utility"):
        fix = "say what each action costs with `loss = ...`, or what it gains with `utility = ...`"
        raise cx.error("no-loss", f"{who} needs a loss, and the spec has none", span, fix)


def as_action(cx: Context, node: ast.Expr, action: Value, always: bool = False) -> Value:
    """`always` asks that it be an action whatever the values of the names in it."""
    value = cx.datum(node)
    if CONTINUE not in action.labels and value.labels != (CONTINUE,):
        value = value._replace(labels=tuple(x for x in value.labels if x != CONTINUE))
    assignable(cx, action, value, node.span)
    same_shape(cx, value, node.span, action, f"the action `{action.expr}`")
    check = Membership("outside-actions", node.span, str(action.expr), value.expr, always)
    cx.effects.checks.append(check)
    return value


def _actions(cx: Context, node: ast.Call, names: list[str]) -> list[Expr]:
    who = f"`{node.function.id}`"
    arguments = positional(cx, node, *names)
    action = the_action(cx, node.span, who)
    if node.function.id not in _WITHOUT_LOSS:
        require_loss(cx, node.span, who)
    return gather(lambda argument: as_action(cx, argument, action).expr, arguments)


def _risk(cx: Context, node: ast.Call) -> Value:
    with _averaging(cx, node.span):
        return Value(_RISKS[node.function.id](*_actions(cx, node, ["action"])))


def loss_at(cx: Context, action: Expr) -> Expr | None:
    if cx.loss is None or cx.names.action is None:
        return None
    return substitute(cx.loss, {cx.variables[cx.names.action.name.id].symbol: action})


def _loss(cx: Context, node: ast.Call) -> Value:
    (action,) = _actions(cx, node, ["action"])
    cx.effects.question = cx.effects.question or Use(node.span)
    if loss := loss_at(cx, action):
        for name in sorted(symbol.name for symbol in loss.free - action.free):
            if name in cx.variables:
                cx.effects.reads.setdefault(name, Use(node.span))
    elif cx.names.loss is None or cx.names.loss in cx.failed:
        raise Poisoned
    return Value(operators.loss(action) * (1 if node.function.id == "loss" else -1))


def _of_rules(cx: Context, node: ast.Call) -> Value:
    name = node.function.id
    sort, names = _OF_RULES[name]
    with _averaging(cx, node.span):
        rules = _actions(cx, node, names)
    if name == "least_favorable":
        _has_criterion(cx, node, rules[0], "minimax", "minimax_regret")
    return Value(operators.advanced(Label(name), *rules), sort)


def _has_criterion(cx: Context, node: ast.Call, rule: Expr, *criteria: str) -> None:
    definition = cx.definitions.get(rule.name) if isinstance(rule, Symbol) else None
    if definition is None or definition.criterion not in criteria:
        span = node.arguments[0].span
        message = f"`{node.function.id}` needs a `{criteria[0]}` rule, and {quote(span)} is not one"
        raise cx.error("arguments", message, span, f"pass the name of a `rule r = {criteria[0]}`")


def _sample_size(cx: Context, node: ast.Call) -> Value:
    rule = cx.datum(positional(cx, node, "rule")[0]).expr
    _has_criterion(cx, node, rule, "sequential")
    cx.effects.question = cx.effects.question or Use(node.span)
    return Value(operators.advanced(Label("sample_size"), rule))


def _of_parameters(cx: Context, node: ast.Call) -> Value:
    name = node.function.id

    def parameter(argument: ast.Expr) -> Expr:
        whole = expr = cx.datum(argument).expr
        while args := element.match(whole):
            whole = args[0]
        variable = cx.variables.get(whole.name) if isinstance(whole, Symbol) else None
        if variable is None or variable.role is not Role.PARAMETER:
            message = f"`{name}` needs a parameter, and {quote(argument.span)} is not one"
            raise cx.error("arguments", message, argument.span, "pass a parameter's name")
        return expr

    if name != "evppi" or node.keywords or not node.arguments:
        positional(cx, node, "parameter")
    if name == "evppi":
        the_action(cx, node.span, "`evppi`")
        require_loss(cx, node.span, "`evppi`")
    with _averaging(cx, node.span):
        return Value(operators.advanced(Label(name), *gather(parameter, node.arguments)))


def _with_inner_given(handler: Handler) -> Handler:
    """`P(A given B)` means `P(A) given B`, unless `A given B` has parentheses of its own."""

    def read(cx: Context, node: ast.Call) -> Value:
        match node.arguments:
            case [ast.Qualified(body=body) as inner] if (
                inner.span.start == body.span.start and not has_for(inner)
            ):
                call = ast.Call(node.span, node.function, (body,), node.keywords)
                return qualified(cx, ast.Qualified(node.span, call, inner.clauses))
        return handler(cx, node)

    return read


_HANDLERS: dict[str, Handler] = {
    **dict.fromkeys(_MOMENTS, _moment),
    **dict.fromkeys(_OF_EVENTS, _of_event),
    **dict.fromkeys(_RISKS, _risk),
    **dict.fromkeys(_OF_RULES, _of_rules),
    **dict.fromkeys(["loss", "utility"], _loss),
    **dict.fromkeys(["evppi", "fisher_information"], _of_parameters),
    "Quantile": _quantile,
    "sample_size": _sample_size,
}
AVERAGES = {name: _with_inner_given(handler) for name, handler in _HANDLERS.items()}
