"""Arrays of parameters whose evidence comes element by element, of any size.

Elements that nothing else reads are averaged out inside one sum, in closed form where they are
conjugate. The few that are read become scalars.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from dslc.infer.conditional import conditional
from dslc.infer.joint import Joint, Latent
from dslc.infer.laws import domain_of
from dslc.infer.marginal import Line, Marginal
from dslc.infer.samples import Sample
from dslc.ir import arrays
from dslc.ir.algebra import outer_terms, split_product
from dslc.ir.functions import exp
from dslc.ir.logic import at_most, both, cases, either, equal, less, where
from dslc.ir.logspace import log_of
from dslc.ir.nodes import ONE, ZERO, Call, Const, Expr, Kind, Symbol, add, fresh, substitute
from dslc.ir.traverse import replace as replace_nodes
from dslc.ir.traverse import rewrite, walk
from dslc.model.domain import Domain

_SHORT = 4  # up to this size, spelling an array out gives the simpler program
_SHORT_FOR_EXTREMES = 12
_MAX_READ = 3
_EXTREMES = {arrays.greatest: 1, arrays.argmax: 1, arrays.least: -1, arrays.argmin: -1}


def by_plate(sample: Sample) -> Joint | None:
    joint, symbol = _with_sum_sampled(sample), sample.symbol
    joint = joint.averaging(rewrite(joint.operand, partial(_as_extreme, sample)))
    if symbol in joint.improper:
        return None
    items = {weight: _item_of(sample, weight) for weight in joint.weights}
    rest = replace(joint, weights=tuple(w for w, item in items.items() if item is None))
    uses = _uses(rest, symbol)
    if uses is None or not _is_worthwhile(sample, *uses):
        return None
    positions, extremes = uses
    evidence = add(*filter(None, items.values()))
    alone = Joint({sample.draw: Latent(sample.law.node, domain_of(sample.law))})
    found = conditional(alone.weighted(evidence), sample.draw)
    assert found is not None
    if found.rest.constraints:
        return None
    plate = _Plate(sample, evidence, found.marginal)
    rest = rest.using(*found.rest.methods)
    return (
        plate.with_winner(rest, positions, extremes)
        if extremes
        else plate.reading(rest, positions)[0]
    )


def _as_extreme(sample: Sample, node: Expr) -> Expr | None:
    """`all(c <= x[j] for j in ...)` is `c <= min(x)`."""
    args = arrays.all_of.match(node)
    if not args or args[0].shape[0] is not sample.size:
        return None
    item, own = (
        arrays.element(args[0], sample.position),
        arrays.element(sample.symbol, sample.position),
    )
    sides = at_most.match(item) or less.match(item) or ()
    if own not in sides or sum(sample.position in side.free for side in sides) != 1:
        return None
    extreme = (arrays.greatest if sides[0] is own else arrays.least)(sample.symbol)
    return item.rebuild([extreme if side is own else side for side in sides])


def _new_pick(sample: Sample, joint: Joint) -> tuple[Expr, Joint]:
    """A position that is drawn uniformly."""
    picks = Domain(ZERO, sample.size - 1, step=ONE)
    pick = fresh(picks.symbol("pick"))
    return pick + 1, replace(
        joint, latents={pick: Latent(None, picks, listed=True), **joint.latents}
    )


def _with_sum_sampled(sample: Sample) -> Joint:
    """An operand that is linear in sums over the elements needs only one element at a time."""
    joint = sample.joint
    terms = outer_terms(joint.operand, sample.symbol)
    rest = terms.pop(ONE, ZERO)
    items = [(factor, _item_of(sample, term)) for term, factor in terms.items()]
    if not items or not all(item for _, item in items) or sample.size.bounds.low < 1:
        return joint
    pick, joint = _new_pick(sample, joint)
    there = {sample.position: pick, sample.draw: arrays.element(sample.symbol, pick)}
    each = add(*[factor * substitute(item, there) for factor, item in items if item])
    return joint.averaging(rest + sample.size * each)


def _item_of(sample: Sample, weight: Expr) -> Expr | None:
    """One element's share of a weight that is a sum over the elements."""
    fixed, varying = split_product(weight, sample.symbol)
    item = sample.summand(varying) if sample.is_read_by(weight) else None
    return fixed * item if item and not sample.is_read_by(item) else None


def _uses(joint: Joint, symbol: Symbol) -> tuple[list[Expr], list[Call]] | None:
    """The positions that are read, and the operand's extremes; None if there is more."""
    positions: dict[Expr, None] = {}
    extremes: list[Call] = []
    for expr in joint.expressions():
        for node in walk(expr, lambda node: symbol in node.free):
            if node is expr is symbol:
                return None
            if symbol not in node.args:
                continue
            assert isinstance(node, Call)
            if node.op is arrays.element and node.args[1].free <= expr.free - {symbol}:
                positions[node.args[1]] = None
            elif node.op in _EXTREMES and expr is joint.operand:
                extremes.append(node)
            else:
                return None
    one_sided = len({_EXTREMES[node.op] for node in extremes}) <= 1
    return (list(positions), extremes) if one_sided and len(positions) <= _MAX_READ else None


def _is_worthwhile(sample: Sample, positions: list[Expr], extremes: list[Call]) -> bool:
    if extremes and sample.symbol.kind is not Kind.REAL:
        return False  # there could be ties
    size = sample.size
    if not isinstance(size, Const) or any(position.free for position in positions):
        return True
    return size.value > (_SHORT_FOR_EXTREMES if extremes else _SHORT)


class _Plate:
    def __init__(self, sample: Sample, evidence: Expr, marginal: Marginal) -> None:
        self.sample, self.marginal = sample, marginal
        posterior = marginal.whole_law if isinstance(marginal, Line) else None
        self.law = posterior or sample.law
        self.evidence = ZERO if posterior else evidence  # what the law does not hold already

    def at(self, expr: Expr, position: Expr) -> Expr:
        return substitute(expr, {self.sample.position: position})

    def over_others(self, item: Expr, positions: list[Expr]) -> Expr:
        taken = either(*[equal(self.sample.position, position) for position in positions])
        return self.sample.total(where(taken, 0, item))

    def reading(self, joint: Joint, positions: list[Expr]) -> tuple[Joint, list[Expr]]:
        """The joint with a scalar for each position, and those scalars' values."""
        sample, latents, values, weights = self.sample, {}, list[Expr](), []
        for index, position in enumerate(positions):
            draw = fresh(sample.draw.renamed(sample.symbol.name))
            domain = domain_of(self.law).map(partial(self.at, position=position))
            latents[draw] = Latent(self.at(self.law.node, position), domain)
            # Two positions may turn out to be one.
            repeats = [equal(position, earlier) for earlier in positions[:index]]
            values.append(cases(*zip(repeats, values, strict=True), otherwise=draw))
            own = substitute(self.evidence, {sample.position: position, sample.draw: draw})
            weights.append(where(either(*repeats), 0, own))
        weights.append(
            self.over_others(self.marginal.log_mass, positions if self.evidence is not ZERO else [])
        )
        read = {arrays.element(sample.symbol, j): x for j, x in zip(positions, values, strict=True)}
        joint = joint.exchanged(sample.symbol, latents).map(lambda expr: replace_nodes(expr, read))
        return joint.weighted(*weights), values

    def with_winner(self, joint: Joint, positions: list[Expr], extremes: list[Call]) -> Joint:
        """Picks a winner at random, and weighs it by the chance that the rest fall short."""
        sample, sign = self.sample, _EXTREMES[extremes[0].op]
        pick, joint = _new_pick(sample, joint)
        best = arrays.element(sample.symbol, pick)
        known: dict[Expr, Expr] = {
            node: pick if node.op in (arrays.argmax, arrays.argmin) else best for node in extremes
        }
        everyone = [pick, *positions]
        joint, (top, *others) = self.reading(
            joint.averaging(replace_nodes(joint.operand, known)), everyone
        )
        falls_short = log_of(self.marginal.mean(at_most(sign * sample.draw, sign * top)))
        beaten = both(*[at_most(sign * other, sign * top) for other in others])
        chance = exp(self.over_others(falls_short, everyone))
        return joint.averaging(joint.operand * beaten * chance * sample.size)
