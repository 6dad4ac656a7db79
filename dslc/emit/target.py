"""What the two Python targets share in writing a module's functions."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from dslc.emit.estimator import Estimator
from dslc.emit.layout import docstring, laid_out, tidied
from dslc.emit.names import Locals, Names, Origin, python_name
from dslc.emit.printer import Code, call, indented, parameter_type, quoted
from dslc.emit.signature import DRAW, TOTAL_SLACK, Signature, described
from dslc.emit.steps import Steps, check_work
from dslc.emit.tables import Table, tabulated
from dslc.ir.nodes import Expr, Kind, Symbol
from dslc.model.program import Argument, Function, Program

RISKS, ACTIONS = "risks", "ACTIONS"


class Written(NamedTuple):
    """A function, in the parts that the template puts together."""

    name: str
    head: list[str]
    docstring: list[str]
    body: list[str]


class Module:
    """The state that all functions of one module share."""

    def __init__(self, program: Program) -> None:
        self.program, self.estimator = program, Estimator(program.tolerance, strict=True)
        own = [*[a.symbol.name for a in program.arguments], *[f.name for f in program.functions]]
        fixed = [RISKS] * (program.risks is not None) + [ACTIONS] * (program.actions is not None)
        self.spelled = {name: name for name in (*own, *fixed, DRAW) if python_name(name) == name}
        for name in own:
            spelling = python_name(name)
            while name not in self.spelled:
                if spelling not in self.spelled.values():
                    self.spelled[name] = spelling
                spelling += "_"
        self.names = Names(self.spelled.values())
        self.actions = [self.estimator.estimate(action).value for action in program.actions or ()]
        self.tables: list[str] = []
        self.measures: dict[Expr, str] = {}
        self.builders: list[list[str]] = []  # the lines of each function that builds a measure
        self.labels = {a: k for k, a in enumerate(self.actions) if isinstance(a, str)}


class FunctionWriter(ABC):
    package: str

    def __init__(self, module: Module, function: Function) -> None:
        self.module, self.function, self.names = module, function, module.names
        self.locals = Locals(module.names)
        self.signature = Signature(module.program, function.body)
        self.codes: dict[Expr, Code] = {}
        self.is_risks = function.name == RISKS and module.program.risks is function.body
        self.lines: list[str] = []  # the checks
        self.table: Table | None = None
        self.calls_kernels = False
        self.read = function.body.free | self.signature.read_by_checks
        self.rank = len(function.body.shape)
        self.type = "bool" if function.is_condition else parameter_type(function.body)
        self.type = "float" if self.is_risks else self.type

    @abstractmethod
    def parameter(self, argument: Argument) -> str:
        """Its annotation."""

    @abstractmethod
    def returns(self) -> str: ...

    @abstractmethod
    def value(self, expr: Expr) -> Code:
        """The code of a size or of a set's end. Any statements that it needs go to `lines`."""

    @abstractmethod
    def check(self, argument: Argument) -> Code:
        """Adds an argument's check to `lines`, and gives its checked value."""

    @abstractmethod
    def check_length(self, size: Argument, of: str, axis: int, words: str) -> None:
        """Adds lines that read a size from an array, and check it."""

    @abstractmethod
    def computed(self, steps: Steps) -> list[str]:
        """The whole body, checks included."""

    @abstractmethod
    def looked_up(self, table: Table) -> list[str]:
        """The same for a function that is a table."""

    @abstractmethod
    def measure(self, steps: Steps) -> list[str]:
        """The body of a function that builds a closed measure."""

    def decorators(self) -> list[str]:
        return []

    def result_in_words(self) -> str:
        return ""

    def write(self) -> Written:
        steps = self.steps(self.function.body)
        check_work(steps.work)
        self.table = tabulated(steps, self.signature, self.module.estimator)
        self.calls_kernels = steps.is_numerical and not self.table
        self._check_arguments()
        body = self.looked_up(self.table) if self.table else self.computed(self._prepared(steps))
        name = self.module.spelled[self.function.name]
        parameters = [f"{self.name(a.symbol)}: {self.parameter(a)}" for a in self.signature.passed]
        if self.signature.keywords:
            parameters.insert(len(self.signature.positional), "*")
        head = [*self.decorators(), f"def {name}({', '.join(parameters)}) -> {self.returns()}:"]
        return Written(name, laid_out(head), self._docstring(), laid_out(indented(tidied(body))))

    def _check_arguments(self) -> None:
        for argument in self.signature.in_checking_order():
            symbol, name = argument.symbol, self.name(argument.symbol)
            if length := self.signature.lengths.get(symbol):
                of = self.name(length.array.symbol)
                words = f"the {'width' if length.axis else 'length'} of {of}"
                self.check_length(argument, of, length.axis, words)
                self.codes[symbol] = Code(name, type="int")
            else:
                self.codes[symbol] = self.check(argument)
            if argument.domain.total is not None:
                slack = repr(TOTAL_SLACK) if symbol.kind is Kind.REAL else "0"
                total = self.value(argument.domain.total)
                adds_up = call(
                    self.helper("check_total"), quoted(name), self.codes[symbol], total, slack
                )
                self.lines.append(adds_up.text)

    def _prepared(self, steps: Steps) -> Steps:
        """A measure that reads no argument is built by the first call that needs it, and kept."""
        known = self.module.measures
        for expr in steps.closed_measures:
            if expr not in known:
                known[expr] = self.names.claim("_weights")
                body = type(self)(self.module, self.function).measure(self.steps(expr))
                head = f"def {known[expr]}() -> {self.helper('Measure', 'measure')}:"
                cache = self.names.of(Origin("functools", "cache"))
                self.module.builders.append([f"@{cache}", head, *laid_out(indented(tidied(body)))])
            self.codes[expr] = Code(f"{known[expr]}()")
        return (
            self.steps(steps.result.expr, steps.closed_measures) if steps.closed_measures else steps
        )

    def _docstring(self) -> list[str]:
        spelled: dict[Expr, str] = {s: self.name(s) for s in self.signature.arguments}
        lines = [f"    {spelled[a.symbol]}: {described(a, spelled)}" for a in self.signature.passed]
        arguments = "\n".join(["Args:", *lines]) if lines else ""
        function = self.function
        texts = [function.doc.strip(), function.summary.strip(), self.result_in_words(), arguments]
        return indented(docstring(texts if any(texts) else [function.name], "    "))

    def steps(self, expr: Expr, given: Sequence[Expr] = ()) -> Steps:
        sizes = [*self.signature.lengths]
        return self.module.estimator.steps(expr, self.signature.optional, sizes, given)

    def name(self, symbol: Symbol) -> str:
        return self.module.spelled[symbol.name]

    def helper(self, name: str, module: str = "arguments") -> str:
        return self.names.of(Origin(f"dslc.runtime.{self.package}.{module}", name))

    def anything(self) -> str:
        return self.names.of(Origin("typing", "Any"))

    def table_name(self, suffix: str = "") -> str:
        return self.names.claim(f"_{self.function.name.strip('_').upper()}_TABLE{suffix}")


def literal(value: Any, library: Any, brackets: str = "()") -> str:
    """Source for nested plain values. `library("inf")` names infinity."""
    if isinstance(value, list | tuple):
        items = ", ".join(literal(item, library, brackets) for item in value)
        return f"{brackets[0]}{items}{',' * (len(value) == 1 and brackets == '()')}{brackets[1]}"
    if isinstance(value, float) and not math.isfinite(value):
        return f"{'-' * (value < 0)}{library('inf' if value == value else 'nan')}"
    return quoted(value) if isinstance(value, str) else repr(value).replace("e+", "e")
