"""The rule of least posterior risk."""

from __future__ import annotations

from dataclasses import replace

from dslc.decide.choices import best_choice
from dslc.decide.estimates import best_estimate
from dslc.decide.setting import Setting, SolvedRule
from dslc.diagnostics import unsupported
from dslc.infer.reductions import unrolled
from dslc.ir import arrays
from dslc.ir.algebra import monomials_of, polynomial, split_sum
from dslc.ir.logic import both, less, required
from dslc.ir.nodes import INF, ONE, ZERO, Const, Expr, Kind, Symbol, add, fresh, substitute
from dslc.ir.traverse import calls
from dslc.model.domain import Domain

_FEW_NUMBERS = 8
_MAX_UNROLLED = 200


def bayes(setting: Setting) -> SolvedRule:
    if setting.action.shape:
        return _by_component(setting)
    actions, count = setting.actions, setting.actions.cardinality
    if actions.values is not None:
        ordered = actions.values
        if all(isinstance(value, Const) for value in ordered):
            ordered = tuple(sorted(ordered, key=lambda value: value.bounds.low))
        return best_choice(setting, ordered)
    indexes = any(setting.action in c.args[1].free for c in calls(setting.loss, arrays.element))
    if isinstance(count, Const) and count.value <= (_MAX_UNROLLED if indexes else _FEW_NUMBERS):
        return best_choice(setting, actions.members() or [])
    if actions.step is None or (actions.step is ONE and actions.kind is Kind.INTEGER):
        return best_estimate(setting)
    return _on_grid(setting)


def _on_grid(setting: Setting) -> SolvedRule:
    """Counts steps from the start of the grid."""
    grid = setting.actions
    assert grid.step is not None and grid.cardinality is not None
    steps = Domain(ZERO, grid.cardinality - 1, step=ONE)
    k = fresh(steps.symbol("k"))
    action = {setting.action: grid.low + k * grid.step}
    beliefs = setting.beliefs.map(lambda expr: substitute(expr, action))
    found = best_estimate(
        Setting(beliefs, k, steps, substitute(setting.loss, action), setting.tolerance)
    )
    body, rounded = (grid.low + value * grid.step for value in (found.body, found.deployed))
    return SolvedRule(body, found.methods, rounded)


def _by_component(setting: Setting) -> SolvedRule:
    """An array of actions, most simply each with its own term of the loss."""
    action = setting.action
    size = action.shape[0]
    if not isinstance(size, Const) or size.value > _MAX_UNROLLED or setting.actions.total:
        raise unsupported("an array of actions that is long, of unknown length or on a simplex")
    own = [
        fresh(Symbol("d", action.kind, action.bounds, action.shape[1:], action.labels))
        for _ in range(int(size.value))
    ]
    loss, rules = unrolled(setting.loss, action, own), []
    terms = [split_sum(loss, component)[1] for component in own]
    if setting.action_moves_outcomes or any(len(t.free.intersection(own)) > 1 for t in terms):
        return _jointly(setting, own)
    for component, term in zip(own, terms, strict=True):
        rules.append(bayes(replace(setting, action=component, loss=term)))
    return SolvedRule(
        arrays.array(*[rule.body for rule in rules]),
        frozenset().union(*[rule.methods for rule in rules]),
        arrays.array(*[rule.deployed for rule in rules]),
    )


def _jointly(setting: Setting, own: list[Symbol]) -> SolvedRule:
    """A risk that is quadratic in free real actions is least where a linear system holds."""
    refusal = unsupported("an array of actions whose loss is neither a sum over them nor quadratic")
    if setting.actions != Domain() or setting.action_moves_outcomes or own[0].shape:
        raise refusal
    monomials = monomials_of(unrolled(setting.loss, setting.action, own), own)
    if any(map(setting.is_random, monomials)):
        raise refusal
    means = {term: setting.average(c) for term, c in monomials.items() if term is not ONE}
    risk = add(*[term * mean.value for term, mean in means.items()])
    best: dict[Symbol, Expr] = {}
    curvatures = []
    for component in own:
        powers = polynomial(risk, component)
        if powers is None or len(powers) != 3 or not powers[2].free.isdisjoint(own):
            raise refusal
        curvatures.append(both(less(0, powers[2]), less(powers[2], INF)))
        step = {component: -powers[1] / (2 * powers[2])}
        best = {symbol: substitute(value, step) for symbol, value in best.items()} | step
        risk = powers[0] - powers[1] ** 2 / (4 * powers[2])
    body = required(both(*curvatures), arrays.array(*best.values()), "no-best-action")
    methods = frozenset[str]().union(*[mean.methods for mean in means.values()])
    return SolvedRule(next(iter(means.values())).guarded(body), methods)
