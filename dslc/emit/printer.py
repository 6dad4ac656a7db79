"""What the scalar and the vector printer share: the walk over the steps, and arithmetic."""

from __future__ import annotations

import json
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from dslc.emit.names import Locals, Origin, runtime_function
from dslc.emit.steps import Step, Steps
from dslc.ir.nodes import Expr, Kind
from dslc.ir.numerics import kernel_tolerance

# Python's precedence, loosest first.
CHOICE, OR, AND, NOT, COMPARISON, BITS, SUM, PRODUCT, UNARY, POWER, ATOM = range(11)

LONGEST_INLINE = 64  # characters; longer expressions get a name
_LONGEST_CHAIN = 24  # operands of `+` or `*`, which Python's compiler takes by recursion
_MIRRORED = {"<": ">", "<=": ">=", "==": "=="}
_OPPOSITE = {"<": ">=", "<=": ">", "==": "!=", ">": "<=", ">=": "<", "!=": "=="}
_WISHES = {
    "compare": "holds", "and": "holds", "or": "holds", "not": "holds", "build": "items",
    "array": "items", "measure": "weights", "log_mass": "log_mass", "average": "mean",
    "root": "root", "minimize": "best", "measure_quantile": "quantile", "element": "item",
    "part": "weights", "recall": "weights", "remembered": "weights_at",
    "choose": "best", "sum": "total",
}  # fmt: skip


class Code(NamedTuple):
    text: str
    level: int = ATOM
    type: str = "float"  # of a scalar or an element: bool, int, float or str
    opposite: str | None = None  # a comparison's negation

    def at(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


def quoted(text: str) -> str:
    printable = json.dumps(text, ensure_ascii=False)
    return printable if printable.isprintable() else ascii(text)


def call(function: str, *arguments: Code | str, type: str = "float") -> Code:
    texts = [argument if isinstance(argument, str) else argument.text for argument in arguments]
    return Code(f"{function}({', '.join(texts)})", ATOM, type)


def raised(base: Code, exponent: int, type: str) -> Code:
    sign = "**" if re.fullmatch(r"[\w.]+", base.text) else " ** "
    return Code(f"{base.at(ATOM)}{sign}{exponent}", POWER, type)


def indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" if line else line for line in lines]


def common_type(codes: Sequence[Code]) -> str:
    return max(
        (code.type for code in codes), key=("bool", "int", "float", "str").index, default="int"
    )


class Printer(ABC):
    """Prints the body of one function. A subclass has a method `_OP` for each form's operation."""

    package: str

    def __init__(self, steps: Steps, parameters: Mapping[Expr, Code], locals: Locals) -> None:
        self.steps, self.parameters, self.names = steps, parameters, locals.names
        self.locals = locals
        self.codes: dict[Step, Code] = {}
        self.variables: dict[Step, str] = {}
        self.tolerance = repr(float(f"{kernel_tolerance(steps.lowering.tolerance):.6g}"))
        self.accuracy = [self.tolerance, *[repr(steps.lowering.tolerance)] * steps.lowering.strict]

    def walk(self) -> Code:
        for step in self.steps:
            operands = [self.read(step, k) for k in range(len(step.operands))]
            self.codes[step] = self.keep(step, getattr(self, f"_{step.op}")(step, *operands))
        return self.codes[self.steps.result]

    @abstractmethod
    def read(self, user: Step, position: int) -> Code:
        """An operand, as the step that uses it sees it."""

    @abstractmethod
    def keep(self, step: Step, code: Code) -> Code:
        """Gives the step a name, if it needs one."""

    @abstractmethod
    def library(self, name: str) -> str:
        """`inf`, `nan`, `sqrt` and their like."""

    @abstractmethod
    def numbers(self, step: Step, operands: Sequence[Code]) -> list[Code]:
        """The operands in a form that is fit for arithmetic."""

    @abstractmethod
    def divisor(self, steps: Sequence[Step], code: Code) -> Code: ...

    def helper(self, module: str, name: str) -> str:
        return self.names.of(Origin(f"dslc.runtime.{self.package}.{module}", name))

    def special(self, name: str) -> str:
        return self.names.of(runtime_function(self.package, name))

    def fresh(self, step: Step) -> str:
        op = step.form.detail[0] if step.op == "reduce" else step.op
        return self.locals.claim(_WISHES.get(op, "v") if step.op != "sum" else "v")

    def variable(self, owner: Step) -> str:
        if owner not in self.variables:
            self.variables[owner] = self.locals.claim("i" if owner.op == "build" else "t")
        return self.variables[owner]

    def number(self, value: float, type: str | None = None) -> Code:
        if type == "float" or (type is None and isinstance(value, float)):
            value, type = float(value), "float"
        text = repr(abs(value)).replace("e+", "e") if math.isfinite(value) else None
        text = text or self.library("inf" if value == value else "nan")
        type = type or "int"
        return Code(f"-{text}", UNARY, type) if value < 0 else Code(text, ATOM, type)

    def _symbol(self, step: Step) -> Code:
        if step.binder.owner is None:
            return self.parameters[step.expr]
        return Code(self.variable(step.binder.owner), ATOM, "int" if step.loop else "float")

    def _sum(self, step: Step, *operands: Code) -> Code:
        terms, negative = self.numbers(step, operands), step.form.detail
        type = _arithmetic_type(terms)
        if len(terms) > _LONGEST_CHAIN:
            signed = [
                f"-{t.at(UNARY)}" if n else t.text for t, n in zip(terms, negative, strict=True)
            ]
            return call(self.names.builtin("sum"), f"[{', '.join(signed)}]", type=type)
        has_flag = any(factor.expr.is_condition for factor in step.operands[0].operands)
        level = UNARY if has_flag else PRODUCT  # NumPy cannot negate a bool
        text = f"-{terms[0].at(level)}" if negative[0] else terms[0].at(SUM)
        for term, minus in zip(terms[1:], negative[1:], strict=True):
            if term.level == UNARY and term.text.startswith("-"):
                term, minus = term._replace(text=term.text[1:]), not minus
            text += f" {'-' if minus else '+'} {term.at(PRODUCT)}"
        return Code(text, PRODUCT if negative == (True,) else SUM, type)

    def _product(self, step: Step, *operands: Code) -> Code:
        factors, count = self.numbers(step, operands), step.form.detail
        top = self._multiplied(factors[:count])
        if count == len(factors):
            return top
        bottom = self.divisor(step.operands[count:], self._multiplied(factors[count:]))
        return Code(f"{top.at(PRODUCT)} / {bottom.at(UNARY)}", PRODUCT)

    def _multiplied(self, factors: Sequence[Code]) -> Code:
        if len(factors) == 1:
            return factors[0]
        type = _arithmetic_type(factors)
        if len(factors) > _LONGEST_CHAIN:
            listed = f"[{', '.join(factor.text for factor in factors)}]"
            return call(f"{self.names.of(Origin('math'))}.prod", listed, type=type)
        texts = [factors[0].at(PRODUCT), *[factor.at(UNARY) for factor in factors[1:]]]
        return Code(" * ".join(texts), PRODUCT, type)

    def comparison(self, step: Step, left: Code, right: Code) -> Code:
        sign = step.form.detail
        if step.operands[0].op == "literal":
            left, right, sign = right, left, _MIRRORED[sign]
        text, opposite = (f"{left.at(BITS)} {s} {right.at(BITS)}" for s in (sign, _OPPOSITE[sign]))
        return Code(text, COMPARISON, "bool", opposite)

    def kernel(self, step: Step, module: str, *arguments: Code | str) -> Code:
        detail = step.form.detail
        name = "integer_" * detail.integer + step.op
        if detail.with_error:
            name += "_with_error"
        return call(self.helper(module, name), *arguments)

    def search_arguments(self, step: Step, operands: Sequence[Code]) -> list[Code | str]:
        """Those of `root` or `minimize`, in the runtime's order."""
        function, *numbers = operands[:5]
        if step.op == "root":
            return [function, *numbers]
        return [function, operands[5] if len(operands) > 5 else "None", *numbers, self.tolerance]

    def method(self, step: Step, of: Code, name: str, *arguments: Code | str) -> Code:
        suffix = "_with_error" * step.form.detail.with_error
        return call(f"{of.at(ATOM)}.{name}{suffix}", *arguments)

    def average(self, step: Step, of: Code, *arguments: Code | str) -> Code:
        unbounded = not step.operands[1].operands[0].expr.bounds.finite
        return self.method(step, of, "average", *arguments, *["may_be_infinite=True"] * unbounded)

    def with_phases(self, step: Step, edges: Code) -> Code:
        if not step.form.detail:
            return edges
        recurring = self.names.of(Origin("dslc.runtime.common.phases", "Recurring"))
        return call(recurring, edges, str(step.form.detail))

    def _log_mass(self, step: Step, of: Code) -> Code:
        return Code(f"{of.at(ATOM)}.log_mass")


def _arithmetic_type(operands: Sequence[Code]) -> str:
    return "float" if common_type(operands) == "float" else "int"


def leaves(value: Any) -> list[Any]:
    """The elements of a nested list."""
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list) else [value]


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    return (
        [map_leaves(change, item) for item in value] if isinstance(value, list) else change(value)
    )


def parameter_type(symbol: Expr) -> str:
    return {Kind.LABEL: "str", Kind.INTEGER: "int"}.get(symbol.kind, "float")
