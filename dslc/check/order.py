"""The order in which statements can be checked, and the cycles that prevent one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from dslc.check.names import Names
from dslc.diagnostics import Diagnostic, Related, Span
from dslc.ir.traverse import depth_first
from dslc.syntax import ast

_LONGEST_CYCLE_SHOWN = 6


def cycle_error(members: list[tuple[str, Span]], fix: str) -> Diagnostic:
    (first, span), *others = members
    shown = others[:_LONGEST_CYCLE_SHOWN]
    steps = [first, *[name for name, _ in shown], *["..."] * (shown != others), first]
    message = f"`{first}` depends on itself" + f": {' -> '.join(steps)}" * bool(others)
    related = tuple(Related(place, "part of the cycle") for _, place in shown)
    return Diagnostic("cycle", message, span, fix, related)


def in_order(names: Names, report: Callable[[Diagnostic], None]) -> list[ast.Statement]:
    """Each statement after the declarations that it mentions.

    The model's own statements come first, since a question needs them without naming them.
    """

    def needs(statement: ast.Statement) -> Iterator[ast.Statement]:
        for name in mentions(statement, names):
            if name in names.declared and name not in names.labels:
                yield names.declared[name]
            elif name in names.labels:  # as a table's head, it stands for its variable
                yield from (names.owners(name) if _has_table(statement) else ())

    def on_cycle(cycle: list[ast.Statement]) -> None:
        named = [statement.name for statement in cycle if hasattr(statement, "name")]
        members = [(name.id, name.span) for name in named if name]
        report(cycle_error(members, "define one of them without the others"))

    questions = ast.Let | ast.Rule | ast.Export | ast.Query | ast.Assert
    roots = sorted(
        names.statements, key=lambda s: (isinstance(s, questions), isinstance(s, ast.Loss))
    )
    return depth_first(roots, needs, on_cycle)


def _has_table(statement: ast.Statement) -> bool:
    return isinstance(getattr(statement, "value", None), ast.Table)


def mentions(statement: ast.Statement, names: Names) -> dict[str, None]:
    found: dict[str, None] = {}

    def visit(node: ast.Node, hidden: frozenset[str]) -> None:
        children: Iterable[ast.Node] = node.children()
        match node:
            case ast.Name() if node.id not in hidden:
                found[node.id] = None
            case ast.Call():
                children = (*node.arguments, *node.keywords)
            case ast.Keyword(name=name) | ast.Binding(name=name) if name.id in ("prior", "priors"):
                return
            case ast.Keyword():
                children = (node.value,)
            case ast.Qualified():  # a new name may hide a query's
                bound = [clause.name.id for clause in node.clauses if isinstance(clause, ast.For)]
                hidden |= {n for n in bound if isinstance(names.declared.get(n), ast.Query)}
        for child in children:
            visit(child, hidden)

    own = statement.alternative if isinstance(statement, ast.Prior) else None
    if not isinstance(statement, ast.Prior | ast.Observe):
        own = getattr(statement, "name", None)
    for child in statement.children():
        if child is not own:
            visit(child, frozenset())
    return found
