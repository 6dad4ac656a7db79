"""The Bayes rule among finitely many actions. Ties go to the first."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from dslc.decide import cuts
from dslc.decide.comparisons import forgiving, is_cheap, merged_sums, simplest
from dslc.decide.hypotheses import stakes
from dslc.decide.setting import Setting, SolvedRule
from dslc.decide.statistic import only_statistic
from dslc.diagnostics import SolveError
from dslc.emit.execute import Undecided, evaluate
from dslc.infer.average import posterior
from dslc.infer.marginal import Blend
from dslc.infer.moments import may_be_infinite, may_diverge
from dslc.infer.vanishing import can_vanish
from dslc.ir import arrays, numerics
from dslc.ir.functions import HALF, absolute, log, maximum
from dslc.ir.inequalities import bound_of
from dslc.ir.logic import at_most, both, cases, less, negation, required
from dslc.ir.nodes import INF, TRUE, ZERO, Const, Expr, Kind, combine, substitute, terms_of

_MAX_PAIRWISE = 6


def best_choice(setting: Setting, actions: Sequence[Expr]) -> SolvedRule:
    averages = [setting.risk(action) for action in actions]
    risks = [average.value for average in averages]
    checks = averages[0]._replace(
        possible=both(*[a.possible for a in averages]), proper=both(*[a.proper for a in averages])
    )
    compared = _without_shared_terms(setting, actions) or risks
    general = arrays.element(arrays.array(*actions), numerics.choose(arrays.array(*compared)))
    if all(map(may_be_infinite, risks)):
        general = required(less(arrays.least(arrays.array(*risks)), INF), general, "infinite-risk")
    body, rounded = _by_pairs(setting, actions, risks) or (None, None)
    if body is not None and (checks.possible, checks.proper) != (TRUE, TRUE):
        listed = cuts.by_exhaustion(checks.guarded(general), setting.tolerance)
        body, rounded = (
            (listed, listed) if listed else (checks.guarded(body), checks.guarded(rounded))
        )
    if body is None:
        body = cuts.by_exhaustion(checks.guarded(general), setting.tolerance)
    return SolvedRule(
        body or checks.guarded(general),
        frozenset().union(*[average.methods for average in averages]),
        rounded,
        risks={
            action: average.guarded() for action, average in zip(actions, averages, strict=True)
        },
    )


def _without_shared_terms(setting: Setting, actions: Sequence[Expr]) -> list[Expr] | None:
    """The risks less what no action changes, if that saves an integral."""
    losses = [setting.loss_of(action) for action in actions]
    shared = combine(set.intersection(*[set(terms_of(loss)) for loss in losses]))
    if setting.action_moves_outcomes or not numerics.is_numerical(setting.average(shared).value):
        return None
    return [setting.average(loss - shared).value for loss in losses]


def _by_pairs(
    setting: Setting, actions: Sequence[Expr], risks: Sequence[Expr]
) -> tuple[Expr, Expr] | None:
    """The rule as cheap comparisons between pairs of actions, exact and for floats."""
    if (
        len(actions) > _MAX_PAIRWISE
        or setting.action_moves_outcomes
        or any(map(may_diverge, risks))
    ):
        return None
    exact, rounded = {}, {}
    for i, j in combinations(range(len(actions)), 2):
        condition = _no_worse(setting, actions[i], actions[j], (risks[i], risks[j]))
        if condition is None:
            return None
        exact[i, j] = condition
        rounded[i, j] = _with_ties(condition, risks[i], risks[j], setting.tolerance)

    def rule(no_worse: dict[tuple[int, int], Expr]) -> Expr:
        count = len(actions)
        wins = [both(*[no_worse[i, j] for j in range(i + 1, count)]) for i in range(count - 1)]
        return cuts.as_steps(cases(*zip(wins, actions, strict=False), otherwise=actions[-1]))

    return rule(exact), rule(rounded)


def _no_worse(setting: Setting, first: Expr, second: Expr, risks: Sequence[Expr]) -> Expr | None:
    """A cheap condition for the first action's risk to be at most the second's."""
    gap = setting.loss_of(first) - setting.loss_of(second)
    if (odds := _by_odds(setting, gap)) and is_cheap(odds):
        return odds
    test = stakes(setting, first, second)
    if test and less(HALF, test.threshold) is TRUE:  # small probabilities keep their digits
        operand, sign, limit = negation(test.event), -1, test.flipped().threshold
    else:
        operand, sign, limit = (test.event, 1, test.threshold) if test else (gap, 1, ZERO)
    value = setting.average(operand).value
    sides = (value, limit)[::sign]
    if is_cheap(simple := simplest(at_most(*sides))):
        return simple
    scale = limit if test else maximum(*map(absolute, risks))
    tied = at_most(sides[0], sides[1] + numerics.tie_slack(value, setting.tolerance) * scale)
    averages = {value: setting.beliefs.averaging(operand)}
    return cuts.by_monotonicity(at_most(*sides), averages, setting.tolerance, tied)


def _by_odds(setting: Setting, gap: Expr) -> Expr | None:
    """Where just two states matter, the comparison of their log odds, in which the rest cancels."""
    latents = setting.beliefs.random_in(gap)
    found = posterior(setting.beliefs, latents[0]) if len(latents) == 1 else None
    if not found or not isinstance(found.marginal, Blend) or len(found.marginal.parts) > 8:
        return None
    blend = found.marginal
    terms = [(part.mean(gap), odds) for part, odds in zip(blend.parts, blend.log_odds, strict=True)]
    costs = [odds + log(mean) for mean, odds in terms if mean.bounds.positive]
    gains = [odds + log(-mean) for mean, odds in terms if mean.bounds.negative]
    neutral = sum(mean is Const(0) for mean, _ in terms)
    if (len(costs), len(gains), neutral) != (1, 1, len(terms) - 2):
        return None
    if can_vanish(costs[0]) or can_vanish(gains[0]):
        return None
    return simplest(at_most(merged_sums(costs[0] - gains[0]), 0))


def _with_ties(condition: Expr, first: Expr, second: Expr, tolerance: float) -> Expr:
    """Moves a cut on a real statistic to where the risks are a tie's width apart."""
    statistic = only_statistic(condition)
    bound = statistic and bound_of(statistic.hide(condition), statistic.symbol)
    if statistic is None or not bound or statistic.symbol.kind is not Kind.REAL:
        return forgiving(condition)
    cut, below = bound
    try:
        place = evaluate(cut, tolerance)
        step = 1e-6 * (abs(place.value) or 1)

        def at(risk: Expr, offset: float) -> float:
            moved = substitute(
                statistic.hide(risk), {statistic.symbol: Const(place.value + offset)}
            )
            return float(evaluate(moved, tolerance).value) if not moved.free else 0.0

        slope = abs(at(first - second, step) - at(first - second, -step)) / (2 * step)
        width = numerics.TIE * abs(at(first, 0)) / slope if slope else 0.0
    except (SolveError, Undecided):
        return forgiving(condition)
    room = min(width, step * 1e-3) + place.error
    moved = Const(place.value + (room if below else -room))
    return condition.rebuild([statistic.expr, moved] if below else [moved, statistic.expr])
