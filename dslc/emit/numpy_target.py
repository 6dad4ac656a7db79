"""Functions of the `numpy` target, which take whole columns."""

from __future__ import annotations

import math
import re
from typing import Any

from dslc.diagnostics import unsupported
from dslc.emit.layout import filled
from dslc.emit.names import Origin
from dslc.emit.printer import ATOM, Code, call, indented, map_leaves, quoted
from dslc.emit.running import rows_in_block
from dslc.emit.signature import Limits, is_small, limits_of, possible_labels
from dslc.emit.steps import Steps
from dslc.emit.tables import Axis, Table
from dslc.emit.target import ACTIONS, FunctionWriter, Module, literal
from dslc.emit.vector import VectorPrinter, ending_in
from dslc.ir.nodes import Expr, Label
from dslc.model.program import Argument, Function

_CHECKS = {
    "count": "counts",
    "real": "reals",
    "grid": "on_grid",
    "number": "members",
    "label": "labels",
}


def constants(module: Module) -> tuple[list[str], list[str]]:
    """The lines of the module's public constants, and of its private ones."""
    has_actions = module.program.actions is not None
    public = _array_lines(module, ACTIONS, module.actions, None) if has_actions else []
    found = module.names.constants.values()
    return public, [line for name, v, type in found for line in _array_lines(module, name, v, type)]


def _library(module: Module, name: str) -> str:
    return f"{module.names.of(Origin('numpy'), 'np')}.{name}"


def _literal(module: Module, value: Any) -> str:
    return literal(value, lambda name: _library(module, name), "[]")


def _array_lines(module: Module, name: str, value: Any, type: str | None) -> list[str]:
    closing = f"], dtype={module.names.builtin(type)})" if type else "])"
    opening = f"{name}: {module.names.of(Origin('typing', 'Any'))} = {_library(module, 'array')}(["
    return filled(opening, [_literal(module, item) for item in value], closing)


class NumpyWriter(FunctionWriter):
    package = "vector"

    def __init__(self, module: Module, function: Function) -> None:
        super().__init__(module, function)
        self.shape = self.locals.shared("shape")
        actions = {action for action in module.actions if isinstance(action, str)}
        self.gives_indexes = self.type == "str" and actions >= set(possible_labels(function.body))
        self.may_warn = False

    def parameter(self, argument: Argument) -> str:
        return self.anything()

    def returns(self) -> str:
        anything = self.anything()
        array = f"{self.names.of(Origin('numpy.typing', 'NDArray'))}[{anything}]"
        return f"{self.names.builtin('dict')}[{anything}, {array}]" if self.is_risks else array

    def decorators(self) -> list[str]:
        return [f'@{_library(self.module, "errstate")}(all="ignore")'] * self.may_warn

    def result_in_words(self) -> str:
        return f"Returns indexes into {ACTIONS}." if self.gives_indexes else ""

    def _intake(self) -> str:
        passed = [(self.name(a.symbol), len(a.symbol.shape)) for a in self.signature.passed]
        if not passed:
            return f"{self.shape} = ()"
        listed = [f"({quoted(name)}, {name}, {axes})" for name, axes in passed]
        targets = f"({', '.join(name for name, _ in passed)}{',' * (len(passed) == 1)})"
        return f"{self.shape}, {targets} = {call(self.helper('columns'), *listed).text}"

    def value(self, expr: Expr) -> Code:
        printer = VectorPrinter(self.steps(expr), self.codes, self.locals, self.module.labels)
        lines, code = printer.body()
        if printer.uses_faults:
            lines.insert(0, f"{printer.faults_name} = {self.helper('Faults', 'values')}()")
        self.lines += lines
        self.may_warn |= bool(expr.args) and code.type == "float"
        return code

    def _limit_texts(self, limits: Limits, name: str, type: str) -> list[str]:
        if limits.check == "label":
            return [literal([v.name for v in limits.values if isinstance(v, Label)], None)]
        texts = []
        for value in limits.values:
            code, axes = self.value(value), len(value.shape)
            if axes:
                code = call(
                    self.helper("spread", "arrays"), code, str(axes), f"{name}.shape[{axes}:]"
                )
            texts.append(code.text)
        if limits.check == "number":
            return [f"[{', '.join(texts)}]"]
        self.may_warn |= limits.check == "grid"
        last = {"count": self.names.builtin(type), "real": quoted(limits.ends)}
        return [*texts, last.get(limits.check, str(limits.scale))]

    def check_length(self, size: Argument, of: str, axis: int, words: str) -> None:
        name, limits = self.name(size.symbol), limits_of(size.domain)
        found = call(_library(self.module, "array"), name)
        texts = self._limit_texts(limits, name, "int")
        self.lines.append(f"{name} = {of}.shape[{axis}]")
        self.lines.append(
            call(self.helper(_CHECKS[limits.check]), quoted(words), found, *texts).text
        )

    def check(self, argument: Argument) -> Code:
        symbol, limits = argument.symbol, limits_of(argument.domain)
        name, lengths = self.name(symbol), self.signature.lengths.values()
        if sum(length.array is argument for length in lengths) < len(symbol.shape):
            sizes = [self.value(size) for size in symbol.shape]
            self.lines.append(call(self.helper("check_lengths"), quoted(name), name, *sizes).text)
        small = limits.check == "count" and is_small(symbol.bounds) and not self.calls_kernels
        type = "int" if (small or limits.check == "label") and not argument.optional else "float"
        texts = self._limit_texts(limits, name, type) + ["optional=True"] * argument.optional
        checked = call(self.helper(_CHECKS[limits.check]), quoted(name), name, *texts)
        self.lines.append(f"{name} = {checked.text}")
        return Code(name, ATOM, type)

    def _renumbering(self) -> list[str]:
        """Labels come in numbered by their own set, and are compared by the module's numbers."""
        lines, labels = [], self.module.labels
        for argument in self.signature.passed:
            if argument.symbol in self.function.body.free and argument.domain.labels:
                numbers = [
                    labels.setdefault(label, len(labels)) for label in argument.domain.labels
                ]
                if numbers != list(range(len(numbers))):
                    name = self.name(argument.symbol)
                    lines.append(
                        f"{name} = {call(self.helper('renumbered'), name, str(numbers)).text}"
                    )
        return lines

    def computed(self, steps: Steps) -> list[str]:
        if any(not size.free <= set(self.signature.lengths) for size in self.function.body.shape):
            raise unsupported(
                f"in NumPy, `{self.function.name}`, whose length differs between rows,"
            )
        before = [self._intake(), *self.lines, *self._renumbering()]
        printer = VectorPrinter(steps, self.codes, self.locals, self.module.labels)
        lines, code = printer.body()
        self.may_warn |= any(c.type == "float" for s, c in printer.codes.items() if s.operands)
        if not (steps.result.fails or steps.width > 1 or steps.is_numerical or printer.uses_faults):
            return [*before, *lines, *self._returned(code)]
        read = [
            self.name(a.symbol) for a in self.signature.passed if a.symbol in steps.result.expr.free
        ]
        anything, compute = self.anything(), self.locals.claim("compute")
        parameters = ", ".join(f"{p}: {anything}" for p in (self.shape, printer.faults_name, *read))
        options = [*[str(self.rank)] * bool(self.rank), f"rows={rows_in_block(steps)}"]
        options += ["is_numerical=True"] * steps.is_numerical
        blocks = call(
            self.helper("in_blocks", "blocks"),
            compute,
            self.shape,
            f"[{', '.join(read)}]",
            *options,
        )
        value = self.locals.claim("value")
        inner = [
            f"def {compute}({parameters}) -> {anything}:",
            *indented(ending_in(lines, code.text)),
        ]
        return [*before, "", *inner, "", f"{value} = {blocks.text}", *self._returned(Code(value))]

    def measure(self, steps: Steps) -> list[str]:
        printer = VectorPrinter(steps, {}, self.locals, self.module.labels)
        lines, code = printer.body()
        start = [f"{self.shape} = ()"] * any(
            re.search(rf"\b{self.shape}\b", line) for line in [*lines, code.text]
        )
        start += [
            f"{printer.faults_name} = {self.helper('Faults', 'values')}()"
        ] * printer.uses_faults
        return ending_in([*start, *lines], code.text)

    def _returned(self, code: Code) -> list[str]:
        type = self.names.builtin("int" if self.type == "str" else self.type)
        found = call(
            self.helper("result", "blocks"),
            code,
            self.shape,
            type,
            *[str(self.rank)] * bool(self.rank),
        )
        if self.is_risks:
            keys = f"{ACTIONS}.tolist()"
            if isinstance(self.module.actions[0], list):
                keys = f"{self.names.builtin('map')}({self.names.builtin('tuple')}, {keys})"
            pairs = f"{self.names.builtin('zip')}({keys}, {found.text}.T)"
            return [f"return {self.names.builtin('dict')}({pairs})"]
        if self.type == "str" and not self.gives_indexes:
            texts, name = literal(list(self.module.labels), None, "[]"), self.locals.claim("labels")
            taken = f"{_library(self.module, 'take')}({texts}, {found.text})"
            return [f"{name}: {self.returns()} = {taken}", f"return {name}"]
        return [f"return {found.text}"]

    def looked_up(self, table: Table) -> list[str]:
        name, labels = self.table_name(), self.module.labels
        width = len(next(filter(None, table.results), ())) if self.rank else 0
        gap = math.nan if table.failure else 0

        def stored(leaf: Any) -> Any:
            if isinstance(leaf, str):
                return labels.setdefault(leaf, len(labels))
            return float(leaf) if abs(leaf) > 2**53 else leaf

        blank = [gap] * width if self.rank else gap
        results = map_leaves(stored, [blank if found is None else found for found in table.results])
        self.module.tables += ["", *_array_lines(self.module, name, results, None)]
        terms: list[str] = []
        stride = 1
        for axis in reversed(table.axes):
            terms.insert(0, self._offset(axis, stride))
            stride *= axis.size
        index = self.locals.claim("index")
        found = Code(f"{name}.take({index}, axis=0).T" if self.rank else f"{name}.take({index})")
        lines = [self._intake(), *self.lines, f"{index} = {' + '.join(terms)}"]
        if table.failure:
            found = call(
                self.helper("answered", "blocks"), found, self.shape, quoted(table.failure)
            )
        return [*lines, *self._returned(found)]

    def _offset(self, axis: Axis, stride: int) -> str:
        """What an argument adds to the index of its row in the table."""
        argument, members = axis.argument, [m for m in axis.members if m is not None]
        place = name = self.name(argument.symbol)
        if argument.domain.labels:
            members = list(range(len(members)))
        first = members[0]
        if self.codes[argument.symbol].type != "int":
            place = (
                f"{_library(self.module, 'searchsorted')}({_literal(self.module, members)}, {name})"
            )
        elif first:
            place = f"({name} {'-' if first > 0 else '+'} {abs(first)})"
        if axis.repeats is None:
            return place if stride == 1 else f"{stride} * {place}"
        strides = [stride * len(axis.members) ** k for k in reversed(range(axis.repeats))]
        return f"{place}.T @ {self.names.constant(strides, 'int', '_STRIDES')}"
