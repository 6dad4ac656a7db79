"""Rules and exports."""

from __future__ import annotations

from dslc.check import knowledge
from dslc.check.averages import as_action, require_level, require_loss, the_action
from dslc.check.clauses import prior_name
from dslc.check.context import Context, Meaning, Poisoned, gather
from dslc.check.names import CONTINUE, CRITERIA, head
from dslc.check.signatures import all_present, by_name
from dslc.check.values import Sort, Value
from dslc.check.wording import listing
from dslc.ir.arrays import array
from dslc.ir.logic import at_most
from dslc.ir.nodes import FALSE, Expr, Label
from dslc.model.spec import Definition, Role, plain_symbol
from dslc.syntax import ast

_REQUIRED = {"neyman_pearson": ("null", "alpha", "rejects"), "sequential": ("cost",)}
_RANDOMIZING = ("minimax", "minimax_regret", "neyman_pearson")
_NULL = knowledge.Reader(
    "a null hypothesis", (Role.INPUT, Role.PARAMETER), "write a condition on the parameters"
)
_OPTION = knowledge.Reader("a rule's option", (Role.INPUT,), "use constants and inputs")


def export(cx: Context, node: ast.Export) -> None:
    with cx.apart() as effects:
        value = cx.datum(node.value)
    knowledge.limit_to_data(cx, "an export", effects)
    cx.defer(("definition", node.name.id), effects.checks)
    _define(cx, node, value, Definition(plain_symbol(""), node.name.span, False, value.expr))


def rule(cx: Context, node: ast.Rule) -> None:
    name = head(node.value)
    is_criterion = name is not None and name.id in CRITERIA
    if isinstance(node.value, ast.Name) and (
        node.value.id in cx.names.declared or node.value.id in cx.names.labels
    ):
        is_criterion = False
    try:
        action = the_action(cx, node.name.span, "a rule")
    except Poisoned:
        if not is_criterion and cx.names.action:
            cx.value(node.value)
        raise
    definition = Definition(plain_symbol(""), node.name.span, True)
    with cx.apart() as effects:
        if name and is_criterion:
            call = (
                node.value
                if isinstance(node.value, ast.Call)
                else ast.Call(name.span, name, (), ())
            )
            definition = definition._replace(criterion=name.id, options=_options(cx, call, action))
        else:
            definition = definition._replace(body=as_action(cx, node.value, action, True).expr)
    if definition.body:
        knowledge.limit_to_data(cx, "a rule", effects)
        cx.rule_effects[node.name.id] = effects
    cx.defer(("definition", node.name.id), effects.checks)
    if definition.criterion == "sequential" and action.labels:
        action = action._replace(labels=(*action.labels, CONTINUE))
    _define(cx, node, action, definition)


def _define(cx: Context, node: ast.Rule | ast.Export, like: Value, definition: Definition) -> None:
    symbol = plain_symbol(node.name.id, like.shape, like.labels)
    cx.definitions[symbol.name] = definition._replace(
        symbol=symbol,
        is_condition=like.sort is Sort.CONDITION,
        doc=node.doc or "",
        text=node.value.span.text,
    )
    cx.meanings[symbol.name] = Meaning(like.holding(symbol, like.axes))


def _options(cx: Context, node: ast.Call, action: Value) -> dict[str, Expr]:
    criterion = node.function.id
    keys = CRITERIA[criterion]
    shown = _REQUIRED.get(criterion, keys[:1])
    usage = f"`{criterion}({', '.join(f'{key} = ...' for key in shown)})`"
    found = by_name(cx, node, (), keys, usage if keys else f"`{criterion}`")
    all_present(cx, node, found, _REQUIRED.get(criterion, ()), usage)
    values = gather(lambda key: _option(cx, key, found[key], action), found)
    options = dict(zip(found, values, strict=True))
    if criterion != "neyman_pearson":
        require_loss(cx, node.function.span, f"`{criterion}`")
    if criterion in ("bayes", "sequential") or "priors" in options:
        named = options["priors"].args if "priors" in options else [options.get("prior")]
        for prior in named:
            knowledge.require_priors(
                cx, node.function, prior.name if isinstance(prior, Label) else ""
            )
    return options


def _option(cx: Context, key: str, node: ast.Expr, action: Value) -> Expr:
    if key == "prior":
        return prior_name(cx, node)
    if key == "priors":
        if not isinstance(node, ast.Array) or not node.items:
            message = "`priors` must be a list of named priors"
            raise cx.error("type-mismatch", message, node.span, "write `priors = [a, b]`")
        return array(*gather(lambda item: prior_name(cx, item), node.items))
    with cx.apart() as effects:
        if key == "rejects":
            expr = as_action(cx, node, action).expr
        else:
            read = cx.condition if key in ("null", "randomized") else cx.number
            expr = cx.scalar(read(node), node.span)
    knowledge.limit_to(cx, _NULL if key == "null" else _OPTION, effects)
    cx.effects.checks += effects.checks
    if key == "alpha":
        require_level(cx, expr, node.span)
    if key == "cost":
        cx.require(
            "argument-range",
            node.span,
            [expr],
            lambda cost: at_most(0, cost),
            lambda cost: f"the cost of an observation cannot be negative, but it is {cost}",
            "write it as a loss, in the loss's units",
        )
    return expr


def find_reserved_names(cx: Context) -> None:
    """Compiled code has names of its own."""
    reserved = {"risks": "the function that gives each action's risk", "ACTIONS": "the actions"}
    random = [
        definition.name
        for definition in cx.definitions.values()
        if definition.criterion in _RANDOMIZING
        and definition.options.get("randomized") is not FALSE
    ]
    if random:
        reserved["u"] = f"the random number that {listing(random)} may need"
    for name, meaning in reserved.items():
        declaration = cx.names.declared.get(name)
        is_compiled = isinstance(declaration, ast.Input | ast.Likelihood | ast.Rule | ast.Export)
        if declaration and is_compiled and name not in cx.observed:
            message = f"compiled code uses the name `{name}` for {meaning}"
            cx.error("reserved-name", message, declaration.name.span, "choose another name")
