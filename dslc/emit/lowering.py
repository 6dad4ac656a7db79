"""How each node of the graph is computed: its operation and operands, the same for every target."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from dslc.diagnostics import SolveError, unsupported
from dslc.emit.facts import Facts, is_inside, unsigned
from dslc.emit.phases import phases
from dslc.ir import arrays, functions, logic, numerics
from dslc.ir.interval import Number, to_float
from dslc.ir.nodes import (
    NEG_INF,
    ONE,
    ZERO,
    Add,
    Call,
    Const,
    Expr,
    Kind,
    Label,
    Lambda,
    Mul,
    Op,
    Symbol,
    combine,
    factors_of,
    primitive,
    product,
    terms_of,
)
from dslc.ir.stored import sample_mean, stored_values

REDUCTIONS = (
    arrays.total, arrays.product_of, arrays.least, arrays.greatest, arrays.median, arrays.all_of,
    arrays.any_of, arrays.argmin, arrays.argmax, arrays.log_sum_exp, numerics.choose,
)  # fmt: skip
_PLAIN = (logic.where, logic.both, logic.either, logic.negation, arrays.array, arrays.is_missing)
_COMPARISONS = (logic.less, logic.at_most, logic.equal)
_LARGEST_EXACT = 2**53
_LARGEST_READABLE = 10**6


def _wrapper(name: str) -> Op:
    return Op(name, bounds=lambda x: x.bounds, kind=lambda x: x.kind, shape=lambda x: x.shape)


with_error = _wrapper("with_error")  # of a kernel: its value and its error
_attempt = _wrapper("attempt")  # NaN where it fails, which suits a hint
unguarded = _wrapper("unguarded")  # a product whose weights are not zero
_edges = Op("edges", kind=Kind.OTHER)
_check = Op("check", kind=Kind.OTHER)


class Form(NamedTuple):
    op: str
    operands: tuple[Expr, ...] = ()
    detail: Any = None
    variable: Symbol | None = None  # bound in the operands, but not in the size of a `build`


class Kernel(NamedTuple):
    """The detail of a kernel's form."""

    integer: bool
    calls_surely: bool  # it evaluates its first function at least once
    with_error: bool = False


# The value of a closed expression, or None to leave it to the printed code.
Fold = Callable[[Expr], Any]


class Lowering:
    def __init__(
        self,
        fold: Fold,
        tolerance: float,
        facts: Facts,
        given: Collection[Expr] = (),
        sizes: Collection[Symbol] = (),
        *,
        strict: bool = False,
    ) -> None:
        """`given` are the parameters; `sizes` are those of them that every row shares.

        Code that reports no errors is `strict`: it fails where it cannot reach the tolerance.
        """
        self.strict = strict
        self.fold, self.tolerance, self.facts = fold, tolerance, facts
        self.given, self.sizes = given, frozenset(sizes)
        self.folded: dict[Expr, None] = {}  # the expressions that became constants
        self.chosen: Mapping[Expr, Form] = {}  # where a target has a better form than the usual

    def form(self, expr: Expr) -> Form:
        if isinstance(expr, Symbol) or expr in self.given:
            return Form("symbol")
        if expr in self.chosen:
            return self.chosen[expr]
        if isinstance(expr, Const):
            return Form("literal", detail=_plain_number(expr.value))
        if isinstance(expr, Label):
            return Form("literal", detail=expr.name)
        if isinstance(expr, Lambda):
            return Form("function", (expr.body,), variable=expr.variable)
        self.facts[expr]
        if folded := self._folded(expr):
            return folded
        if isinstance(expr, Add) and not is_multiple(expr):
            return self._sum(expr)
        if isinstance(expr, Add | Mul):
            return self._guarded(expr) or self._product(expr)
        assert isinstance(expr, Call)
        return self._call(expr)

    def _folded(self, expr: Expr) -> Form | None:
        internal = isinstance(expr, Call) and expr.op in (with_error, _attempt, unguarded)
        if expr.free or expr.kind is Kind.OTHER or internal:
            return None
        try:
            value = self.fold(expr)
        except SolveError as error:
            if error.code in ("too-large", "unsupported"):
                raise
            return None if expr.shape else Form("fail", detail=error)
        if value is None:
            return None
        self.folded[expr] = None
        return Form("constant" if expr.shape else "literal", (), value)

    def _number(self, expr: Expr) -> Number | None:
        """The value of a closed scalar, where it is finite."""
        if isinstance(expr, Const):
            return expr.value if math.isfinite(to_float(expr.value)) else None
        form = self._folded(expr)
        finite = form and form.op == "literal" and math.isfinite(form.detail)
        return form.detail if form and finite else None

    def _sum(self, expr: Add) -> Form:
        content, whole = primitive(expr)
        if isinstance(content, Fraction) and _prefers_whole_numbers(expr, whole, content):
            top = [Const(content.numerator)] * (content.numerator != 1)
            return Form("product", (*top, whole, Const(content.denominator)), len(top) + 1)
        terms = terms_of(expr)
        closed = [term for term in terms if not term[1].free]
        if 1 < len(closed) < len(terms) and (value := self._number(combine(closed))) is not None:
            terms = [term for term in terms if term[1].free] + terms_of(Const(value))
        first = next((term for term in terms if term[0] > 0), terms[0])
        terms = [first, *[term for term in terms if term is not first]]
        operands = tuple(combine([(unsigned(c), term)]) for c, term in terms)
        return Form("sum", operands, tuple(c < 0 for c, _ in terms))

    def _guarded(self, expr: Expr) -> Form | None:
        """A weight of zero wins over whatever it multiplies."""
        factors = factors_of(expr)
        weights = [base for base, e in factors if e == 1 and _may_be_no_weight(base)]
        for weight in sorted(weights, key=lambda base: not base.is_condition):
            rest = product(factor for factor in factors if factor[0] is not weight)
            if rest.bounds.finite and not self.facts[rest].fails:
                continue
            if weight.is_condition:
                return Form("if", (weight, rest, ZERO))
            present = logic.less.unsimplified(NEG_INF, weight.args[0])
            return Form("if", (present, unguarded.unsimplified(expr), ZERO))
        return None

    def _product(self, expr: Expr) -> Form:
        coefficient, term = terms_of(expr)[0]
        factors = factors_of(term)
        if coefficient == -1:
            return Form("sum", (term,), (True,))
        if coefficient == 1 and len(factors) == 1 and factors[0][1] > 0:
            return Form("power", (factors[0][0],), factors[0][1])
        closed = [factor for factor in factors if not factor[0].free]
        value = self._number(product(closed)) if 0 < len(closed) < len(factors) else None
        if value and 1e-300 < unsigned(value * coefficient) < 1e300:
            coefficient, factors = value * coefficient, [f for f in factors if f[0].free]
        above = [base**e for base, e in factors if e > 0]
        below = [base**-e for base, e in factors if e < 0]
        if isinstance(coefficient, Fraction) and _prefers_division(coefficient, factors):
            below.insert(0, Const(coefficient.denominator))
            coefficient = coefficient.numerator
        if coefficient != 1 or not above:
            above.insert(0, Const(coefficient))
        return Form("product", (*above, *below), len(above))

    def _call(self, expr: Call) -> Form:
        op, args = expr.op, expr.args
        if op in _PLAIN or op is _attempt:
            return Form(op.name, args)
        if op in _COMPARISONS:
            return Form("compare", _without_fractions(*args), op.name)
        if op is unguarded:
            return self._product(args[0])
        if op is logic.require:
            return Form("require", (_check.unsimplified(args[0], args[2]), args[1]))
        if op is _check:
            assert isinstance(args[1], Label)
            return Form("check", args[:1], logic.FAILURES[args[1].name])
        if op is arrays.build:
            assert isinstance(args[1], Lambda)
            return Form("build", (args[0], args[1].body), variable=args[1].variable)
        if op is arrays.element:
            return Form("element", args, is_inside(args[1], args[0]))
        if op in REDUCTIONS:
            size = args[0].shape[0]
            slack = numerics.tie_slack(args[0], self.tolerance) if op is numerics.choose else None
            ragged = () if size.free <= self.sizes else (size,)
            return Form("reduce", (args[0], *ragged), (op.name, slack))
        if op is _edges:
            assert isinstance(args[0], Lambda)
            angles = phases(args[0])
            found = tuple(map(self._hint, numerics.edges(args[0]) + angles))
            return Form("edges", found, len(angles), args[0].variable)
        if op is with_error:
            assert isinstance(args[0], Call)
            form = self._kernel(args[0])
            return form._replace(detail=form.detail._replace(with_error=True))
        if op is numerics.measure or op in numerics.KERNELS:
            return self._kernel(expr)
        if op is sample_mean:
            weighted = arrays.total(arrays.elementwise(Expr.__mul__, *args))
            return Form("product", (weighted, Const(sum(stored_values(args[0]) or ()))), 1)
        if op in (functions.inexact, functions.pinned):
            return Form("sum", args[:1], (False,))
        if op.evaluate:
            return Form("call", args, op.name)
        raise unsupported(f"computing `{op.name}` here")

    def _kernel(self, expr: Call) -> Form:
        op, args = expr.op, expr.args
        if op in (numerics.log_mass, numerics.measure_quantile):
            return Form(op.name, args, Kernel(False, False))
        function = args[op is numerics.average]
        assert isinstance(function, Lambda)
        integer = function.variable.kind is Kind.INTEGER
        edges = (_edges.unsimplified(function),) if numerics.edges(function) else ()
        if op is numerics.average:
            return Form(op.name, (*args, *edges), Kernel(integer, False))
        kernel = Kernel(integer, logic.less(args[1], args[2]) is ONE)
        if op is numerics.measure:
            marks = arrays.array.match(args[3])
            hinted = self._hint(args[3])
            if marks is not None:
                hinted = arrays.array.unsimplified(*map(self._hint, marks))
            return Form(op.name, (*args[:3], hinted, *edges), kernel)
        slope = () if integer else args[5:]
        return Form(op.name, (*args[:3], *map(self._hint, args[3:5]), *slope), kernel)

    def _hint(self, expr: Expr) -> Expr:
        risky = expr.args and self.facts[expr].fails
        return _attempt.unsimplified(expr) if risky else expr


def _may_be_no_weight(factor: Expr) -> bool:
    if logs := functions.exp.match(factor):
        return logs[0].bounds.low == -math.inf and not logs[0].bounds.low_open
    return factor.is_condition


def is_multiple(expr: Expr) -> bool:
    return isinstance(expr, Add) and len(expr.args) == 1 and not expr.constant


def _plain_number(value: Number) -> int | float:
    return (
        value if isinstance(value, int) and unsigned(value) <= _LARGEST_EXACT else to_float(value)
    )


def _is_short_decimal(value: Number) -> bool:
    return Fraction(f"{to_float(value):.6g}") == value if unsigned(value) < 1e300 else False


def _prefers_whole_numbers(expr: Add, whole: Expr, content: Fraction) -> bool:
    """Whether to write `(x + 3) / 24`, which for counts rounds only once."""
    largest = max(
        content.denominator, content.numerator, *[unsigned(c) for c, _ in terms_of(whole)]
    )
    if whole.kind is Kind.INTEGER:
        return largest < _LARGEST_EXACT
    decimals = all(_is_short_decimal(c) for c, _ in terms_of(expr))
    return largest < _LARGEST_READABLE and not decimals


def _prefers_division(coefficient: Fraction, factors: list[tuple[Expr, Number]]) -> bool:
    largest = max(unsigned(coefficient.numerator), coefficient.denominator)
    if all(base.kind is Kind.INTEGER and isinstance(e, int) for base, e in factors):
        return largest < _LARGEST_EXACT
    return largest < _LARGEST_READABLE and not _is_short_decimal(coefficient)


def _without_fractions(left: Expr, right: Expr) -> tuple[Expr, Expr]:
    """Scales a comparison of counts to whole numbers, which makes it exact."""
    terms = [*terms_of(left), *terms_of(right)]
    if any(isinstance(c, float) or term.kind is not Kind.INTEGER for c, term in terms):
        return left, right
    scale = math.lcm(*[Fraction(c).denominator for c, _ in terms])
    bare = isinstance(left, Const) or isinstance(right, Const)  # both sides round once, and alike
    if scale == 1 or bare or any(unsigned(c * scale) > _LARGEST_EXACT for c, _ in terms):
        return left, right
    return left * scale, right * scale
