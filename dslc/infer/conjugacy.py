"""Recognizes a known family in a product of densities, by its atoms rather than by its spelling."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from dslc import distributions as families
from dslc.distributions.law import Law
from dslc.infer.squares import as_square
from dslc.infer.sufficient import atoms_of
from dslc.ir.algebra import Collected, tidy
from dslc.ir.functions import PI, exp, log, log1p, power, sqrt
from dslc.ir.logic import both, less, where
from dslc.ir.logspace import log_of
from dslc.ir.nodes import INF, ONE, TRUE, ZERO, Const, Expr, Kind, Symbol, multiply, product
from dslc.ir.special import lbeta, lgamma, log_rising

_LONGEST_PRODUCT = 8


class Fit(NamedTuple):
    law: Law
    log_mass: Expr  # of the atoms, over the law's whole support
    proper: Expr  # the condition for that to be finite


def _take(atoms: Collected, *wanted: Expr) -> list[Expr] | None:
    """The coefficients of these atoms, if there are no others."""
    return [atoms.get(atom, ZERO) for atom in wanted] if atoms.keys() <= set(wanted) else None


def _uniform(atoms: Collected, _: Symbol, low: Expr, high: Expr) -> Fit | None:
    if atoms or not (low.bounds.finite and high.bounds.finite):
        return None
    return Fit(families.Uniform(low, high), log(high - low), TRUE)


def _beta(atoms: Collected, v: Symbol, low: Expr, high: Expr) -> Fit | None:
    powers = _take(atoms, log(v), log1p(-v))
    if powers is None or not low.bounds.nonnegative or high.bounds.high > 1:
        return None
    a, b = (power + 1 for power in powers)
    return Fit(families.Beta(a, b), lbeta(a, b), both(less(0, a), less(0, b)))


def _gamma(atoms: Collected, v: Symbol, low: Expr, _: Expr) -> Fit | None:
    for sign, family in ((1, families.Gamma), (-1, families.InverseGamma)):
        found = _take(atoms, log(v), v**sign) if low.bounds.nonnegative else None
        if found and found[1] is not ZERO:
            shape, rate = sign * (found[0] + 1), tidy(-found[1])
            log_mass = lgamma(shape) - shape * log(rate)
            return Fit(family(shape, rate), log_mass, both(less(0, shape), less(0, rate)))
    return None


def _pareto(atoms: Collected, v: Symbol, low: Expr, high: Expr) -> Fit | None:
    found = _take(atoms, log(v)) if low.bounds.nonnegative and low is not ZERO else None
    if found is None or high is not INF:
        return None
    shape = -found[0] - 1
    log_mass = -shape * log(low) - log(shape)
    return Fit(families.Pareto(shape, low), log_mass, both(less(0, shape), less(0, low)))


def _normal(atoms: Collected, v: Symbol, *_: Expr) -> Fit | None:
    squares = [(atom, square) for atom in atoms if (square := as_square(atom, v, atoms[atom]))]
    if len(squares) != 1:
        return None
    atom, square = squares[0]
    inner, found = square.inner, _take(atoms, atom, square.inner)
    if found is None or inner not in (v, log(v)):
        return None
    precision, centre = tidy(-2 * square.curvature), -square.offset / square.slope
    slope = found[1] + (inner is not v)  # the Jacobian of log(v)
    family = families.Normal if inner is v else families.LogNormal
    log_mass = slope * centre + slope**2 / (2 * precision) + (log(2 * PI) - log(precision)) / 2
    law = family(tidy(centre + slope / precision), 1 / sqrt(precision))
    return Fit(law, log_mass, less(0, precision))


_FAMILIES: tuple[Callable[[Collected, Symbol, Expr, Expr], Fit | None], ...] = (
    _uniform,
    _beta,
    _gamma,
    _pareto,
    _normal,
)


def fit(atoms: Collected, variable: Symbol, low: Expr, high: Expr) -> Fit | None:
    """A family with these atoms whose support covers [low, high]."""
    if variable.kind is not Kind.REAL:
        return None
    return next(filter(None, (family(atoms, variable, low, high) for family in _FAMILIES)), None)


def log_evidence(prior: Law, v: Symbol, evidence: Expr) -> Expr | None:
    """The log mean of a conjugate likelihood. The two normalizers cancel for a tight prior."""
    constant, atoms = atoms_of(evidence, v)
    a, b, *_ = (*prior.node.args, ZERO, ZERO)
    if isinstance(prior, families.Beta) and (found := _take(atoms, log(v), log1p(-v))):
        s, t = found
        return constant + log_rising(a, s) + log_rising(b, t) - log_rising(a + b, s + t)
    if isinstance(prior, families.Gamma) and (found := _take(atoms, log(v), v)):
        s, c = found
        return constant + log_rising(a, s) - a * log1p(-c / b) - s * log(b - c)
    return None


def _rising(x: Expr, steps: Expr) -> Expr:
    """Gamma(x + steps) / Gamma(x)."""
    if (
        isinstance(steps, Const)
        and isinstance(steps.value, int)
        and abs(steps.value) <= _LONGEST_PRODUCT
    ):
        return multiply(*[x + k for k in range(steps.value)]) * product(
            (x + k, -1) for k in range(steps.value, 0)
        )
    return exp(log_rising(x, steps))


def _if_positive(value: Expr, *shifted: tuple[Expr, Expr]) -> Expr:
    """`value` if each positive parameter is still so after its shift, and otherwise infinite."""
    holds = [less(0, start + shift) for start, shift in shifted if not shift.bounds.nonnegative]
    return where(both(*holds), value, INF)


def tilted_mean(law: Law, v: Symbol, term: Expr) -> Expr | None:
    """E[term], for a product of powers and exponentials."""
    if not term.bounds.nonnegative:
        return None
    constant, atoms = atoms_of(log_of(term), v)
    if atoms.keys() == {v} and (log_mgf := law.log_mgf(atoms[v])) is not None:
        return exp(constant + log_mgf)
    args, found = law.node.args, _take(atoms, log(v), log1p(-v), v)
    if found is None or constant is not ZERO:
        return None
    s, t, c = found
    if isinstance(law, families.Beta) and c is ZERO:
        a, b = args
        return _if_positive(_rising(a, s) * _rising(b, t) / _rising(a + b, s + t), (a, s), (b, t))
    if t is not ZERO or c is not ZERO:
        return None
    if isinstance(law, families.Gamma):
        return _if_positive(_rising(args[0], s) * power(args[1], -s), (args[0], s))
    if isinstance(law, families.InverseGamma):
        return _if_positive(_rising(args[0], -s) * power(args[1], s), (args[0], -s))
    if isinstance(law, families.Pareto):
        return _if_positive(args[0] / (args[0] - s) * power(args[1], s), (args[0], -s))
    if isinstance(law, families.LogNormal):
        return exp(s * args[0] + (s * args[1]) ** 2 / 2)
    return ONE if s is ZERO else None
