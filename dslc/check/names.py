"""What each name of a spec declares."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TypeAlias

from dslc.check.values import Labels
from dslc.diagnostics import Diagnostic, Related
from dslc.syntax import ast

VariableDeclaration: TypeAlias = (
    ast.Input | ast.Parameter | ast.Likelihood | ast.Outcome | ast.Action
)
Declaration: TypeAlias = (
    VariableDeclaration | ast.Const | ast.Type | ast.Let | ast.Rule | ast.Export | ast.Query
)

CONTINUE = "continue"
# Each criterion's options.
CRITERIA = {
    "bayes": ("prior",),
    "minimax": ("priors", "randomized"),
    "minimax_regret": ("randomized", "priors"),
    "neyman_pearson": ("null", "alpha", "rejects", "randomized"),
    "equivariant": (),
    "sequential": ("cost", "prior"),
}
_NOUNS: dict[type, str] = {
    ast.Const: "a constant",
    ast.Type: "a type",
    ast.Input: "an input",
    ast.Parameter: "a parameter",
    ast.Likelihood: "data",
    ast.Outcome: "an outcome",
    ast.Action: "the action",
    ast.Let: "a `let`",
    ast.Rule: "a rule",
    ast.Export: "an export",
    ast.Query: "a query",
}


def noun(declaration: Declaration) -> str:
    return _NOUNS[type(declaration)]


def head(node: ast.Expr) -> ast.Name | None:
    """`f`, of `f` or of `f(...)`."""
    return node.function if isinstance(node, ast.Call) else node if type(node) is ast.Name else None


class Names:
    def __init__(self, statements: tuple[ast.Statement, ...]) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.statements: list[ast.Statement] = []  # without those that repeat another
        self.declared: dict[str, Declaration] = {}
        self.labels: dict[str, ast.Name] = {}
        self.label_sets: list[Labels] = []
        self.priors: dict[str, ast.Name] = {}  # the named ones
        self.action: ast.Action | None = None
        self.loss: ast.Loss | None = None
        self.spoiled: set[str] = set()  # their meaning is in doubt after a reported mistake
        self._broken = [s for s in statements if isinstance(s, ast.Broken)]
        self._maybe_declared = {name for s in self._broken for name in _possible_names(s)}
        self._first: dict[tuple[str, ...], ast.Node] = {}
        for statement in statements:
            if not isinstance(statement, ast.Broken) and self._declare(statement):
                self.statements.append(statement)
        for statement in statements:
            self._declare_labels(statement)

    @cached_property
    def swept(self) -> set[str]:
        """The names that follow a `for`."""
        nodes = (node for statement in self.statements for node in ast.walk(statement))
        return {node.name.id for node in nodes if isinstance(node, ast.For)}

    def owners(self, label: str) -> list[VariableDeclaration]:
        """What a table's bare head may be about: a parameter, or failing that another variable."""
        found = self._holders.get(label, [])
        return [each for each in found if isinstance(each, ast.Parameter)] or found

    @cached_property
    def _holders(self) -> dict[str, list[VariableDeclaration]]:
        holders: dict[str, list[VariableDeclaration]] = {}
        for each in self.declared.values():
            if isinstance(each, ast.Parameter | ast.Input | ast.Likelihood | ast.Outcome):
                named = each.domain.name.id if isinstance(each.domain, ast.NamedSet) else ""
                for label in self._labels_in(self.declared.get(named, each)):
                    holders.setdefault(label.id, []).append(each)
        return holders

    def may_be_declared(self, name: str) -> bool:
        """By a statement that did not parse."""
        return name in self._maybe_declared

    def may_have(self, *keywords: str, about: str | None = None) -> bool:
        """Whether a statement that did not parse may be one of these."""
        return any(
            broken.keyword in (None, *keywords) and (about is None or about in broken.mentions)
            for broken in self._broken
        )

    def related(self, name: str) -> tuple[Related, ...]:
        declaration = self.declared[name]
        return (Related(declaration.name.span, f"declared as {noun(declaration)} here"),)

    def _declare(self, statement: ast.Statement) -> bool:
        match statement:
            case ast.Prior(alternative=alternative, name=name):
                if alternative:
                    self.priors.setdefault(alternative.id, alternative)
                key = ("prior", name.id, alternative.id if alternative else "")
                fix = f"remove one, or name it: `prior other: {name.id} ~ ...`"
                return self._once(key, name, f"`{name.id}` already has this prior", fix)
            case ast.Observe(name=name):
                message = f"`{name.id}` is already observed"
                return self._once(("observe", name.id), name, message, "remove one")
            case ast.Loss():
                self.loss = self.loss or statement
                message = "the spec already has a loss or a utility"
                return self._once(("loss",), statement, message, "add the two up in one statement")
            case ast.Assert() | ast.Broken():
                return True
        name = statement.name
        fix = "rename one of them, or remove it"
        if not self._once(("name", name.id), name, f"`{name.id}` is declared twice", fix):
            self.spoiled.add(name.id)
            return False
        self.declared[name.id] = statement
        if isinstance(statement, ast.Action):
            self.action = self.action or statement
            fix = "one file is one decision; for several numbers at once, use `action d[2] in ...`"
            return self._once(("action",), name, "the spec already has an action", fix)
        return True

    def _once(self, key: tuple[str, ...], node: ast.Node, message: str, fix: str) -> bool:
        first = self._first.setdefault(key, node)
        if first is not node:
            related = (Related(first.span, "the first is here"),)
            self.diagnostics.append(Diagnostic("duplicate", message, node.span, fix, related))
        return first is node

    def _declare_labels(self, statement: ast.Statement) -> None:
        names = list(self._labels_in(statement))
        if names:
            self.label_sets.append(tuple(dict.fromkeys(name.id for name in names)))
        for name in names:
            other = self.declared.get(name.id)
            # No label can be taken for a query's answer, so `query treat = risk(treat)` works.
            if other and not isinstance(other, ast.Query) and name.id not in self.spoiled:
                self.spoiled.add(name.id)
                message = f"the label `{name.id}` has the name of {noun(other)}"
                related = self.related(name.id)
                self.diagnostics.append(
                    Diagnostic("label-clash", message, name.span, "rename one of them", related)
                )
            self.labels.setdefault(name.id, name)

    def _labels_in(self, statement: ast.Statement) -> Iterator[ast.Name]:
        if isinstance(statement, ast.Type):
            yield from statement.labels
        elif isinstance(statement, ast.Rule):
            criterion = head(statement.value)
            if criterion and criterion.id == "sequential" and CONTINUE not in self.declared:
                yield ast.Name(criterion.span, CONTINUE)
        elif isinstance(statement, VariableDeclaration) and isinstance(
            statement.domain, ast.FiniteSet
        ):
            names = [item for item in statement.domain.items if isinstance(item, ast.Name)]
            if len(names) == len(statement.domain.items) and not all(map(self._is_value, names)):
                yield from names

    def _is_value(self, name: ast.Name) -> bool:
        if name.id not in self.declared:
            return name.id in ("pi", "inf") or any(
                broken.name and broken.name.id == name.id for broken in self._broken
            )
        return isinstance(self.declared[name.id], ast.Const | ast.Input | ast.Let)


def _possible_names(broken: ast.Broken) -> frozenset[str]:
    declares_one = broken.keyword in ("const", "let", "rule", "export", "query")
    if declares_one and broken.name:
        return frozenset([broken.name.id, CONTINUE])
    uses_only = broken.keyword in ("loss", "utility", "assert", "observe")
    return frozenset() if uses_only else broken.mentions
