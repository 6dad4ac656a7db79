"""Functions of the `python` target: one call, one decision, and only the standard library."""

from __future__ import annotations

from typing import Any

from dslc.emit.blocks import lines_of
from dslc.emit.layout import filled, laid_out
from dslc.emit.names import Origin
from dslc.emit.printer import ATOM, BITS, Code, call, indented, leaves, parameter_type, quoted
from dslc.emit.scalar import ScalarPrinter, annotation
from dslc.emit.signature import TOTAL_SLACK, Limits, limits_of
from dslc.emit.steps import Steps
from dslc.emit.tables import Axis, Table
from dslc.emit.target import ACTIONS, FunctionWriter, Module, literal
from dslc.ir.nodes import INF, NEG_INF, Const, Expr, Kind
from dslc.model.program import Argument

_CHECKS = {
    "count": "count",
    "real": "real",
    "grid": "on_grid",
    "number": "member",
    "label": "member",
}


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
        return text + " | None" * (argument.optional and bool(argument.symbol.shape))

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

    def checks(self) -> list[str]:
        self._lines: list[str] = []
        for argument in self.signature.in_checking_order():
            if argument.symbol in self.signature.lengths:
                self._check_length(argument)
            else:
                self._check(argument)
        return self._lines

    def _value(self, expr: Expr) -> Code:
        printer = ScalarPrinter(self.steps(expr), self.codes, self.locals)
        code = printer.walk()
        self._lines += lines_of(printer.statements[printer.placement.top])
        return code

    def _limit_texts(self, limits: Limits) -> list[str]:
        codes = [self._value(value) for value in limits.values]
        if limits.check in ("number", "label"):
            if any(code.type == "float" for code in codes):
                codes = [Code(f"{c.text}.0") if c.text.lstrip("-").isdigit() else c for c in codes]
            return [f"({', '.join(code.text for code in codes)}{',' * (len(codes) == 1)})"]
        texts = [
            # `each` tells a limit for each element by its being a list.
            call(self.names.builtin("list"), code).text
            if value.shape and code.text[0] != "["
            else code.text
            for value, code in zip(limits.values, codes, strict=True)
        ]
        if limits.check == "real" and limits.ends != "[]" and set(limits.values) != {NEG_INF, INF}:
            texts.append(quoted(limits.ends))
        return texts + [str(limits.scale)] * bool(limits.scale)

    def _check_length(self, size: Argument) -> None:
        array, axis = self.signature.lengths[size.symbol]
        name, of = self.name(size.symbol), self.name(array.symbol)
        length = self.helper("length")
        found, words = call(length, quoted(of), of), f"the length of {of}"
        for _ in range(axis):
            first = call(length, quoted(f"{of}[0]"), f"{of}[0]").text
            least = max(size.domain.bounds.low, 0)
            found, words = Code(f"{first} if {found.text} else {least}"), f"the width of {of}"
        limits = limits_of(size.domain)
        checked = call(
            self.helper(_CHECKS[limits.check]), quoted(words), found, *self._limit_texts(limits)
        )
        if limits.check != "count":
            checked = call(self.names.builtin("int"), checked)
        self._lines.append(f"{name} = {checked.text}")
        self.codes[size.symbol] = Code(name, ATOM, "int")

    def _check(self, argument: Argument) -> None:
        symbol, limits = argument.symbol, limits_of(argument.domain)
        name, type = self.name(symbol), parameter_type(symbol)
        texts, check = self._limit_texts(limits), self.helper(_CHECKS[limits.check])
        target, value = name, name
        if argument.optional or (limits.check == "grid" and type == "int"):
            target, type = (
                self.locals.claim(f"{name.lstrip('_')}_seen"),
                "str" if type == "str" else "float",
            )
        sizes = [self._value(size) for size in symbol.shape]
        sizes = [s if s.type == "int" else call(self.names.builtin("int"), s) for s in sizes]
        if argument.optional:
            missing = '""' if type == "str" else _literal(self.module, float("nan"))
            check = call(self.helper("or_missing"), check, missing).text
            if sizes:
                nothing = "None"
                for size in reversed(sizes):
                    nothing = f"[{nothing}] * {size.at(ATOM)}"
                value = f"{nothing} if {name} is None else {name}"
        for _ in sizes[1:]:
            check = call(self.helper("rows_of"), check).text
        if sizes:
            checked = call(self.helper("each"), check, quoted(name), value, *sizes, *texts)
        else:
            checked = call(check, quoted(name), value, *texts)
        declared = target
        if target != name and (argument.optional or sizes):
            declared += ": " + annotation(self.names, type, len(sizes))
        unusual = None if sizes or target != name else self._unusual(name, limits, texts)
        line = f"{declared} = {checked.text}"
        if target != name and not self._is_read(argument):
            line = checked.text
        self._lines += [f"if {unusual}:", f"    {line}"] if unusual else [line]
        self.codes[symbol] = Code(target, ATOM, type)
        if argument.domain.total is not None:
            slack = repr(TOTAL_SLACK) if symbol.kind is Kind.REAL else "0"
            total = self._value(argument.domain.total)
            self._lines.append(
                call(self.helper("check_total"), quoted(name), target, total, slack).text
            )

    def _is_read(self, argument: Argument) -> bool:
        needed = any(argument.symbol in self.signature.needs(a) for a in self.signature.passed)
        in_body = argument.symbol in self.function.body.free and not self.is_tabulated
        return needed or in_body or argument.domain.total is not None

    def _unusual(self, name: str, limits: Limits, texts: list[str]) -> str | None:
        """A quick test that lets the usual valid argument skip its check."""
        if limits.check == "grid":
            return None
        type = self.names.builtin("type")
        if limits.check in ("number", "label"):
            usual = "str" if limits.check == "label" else parameter_type(self._symbol_named(name))
            return f"{type}({name}) is not {self.names.builtin(usual)} or {name} not in {texts[0]}"
        low, high = (
            self._value(v).at(BITS) if isinstance(v, Const) or not v.args else None
            for v in limits.values
        )
        if low is None or high is None:
            return None
        signs = ["<=" if end in "[]" else "<" for end in limits.ends]
        usual = self.names.builtin("int" if limits.check == "count" else "float")
        if limits.check == "count":  # beyond the range of a float, the check refuses
            low = "-1e300" if limits.values[0] is NEG_INF else low
            high = "1e300" if limits.values[1] is INF else high
        return f"{type}({name}) is not {usual} or not {low} {signs[0]} {name} {signs[1]} {high}"

    def _symbol_named(self, name: str) -> Expr:
        return next(symbol for symbol in self.signature.arguments if self.name(symbol) == name)

    def computed(self, steps: Steps) -> list[str]:
        printer = ScalarPrinter(steps, self.codes, self.locals)
        return printer.body(self.type, self._by_action if self.is_risks else str)

    def measure(self, steps: Steps) -> list[str]:
        return ScalarPrinter(steps, {}, self.locals).body(None)

    def _by_action(self, risks: str) -> str:
        return f"{self.names.builtin('dict')}({self.names.builtin('zip')}({ACTIONS}, {risks}))"

    def looked_up(self, table: Table, checks: list[str]) -> list[str]:
        name = self._define(table)
        tuple_ = self.names.builtin("tuple")
        keys = [self.name(axis.argument.symbol) for axis in table.axes]
        keys = [
            k if a.repeats is None else f"{tuple_}({k})"
            for k, a in zip(keys, table.axes, strict=True)
        ]
        key = ", ".join(keys)

        def returned(found: str) -> str:
            as_list = (
                f"{self.names.builtin('list')}({found})"
                if self.rank and not self.is_risks
                else found
            )
            return f"return {self._by_action(found) if self.is_risks else as_list}"

        quick: list[str] = []
        if len(table.axes) == len(self.signature.passed):
            errors = f"({self.names.builtin('KeyError')}, {self.names.builtin('TypeError')})"
            quick = ["try:", *indented([returned(f"{name}[{key}]")]), f"except {errors}:"]
            quick += ["    pass  # the checks say what is wrong, or put an unusual value right"]
        for axis in table.axes:
            checks += self._as_key(axis)
        if table.failure is not None:
            whole_key = key if len(keys) == 1 else f"({key})"
            error = call(self.names.builtin("ValueError"), quoted(table.failure))
            checks += [f"if {whole_key} not in {name}:", f"    raise {error.text}"]
        return [*quick, *checks, returned(f"{name}[{key}]")]

    def _as_key(self, axis: Axis) -> list[str]:
        """An array that is missing as a whole has each element missing."""
        name = self.name(axis.argument.symbol)
        if axis.argument.optional and axis.repeats is not None:
            return [f"if {name} is None:", f"    {name} = [None] * {axis.repeats}"]
        return []

    def _define(self, table: Table) -> str:
        name, values = self.table_name(), self.table_name("_VALUES")
        convert = {"bool": bool, "float": float}.get(self.type, lambda value: value)

        def typed(value: Any) -> Any:
            return (
                [*map(typed, value)]
                if isinstance(value, list)
                else value
                if value is None
                else convert(value)
            )

        texts = [_literal(self.module, typed(result)) for result in table.results]
        axes = [self._members(axis) for axis in table.axes]
        keys = axes[0] if len(axes) == 1 else call(self._product(), *axes).text
        result = annotation(self.names, self.type, self.rank)
        anything = self.names.of(Origin("typing", "Any"))
        pairs = f"{self.names.builtin('zip')}({keys}, {values})"
        made = f"{self.names.builtin('dict')}({pairs})"
        if None in table.results:
            made = f"{{key: value for key, value in {pairs} if value is not None}}"
        declared = f"{name}: {self.names.builtin('dict')}[{anything}, {result}] = {made}"
        self.module.tables += [
            "",
            *filled(f"{values}: {anything} = (", texts, ")"),
            *laid_out([declared]),
        ]
        return name

    def _members(self, axis: Axis) -> str:
        first, count = axis.members[0], len(axis.members)
        text = _literal(self.module, axis.members)
        if type(first) is int and count > 2 and axis.members == list(range(first, first + count)):
            text = f"{self.names.builtin('range')}({f'{first}, ' * bool(first)}{first + count})"
        return text if axis.repeats is None else f"{self._product()}({text}, repeat={axis.repeats})"

    def _product(self) -> str:
        return self.names.of(Origin("itertools", "product"))
