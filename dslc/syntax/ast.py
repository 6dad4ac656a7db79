"""The syntax tree of a spec.

Nodes compare and hash by identity; `structure` compares what they say. Chains of operators, of
`else if` and of clauses are flat, and the parser refuses a tree deeper than `limits.MAX_NESTING`,
so a pass may recurse freely. Parentheses leave no node: they widen the span of what they hold.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, TypeAlias, TypeVar, dataclass_transform

from dslc.diagnostics import Span

_T = TypeVar("_T")


@dataclass_transform(eq_default=False, frozen_default=True)
def _node(cls: type[_T]) -> type[_T]:
    # Frozen for the type checker only: each generated method adds to start-up time.
    return dataclass(eq=False, repr=False)(cls)


@_node
class Node:
    span: Span

    def fields(self) -> Iterator[object]:
        """The values of all fields but the span."""
        return (value for name, value in vars(self).items() if name != "span")

    def children(self) -> Iterator[Node]:
        for value in self.fields():
            if isinstance(value, Node):
                yield value
            elif isinstance(value, tuple):
                yield from (item for item in value if isinstance(item, Node))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.fields()))})"


def walk(node: Node) -> Iterator[Node]:
    """`node` and all below it, parents first."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(list(node.children())))


def structure(value: object) -> object:
    """A tree without its spans, as nested tuples."""
    if isinstance(value, Node):
        return (type(value).__name__, *map(structure, value.fields()))
    if isinstance(value, tuple):
        return tuple(map(structure, value))
    return value


# Expressions


@_node
class Number(Node):
    """Never negative: `-1` is a `Negate`. `inf` and `pi` are names."""

    value: Fraction


@_node
class Boolean(Node):
    value: bool


@_node
class String(Node):
    value: str


@_node
class Name(Node):
    """NFKC-normalized. Also a bare `Flat`, `bayes` or `minimax`."""

    id: str


@_node
class Negate(Node):
    operand: Expr


@_node
class Not(Node):
    operand: Expr


@_node
class Arithmetic(Node):
    """`a + b - c` or `a * b / c`, from left to right; `operators[i]` follows `operands[i]`."""

    operands: tuple[Expr, ...]
    operators: tuple[Literal["+", "-", "*", "/"], ...]


@_node
class Power(Node):
    base: Expr
    exponent: Expr


@_node
class Compare(Node):
    """`a < b <= c`; `operators[i]` follows `operands[i]`."""

    operands: tuple[Expr, ...]
    operators: tuple[Literal["==", "!=", "<", "<=", ">", ">="], ...]


@_node
class Logical(Node):
    operator: Literal["and", "or"]
    operands: tuple[Expr, ...]


@_node
class Branch(Node):
    condition: Expr
    value: Expr


@_node
class If(Node):
    """One branch for the `if`, and one for each `else if`."""

    branches: tuple[Branch, ...]
    otherwise: Expr


@_node
class Else(Node):
    """`else` as the key of a `match` arm or a table's row, or as a column head. Always last."""


@_node
class Arm(Node):
    key: Expr | Else
    value: Expr


@_node
class Match(Node):
    subject: Expr
    arms: tuple[Arm, ...]


@_node
class Entry(Node):
    key: Expr
    value: Expr


@_node
class Masses(Node):
    """The distribution `{sick: 0.01, healthy: 0.99}`."""

    entries: tuple[Entry, ...]


@_node
class Row(Node):
    key: Expr | Else
    cells: tuple[Expr, ...]


@_node
class Table(Node):
    """A whole right-hand side. It has at least one row, and each has one cell for each head."""

    corner: Name
    heads: tuple[Expr | Else, ...]
    rows: tuple[Row, ...]


@_node
class Keyword(Node):
    """The argument `name = value`."""

    name: Name
    value: Expr


@_node
class Call(Node):
    """A function, distribution or criterion. In `max(e for v in S)` the argument is `Qualified`."""

    function: Name
    arguments: tuple[Expr, ...]
    keywords: tuple[Keyword, ...]


@_node
class Index(Node):
    array: Expr
    indexes: tuple[Expr, ...]


@_node
class Array(Node):
    items: tuple[Expr, ...]


@_node
class Comprehension(Node):
    """`[e for v in S]`: at least one of the clauses of `table` is a `For`."""

    table: Qualified


@_node
class Qualified(Node):
    """`body given ... for ...`, with the clauses as written: the first is innermost."""

    body: Expr
    clauses: tuple[Given | For, ...]


Expr: TypeAlias = (
    Number | Boolean | String | Name | Negate | Not | Arithmetic | Power | Compare | Logical | If
    | Match | Masses | Table | Call | Index | Array | Comprehension | Qualified
)  # fmt: skip


# Clauses


@_node
class Binding(Node):
    """`given name = value`. In `given prior = skeptic`, the name is `prior`."""

    name: Name
    value: Expr


@_node
class Each(Node):
    name: Name


@_node
class Given(Node):
    """An item that is an expression is an event."""

    items: tuple[Binding | Each | Expr, ...]


@_node
class For(Node):
    name: Name
    domain: Set
    where: Expr | None


# Sets


@_node
class Interval(Node):
    low: Expr
    high: Expr
    includes_low: bool
    includes_high: bool


@_node
class Range(Node):
    """`low..high`, both included."""

    low: Expr
    high: Expr
    step: Expr | None


@_node
class FiniteSet(Node):
    items: tuple[Expr, ...]


@_node
class NamedSet(Node):
    """`real`, `bool`, `simplex`, or a declared name."""

    name: Name


Set: TypeAlias = Interval | Range | FiniteSet | NamedSet


# Statements


@_node
class Const(Node):
    """`sizes` is empty unless written, as in `const cost[Arm] = [1, 2]`."""

    name: Name
    sizes: tuple[Expr, ...]
    value: Expr


@_node
class Type(Node):
    name: Name
    labels: tuple[Name, ...]


@_node
class Input(Node):
    name: Name
    sizes: tuple[Expr, ...]
    domain: Set
    distribution: Expr | None


@_node
class Parameter(Node):
    name: Name
    sizes: tuple[Expr, ...]
    domain: Set


@_node
class Prior(Node):
    """`prior alternative: name ~ distribution truncated`."""

    alternative: Name | None
    name: Name
    distribution: Expr
    truncated: bool


@_node
class Likelihood(Node):
    name: Name
    sizes: tuple[Expr, ...]
    domain: Set | None
    distribution: Expr
    optional: bool


@_node
class Observe(Node):
    name: Name
    value: Expr


@_node
class Outcome(Node):
    name: Name
    sizes: tuple[Expr, ...]
    domain: Set | None
    distribution: Expr


@_node
class Let(Node):
    name: Name
    value: Expr


@_node
class Action(Node):
    name: Name
    sizes: tuple[Expr, ...]
    domain: Set


@_node
class Loss(Node):
    keyword: Literal["loss", "utility"]
    value: Expr


@_node
class Rule(Node):
    """A criterion is an ordinary `Name` (`bayes`) or `Call` (`bayes(prior = skeptic)`)."""

    name: Name
    value: Expr
    doc: str | None


@_node
class Export(Node):
    name: Name
    value: Expr
    doc: str | None


@_node
class Query(Node):
    name: Name
    value: Expr


@_node
class Assert(Node):
    condition: Expr
    message: str | None


@_node
class Broken(Node):
    """A statement whose syntax error is already reported. Nothing more should be said about it.

    `keyword` is None where even that is unknown. `mentions` holds every name in the statement: it
    may have been meant to declare them (labels, a prior's name or parameter) or to use them.
    """

    keyword: str | None
    name: Name | None
    mentions: frozenset[str]


Statement: TypeAlias = (
    Const | Type | Input | Parameter | Prior | Likelihood | Observe | Outcome | Let | Action | Loss
    | Rule | Export | Query | Assert | Broken
)  # fmt: skip


@_node
class Spec(Node):
    statements: tuple[Statement, ...]
