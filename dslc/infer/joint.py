"""A joint distribution, part of the way to being averaged over."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from dslc.ir.logic import both
from dslc.ir.nodes import ONE, TRUE, Expr, Symbol, substitute, terms_of
from dslc.model.domain import Domain


class Latent(NamedTuple):
    """A variable to average over."""

    law: Expr | None  # normalized, given its parents; None once it is among the weights
    domain: Domain  # what it ranges over when it has no law
    trouble: Exception | None = None  # raised if it turns out to matter, as for a missing prior
    listed: bool = False  # its values are codes, so nothing is smooth in them

    def map(self, change: Callable[[Expr], Expr]) -> Latent:
        return self._replace(law=self.law and change(self.law), domain=self.domain.map(change))

    @property
    def parents(self) -> frozenset[Symbol]:
        return self.law.free if self.law else self.domain.node.free


@dataclass(frozen=True)
class Joint:
    """The latents' laws, times `exp(sum(weights))`, where all `constraints` hold."""

    latents: Mapping[Symbol, Latent]
    weights: tuple[Expr, ...] = ()
    constraints: tuple[Expr, ...] = ()
    operand: Expr = ONE
    improper: frozenset[Symbol] = frozenset()  # latents whose mass may be infinite
    needs: tuple[Expr, ...] = ()  # what must hold for the mass to be finite
    methods: frozenset[str] = frozenset()
    shortcuts: bool = True  # off, everything is left to quadrature

    def __hash__(self) -> int:
        return hash((*self.latents, self.weights, self.constraints, self.operand))

    def expressions(self) -> Iterator[Expr]:
        yield self.operand
        yield from self.weights
        yield from self.constraints
        for latent in self.latents.values():
            yield latent.law or latent.domain.node

    def map(self, change: Callable[[Expr], Expr]) -> Joint:
        changed = replace(
            self,
            latents={symbol: latent.map(change) for symbol, latent in self.latents.items()},
            weights=(),
            constraints=(),
            operand=change(self.operand),
        )
        return changed.weighted(*map(change, self.weights)).given(*map(change, self.constraints))

    def averaging(self, operand: Expr) -> Joint:
        return replace(self, operand=operand)

    def weighted(self, *weights: Expr) -> Joint:
        """Sums are held term by term, so that each latent meets only the terms that read it."""
        terms = [c * term for weight in weights for c, term in terms_of(weight)]
        return replace(self, weights=(*self.weights, *terms))

    def given(self, *conditions: Expr) -> Joint:
        parts = [part for c in conditions for part in both.match(c) or [c] if part is not TRUE]
        return replace(self, constraints=tuple(dict.fromkeys([*self.constraints, *parts])))

    def using(self, *methods: str) -> Joint:
        return replace(self, methods=self.methods.union(methods))

    def exchanged(self, old: Symbol, new: Mapping[Symbol, Latent]) -> Joint:
        """With `new` latents in the place of `old`."""
        latents: dict[Symbol, Latent] = {}
        for symbol, latent in self.latents.items():
            latents.update(new if symbol is old else {symbol: latent})
        improper = self.improper.union(new) - {old} if old in self.improper else self.improper
        return replace(self, latents=latents, improper=improper)

    def defining(self, old: Symbol, value: Expr, new: Mapping[Symbol, Latent]) -> Joint:
        """With `old` as a function of `new` latents."""
        return self.exchanged(old, new).map(lambda expr: substitute(expr, {old: value}))

    def random_in(self, expr: Expr) -> list[Symbol]:
        return [symbol for symbol in self.latents if symbol in expr.free]

    def children(self, symbol: Symbol) -> list[Symbol]:
        return [
            s for s, latent in self.latents.items() if symbol in latent.parents and s is not symbol
        ]

    def has_evidence(self, symbol: Symbol) -> bool:
        return any(symbol in expr.free for expr in (*self.weights, *self.constraints))

    def pruned(self, *, keep_improper: bool = False) -> Joint:
        """Without the latents that nothing reads, which average to 1."""
        read = set().union(*[e.free for e in (self.operand, *self.weights, *self.constraints)])
        read |= self.improper if keep_improper else frozenset()
        pending = list(read)
        while pending:
            latent = self.latents.get(pending.pop())
            parents = latent.parents - read if latent else frozenset()
            read |= parents
            pending += parents
        latents = {symbol: latent for symbol, latent in self.latents.items() if symbol in read}
        return replace(self, latents=latents, improper=self.improper & read)

    def components(self) -> list[Joint]:
        """Independent parts. The first has the operand; the last, all that is not random."""
        groups = [set(self.random_in(self.operand))]
        links = [set(self.random_in(expr)) for expr in (*self.weights, *self.constraints)]
        links += [
            {s} | (latent.parents & self.latents.keys()) for s, latent in self.latents.items()
        ]
        for link in filter(None, links):
            touched = [group for group in groups if not group.isdisjoint(link)]
            if touched:
                touched[0].update(link, *touched[1:])
                groups = [g for g in groups if not any(g is other for other in touched[1:])]
            else:
                groups.append(link)

        def within(group: set[Symbol], exprs: tuple[Expr, ...]) -> tuple[Expr, ...]:
            if not group:
                return tuple(expr for expr in exprs if not self.random_in(expr))
            return tuple(expr for expr in exprs if not group.isdisjoint(expr.free))

        def part(group: set[Symbol], operand: Expr, *, evidence: bool = True) -> Joint:
            return replace(
                self,
                latents={s: latent for s, latent in self.latents.items() if s in group},
                weights=within(group, self.weights) if evidence else (),
                constraints=within(group, self.constraints) if evidence else (),
                operand=operand,
                improper=self.improper & group,
            )

        first = part(groups[0], self.operand, evidence=bool(groups[0]))
        return [first, *[part(group, ONE) for group in [*groups[1:], set()]]]
