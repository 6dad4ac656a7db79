"""A checked spec.

Constants are still symbols here, since a `given` may change one, and no symbol carries bounds.
`problem.py` fixes the constants.
"""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import NamedTuple

from dslc.diagnostics import Source, Span
from dslc.ir.interval import ANYTHING
from dslc.ir.nodes import Expr, Kind, Symbol
from dslc.model.domain import Domain
from dslc.model.obligations import Scope


def plain_symbol(name: str, shape: tuple[Expr, ...] = (), labels: tuple[str, ...] = ()) -> Symbol:
    """The symbol of anything that a spec names."""
    return Symbol(name, Kind.LABEL if labels else Kind.REAL, ANYTHING, shape, labels)


class Role(enum.Enum):
    INPUT = "input"
    PARAMETER = "parameter"
    DATA = "data"
    OUTCOME = "outcome"
    ACTION = "action"


class Constant(NamedTuple):
    symbol: Symbol
    value: Expr  # over earlier constants
    span: Span


class Variable(NamedTuple):
    symbol: Symbol
    role: Role
    span: Span
    # As declared; None where the distribution gives it.
    domain: Domain | None = None
    # The distribution, or a parameter's main prior. For an array it is an array of the same shape,
    # of one distribution per element, or a vector distribution, which has no shape itself.
    law: Expr | None = None
    observed: Expr | None = None
    optional: bool = False
    is_flag: bool = False  # declared `in bool`, so its values show as true and false
    index_labels: tuple[tuple[str, ...], ...] = ()  # for each size, its type's labels or ()

    @property
    def name(self) -> str:
        return self.symbol.name


class Definition(NamedTuple):
    """A rule or an export. Expressions refer to it by `symbol`."""

    symbol: Symbol
    span: Span
    is_rule: bool
    body: Expr | None = None  # None where a criterion gives it
    criterion: str | None = None
    options: Mapping[str, Expr] = {}  # a prior's name is a Label
    is_condition: bool = False
    doc: str = ""
    text: str = ""  # its right-hand side as written

    @property
    def name(self) -> str:
        return self.symbol.name


class Query(NamedTuple):
    name: str
    body: Expr
    span: Span
    is_condition: bool = False  # it, or each of its cells, is true or false


class Assertion(NamedTuple):
    body: Expr  # a condition, whose comparisons keep their sides as written
    span: Span
    text: str
    message: str | None = None


class Model(NamedTuple):
    source: Source
    constants: Mapping[str, Constant]  # each after those it uses
    variables: Mapping[str, Variable]  # in the order declared, the action among them
    priors: Mapping[str, Mapping[str, Expr]]  # the named ones: parameter -> law
    loss: Expr | None  # minus the utility, where that was declared
    definitions: Mapping[str, Definition]
    queries: tuple[Query, ...]
    assertions: tuple[Assertion, ...]
    lets: Mapping[str, Expr] = {}  # only to say answers in the spec's own words
    settings: Mapping[str, Expr] = {}  # inputs that `--set` gives to every query
    # By ("declaration", name), (a prior's name or "", variable), ("observe", variable),
    # ("loss", "") or ("definition", name); each after those that it builds on.
    checks: Mapping[tuple[str, str], Scope] = {}
