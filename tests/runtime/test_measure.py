"""Both backends' measures, against algebra and mpmath, from one table of cases.

A case's functions take `(t, x)`, where `x` is `math` for one backend and NumPy for the other.
"""

import math
from types import SimpleNamespace

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from dslc.runtime.scalar import measure as scalar
from dslc.runtime.vector import measure as vector

INF = math.inf
TOLERANCE = 1e-10
MATH = SimpleNamespace(**vars(math), where=lambda c, a, b: a if c else b, minimum=min)
NUMPY = SimpleNamespace(**vars(np), lgamma=special.gammaln)


class Scalar:
    def __init__(self, log_weight, low, high, landmarks=(), edges=None, whole=False):
        build = scalar.integer_measure if whole else scalar.measure
        self.m = build(self.bind(log_weight), low, high, landmarks, self.bind(edges), TOLERANCE)

    def bind(self, f):
        return f and (lambda t: f(t, MATH))

    def log_mass(self):
        return self.m.log_mass, self.m.log_mass_error

    def average(self, f, edges=None, **options):
        return self.m.average_with_error(self.bind(f), self.bind(edges), **options)

    def quantile(self, q):
        return self.m.quantile_with_error(q)


class Vector:
    """Runs a case in the middle row of three, between a senseless row and an empty one."""

    def __init__(self, log_weight, low, high, landmarks=(), edges=None, whole=False):
        build = vector.integer_measure if whole else vector.measure
        bounds = np.array([math.nan, low, 1]), np.array([1, high, 0])
        self.m = build((3,), self.bind(log_weight), *bounds, landmarks, self.bind(edges), TOLERANCE)

    def bind(self, f):
        return f and (lambda t, at: f(t, NUMPY))

    def middle(self, values, errors):
        assert math.isnan(values[0])
        if math.isnan(values[1]):
            raise ArithmeticError
        return values[1], errors[1]

    def log_mass(self):
        assert self.m.log_mass[2] == -INF
        return self.middle(self.m.log_mass, self.m.log_mass_error)

    def average(self, f, edges=None, **options):
        return self.middle(
            *self.m.average_with_error((3,), self.bind(f), self.bind(edges), **options)
        )

    def quantile(self, q):
        return self.middle(*self.m.quantile_with_error(q))


BACKENDS = pytest.mark.parametrize("backend", [Scalar, Vector])


def normal(mean, sd):
    return lambda t, x: -0.5 * ((t - mean) / sd) ** 2


def beta(a, b):
    return lambda t, x: (a - 1) * x.log(t) + (b - 1) * x.log1p(-t)


def student(df):
    return lambda t, x: -(df + 1) / 2 * x.log1p(t * t / df)


def poisson(rate):
    return lambda t, x: t * math.log(rate) - x.lgamma(t + 1)


def log_normal_mass(sd):
    return mp.log(sd * mp.sqrt(2 * mp.pi))


def mean_by_quadrature(weight, f, points):
    return mp.quad(lambda t: weight(t) * f(t), points) / mp.quad(weight, points)


def one(t, x):
    return 0 * t + 1.0


def same(t, x):
    return t


Z = (normal(0, 1), -INF, INF)
CAUCHY = (student(1), -INF, INF)
PARETO = (lambda t, x: -2.05 * x.log(t), 3, INF)
EXPONENTIAL = (lambda t, x: -t, 0, INF)
UNIT = (lambda t, x: 0 * t, 0, 1)
FAR = (lambda t, x: -x.log1p(t * t) - 0.5 * ((t - 80_000) / 0.01) ** 2, -INF, INF)
TWO_PEAKS = (lambda t, x: -((t - 1) ** 2) / 18 - 200 * (t * t - 25) ** 2, -INF, INF)
WINDOW = (lambda t, x: x.where(abs(t - 700.3) < 0.01, 0.0, -INF), -INF, INF)
DATA = [math.sin(i * i) for i in range(41)]
LAPLACE = (lambda t, x: -sum(abs(t - y) for y in DATA), -INF, INF, DATA)


def integers(log_weight, low, high):
    return log_weight, low, high, (), None, True


def laplace_mass():
    """The sum of the exponential pieces between the data."""
    cuts = sorted(map(mp.mpf, DATA))
    heights = [mp.exp(-sum(abs(t - y) for y in cuts)) for t in cuts]
    inner = sum((heights[i + 1] - heights[i]) / (39 - 2 * i) for i in range(40))
    return mp.log(inner + (heights[0] + heights[-1]) / 41)


def two_peaks_weight(t):
    return mp.exp(-((t - 1) ** 2) / 18 - 200 * (t * t - 25) ** 2)


def cauchy_data_weight(t):
    return 1 / mp.fprod(1e-4 + (t - y) ** 2 for y in (-40, 3, 900))


# name: (measure, the true log mass)
MASSES = {
    "normal": (Z, lambda: log_normal_mass(1)),
    **{
        f"normal({mean:g}, {sd:g})": (
            (normal(mean, sd), -INF, INF),
            lambda sd=sd: log_normal_mass(sd),
        )
        for mean, sd in [(0, 1e-12), (3e-11, 1e-12), (0, 1e12), (-5e13, 1e12), (1e9, 1), (1e12, 30)]
    },
    **{
        f"beta({a:g}, {b:g})": ((beta(a, b), 0, 1), lambda a=a, b=b: mp.log(mp.beta(a, b)))
        for a, b in [(1, 1), (3, 9), (0.5, 0.5), (0.01, 0.02), (10.01, 0.02), (2.5, 400), (81, 7e7)]
    },
    "huge logs": ((beta(5e7, 5e7), 0, 1), lambda: mp.log(mp.beta(5e7, 5e7))),
    "hidden huge logs": (
        (lambda t, x: beta(5e7, 5e7)(t, x) + 69314718.0, 0, 1),
        lambda: mp.log(mp.beta(5e7, 5e7)) + 69314718,
    ),
    "piled at an end": (
        (normal(60, 1), 2, 3),
        lambda: log_normal_mass(1) + mp.log(mp.ncdf(-57) - mp.ncdf(-58)),
    ),
    "far tail": ((normal(0, 1), 40, INF), lambda: log_normal_mass(1) + mp.log(mp.ncdf(-40))),
    "wide bounds": ((normal(2, 0.1), -1e9, 1e15), lambda: log_normal_mass(0.1)),
    "cauchy": (CAUCHY, lambda: mp.log(mp.pi)),
    "pareto": (PARETO, lambda: mp.log(mp.mpf(3) ** -1.05 / 1.05)),
    "vague gamma": ((lambda t, x: -0.999 * x.log(t) - t, 0, INF), lambda: mp.loggamma(1 - 0.999)),
    "gumbel, which overflows": ((lambda t, x: t - x.exp(t), -INF, INF), lambda: 0),
    "twin peaks off the origin": (
        (lambda t, x: -200 * ((t - 100) ** 2 - 25) ** 2, -INF, INF),
        lambda: mp.log(2 * mp.quad(lambda t: mp.exp(-200 * (t * t - 25) ** 2), [4.9, 5, 5.1])),
    ),
    "cauchy data": (
        (lambda t, x: -sum(x.log(1e-4 + (t - y) ** 2) for y in (-40, 3, 900)), -INF, INF),
        lambda: mp.log(
            mp.quad(
                cauchy_data_weight,
                [-INF, *(y + d for y in (-40, 3, 900) for d in (-5, -0.1, 0, 0.1, 5)), INF],
            )
        ),
    ),
    "a spike at a landmark": (
        (
            lambda t, x: x.log(1 + x.exp(-0.5 * ((t - 0.7) / 1e-5) ** 2)) - t,
            0,
            INF,
            [math.nan, -3, 0.7],
        ),
        lambda: mp.log(1 + mp.exp(log_normal_mass(1e-5) - 0.7 + 0.5e-10)),
    ),
    "a kink at each datum": (LAPLACE, laplace_mass),
    "a cliff": ((lambda t, x: x.where(t < 2.7, -INF, -t), 0, INF), lambda: -2.7),
    "a window between edges": (
        (*WINDOW, (), lambda t, x: [abs(t - 700.3) - 0.01]),
        lambda: mp.log(0.02),
    ),
    "a window between landmarks": ((*WINDOW, [700.29, 700.31]), lambda: mp.log(0.02)),
    "a sliver": ((lambda t, x: -t, 1, 1 + 2.0**-45), lambda: -1 + mp.log(-mp.expm1(-(2.0**-45)))),
    "short sum": (integers(lambda t, x: x.log(t), 0.5, 100.5), lambda: mp.log(5050)),
    "poisson(3)": (integers(poisson(3), 0, INF), lambda: 3),
    "poisson(3100)": (integers(poisson(3100.4), 0, INF), lambda: 3100.4),
    "a window of 0..1e8": (integers(normal(3.3e7, 4000), 0, 1e8), lambda: log_normal_mass(4000)),
    "all integers": (integers(normal(-77.5, 3), -INF, INF), lambda: log_normal_mass(3)),
    "a peak near the first integer": (integers(normal(100, 2), 0, 1e5), lambda: log_normal_mass(2)),
    "a peak next to the last": (integers(lambda t, x: -1e5 * abs(t - 99_999), 0, 1e5), lambda: 0),
    "flat sum": (integers(lambda t, x: 0 * t, 1, 1e8), lambda: mp.log(1e8)),
    "geometric": (
        integers(lambda t, x: -t / 900, 0, INF),
        lambda: -mp.log(-mp.expm1(-1 / mp.mpf(900))),
    ),
    "zeta(2)": (integers(lambda t, x: -2 * x.log(t), 1, INF), lambda: mp.log(mp.zeta(2))),
    "zeta(1.05)": (integers(lambda t, x: -1.05 * x.log(t), 1, INF), lambda: mp.log(mp.zeta(1.05))),
    "backwards": ((normal(0, 1), 2, 1), lambda: -INF),
    "a point": ((normal(0, 1), 2, 2), lambda: -INF),
    "no weight": ((lambda t, x: 0 * t - INF, 0, INF), lambda: -INF),
    "no integers": (integers(normal(0, 1), 0.2, 0.8), lambda: -INF),
    "flat": ((lambda t, x: 0 * t, -INF, INF), lambda: INF),
    "1/t at infinity": ((lambda t, x: -x.log(t), 1, INF), lambda: INF),
    "1/t at 0": ((lambda t, x: -x.log(t) - t, 0, INF), lambda: INF),
    "haldane": ((beta(3, 0), 0, 1), lambda: INF),
    "rising": ((same, 0, INF), lambda: INF),
    "a deep flat tail": ((lambda t, x: 2000 / (1 + t * t), -INF, INF), lambda: INF),
    "harmonic": (integers(lambda t, x: -x.log(t), 1, INF), lambda: INF),
}


def above(c):
    return lambda t, x: 1.0 * (t > c), lambda t, x: [t - c]


# name: (measure, f, edges, the true mean)
MEANS = {
    "square": (Z, lambda t, x: t * t, None, lambda: 1),
    "exp(4z)": (Z, lambda t, x: x.exp(4 * t), None, lambda: mp.exp(8)),
    "exp(20z)": (Z, lambda t, x: x.exp(20 * t), None, lambda: mp.exp(200)),
    "oscillation": (Z, lambda t, x: 2 + x.cos(30 * t), None, lambda: 2),
    "log of size": (Z, lambda t, x: x.log(abs(t)), None, lambda: -(mp.euler + mp.log(2)) / 2),
    **{f"z > {c}": (Z, *above(c), lambda c=c: mp.ncdf(-c)) for c in (0, 0.3, 11.5, 30)},
    **{
        f"z > {c}, unannounced": (Z, above(c)[0], None, lambda c=c: mp.ncdf(-c))
        for c in (1e-7, 0.3, 11.5, 30)
    },
    "a costly tail": (Z, lambda t, x: 1 + 1e33 * (t > 12), None, lambda: 1 + 1e33 * mp.ncdf(-12)),
    "a narrow event": (
        Z,
        lambda t, x: 1.0 * ((t - 5.25) ** 2 < 2.0**-20),
        lambda t, x: [t + 100, (t - 5.25) ** 2 - 2.0**-20],
        lambda: mp.ncdf(-5.25 + 2.0**-10) - mp.ncdf(-5.25 - 2.0**-10),
    ),
    "a kink": (Z, lambda t, x: abs(t - 1), None, lambda: 2 * mp.npdf(1) + 2 * mp.ncdf(1) - 1),
    "far mean": (FAR, same, None, lambda: 80_000 - 2.5e-9),
    "far variance": (FAR, lambda t, x: (t - 80_000) ** 2, None, lambda: 1e-4 * (1 + 1e-13)),
    "two peaks": (
        TWO_PEAKS,
        *above(0),
        lambda: mean_by_quadrature(
            two_peaks_weight, lambda t: t > 0, [-5.1, -5, -4.9, 4.9, 5, 5.1]
        ),
    ),
    "pareto mean": (PARETO, same, None, lambda: 3 * (mp.mpf(2.05) - 1) / (mp.mpf(2.05) - 2)),
    "pareto, capped": (
        PARETO,
        lambda t, x: x.minimum(t, 1e6),
        None,
        lambda: 63 - 60 * (mp.mpf(3) / 1e6) ** 0.05,
    ),
    "log p": (
        (beta(0.01, 10.02), 0, 1),
        lambda t, x: x.log(t),
        None,
        lambda: mp.psi(0, 0.01) - mp.psi(0, 10.03),
    ),
    "log(1 - p)": (
        (beta(10.01, 0.02), 0, 1),
        lambda t, x: x.log1p(-t),
        None,
        lambda: mp.psi(0, 0.02) - mp.psi(0, 10.03),
    ),
    "sqrt(1 - p)": (
        (beta(10.01, 0.02), 0, 1),
        lambda t, x: x.sqrt(1 - t),
        None,
        lambda: mp.beta(10.01, 0.52) / mp.beta(10.01, 0.02),
    ),
    "p < 1e-100": (
        (beta(0.01, 10.02), 0, 1),
        lambda t, x: 1.0 * (t < 1e-100),
        lambda t, x: [t - 1e-100],
        lambda: mp.betainc(0.01, 10.02, 0, 1e-100, regularized=True),
    ),
    "a pole at an end": (UNIT, lambda t, x: (1 - t) ** -0.5, None, lambda: 2),
    "huge logs": (
        (beta(5e7, 5e7), 0, 1),
        lambda t, x: (t - 0.5) ** 2,
        None,
        lambda: 0.25 / (1e8 + 1),
    ),
    "f fails where there is no weight": (
        (lambda t, x: x.where(t < 1, -INF, -t), -INF, INF),
        lambda t, x: x.sqrt(t - 1),
        None,
        lambda: mp.gamma(1.5),
    ),
    "empty": ((normal(0, 1), 2, 1), one, None, lambda: 0),
    "poisson mean": (integers(poisson(3100.4), 0, INF), same, None, lambda: 3100.4),
    "poisson tail": (
        integers(poisson(3), 0, INF),
        *above(90),
        lambda: mp.gammainc(91, 0, 3, regularized=True),
    ),
    "one integer of many": (
        integers(lambda t, x: 0 * t, 1, 1e8),
        lambda t, x: 1.0 * (t == 123_456),
        lambda t, x: [t - 123_456],
        lambda: mp.mpf(10) ** -8,
    ),
    "parity": (integers(lambda t, x: 0 * t, 1, 5000), lambda t, x: t % 2, None, lambda: 0.5),
    "zeta mean": (
        integers(lambda t, x: -2.5 * x.log(t), 1, INF),
        same,
        None,
        lambda: mp.zeta(1.5) / mp.zeta(2.5),
    ),
    "pareto square": (PARETO, lambda t, x: t * t, None, lambda: INF),
    "cauchy size": (CAUCHY, lambda t, x: -abs(t), None, lambda: -INF),
    "student kurtosis": ((student(3), -INF, INF), lambda t, x: t**4, None, lambda: INF),
    "student size cubed": ((student(3), -INF, INF), lambda t, x: abs(t) ** 3, None, lambda: INF),
    "a heavy tail whose log overflows": (
        (lambda t, x: -0.7 * x.log1p(1e20 * t * t), -INF, INF),
        lambda t, x: abs(t),
        None,
        lambda: INF,
    ),
    "a square that all but overflows": (
        (lambda t, x: -1.52 * x.log1p((700 * t) ** 2), -INF, INF),
        lambda t, x: (700 * t) ** 2,
        None,
        lambda: 1 / (2 * mp.mpf(1.52) - 3),
    ),
    "1/p": (UNIT, lambda t, x: 1 / t, None, lambda: INF),
    "1/(1 - p)": (UNIT, lambda t, x: 1 / (1 - t), None, lambda: INF),
    "exp(2t)": (EXPONENTIAL, lambda t, x: x.exp(2 * t), None, lambda: INF),
    "infinite loss": (Z, lambda t, x: x.where(t > 15, INF, 1.0), None, lambda: INF),
    "zeta square": (
        integers(lambda t, x: -2.5 * x.log(t), 1, INF),
        lambda t, x: t * t,
        None,
        lambda: INF,
    ),
}


def normal_quantile(q):
    return mp.findroot(lambda z: mp.log(mp.ncdf(z) / q), special.ndtri(q))


# name: (measure, q, the true quantile)
QUANTILES = {
    **{
        f"normal {q}": (Z, q, lambda q=q: normal_quantile(q))
        for q in (1e-200, 1e-30, 1e-3, 0.3, 0.975, 1 - 1e-12)
    },
    "cauchy": (CAUCHY, 1e-40, lambda: -mp.cot(mp.pi * 1e-40)),
    "cauchy, past the samples": (CAUCHY, 1e-200, lambda: -mp.cot(mp.pi * 1e-200)),
    "pareto": (PARETO, 0.999999, lambda: 3 * (1 - mp.mpf(0.999999)) ** (-1 / (mp.mpf(2.05) - 1))),
    "a minute median": (
        (beta(0.01, 1), 0, 1),
        0.5,
        lambda: mp.mpf(0.5) ** (1 / (1 + mp.mpf(0.01 - 1))),
    ),
    "a very heavy tail": (
        (lambda t, x: -1.25 * x.log(-t), -INF, -1),
        1e-24,
        lambda: -(mp.mpf(1e-24) ** -4),
    ),
    "arcsine": ((beta(0.5, 0.5), 0, 1), 0.9, lambda: mp.sin(mp.pi * 0.45) ** 2),
    "far": (FAR, 0.5, lambda: 80_000 - 2.5e-9),
    "the start of the support": ((lambda t, x: x.where(t < 2.7, -INF, -t), 0, INF), 0, lambda: 2.7),
    "the end of the support": (Z, 1, lambda: INF),
    "a tie": (integers(lambda t, x: -x.lgamma(t + 1) - x.lgamma(42 - t), 0, 41), 0.5, lambda: 20),
    "a tie from above": (integers(lambda t, x: 0 * t, 1, 10), 0.7, lambda: 7),
    "a tie among many": (integers(lambda t, x: 0 * t, 1, 1e8), 0.25, lambda: 2.5e7),
    "poisson": (integers(poisson(3100.4), 0, INF), 0.49, lambda: 3099),
    "geometric": (
        integers(lambda t, x: -t / 900, 0, INF),
        1 - 1e-9,
        lambda: mp.ceil(-900 * mp.log(1 - mp.mpf(1 - 1e-9))) - 1,
    ),
    "the last integer": (integers(lambda t, x: x.where(t > 6, -INF, 0.0), 0, 9), 1, lambda: 6),
}


def check(found, truth, size=None):
    """The answer is accurate, its reported error covers its true one, and is itself small."""
    value, error = found
    with mp.workdps(30):
        exact = mp.mpf(truth())
        if mp.isinf(exact):
            assert value == exact
            return None
        size = size or abs(exact)
        assert abs(value - exact) <= error + 2e-16 * size
        assert error <= 2e-6 * size
        return abs(value - exact) / (size or 1)


@BACKENDS
@pytest.mark.parametrize("name", MASSES)
def test_log_mass(backend, name):
    arguments, truth = MASSES[name]
    missed = check(backend(*arguments).log_mass(), truth, 1) or 0
    assert missed <= (3e-8 if "huge" in name else TOLERANCE)


@BACKENDS
@pytest.mark.parametrize("name", MEANS)
def test_average(backend, name):
    arguments, f, edges, truth = MEANS[name]
    found = backend(*arguments).average(f, edges, may_be_infinite=name == "infinite loss")
    missed = check(found, truth) or 0
    assert missed <= (3e-8 if "huge" in name else 1e-9)


@BACKENDS
@pytest.mark.parametrize("name", QUANTILES)
def test_quantile(backend, name):
    arguments, q, truth = QUANTILES[name]
    assert (check(backend(*arguments).quantile(q), truth) or 0) <= 1e-9


@BACKENDS
@pytest.mark.parametrize(
    ("arguments", "f"),
    [
        (CAUCHY, same),
        (Z, lambda t, x: x.sqrt(t)),
        (Z, lambda t, x: 1 / abs(t - 0.3)),
        (Z, lambda t, x: x.exp(30 * t)),  # finite, but f overflows where it matters
        ((lambda t, x: 0 * t, -INF, INF), one),
        ((lambda t, x: x.sqrt(t) - t * t, -INF, INF), one),
        ((lambda t, x: x.sqrt(5 - t) - t, 0, INF), one),
        ((lambda t, x: -t * t + 0 * x.sqrt(abs(t - 1) - 0.5), -INF, INF), one),
        ((lambda t, x: -x.log(t) - 2 * x.log(x.log(t)), 2, INF), one),
        ((normal(0, 1), math.nan, 1), one),
        ((lambda t, x: 1e12 - t * t, -INF, INF), one),
    ],
)
def test_refuses_what_it_cannot_answer(backend, arguments, f):
    with pytest.raises(ArithmeticError):
        backend(*arguments).average(f)


@BACKENDS
@settings(max_examples=40, deadline=None, derandomize=True)
@given(jump=st.floats(-4, 4), size=st.floats(-5, 0), kink=st.booleans())
def test_an_unannounced_jump_or_kink_is_found(backend, jump, size, kink):
    def f(t, x):
        return 1 + 10**size * (t > jump) * (t - jump if kink else 1)

    def truth():
        tail = mp.ncdf(-jump)
        return 1 + 10**size * (mp.npdf(jump) - jump * tail if kink else tail)

    assert check(backend(*Z).average(f), truth) <= TOLERANCE


@BACKENDS
@settings(max_examples=40, deadline=None, derandomize=True)
@given(centre=st.floats(-1e3, 1e3), apart=st.floats(-1, 2), sharp=st.floats(0.5, 4))
def test_both_of_two_narrow_peaks_are_found(backend, centre, apart, sharp):
    def log_weight(t, x):
        return -((10**sharp * (((t - centre) / 10**apart) ** 2 - 1)) ** 2)

    value, _ = backend(log_weight, -INF, INF).average(*above(centre))
    assert value == pytest.approx(0.5, abs=1e-7)


@BACKENDS
@settings(max_examples=40, deadline=None, derandomize=True)
@given(df=st.floats(1, 12), depth=st.floats(2, 40))
def test_a_smooth_tail_is_not_mistaken_for_noise(backend, df, depth):
    value, error = backend(student(df), -INF, INF).quantile(10**-depth)
    assert error <= 10 * TOLERANCE * abs(value)
    tail = mp.betainc(df / 2, 0.5, 0, df / (df + value**2), regularized=True) / 2
    assert abs(tail * 10**depth - 1) <= TOLERANCE


@BACKENDS
@settings(max_examples=40, deadline=None, derandomize=True)
@given(a=st.floats(-2, 5), b=st.floats(-2, 5))
def test_any_beta(backend, a, b):
    a, b = 10**a - 1 + 1, 10**b - 1 + 1
    m = backend(beta(a, b), 0, 1)
    check(m.log_mass(), lambda: mp.log(mp.beta(a, b)), 1)
    check(m.average(same), lambda: mp.mpf(a) / (mp.mpf(a) + b))
