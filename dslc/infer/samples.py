"""Replaces an array of independent draws by the few statistics that are read of it.

Each reduction returns the joint without the array, or declines with None.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from dslc import distributions as families
from dslc.distributions import law_of
from dslc.distributions.law import Law
from dslc.distributions.vectors import multinomial_chain
from dslc.infer import conjugacy
from dslc.infer.conditional import conditional
from dslc.infer.joint import Joint, Latent
from dslc.infer.laws import domain_of, drawing, is_plain, new_latent
from dslc.infer.sufficient import atoms_of
from dslc.ir import arrays
from dslc.ir.algebra import collect, linear_parts, monomials_of, polynomial
from dslc.ir.calculus import NotDifferentiable, derivative, direction
from dslc.ir.functions import HALF, log, maximum, sqrt, xlogy
from dslc.ir.inequalities import solve
from dslc.ir.interval import POSITIVE, REAL
from dslc.ir.logic import less, where
from dslc.ir.logspace import log_of
from dslc.ir.nodes import (
    INF,
    NEG_INF,
    ONE,
    ZERO,
    Const,
    Expr,
    Kind,
    Lambda,
    Symbol,
    add,
    factors_of,
    fresh,
    substitute,
)
from dslc.ir.special import lgamma
from dslc.ir.traverse import replace, rewrite, walk

_MAX_CATEGORIES = 6


@dataclass(frozen=True)
class Sample:
    """An array latent, seen through one generic element."""

    joint: Joint
    symbol: Symbol
    position: Symbol
    law: Law  # of the element at `position`
    draw: Symbol  # stands for that element

    @property
    def size(self) -> Expr:
        return self.symbol.shape[0]

    @property
    def is_identical(self) -> bool:
        return self.position not in self.law.node.free

    def total(self, item: Expr) -> Expr:
        return arrays.total(arrays.build(self.size, Lambda(self.position, item)))

    def mean(self, item: Expr) -> Expr:
        """The average of a function of one draw."""
        alone = Joint({self.draw: Latent(self.law.node, domain_of(self.law))})
        found = conditional(alone, self.draw)
        assert found is not None
        return found.marginal.mean(item)

    def summand(self, node: Expr) -> Expr | None:
        """For a sum over the draws, its term as a function of `draw` and `position`."""
        args = arrays.total.match(node)
        if not args or args[0].shape[0] is not self.size:
            return None
        own = {arrays.element(self.symbol, self.position): self.draw}
        return replace(arrays.element(args[0], self.position), own)

    def summands(self) -> list[Expr]:
        reading = (n for e in self.joint.expressions() for n in walk(e, self.is_read_by))
        found = (self.summand(node) for node in reading)
        return list(dict.fromkeys(item for item in found if item and self.draw in item.free))

    def is_read_by(self, node: Expr) -> bool:
        return self.symbol in node.free

    def reduced(
        self, latents: dict[Symbol, Latent], statistic: Callable[[Expr], Expr | None]
    ) -> Joint | None:
        """The joint with `statistic(node)` for the nodes it knows, if that removes the array."""

        def rule(node: Expr) -> Expr | None:
            if not self.is_read_by(node):
                return node
            value = statistic(node)
            return value and rewrite(value, rule)

        joint = self.joint.exchanged(self.symbol, latents).map(lambda expr: rewrite(expr, rule))
        if any(map(self.is_read_by, joint.expressions())):
            return None
        return joint.using("sufficient statistic")

    def with_sums(
        self, latents: dict[Symbol, Latent], value_of_sum: Callable[[Expr], Expr | None]
    ) -> Joint | None:
        def statistic(node: Expr) -> Expr | None:
            item = self.summand(node)
            return value_of_sum(item) if item and self.draw in item.free else None

        return self.reduced(latents, statistic)


def sample_of(joint: Joint, symbol: Symbol) -> Sample | None:
    node = joint.latents[symbol].law
    if node is None or len(node.shape) != 1:
        return None
    position, item = arrays.generic_element(node)
    if arrays.element.match(item) or isinstance(law_of(item), families.Censored | families.Draws):
        return None
    if is_plain(item) and domain_of(law_of(item)).is_interval:
        # The ends have no mass, so checks for data at an end fold away.
        bounds = symbol.bounds._replace(low_open=True, high_open=True)
        inside = Symbol(symbol.name, symbol.kind, bounds, symbol.shape)
        joint, symbol = joint.defining(symbol, inside, {inside: joint.latents[symbol]}), inside
    draw = fresh(Symbol("x", symbol.kind, symbol.bounds, (), symbol.labels))
    return Sample(joint, symbol, position, law_of(item), draw)


def by_one_sum(sample: Sample) -> Joint | None:
    """Only one sum is read, and it has a known law."""
    summands = sample.summands()
    outside = frozenset([sample.draw, sample.position]).union(
        *[e.free for e in sample.joint.expressions()]
    )
    if len(summands) != 1 or sample.is_read_by(summands[0]) or not summands[0].free <= outside:
        return None
    found = _law_of_sum(sample, summands[0])
    if found is None:
        return None
    symbol, latents = new_latent(f"sum({sample.symbol.name})", found[0])
    return sample.with_sums(latents, lambda _: found[1] * symbol)


def _law_of_sum(sample: Sample, item: Expr) -> tuple[Law, Expr] | None:
    """A law, and the factor that takes a draw from it to the sum of `item`."""
    law, line = sample.law, linear_parts(item, sample.draw)
    if line and isinstance(law, families.Normal):
        mean, sd = law.node.args
        centre = sample.total(line[0] * mean + line[1])
        return families.Normal(centre, sqrt(sample.total((line[0] * sd) ** 2))), ONE
    if item is sample.draw and isinstance(law, families.Poisson):
        return families.Poisson(sample.total(law.node.args[0])), ONE
    if not sample.is_identical or sample.position in item.free:
        return None
    if item is sample.draw and (summed := law.sum_of(sample.size)):
        return summed, ONE
    if item.is_condition:
        return families.Binomial(sample.size, sample.mean(item)), ONE
    for sign in (1, -1):
        moved = _transformed(law, sample.draw, sign * item)
        if moved and (summed := moved.sum_of(sample.size)):
            return summed, Const(sign)
    return None


def _transformed(law: Law, x: Symbol, item: Expr) -> Law | None:
    """The law of `item`, by a change of variables, where that lands in a known family."""
    support = law.support
    if support.kind is not Kind.REAL or support.values or not is_plain(law.node):
        return None
    low, high, log_density = support.low, support.high, law.log_density(x)
    if not direction(item, x):
        # A distance from the centre of a symmetric law: one side stands for both.
        centre = next(iter(law.landmarks()), ZERO)
        reach = fresh(Symbol("r", bounds=POSITIVE))
        right, left = ({x: centre + sign * reach} for sign in (1, -1))
        if any(substitute(e, right) is not substitute(e, left) for e in (item, log_density)):
            return None
        item, log_density, x = substitute(item, right), substitute(log_density, right), reach
        low, high = ZERO, high - centre
    if not (sign := direction(item, x)):
        return None
    start, stop = [substitute(item, {x: end}) for end in (low, high)][::sign]
    if stop is not INF:
        return None
    origin = ZERO if start is NEG_INF else start
    y = fresh(Symbol("y", bounds=REAL if start is NEG_INF else POSITIVE))
    inverse = solve(item, origin + y, x)
    if inverse is None:
        return None
    try:
        log_jacobian = log_of(sign * derivative(inverse, y))
    except NotDifferentiable:
        return None
    _, atoms = atoms_of(substitute(log_density, {x: inverse}) + log_jacobian, y)
    fit = conjugacy.fit(atoms, y, start - origin, INF)
    if fit is None or fit.law.support.low is not start - origin:
        return None
    return fit.law if origin is ZERO else families.Shifted(fit.law.node, origin)


def by_mean_and_spread(sample: Sample) -> Joint | None:
    """Normal draws, read only through their sum and sums of squares."""
    if not sample.is_identical or not isinstance(sample.law, families.Normal):
        return None
    (mean, sd), size = sample.law.node.args, sample.size
    centre, latents = new_latent(
        f"mean({sample.symbol.name})", families.Normal(mean, sd / sqrt(size))
    )
    spread, more = new_latent("spread", families.Gamma(maximum(size - 1, 1) / 2, Const(0.5)))
    squares = where(less(1, size), spread * sd**2, 0)

    def value_of_sum(item: Expr) -> Expr | None:
        powers = polynomial(item, sample.draw)
        if powers is None or len(powers) > 3 or sample.position in item.free:
            return None
        at_centre = size * substitute(item, {sample.draw: centre})
        return at_centre + (powers[2] * squares if len(powers) == 3 else 0)

    return sample.with_sums(latents | more, value_of_sum)


def by_counts(sample: Sample) -> Joint | None:
    """Draws with a few possible values, read only through how often each occurs."""
    domain = domain_of(sample.law)
    count = domain.cardinality
    if not (sample.is_identical and isinstance(count, Const) and count.value <= _MAX_CATEGORIES):
        return None
    values = domain.members() or []
    latents: dict[Symbol, Latent] = {}
    counts = multinomial_chain(
        sample.size, [sample.law.mass(value) for value in values], drawing(latents)
    )

    def value_of_sum(item: Expr) -> Expr | None:
        if sample.position in item.free:
            return None
        return add(
            *[n * substitute(item, {sample.draw: v}) for n, v in zip(counts, values, strict=True)]
        )

    return sample.with_sums(latents, value_of_sum)


def by_order_statistics(sample: Sample) -> Joint | None:
    """Continuous draws, read only through their least, greatest or median."""
    law, size, symbol = sample.law, sample.size, sample.symbol
    ranks: dict[Expr, list[Expr]] = {arrays.least(symbol): [ONE], arrays.greatest(symbol): [size]}
    if isinstance(size, Const):
        middle = {math.floor((size.value + 1) / 2), math.ceil((size.value + 1) / 2)}
        ranks[arrays.median(symbol)] = [Const(rank) for rank in sorted(middle)]
    read = {node for e in sample.joint.expressions() for node in walk(e, sample.is_read_by)}
    ranks = {node: own for node, own in ranks.items() if node in read}
    wanted = sorted(
        {r for own in ranks.values() for r in own}, key=lambda r: (r is size, r.bounds.low)
    )
    if not (wanted and sample.is_identical and law.cdf(sample.draw)) or len(wanted) > 3:
        return None
    if len(wanted) > 1 and (law.support.kind is not Kind.REAL or size.bounds.low < len(wanted)):
        return None
    if law.support.kind is Kind.REAL and (law.support.values or not is_plain(law.node)):
        return None  # it may have atoms
    points = {rank: fresh(sample.draw.renamed(f"ordered({symbol.name})")) for rank in wanted}
    joint = sample.reduced(
        {point: Latent(None, domain_of(law)) for point in points.values()},
        lambda node: (
            add(*[points[r] for r in ranks[node]]) / len(ranks[node]) if node in ranks else None
        ),
    )
    if joint is None:
        return None
    if law.support.kind is not Kind.REAL:
        return joint.weighted(_log_order_mass(law, size, *points.popitem()))
    ordered = [less(a, b) for a, b in pairwise(points.values())]
    return joint.weighted(_log_order_density(law, size, points)).given(*ordered)


def _tails(law: Law, x: Expr) -> tuple[Expr, Expr]:
    below, above = law.cdf(x), law.sf(x)
    assert below is not None and above is not None
    return below, above


def _log_order_density(law: Law, size: Expr, points: dict[Expr, Symbol]) -> Expr:
    """A multinomial for the draws in each gap, times the points' densities."""
    ranks, values = list(points), list(points.values())
    numbers = [b - a - 1 for a, b in pairwise([ZERO, *ranks, size + 1])]
    masses = [
        _tails(law, values[0])[0],
        *[maximum(_tails(law, b)[0] - _tails(law, a)[0], 0) for a, b in pairwise(values)],
        _tails(law, values[-1])[1],
    ]
    gaps = [
        xlogy(number, mass) - lgamma(number + 1)
        for number, mass in zip(numbers, masses, strict=True)
    ]
    return add(lgamma(size + 1), *gaps, *map(law.log_density, values))


def _log_order_mass(law: Law, size: Expr, rank: Expr, point: Symbol) -> Expr:
    """An order statistic of uniform draws is beta, and that of any draws is a quantile of it."""
    (below, from_here), (upto, above) = _tails(law, point - 1), _tails(law, point)
    from_low = families.Beta(rank, size - rank + 1).chance(below, upto)
    from_high = families.Beta(size - rank + 1, rank).chance(above, from_here)
    assert from_low is not None and from_high is not None
    return log(where(less(below, HALF), from_low, from_high))


def by_moments(sample: Sample) -> Joint | None:
    """The operand alone reads the draws, and is at most quadratic in sums over them."""
    joint = sample.joint
    if any(map(sample.is_read_by, list(joint.expressions())[1:])):
        return None
    deviations: dict[Symbol, Expr] = {}  # of a sum from its mean -> the centred term of that sum

    def value_of_sum(item: Expr) -> Expr | None:
        value: Expr = ZERO
        for term, coefficient in collect(item, sample.draw).items():
            varying = sample.position in coefficient.free
            term, coefficient = (term * coefficient, ONE) if varying else (term, coefficient)
            if sample.is_read_by(term):
                return None
            mean = sample.mean(term)
            if isinstance(mean, Const) and not mean.bounds.finite:
                return None  # it would swallow the deviation, whatever function the sum is in
            deviation = next((z for z, own in deviations.items() if own is term - mean), None)
            if deviation is None and sample.draw in term.free:
                deviations[deviation := fresh(Symbol("z"))] = term - mean
            value += coefficient * (sample.total(mean) + (deviation or 0))
        return value

    reduced = sample.with_sums({}, value_of_sum)
    if reduced is None:
        return None
    operand: Expr = ZERO
    for monomial, coefficient in monomials_of(reduced.operand, deviations).items():
        powers = factors_of(monomial)
        if not all(base in deviations and e in (1, 2) for base, e in powers):
            return None
        terms = [deviations[b] for b, e in powers if isinstance(b, Symbol) for _ in range(int(e))]
        if len(terms) > 2 or not coefficient.free.isdisjoint(deviations):
            return None
        if len(terms) != 1:
            operand += coefficient * (
                sample.total(sample.mean(terms[0] * terms[1])) if terms else 1
            )
    return reduced.averaging(operand)


REDUCTIONS = (by_one_sum, by_mean_and_spread, by_order_statistics, by_moments, by_counts)
