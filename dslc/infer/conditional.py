"""Builds one variable's distribution given all the others, from its law and the evidence on it."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from dslc.distributions import law_of
from dslc.distributions.law import Law
from dslc.infer import conjugacy
from dslc.infer.joint import Joint, Latent
from dslc.infer.landmarks import peaks
from dslc.infer.laws import components_of, domain_of, is_plain, support_conditions
from dslc.infer.marginal import Atom, Blend, Either, Line, Listing, Marginal
from dslc.infer.pieces import Piece, pieces
from dslc.infer.sufficient import assemble, atoms_of
from dslc.ir import arrays, numerics
from dslc.ir.functions import log, maximum, minimum
from dslc.ir.logic import at_most, both, less, where
from dslc.ir.nodes import (
    FALSE,
    INF,
    NEG_INF,
    ONE,
    TRUE,
    ZERO,
    Const,
    Expr,
    Kind,
    Symbol,
    add,
    fresh,
    substitute,
)
from dslc.model.domain import Domain

_MAX_UNROLLED = 8


class Conditional(NamedTuple):
    marginal: Marginal
    rest: Joint  # without the variable, and with its marginal's mass among the weights


def conditional(joint: Joint, symbol: Symbol) -> Conditional | None:
    """None while a child has no density to pass up, as with a point mass."""
    found = _conditional(joint.averaging(ONE), symbol)
    return found and found._replace(rest=found.rest.averaging(joint.operand))


@lru_cache(maxsize=256)  # most of the work is the same for every operand
def _conditional(joint: Joint, symbol: Symbol) -> Conditional | None:
    children = joint.children(symbol)
    if not all(is_plain(joint.latents[child].law) for child in children):
        return None
    for child in children:
        joint = _as_evidence(joint, child)
    builder = _Builder(joint, symbol)
    marginal = builder.build(joint.latents[symbol].law, top=True)
    rest = replace(
        joint.exchanged(symbol, {}),
        weights=tuple(w for w in joint.weights if symbol not in w.free),
        constraints=tuple(c for c in joint.constraints if symbol not in c.free),
        needs=(*joint.needs, *builder.needs),
    )
    log_mass = marginal.log_mass
    if symbol in joint.improper:
        rest = replace(rest, improper=rest.improper.union(rest.random_in(log_mass), children))
    return Conditional(
        marginal, rest.weighted(log_mass).given(*builder.guards).using(*builder.methods)
    )


def _as_evidence(joint: Joint, child: Symbol) -> Joint:
    """Makes a weight of a child's law, and constraints of the random ends of its range."""
    latent = joint.latents[child]
    law = law_of(latent.law) if latent.law else None
    domain = domain_of(law) if law else latent.domain
    ends = [not joint.random_in(end) for end in (domain.low, domain.high)]
    fixed = domain._replace(
        low=domain.low if ends[0] else Const(max(domain.low.bounds.low, child.bounds.low)),
        high=domain.high if ends[1] else Const(min(domain.high.bounds.high, child.bounds.high)),
    )
    joint = joint.exchanged(child, {child: Latent(None, fixed)})
    joint = joint.given(
        *[c for c, known in zip(support_conditions(domain, child), ends, strict=False) if not known]
    )
    return joint.weighted(law.log_density(child)) if law else joint


class _Builder:
    def __init__(self, joint: Joint, symbol: Symbol) -> None:
        self.joint, self.symbol = joint, symbol
        self.evidence = add(*[w for w in joint.weights if symbol in w.free])
        self.allowed = both(*[c for c in joint.constraints if symbol in c.free])
        self.guards: list[Expr] = []
        self.needs: list[Expr] = []
        self.methods: set[str] = set()

    @property
    def is_informed(self) -> bool:
        return self.evidence is not ZERO or self.allowed is not TRUE

    def build(self, node: Expr | None, share: Expr = ONE, *, top: bool = False) -> Marginal:
        """`share` is the prior mass of this part of the law."""
        latent = self.joint.latents[self.symbol]
        if latent.listed:
            return Listing(
                self.symbol, latent.domain.high + 1, where(self.allowed, self.evidence, NEG_INF)
            )
        if node is None:
            return self.over(latent.domain, None, share, top)
        if args := where.match(node):
            return Either(args[0], self.build(args[1], share), self.build(args[2], share))
        law = law_of(node)
        if parts := components_of(law):
            kept = [(mass, part) for mass, part in parts if mass is not ZERO]
            shares = None if self.is_informed or share is not ONE else [mass for mass, _ in kept]
            return Blend([self.build(part, share * mass) for mass, part in kept], shares)
        return self.over(domain_of(law), law, share, top)

    def over(self, domain: Domain, law: Law | None, share: Expr, top: bool) -> Marginal:
        count = domain.cardinality
        few = isinstance(count, Const) and count.value <= _MAX_UNROLLED
        if domain.values is not None or few or domain.step not in (None, ONE):
            return self.enumerated(domain.members() or [], law, share)
        kind = Kind.REAL if domain.step is None else Kind.INTEGER
        variable = fresh(numerics.variable_on("t", kind, domain.low, domain.high))
        regions = pieces(substitute(self.allowed, {self.symbol: variable}), variable)
        lines = [self.line(variable, domain, law, share, region) for region in regions]
        if len(lines) == 1 and top:
            self.guards.append(lines[0][0])
            return lines[0][1]
        nothing = Atom(self.symbol, ZERO, NEG_INF)
        return Blend(
            [line if guard is TRUE else Either(guard, line, nothing) for guard, line in lines]
        )

    def enumerated(self, values: list[Expr], law: Law | None, share: Expr) -> Marginal:
        self.methods.add("enumeration")
        constant: Expr = ZERO
        atoms: dict[Expr, Expr] = {self.evidence: ONE}
        if self.symbol.kind is not Kind.LABEL or any(s.shape for s in self.evidence.free):
            constant, atoms = atoms_of(self.evidence, self.symbol)
        evidence = where(self.allowed, assemble(atoms), NEG_INF)
        masses = [share * law.mass(value) if law else share for value in values]
        parts = [
            Atom(
                self.symbol,
                value,
                log(mass) + constant + substitute(evidence, {self.symbol: value}),
            )
            if mass is not ZERO
            else Atom(self.symbol, value, NEG_INF)
            for value, mass in zip(values, masses, strict=True)
        ]
        untouched = law is not None and share is ONE and not self.is_informed
        return Blend(parts, masses if untouched else None)

    def line(
        self, variable: Symbol, domain: Domain, law: Law | None, share: Expr, region: Piece
    ) -> tuple[Expr, Line]:
        """The line over one region, and the condition for that to hold any mass."""
        whole = variable.kind is Kind.INTEGER
        low = domain.low if region.after is None else maximum(domain.low, region.after + whole)
        high = domain.high if region.upto is None else minimum(domain.high, region.upto)
        has_room = TRUE if region.is_whole else (at_most if whole else less)(low, high)
        own = law.log_density(variable) if law else ZERO
        evidence = substitute(self.evidence, {self.symbol: variable})
        hints = arrays.array(*law.landmarks() if law else ())
        line = Line(self.symbol, variable, low, high, own, log(share), landmarks=hints)
        if law and evidence is ZERO and region.value is TRUE:
            line = replace(line, law=law, region=region) if self.joint.shortcuts else line
        else:
            line = self.updated(line, own + evidence, region.value)
            hierarchical = law and line.whole_law and law.node.free
            if law and hierarchical and (mass := conjugacy.log_evidence(law, variable, evidence)):
                line = replace(line, log_scale=log(share) + mass)
        return both(region.guard, has_room), line

    def updated(self, line: Line, log_weight: Expr, unsolved: Expr) -> Line:
        variable = line.variable
        constant, atoms = atoms_of(log_weight, variable)
        log_weight = where(unsolved, assemble(atoms), NEG_INF)
        line = replace(line, log_weight=log_weight, log_scale=line.log_scale + constant)
        tries = self.joint.shortcuts and unsolved is TRUE
        fit = conjugacy.fit(atoms, variable, line.low, line.high) if tries else None
        may_diverge = self.symbol in self.joint.improper
        if fit:
            support = fit.law.support
            region = Piece(
                ONE,
                None if line.low is support.low else line.low,
                None if line.high is support.high else line.high,
            )
            # Cut short, a kernel can be proper where its family is not.
            sure = fit.proper is TRUE or (region.is_whole and not may_diverge)
            if sure or (region.is_whole and not self.joint.random_in(fit.proper)):
                self.methods.add("conjugate")
                self.needs += [] if sure else [fit.proper]
                return replace(
                    line,
                    log_weight=fit.law.log_density(variable) if fit.proper is not FALSE else ZERO,
                    log_scale=line.log_scale + fit.log_mass,
                    law=fit.law,
                    region=region,
                    landmarks=arrays.array(*fit.law.landmarks()),
                )
        line = replace(line, landmarks=peaks(line.log_weight, variable, line.landmarks.args))
        total = numerics.log_mass(line.measure())
        if may_diverge and not self.joint.random_in(total):
            self.needs.append(less(total, INF))
        return line
