"""Functions of the `python` target: one call, one decision, and only the standard library."""

from __future__ import annotations

import math
from typing import Any

from dslc.emit.blocks import lines_of
from dslc.emit.layout import filled, laid_out
from dslc.emit.names import Origin
from dslc.emit.printer import ATOM, Code, call, leaves, map_leaves, parameter_type, quoted
from dslc.emit.scalar import ScalarPrinter, annotation
from dslc.emit.signature import Limits, limits_of
from dslc.emit.steps import Steps
from dslc.emit.tables import Axis, Table
from dslc.emit.target import ACTIONS, FunctionWriter, Module, literal
from dslc.ir.nodes import INF, NEG_INF, Expr
from dslc.model.program import Argument

_CHECKS = {"grid": "on_grid", "number": "member", "label": "member"}
_LARGEST_COUNT = "1e300"


def constants(module: Module) -> tuple[list[str], list[str]]:
    """The lines of the module's public constants, and of its private ones."""

    def lines(head: str, value: Any) -> list[str]:
        return filled(f"{head} = (", [_literal(module, item) for item in value], ")")

    public = lines(ACTIONS, module.actions) if module.program.actions is not None else []
    found = module.names.constants.values()
    return public, [line for name, value, type in found for line in lines(f"{name}: {type}", value)]


def _literal(module: Module, value: Any) -> str:
    return literal(value, lambda name: f"{module.names.of(Origin('math'))}.{name}")


class PythonWriter(FunctionWriter):
    package = "scalar"

    def parameter(self, argument: Argument) -> str:
        text = self.names.builtin(parameter_type(argument.symbol)) + " | None" * argument.optional
        for _ in argument.symbol.shape:
            text = f"{self.names.of(Origin('collections.abc', 'Sequence'))}[{text}]"
        return text + " | None" * self._may_be_absent(argument)

    def _may_be_absent(self, argument: Argument) -> bool:
        """An optional array may be None as a whole, unless its length is needed."""
        gives_length = any(length.array is argument for length in self.signature.lengths.values())
        return argument.optional and bool(argument.symbol.shape) and not gives_length

    def returns(self) -> str:
        text = self.names.builtin(self.type)
        if self.is_risks:
            return f"{self.names.builtin('dict')}[{self._action_type()}, {text}]"
        for _ in range(self.rank):
            text = f"{self.names.builtin('list')}[{text}]"
        return text

    def _action_type(self) -> str:
        types = {type(leaf) for leaf in leaves(self.module.actions)}
        text = self.names.builtin("str" if str in types else "float" if float in types else "int")
        is_array = isinstance(self.module.actions[0], list)
        return f"{self.names.builtin('tuple')}[{text}, ...]" if is_array else text

    def builtin(self, name: str, *arguments: Code | str) -> Code:
        return call(self.names.builtin(name), *arguments, type=name)

    def value(self, expr: Expr) -> Code:
        printer = ScalarPrinter(self.steps(expr), self.codes, self.locals)
        code = printer.walk()
        self.lines += lines_of(printer.statements[printer.placement.top])
        return code

    def _limit_texts(self, limits: Limits) -> list[str]:
        if limits.check in ("number", "label"):
            texts = [self.value(value).text for value in limits.values]
            if not all(text.lstrip("-").isdigit() for text in texts):
                texts = [text + ".0" * text.lstrip("-").isdigit() for text in texts]
            return [f"({', '.join(texts)}{',' * (len(texts) == 1)})"]
        texts = []
        for value in limits.values:
            text = self.value(value).text
            # `each` tells that a limit differs between elements by its being a list.
            texts.append(
                self.builtin("list", text).text if value.shape and text[0] != "[" else text
            )
        if limits.check == "real" and limits.ends != "[]" and limits.values != (NEG_INF, INF):
            texts.append(quoted(limits.ends))
        return texts + [str(limits.scale)] * bool(limits.scale)

    def _checker(self, limits: Limits) -> str:
        return self.helper(_CHECKS.get(limits.check, limits.check))

    def check_length(self, size: Argument, of: str, axis: int, words: str) -> None:
        found = call(self.helper("length"), quoted(of), of).text
        if axis:
            first = call(self.helper("length"), quoted(f"{of}[0]"), f"{of}[0]").text
            found = f"{first} if {found} else {max(size.domain.bounds.low, 0)}"
        limits = limits_of(size.domain)
        checked = call(self._checker(limits), quoted(words), found, *self._limit_texts(limits))
        checked = self.builtin("int", checked) if limits.check == "grid" else checked
        self.lines.append(f"{self.name(size.symbol)} = {checked.text}")

    def check(self, argument: Argument) -> Code:
        symbol, limits = argument.symbol, limits_of(argument.domain)
        name, type = self.name(symbol), parameter_type(symbol)
        texts = self._limit_texts(limits)
        checked = self._checked(argument, self._checker(limits), texts)
        if not argument.optional and (limits.check, type) != ("grid", "int"):
            unusual = None if symbol.shape else self._unusual(name, type, limits, texts)
            line = f"{name} = {checked}"
            self.lines += [f"if {unusual}:", f"    {line}"] if unusual else [line]
            return Code(name, ATOM, type)
        # The checked value has another type than the parameter, so it needs another name.
        code = Code(
            self.locals.claim(f"{name.lstrip('_')}_seen"), ATOM, type.replace("int", "float")
        )
        if symbol not in self.read:
            self.lines.append(checked)
        elif self.table:
            self.lines.append(f"{code.text}: {self.anything()} = {checked}")
        else:
            declared = annotation(self.names, code.type, len(symbol.shape))
            self.lines.append(f"{code.text}: {declared} = {checked}")
        return code

    def _checked(self, argument: Argument, checker: str, limits: list[str]) -> str:
        name = value = self.name(argument.symbol)
        sizes = [self.value(size) for size in argument.symbol.shape]
        sizes = [size if size.type == "int" else self.builtin("int", size) for size in sizes]
        if argument.optional:
            missing = None if self.table else "" if argument.domain.labels else math.nan
            checker = call(self.helper("or_missing"), checker, _literal(self.module, missing)).text
        if self._may_be_absent(argument):
            nothing = "None"
            for size in reversed(sizes):
                nothing = f"[{nothing}] * {size.at(ATOM)}"
            value = f"{nothing} if {name} is None else {name}"
        for _ in sizes[1:]:
            checker = call(self.helper("rows_of"), checker).text
        if sizes:
            return call(self.helper("each"), checker, quoted(name), value, *sizes, *limits).text
        return call(checker, quoted(name), value, *limits).text

    def _unusual(self, name: str, type: str, limits: Limits, texts: list[str]) -> str | None:
        """A quick test that lets the usual valid argument skip its check."""
        other_type = f"{self.builtin('type', name).text} is not {self.names.builtin(type)}"
        if limits.check in ("number", "label"):
            return f"{other_type} or {name} not in {texts[0]}"
        if limits.check == "grid" or any(end.args for end in limits.values):
            return None
        low, high = texts[:2]
        if limits.check == "count":
            low = f"-{_LARGEST_COUNT}" if limits.values[0] is NEG_INF else low
            high = _LARGEST_COUNT if limits.values[1] is INF else high
        above, below = ("<=" if end in "[]" else "<" for end in limits.ends)
        return f"{other_type} or not {low} {above} {name} {below} {high}"

    def computed(self, steps: Steps) -> list[str]:
        printer = ScalarPrinter(steps, self.codes, self.locals)
        return [*self.lines, *printer.body(self.type, self._by_action if self.is_risks else str)]

    def measure(self, steps: Steps) -> list[str]:
        return ScalarPrinter(steps, {}, self.locals).body(None)

    def _by_action(self, risks: str) -> str:
        return self.builtin("dict", self.builtin("zip", ACTIONS, risks)).text

    def looked_up(self, table: Table) -> list[str]:
        name = self._define(table)

        def key(values: list[str]) -> str:
            pairs = zip(values, table.axes, strict=True)
            return ", ".join(
                self.builtin("tuple", v).text if a.repeats is not None else v for v, a in pairs
            )

        def returned(values: list[str]) -> str:
            found = f"{name}[{key(values)}]"
            if self.is_risks:
                return f"return {self._by_action(found)}"
            return f"return {self.builtin('list', found).text if self.rank else found}"

        symbols = [axis.argument.symbol for axis in table.axes]
        checked = [self.codes[symbol].text for symbol in symbols]
        lines = self.lines
        passed = self.signature.passed
        if symbols == [a.symbol for a in passed] and not any(map(self._may_be_absent, passed)):
            lines[:0] = [
                "try:",
                f"    {returned([self.name(symbol) for symbol in symbols])}",
                f"except ({self.names.builtin('KeyError')}, {self.names.builtin('TypeError')}):",
                "    pass  # the checks say what is wrong, or put an unusual value right",
            ]
        if table.failure is not None:
            lines.append(
                f"if {key(checked) if len(checked) == 1 else f'({key(checked)})'} not in {name}:"
            )
            lines.append(f"    raise {self.builtin('ValueError', quoted(table.failure)).text}")
        return [*lines, returned(checked)]

    def _define(self, table: Table) -> str:
        name, values = self.table_name(), self.table_name("_VALUES")
        convert = {"bool": bool, "float": float}.get(self.type, lambda value: value)
        results = map_leaves(lambda leaf: None if leaf is None else convert(leaf), table.results)
        axes = [self._members(axis) for axis in table.axes]
        keys = axes[0] if len(axes) == 1 else call(self._product(), *axes).text
        pairs = self.builtin("zip", keys, values).text
        if None in results:
            made = f"{{key: value for key, value in {pairs} if value is not None}}"
        else:
            made = self.builtin("dict", pairs).text
        result = annotation(self.names, self.type, self.rank)
        texts = [_literal(self.module, result) for result in results]
        declared = f"{name}: {self.names.builtin('dict')}[{self.anything()}, {result}] = {made}"
        self.module.tables += ["", *filled(f"{values}: {self.anything()} = (", texts, ")")]
        self.module.tables += laid_out([declared])
        return name

    def _members(self, axis: Axis) -> str:
        first, count = axis.members[0], len(axis.members)
        text = _literal(self.module, axis.members)
        if type(first) is int and count > 2 and axis.members == list(range(first, first + count)):
            text = self.builtin("range", *[str(first)] * bool(first), str(first + count)).text
        return text if axis.repeats is None else f"{self._product()}({text}, repeat={axis.repeats})"

    def _product(self) -> str:
        return self.names.of(Origin("itertools", "product"))
