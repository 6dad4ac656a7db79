"""Takes a log density apart by how it depends on one variable.

The result is a sum of `coefficient * atom`, where only the atoms have the variable. Sums over data
move into the coefficients, which are therefore the sufficient statistics.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from dslc.infer.squares import Square, as_square, merged, pooled_over
from dslc.ir import arrays, special
from dslc.ir.algebra import Collected, common_factor, sign_of, split_product
from dslc.ir.functions import exp, log, log1mexp, log1p, logistic, power, xlog1py, xlogy
from dslc.ir.logic import where
from dslc.ir.nodes import (
    ONE,
    ZERO,
    Add,
    Call,
    Const,
    Expr,
    Lambda,
    Mul,
    Symbol,
    add,
    factors_of,
    primitive,
    terms_of,
)

_Pieces = list[tuple[Expr, Expr]]


@lru_cache(maxsize=512)
def atoms_of(log_weight: Expr, variable: Symbol) -> tuple[Expr, Collected]:
    """What is free of `variable`, and each atom's coefficient. Squares in one base are merged."""
    constant: list[Expr] = []
    parts: dict[Expr, list[Expr]] = {}
    for coefficient, atom in _pieces(log_weight, variable):
        if variable in atom.free:
            scale, atom = split_product(atom, variable)
            parts.setdefault(atom, []).append(coefficient * scale)
        else:
            constant.append(_times(coefficient, atom))
    atoms = {atom: add(*coefficients) for atom, coefficients in parts.items()}
    atoms = {atom: coefficient for atom, coefficient in atoms.items() if coefficient is not ZERO}
    return add(*constant, _merge_squares(atoms, variable)), atoms


def assemble(atoms: Collected) -> Expr:
    return add(*[_times(coefficient, atom) for atom, coefficient in atoms.items()])


def _times(coefficient: Expr, atom: Expr) -> Expr:
    """No observations times the log of no probability is nothing."""
    if args := log.match(atom):
        return xlogy(coefficient, *args)
    if args := log1p.match(atom):
        return xlog1py(coefficient, *args)
    return coefficient * atom


def _scaled(factor: Expr, pieces: _Pieces) -> _Pieces:
    return [(factor * coefficient, atom) for coefficient, atom in pieces]


def _pieces(expr: Expr, variable: Symbol) -> _Pieces:
    if variable not in expr.free:
        return [(expr, ONE)]
    if isinstance(expr, Add):
        return [p for c, term in terms_of(expr) for p in _scaled(ONE * c, _pieces(term, variable))]
    if isinstance(expr, Mul):
        return _product_pieces(expr, variable)
    if not isinstance(expr, Call):
        return [(ONE, expr)]
    if expr.op is log:
        return _log_pieces(expr.args[0], variable)
    if expr.op in (xlogy, xlog1py) and variable not in expr.args[1].free:
        return [(ONE, expr)]  # its coefficient could be log(0)
    if expr.op.expansion:
        return _pieces(expr.op.expansion(*expr.args), variable)
    if expr.op is where and variable not in expr.args[0].free:
        return _guarded(expr, variable)
    if expr.op is arrays.total:
        return _sum_pieces(expr.args[0], variable)
    return [(ONE, expr)]


def _guarded(choice: Call, variable: Symbol) -> _Pieces:
    """The pieces of an `if`. A branch may be undefined where not taken, as missing data are."""
    condition, pieces = choice.args[0], []
    shared: dict[Expr, list[Expr]] = {}  # each branch's coefficient, of atoms always defined
    for taken, branch in enumerate(choice.args[1:]):

        def only(value: Expr, taken: int = taken) -> Expr:
            return where(condition, 0, value) if taken else where(condition, value, 0)

        for coefficient, atom in _pieces(branch, variable):
            if square := as_square(atom, variable, coefficient):
                slope = square.slope if isinstance(square.slope, Const) else only(square.slope)
                pieces.append(
                    (only(square.weight), (slope * square.inner + only(square.offset)) ** 2)
                )
            elif atom.free <= {variable}:
                shared.setdefault(atom, [ZERO, ZERO])[taken] += coefficient
            else:
                pieces.append((ONE, only(_times(coefficient, atom))))
    return pieces + [(where(condition, *both), atom) for atom, both in shared.items()]


def _product_pieces(expr: Mul, variable: Symbol) -> _Pieces:
    fixed, varying = split_product(expr, variable)
    match factors_of(varying):
        case [(base, 1)]:
            return _scaled(fixed, _pieces(base, variable))
        case [(Add() as base, 2)]:
            shared, rest = common_factor(base)
            if variable not in rest.free:
                return [(fixed * rest**2, shared**2)]
    return [(fixed, varying)]


_COMPLEMENTS: dict[object, Callable[[Expr], Expr]] = {
    logistic: lambda z: logistic(-z),
    special.normal_cdf: lambda z: special.normal_cdf(-z),
}


def _log_pieces(argument: Expr, variable: Symbol) -> _Pieces:
    if isinstance(argument, Add) and len(terms_of(argument)) > 1:
        complement = 1 - argument
        if isinstance(complement, Call) and complement.op in _COMPLEMENTS:
            argument = _COMPLEMENTS[complement.op](complement.args[0])
        elif args := exp.match(complement):
            return [(ONE, log1mexp(*args))]
        else:
            shared, rest = common_factor(argument)
            content, rest = primitive(rest)
            if shared is ONE and (content == 1 or argument.constant == 1):
                return [(ONE, log1p(argument - 1) if argument.constant == 1 else log(argument))]
            argument = shared * rest * content
            if isinstance(argument, Add) and len(terms_of(argument)) > 1:
                return [(log(content), ONE), *_log_pieces(rest, variable)]
    factors = factors_of(argument)
    if factors != [(argument, 1)]:
        if not all(base.bounds.nonnegative for base, _ in factors):
            return [(ONE, log(argument))]
        return [
            piece
            for base, exponent in factors
            for piece in _scaled(
                ONE * exponent,
                _log_pieces(base, variable) if variable in base.free else [(ONE, log(base))],
            )
        ]
    if isinstance(argument, Call) and argument.op.logarithm and argument.op is not power:
        return _pieces(argument.op.logarithm(*argument.args), variable)
    return _pieces(argument.args[0], variable) if exp.match(argument) else [(ONE, log(argument))]


def _sum_pieces(items: Expr, variable: Symbol) -> _Pieces:
    position, item = arrays.generic_element(items)

    def total(expr: Expr) -> Expr:
        return arrays.total(arrays.build(items.shape[0], Lambda(position, expr)))

    if (args := where.match(item)) and position not in args[0].free and variable in args[0].free:
        return [(ONE, where(args[0], total(args[1]), total(args[2])))]
    pieces = []
    for coefficient, atom in _pieces(item, variable):
        square = as_square(atom, variable, coefficient)
        if position not in atom.free:
            pieces.append((total(coefficient), atom))
        elif square and position not in square.inner.free and sign_of(square.weight):
            pooled, left_over = pooled_over(square, total)
            pieces += [(pooled.weight, pooled.base**2), (left_over, ONE)]
        else:
            pieces.append((ONE, total(_times(coefficient, atom))))
    return pieces


def _merge_squares(atoms: Collected, variable: Symbol) -> Expr:
    """Completes the square, in place. Returns the constant that is left over."""
    groups: dict[Expr, dict[Expr, Square]] = {}
    for atom, coefficient in atoms.items():
        square = as_square(atom, variable, coefficient)
        if square and square.weight.bounds.nonpositive:
            groups.setdefault(square.inner, {})[atom] = square
    left_over = []
    for squares in (group for group in groups.values() if len(group) > 1):
        pooled, rest = merged(list(squares.values()))
        left_over.append(rest)
        for atom in squares:
            del atoms[atom]
        for scale, atom in terms_of(pooled.base**2):  # several only for a 0 or 1
            fixed, atom = split_product(atom, variable)
            if atom is ONE:
                left_over.append(pooled.weight * scale * fixed)
            else:
                atoms[atom] = atoms.get(atom, ZERO) + pooled.weight * scale * fixed
    return add(*left_over)
