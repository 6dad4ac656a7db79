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
            lines += assigning(Block([statement], Code(statement.name)), statement.name)
    return lines


def assigning(block: Block, name: str) -> list[str]:
    return delivering(block, lambda code: f"{name} = {code.text}")


def delivering(block: Block, deliver: Callable[[Code], str]) -> list[str]:
    before, last = _split(block)
    if not isinstance(last, Branching):
        return [*lines_of(before), deliver(last)]
    lines = [*lines_of(before), f"if {last.condition.text}:"]
    lines += indented(delivering(last.then, deliver))
    otherwise = delivering(last.otherwise, deliver)
    if len(last.otherwise.statements) == 1 and isinstance(_split(last.otherwise)[1], Branching):
        return [*lines, f"el{otherwise[0]}", *otherwise[1:]]
    return [*lines, "else:", *indented(otherwise)]


def as_expression(block: Block) -> Code | None:
    before, last = _split(block)
    return None if before or isinstance(last, Branching) else last


def has_functions(block: Block) -> bool:
    return any(line.lstrip().startswith("def ") for line in lines_of(block.statements))


def _split(block: Block) -> tuple[list[Statement], Code | Branching]:
    """The statements that lead up to the result, and what makes it."""
    last = block.statements[-1] if block.statements else ""
    if isinstance(last, str) or last.name != block.result.text:
        return block.statements, block.result
    return block.statements[:-1], last.value if isinstance(last, Assignment) else last
