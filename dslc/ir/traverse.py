"""Visiting and rewriting the expression graph."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

from dslc.ir.nodes import Call, Expr, Lambda, Op, Symbol

_T = TypeVar("_T", bound=Hashable)


def walk(expr: Expr, enter: Callable[[Expr], bool] = lambda _: True) -> Iterator[Expr]:
    """Each distinct node that `enter` accepts and leads to, parents first."""
    seen, pending = set(), [expr]
    while pending:
        node = pending.pop()
        if node not in seen and enter(node):
            seen.add(node)
            yield node
            pending += reversed(node.args)


def rewrite(expr: Expr, rule: Callable[[Expr], Expr | None]) -> Expr:
    """Applies `rule` from the top down; a node that it answers for is not entered."""
    done: dict[Expr, Expr] = {}

    def visit(node: Expr) -> Expr:
        if node not in done:
            result = rule(node)
            if result is None and isinstance(node, Lambda):
                variable, body = node.open()
                result = Lambda(variable, visit(body))
            elif result is None:
                args = tuple(map(visit, node.args))
                result = node if args == node.args else node.rebuild(args)
            done[node] = result
        return done[node]

    return visit(expr)


def replace(expr: Expr, replacements: Mapping[Expr, Expr]) -> Expr:
    """Replaces whole subexpressions."""
    symbols = frozenset[Symbol]().union(*[old.free for old in replacements])
    everywhere = any(not old.free for old in replacements)

    def rule(node: Expr) -> Expr | None:
        untouched = not everywhere and node.free.isdisjoint(symbols)
        return node if untouched else replacements.get(node)

    return rewrite(expr, rule)


def calls(expr: Expr, *ops: Op) -> list[Call]:
    return [node for node in walk(expr) if isinstance(node, Call) and node.op in ops]


def mentioning(expr: Expr, symbol: Symbol) -> Iterator[Expr]:
    """The nodes of `expr` that depend on `symbol`, parents first."""
    return walk(expr, lambda node: symbol in node.free)


def depth_first(
    roots: Iterable[_T],
    needs: Callable[[_T], Iterable[_T]],
    on_cycle: Callable[[list[_T]], None] = lambda _: None,
) -> list[_T]:
    """All that `roots` lead to, each after what it needs. No two reported cycles share a member."""
    done: dict[_T, None] = {}
    in_cycle: set[_T] = set()
    for root in roots:
        path = {} if root in done else {root: iter(needs(root))}
        while path:
            last = next(reversed(path))
            needed = next(path[last], None)
            if needed is None:
                done[path.popitem()[0]] = None
            elif needed not in path:
                if needed not in done:
                    path[needed] = iter(needs(needed))
            elif needed not in in_cycle and last not in in_cycle:
                members = list(path)
                cycle = members[members.index(needed) :]
                if in_cycle.isdisjoint(cycle):
                    on_cycle(cycle)
                in_cycle.update(cycle)
    return list(done)
