"""Expressions as a person would write them, in BDL's notation."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction

from dslc.ir.interval import Number, magnitude, to_float
from dslc.ir.nodes import (
    Add,
    Call,
    Const,
    Expr,
    Label,
    Lambda,
    Mul,
    Symbol,
    factors_of,
    primitive,
    terms_of,
)

_CHOICE, _OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _POWER, _ATOM = range(9)
_Text = tuple[str, int]
_RENAMED = {"least": "min", "greatest": "max"}
_LONGEST_LIST = 12
_LONGEST_TEXT = 2000


def show(expr: Expr, names: Mapping[Expr, str] | None = None, digits: int = 6) -> str:
    """`names` gives words for whole subexpressions."""
    return _Writer(names or {}, digits).write(expr, _CHOICE)


def show_number(value: Number, digits: int = 6) -> str:
    """Exactly if that is short, as a decimal or else a fraction; otherwise rounded."""
    if isinstance(value, int) and abs(value) < 10**15:
        return str(value)
    number = to_float(value)
    if isinstance(value, Fraction) and math.isfinite(number):
        if Fraction(f"{number:.12g}") == value:
            return f"{number:.12g}"
        if value.denominator < 100 and abs(value.numerator) < 1000:
            return str(value)
    return f"{number:.{digits}g}"


class _Writer:
    def __init__(self, names: Mapping[Expr, str], digits: int) -> None:
        self.digits, self.names = digits, names
        self.done: dict[Expr, _Text] = {node: (name, _ATOM) for node, name in names.items()}

    def write(self, expr: Expr, level: int) -> str:
        if expr not in self.done:
            text, own = self.render(expr)
            self.done[expr] = (text, own) if len(text) < _LONGEST_TEXT else ("...", _ATOM)
        text, own = self.done[expr]
        return text if own >= level else f"({text})"

    def render(self, expr: Expr) -> _Text:
        match expr:
            case Const():
                text = show_number(expr.value, self.digits)
                return text, _SUM if expr.value < 0 else _PRODUCT if "/" in text else _ATOM
            case Label():
                return expr.name, _ATOM
            case Symbol():
                return _readable(expr.name), _ATOM
            case Lambda():
                return (
                    f"{_readable(expr.variable.name)} -> {self.write(expr.body, _CHOICE)}",
                    _CHOICE,
                )
            case Add() if len(terms_of(expr)) > 1:
                return self.sum(expr)
            case Add() | Mul():
                coefficient, term = terms_of(expr)[0]
                return self.multiple(coefficient, term)
        assert isinstance(expr, Call)
        return self.call(expr)

    def sum(self, expr: Add) -> _Text:
        content, whole = primitive(expr)
        small = all(magnitude(c) < 10_000 for c, _ in terms_of(whole))
        bottom = content.denominator if isinstance(content, Fraction) else 1
        if (
            isinstance(content, Fraction)
            and small
            and bottom < 10_000
            and bottom not in (10, 100, 1000)
        ):
            top = self.write(whole * content.numerator, _PRODUCT)
            return f"{top} / {content.denominator}", _PRODUCT
        terms = terms_of(expr)
        first = next((term for term in terms if term[0] > 0), terms[0])
        text = self.multiple(*first)[0]
        for coefficient, term in (term for term in terms if term is not first):
            text += (" - " if coefficient < 0 else " + ") + self.multiple(
                magnitude(coefficient), term
            )[0]
        return text, _SUM

    def multiple(self, coefficient: Number, term: Expr) -> _Text:
        factors = [(term, 1)] if term in self.names else factors_of(term)
        if not factors:
            return show_number(coefficient, self.digits), _SUM
        above = [self.power(base, e) for base, e in factors if e > 0]
        below = [self.power(base, -e) for base, e in factors if e < 0]
        size = magnitude(coefficient)
        if isinstance(size, Fraction) and size.numerator < 100 and _reads_as_fraction(size):
            below.insert(0, str(size.denominator))
            size = size.numerator
        if size != 1 or not above:
            above.insert(0, show_number(size, self.digits))
        text = " * ".join(above)
        if below:
            text += " / " + (below[0] if len(below) == 1 else f"({' * '.join(below)})")
        return (f"-{text}", _SUM) if coefficient < 0 else (text, _PRODUCT)

    def power(self, base: Expr, exponent: Number) -> str:
        if exponent == Fraction(1, 2):
            return f"sqrt({self.write(base, _CHOICE)})"
        if exponent == 1:
            return self.write(base, _POWER)
        return f"{self.write(base, _ATOM)}^{self.write(Const(exponent), _ATOM)}"

    def call(self, expr: Call) -> _Text:
        name, args = expr.op.name, expr.args
        if name in ("<", "<=", "=="):
            flipped = not args[0].free and bool(args[1].free)
            left, right = (self.write(arg, _SUM) for arg in (args[::-1] if flipped else args))
            return f"{left} {name.replace('<', '>') if flipped else name} {right}", _COMPARISON
        if name == "not" and isinstance(args[0], Call) and args[0].op.name == "==":
            return " != ".join(self.write(arg, _SUM) for arg in args[0].args), _COMPARISON
        if name == "not":
            return f"not {self.write(args[0], _NOT)}", _NOT
        if name in ("and", "or"):
            level = _AND if name == "and" else _OR
            return f" {name} ".join(self.write(arg, level + 1) for arg in args), level
        if name == "if":
            then, condition = self.write(args[1], _OR), self.write(args[0], _OR)
            return f"{then} if {condition} else {self.write(args[2], _CHOICE)}", _CHOICE
        if name == "power":
            return f"{self.write(args[0], _ATOM)}^{self.write(args[1], _ATOM)}", _POWER
        if name in ("inexact", "require"):
            return self.render(args[name == "require"])
        if name == "element":
            return f"{self.write(args[0], _ATOM)}[{self.write(args[1], _CHOICE)}]", _ATOM
        if name == "build" and isinstance(args[1], Lambda):
            item, position = self.write(args[1].body, _CHOICE), _readable(args[1].variable.name)
            return f"[{item} for {position} in 1..{self.write(args[0], _SUM)}]", _ATOM
        listed = [self.write(arg, _CHOICE) for arg in args[:_LONGEST_LIST]]
        inside = ", ".join(listed + ["..."] * (len(args) > _LONGEST_LIST))
        if name == "array":
            return f"[{inside}]", _ATOM
        return (f"{_RENAMED.get(name, name)}({inside})" if args else name), _ATOM


def _reads_as_fraction(size: Fraction) -> bool:
    """`x / 16` and `2 * x / 3`, but `0.9 * x`."""
    return size.denominator < 10_000 and (size.numerator == 1 or 1000 % size.denominator != 0)


def _readable(name: str) -> str:
    if name.startswith("#"):
        return "ijklmtuvw"[(int(name[1:]) - 1) % 9]
    return name.partition("$")[0].partition("'")[0]
