"""Both runtimes' special functions against mpmath, over the whole range of shapes and tails."""

import importlib
import itertools
import math
from functools import cache

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

MODULES = ["elementary", "lgamma", "normal", "gamma", "beta", "student", "counts"]
SHAPES = [1e-3, 0.03, 0.5, 1.0, 7.0, 150.0, 600.0, 2.5e4, 1e6, 1e9]
LEVELS = [1e-300, 1e-120, 1e-30, 1e-7, 1e-3, 0.2, 0.5]
INF = math.inf


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(50):
        yield


@pytest.fixture(params=["scalar", "vector"])
def backend(request):
    return request.param


def find(backend, name):
    modules = (importlib.import_module(f"dslc.runtime.{backend}.{m}") for m in MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def apply(backend, name, rows):
    function = find(backend, name)
    if backend == "scalar":
        return [function(*row) for row in rows]
    with np.errstate(all="ignore"):
        return function(*np.array(rows, dtype=float).T)


def check(backend, name, expected, tolerance=1e-11, floor=1e-300):
    """`expected` maps arguments to a value. Errors are relative, down to values of `floor`."""
    wrong = [
        (row, found, float(value))
        for (row, value), found in zip(
            expected.items(), apply(backend, name, list(expected)), strict=True
        )
        if found != float(value) and not abs(found - value) / max(abs(value), floor) <= tolerance
    ]
    assert not wrong, (name, len(wrong), wrong[:4])


def table(function, rows):
    return {row: function(*map(mp.mpf, row)) for row in rows}


def log_beta(a, b):
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


def log_choose(n, k):
    return -mp.log(n + 1) - log_beta(k + 1, n - k + 1)


RULE = mp.calculus.quadrature.GaussLegendre(mp.mp).calc_nodes(3, 120)


def log_tails(log_density, u, mode, width):
    """log cdf and log sf of a log-concave density, by integrating outward from u."""
    side, top, total, start = (1 if u > mode else -1), log_density(u), 0, u
    step = min(width, 1) / mp.mpf(2)
    while (level := log_density(start)) > top - 40:
        while level - log_density(start + side * step) > 6:
            step /= 2
        points = ((start + side * step * (1 + t) / 2, w) for t, w in RULE)
        total += step / 2 * mp.fsum(w * mp.exp(log_density(v) - top) for v, w in points)
        start += side * step
        step = min(2 * step, 1 + min(abs(start), abs(start - mode)) / 8)
    tail = top + mp.log(total)
    return (tail, mp.log1p(-mp.exp(tail)))[::-side]


def both_logs(cdf, sf):
    return (mp.log(cdf), mp.log1p(-cdf)) if cdf < sf else (mp.log1p(-sf), mp.log(sf))


@cache
def gamma_tails(x, a):
    x, a = mp.mpf(x), mp.mpf(a)
    if a < 200:
        return both_logs(*(mp.gammainc(a, *to, regularized=True) for to in [(0, x), (x, mp.inf)]))
    scale = mp.loggamma(a)
    return log_tails(lambda u: a * u - mp.exp(u) - scale, mp.log(x), mp.log(a), a**-0.5)


@cache
def beta_tails(x, a, b):
    x, a, b = mp.mpf(x), mp.mpf(a), mp.mpf(b)
    if x * (a + b) > a and x > 0.5:
        return beta_tails(1 - x, b, a)[::-1]
    scale = log_beta(a, b)
    if x * (a + b) < 30 and x <= 0.5:  # the hypergeometric series is short
        with mp.workdps(80):
            series = mp.hyp2f1(a + b, 1, a + 1, x)
            tail = a * mp.log(x) + b * mp.log1p(-x) + mp.log(series / a) - log_beta(a, b)
            if tail < -1e-30:
                return tail, mp.log1p(-mp.exp(tail))

    def log_density(u):
        return a * u - (a + b) * mp.log1p(mp.exp(u)) - scale

    return log_tails(log_density, mp.log(x / (1 - x)), mp.log(a / b), mp.sqrt(1 / a + 1 / b))


def gamma_rows():
    for a in [1e-9, *SHAPES]:
        near = [a + z * math.sqrt(a) for z in (-35, -4.6, -3.9, -1, 0, 0.3, 3.9, 4.6, 35)]
        yield from ((x, a) for x in [*near, 1e-300, 1e-8, 0.9, a + 1.01, 800.0, 30 * a] if x > 0)


def beta_rows():
    for a, b in [(1e-9, 2.0), (1e9, 2e9), (30.0, 1e9), *itertools.combinations(SHAPES, 2)]:
        mean, sd = a / (a + b), math.sqrt(a * b / (a + b + 1)) / (a + b)
        near = [mean + z * sd for z in (-30, -3.9, 0.2, 4.5, 30)]
        yield from ((x, a, b) for x in [*near, 1e-200, 1 - 1e-9] if 0 < x < 1)


def check_tails(backend, family, tails):
    for side, name in enumerate(["cdf", "sf"]):
        check(backend, f"log_{family}_{name}", {row: t[side] for row, t in tails.items()})
        check(backend, f"{family}_{name}", {row: mp.exp(t[side]) for row, t in tails.items()})


def test_gamma_tails(backend):
    check_tails(backend, "gamma", {row: gamma_tails(*row) for row in gamma_rows()})


def test_beta_tails(backend):
    tails = {row: beta_tails(*row) for row in beta_rows()}
    check_tails(backend, "beta", tails)
    mirrored = {(1 - x, b, a): t[::-1] for (x, a, b), t in tails.items() if 1 - (1 - x) == x}
    check_tails(backend, "beta", mirrored)


def student_rows():
    return itertools.product([-1e200, -1e6, -35.0, -2.0, -1e-9, 0.4, 9.0], SHAPES)


def test_student(backend):
    def log_cdf(x, df):
        tail = beta_tails(df / (df + x * x), df / 2, 0.5)[0] - mp.log(2)
        return tail if x < 0 else mp.log1p(-mp.exp(tail))

    def log_pdf(x, df):
        return -(df + 1) / 2 * mp.log1p(x * x / df) - mp.log(df) / 2 - log_beta(df / 2, 0.5)

    logs = table(log_cdf, student_rows())
    check(backend, "log_student_cdf", logs)
    check(backend, "student_cdf", {row: mp.exp(value) for row, value in logs.items()})
    check(backend, "log_student_pdf", table(log_pdf, student_rows()))


def check_inverse(backend, name, log_tail, rows, rising=True):
    """The true quantile lies within a relative 1e-10, going by the tail tested above."""
    points = np.array(apply(backend, name, rows))
    margin = np.abs(np.clip(points, -1e300, 1e300)) * 1e-10 + 1e-300
    ends = np.minimum(points - margin, 1e300), np.maximum(points + margin, -1e300)
    low, high = (
        apply(backend, log_tail, [(x, *row[1:]) for x, row in zip(end.tolist(), rows, strict=True)])
        for end in (ends if rising else ends[::-1])
    )
    wrong = [
        (row, point)
        for row, point, least, most in zip(rows, points, low, high, strict=True)
        if not least - 1e-15 <= math.log(row[0]) <= most + 1e-15
    ]
    assert not wrong, (name, len(wrong), wrong[:4])


@pytest.mark.parametrize(("family", "count"), [("gamma", 1), ("beta", 2)])
def test_quantiles_invert_the_tails(backend, family, count):
    rows = list(itertools.product([*LEVELS, 0.9, 1 - 1e-12], *[SHAPES] * count))
    check_inverse(backend, f"{family}_quantile", f"log_{family}_cdf", rows)
    check_inverse(backend, f"{family}_upper_quantile", f"log_{family}_sf", rows, rising=False)


def test_student_quantile(backend):
    rows = list(itertools.product([*LEVELS, 0.499, 0.9], SHAPES))
    check_inverse(backend, "student_quantile", "log_student_cdf", rows)


def test_normal(backend):
    rows = [(x,) for x in (-1e8, -300.0, -36.0, -34.0, -5.0, -1e-9, 0.0, 2.0, 9.0, 30.0)]
    check(backend, "normal_cdf", table(mp.ncdf, rows), 1e-12)
    logs = table(lambda x: both_logs(mp.ncdf(x), mp.ncdf(-x))[0], rows)
    check(backend, "log_normal_cdf", logs, 1e-12)

    def quantile(q):
        start = -mp.sqrt(-2 * mp.log(q)) if q < 0.01 else 0.1
        return mp.findroot(lambda x: mp.log(mp.ncdf(x) / q), start)

    levels = [5e-324, *LEVELS[:-1], 0.09, 0.47, 0.481, 0.5 - 1e-15, 0.975]
    check(backend, "normal_quantile", table(quantile, [(q,) for q in levels]), 1e-14)


def test_lgamma_and_its_kin(backend):
    singles = [(x,) for x in [*SHAPES, 11.9, 12.0, -2.5, 1e300]]
    check(backend, "lgamma", table(lambda x: mp.loggamma(x).real, singles), 1e-14, floor=1)
    check(backend, "digamma", table(mp.digamma, singles), 1e-14)
    check(backend, "trigamma", table(lambda x: mp.psi(1, x), singles), 1e-14)
    check(backend, "lbeta", table(log_beta, itertools.product(SHAPES, SHAPES)), 1e-12, floor=1)
    pairs = [(n, k) for n in (5.0, 300.0, 1e9, 1e15) for k in (1.0, 3.0, n // 2, n - 1)]
    check(backend, "lchoose", table(log_choose, pairs), 1e-13)
    rises = [(x, h) for x in SHAPES for h in (1e-9, 0.5, 40.0, 1e9, -x / 4)]
    rising = table(lambda x, h: mp.loggamma(x + h) - mp.loggamma(x), rises)
    check(backend, "log_rising", rising, 1e-13, floor=1)


def test_densities(backend):
    def beta(x, a, b):
        return (a - 1) * mp.log(x) + (b - 1) * mp.log1p(-x) - log_beta(a, b)

    def gamma(x, a):
        return (a - 1) * mp.log(x) - x - mp.loggamma(a)

    check(backend, "log_beta_pdf", table(beta, beta_rows()), 1e-12, floor=1)
    check(backend, "log_gamma_pdf", table(gamma, gamma_rows()), 1e-12, floor=1)


def test_counts(backend):
    def binomial(x, n, p):
        return log_choose(n, x) + x * mp.log(p) + (n - x) * mp.log1p(-p)

    def poisson(x, rate):
        return x * mp.log(rate) - rate - mp.loggamma(x + 1)

    def negative_binomial(x, size, odds):
        return log_choose(x + size - 1, x) + x * mp.log(odds) - (x + size) * mp.log1p(odds)

    def beta_binomial(x, n, a, b):
        return log_choose(n, x) + log_beta(a + x, b + n - x) - log_beta(a, b)

    def hypergeometric(x, total, good, n):
        return log_choose(good, x) + log_choose(total - good, n - x) - log_choose(total, n)

    draws = [(x, n) for n in (10.0, 1e3, 1e9) for x in (0.0, 1.0, 0.3 * n, 0.3 * n + 5, n)]
    shapes = [1e-3, 2.5, 1e9]
    for name, function, rows in [
        ("binomial", binomial, [(*d, p) for d in draws for p in (1e-12, 0.3, 1 - 1e-9)]),
        ("poisson", poisson, [(x, n * p) for x, n in draws for p in (1e-12, 0.3, 1)]),
        (
            "negative_binomial",
            negative_binomial,
            [(x, size, 0.3 * n / size) for x, n in draws for size in shapes],
        ),
        (
            "beta_binomial",
            beta_binomial,
            [(*d, a, b) for d in draws for a in shapes for b in shapes],
        ),
        ("hypergeometric", hypergeometric, [(x, 10 * n, 3 * n, n) for x, n in draws]),
    ]:
        check(backend, f"log_{name}_pmf", table(function, rows), 1e-12, floor=1)


EDGES = {
    "exp": {(1000,): INF, (-INF,): 0},
    "expm1": {(1000,): INF, (1e-20,): 1e-20},
    "log": {(0,): -INF, (INF,): INF},
    "log1p": {(-1,): -INF},
    "power": {(0, -1): INF, (0, 0): 1, (10, 400): INF, (-10, 401): -INF, (2, -1): 0.5},
    "logit": {(0,): -INF, (1,): INF, (0.5 + 2**-40,): 2**-38},
    "logistic": {(-INF,): 0, (INF,): 1, (-700,): math.exp(-700)},
    "softplus": {(1000,): 1000, (-700,): math.exp(-700), (-INF,): 0},
    "log1mexp": {(0,): -INF, (-INF,): 0, (-1e-20,): math.log(1e-20), (-50,): -math.exp(-50)},
    "logaddexp": {(-INF, -INF): -INF, (INF, INF): INF, (-INF, 2): 2, (0, 0): math.log(2)},
    "xlogy": {(0, 0): 0, (2, 0): -INF},
    "xlog1py": {(0, -1): 0, (2, -1): -INF},
    "lgamma": {(0,): INF, (-3,): INF, (1e308,): INF},
    "lbeta": {(0, 2): INF, (2, INF): -INF},
    "lchoose": {(0, 0): 0, (5, 5): 0, (5, 6): -INF, (5, -1): -INF},
    "normal_quantile": {(0,): -INF, (1,): INF, (0.5,): 0},
    "log_normal_cdf": {(-INF,): -INF, (INF,): 0},
    "beta_cdf": {(-1, 2, 3): 0, (2, 2, 3): 1, (0, 0, 3): 1, (1, 2, 0): 0, (1, INF, 2): 0},
    "log_beta_sf": {(0, 2, 3): 0, (1, 2, 3): -INF, (0, 0, 3): -INF, (1, 2, 0): 0},
    "beta_prime_cdf": {(INF, 2, 3): 1, (0, 2, 3): 0, (-1, 2, 3): 0, (INF, 2, 0): 0},
    "beta_quantile": {(0, 2, 3): 0, (1, 2, 3): 1, (0, 2, 1e-3): 0},
    "log_beta_pdf": {(0, 1, 8): math.log(8), (0, 0.5, 1): INF, (1, 2, 900): -INF, (2, 1, 1): -INF},
    "gamma_cdf": {(-1, 2): 0, (INF, 2): 1, (0, 0): 1, (3, INF): 0},
    "log_gamma_sf": {(0, 2): 0, (INF, 2): -INF, (0, 0): -INF},
    "gamma_quantile": {(0, 2): 0, (1, 2): INF},
    "log_gamma_pdf": {(0, 1): 0, (0, 0.5): INF, (0, 900): -INF, (-1, 1): -INF, (INF, 2): -INF},
    "student_cdf": {(-INF, 3): 0, (0, 3): 0.5, (INF, 3): 1},
    "student_quantile": {(0, 3): -INF, (0.5, 3): 0, (1, 3): INF},
    "log_poisson_pmf": {(0, 0): 0, (1, 0): -INF, (-1, 2): -INF},
    "log_binomial_pmf": {(0, 0, 0.3): 0, (0, 5, 0): 0, (5, 5, 1): 0, (2, 5, 1): -INF},
    "log_negative_binomial_pmf": {(0, 2, 0): 0, (1, 2, 0): -INF},
    "log_hypergeometric_pmf": {(0, 0, 0, 0): 0, (3, 9, 3, 9): 0, (2, 9, 3, 9): -INF},
}


@pytest.mark.parametrize("name", EDGES)
def test_edges(backend, name):
    check(backend, name, EDGES[name], 1e-14)
    for row, value in EDGES[name].items():  # plain numbers suit the vector runtime too
        with np.errstate(all="ignore"):
            assert find(backend, name)(*row) == pytest.approx(value, rel=1e-14, abs=0)


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("log", (-1,)),
        ("power", (-8, 0.5)),
        ("logit", (2,)),
        ("log1mexp", (1,)),
        ("lbeta", (-1, 2)),
        ("normal_quantile", (1.5,)),
        ("beta_cdf", (0.5, -1, 2)),
        ("beta_quantile", (1.5, 1, 2)),
        ("gamma_sf", (1, -2)),
        ("gamma_quantile", (-0.1, 2)),
        ("student_quantile", (2, 3)),
        ("log_poisson_pmf", (1, -2)),
        ("log_binomial_pmf", (1, 3, 1.5)),
        ("log_binomial_pmf", (0, 3, -0.5)),
    ],
)
def test_outside_the_domain(name, row):
    with pytest.raises(ValueError):
        find("scalar", name)(*row)
    assert np.isnan(apply("vector", name, [row])).all()


shapes = st.floats(-3, 9).map(lambda exponent: 10**exponent)
levels = st.floats(-250, -0.01).map(lambda exponent: 10**exponent) | st.floats(0.01, 0.99)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(levels, shapes, shapes)
def test_the_runtimes_agree(q, a, b):
    for family, arguments in [("beta", (a, b)), ("gamma", (a,)), ("student", (a,))]:
        x = find("scalar", f"{family}_quantile")(q, *arguments)
        check("vector", f"{family}_quantile", {(q, *arguments): x}, 1e-9)
        tail = find("scalar", f"log_{family}_cdf")(x, *arguments)
        check("vector", f"log_{family}_cdf", {(x, *arguments): tail}, 1e-10)
