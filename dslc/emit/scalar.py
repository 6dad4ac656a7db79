"""Prints Python on single values, with the standard library only."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from dslc.emit.blocks import (
    Assignment,
    Block,
    Branching,
    Statement,
    as_expression,
    assigning,
    delivering,
    has_functions,
    negated,
    returning,
)
from dslc.emit.names import Locals, Names, Origin
from dslc.emit.placement import Placement, Scope
from dslc.emit.printer import (
    AND,
    ATOM,
    CHOICE,
    COMPARISON,
    LONGEST_INLINE,
    NOT,
    OR,
    PRODUCT,
    SUM,
    UNARY,
    Code,
    Printer,
    call,
    common_type,
    indented,
    leaves,
    map_leaves,
    quoted,
    raised,
)
from dslc.emit.sharing import with_shared_measures
from dslc.emit.steps import LEAVES, Step, Steps
from dslc.ir.nodes import Expr, Kind

_DEEPEST_LOOP = 10  # Python allows 20 `for` statements inside each other
_LONGEST_CHOICE = 96  # characters of a conditional expression
_MEASURES_KEPT = 2048  # by one function, during one call
_MEASURE = Origin("dslc.runtime.scalar.measure", "Measure")
_IN_MATH = frozenset({"sin", "cos", "tan"})
_ROUNDINGS = {"floor": "rounded_down", "ceil": "rounded_up", "round": "rounded"}
_KEEP_NAN = frozenset({"exp", "expm1", "log", "log1p", "logistic", "softplus", "abs", *_IN_MATH})


def annotation(names: Names, type: str, rank: int = 0) -> str:
    text = names.of(_MEASURE) if type == _MEASURE.name else names.builtin(type)
    for _ in range(rank):
        text = f"{names.of(Origin('collections.abc', 'Sequence'))}[{text}]"
    return text


class ScalarPrinter(Printer):
    package = "scalar"

    def __init__(self, steps: Steps, parameters: Mapping[Expr, Code], locals: Locals) -> None:
        steps = with_shared_measures(steps)
        super().__init__(steps, parameters, locals)
        self.placement = Placement(steps)
        self.statements: dict[Scope | None, list[Statement]] = defaultdict(list)
        self.noted: str | None = None  # the name of what remembers a ValueError under a kernel

    def body(self, result_type: str | None, wrap: Callable[[str], str] = str) -> list[str]:
        """The function's lines. With a type, they return a defined value of exactly that type."""
        block = Block(self.statements[self.placement.top], self.walk())
        rank = self.steps.result.rank
        if result_type is None:
            lines = returning(block)
        else:
            lines = returning(block, lambda code: wrap(self._converted(code, result_type, rank)))
        if self.noted:
            return [
                f"with {self.helper('values', 'Refusals')}() as {self.noted}:",
                *indented(lines),
            ]
        return lines

    def _refusal(self, message: str, scopes: Sequence[Scope | None]) -> Code:
        error = call(self.names.builtin("ValueError"), quoted(message))
        if all(scope is self.placement.top for scope in scopes) or not self.steps.is_numerical:
            return error
        self.noted = self.noted or self.locals.claim("noted")
        return call(self.noted, error)

    def _converted(self, code: Code, type: str, rank: int) -> str:
        if rank:
            item = self.locals.claim("item")
            inner = self._converted(Code(item, ATOM, code.type), type, rank - 1)
            if inner != item:
                return f"[{inner} for {item} in {code.at(OR)}]"
            return code.text if code.text[0] == "[" else call(self.names.builtin("list"), code).text
        if self.steps.result.nan and not re.fullmatch(r'[\d.]+|"[^"]+"', code.text):
            code = self._present(code)
        if code.type == type:
            return code.text
        if type == "int" and code.type == "float":
            return call(self.helper("values", "whole"), code).text
        if code.text.lstrip("-").isdigit():
            return {"float": f"{code.text}.0", "bool": str(code.text != "0")}[type]
        return call(self.names.builtin(type), code).text

    def library(self, name: str) -> str:
        return f"{self.names.of(Origin('math'))}.{name}"

    def numbers(self, step: Step, operands: Sequence[Code]) -> list[Code]:
        return list(operands)

    def divisor(self, steps: Sequence[Step], code: Code) -> Code:
        return code

    def read(self, user: Step, position: int) -> Code:
        return self.codes[user.operands[position]]

    def keep(self, step: Step, code: Code) -> Code:
        if step.op in LEAVES:
            return code
        place = self.placement.places[step]
        if place.deferred_in:
            name = self.fresh(step)
            type = "Measure" if step.expr.kind is Kind.OTHER else code.type
            lines = returning(Block(self.statements[place.scope], code))
            header = f"def {name}() -> {annotation(self.names, type, step.rank)}:"
            once = f"@{self.helper('values', 'once')}"
            self.statements[place.deferred_in] += ["", once, header, *indented(lines), ""]
            return call(name, type=code.type)
        is_long = len(code.text) > LONGEST_INLINE
        if place.scope is None or code.text.isidentifier() or not (place.is_named or is_long):
            return code
        name = self.fresh(step)
        self.add(step, Assignment(name, code))
        return Code(name, ATOM, code.type)

    def add(self, step: Step, *statements: Statement) -> None:
        self.statements[self.placement.places[step].scope] += statements

    def block(self, step: Step, position: int, result: Code) -> Block:
        return Block(self.statements[self.placement.places[step].operand_scopes[position]], result)

    def define(self, step: Step, name: str, parameter: str, returns: str, body: Block) -> Code:
        self.add(step, "", f"def {name}({parameter}) -> {returns}:", *indented(returning(body)), "")
        return Code(name)

    def defined(self, step: Step, operands: Sequence[Code]) -> list[Code]:
        """The operands, for an operation that would take a NaN for a number."""
        checked = []
        for operand, code in zip(step.operands, operands, strict=False):
            is_value = operand.nan and operand.op not in ("function", "edges")
            checked.append(self._present(code, operand.rank) if is_value else code)
        return checked

    def _present(self, code: Code, rank: int = 0) -> Code:
        name = {"float": "all_defined" if rank else "defined", "str": "known"}.get(code.type)
        return call(self.helper("values", name), code, type=code.type) if name else code

    def alike(self, steps: Sequence[Step], codes: Sequence[Code]) -> list[Code]:
        """Brings values that stand side by side to one type."""
        type = common_type(codes)
        return [self._as(type, step, code) for step, code in zip(steps, codes, strict=True)]

    def _as(self, type: str, step: Step, code: Code) -> Code:
        if code.type == type or step.rank:
            return code
        if type == "float" and code.text.lstrip("-").isdigit():
            return Code(f"{code.text}.0", code.level, type)
        if step.op == "literal":  # a number beside labels is the undefined one
            return Code('""', ATOM, type) if type == "str" else self.number(step.form.detail, type)
        return call(self.names.builtin(type), code, type=type)

    def truth(self, step: Step, position: int, code: Code) -> Code:
        if code.type == "bool":
            return code
        if code.text in ("0", "1"):
            return Code(str(code.text == "1"), ATOM, "bool", str(code.text == "0"))
        if step.operands[position].nan:
            code = call(self.helper("values", "defined"), code)
        return Code(f"{code.at(SUM)} == 1", COMPARISON, "bool", f"{code.at(SUM)} == 0")

    def _literal(self, step: Step) -> Code:
        value = step.form.detail
        return Code(quoted(value), ATOM, "str") if isinstance(value, str) else self.number(value)

    def _constant(self, step: Step) -> Code:
        types = {type(leaf) for leaf in leaves(step.form.detail)}
        kind = str if str in types else float if float in types else int

        if step.form.detail == []:
            return Code("()", ATOM, "float")
        value = map_leaves(lambda x: "" if kind is str and x != x else kind(x), step.form.detail)
        declared = annotation(self.names, kind.__name__, step.rank)
        return Code(self.names.constant(value, declared), ATOM, kind.__name__)

    def _fail(self, step: Step) -> Code:
        error = step.form.detail
        if error.code == "tolerance-not-reached":
            raised = call(self.names.builtin("ArithmeticError"), quoted(error.message))
        else:
            raised = self._refusal(error.message, [self.placement.places[step].scope])
        type = "str" if step.expr.kind is Kind.LABEL else "float"
        return call(self.helper("values", "fail"), raised, self.names.builtin(type), type=type)

    def _power(self, step: Step, base: Code) -> Code:
        exponent = step.form.detail
        type = "float" if base.type == "float" else "int"
        if exponent == Fraction(1, 2):
            return call(self.library("sqrt"), base)
        if exponent == 2:  # `**` raises where a product overflows to infinity
            return Code(f"{base.at(PRODUCT)} * {base.at(UNARY)}", PRODUCT, type)
        small = step.expr.bounds.magnitude().high < 1e300
        if isinstance(exponent, int) and (small or (type == "int" and exponent <= 16)):
            return raised(base, exponent, type)
        return call(self.special("power"), base, self.number(exponent, "float"))

    def _call(self, step: Step, *operands: Code) -> Code:
        name = step.form.detail
        if name not in _KEEP_NAN:
            operands = tuple(self.defined(step, operands))
        if name in ("abs", "min", "max"):
            alike = self.alike(step.operands, operands)
            type = "float" if common_type(alike) == "float" else "int"
            return call(self.names.builtin(name), *alike, type=type)
        if name in _ROUNDINGS:
            return call(self.helper("values", _ROUNDINGS[name]), *operands)
        bounds = step.operands[0].expr.bounds
        plain = (name == "exp" and bounds.high < 700) or (name == "log" and bounds.low > 1e-300)
        plain |= name == "log1p" and bounds.low > -0.99
        return call(
            self.library(name) if plain or name in _IN_MATH else self.special(name), *operands
        )

    def _compare(self, step: Step, *operands: Code) -> Code:
        return self.comparison(step, *self.defined(step, operands))

    def _is_missing(self, step: Step, value: Code) -> Code:
        if value.type == "str":
            return Code(f'{value.at(SUM)} == ""', COMPARISON, "bool", f'{value.at(SUM)} != ""')
        return call(self.library("isnan"), value, type="bool")

    def _not(self, step: Step, value: Code) -> Code:
        condition = self.truth(step, 0, value)
        level = COMPARISON if condition.opposite else NOT
        return Code(negated(condition), level, "bool", condition.text)

    def _and(self, step: Step, *operands: Code) -> Code:
        blocks = [self.block(step, k, self.truth(step, k, code)) for k, code in enumerate(operands)]
        level = AND if step.op == "and" else OR
        if not any(block.statements for block in blocks[1:]):
            return Code(f" {step.op} ".join(b.result.at(NOT) for b in blocks), level, "bool")
        name = self.fresh(step)
        self.add(step, f"{name} = {blocks[0].result.text}")
        for block in blocks[1:]:
            self.add(step, f"if {'not ' * (level == OR)}{name}:", *indented(assigning(block, name)))
        return Code(name, ATOM, "bool")

    _or = _and

    def _if(self, step: Step, condition: Code, *branches: Code) -> Code:
        condition = self.truth(step, 0, condition)
        a, b = self.alike(step.operands[1:], branches)
        then, otherwise = self.block(step, 1, a), self.block(step, 2, b)
        type = common_type(branches)
        if (yes := as_expression(then)) and (no := as_expression(otherwise)):
            text = f"{yes.at(OR)} if {condition.at(OR)} else {no.text}"
            is_chain = no.level == CHOICE and step is self.steps.result
            if len(text) <= _LONGEST_CHOICE and not is_chain:
                return Code(text, CHOICE, type)
        name = self.fresh(step)
        self.add(
            step,
            Branching(name, annotation(self.names, type, step.rank), condition, then, otherwise),
        )
        return Code(name, ATOM, type)

    def _check(self, step: Step, condition: Code) -> Code:
        error = self._refusal(step.form.detail, self.placement.checked_in[step])
        lines = [f"if {negated(self.truth(step, 0, condition))}:", f"    raise {error.text}"]
        for scope in self.placement.checked_in[step]:
            self.statements[scope] += lines
        return Code("None")

    def _require(self, step: Step, check: Code, value: Code) -> Code:
        return value

    def _attempt(self, step: Step, value: Code) -> Code:
        returns = annotation(self.names, "float", step.rank)
        hint = self.define(step, self.locals.claim("hint"), "", returns, self.block(step, 0, value))
        return call(
            self.helper("values", "attempt"), hint, "()" if step.rank else self.library("nan")
        )

    def _array(self, step: Step, *items: Code) -> Code:
        listed = ", ".join(item.text for item in self.alike(step.operands, items))
        code = Code(f"[{listed}]", ATOM, common_type(items))
        if step.rank == 1:
            return code
        name = self.fresh(step)
        self.add(step, f"{name}: {annotation(self.names, code.type, step.rank)} = {code.text}")
        return code._replace(text=name)

    def _build(self, step: Step, size: Code, item: Code) -> Code:
        position, body = self.variable(step), self.block(step, 1, item)
        if size.type == "float":
            size = call(self.names.builtin("int"), size)
        positions = call(self.names.builtin("range"), size).text
        if body.statements and step.binder.level < _DEEPEST_LOOP and not has_functions(body):
            name, type = self.fresh(step), annotation(self.names, item.type, step.rank - 1)
            lines = delivering(body, lambda code: f"{name}.append({code.text})")
            self.add(step, f"{name}: {self.names.builtin('list')}[{type}] = []")
            self.add(step, f"for {position} in {positions}:", *indented(lines))
            return Code(name, ATOM, item.type)
        if body.statements:
            parameter = f"{position}: {annotation(self.names, 'int')}"
            returns = annotation(self.names, item.type, step.rank - 1)
            function = self.define(step, self.locals.claim("term"), parameter, returns, body)
            item = call(function.text, position, type=item.type)
        return Code(f"[{item.text} for {position} in {positions}]", ATOM, item.type)

    def _symbol(self, step: Step) -> Code:
        code = super()._symbol(step)
        return Code(f"{code.text} + 1", SUM, "int") if step.loop else code  # loops count from 0

    def _element(self, step: Step, source: Code, position: Code) -> Code:
        if not step.form.detail:
            return call(self.helper("values", "item_at"), source, position, type=source.type)
        if position.type == "float":
            position = call(self.names.builtin("int"), position)
        if position.text.isdigit():
            index = str(int(position.text) - 1)
        elif position.level == SUM and position.text.endswith(" + 1"):
            index = position.text.removesuffix(" + 1")
        else:
            index = f"{position.at(SUM)} - 1"
        return Code(f"{source.at(ATOM)}[{index}]", ATOM, source.type)

    def _reduce(self, step: Step, source: Code, *_: Code) -> Code:
        name, slack = step.form.detail
        type = "float" if source.type == "float" else "int"
        if name == "sum":
            function = self.library("fsum") if type == "float" else self.names.builtin("sum")
            return call(function, source, type=type)
        if name == "prod":
            return call(self.library("prod"), source, type=type)
        (source,) = self.defined(step, [source])
        if name in ("all", "any"):
            items = (
                source.text[1:-1]
                if step.operands[0].op == "build" and source.text[0] == "["
                else source
            )
            return call(self.names.builtin(name), items, type="bool")
        if name in ("least", "greatest"):
            function = self.names.builtin("min" if name == "least" else "max")
            if step.operands[0].expr.shape[0].bounds.positive:
                return call(function, source, type=type)
            return call(function, source, f"default={'-' * (name != 'least')}{self.library('inf')}")
        arguments = [source, repr(slack)] if name == "choose" else [source]
        type = "float" if name in ("median", "log_sum_exp") else "int"
        return call(self.helper("arrays", name), *arguments, type=type)

    def _function(self, step: Step, value: Code) -> Code:
        parameter = f"{self.variable(step)}: {annotation(self.names, 'float')}"
        body = self.block(step, 0, value)
        returns = "Measure" if step.expr.kind is Kind.OTHER else "float"
        return self.define(
            step, self.locals.claim("f"), parameter, annotation(self.names, returns), body
        )

    def _edges(self, step: Step, *values: Code) -> Code:
        parameter = f"{self.variable(step)}: {annotation(self.names, 'float')}"
        body = self.block(step, 0, Code(f"[{', '.join(value.text for value in values)}]"))
        returns = annotation(self.names, "float", 1)
        edges = self.define(step, self.locals.claim("edges"), parameter, returns, body)
        return self.with_phases(step, edges)

    def _measure(self, step: Step, *operands: Code) -> Code:
        marks = operands[3]
        if step.operands[3].rank > 1:
            marks = call(self.helper("arrays", "flattened"), marks)
        edges = operands[4] if len(operands) > 4 else "None"
        fixed = self.defined(step, operands[:3])
        return self.kernel(step, "measure", *fixed, marks, edges, *self.accuracy)

    def _part(self, step: Step, *operands: Code) -> Code:
        ends = self.defined(step, operands)[1:]
        return call(self.helper("parts", "measure_part"), operands[0], *ends)

    def _remembered(self, step: Step, function: Code) -> Code:
        cache = call(self.names.of(Origin("functools", "lru_cache")), str(_MEASURES_KEPT))
        return call(cache.text, function)

    def _recall(self, step: Step, remembered: Code, point: Code) -> Code:
        return call(remembered.text, point)

    _average = Printer.average

    def _measure_quantile(self, step: Step, of: Code, q: Code) -> Code:
        return self.method(step, of, "quantile", q)

    def _root(self, step: Step, *operands: Code) -> Code:
        checked = [*self.defined(step, operands[:3]), *operands[3:]]
        module = "roots" if step.op == "root" else "minima"
        return self.kernel(step, module, *self.search_arguments(step, checked))

    _minimize = _root
