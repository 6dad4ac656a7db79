"""Statements of scalar code. A value that an `if` chooses is delivered from inside its branches."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from dslc.emit.printer import NOT, Code, indented


class Block(NamedTuple):
    statements: list[Statement]
    result: Code


class Assignment(NamedTuple):
    name: str
    value: Code


class Branching(NamedTuple):
    name: str
    annotation: str
    condition: Code
    then: Block
    otherwise: Block


Statement = str | Assignment | Branching


def negated(condition: Code) -> str:
    return condition.opposite or f"not {condition.at(NOT)}"


def returning(block: Block, convert: Callable[[Code], str] = lambda code: code.text) -> list[str]:
    lines: list[str] = []
    while True:
        before, last = _split(block)
        lines += lines_of(before)
        if not isinstance(last, Branching):
            return [*lines, f"return {convert(last)}"]
        lines += [f"if {last.condition.text}:", *indented(returning(last.then, convert))]
        block = last.otherwise


def lines_of(statements: list[Statement]) -> list[str]:
    lines: list[str] = []
    for statement in statements:
        if isinstance(statement, str):
            lines.append(statement)
        elif isinstance(statement, Assignment):
            lines.append(f"{statement.name} = {statement.value.text}")
        else:
            lines += [f"{statement.name}: {statement.annotation}"]
            lines += _branches(statement, statement.name)
    return lines


def _branches(branching: Branching, name: str) -> list[str]:
    lines = [f"if {branching.condition.text}:", *indented(assigning(branching.then, name))]
    before, last = _split(branching.otherwise)
    if isinstance(last, Branching) and not before:
        first, *rest = _branches(last, name)
        return [*lines, f"el{first}", *rest]
    return [*lines, "else:", *indented(assigning(branching.otherwise, name))]


def assigning(block: Block, name: str) -> list[str]:
    before, last = _split(block)
    ending = _branches(last, name) if isinstance(last, Branching) else [f"{name} = {last.text}"]
    return [*lines_of(before), *ending]


def _split(block: Block) -> tuple[list[Statement], Code | Branching]:
    """The statements that lead up to the result, and what makes it."""
    last = block.statements[-1] if block.statements else ""
    if isinstance(last, str) or last.name != block.result.text:
        return block.statements, block.result
    return block.statements[:-1], last.value if isinstance(last, Assignment) else last
