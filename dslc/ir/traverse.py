"""Visiting and rewriting the expression graph."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from dslc.ir.nodes import Call, Expr, Lambda, Op, Symbol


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
