"""The pieces that a measure's range is cut into, each with its own way to integrate."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from operator import mul

from dslc.runtime.common.quadrature import (
    CHEBYSHEV_ROWS,
    EULER_MACLAURIN,
    NULL_RULES,
    PANEL_NODES,
    PANEL_WEIGHTS,
    chebyshev_integral,
    extrapolation_error,
    power_law,
)
from dslc.runtime.common.search import LARGEST
from dslc.runtime.scalar.axis import Axis
from dslc.runtime.scalar.roots import root, value_or_nan


def inner_product(left: Sequence[float], right: Sequence[float]) -> float:
    total: float = sum(map(mul, left, right))
    return total


def values_at(f: Callable[[float], float], nodes: Sequence[float]) -> list[float]:
    try:
        return list(map(f, nodes))
    except (ArithmeticError, ValueError):
        return [value_or_nan(f, t) for t in nodes]


class Estimate:
    """One piece's share of the integral of f * weight."""

    settled = False  # whether splitting the piece would not reduce the error
    largest = 0.0  # of the finite values of |f|
    ends = (0.0, 0.0)  # the integrand just inside the piece's ends
    unknown = above = below = 0.0  # the mass on which f is NaN, +inf and -inf

    def __init__(self, piece: Piece, value: float, size: float, error: float) -> None:
        self.piece, self.value, self.size, self.error = piece, value, size, error

    def set_aside(self, value: float, mass: float) -> None:
        if value == math.inf:
            self.above += mass
        elif value == -math.inf:
            self.below += mass
        elif math.isnan(value):
            self.unknown += mass


class Piece:
    """The stretch [a, b) of the range."""

    mass = 0.0
    noise = 0.0  # the relative error that rounding is known to leave in the weights
    nodes: Sequence[float] = ()

    def __init__(self, a: float, b: float) -> None:
        self.a, self.b = a, b

    def estimate(self, f: Callable[[float], float] | None) -> Estimate:
        """The integral of f * weight, or of the weight alone."""
        raise NotImplementedError

    def locate(self, mass: float, from_above: bool) -> float:
        """The point with so much of this piece's mass below it, or above it."""
        return self.a


class Gap(Piece):
    """A stretch of slight weight, known only at its ends. It counts as 0, give or take a bound."""

    def __init__(self, a: float, b: float, bound: float) -> None:
        self.a, self.b, self.bound = a, b, bound

    def estimate(self, f: Callable[[float], float] | None) -> Estimate:
        largest = 1.0
        if f:
            left, right = map(abs, values_at(f, (self.a, self.b)))
            largest = max(left, right) if left + right < LARGEST else LARGEST
        return Estimate(self, 0.0, 0.0, largest * self.bound)


class Terms(Piece):
    """Integers that are summed one by one."""

    def __init__(self, nodes: list[float], weights: list[float]) -> None:
        self.a, self.b = nodes[0], nodes[-1] + 1
        self.nodes = [t for t, weight in zip(nodes, weights) if weight]
        self.weights = [weight for weight in weights if weight]
        self.mass = math.fsum(weights)

    def estimate(self, f: Callable[[float], float] | None) -> Estimate:
        values = values_at(f, self.nodes) if f else [1.0] * len(self.nodes)
        terms = [v * weight for v, weight in zip(values, self.weights) if math.isfinite(v)]
        result = Estimate(self, math.fsum(terms), sum(map(abs, terms)), 0.0)
        result.largest = max(map(abs, filter(math.isfinite, values)), default=0.0)
        if len(terms) < len(values):
            for value, weight in zip(values, self.weights):
                result.set_aside(value, weight)
        return result

    def locate(self, mass: float, from_above: bool) -> float:
        pairs = list(zip(self.nodes, self.weights))
        for t, weight in reversed(pairs) if from_above else pairs:
            mass -= weight
            if mass < 0 or (mass == 0 and not from_above):
                return t
        return self.nodes[0 if from_above else -1]


class Panel(Piece):
    """A stretch on which f * weight is taken to be a polynomial, in t or in log distance."""

    def __init__(
        self, a: float, b: float, axis: Axis, log_weight: Callable[[float], float], top: float
    ) -> None:
        self.a, self.b, self.axis = a, b, axis
        self.anchor, self.growth = anchor, growth = (0.0, 0.0) if axis.whole else axis.spacing(a, b)
        width = b - a - axis.whole
        if growth:
            offsets = [(a - anchor) * math.exp(s * growth) for s in PANEL_NODES]
            nodes = [anchor + offset for offset in offsets]
            lengths = [offset * growth for offset in offsets]
        else:
            nodes = [a + s * width for s in PANEL_NODES]
            lengths = [width] * len(nodes)
        self.rule = PANEL_WEIGHTS
        if axis.whole:
            nodes = [(t + 0.5) // 1.0 for t in nodes]
            self.rule = [
                weight + (first / 12 - third / (720 * width**2)) / width**2
                for weight, first, third in zip(PANEL_WEIGHTS, *EULER_MACLAURIN)
            ]
            self.rule[0] += 0.5 / width
            self.rule[-1] += 0.5 / width
        else:  # stay on this side of a jump at either end
            nodes[0] = min(a + max(2 * math.ulp(a), 1e-14 * (nodes[1] - a)), nodes[1])
            nodes[-1] = max(b - max(2 * math.ulp(b), 1e-14 * (b - nodes[-2])), nodes[-2])
        self.nodes, self.lengths = nodes, lengths
        logs = values_at(log_weight, nodes)
        self.failures = 0 if sum(logs) < math.inf else sum(not v < math.inf for v in logs)
        if self.failures > 3:
            raise ArithmeticError(f"the density cannot be computed between {a} and {b}")
        if self.failures:
            logs = [v if v < math.inf else -math.inf for v in logs]
        if growth or not 1e-30 < width < 1e30:
            self.weights = [math.exp(v - top + math.log(n)) for v, n in zip(logs, lengths)]
        else:
            self.weights = [math.exp(v - top) * width for v in logs]
        self.own = self.integrate(self.weights)
        self.mass = self.own[1]

    def integrate(self, values: list[float]) -> tuple[list[float], float, float, float]:
        """The values at the ideal nodes, their integral, that of their size, and its error."""
        size = inner_product(PANEL_WEIGHTS, list(map(abs, values)))
        error = sum([abs(inner_product(rule, values)) for rule in NULL_RULES])
        if self.axis.whole or (error > 1e-12 * size and error < self.rounding_effect(values)):
            values = self.resample(values)
            error = sum([abs(inner_product(rule, values)) for rule in NULL_RULES])
        return values, inner_product(self.rule, values), size, math.inf if self.failures else error

    def summarize(self, values: list[float], value: float, size: float, error: float) -> Estimate:
        result = Estimate(self, value, size, error)
        result.ends = values[0] / self.lengths[0], values[-1] / self.lengths[-1]
        return result

    def rounding_effect(self, values: list[float]) -> float:
        """A generous bound on the error that comes from rounding the nodes to floats."""
        return 20 * max(
            [abs(v) * math.ulp(t) / n for v, t, n in zip(values, self.nodes, self.lengths)]
        )

    def resample(self, values: list[float]) -> list[float]:
        """Interpolate from the nodes as they were rounded to the nodes as they were meant."""
        if self.growth:
            ratios = [(t - self.anchor) * self.growth / n for t, n in zip(self.nodes, self.lengths)]
            actual = [s + math.log(r) / self.growth for s, r in zip(PANEL_NODES, ratios)]
            values = list(map(mul, values, ratios))
        else:
            actual = [(t - self.a) / self.lengths[0] for t in self.nodes]
        if any(abs(s - ideal) > 2e-3 for s, ideal in zip(actual, PANEL_NODES)):
            return values
        barycentric = [1 / math.prod([s - r for r in actual if r != s]) for s in actual]
        resampled = []
        for ideal, s, value in zip(PANEL_NODES, actual, values):
            if abs(s - ideal) > 1e-17:
                terms = [weight / (ideal - r) for weight, r in zip(barycentric, actual)]
                total = sum(terms)
                value = inner_product([term / total for term in terms], values)
            resampled.append(value)
        return resampled

    def estimate(self, f: Callable[[float], float] | None) -> Estimate:
        if f is None:
            return self.summarize(*self.own)
        weights = self.weights
        if all(weights):
            values = values_at(f, self.nodes)
        else:
            values = [
                value_or_nan(f, t) if weight else 0.0 for t, weight in zip(self.nodes, weights)
            ]
        finite = values
        if not math.isfinite(sum(values)):
            finite = [v if math.isfinite(v) else 0.0 for v in values]
        result = self.summarize(*self.integrate(list(map(mul, finite, weights))))
        result.largest = max(map(abs, finite))
        if finite is not values:
            for value, weight, share in zip(values, weights, PANEL_WEIGHTS):
                result.set_aside(value, weight * share)
            if len({t for t, v in zip(self.nodes, values) if math.isinf(v)}) == 1:
                # A pole has no mass, and dividing the panel steps around it.
                result.error += (result.above + result.below) * 1e300
                result.above = result.below = 0.0
        return result

    def resolution(self, t: float) -> float:
        """How finely the panel's own coordinate places a point near t."""
        return 1e-15 * (abs((t - self.anchor) * self.growth) or self.b - self.a)

    def locate(self, mass: float, from_above: bool) -> float:
        values = self.own[0][::-1] if from_above else self.own[0]
        series = [inner_product(row, values) for row in CHEBYSHEV_ROWS]
        # The search runs over [1, 2], where it ends at an absolute precision.
        share = root(lambda s: chebyshev_integral(series, s - 1) - mass, 1, 2) - 1
        return self.axis.between(self.a, self.b, 1 - share if from_above else share)


class Tip(Piece):
    """All that lies beyond the outermost sample, extrapolated as a power of the distance."""

    def __init__(
        self, start: float, end: float, axis: Axis, log_weight: Callable[[float], float], top: float
    ) -> None:
        self.a, self.b = sorted((start, end))
        self.anchor = anchor = axis.anchor_for(end)
        self.offset = offset = start - anchor
        extreme = abs(offset) > 1e60 or (abs(offset) < 1e-290 and end == 0)
        ratio = 2.0**16 if extreme else 4.0
        self.step = step = math.log(ratio)
        self.inward = 1 if math.isfinite(end) else -1
        probes = [anchor + offset * ratio ** (i * self.inward) for i in range(4)]
        probes = axis.inside(probes)
        usable = len(probes) == 4 and anchor not in probes
        self.nodes = probes if usable else [start] * 4
        logs = [
            value_or_nan(log_weight, t) + math.log(abs(t - anchor) or math.inf) for t in self.nodes
        ]
        # With no power law to follow, the tip has to be negligible even if it decays very slowly.
        self.decay, self.error = 1.0, 1e9 * math.exp(logs[0] - top)
        if usable and math.isfinite(sum(logs)):
            decay, inner, bend = power_law(logs, ratio, step)
            blur = 1e-9 + 1e-15 * abs(logs[0])
            if decay > blur and abs(bend) < 1:
                self.decay = decay
                self.mass = math.exp(logs[0] - top - bend / (1 + decay)) / decay
                self.error = self.mass * (extrapolation_error(decay - inner, decay, step) + bend**2)
            elif logs[1] - logs[0] <= min(blur, logs[2] - logs[1] + 1e-3 + blur):
                at_limit = start in (axis.first, axis.last) or not 1e-15 < abs(offset) < 1e15
                self.mass = math.inf if at_limit or logs[0] > 700 else 0.0

    def estimate(self, f: Callable[[float], float] | None) -> Estimate:
        mass = self.mass
        result = Estimate(self, mass, mass, self.error)
        result.settled = True
        if f is None:
            return result
        values = values_at(f, self.nodes)
        if not math.isfinite(sum(values)):
            result.value = result.size = result.error = 0.0
            result.set_aside(sum(values), mass)
            return result
        result.largest = unit = max(map(abs, values))
        mean, error = self.mean([value / (unit or 1.0) for value in values], mass * unit)
        mass *= unit
        result.value, result.size = mass * mean, mass * abs(mean)
        result.error = mass * error + self.error * unit * abs(mean)
        return result

    def mean(self, values: list[float], size: float) -> tuple[float, float]:
        """The mean of f and its error, taking f for a constant plus a power or a logarithm."""
        changes = [p - q for p, q in zip(values, values[1:])]
        spread = sum(map(abs, changes))
        if spread <= 1e-11 * abs(values[0]) or min(changes) <= 0 <= max(changes):
            return values[0], spread
        rate, inner = (math.log(q / p) / self.step for p, q in zip(changes, changes[1:]))
        decay = self.decay + rate
        if decay <= 1e-9:
            steady = rate < inner + 1e-3 and size * spread > 1e-30
            return (changes[0] * math.inf, 0.0) if steady else (values[0], 1e9 * spread)
        slope = changes[0] * (rate / math.expm1(rate * self.step) if rate else 1 / self.step)
        drift = abs(rate - inner) + self.decay * self.error / (self.mass or 1.0)
        error = abs(slope) / decay * extrapolation_error(drift, decay, self.step)
        return values[0] + slope / decay, error

    def locate(self, mass: float, from_above: bool) -> float:
        outer = mass if from_above == (self.offset * self.inward < 0) else self.mass - mass
        growth = self.inward * math.log(max(outer / self.mass, 5e-324)) / self.decay
        return self.anchor + self.offset * (math.exp(growth) if growth < 709 else math.inf)


def misplacement(estimates: list[Estimate], axis: Axis) -> float:
    """The error that comes from knowing the place of each jump only to the nearest floats."""
    jumps: dict[float, float] = {}
    smooth, within = {axis.low, axis.high}, 0.0
    for estimate in estimates:
        piece = estimate.piece
        if isinstance(piece, Panel) and not axis.whole:
            jumps[piece.a] = jumps.get(piece.a, 0.0) + estimate.ends[0]
            jumps[piece.b] = -estimate.ends[1]
            if piece.b - piece.a < 64 * math.ulp(piece.a):  # too narrow for the rule's own error
                within += abs(estimate.ends[1] - estimate.ends[0]) * math.ulp(piece.a)
        elif isinstance(piece, Tip):
            smooth.update((piece.a, piece.b))
    between = sum([abs(jump) * math.ulp(t) for t, jump in jumps.items() if t not in smooth])
    return 2 * (within + between)
