"""Cuts a function of one variable into smooth pieces, at the conditions that can be solved."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from dslc.ir import arrays
from dslc.ir.functions import absolute, maximum, minimum
from dslc.ir.inequalities import bound_of, isolate
from dslc.ir.logic import at_most, both, either, equal, less, negation, where
from dslc.ir.nodes import FALSE, TRUE, ZERO, Call, Expr, Kind, Lambda, Symbol
from dslc.ir.traverse import rewrite, walk

_MAX_PIECES = 200


class Piece(NamedTuple):
    """`value` on `after < variable <= upto`, provided that `guard` holds. None is no limit."""

    value: Expr
    after: Expr | None = None
    upto: Expr | None = None
    guard: Expr = TRUE

    @property
    def is_whole(self) -> bool:
        return self.after is None and self.upto is None

    def within(self, other: Piece) -> Piece:
        afters = [end for end in (self.after, other.after) if end]
        uptos = [end for end in (self.upto, other.upto) if end]
        return self._replace(
            after=maximum(*afters) if afters else None, upto=minimum(*uptos) if uptos else None
        )


def pieces(expr: Expr, variable: Symbol) -> list[Piece]:
    """The pieces that are not zero. What cannot be solved stays inside their values."""
    done: list[Piece] = []
    pending = [Piece(explicit(expr, variable))]
    while pending:
        piece = pending.pop()
        if piece.value is ZERO or piece.guard is FALSE:
            continue
        fork = next(forks(piece.value, variable), None)
        if fork is None or len(done) + len(pending) > _MAX_PIECES:
            done.append(piece)
        else:
            pending += reversed(_split(piece, fork, variable))
    return [p._replace(guard=both(p.guard, _not_empty(p))) for p in done]


def _not_empty(piece: Piece) -> Expr:
    return TRUE if piece.after is None or piece.upto is None else less(piece.after, piece.upto)


def _is_plain(node: Expr, variable: Symbol) -> bool:
    return variable in node.free and not isinstance(node, Lambda) and node.kind is not Kind.OTHER


def explicit(expr: Expr, variable: Symbol) -> Expr:
    """`expr` with its comparisons solved for `variable`, and `abs`, `min` and `max` as `if`."""

    def choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr | None:
        solved = isolate(condition, variable)
        return solved and where(solved, rewrite(then, rule), rewrite(otherwise, rule))

    def rule(node: Expr) -> Expr | None:
        if not _is_plain(node, variable):
            return node
        if not isinstance(node, Call):
            return None
        if node.op in (less, at_most, equal, arrays.all_of, arrays.any_of):
            return isolate(node, variable) or node
        if node.op is absolute:
            return choice(less(node.args[0], 0), -node.args[0], node.args[0])
        if node.op in (minimum, maximum):
            own = next(arg for arg in node.args if variable in arg.free)
            rest = node.op(*[arg for arg in node.args if arg is not own])
            return choice(at_most(own, rest), *((own, rest) if node.op is minimum else (rest, own)))
        return None

    return rewrite(expr, rule)


def forks(expr: Expr, variable: Symbol) -> Iterator[Expr]:
    """The conditions to split on, outermost first, since an outer one may guard an inner one."""
    for node in walk(expr, lambda node: _is_plain(node, variable)):
        if bound_of(node, variable):
            yield node
        elif isinstance(node, Call) and node.op in (where, both, either):
            tests = node.args[:1] if node.op is where else node.args
            yield from (test for test in tests if variable not in test.free)


def assume(expr: Expr, condition: Expr, holds: bool, variable: Symbol) -> Expr:
    known = {condition: TRUE if holds else FALSE, negation(condition): FALSE if holds else TRUE}
    return rewrite(expr, lambda n: known.get(n) or (None if _is_plain(n, variable) else n))


def _split(piece: Piece, fork: Expr, variable: Symbol) -> list[Piece]:
    bound = bound_of(fork, variable)
    if bound is None:
        return [
            piece._replace(
                value=assume(piece.value, fork, holds, variable),
                guard=both(piece.guard, fork if holds else negation(fork)),
            )
            for holds in (True, False)
        ]
    cut, holds_below = bound
    lower, upper = (
        piece._replace(value=assume(piece.value, fork, holds, variable))
        for holds in (holds_below, not holds_below)
    )
    if piece.upto is not None and at_most(piece.upto, cut) is TRUE:
        return [lower]
    if piece.after is not None and at_most(cut, piece.after) is TRUE:
        return [upper]
    return [lower.within(Piece(TRUE, upto=cut)), upper.within(Piece(TRUE, after=cut))]
