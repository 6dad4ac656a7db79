"""What must hold for a spec to mean anything. They stay in the model because they depend on its
constants, which a `given` may change. `check.check_ranges` discharges them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from dslc.diagnostics import Related, Span
from dslc.ir.nodes import Expr, Symbol
from dslc.model.domain import Domain


class Obligation(NamedTuple):
    """`test(*operands)` holds, element by element."""

    code: str
    span: Span
    operands: tuple[Expr, ...]
    test: Callable[..., Expr]
    message: Callable[..., str]  # of the operands' values where the test fails
    help: str
    related: tuple[Related, ...] = ()


class Membership(NamedTuple):
    """`value`, or each of its elements, is in the set of the variable `name`."""

    code: str
    span: Span
    name: str
    value: Expr
    always: bool = False  # for all that `value` reads; else only a sure miss counts
    place: Callable[[int], str] | None = None  # where in a file an element came from


@dataclass(frozen=True, eq=False)
class Scope:
    """Checks, and what may be assumed in them. Every use of a `let` shares its scope."""

    checks: tuple[Check, ...]
    guards: tuple[Expr, ...] = ()  # conditions, read with the bindings in force
    bindings: tuple[tuple[Symbol, Expr | Domain], ...] = ()  # by `given`, or by `for`


Check: TypeAlias = Obligation | Membership | Scope
