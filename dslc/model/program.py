"""What a solved spec hands to the code generator."""

from __future__ import annotations

from typing import NamedTuple

from dslc.ir.nodes import Expr, Symbol
from dslc.model.domain import Domain


class Argument(NamedTuple):
    symbol: Symbol  # its shape is made of numbers and of other arguments
    domain: Domain  # its ends may read other arguments
    optional: bool = False  # then `ir.arrays.is_missing` is true of a missing element
    is_flag: bool = False
    index_labels: tuple[tuple[str, ...], ...] = ()


class Function(NamedTuple):
    name: str
    body: Expr  # over the arguments: a number, a label, or an array of them
    summary: str  # the rule as a person would say it
    doc: str = ""  # the user's comment
    is_rule: bool = True
    is_condition: bool = False


class Program(NamedTuple):
    name: str  # the spec's file name, without its folder
    arguments: tuple[Argument, ...]  # all inputs and unobserved data, sizes of arrays included
    functions: tuple[Function, ...]
    actions: tuple[Expr, ...] | None  # the action space, where it is finite
    risks: Expr | None  # an array of each action's posterior risk, where there is one
    tolerance: float
