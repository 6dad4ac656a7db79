"""The global minimum of a function that may have many dips, or very narrow ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress

from dslc.diagnostics import SolveError
from dslc.ir import arrays, numerics
from dslc.ir.algebra import linear_parts
from dslc.ir.calculus import NotDifferentiable, derivative
from dslc.ir.functions import HALF, absolute, ceil, clip, cos, pinned, sin
from dslc.ir.logic import at_most, both, either, equal, less, where
from dslc.ir.nodes import INF, ONE, Call, Const, Expr, Kind, Lambda, Mul, Symbol
from dslc.ir.stored import sample_mean, stored_values
from dslc.ir.traverse import calls, walk

_PROBES, _FEW_PROBES = 4_000, 256
_FEWEST_PROBES = 24  # each is a sum of thousands of terms
_PROBES_PER_PERIOD, _MAX_PROBES = 8, 100_000
_MAX_FEATURES = 12
_REACH = 8  # widths on each side of a feature


class Search:
    """Gathers the results of local searches, each of which is also a coarse global one."""

    def __init__(self, variable: Symbol, value: Expr, low: Expr, high: Expr) -> None:
        self.variable, self.value, self.low, self.high = variable, value, low, high
        self.function = Lambda(variable, value)
        self.slopes: list[Expr] = []
        if variable.kind is Kind.REAL:
            with suppress(NotDifferentiable):
                self.slopes = [Lambda(variable, derivative(value, variable))]

    def inside(self, point: Expr) -> Expr:
        return clip(
            ceil(point) if self.variable.kind is Kind.INTEGER else point, self.low, self.high
        )

    def between(self, start: Expr, stop: Expr, guess: Expr, scale: Expr) -> Expr:
        start, stop = self.inside(start), self.inside(stop)
        guess = clip(guess, start, stop)
        return numerics.minimize(self.function, start, stop, guess, scale, *self.slopes)

    def among(self, points: Expr) -> Expr:
        """Refines every dip that shows on an array of rising points, and gives the deepest."""
        count = points.shape[0]
        values = arrays.elementwise(lambda point: self.function(self.inside(point)), points)

        def beside(source: Expr, i: Expr, offset: int) -> Expr:
            return arrays.element(source, clip(i + offset, 1, count))

        def refined(i: Expr) -> Expr:
            before, here, after = (beside(values, i, k) for k in (-1, 0, 1))
            start, middle, stop = (beside(points, i, k) for k in (-1, 0, 1))
            dips = both(
                either(equal(i, 1), less(here, before)), at_most(here, after), less(here, INF)
            )
            return where(
                dips, self.between(start, stop, middle, (stop - start) / 4), self.inside(middle)
            )

        if len(self.value.free) > 1:  # inside another search, or at call time: only the lowest
            return refined(arrays.argmin(values))
        places = arrays.tabulate(count, refined)
        return arrays.element(places, numerics.choose(arrays.elementwise(self.function, places)))

    def on_a_grid(self) -> list[Expr]:
        """For a bounded range. Nothing otherwise, or where each value takes nested integrals."""
        if not (self.low.bounds.finite and self.high.bounds.finite) or self.value.height > 2:
            return []
        if calls(self.value, sample_mean):
            return []  # neighbouring probes differ by less than their errors
        costly = numerics.is_numerical(self.value) or len(self.value.free) > 1
        count = _FEW_PROBES if costly else _PROBES
        if any(map(stored_values, walk(self.value))) or (costly and self.value.height > 1):
            count = _FEWEST_PROBES
        count = max(count, _PROBES_PER_PERIOD * self._periods())
        if count > _MAX_PROBES:
            message = "this rises and falls too often for its global optimum to be found"
            raise SolveError("too-large", message, "search a shorter range")
        step = (self.high - self.low) / count
        return [self.among(arrays.tabulate(count, lambda i: self.low + (i - HALF) * step))]

    def _periods(self) -> int:
        """How many the fastest wave in the function goes through."""
        lines = (linear_parts(wave.args[0], self.variable) for wave in calls(self.value, sin, cos))
        spans = [(absolute(line[0]) * (self.high - self.low)).bounds for line in lines if line]
        return int(max((span.high for span in spans if span.bounded), default=0) / math.tau)

    def at_features(self) -> list[Expr]:
        """Around each place where a cdf or a bell in the function changes, however narrow it is."""
        found: dict[Expr, Expr] = {}
        reads = walk(self.value, lambda n: self.variable in n.free and not isinstance(n, Lambda))
        for argument, centre, width in (feature for node in reads for feature in _features(node)):
            line = linear_parts(argument, self.variable)
            if (
                line
                and line[0].bounds.magnitude().positive
                and self.variable not in (centre + width).free
            ):
                found[(centre - line[1]) / line[0]] = absolute(width / line[0])
        return [
            self.between(place - _REACH * width, place + _REACH * width, place, width)
            for place, width in list(found.items())[:_MAX_FEATURES]
        ]

    def best(self, places: Sequence[Expr]) -> Expr:
        """Of places whose values tie, the first."""
        if len(places) == 1:
            return places[0]
        values = [self.function(pinned(clip(place, -1e300, 1e300))) for place in places]
        if calls(self.value, sample_mean):  # on the same draws, the estimates can be ranked
            values = list(map(pinned, values))
        return arrays.element(arrays.array(*places), numerics.choose(arrays.array(*values)))


def _features(node: Expr) -> list[tuple[Expr, Expr, Expr]]:
    """An argument, the value of it about which `node` changes, and the width of that change."""
    if isinstance(node, Mul):
        return [
            (base, Const(0), ONE)
            for base, e in zip(node.args, node.exponents, strict=True)
            if e == 2
        ]
    if isinstance(node, Call) and node.op.logarithm and (inverse := node.op.inverse):
        low, middle, high = (
            inverse(Const(q), *node.args[1:]) for q in (HALF / 2, HALF, 1 - HALF / 2)
        )
        return [(node.args[0], middle, high - low)]
    return []
