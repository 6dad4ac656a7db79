"""The Bayes rule when the action is a number: a posterior summary where the loss has one."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from dslc.decide import losses
from dslc.decide.cuts import agree
from dslc.decide.setting import Setting, SolvedRule
from dslc.decide.statistic import standing_for
from dslc.diagnostics import SolveError
from dslc.infer.average import Average, average, posterior
from dslc.infer.marginal import Line
from dslc.infer.minima import Search
from dslc.infer.moments import may_diverge
from dslc.infer.pieces import pieces
from dslc.infer.summaries import quantile
from dslc.ir import arrays, numerics
from dslc.ir.algebra import collect, split_sum, tidy
from dslc.ir.calculus import derivative, direction
from dslc.ir.functions import HALF, absolute, ceil, clip, cos, sin
from dslc.ir.inequalities import solve
from dslc.ir.interval import Interval
from dslc.ir.logic import at_most, both, cases, less, required, where
from dslc.ir.logspace import log_of
from dslc.ir.nodes import (
    INF,
    NEG_INF,
    ONE,
    TRUE,
    ZERO,
    Call,
    Const,
    Expr,
    Kind,
    Lambda,
    Symbol,
    add,
    fresh,
    substitute,
)
from dslc.ir.show import show
from dslc.ir.traverse import calls, mentioning

_MAX_LISTED = 2_000
_PROBES = 128


def best_estimate(setting: Setting) -> SolvedRule:
    """For actions on an interval, or on a run of whole numbers."""
    real = fresh(Symbol("d", bounds=setting.actions.bounds))
    smooth = replace(setting, action=real, loss=losses.normal_form(setting.loss_of(real), real))
    for shortcut in () if setting.action_moves_outcomes else _SHORTCUTS:
        if found := shortcut(smooth):
            return found
    return by_search(setting)


def _within(setting: Setting, value: Expr) -> Expr:
    """The nearest action, for a risk that rises on both sides of `value`."""
    actions = setting.actions
    reached = both(
        less(actions.low, value)
        if actions.low_open and not value.bounds.low >= actions.low.bounds.high
        else TRUE,
        less(value, actions.high)
        if actions.high_open and not value.bounds.high <= actions.high.bounds.low
        else TRUE,
    )
    return required(reached, clip(value, actions.low, actions.high), "no-best-action")


def _inside(setting: Setting, value: Expr, target: Expr) -> Expr:
    """A mean or a quantile lies among the target's values, so it may need no clipping."""
    low, high = setting.actions.low.bounds.high, setting.actions.high.bounds.low
    return (
        value
        if low <= target.bounds.low and target.bounds.high <= high
        else _within(setting, value)
    )


def _finite(setting: Setting, size: Expr, value: Expr) -> Expr:
    """`value`, provided that the posterior mean of `size` is finite, and with it some risk."""
    if size.bounds.bounded or not setting.is_random(size):
        return value
    if not setting.beliefs.improper:
        with suppress(SolveError):  # sampling refuses a prior with heavy tails
            prior = replace(setting.beliefs, weights=(), constraints=())
            if not _unsure(average(prior.averaging(size)).value):
                return value
    after = setting.average(size).value
    if not may_diverge(after) and not numerics.is_numerical(after):
        return value
    return required(less(after, INF), value, "infinite-risk")


def by_mean(setting: Setting) -> SolvedRule | None:
    shape = losses.squared(setting.loss, setting.action)
    if shape is None:
        return None
    weight, target = shape
    checks = mean = setting.average(target if not setting.is_random(weight) else ONE)
    summary = f"the posterior mean of {show(target)}"
    if setting.is_random(weight):
        mean = _weighted_mean(setting, weight, target)
        checks = setting.average(absolute(target) + weight)
        summary += f", weighted by {show(weight)}"
    elif not weight.bounds.positive:
        mean = mean._replace(value=where(less(0, weight), mean.value, setting.actions.low))
    value = rounded = mean.value
    if setting.actions.step:
        # A half goes down, to the smaller action.
        value, rounded = ceil(value - HALF), ceil(value - HALF - numerics.TIE * absolute(value))
        summary += ", rounded"

    def finish(estimate: Expr) -> Expr:
        estimate = _inside(setting, estimate, target)
        if setting.is_random(weight) and mean.proper is not TRUE:
            at_end = _only_finite_end(setting)
            return checks.guarded(
                where(mean.proper, _finite(setting, weight * target**2, estimate), at_end)
            )
        return checks.guarded(_finite(setting, weight * target**2, estimate))

    body = finish(value)
    if mean.proper is not TRUE and agree(value, body, setting.tolerance):
        return SolvedRule(
            value, mean.methods, rounded, summary
        )  # the formula holds at the poles too
    return SolvedRule(body, mean.methods, finish(rounded), summary)


def _weighted_mean(setting: Setting, weight: Expr, target: Expr) -> Average:
    """The weight joins the evidence, where it often keeps the posterior in its family."""
    tilted = setting.beliefs.weighted(log_of(weight))
    if not weight.bounds.bounded:
        tilted = replace(tilted, improper=tilted.improper.union(tilted.random_in(weight)))
    return average(tilted.averaging(target))


def _only_finite_end(setting: Setting) -> Expr:
    """Where the weight has no mean, only an action at its pole can have a finite risk."""
    result = required(Const(0), ZERO, "infinite-risk")
    for end in (setting.actions.high, setting.actions.low):
        if end.bounds.finite:
            result = where(less(setting.risk(end).value, INF), end, result)
    return result


def by_quantile(setting: Setting) -> SolvedRule | None:
    shape = losses.pinball(setting.loss, setting.action)
    if shape is None or setting.is_random(shape.under) or setting.is_random(shape.over):
        return None
    if setting.actions.step and shape.target.kind is not Kind.INTEGER:
        return None
    level = tidy(shape.under / (shape.under + shape.over))
    found = quantile(setting.beliefs, shape.target, level)
    value = cases(
        (at_most(shape.under, 0), _within(setting, NEG_INF)),
        (less(shape.over, 0), _within(setting, INF)),
        otherwise=_inside(setting, found.value, shape.target),
    )
    name = "median" if level is Const(HALF) else f"{show(level)} quantile"
    body = found.guarded(_finite(setting, absolute(shape.target), value))
    return SolvedRule(body, found.methods, summary=f"the posterior {name} of {show(shape.target)}")


def by_change_of_scale(setting: Setting) -> SolvedRule | None:
    """A loss that is one of the above in a rising function of the action, such as its log."""
    action = setting.action
    uses = [node for node in mentioning(setting.loss, action) if action in node.args]
    if setting.actions.step or len(uses) != 1 or uses[0].free != {action}:
        return None
    scale = standing_for(uses[0])
    inverse = solve(scale.expr, scale.symbol, action)
    if not isinstance(scale.expr, Call) or direction(scale.expr, action) != 1 or inverse is None:
        return None
    low, high = (substitute(scale.expr, {action: end}) for end in setting.actions[:2])
    actions = setting.actions._replace(low=low, high=high)
    moved = replace(setting, action=scale.symbol, actions=actions, loss=scale.hide(setting.loss))
    found = by_mean(moved) or by_quantile(moved)
    return found and SolvedRule(
        substitute(inverse, {scale.symbol: found.body}),
        found.methods,
        summary=f"the value whose {scale.expr.op.name} is {found.summary}",
    )


def by_slope(setting: Setting) -> SolvedRule | None:
    """A convex risk is least where its slope turns."""
    action, actions = setting.action, setting.actions
    if not losses.is_convex(setting.loss, action):
        return None
    guess, scale = _hints(setting)
    if actions.step:
        k = fresh(actions.symbol("k"))
        rise = setting.average(setting.loss_of(k + 1) - setting.loss_of(k))
        risk = setting.risk(k).value
        turned = rise.value + numerics.tie_slack(risk, setting.tolerance) * absolute(risk)
        value = numerics.root(Lambda(k, turned), actions.low, actions.high, guess, scale)
        return SolvedRule(rise.guarded(_attained(setting, value)), rise.methods)
    change = derivative(setting.loss, action)
    slope = setting.average(change)
    if (closed := _stationary_point(setting, change)) is not None:
        reachable = both(less(NEG_INF, closed), less(closed, INF)) if _unsure(closed) else TRUE
        value = required(reachable, _within(setting, closed), "infinite-risk")
        return SolvedRule(
            slope.guarded(value), slope.methods, summary=_linex_summary(setting, change)
        )
    value = numerics.root(Lambda(action, slope.value), actions.low, actions.high, guess, scale)
    value = _finite(
        setting, absolute(setting.loss_of(clip(guess, *actions[:2]))), _attained(setting, value)
    )
    return SolvedRule(slope.guarded(value), slope.methods)


def _unsure(value: Expr) -> bool:
    return may_diverge(value) or numerics.is_numerical(value)


def _stationary_point(setting: Setting, change: Expr) -> Expr | None:
    """With one term pulling each way there is exactly one, and often a formula for it."""
    terms = collect(change, setting.action, through_exp=True)
    pulls = [(coefficient * term).bounds for term, coefficient in terms.items()]
    if (
        len(pulls) != 2
        or not any(p.nonnegative for p in pulls)
        or not any(p.nonpositive for p in pulls)
    ):
        return None
    if any(setting.is_random(term) for term in terms):
        return None
    slope = add(*[term * setting.average(pull).value for term, pull in terms.items()])
    solved = solve(slope, ZERO, setting.action)
    return solved and tidy(solved)


def _linex_summary(setting: Setting, change: Expr) -> str | None:
    terms = collect(change, setting.action, through_exp=True)
    for term, coefficient in terms.items():
        rate = derivative(log_of(term), setting.action)
        if term is not ONE and not rate.free and ONE in terms and not setting.is_random(terms[ONE]):
            inside = f"log(E({show(-coefficient / terms[ONE])}))"
            return f"{show(-Symbol(inside) / rate)}, under the posterior"
    return None


def _attained(setting: Setting, value: Expr) -> Expr:
    """A search ends at an infinite or open end when the risk keeps falling."""
    low, high, low_open, high_open, *_ = setting.actions
    reached = both(
        less(low, value) if low_open or low is NEG_INF else TRUE,
        less(value, high) if high_open or high is INF else TRUE,
    )
    return required(reached, value, "no-best-action")


def _target(setting: Setting) -> Expr | None:
    return losses.aim(setting.loss, setting.action, frozenset(setting.beliefs.latents))


def _hints(setting: Setting) -> tuple[Expr, Expr]:
    """Where the best action is likely to be, and on what scale."""
    target = _target(setting)
    if target is None or setting.action_moves_outcomes:
        return clip(0, *setting.actions[:2]), ONE
    mean = setting.average(target).value
    spread = setting.average((target - mean) ** 2).value
    if not _unsure(spread) or target.bounds.bounded or len(setting.beliefs.random_in(target)) > 1:
        return mean, spread**HALF
    low, high = (
        quantile(setting.beliefs, target, Const(q)).value for q in (HALF / 2, 1 - HALF / 2)
    )
    return (low + high) / 2, high - low


def by_search(setting: Setting) -> SolvedRule:
    """The global minimum of a risk of no known shape."""
    actions = setting.actions
    action = fresh(actions.symbol("d"))
    if actions.step and not setting.action_moves_outcomes:
        # What no action changes need not be integrated.
        setting = replace(setting, loss=split_sum(setting.loss, setting.action)[1])
    average_risk = setting.risk(action)
    risk, count = Lambda(action, average_risk.value), actions.cardinality
    if count is not None and count.bounds.high <= _MAX_LISTED:
        risks = arrays.tabulate(count, lambda i: risk(actions.low + i - 1))
        best = actions.low + numerics.choose(risks) - 1
    else:
        best = _global_minimum(setting, action, average_risk.value)
    finite = (
        less(risk(best), INF) if _unsure(risk.body) and not setting.loss.bounds.bounded else TRUE
    )
    body = required(
        finite, _attained(setting, best) if count is None or count is INF else best, "infinite-risk"
    )
    return SolvedRule(average_risk.guarded(body), average_risk.methods)


def _global_minimum(setting: Setting, action: Symbol, risk: Expr) -> Expr:
    """The best of several searches, so that no narrow dip hides between two probes of one."""
    low, high = setting.actions[:2]
    search, (guess, scale) = Search(action, risk, low, high), _hints(setting)
    kinks = {end for p in pieces(risk, action) for end in (p.after, p.upto) if end is not None}
    marks = [] if any(k.free for k in kinks) else sorted(kinks, key=lambda end: end.bounds.low)
    found = [search.between(*ends, guess, scale) for ends in pairwise([low, *marks, high])]
    target = _target(setting)
    if target is None or calls(setting.loss, sin, cos):
        found += search.on_a_grid()
    if target is not None and not marks and _may_have_peaks(setting, target):
        # The risk dips only where the target has mass, and each quantile has its share of that.
        level = fresh(Symbol("q", bounds=Interval(0, 1, True, True)))
        point = Lambda(level, quantile(setting.beliefs, target, level).value)
        found.append(search.among(arrays.tabulate(_PROBES, lambda i: point((i - HALF) / _PROBES))))
    return search.best(found)


def _may_have_peaks(setting: Setting, target: Expr) -> bool:
    latents = setting.beliefs.random_in(target)
    if len(latents) != 1 or setting.action_moves_outcomes:
        return False
    found = posterior(setting.beliefs, latents[0])
    return not (found and isinstance(found.marginal, Line) and found.marginal.law)


_SHORTCUTS: tuple[Callable[[Setting], SolvedRule | None], ...] = (
    by_mean,
    by_quantile,
    by_change_of_scale,
    by_slope,
)
