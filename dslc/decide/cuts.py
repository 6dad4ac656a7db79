"""Turns a rule that varies through one statistic into cuts on it, where that can be shown."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dslc.decide.comparisons import is_cheap, is_comparison, simplest
from dslc.decide.statistic import Statistic, only_statistic, standing_for, trend
from dslc.diagnostics import SolveError
from dslc.emit.execute import Undecided, evaluate, evaluate_rows
from dslc.infer.joint import Joint
from dslc.ir import arrays, numerics
from dslc.ir.calculus import direction
from dslc.ir.functions import absolute, clip, inexact
from dslc.ir.inequalities import bound_of
from dslc.ir.logic import at_most, both, cases, either, equal, less, negation, where
from dslc.ir.logspace import log_of
from dslc.ir.nodes import FALSE, TRUE, Const, Expr, Kind, Label, Lambda
from dslc.ir.traverse import calls, replace, rewrite, walk

_MAX_VALUES = 20_000
_MAX_NUMERICAL_VALUES = 1_200
_MAX_STEPS = 40
_LONG_SUM = 64
_FAR = 1e15  # a search that ends beyond this has found no crossing


def constant(value: object) -> Expr:
    assert isinstance(value, str | int | float)
    return Label(value) if isinstance(value, str) else Const(value)


def by_exhaustion(body: Expr, tolerance: float) -> Expr | None:
    """Tries every value of a statistic that has few, and joins equal neighbours."""
    statistic = only_statistic(body)
    if statistic is None or statistic.symbol.kind is Kind.REAL or body.shape:
        return None
    symbol, (low, high, *_) = statistic.symbol, statistic.symbol.bounds
    limit = _MAX_NUMERICAL_VALUES if numerics.is_numerical(body) else _MAX_VALUES
    if not symbol.labels and high - low > limit:
        return None
    values: Sequence[str | int] = symbol.labels or range(math.ceil(low), math.floor(high) + 1)
    results = evaluate_rows(statistic.hide(body), {symbol: values}, tolerance)
    if None in results:
        return None
    if symbol.labels:
        groups: dict[object, list[Expr]] = {}
        for label, result in zip(symbol.labels, results, strict=True):
            groups.setdefault(result, []).append(equal(statistic.expr, Label(label)))
        *branches, (last, _) = groups.items()
        return cases(
            *[(either(*tests), constant(r)) for r, tests in branches], otherwise=constant(last)
        )
    runs = [
        (result, list(run)[-1][1])
        for result, run in itertools.groupby(zip(results, values, strict=True), lambda p: p[0])
    ]
    if len(runs) > _MAX_STEPS:
        return None
    steps = [(at_most(statistic.expr, constant(end)), constant(result)) for result, end in runs]
    return cases(*steps[:-1], otherwise=steps[-1][1])


def by_monotonicity(
    comparison: Expr, averages: Mapping[Expr, Joint], tolerance: float, tied: Expr | None = None
) -> Expr | None:
    """Finds where a comparison of one posterior average changes, once or at most twice.

    `tied` is the comparison with room for a tie, which decides next to a cut on whole numbers.
    """
    statistic = only_statistic(comparison)
    if statistic is None or statistic.symbol.kind is Kind.LABEL:
        return None
    for value, joint in averages.items():
        part = standing_for(value)
        outer = part.hide(comparison.args[0]) - part.hide(comparison.args[1])
        inner = trend(joint, statistic) if outer.free == {part.symbol} else None
        if inner and (sign := direction(outer, part.symbol)):
            whole = statistic.symbol.kind is Kind.INTEGER and tied and only_statistic(tied)
            search = _Search(tied if tied and whole else comparison, statistic, tolerance)
            try:
                if len(inner) == 1:
                    return search.cut(sign * inner[0], *map(Const, statistic.symbol.bounds[:2]))
                return search.two_cuts(sign * inner[0], -inner[0] * log_of(value))
            except (SolveError, Undecided):
                return None  # left to numerics at call time
    return None


class _Search(NamedTuple):
    comparison: Expr
    statistic: Statistic
    tolerance: float

    def cut(self, sign: int, low: Expr, high: Expr) -> Expr | None:
        """`sign` is 1 if the left side gains on the right from `low` to `high`."""
        (statistic, symbol), hidden = self.statistic, self.statistic.hide(self.comparison)
        whole = symbol.kind is Kind.INTEGER
        passed = negation(hidden) if sign > 0 else hidden
        gap = where(passed, 1, -1) if whole else sign * (hidden.args[0] - hidden.args[1])
        root = numerics.root(Lambda(symbol, gap), low, high, clip(0, low, high), 1)
        found = evaluate(root, self.tolerance)
        if not low.bounds.low < found.value < high.bounds.high or abs(found.value) > _FAR:
            return None
        if whole:
            before = at_most(statistic, found.value - 1)
            return before if sign > 0 else negation(before)
        return self.comparison.rebuild([statistic, inexact(*found)][::sign])

    def two_cuts(self, sign: int, dip: Expr) -> Expr | None:
        """One on each side of the turning point, where `dip` is least."""
        symbol = self.statistic.symbol
        low, high = map(Const, symbol.bounds[:2])
        lowest = numerics.minimize(
            Lambda(symbol, self.statistic.hide(dip)), low, high, clip(0, low, high), 1
        )
        turn = evaluate(lowest, 1e-4).value
        if abs(turn) > _FAR:
            return None
        first, second = self.cut(sign, low, Const(turn)), self.cut(-sign, Const(turn), high)
        return first and second and (either if sign > 0 else both)(first, second)


def _with_room(comparison: Expr, tolerance: float) -> Expr:
    """Sides that agree within their accuracy are equal, as P(p > 0.5) and 0.5 can be."""
    left, right = comparison.args
    room = numerics.tie_slack(left - right, tolerance) * absolute(left if right.free else right)
    return at_most(left, right + room) if at_most.match(comparison) else less(left + room, right)


def agree(first: Expr, second: Expr, tolerance: float) -> bool:
    """Whether two functions of one statistic are the same at each of its few values."""
    same = at_most(absolute(first - second), numerics.TIE * absolute(first))
    return by_exhaustion(same, tolerance) is TRUE


def simplified_rule(body: Expr, averages: Mapping[Expr, Joint], tolerance: float) -> Expr:
    """A rule written by hand, with each comparison of an average as a cut if it is one."""
    costly = False

    def rule(node: Expr) -> Expr | None:
        nonlocal costly
        if not node.free or isinstance(node, Lambda):
            return node
        if not is_comparison(node) or not any(part in averages for part in walk(node)):
            return None
        simple = simplest(node)
        if is_cheap(simple):
            return simple
        tied = _with_room(node, tolerance)
        cut = by_monotonicity(node, averages, tolerance, tied)
        costly |= cut is None
        return cut or tied

    if not averages:
        return body
    result = as_steps(rewrite(body, rule))
    few_values = body.kind is Kind.LABEL or body.is_condition
    return (by_exhaustion(result, tolerance) if costly and few_values else None) or result


def as_table(body: Expr, tolerance: float) -> Expr | None:
    """Looks up a choice that takes an integral, where its arguments have few combinations."""
    symbols = sorted(body.free, key=lambda symbol: symbol.name)
    if body.kind is Kind.REAL or body.shape or not body.height or not symbols:
        return None
    cells = {s: arrays.items_of(s) if len(s.shape) == 1 else [s] for s in symbols}
    flat = [cell for own in cells.values() for cell in own or ()]
    if not all(cells.values()) or any(
        c.kind is not Kind.INTEGER or c.shape or not c.bounds.bounded for c in flat
    ):
        return None
    ranges = [range(int(cell.bounds.low), int(cell.bounds.high) + 1) for cell in flat]
    if math.prod(map(len, ranges)) > _MAX_NUMERICAL_VALUES or not _is_costly(body):
        return None
    by_cell = dict(zip(flat, zip(*itertools.product(*ranges), strict=True), strict=True))
    columns = {
        s: list(zip(*[by_cell[cell] for cell in own or ()], strict=True)) if s.shape else by_cell[s]
        for s, own in cells.items()
    }
    results = evaluate_rows(body, columns, tolerance)
    if None in results:
        return None
    position: Expr = Const(0)
    for cell, values in zip(flat, ranges, strict=True):
        position = position * len(values) + cell - values.start
    return arrays.element(arrays.array(*map(constant, results)), position + 1)


def _is_costly(body: Expr) -> bool:
    """A look-up hides the statistic that a rule reads, so it must save more than that costs."""
    sizes = [call.args[0].bounds.low for call in calls(body, arrays.build)]
    if any(symbol.shape for symbol in body.free) and only_statistic(body):
        return False
    return numerics.is_numerical(body) or max(sizes, default=0) > _LONG_SUM


def as_steps(body: Expr) -> Expr:
    """Puts constant cuts on one statistic in rising order, each once."""
    statistic = only_statistic(body)
    if statistic is None:
        return body
    hidden, symbol = statistic.hide(body), statistic.symbol
    tests = {node: bound for node in walk(hidden) if (bound := bound_of(node, symbol))}
    # Each test as "at or below this place", a strict one coming before the point itself.
    places = {
        node: (cut.bounds.low, symbol.kind is Kind.INTEGER or bool(at_most.match(node)) == below)
        for node, (cut, below) in tests.items()
    }
    cuts = {places[node]: cut for node, (cut, _) in tests.items()}
    if len(cuts) < 2 or not all(cut.bounds.bounded for cut in cuts.values()):
        return body
    steps: list[tuple[Expr, Expr]] = []
    for place in [*sorted(cuts), (math.inf, True)]:
        truths = {
            n: TRUE if (place <= places[n]) == below else FALSE for n, (_, below) in tests.items()
        }
        result = replace(hidden, truths)
        if result.free:
            return body
        if steps and steps[-1][1] is result:
            steps.pop()
        reaches = (at_most if place[1] else less)(symbol, cuts[place]) if place in cuts else TRUE
        steps.append((reaches, result))
    return statistic.show(cases(*steps[:-1], otherwise=steps[-1][1]))
