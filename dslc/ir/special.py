"""Special functions. Each has a runtime function of the same name."""

from __future__ import annotations

import math
from collections.abc import Callable

from dslc.ir.functions import HALF, PI, exp, log, log1p, xlog1py, xlogy
from dslc.ir.interval import UNIT, Interval
from dslc.ir.logic import both, less, where
from dslc.ir.nodes import INF, NEG_INF, ONE, ZERO, Const, Expr, Op
from dslc.runtime.scalar import beta, counts, gamma, normal, student
from dslc.runtime.scalar import lgamma as gamma_function

_NONPOSITIVE = Interval(-math.inf, 0)

lgamma: Op = Op(
    "lgamma",
    gamma_function.lgamma,
    {ONE: ZERO, Const(2): ZERO}.get,
    partials=lambda x: [digamma(x)],
)
digamma: Op = Op("digamma", gamma_function.digamma, partials=lambda x: [trigamma(x)])
trigamma: Op = Op("trigamma", gamma_function.trigamma)
lbeta = Op(
    "lbeta",
    gamma_function.lbeta,
    lambda a, b: -log(b) if a is ONE else -log(a) if b is ONE else None,
    partials=lambda a, b: [digamma(a) - digamma(a + b), digamma(b) - digamma(a + b)],
)
lchoose = Op(
    "lchoose",
    gamma_function.lchoose,
    lambda n, k: ZERO if k is ZERO or k is n or n is ONE else None,
    partials=lambda n, k: [
        digamma(n + 1) - digamma(n - k + 1),
        digamma(n - k + 1) - digamma(k + 1),
    ],
)
log_rising = Op(  # lgamma(x + steps) - lgamma(x), without the cancellation
    "log_rising",
    gamma_function.log_rising,
    lambda x, steps: ZERO if steps is ZERO else log(x) if steps is ONE else None,
    partials=lambda x, steps: [digamma(x + steps) - digamma(x), digamma(x + steps)],
)


def _log_density(
    evaluate: Callable[..., float], expansion: Callable[..., Expr], bounds: Interval
) -> Op:
    return Op(evaluate.__name__, evaluate, bounds=bounds, expansion=expansion)


log_beta_pdf = _log_density(
    beta.log_beta_pdf,
    lambda x, a, b: xlogy(a - 1, x) + xlog1py(b - 1, -x) - lbeta(a, b),
    Interval(),
)
log_gamma_pdf = _log_density(
    gamma.log_gamma_pdf, lambda x, a: xlogy(a - 1, x) - x - lgamma(a), Interval()
)
log_student_pdf = _log_density(
    student.log_student_pdf,
    lambda x, df: -(df + 1) / 2 * log1p(x**2 / df) - log(df) / 2 - lbeta(df / 2, HALF),
    Interval(-math.inf, 0, low_open=True),
)
log_poisson_pmf = _log_density(
    counts.log_poisson_pmf, lambda x, rate: xlogy(x, rate) - rate - lgamma(x + 1), _NONPOSITIVE
)
log_binomial_pmf = _log_density(
    counts.log_binomial_pmf,
    lambda x, n, p: lchoose(n, x) + xlogy(x, p) + xlog1py(n - x, -p),
    _NONPOSITIVE,
)
log_negative_binomial_pmf = _log_density(
    counts.log_negative_binomial_pmf,
    lambda x, size, odds: (
        xlogy(x, odds) - (x + size) * log1p(odds) - lbeta(size, x + 1) - log(x + size)
    ),
    _NONPOSITIVE,
)
log_beta_binomial_pmf = _log_density(
    counts.log_beta_binomial_pmf,
    lambda x, n, a, b: lchoose(n, x) + lbeta(a + x, b + n - x) - lbeta(a, b),
    _NONPOSITIVE,
)
log_hypergeometric_pmf = Op(
    "log_hypergeometric_pmf", counts.log_hypergeometric_pmf, bounds=_NONPOSITIVE
)


def _tail(
    evaluate: Callable[..., float],
    logarithm: Callable[..., float],
    log_density: Callable[..., Expr],
    inverse: Callable[..., Expr] | None,
    monotone: tuple[int, ...],
    support: tuple[Expr, Expr],
) -> Op:
    """A cdf or, if it falls with its first argument, a survival function; with its log."""
    sign, start, stop = monotone[0], support[0].bounds.low, support[1].bounds.high

    def at_end(x: Expr, *_: Expr) -> Expr | None:
        if x.bounds.high <= start or x.bounds.low >= stop:
            return ONE if (x.bounds.low >= stop) == (sign > 0) else ZERO
        return None

    def slope(x: Expr, *rest: Expr, divisor: Expr = ZERO) -> list[Expr | None]:
        inside = both(less(start, x), less(x, stop))
        return [where(inside, sign * exp(log_density(x, *rest) - divisor), 0), *[None] * len(rest)]

    log_op: Op = Op(
        logarithm.__name__,
        logarithm,
        lambda *args: (known := at_end(*args)) and log(known),
        partials=lambda *args: slope(*args, divisor=log_op(*args)),
        monotone=monotone,
        bounds=_NONPOSITIVE._replace(low_open=math.isinf(start)),
    )
    never_sure = math.isinf(start) and math.isinf(stop)
    return Op(
        evaluate.__name__,
        evaluate,
        at_end,
        partials=slope,
        monotone=monotone,
        inverse=inverse,
        bounds=Interval(0, 1, True, True) if never_sure else UNIT,
        logarithm=log_op,
    )


def _quantile(
    evaluate: Callable[..., float], sign: int, cdf: Callable[..., Expr], ends: tuple[Expr, Expr]
) -> Op:
    at_ends = dict(zip((ZERO, ONE), ends[::sign], strict=True))
    if ends[0] is NEG_INF:
        at_ends[Const(HALF)] = ZERO
    return Op(
        evaluate.__name__,
        evaluate,
        lambda q, *_: at_ends.get(q),
        monotone=(sign, *[0] * (evaluate.__code__.co_argcount - 1)),
        inverse=cdf,
        bounds=Interval(ends[0].bounds.low, ends[1].bounds.high),
    )


_LINE, _HALF_LINE, _SHARES = (NEG_INF, INF), (ZERO, INF), (ZERO, ONE)


def log_normal_pdf(z: Expr) -> Expr:
    return -(z**2) / 2 - log(2 * PI) / 2


normal_quantile: Op = _quantile(normal.normal_quantile, 1, lambda z: normal_cdf(z), _LINE)
student_quantile: Op = _quantile(student.student_quantile, 1, lambda *a: student_cdf(*a), _LINE)
beta_quantile: Op = _quantile(beta.beta_quantile, 1, lambda *a: beta_cdf(*a), _SHARES)
beta_upper_quantile: Op = _quantile(beta.beta_upper_quantile, -1, lambda *a: beta_sf(*a), _SHARES)
gamma_quantile: Op = _quantile(gamma.gamma_quantile, 1, lambda *a: gamma_cdf(*a), _HALF_LINE)
gamma_upper_quantile: Op = _quantile(
    gamma.gamma_upper_quantile, -1, lambda *a: gamma_sf(*a), _HALF_LINE
)

normal_cdf: Op = _tail(
    normal.normal_cdf, normal.log_normal_cdf, log_normal_pdf, normal_quantile, (1,), _LINE
)
student_cdf: Op = _tail(
    student.student_cdf, student.log_student_cdf, log_student_pdf, student_quantile, (1, 0), _LINE
)
beta_cdf: Op = _tail(
    beta.beta_cdf, beta.log_beta_cdf, log_beta_pdf, beta_quantile, (1, -1, 1), _SHARES
)
beta_sf: Op = _tail(
    beta.beta_sf, beta.log_beta_sf, log_beta_pdf, beta_upper_quantile, (-1, 1, -1), _SHARES
)
gamma_cdf: Op = _tail(
    gamma.gamma_cdf, gamma.log_gamma_cdf, log_gamma_pdf, gamma_quantile, (1, -1), _HALF_LINE
)
gamma_sf: Op = _tail(
    gamma.gamma_sf, gamma.log_gamma_sf, log_gamma_pdf, gamma_upper_quantile, (-1, 1), _HALF_LINE
)
beta_prime_cdf = _tail(
    beta.beta_prime_cdf,
    beta.log_beta_prime_cdf,
    lambda odds, a, b: xlogy(a - 1, odds) - (a + b) * log1p(odds) - lbeta(a, b),
    None,
    (1, -1, 1),
    _HALF_LINE,
)
