"""The expression graph.

Nodes are immutable and interned, so equal expressions are one object and `is` compares them.
Build them with the operators and with `add`, `multiply`, `power` and an `Op`'s call, which keep
sums and products in a normal form. Arithmetic is scalar; `arrays.py` has the rest.

Folding is exact. `log(2)` stays a node, so that later passes can cancel it, move it to log
space, or bound its rounding error.
"""

from __future__ import annotations

import enum
import math
import threading
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, Self, TypeVar
from weakref import WeakValueDictionary

from dslc.diagnostics import SolveError
from dslc.ir.exact import exact_power, normalize
from dslc.ir.interval import (
    ANYTHING,
    REAL,
    Interval,
    Number,
    bit_length,
    is_infinite,
    to_float,
)
from dslc.limits import MAX_EXACT_PRODUCT


class Kind(enum.IntEnum):
    """What a value, or each element of an array, is. A condition is an integer in [0, 1]."""

    INTEGER = 0
    REAL = 1
    LABEL = 2
    OTHER = 3  # a distribution, a set, a measure


class Expr:
    args: tuple[Expr, ...] = ()
    free: frozenset[Symbol] = frozenset()
    height: int = 0  # how deeply binders nest
    digest: int = 0  # the same in every process, so that output is reproducible

    @cached_property
    def bounds(self) -> Interval:
        """Encloses the value, or each element of an array."""
        return ANYTHING

    @cached_property
    def kind(self) -> Kind:
        return Kind.REAL

    @cached_property
    def shape(self) -> tuple[Expr, ...]:
        return ()

    @property
    def is_condition(self) -> bool:
        return self.kind is Kind.INTEGER and self.bounds.low >= 0 and self.bounds.high <= 1

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return self

    def _complete(self) -> None:
        """Sets what does not follow from `args`, before the node is shared."""

    def __add__(self, other: Operand) -> Expr:
        return add(self, other)

    def __radd__(self, other: Operand) -> Expr:
        return add(other, self)

    def __sub__(self, other: Operand) -> Expr:
        return combine([(1, self), (-1, lift(other))])

    def __rsub__(self, other: Operand) -> Expr:
        return combine([(1, lift(other)), (-1, self)])

    def __neg__(self) -> Expr:
        return combine([(-1, self)])

    def __mul__(self, other: Operand) -> Expr:
        return multiply(self, other)

    def __rmul__(self, other: Operand) -> Expr:
        return multiply(other, self)

    def __truediv__(self, other: Operand) -> Expr:
        return product([(self, 1), (lift(other), -1)])

    def __rtruediv__(self, other: Operand) -> Expr:
        return product([(lift(other), 1), (self, -1)])

    def __pow__(self, exponent: Number) -> Expr:
        """A fixed exponent; `functions.power` takes any."""
        return product([(self, exponent)])

    def __repr__(self) -> str:
        from dslc.ir.show import show

        return show(self)


Operand = Expr | Number
_Node = TypeVar("_Node", bound=Expr)
_interned: WeakValueDictionary[tuple[object, ...], Any] = WeakValueDictionary()


_interning = threading.RLock()


def _intern(cls: type[_Node], args: tuple[Expr, ...], tag: int, **fields: object) -> _Node:
    key = (cls, args, *fields.values())
    node: _Node | None = _interned.get(key)
    if node is None:
        node = object.__new__(cls)
        vars(node).update(fields)
        node.digest = hash((tag, *[arg.digest for arg in args]))
        if args:
            node.args = args
            node.free = frozenset().union(*[arg.free for arg in args])
            node.height = max([arg.height for arg in args])
        node._complete()
        with _interning:  # two threads must end up with one node
            node = _interned.setdefault(key, node)
    return node


def _text_digest(text: str) -> int:
    return zlib.crc32(text.encode())


class Const(Expr):
    value: Number

    def __new__(cls, value: Number) -> Self:
        value = normalize(value)
        if value != value:
            return _intern(cls, (), 0, value=math.nan)
        return _intern(cls, (), hash((value, value < 0)), value=value, type=type(value))

    @cached_property
    def bounds(self) -> Interval:
        return ANYTHING if self is UNDEFINED else Interval.point(self.value)

    @cached_property
    def kind(self) -> Kind:
        return Kind.INTEGER if isinstance(self.value, int) else Kind.REAL


class Label(Expr):
    """A label of the spec, or any other fixed text."""

    name: str

    def __new__(cls, name: str) -> Self:
        return _intern(cls, (), _text_digest(name) + 1, name=name)

    @cached_property
    def kind(self) -> Kind:
        return Kind.LABEL


class Symbol(Expr):
    """A named value. Folding relies on its `bounds`, so check a value before substituting it."""

    name: str
    labels: tuple[str, ...]

    def __new__(
        cls,
        name: str,
        kind: Kind = Kind.REAL,
        bounds: Interval = REAL,
        shape: tuple[Expr, ...] = (),
        labels: tuple[str, ...] = (),
    ) -> Self:
        return _intern(
            cls, (), _text_digest(name), name=name, kind=kind, bounds=bounds, shape=shape,
            labels=labels,
        )  # fmt: skip

    def _complete(self) -> None:
        self.free = frozenset([self])

    def renamed(self, name: str) -> Symbol:
        return Symbol(name, self.kind, self.bounds, self.shape, self.labels)


class Add(Expr):
    """`constant + sum(coefficient * arg)`. With one arg it is also how a multiple is held."""

    constant: Number
    coefficients: tuple[Number, ...]

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return combine(zip(self.coefficients, args, strict=True), self.constant)

    @cached_property
    def bounds(self) -> Interval:
        total = Interval.point(self.constant)
        for coefficient, arg in zip(self.coefficients, self.args, strict=True):
            scaled = (
                arg.bounds if coefficient == 1 else arg.bounds.times(Interval.point(coefficient))
            )
            total = total.plus(scaled)
        return total

    @cached_property
    def kind(self) -> Kind:
        whole = all(isinstance(c, int) for c in (self.constant, *self.coefficients))
        return max(arg.kind for arg in self.args) if whole else Kind.REAL


class Mul(Expr):
    """`prod(arg ^ exponent)`, without a numeric coefficient."""

    exponents: tuple[Number, ...]

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return product(zip(args, self.exponents, strict=True))

    @cached_property
    def bounds(self) -> Interval:
        total = Interval.point(1)
        for base, exponent in zip(self.args, self.exponents, strict=True):
            total = total.times(base.bounds if exponent == 1 else base.bounds.power(exponent))
        return total

    @cached_property
    def kind(self) -> Kind:
        whole = all(isinstance(e, int) and e > 0 for e in self.exponents)
        return max(arg.kind for arg in self.args) if whole else Kind.REAL


@dataclass(frozen=True, eq=False)
class Op:
    """All that the compiler knows of a function. Each callable takes the call's arguments."""

    name: str
    # On floats. A runtime function of this name then exists for each target.
    evaluate: Callable[..., float] | None = None
    # An exactly equal, simpler expression, or None.
    simplify: Callable[..., Expr | None] | None = None
    # The derivative by each argument; None where there is no formula.
    partials: Callable[..., Sequence[Operand | None]] | None = None
    # Per argument: 1 where it never falls, -1 where it never rises, else 0.
    monotone: tuple[int, ...] = ()
    # `inverse(result, *other_arguments)` is the first argument, for a result inside `bounds`.
    inverse: Callable[..., Expr] | None = None
    # Its values for finite arguments. `monotone` and `evaluate` narrow a fixed interval.
    bounds: Interval | Callable[..., Interval] = ANYTHING
    kind: Kind | Callable[..., Kind] = Kind.REAL
    shape: Callable[..., tuple[Expr, ...]] | None = None
    # The same in elementary terms, which algebra can take apart but which may round worse.
    expansion: Callable[..., Expr] | None = None
    # Its logarithm, where that has a form that does not underflow.
    logarithm: Callable[..., Expr] | None = None

    def __call__(self, *operands: Operand) -> Expr:
        args = tuple(map(lift, operands))
        if self.evaluate and UNDEFINED in args:
            return UNDEFINED
        simpler = self.simplify(*args) if self.simplify else None
        return self.unsimplified(*args) if simpler is None else simpler

    def unsimplified(self, *args: Expr) -> Call:
        return _intern(Call, args, _text_digest(self.name), op=self)

    def match(self, expr: Expr) -> tuple[Expr, ...] | None:
        """The arguments, if `expr` is a call of this function."""
        return expr.args if isinstance(expr, Call) and expr.op is self else None


class Call(Expr):
    op: Op

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return self.op(*args)

    @cached_property
    def bounds(self) -> Interval:
        declared = self.op.bounds
        if not isinstance(declared, Interval):
            return declared(*self.args)
        if not all(arg.bounds.finite for arg in self.args):
            declared = declared._replace(low_open=False, high_open=False)
        low, high = self._at_corner(-1), self._at_corner(1)
        return Interval.around(low, high).meet(declared)

    def _at_corner(self, side: int) -> float:
        """The least (-1) or greatest (1) value over the arguments' bounds."""
        corner = []
        for index, arg in enumerate(self.args):
            direction = self.op.monotone[index] if self.op.monotone else 0
            if not direction and arg.bounds.low != arg.bounds.high:
                return side * math.inf
            corner.append(to_float(arg.bounds.high if direction * side > 0 else arg.bounds.low))
        try:
            value = self.op.evaluate(*corner) if self.op.evaluate else math.nan
        except (ArithmeticError, ValueError):
            value = math.nan
        return side * math.inf if math.isnan(value) else value

    @cached_property
    def kind(self) -> Kind:
        return self.op.kind if isinstance(self.op.kind, Kind) else self.op.kind(*self.args)

    @cached_property
    def shape(self) -> tuple[Expr, ...]:
        return self.op.shape(*self.args) if self.op.shape else ()


class Lambda(Expr):
    """The one binder. Naming its variable for the body's height makes equal functions one."""

    variable: Symbol

    def __new__(cls, variable: Symbol, body: Expr) -> Self:
        taken = {symbol.name for symbol in body.free if symbol is not variable}
        level = body.height + 1
        while f"#{level}" in taken:
            level += 1
        canonical = variable.renamed(f"#{level}")
        if canonical is not variable:
            body = substitute(body, {variable: canonical})
        return _intern(cls, (body,), level, variable=canonical)

    def _complete(self) -> None:
        self.free, self.height = self.free - {self.variable}, self.height + 1

    @property
    def body(self) -> Expr:
        return self.args[0]

    def __call__(self, value: Operand) -> Expr:
        return substitute(self.body, {self.variable: lift(value)})

    def open(self) -> tuple[Symbol, Expr]:
        """The body over a variable that nothing else uses."""
        variable = fresh(self.variable)
        return variable, self(variable)

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return Lambda(self.variable, args[0])

    @cached_property
    def bounds(self) -> Interval:
        return self.body.bounds

    @cached_property
    def kind(self) -> Kind:
        return self.body.kind


ZERO = FALSE = Const(0)
ONE = TRUE = Const(1)
INF = Const(math.inf)
NEG_INF = Const(-math.inf)
UNDEFINED = Const(math.nan)

_serial = iter(range(1 << 62))


def fresh(like: Symbol) -> Symbol:
    return like.renamed(f"{like.name.partition('$')[0]}${next(_serial):09}")


def lift(operand: Operand) -> Expr:
    return operand if isinstance(operand, Expr) else Const(operand)


def terms_of(expr: Expr) -> list[tuple[Number, Expr]]:
    """`expr` as (coefficient, term) pairs; a constant is a multiple of `ONE`."""
    if isinstance(expr, Add):
        pairs = list(zip(expr.coefficients, expr.args, strict=True))
        return [*pairs, (expr.constant, ONE)] if expr.constant else pairs
    if isinstance(expr, Const):
        return [(expr.value, ONE)] if expr.value else []
    return [(1, expr)]


def factors_of(expr: Expr) -> list[tuple[Expr, Number]]:
    """`expr` as (base, exponent) pairs, a numeric coefficient among them."""
    if isinstance(expr, Mul):
        return list(zip(expr.args, expr.exponents, strict=True))
    if isinstance(expr, Add) and len(expr.args) == 1 and not expr.constant:
        return [(Const(expr.coefficients[0]), 1), *factors_of(expr.args[0])]
    return [] if expr is ONE else [(expr, 1)]


def _position(expr: Expr) -> tuple[str, int]:
    return (expr.name if isinstance(expr, Symbol) else "\U0010ffff", expr.digest)


def combine(terms: Iterable[tuple[Number, Expr]], constant: Number = 0) -> Expr:
    """`constant + sum(coefficient * term)`. Zero times anything is zero."""
    collected: dict[Expr, Number] = {ONE: constant}
    for outer, expr in terms:
        if outer:
            for inner, term in terms_of(expr):
                collected[term] = collected.get(term, 0) + (inner if outer == 1 else outer * inner)
    constant = normalize(collected.pop(ONE))
    args = tuple(sorted((term for term, c in collected.items() if c), key=_position))
    if not args or constant != constant:
        return Const(constant)
    if is_infinite(constant) and all(arg.bounds.finite for arg in args):
        return Const(constant)
    coefficients = tuple(normalize(collected[arg]) for arg in args)
    if coefficients == (1,) and not constant:
        return args[0]
    numbers = (constant, *coefficients)
    tag = hash((*numbers, *[number < 0 for number in numbers]))
    return _intern(
        Add,
        args,
        tag,
        constant=constant,
        coefficients=coefficients,
        types=tuple(map(type, numbers)),
    )


def add(*operands: Operand) -> Expr:
    return combine((1, lift(operand)) for operand in operands)


def multiply(*operands: Operand) -> Expr:
    return product((lift(operand), 1) for operand in operands)


def primitive(expr: Expr, *, signed: bool = False) -> tuple[Number, Expr]:
    """Splits off the factor that leaves a sum with coprime whole coefficients, if it is exact."""
    return _primitive(expr, signed) if isinstance(expr, Add) else (1, expr)


@lru_cache(maxsize=16384)
def _primitive(expr: Add, signed: bool) -> tuple[Number, Expr]:
    numbers = [coefficient for coefficient, _ in terms_of(expr)]
    exact = [number for number in numbers if not isinstance(number, float)]
    if len(exact) < len(numbers):
        return 1, expr
    content = Fraction(
        math.gcd(*[n.numerator for n in exact]), math.lcm(*[n.denominator for n in exact])
    )
    if signed and not expr.bounds.nonnegative and (expr.bounds.nonpositive or numbers[0] < 0):
        content = -content
    if max(abs(number / content) for number in exact) > 2**53:
        return 1, expr
    return (1, expr) if content == 1 else (normalize(content), combine([(1 / content, expr)]))


def product(factors: Iterable[tuple[Expr, Number]]) -> Expr:
    """`prod(base ^ exponent)`. Equal bases cancel: the checker has seen to divisions by zero."""
    collected: dict[Expr, Number] = {}
    exponential: list[tuple[Number, Call]] = []
    pending = [(base, normalize(exponent)) for base, exponent in factors if exponent]
    while pending:
        base, exponent = pending.pop()
        whole = isinstance(exponent, int)
        parts = factors_of(base)
        if parts != [(base, 1)] and (whole or all(b.bounds.nonnegative for b, _ in parts)):
            pending += [(b, normalize(e * exponent)) for b, e in parts]
        elif isinstance(base, Call) and base.op.name == "exp":
            exponential.append((exponent, base))
        else:
            content, base = primitive(base, signed=whole)
            collected[base] = collected.get(base, 0) + exponent
            if content != 1:
                pending.append((Const(content), exponent))
    if exponential:
        # Merged, so that a huge and a tiny one meet before either is taken.
        merged = exponential[0][1].op(combine((e, call.args[0]) for e, call in exponential))
        for base, exponent in factors_of(merged):
            collected[base] = collected.get(base, 0) + exponent
    return _assemble(collected)


def _assemble(collected: dict[Expr, Number]) -> Expr:
    coefficient: Number = 1
    kept: dict[Expr, Number] = {}
    for base, exponent in collected.items():
        exponent = normalize(exponent)
        if isinstance(base, Const):
            if base is ZERO and exponent == 0:
                return UNDEFINED
            value = exact_power(base.value, exponent) if exponent else 1
            if value is not None and not is_infinite(value):
                coefficient *= value
                if bit_length(coefficient) > MAX_EXACT_PRODUCT:
                    raise SolveError("too-large", "a product here is far beyond any float")
                continue
            if base is NEG_INF:
                base, coefficient = INF, coefficient * (-1) ** int(exponent)
        if exponent:
            kept[base] = 1 if exponent > 0 and (base is INF or base.is_condition) else exponent
    if coefficient != coefficient or not coefficient or not kept:
        return Const(coefficient)
    if INF in kept and all(base.bounds.positive for base in kept):
        return INF if coefficient > 0 else NEG_INF
    args = tuple(sorted(kept, key=_position))
    exponents = tuple(kept[arg] for arg in args)
    if exponents == (1,):
        return combine([(coefficient, args[0])])
    tag = hash((7, *exponents, *[exponent < 0 for exponent in exponents]))
    return combine([(coefficient, _intern(Mul, args, tag, exponents=exponents))])


def substitute(expr: Expr, values: Mapping[Symbol, Expr]) -> Expr:
    """Replaces free symbols, all at once, and simplifies."""
    done: dict[Expr, Expr] = dict(values.items())
    replaced = frozenset(symbol for symbol, value in values.items() if value is not symbol)

    def visit(node: Expr) -> Expr:
        if node.free.isdisjoint(replaced):
            return node
        if node not in done:
            done[node] = under_binder(node) if isinstance(node, Lambda) else children(node)
        return done[node]

    def children(node: Expr) -> Expr:
        if isinstance(node, Call) and node.op.name == "if":
            condition = visit(node.args[0])
            if isinstance(condition, Const) and condition is not UNDEFINED:
                return visit(node.args[1 if condition.value else 2])
        return node.rebuild([visit(arg) for arg in node.args])

    def under_binder(node: Lambda) -> Expr:
        inner = {symbol: values[symbol] for symbol in node.free & replaced}
        variable = node.variable
        if any(variable in value.free for value in inner.values()):
            variable = inner[node.variable] = fresh(variable)
        return Lambda(variable, substitute(node.body, inner))

    return visit(expr)
