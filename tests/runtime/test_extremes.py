"""Values at the ends of the range of floats, in both backends."""

import math

import mpmath as mp
import numpy as np
import pytest

from dslc.runtime.scalar import beta as scalar_beta
from dslc.runtime.vector import beta as vector_beta
from tests.runtime.test_measure import BACKENDS, CAUCHY, INF, check, same


@BACKENDS
@pytest.mark.parametrize("side", [1, -1])
def test_a_panel_may_start_at_a_subnormal(backend, side):
    def log_weight(t, x):
        return x.where(side * t > 0, -side * t, -INF)

    m = backend(log_weight, -INF, INF, [0.0], lambda t, x: [-t])
    check(m.log_mass(), lambda: 0, 1)
    check(m.average(same), lambda: side)


@BACKENDS
@pytest.mark.parametrize("may_be_infinite", [False, True])
def test_an_overflow_at_a_far_probe_is_no_divergence(backend, may_be_infinite):
    def f(t, x):
        sixth = t * t * t * t * t * t
        return sixth * sixth / (1 + sixth) / (1 + sixth)

    if may_be_infinite:
        with pytest.raises(ArithmeticError):
            backend(*CAUCHY).average(f, may_be_infinite=True)
    else:
        points = [0, 1, 10, mp.inf]
        truth = 2 / mp.pi * mp.quad(lambda t: f(t, mp) / (1 + t * t), points)
        assert backend(*CAUCHY).average(f)[0] == pytest.approx(float(truth), rel=1e-9)


@BACKENDS
def test_an_overflow_on_much_mass_is_refused(backend):
    with pytest.raises(ArithmeticError):
        backend(*CAUCHY).average(lambda t, x: x.log(1 + x.exp(t)) / (1 + t * t))


@pytest.mark.parametrize("x", [5e-324, 3e-322, 1e-320, 1e-305])
@pytest.mark.parametrize(("a", "b"), [(0.01, 2), (0.001, 40), (0.2, 400), (0.3, 0.3), (1e-7, 3)])
@pytest.mark.parametrize("module", [scalar_beta, vector_beta])
def test_beta_tails_at_a_subnormal(module, x, a, b):
    with mp.workdps(40):
        truth = mp.betainc(a, b, 0, x, regularized=True)
        expected = [float(truth), float(1 - truth), float(mp.log(truth))]
    point = np.float64(x) if module is vector_beta else x
    found = [f(point, a, b) for f in (module.beta_cdf, module.beta_sf, module.log_beta_cdf)]
    assert all(map(math.isfinite, found))
    assert found == pytest.approx(expected, rel=1e-11, abs=0)
