"""The operators that average: `P`, `E`, `Var`, `Quantile`, `risk` and their kin."""

from __future__ import annotations

from dataclasses import replace

from dslc.decide.bayes import bayes
from dslc.decide.setting import Setting
from dslc.diagnostics import SolveError
from dslc.infer import summaries
from dslc.infer.average import Average, average, total_mass
from dslc.infer.joint import Joint
from dslc.infer.moments import may_diverge
from dslc.infer.vanishing import is_possible
from dslc.ir.functions import log, maximum, minimum
from dslc.ir.logic import between, both, less, negation, required, where
from dslc.ir.logspace import log_of, ratio
from dslc.ir.nodes import FALSE, INF, NEG_INF, UNDEFINED, ZERO, Expr, Op, add, fresh, substitute
from dslc.ir.traverse import replace as replace_nodes
from dslc.model import operators
from dslc.model.spec import Role
from dslc.query.beliefs import before_data
from dslc.query.lowering import Handler, Lowering
from dslc.query.scope import Scope

_MAX_COMPARED_ACTIONS = 16


def _checked(lower: Lowering, scope: Scope, found: Average) -> Expr:
    lower.methods |= found.methods
    if may_diverge(found.value):
        no_average = required(FALSE, 0, "undefined-average")
        found = found._replace(value=replace_nodes(found.value, {UNDEFINED: no_average}))
    return found.guarded(impossible="impossible-event" if scope.events else "impossible-data")


def expectation(lower: Lowering, scope: Scope, operand: Expr) -> Expr:
    joint, inside = lower.beliefs(scope)
    joint = joint.averaging(lower(operand, inside))
    found = average(joint)
    lower.averages[found.value] = joint
    return _checked(lower, scope, found)


def variance(lower: Lowering, scope: Scope, operand: Expr) -> Expr:
    joint, inside = lower.beliefs(scope)
    return _checked(lower, scope, summaries.variance(joint, lower(operand, inside)))


def _level(lower: Lowering, scope: Scope, q: Expr) -> Expr:
    level = lower(q, scope)
    if lower.holds(between(0, level, 1)) is False:
        raise SolveError("argument-range", f"a quantile's level must be in [0, 1], not {level!r}")
    return level


def quantile(lower: Lowering, scope: Scope, operand: Expr, q: Expr) -> Expr:
    joint, inside = lower.beliefs(scope)
    found = summaries.quantile(joint, lower(operand, inside), _level(lower, scope, q))
    return _checked(lower, scope, found)


def bayes_factor(lower: Lowering, scope: Scope, hypothesis: Expr) -> Expr:
    (after, after_not), (before, before_not) = (
        [expectation(lower, at, event) for event in (hypothesis, negation(hypothesis))]
        for at in (scope, before_data(scope))
    )
    if lower.holds(both(less(NEG_INF, log_of(before)), less(NEG_INF, log_of(before_not)))) is False:
        raise SolveError(
            "no-prior-odds",
            "there is no Bayes factor: the prior makes this hypothesis certain or impossible",
            "for a point null, give the point its own mass with `Mixture` and `Point`",
        )
    odds = ratio(after * before_not, after_not * before)
    return where(is_possible(log_of(after_not)), odds, INF)


def _acting(lower: Lowering, scope: Scope, action: Expr) -> Scope:
    """The scope in which the action is taken."""
    variable = scope.problem.action
    assert variable is not None
    return scope.knowing({variable.name: lower(action, scope)})


def _loss_in(lower: Lowering, scope: Scope) -> Expr:
    assert scope.problem.model.loss is not None
    return lower(scope.problem.model.loss, scope)


def loss(lower: Lowering, scope: Scope, action: Expr) -> Expr:
    return _loss_in(lower, _acting(lower, scope, action))


def _losses(lower: Lowering, scope: Scope, action: Expr) -> tuple[Joint, Scope]:
    """The joint whose operand is the action's loss. An outcome's law may read the action."""
    joint, inside = lower.beliefs(scope)
    variable = scope.problem.action
    assert variable is not None
    taken = {inside.draw(variable): lower(action, inside)}
    joint = joint.map(lambda expr: substitute(expr, taken))
    return joint.averaging(loss(lower, inside, action)), inside


def risk(lower: Lowering, scope: Scope, action: Expr) -> Expr:
    joint, inside = _losses(lower, scope, action)
    problem = scope.problem
    has_data = scope.events or any(scope.value(v) is not None for v in problem.with_role(Role.DATA))
    if joint.improper & joint.pruned().latents.keys() and not has_data:
        return _bayes_risk_as_written(lower, scope, action, joint, inside)
    found = average(joint)
    lower.averages[found.value] = joint
    return _checked(lower, scope, found)


def _bayes_risk_as_written(
    lower: Lowering, scope: Scope, action: Expr, joint: Joint, inside: Scope
) -> Expr:
    """Under a prior of infinite mass, the risk is integrated against the density as written."""
    parameters = {v.name: inside.meaning(v) for v in scope.problem.with_role(Role.PARAMETER)}
    function = risk(lower, inside.knowing(parameters), action)
    reads = add(
        *[draw for draw in joint.improper if draw in joint.pruned().latents and not draw.shape]
    )
    mass = total_mass(joint.averaging(reads + function))
    if lower.holds(less(mass, INF)):
        return _checked(lower, scope, average(joint.averaging(function)))
    costs, gains = (
        total_mass(joint.averaging(reads).weighted(log(part))) if part is not ZERO else ZERO
        for part in (maximum(function, 0), maximum(-function, 0))
    )
    return (costs - gains) / where(less(mass, INF), mass, 1)


def setting_in(lower: Lowering, scope: Scope) -> Setting:
    """The decision problem for someone who knows what `scope` does."""
    variable = scope.problem.action
    assert variable is not None
    shape = tuple(map(scope.inside_average().resolve, variable.symbol.shape))
    actions = scope.problem.domain(variable.name).map(scope.resolve)
    action = fresh(actions.symbol(variable.name, shape))
    joint, inside = lower.beliefs(scope.knowing({variable.name: action}))
    return Setting(joint, action, actions, _loss_in(lower, inside), lower.tolerance)


def regret(lower: Lowering, scope: Scope, action: Expr) -> Expr:
    joint, inside = _losses(lower, scope, action)
    problem = scope.problem
    assert problem.model.loss is not None
    read = {symbol.name for symbol in problem.model.loss.free}
    state = problem.with_role(Role.PARAMETER, Role.INPUT)
    state += [v for v in problem.with_role(Role.DATA) if v.name in read]
    oracle = replace(before_data(inside), events=()).knowing(
        {v.name: inside.meaning(v) for v in state}
    )
    setting = setting_in(lower, oracle)
    count = setting.actions.cardinality
    if (
        count
        and count.bounds.high <= _MAX_COMPARED_ACTIONS
        and not count.free
        and not setting.action.shape
    ):
        least = minimum(*[setting.risk(a).value for a in setting.actions.members() or []])
    else:
        least = setting.risk(bayes(setting).body).value
    return _checked(lower, scope, average(joint.averaging(joint.operand - least)))


HANDLERS: dict[Op, Handler] = {
    operators.expectation: expectation,
    operators.probability: expectation,
    operators.variance: variance,
    operators.quantile: quantile,
    operators.bayes_factor: bayes_factor,
    operators.loss: loss,
    operators.risk: risk,
    operators.regret: regret,
}
