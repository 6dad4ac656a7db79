"""Special functions. Each is the runtime function of its name."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

from dslc.ir.algebra import together
from dslc.ir.calculus import derivative
from dslc.ir.functions import HALF, PI, exp, expm1, log, log1p, maximum, xlog1py, xlogy
from dslc.ir.interval import ANYTHING, NONNEGATIVE, POSITIVE, REAL, UNIT, Interval
from dslc.ir.logic import less, where
from dslc.ir.nodes import INF, NEG_INF, ONE, ZERO, Const, Expr, Op, Symbol, substitute
from dslc.runtime.scalar import beta, counts, gamma, normal, student
from dslc.runtime.scalar import lgamma as factorials

LOG_ROOT_TAU = log(2 * PI) / 2
_LOG_UNIT = Interval(-math.inf, 0)
_LONGEST_EXACT = 64  # the most terms of a sum or product that is worked out exactly


def small_count(expr: Expr) -> int | None:
    """The value of a whole constant from 0 up to a size that exact arithmetic handles quickly."""
    value = expr.value if isinstance(expr, Const) else None
    return value if isinstance(value, int) and 0 <= value <= _LONGEST_EXACT else None


def _finite_if_positive(*args: Expr) -> Interval:
    return REAL if all(a.bounds.positive and a.bounds.finite for a in args) else ANYTHING


def _on_positives(op: Op, x: Expr, rising: bool) -> Interval:
    """The bounds of a function that is monotone right of its pole at 0."""
    if not x.bounds.positive or op.evaluate is None:
        return ANYTHING
    ends = [op.evaluate(float(min(end, 1e308))) for end in x.bounds[:2]]
    ends[1] = ends[1] if x.bounds.bounded else math.inf if rising else 0.0
    low, high = sorted(ends)
    return Interval.around(low - 1e-14, high + 1e-14).meet(REAL if rising else POSITIVE)


def _pinned(op: Op, *args: Expr, otherwise: Interval) -> Interval:
    """The bounds of a call on constants, for a function that is monotone in no argument."""
    if op.evaluate is None or not all(isinstance(arg, Const) for arg in args):
        return otherwise
    try:
        value = op.evaluate(*[float(arg.bounds.low) for arg in args])
    except (ArithmeticError, ValueError):
        return ANYTHING
    return Interval.around(value - 1e-10, value + 1e-10) if math.isfinite(value) else otherwise


def _lgamma(x: Expr) -> Expr | None:
    count = small_count(x)
    return log(math.factorial(count - 1)) if count else None


def _lbeta(a: Expr, b: Expr) -> Expr | None:
    if ONE in (a, b):
        return -log(a * b)
    m, n = small_count(a), small_count(b)
    return -log(m * math.comb(m + n - 1, m)) if m and n else None


def _lchoose(n: Expr, k: Expr) -> Expr | None:
    if n.bounds.nonnegative and k in (ZERO, n):
        return ZERO
    top, bottom = small_count(n), small_count(k)
    return None if top is None or bottom is None else log(math.comb(top, bottom))


lgamma: Op = Op(
    "lgamma",
    factorials.lgamma,
    _lgamma,
    partials=lambda x: [digamma(x)],
    bounds=lambda x: _pinned(lgamma, x, otherwise=_finite_if_positive(x).meet(_lgamma_floor(x))),
)
digamma: Op = Op(
    "digamma",
    factorials.digamma,
    partials=lambda x: [trigamma(x)],
    bounds=lambda x: _on_positives(digamma, x, rising=True),
)
trigamma: Op = Op(
    "trigamma", factorials.trigamma, bounds=lambda x: _on_positives(trigamma, x, rising=False)
)
lbeta: Op = Op(
    "lbeta",
    factorials.lbeta,
    _lbeta,
    partials=lambda a, b: [digamma(a) - digamma(a + b), digamma(b) - digamma(a + b)],
    monotone=(-1, -1),
    bounds=lambda a, b: _pinned(lbeta, a, b, otherwise=_finite_if_positive(a, b)),
)
lchoose: Op = Op(
    "lchoose",
    factorials.lchoose,
    _lchoose,
    partials=lambda n, k: [
        digamma(n + 1) - digamma(n - k + 1),
        digamma(n - k + 1) - digamma(k + 1),
    ],
    bounds=lambda n, k: _pinned(lchoose, n, k, otherwise=_finite_if_positive(k + 1, n - k + 1)),
)
log_rising: Op = Op(  # lgamma(x + h) - lgamma(x)
    "log_rising",
    factorials.log_rising,
    lambda x, h: {ZERO: ZERO, ONE: log(x)}.get(h),
    partials=lambda x, h: [digamma(x + h) - digamma(x), digamma(x + h)],
    bounds=lambda x, h: _pinned(log_rising, x, h, otherwise=_finite_if_positive(x, x + h)),
)


def _lgamma_floor(x: Expr) -> Interval:
    return Interval(-0.13) if x.bounds.positive else ANYTHING


def _log_density(evaluate: Callable[..., float], expansion: Callable[..., Expr]) -> Op:
    """A log density that stays accurate where the terms of its expansion cancel."""

    def partials(*args: Expr) -> list[Expr]:
        symbols = [Symbol(f"argument{k}") for k in range(len(args))]
        formula, values = expansion(*symbols), dict(zip(symbols, args, strict=True))
        return [substitute(derivative(formula, symbol), values) for symbol in symbols]

    name = evaluate.__name__
    bounds = _LOG_UNIT if name.endswith("pmf") else ANYTHING
    return Op(name, evaluate, partials=partials, bounds=bounds, expansion=expansion)


def _negative_binomial_terms(x: Expr, size: Expr, odds: Expr) -> Expr:
    success = together(1 / (1 + odds))
    return log_rising(size, x) - lgamma(x + 1) + size * log(success) + xlogy(x, odds * success)


log_beta_pdf = _log_density(
    beta.log_beta_pdf, lambda x, a, b: xlogy(a - 1, x) + xlog1py(b - 1, -x) - lbeta(a, b)
)
log_gamma_pdf = _log_density(gamma.log_gamma_pdf, lambda x, a: xlogy(a - 1, x) - x - lgamma(a))
log_student_pdf = _log_density(
    student.log_student_pdf,
    lambda x, df: -(df + 1) / 2 * log1p(x**2 / df) - log(df) / 2 - lbeta(df / 2, HALF),
)
log_binomial_pmf = _log_density(
    counts.log_binomial_pmf, lambda x, n, p: lchoose(n, x) + xlogy(x, p) + xlog1py(n - x, -p)
)
log_poisson_pmf = _log_density(
    counts.log_poisson_pmf, lambda x, rate: xlogy(x, rate) - rate - lgamma(x + 1)
)
log_negative_binomial_pmf = _log_density(counts.log_negative_binomial_pmf, _negative_binomial_terms)
log_beta_binomial_pmf = _log_density(
    counts.log_beta_binomial_pmf,
    lambda x, n, a, b: lchoose(n, x) + lbeta(a + x, b + n - x) - lbeta(a, b),
)
log_hypergeometric_pmf = _log_density(
    counts.log_hypergeometric_pmf,
    lambda x, size, good, n: lchoose(good, x) + lchoose(size - good, n - x) - lchoose(size, n),
)


def _tail(
    evaluate: Callable[..., float],
    evaluate_log: Callable[..., float],
    log_density: Callable[..., Expr],
    monotone: tuple[int, ...],
    exactly: Callable[..., Expr | None],
    invert: Callable[..., float] | None = None,
    support: Interval = ANYTHING,
    bounds: Interval = UNIT,
) -> tuple[Op, Op, Op]:
    """A tail probability, its log and its inverse. `exactly` gives the values it knows."""
    sign, shapes = monotone[0], [None] * (len(monotone) - 1)

    def exact_log(*args: Expr) -> Expr | None:
        value = exactly(*args)
        return None if value is None else log(value)

    def exact_inverse(q: Expr, *rest: Expr) -> Expr | None:
        ends: dict[Expr, Expr] = {ZERO: Const(support.low), ONE: Const(support.high)}
        if q is Const(HALF):
            middles = (ZERO, Const(HALF))
            return next((x for x in middles if exactly(x, *rest) is q), None)
        return ends.get(q if sign > 0 else 1 - q)

    tail: Op = Op(
        evaluate.__name__,
        evaluate,
        exactly,
        lambda *args: [sign * exp(log_density(*args)), *shapes],
        monotone,
        inverse=(lambda *args: quantile(*args)) if invert else None,
        bounds=bounds,
        logarithm=lambda *args: log_tail(*args),
    )
    log_tail: Op = Op(
        evaluate_log.__name__,
        evaluate_log,
        exact_log,
        lambda *args: [sign * exp(log_density(*args) - log_tail(*args)), *shapes],
        monotone,
        bounds=_LOG_UNIT._replace(low_open=bounds.low_open, high_open=bounds.high_open),
    )
    quantile: Op = Op(
        invert.__name__ if invert else "",
        invert,
        exact_inverse,
        lambda q, *rest: [sign * exp(-log_density(quantile(q, *rest), *rest)), *shapes],
        (sign, *[-sign * direction for direction in monotone[1:]]),
        inverse=tail,
        bounds=support,
    )
    return tail, log_tail, quantile


def _symmetric(x: Expr, *_: Expr) -> Expr | None:
    known: dict[Expr, Expr] = {NEG_INF: ZERO, ZERO: Const(HALF), INF: ONE}
    return known.get(x)


def _beta_cdf(x: Expr, a: Expr, b: Expr) -> Expr | None:
    if b is ZERO or (x.bounds.nonpositive and a.bounds.positive and b.bounds.finite):
        return ZERO
    if b.bounds.positive and a.bounds.finite and (a is ZERO or x.bounds.low >= 1):
        return ONE
    if x is Const(HALF) and a is b and a.bounds.positive:
        return x
    m, n, p = small_count(a), small_count(b), x.bounds.low
    if not (m and n and isinstance(x, Const) and isinstance(p, Fraction)):
        return None
    trials = m + n - 1
    if trials * p.denominator.bit_length() > 800:  # the result may be too small for a float
        return None
    good, bad = p.numerator, p.denominator - p.numerator
    ways = sum(math.comb(trials, k) * good**k * bad ** (trials - k) for k in range(m, trials + 1))
    return Const(Fraction(ways, p.denominator**trials))


def _beta_prime_cdf(odds: Expr, a: Expr, b: Expr) -> Expr | None:
    known = isinstance(odds, Const) and odds.bounds.nonnegative
    return _beta_cdf(1 - 1 / (1 + odds), a, b) if known else ZERO if b is ZERO else None


def _gamma_cdf(x: Expr, a: Expr) -> Expr | None:
    if a is INF or (x.bounds.nonpositive and a.bounds.positive):
        return ZERO
    if a is ZERO or (x is INF and a.bounds.finite):
        return ONE
    return -expm1(-maximum(x, 0)) if a is ONE else None


def _gamma_sf(x: Expr, a: Expr) -> Expr | None:
    return exp(-maximum(x, 0)) if a is ONE else _complement(_gamma_cdf(x, a))


def _complement(probability: Expr | None) -> Expr | None:
    return None if probability is None else 1 - probability


def _log_beta_prime_pdf(odds: Expr, a: Expr, b: Expr) -> Expr:
    inside = xlogy(a - 1, odds) - (a + b) * log1p(odds) - lbeta(a, b)
    return where(less(odds, 0), NEG_INF, inside)


_OPEN_UNIT = Interval(0, 1, True, True)
_HALF_LINE = NONNEGATIVE._replace(high_open=False)

normal_cdf, log_normal_cdf, normal_quantile = _tail(
    normal.normal_cdf,
    normal.log_normal_cdf,
    lambda z: -(z**2) / 2 - LOG_ROOT_TAU,
    (1,),
    _symmetric,
    normal.normal_quantile,
    bounds=_OPEN_UNIT,
)
student_cdf, log_student_cdf, student_quantile = _tail(
    student.student_cdf,
    student.log_student_cdf,
    log_student_pdf,
    (1, 0),
    _symmetric,
    student.student_quantile,
    bounds=_OPEN_UNIT,
)
beta_cdf, log_beta_cdf, beta_quantile = _tail(
    beta.beta_cdf, beta.log_beta_cdf, log_beta_pdf, (1, -1, 1), _beta_cdf, beta.beta_quantile, UNIT
)
beta_sf, log_beta_sf, beta_upper_quantile = _tail(
    beta.beta_sf,
    beta.log_beta_sf,
    log_beta_pdf,
    (-1, 1, -1),
    lambda *args: _complement(_beta_cdf(*args)),
    beta.beta_upper_quantile,
    UNIT,
)
beta_prime_cdf, log_beta_prime_cdf, _ = _tail(
    beta.beta_prime_cdf, beta.log_beta_prime_cdf, _log_beta_prime_pdf, (1, -1, 1), _beta_prime_cdf
)
gamma_cdf, log_gamma_cdf, gamma_quantile = _tail(
    gamma.gamma_cdf,
    gamma.log_gamma_cdf,
    log_gamma_pdf,
    (1, -1),
    _gamma_cdf,
    gamma.gamma_quantile,
    _HALF_LINE,
)
gamma_sf, log_gamma_sf, gamma_upper_quantile = _tail(
    gamma.gamma_sf,
    gamma.log_gamma_sf,
    log_gamma_pdf,
    (-1, 1),
    _gamma_sf,
    gamma.gamma_upper_quantile,
    _HALF_LINE,
)
