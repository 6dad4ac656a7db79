"""Both backends' roots and minima, from one table of cases with answers by algebra."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dslc.runtime.scalar import minima, roots
from dslc.runtime.vector import minima as vector_minima
from dslc.runtime.vector import roots as vector_roots

INF, NAN = math.inf, math.nan
MATH = SimpleNamespace(**vars(math), where=lambda c, a, b: a if c else b, minimum=min, maximum=max)


def scalar(name, functions, *arguments):
    kernel = getattr(roots if "root" in name else minima, name)
    return kernel(*(f and (lambda t, f=f: f(t, MATH)) for f in functions), *arguments)


def vector(name, functions, low, high, *hints):
    """Runs a case in the middle row of three, between senseless ones."""
    kernel = getattr(vector_roots if "root" in name else vector_minima, name)
    bound = [f and (lambda t, at, f=f: f(t, np)) for f in functions]
    found = np.array(kernel((3,), *bound, np.array([NAN, low, 2]), np.array([1, high, 1]), *hints))
    assert np.isnan(found[..., ::2]).all()
    if np.isnan(found[..., 1]).any():
        raise ArithmeticError
    return found[..., 1]


BACKENDS = pytest.mark.parametrize("backend", [scalar, vector])

# name: (g, low, high, the root, how many evaluations it may take)
ROOTS = {
    "line": (lambda t, x: t - 0.3, -INF, INF, 0.3, 8),
    "exp": (lambda t, x: x.exp(t) - 2, -INF, INF, math.log(2), 16),
    "minute": (lambda t, x: t**0.25 - 1e-8, 0, 1, 1e-32, 40),
    "log": (lambda t, x: x.log(t) + 460, 0, 1, math.exp(-460), 60),
    "huge": (lambda t, x: x.log(t) - 460, 0, INF, math.exp(460), 70),
    "zero": (lambda t, x: x.tanh(t), -3, 8, 0, 25),
    "overflow on the way": (lambda t, x: x.exp(t) - 1e300, -INF, INF, math.log(1e300), 60),
    "jump": (lambda t, x: x.where(t >= 0.7, 1.0, -1.0), 0, 1, 0.7, 60),
    "flat at zero": (lambda t, x: x.minimum(t + 5, 0) + x.maximum(t - 9, 0), -INF, INF, -5, 90),
    "at the start": (lambda t, x: t, 2, 3, 2, 4),
    "at an open start": (lambda t, x: x.log(t) + 1000, 0, 1, 0, 25),
    "none": (lambda t, x: t - 9, 2, 3, 3, 4),
    "none, ever": (lambda t, x: x.tanh(t) - 2, 0, INF, INF, 20),
    "always": (lambda t, x: x.tanh(t) + 2, -INF, 0, -INF, 20),
}


@BACKENDS
@pytest.mark.parametrize("name", ROOTS)
def test_root(backend, name):
    g, low, high, truth, budget = ROOTS[name]
    calls = []
    found = backend("root", [lambda t, x: calls.append(t) or g(t, x)], low, high)
    # log(t) resolves t only to the rounding of 460.
    assert found == pytest.approx(
        truth, rel=1e-13 if name in ("log", "huge") else 1e-15, abs=5e-324
    )
    assert len(calls) <= budget


@BACKENDS
@settings(max_examples=60, deadline=None, derandomize=True)
@given(place=st.floats(-1e300, 1e300), guess=st.floats(), scale=st.floats(), jump=st.booleans())
def test_a_root_is_exact_whatever_the_hints(backend, place, guess, scale, jump):
    def g(t, x):
        return x.where(t >= place, 1.0, -1.0) if jump else t - place

    assert backend("root", [g], -INF, INF, guess, scale) == place


@BACKENDS
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    place=st.floats(-1e12, 1e12),
    low=st.sampled_from([-INF, -7.5, 0]),
    high=st.sampled_from([9.5, INF]),
)
def test_integer_root(backend, place, low, high):
    def g(t, x):
        assert np.all(t == np.floor(t))
        return t - place

    assert backend("integer_root", [g], low, high) == np.clip(
        np.ceil(place), np.ceil(low), np.floor(high)
    )


@BACKENDS
def test_a_root_where_the_function_fails_is_refused(backend):
    with pytest.raises(ArithmeticError):
        backend("root", [lambda t, x: x.sqrt(t + 3) + 1], -INF, INF)


# name: (f, slope, low, high, the smallest minimizer)
MINIMA = {
    "parabola": (lambda t, x: 1 + (t - 0.3) ** 2, lambda t, x: t - 0.3, -INF, INF, 0.3),
    "far": (lambda t, x: 1 + (t - 8e4) ** 2, lambda t, x: t - 8e4, -INF, INF, 8e4),
    "linex": (lambda t, x: x.exp(t) - 3 * t, lambda t, x: x.exp(t) - 3, -INF, INF, math.log(3)),
    "open end": (lambda t, x: t - 1e-3 * x.log(t), lambda t, x: 1 - 1e-3 / t, 0, INF, 1e-3),
    "kink": (lambda t, x: abs(t - 0.7) + 2, lambda t, x: x.where(t < 0.7, -1.0, 1.0), 0, 1, 0.7),
    "equal wells": (lambda t, x: (t * t - 2) ** 2, lambda t, x: t * (t * t - 2), -3, 4, -(2**0.5)),
    "the deeper well is the narrower": (
        lambda t, x: x.minimum((t + 2) ** 2, 40 * (t - 3.2) ** 2 - 0.01),
        lambda t, x: x.where((t + 2) ** 2 < 40 * (t - 3.2) ** 2 - 0.01, t + 2, t - 3.2),
        *(-INF, INF, 3.2),
    ),
    "lower end": (lambda t, x: t, lambda t, x: 1.0, 2, 3, 2),
    "upper end": (lambda t, x: -t * t, lambda t, x: -t, -1, 2, 2),
    "flat bottom": (
        lambda t, x: x.maximum(abs(t - 1), 0.77),
        lambda t, x: x.where(abs(t - 1) > 0.77, t - 1, 0.0),
        *(-INF, INF, 0.23),
    ),
    "flat for ever": (
        lambda t, x: 1 + x.maximum(5.3 - t, 0),
        lambda t, x: -1.0 * (t < 5.3),
        0,
        INF,
        5.3,
    ),
    "step": (lambda t, x: t * t + (t < 0.3), lambda t, x: t, -1, 1, 0.3),
    "stairs": (lambda t, x: abs(x.floor(t * 7) - 3), lambda t, x: 0.0, 0, 1, 3 / 7),
    "wall": (lambda t, x: x.where(t < 1.1, INF, t), lambda t, x: 1.0, -INF, INF, 1.1),
    "constant": (lambda t, x: 0 * t + 4, lambda t, x: 0.0, 2, INF, 2),
    "falling": (lambda t, x: -t, lambda t, x: -1.0, 0, INF, INF),
    "falling to the left": (lambda t, x: x.exp(t), lambda t, x: x.exp(t), -INF, INF, -INF),
    "asymptote": (lambda t, x: 1 + x.exp(-t), lambda t, x: -x.exp(-t), 0, INF, INF),
    "slow asymptote": (lambda t, x: 1 + 1 / t, lambda t, x: -1 / t / t, 1, INF, INF),
    "falling until it overflows": (lambda t, x: -x.exp(t), lambda t, x: -x.exp(t), 0, INF, INF),
}


@BACKENDS
@pytest.mark.parametrize("with_slope", [False, True])
@pytest.mark.parametrize("name", MINIMA)
def test_minimize(backend, name, with_slope):
    f, slope, low, high, truth = MINIMA[name]
    functions = [f, slope if with_slope else None]
    found, error = backend("minimize_with_error", functions, low, high, NAN, NAN, 1e-10)
    assert found == pytest.approx(truth, rel=1e-13 if with_slope else 3e-7)
    assert found == truth or abs(found - truth) <= error < 1e-5


@BACKENDS
@pytest.mark.parametrize(
    ("f", "low", "high", "truth"),
    [
        (lambda t, x: abs(t - 12.5) * (1 - 1e-13 * (t > 12)), 0, 25, 12),
        (lambda t, x: abs(t - 12.5) * (1 - 1e-11 * (t > 12)), 0, 25, 13),
        (lambda t, x: (t * 37 + 5) % 101, 0, 200, 49),
        (lambda t, x: (t - 31_415_926.5) ** 2, 0, 1e8, 31_415_926),
        (lambda t, x: x.maximum(abs(t + 5000), 700), -INF, INF, -5700),
        (lambda t, x: 1 + 1e-14 * abs(t - 5000.3), 0, 1e4, 4900),
        (lambda t, x: 1 / (t + 1), 0, INF, INF),
        (lambda t, x: t, 2.5, 3.5, 3),
    ],
)
def test_integer_minimize(backend, f, low, high, truth):
    assert backend("integer_minimize", [f, None], low, high) == truth


@BACKENDS
@pytest.mark.parametrize("f", [lambda t, x: 0 * t + INF, lambda t, x: x.sqrt(t - 0.3)])
def test_a_minimum_that_cannot_be_seen_is_refused(backend, f):
    with pytest.raises(ArithmeticError):
        backend("minimize", [f, None], -INF, INF)
