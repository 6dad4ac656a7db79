"""A density or mass function, known by its log up to a constant: its mass, means and quantiles."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence

from dslc.runtime.common.phases import Recurring
from dslc.runtime.common.quadrature import (
    FEW_LANDMARKS,
    INTEGER_TIE,
    LARGEST_LOG,
    LIVE_DEPTH,
    MOST_NODES,
    QUANTILE_SPREAD,
    ROUNDING_LIMIT,
    SCANNED_LANDMARKS,
    SHORT_SUM,
    SMOOTH_SUM,
    UNDERFLOW_DEPTH,
    is_noise,
    is_ordinary,
    is_truly_infinite,
    outgrows_weight,
)
from dslc.runtime.common.search import LARGEST
from dslc.runtime.scalar.axis import Axis
from dslc.runtime.scalar.pieces import (
    Estimate,
    Gap,
    Panel,
    Piece,
    Terms,
    Tip,
    misplacement,
    values_at,
)
from dslc.runtime.scalar.recurring import locate_recurring
from dslc.runtime.scalar.roots import close_bracket, value_or_nan, whole_below
from dslc.runtime.scalar.survey import Survey, locate_edges


class Measure:
    """A weight on an axis, cut into pieces on which it is resolved to the tolerance."""

    def __init__(
        self,
        log_weight: Callable[[float], float],
        axis: Axis,
        landmarks: Iterable[float],
        edges: Callable[[float], Sequence[float]] | None,
        tolerance: float,
        limit: float,
    ) -> None:
        self.log_weight, self.axis, self.tolerance = log_weight, axis, tolerance
        self.edges, self.limit = edges, max(tolerance, limit)
        self.landmarks = sorted(set(axis.inside(list(landmarks))))
        self.points: list[float] = []  # the survey's samples
        self.pieces: list[Piece] = []
        self.top = self.log_mass = -math.inf  # weights are kept relative to exp(top)
        self.mass = self.error = self.log_mass_error = 0.0
        low, high = axis.low, axis.high
        if math.isnan(low) or math.isnan(high):
            raise ArithmeticError("a bound of the range is not a number")
        if not high - low > axis.whole:
            return
        if axis.whole and high - low <= SHORT_SUM + 1:
            self.lay_out_whole([low + i for i in range(1, int(high - low))])
        elif high - low < 1e5 * max(math.ulp(min(abs(low), abs(high))), 1e-276):
            self.lay_out_whole([low + (high - low) * share for share in (0.1, 0.5, 0.9)])
        else:
            self.lay_out(edges)
        self.resolve()

    def resolve(self) -> None:
        """Refine the pieces until they give the mass to the tolerance."""
        axis = self.axis
        estimates = self.refine([piece.estimate(None) for piece in self.pieces], None)
        self.pieces = [estimate.piece for estimate in estimates]
        self.mass = sum([estimate.value for estimate in estimates])
        self.error = sum([estimate.error for estimate in estimates]) + misplacement(estimates, axis)
        if not self.error <= self.limit * self.mass + 1e-300:
            raise ArithmeticError("the density cannot be integrated to the tolerance")
        if self.mass:
            self.log_mass = self.top + math.log(self.mass)
            rounding = 1e-15 * (4 + abs(self.top) + abs(self.log_mass))
            self.log_mass_error = self.error / self.mass + rounding

    def lay_out_whole(self, points: list[float]) -> None:
        """One piece for a range of few integers, or of few floats."""
        axis = self.axis
        logs = values_at(self.log_weight, points)
        if any(map(math.isnan, logs)):
            raise ArithmeticError("the weight cannot be computed")
        self.top = max(logs)
        if self.top == math.inf:
            raise ArithmeticError("the weight is too large for a float")
        if self.top > -math.inf and axis.whole:
            self.pieces = [Terms(points, [math.exp(v - self.top) for v in logs])]
        elif self.top > -math.inf:
            self.top += math.log(axis.high - axis.low)
            self.points = [axis.low, *points, axis.high]
            self.pieces = self.cover(axis.low, axis.high)

    def lay_out(self, edges: Callable[[float], Sequence[float]] | None) -> None:
        axis, log_weight, landmarks = self.axis, self.log_weight, self.landmarks
        points = axis.scan() + landmarks[:: 1 + len(landmarks) // SCANNED_LANDMARKS]
        if isinstance(edges, Recurring):
            jumps = locate_recurring(edges, axis, points, axis.first, axis.last)
        else:
            jumps = locate_edges(edges, axis, sorted(set(points))) if edges else []
        beside = [
            t + side * max(1e-13 * abs(t), axis.whole, 1e-200) for t in jumps for side in (-1, 1)
        ]
        survey = Survey(log_weight, axis)
        survey.explore(points + jumps + axis.inside(beside))
        if len(survey.points) < 2:
            raise ArithmeticError("the density cannot be computed")
        self.points, self.top = survey.points, survey.top
        if self.top == -math.inf:
            return
        if survey.peaks:
            axis.centre = max(survey.peaks, key=survey.height)
        start, stop = self.points[0], self.points[-1]
        lower = self.tip(survey, axis.low, start, self.points[1])
        upper = self.tip(survey, axis.high, stop, self.points[-2])
        if any(tip.mass == math.inf for tip in lower + upper):
            self.log_mass = math.inf
            return
        if abs(self.top) > LARGEST_LOG:
            raise ArithmeticError("the log density is too large to be known to the tolerance")
        announced = jumps + (landmarks if len(landmarks) <= FEW_LANDMARKS else [])
        cuts = sorted(survey.cuts().union([t for t in announced if start < t < stop]))
        self.pieces = lower + self.fill(survey, cuts) + upper

    def fill(self, survey: Survey, cuts: list[float]) -> list[Piece]:
        """Panels between the cuts where the weight is high, and gaps where it is slight."""
        axis, stop = self.axis, cuts[-1]
        pieces: list[Piece] = []
        depths = [self.top - survey.height(t) for t in cuts]
        if axis.whole and axis.high == stop + 1:
            cuts.append(axis.high)
            depths.append(depths[-1])
        for a, b, p, q in zip(cuts, cuts[1:], depths, depths[1:]):
            if not (p >= LIVE_DEPTH and q >= LIVE_DEPTH):
                pieces += self.cover(a, b)
            elif min(p, q) < UNDERFLOW_DEPTH:
                anchor, growth = axis.spacing(a, b)
                bound = 0.0
                for t, depth in ((a, p), (min(b, stop), q)):
                    length = (t - anchor) * growth if growth else b - a
                    bound = max(bound, math.exp(math.log(length) - axis.log_stretch(t) - depth))
                if bound:
                    pieces.append(Gap(a, b, bound))
        return pieces

    def tip(self, survey: Survey, end: float, t: float, inner: float) -> list[Piece]:
        """The piece from the outermost sample to the end, if it can hold any mass."""
        fall = survey.height(inner) - survey.height(t)
        vanishing = survey.height(t) < self.top - UNDERFLOW_DEPTH and not fall < 200
        if vanishing or (self.axis.whole and abs(end - t) == 1):
            return []
        tip = Tip(t, end, self.axis, self.log_weight, self.top)
        return [tip] if tip.mass or tip.error else []

    def cover(self, a: float, b: float) -> list[Piece]:
        if not self.axis.whole or b - a > SMOOTH_SUM:
            return [Panel(a, b, self.axis, self.log_weight, self.top)]
        nodes = [a + i for i in range(int(b - a))]
        weights = [math.exp(v - self.top) for v in values_at(self.log_weight, nodes)]
        if not sum(weights) < math.inf:
            raise ArithmeticError(f"the weight cannot be computed between {a} and {b}")
        return [Terms(nodes, weights)]

    def divide(self, estimate: Estimate, f: Callable[[float], float] | None) -> list[Estimate]:
        """Better estimates for the same stretch, or the same one, settled, if there are none."""
        piece = estimate.piece
        a, b = piece.a, piece.b
        if isinstance(piece, Gap):
            return [part.estimate(f) for part in self.cover(a, b)]
        middle = self.axis.between(a, b)
        if not isinstance(piece, Panel) or min(middle - a, b - middle) < 8 * math.ulp(middle):
            estimate.settled = True
            return [estimate]
        kinks = self.landmarks[bisect_right(self.landmarks, a) : bisect_left(self.landmarks, b)]
        cut = min(kinks, key=lambda t: abs(t - middle), default=middle)
        halves = [part.estimate(f) for part in self.cover(a, cut) + self.cover(cut, b)]
        # Rounding noise shows in both halves. A jump spoils only one.
        before = estimate.error / estimate.size if estimate.size and not kinks else math.inf
        noisy = all(half.size and is_noise(before, half.error / half.size) for half in halves)
        for half in halves:
            half.piece.noise = max(piece.noise, half.error / half.size if noisy else 0.0)
        return halves

    def refine(
        self, estimates: list[Estimate], f: Callable[[float], float] | None, target: float = 0.0
    ) -> list[Estimate]:
        """Divide pieces until the error is within the tolerance of their size, or a `target`."""
        spent = 0
        while True:
            size = settled = error = worst = 0.0
            for estimate in estimates:
                size += estimate.size
                if estimate.error < 3 * estimate.piece.noise * estimate.size:
                    estimate.settled = True
                if estimate.settled:
                    settled += estimate.error
                else:
                    error += estimate.error
                    worst = max(worst, estimate.error)
            if target:
                size = max(size / QUANTILE_SPREAD, target)
            goal = max(self.tolerance, 1e-14) * size + settled + 1e-310
            if not error > goal:
                return estimates
            if spent > MOST_NODES:
                raise ArithmeticError("the integrand is too rough to reach the tolerance")
            threshold = worst if worst == math.inf else min(worst, max(goal, worst / 100) / 2)
            if worst < goal:
                threshold = worst / 8
            divided = []
            for estimate in estimates:
                if estimate.settled or estimate.error < threshold:
                    divided.append(estimate)
                else:
                    parts = self.divide(estimate, f)
                    spent += sum([len(part.piece.nodes) for part in parts])
                    divided += parts
            estimates = divided

    def cut_at(self, jumps: list[float]) -> list[Piece]:
        pieces: list[Piece] = []
        for piece in self.pieces:
            inside = jumps[bisect_right(jumps, piece.a) : bisect_left(jumps, piece.b)]
            if not inside or isinstance(piece, (Terms, Tip)):
                pieces.append(piece)
                continue
            for a, b in zip([piece.a, *inside], [*inside, piece.b]):
                pieces += self.cover(a, b)
                pieces[-1].noise = piece.noise
        return pieces

    def cut_by(self, edges: Callable[[float], Sequence[float]]) -> tuple[list[Piece], float]:
        """The pieces cut at the edges, and the mass on which recurring ones may be missed."""
        pieces = self.pieces
        first = max(bisect_left(self.points, pieces[0].a) - 2, 0)
        points = self.points[first : bisect_right(self.points, pieces[-1].b) + 2]
        if not isinstance(edges, Recurring):
            return self.cut_at(locate_edges(edges, self.axis, points)), 0.0
        solid = [piece for piece in pieces if not isinstance(piece, (Gap, Tip))] or pieces
        jumps = locate_recurring(edges, self.axis, points, solid[0].a, solid[-1].b)
        unseen = sum([piece.bound for piece in pieces if isinstance(piece, Gap)])
        return self.cut_at(jumps), unseen + sum([p.mass for p in pieces if isinstance(p, Tip)])

    def average(
        self,
        f: Callable[[float], float],
        edges: Callable[[float], Sequence[float]] | None = None,
        may_be_infinite: bool = False,
    ) -> float:
        """The mean of f. It is 0 on an empty measure, and infinite if it diverges."""
        return self.average_with_error(f, edges, may_be_infinite)[0]

    def average_with_error(
        self,
        f: Callable[[float], float],
        edges: Callable[[float], Sequence[float]] | None = None,
        may_be_infinite: bool = False,
    ) -> tuple[float, float]:
        if self.log_mass == math.inf:
            raise ArithmeticError("the distribution is improper")
        if not self.mass:
            return 0.0, 0.0
        pieces, unknown = self.cut_by(edges) if edges and self.points else (self.pieces, 0.0)
        estimates = self.refine([piece.estimate(f) for piece in pieces], f)
        error = misplacement(estimates, self.axis)
        value = size = mass = largest = above = below = 0.0
        for estimate in estimates:
            value += estimate.value
            size += estimate.size
            error += estimate.error
            mass += estimate.piece.mass
            unknown += estimate.unknown
            above += estimate.above
            below += estimate.below
            largest = max(largest, estimate.largest)
        if not (may_be_infinite or largest > 1e200):  # a value on the way to f has overflowed
            unknown, above, below = unknown + above + below, 0.0, 0.0
        # Where f is unknown, or the weight underflows, f may be as large as it is anywhere.
        hidden = largest * (unknown + 5e-324) + LARGEST * (above + below)
        allowed = self.limit * size + 1e-300
        visible = hidden <= self.tolerance * size + 1e-300 and unknown <= self.tolerance * mass
        if math.isfinite(value) and error <= allowed and visible:
            rounding = 1e-15 * (2 + abs(self.top) + abs(math.log(size / mass or 1.0)))
            error += hidden + size * (self.error / mass + rounding)
            return value / mass, error / mass
        limits = [value] if not math.isfinite(value) else []
        ordinary = any(e.above + e.below and is_ordinary(e.piece.a, e.piece.b) for e in estimates)
        for end, part in ((math.inf, above), (-math.inf, below)):
            limits += [end] * is_truly_infinite(part / mass, ordinary, largest, may_be_infinite)
        limits += [self.tail_limit(f, end) for end in (self.axis.low, self.axis.high)]
        if not math.isinf(sum(limits)):
            raise ArithmeticError("the mean is undefined, or cannot be found to the tolerance")
        return sum(limits), 0.0

    def tail_limit(self, f: Callable[[float], float], end: float) -> float:
        """An infinity if f grows towards this end as fast as the weight falls, and otherwise 0."""
        if not self.points or (self.axis.whole and math.isfinite(end)):
            return 0.0
        anchor = self.axis.anchor_for(end)

        def depth(t: float) -> float:
            return self.top - value_or_nan(self.log_weight, t) - math.log(abs(t - anchor) or 5e-324)

        def is_deep(t: float) -> float:
            return -1.0 if depth(t) < level else 1.0

        peak = min(self.points, key=depth)
        outer = self.points[0 if end == self.axis.low else -1]
        level = min(600.0, depth(outer))
        found: list[tuple[float, float, float]] = []
        while level > max(depth(peak) + 10, 1) and len(found) < 3:
            outer = close_bracket(is_deep, peak, outer, -1.0, 1.0, self.axis.whole)[1]
            value = value_or_nan(f, outer)
            if value and math.isfinite(value + depth(outer)):
                found.append((depth(outer), math.log(abs(value)), value))
            level /= 2
        if len(found) < 3 or not found[0][0] > found[1][0] > found[2][0]:
            return 0.0
        rates = [(p[1] - q[1]) / (p[0] - q[0]) for p, q in zip(found, found[1:])]
        return found[0][2] * math.inf if outgrows_weight(*rates) else 0.0

    def quantile(self, q: float) -> float:
        """The smallest value whose cdf reaches q."""
        return self.quantile_with_error(q)[0]

    def quantile_with_error(self, q: float) -> tuple[float, float]:
        axis = self.axis
        if not 0 <= q <= 1 or not math.isfinite(self.log_mass):
            raise ArithmeticError("there is no such quantile")
        if q in (0, 1):
            return self.support_end(q == 1), 0.0
        # Count from the nearer end, which keeps the relative accuracy of a tail.
        from_above = q > 0.5
        target = self.mass * (1 - q if from_above else q)
        target *= 1 + (INTEGER_TIE if axis.whole else 4e-15) * (1 if from_above else -1)
        estimates = [piece.estimate(None) for piece in self.pieces[:: -1 if from_above else 1]]
        while True:
            index, passed = 0, 0.0
            while index + 1 < len(estimates) and passed + estimates[index].value < target:
                passed += estimates[index].value
                index += 1
            near, found = estimates[: index + 1], estimates[index]
            coarse = isinstance(found.piece, Panel) and (
                axis.whole or found.value > QUANTILE_SPREAD * target
            )
            finer = self.refine(near, None, target)
            if coarse and finer == near:
                finer = near[:-1] + self.divide(found, None)
            if finer == near:
                break
            estimates[: index + 1] = sorted(finer, key=lambda e: e.piece.a, reverse=from_above)
        t = found.piece.locate(target - passed, from_above)
        if axis.whole or math.isinf(t):
            return -whole_below(-t) + 0.0, self.tolerance * abs(t) if abs(t) > 2.0**49 else 0.0
        error = sum([estimate.error for estimate in near])
        error += target * (self.error / self.mass + 1e-14 + 1e-15 * abs(math.log(target)))
        if isinstance(found.piece, Tip):
            tip, distance = found.piece, abs(t - found.piece.anchor) or 5e-324
            span = 1 / tip.decay + abs(math.log(distance) - math.log(abs(tip.offset)))
            moved = distance * span * (error / tip.mass + 1e-15)
        else:
            log_density = value_or_nan(self.log_weight, t) - self.top
            moved = math.exp(min(math.log(error or 5e-324) - log_density, 700.0))
            moved += found.piece.resolution(t) if isinstance(found.piece, Panel) else 0.0
        return t, 2 * moved + 2 * math.ulp(t)

    def support_end(self, upper: bool) -> float:
        """The least or the greatest point with any weight."""
        axis = self.axis
        points = self.points or [axis.low + i for i in range(1, int(axis.high - axis.low))]
        outer = math.nan
        for t in reversed(points) if upper else points:
            if value_or_nan(self.log_weight, t) > -math.inf:
                break
            outer = t
        if not math.isnan(outer):

            def weighs(s: float) -> float:
                return 1.0 if value_or_nan(self.log_weight, s) > -math.inf else -1.0

            t = close_bracket(weighs, outer, t, -1.0, 1.0, axis.whole)[1]
            if (
                value_or_nan(self.log_weight, t) > self.top - 1e100
            ):  # or else its log has overflowed
                return t
        return axis.high - axis.whole if upper else axis.low + axis.whole


def measure(
    log_weight: Callable[[float], float],
    low: float,
    high: float,
    landmarks: Iterable[float] = (),
    edges: Callable[[float], Sequence[float]] | None = None,
    tolerance: float = 1e-8,
    limit: float = ROUNDING_LIMIT,
) -> Measure:
    """The density exp(log_weight) on the reals from low to high."""
    axis = Axis(float(low), float(high), False)
    return Measure(log_weight, axis, landmarks, edges, tolerance, limit)


def integer_measure(
    log_weight: Callable[[float], float],
    low: float,
    high: float,
    landmarks: Iterable[float] = (),
    edges: Callable[[float], Sequence[float]] | None = None,
    tolerance: float = 1e-8,
    limit: float = ROUNDING_LIMIT,
) -> Measure:
    """The masses exp(log_weight) on the integers from low to high, both included."""
    axis = Axis(-whole_below(-low) - 1, whole_below(high) + 1, True)
    return Measure(log_weight, axis, landmarks, edges, tolerance, limit)
