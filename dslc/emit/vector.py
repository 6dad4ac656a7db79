"""Prints NumPy on whole columns.

Both branches of an `if` are computed, and whatever fails is NaN, which comparisons and choices
pass on. A loop is one more axis in front of the batch. An array has its own axes in front of those.
Labels are numbered.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from dslc.emit.branches import with_lazy_branches
from dslc.emit.facts import may_be_zero
from dslc.emit.names import Locals, Origin
from dslc.emit.printer import (
    ATOM,
    BITS,
    COMPARISON,
    LONGEST_INLINE,
    PRODUCT,
    SUM,
    Code,
    Printer,
    call,
    common_type,
    indented,
    map_leaves,
    quoted,
    raised,
)
from dslc.emit.steps import LEAVES, Binder, Step, Steps
from dslc.ir.logic import FAILURES
from dslc.ir.nodes import Const, Expr, Kind

_IN_NUMPY = {
    "abs": "abs", "sin": "sin", "cos": "cos", "tan": "tan", "round": "rint",
    "exp": "exp", "expm1": "expm1", "log": "log", "log1p": "log1p",
}  # fmt: skip
_PADDING = {
    "sum": 0.0, "prod": 1.0, "all": 1.0, "any": 0.0, "greatest": -1e999, "argmax": -1e999,
    "log_sum_exp": -1e999,
}  # fmt: skip
_FEW_POSITIONS = 32
_REDUCERS = {"sum": "total", "prod": "product", "all": "all_of", "any": "any_of"}


def ending_in(lines: list[str], result: str) -> list[str]:
    if lines and lines[-1].startswith(f"{result} = "):
        return [*lines[:-1], f"return {lines[-1].partition(' = ')[2]}"]
    return [*lines, f"return {result}"]


class VectorPrinter(Printer):
    package = "vector"

    def __init__(
        self, steps: Steps, parameters: Mapping[Expr, Code], locals: Locals, labels: dict[str, int]
    ) -> None:
        """`labels` holds the number of each label, and gains those that it lacks."""
        steps = with_lazy_branches(steps)
        super().__init__(steps, parameters, locals)
        self.labels = labels
        self.shape_name, self.faults_name = locals.shared("shape"), locals.shared("faults")
        self.uses_faults = False
        self.lines: dict[Binder, list[str]] = defaultdict(list)
        self.lengths: dict[Step, str] = {}
        self.gatherers: dict[Binder, str] = {}
        self.gathered: dict[tuple[Step, Binder], Code] = {}
        self.uses = Counter(operand for step in steps for operand in step.operands)
        self.uses.update(
            operand
            for step in steps
            for k, operand in enumerate(step.operands)
            if self.reader(step, k) is not operand.binder or self._repeats(step, k)
        )

    @staticmethod
    def _repeats(step: Step, position: int) -> bool:
        """Whether the step's code holds that operand twice."""
        if step.op == "compare":
            return step.operands[position].fails
        return (step.op == "element" and not step.form.detail) or (
            step.op == "build" and position == 0
        )

    def body(self) -> tuple[list[str], Code]:
        result = self.walk()
        return self.lines[self.steps.top], result

    def library(self, name: str) -> str:
        return f"{self.names.of(Origin('numpy'), 'np')}.{name}"

    def faults(self) -> str:
        self.uses_faults = True
        return self.faults_name

    def shape(self, binder: Binder) -> str:
        owner = binder.owner
        if owner is None:
            return self.shape_name
        if owner.op != "build":
            return f"{self.variable(owner)}.shape"
        return f"({self.length(owner)}, *{self.shape(owner.binder)})"

    def length(self, loop: Step) -> str:
        """Rows may ask for different lengths; they all get the longest."""
        size = self.read(loop, 0)
        if loop.operands[0].op == "literal" or loop.operands[0].expr in self.steps.lowering.sizes:
            return size.text
        if loop not in self.lengths:
            found = call(self.helper("arrays", "longest"), size, self.shape(loop.binder))
            self.lengths[loop] = self.locals.claim("length")
            self.lines[self.frame(loop.binder)].append(f"{self.lengths[loop]} = {found.text}")
        return self.lengths[loop]

    def frame(self, binder: Binder) -> Binder:
        """The function that holds a binder's statements."""
        while binder.owner and binder.owner.op == "build":
            binder = binder.owner.binder
        return binder

    def reader(self, user: Step, position: int) -> Binder:
        return user.body if user.body and user.is_bound(position) else user.binder

    def read(self, user: Step, position: int) -> Code:
        return self._seen_from(user.operands[position], self.frame(self.reader(user, position)))

    def _seen_from(self, step: Step, frame: Binder) -> Code:
        shared = step.op in ("literal", "constant") or step.expr in self.steps.lowering.sizes
        if shared or frame is self.frame(step.binder):
            return self.codes[step]
        if (step, frame) not in self.gathered:
            assert frame.owner is not None
            outer = self._seen_from(step, self.frame(frame.owner.binder))
            code = call(self.gatherer(frame), outer, *[str(step.rank)] * bool(step.rank))
            plain = outer.text.isidentifier() and outer.text[0] != "_"
            name = self.locals.claim(f"{outer.text.partition('_at')[0]}_at" if plain else "v")
            self.lines[frame].append(f"{name} = {code.text}")
            self.gathered[step, frame] = Code(name, ATOM, outer.type)
        return self.gathered[step, frame]

    def gatherer(self, frame: Binder) -> str:
        if frame not in self.gatherers:
            self.gatherers[frame] = self.locals.claim("at")
        return self.gatherers[frame]

    def keep(self, step: Step, code: Code) -> Code:
        named = self.uses[step] > 1 or len(code.text) > LONGEST_INLINE
        if step.op in LEAVES or code.text.isidentifier() or not named:
            return code
        name = self.fresh(step)
        self.lines[self.frame(step.binder)].append(f"{name} = {code.text}")
        return Code(name, ATOM, code.type)

    def floats(self, codes: Sequence[Code]) -> list[Code]:
        """Conditions add as logic does, and whole numbers wrap round."""
        return [
            code
            if code.type == "float" or code.text.lstrip("-").isdigit()
            else Code(f"1.0 * {code.at(PRODUCT + 1)}", PRODUCT)
            for code in codes
        ]

    def numbers(self, step: Step, operands: Sequence[Code]) -> list[Code]:
        sizes = [max(operand.expr.bounds.magnitude().high, 1) for operand in step.operands]
        largest = 1.0
        for size in sizes:
            size = float(min(size, 1e30))
            largest = largest + size if step.op == "sum" else min(largest * size, 1e30)
        if largest > 2**53:
            return self.floats(operands)
        alone = step.op != "sum" and sum(code.type == "bool" for code in operands) < len(operands)
        return [c if c.type != "bool" or alone else self.floats([c])[0] for c in operands]

    def divisor(self, steps: Sequence[Step], code: Code) -> Code:
        risky = any(step.op != "literal" and may_be_zero(step.expr) for step in steps)
        return call(self.helper("values", "nonzero"), code) if risky else code

    def numbered(self, value: Any) -> Any:
        labels = self.labels
        return map_leaves(
            lambda x: labels.setdefault(x, len(labels)) if isinstance(x, str) else x, value
        )

    def _symbol(self, step: Step) -> Code:
        code = super()._symbol(step)
        if step.loop:
            arguments = self.length(step.loop), self.shape(step.loop.binder)
            return call(self.helper("arrays", "positions"), *arguments)
        return code

    def _literal(self, step: Step) -> Code:
        return self.number(self.numbered(step.form.detail))

    def _constant(self, step: Step) -> Code:
        type = "int" if step.expr.kind is Kind.LABEL and not step.fails else "float"
        return Code(self.names.constant(self.numbered(step.form.detail), type), ATOM, type)

    def _fail(self, step: Step) -> Code:
        error = step.form.detail
        if error.code == "tolerance-not-reached":
            return call(f"{self.faults()}.unreached")
        return call(f"{self.faults()}.require", "False", "0.0", quoted(error.message))

    def _power(self, step: Step, base: Code) -> Code:
        exponent, (base,) = step.form.detail, self.floats([base])
        if exponent == Fraction(1, 2):
            return call(self.library("sqrt"), base)
        if exponent == 2 and not step.expr.free <= self.steps.lowering.sizes:
            return raised(base, 2, "float")
        return call(self.library("float_power"), base, self.number(exponent, "float"))

    def _call(self, step: Step, *operands: Code) -> Code:
        name, numbers = step.form.detail, self.floats(operands)
        if name in ("min", "max"):
            function = self.library("minimum" if name == "min" else "maximum")
            if len(numbers) == 2:
                return call(function, *numbers)
            return call(self.helper("values", "folded"), function, *numbers)
        if name in ("floor", "ceil"):
            rounding = "rounded_down" if name == "floor" else "rounded_up"
            return call(self.helper("values", rounding), *numbers)
        if name in _IN_NUMPY:
            return call(self.library(_IN_NUMPY[name]), *numbers)
        return call(self.special(name), *numbers)

    def _compare(self, step: Step, *operands: Code) -> Code:
        code = self.comparison(step, *operands)
        risky = [c for operand, c in zip(step.operands, operands, strict=True) if operand.fails]
        return call(self.helper("values", "unless_nan"), code, *risky) if risky else code

    def _is_missing(self, step: Step, value: Code) -> Code:
        return call(self.library("isnan"), value, type="bool")

    def truth(self, code: Code) -> Code:
        if code.type == "bool":
            return code
        return Code(f"{code.at(BITS)} == 1", COMPARISON, "bool", f"{code.at(BITS)} == 0")

    def is_doubtful(self, step: Step, code: Code) -> bool:
        return step.fails and code.type == "float"

    def opposite(self, code: Code) -> Code:
        code = self.truth(code)
        if code.opposite:
            return Code(code.opposite, COMPARISON, "bool", code.text)
        return call(self.library("logical_not"), code, type="bool")

    def _not(self, step: Step, value: Code) -> Code:
        if self.is_doubtful(step, value):
            return Code(f"1.0 - {value.at(PRODUCT)}", SUM)
        return self.opposite(value)

    def _and(self, step: Step, *operands: Code) -> Code:
        if any(map(self.is_doubtful, step.operands, operands)) or len(operands) > 8:
            return call(self.helper("values", "both" if step.op == "and" else "either"), *operands)
        sign = " & " if step.op == "and" else " | "
        return Code(sign.join(self.truth(code).at(SUM) for code in operands), COMPARISON, "bool")

    _or = _and

    def _if(self, step: Step, condition: Code, a: Code, b: Code) -> Code:
        type = common_type([a, b])
        if step.rank:
            spread, shape = self.helper("arrays", "spread"), self.shape(step.binder)
            a, b = (call(spread, branch, str(step.rank), shape) for branch in (a, b))
        if self.is_doubtful(step.operands[0], condition):
            return call(self.helper("values", "select"), condition, a, b)
        if {a.text, b.text} == {"0", "1"}:
            return self.truth(condition) if a.text == "1" else self.opposite(condition)
        return call(self.library("where"), condition, a, b, type=type)

    def _on_rows(self, step: Step, condition: Code, function: Code) -> Code:
        rows = self.truth(condition) if step.form.detail else self.opposite(condition)
        return call(self.helper("blocks", "on_rows"), self.shape(step.binder), rows, function)

    def _check(self, step: Step, condition: Code) -> Code:
        return condition

    def _require(self, step: Step, condition: Code, value: Code) -> Code:
        if step.rank:
            value = call(
                self.helper("arrays", "spread"), value, str(step.rank), self.shape(step.binder)
            )
        message = quoted(step.operands[0].form.detail)
        return call(f"{self.faults()}.require", condition, value, message)

    def _attempt(self, step: Step, value: Code) -> Code:
        return value

    def _array(self, step: Step, *items: Code) -> Code:
        listed = f"[{', '.join(item.text for item in items)}]"
        own_axes = [str(step.rank - 1)] * (step.rank > 1)
        return call(self.helper("arrays", "stacked"), listed, *own_axes)

    def _build(self, step: Step, size: Code, item: Code) -> Code:
        assert step.body is not None
        own_axes = [str(step.rank - 1)] * (step.rank > 1)
        return call(self.helper("arrays", "collected"), item, self.shape(step.body), *own_axes)

    def _element(self, step: Step, source: Code, position: Code) -> Code:
        array, index = step.operands
        own_axes = [str(step.rank)] * bool(step.rank)
        if (
            step.form.detail
            and index.op == "literal"
            and array.expr.shape[0].free <= self.steps.lowering.sizes
        ):
            return Code(f"{source.at(ATOM)}[{index.form.detail - 1}]", ATOM, source.type)
        loop = index.loop
        if (
            loop
            and array.binder.level < index.binder.level
            and loop.form.operands[0] is array.expr.shape[0]
        ) and (array.op in LEAVES or isinstance(loop.form.operands[0], Const)):
            along = self.helper("arrays", "along")
            return call(along, source, self.shape(loop.binder), *own_axes, type=source.type)
        found = call(self.helper("arrays", "item_at"), source, position, *own_axes)
        if step.form.detail and not index.fails:
            return found
        message = quoted(FAILURES["index-out-of-range"])
        inside = call(self.helper("arrays", "is_position"), position, source)
        return call(f"{self.faults()}.require", inside, found, message)

    def _reduce(self, step: Step, source: Code, size: Code | None = None) -> Code:
        name, slack = step.form.detail
        arguments: list[Code | str] = [repr(slack)] if name == "choose" else []
        if size is not None:
            padding = self.number(_PADDING.get(name, 1e999))
            source = call(self.helper("arrays", "padded"), source, size, padding)
            arguments += [size] * (name == "median")
        found = call(self.helper("arrays", _REDUCERS.get(name, name)), source, *arguments)
        if size is not None and name in ("argmin", "argmax", "choose"):
            return call(self.library("where"), f"{size.at(BITS)} > 0", found, self.library("nan"))
        return found

    def _function(self, step: Step, *values: Code) -> Code:
        assert step.body is not None
        name = self.locals.claim("f" if step.op == "function" else "edges")
        anything = self.names.of(Origin("typing", "Any"))
        parameters = f"{self.variable(step)}: {anything}, {self.gatherer(step.body)}: {anything}"
        result = ", ".join(value.text for value in self.floats(values))
        lines = ending_in(self.lines[step.body], result if step.op == "function" else f"[{result}]")
        width = max(
            (s.binder.width for s in self.steps if self.frame(s.binder) is step.body), default=1
        )
        if width > _FEW_POSITIONS:
            expect = self.helper("arrays", "expect_loops")
            lines.insert(0, call(expect, self.gatherer(step.body), str(int(width))).text)
        header = f"def {name}({parameters}) -> {anything}:"
        self.lines[self.frame(step.binder)] += ["", header, *indented(lines), ""]
        return self.with_phases(step, Code(name))

    _edges = _function

    def _measure(self, step: Step, *operands: Code) -> Code:
        shape = self.shape(step.binder) if step.expr.free else "()"
        marks, rank = operands[3], step.operands[3].rank
        listed = "()"
        if step.operands[3].expr.shape[0] is not Const(0):
            listed = f"[{call(self.helper('arrays', 'spread'), marks, str(rank), shape).text}]"
        edges = operands[4] if len(operands) > 4 else "None"
        return self.kernel(step, "measure", shape, *operands[:3], listed, edges, *self.accuracy)

    def _average(self, step: Step, of: Code, *functions: Code) -> Code:
        return self.average(step, of, self.shape(step.binder), *functions)

    def _measure_quantile(self, step: Step, of: Code, q: Code) -> Code:
        return self.method(step, of, "quantile", q)

    def _root(self, step: Step, *operands: Code) -> Code:
        module = "roots" if step.op == "root" else "minima"
        return self.kernel(
            step, module, self.shape(step.binder), *self.search_arguments(step, operands)
        )

    _minimize = _root
