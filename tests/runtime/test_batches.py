"""The vector calling convention: shapes, gathered values, nesting, and rows that go wrong."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy import special

from dslc.runtime.scalar import measure as scalar
from dslc.runtime.vector import measure as measure_module
from dslc.runtime.vector.measure import integer_measure, measure
from dslc.runtime.vector.minima import integer_minimize, minimize
from dslc.runtime.vector.roots import integer_root, root

INF = math.inf


def normals(shape, mean, sd=1.0):
    return measure(
        shape, lambda t, at: -0.5 * ((t - at(mean)) / at(sd)) ** 2, -INF, INF, (), None, 1e-10
    )


@pytest.mark.parametrize("shape", [(), (1,), (0,), (2, 0), (2, 3), (2100,)])
def test_any_shape(shape):
    mean = np.random.default_rng(0).normal(size=shape)
    m = normals(shape, mean)
    answers = [
        m.log_mass - math.log(2 * math.pi) / 2 + mean,
        m.average(shape, lambda t, at: t),
        m.quantile(0.5),
        root(shape, lambda t, at: t - at(mean), -INF, INF),
        minimize(shape, lambda t, at: abs(t - at(mean)), None, -9, 9),
    ]
    for answer in answers:
        np.testing.assert_allclose(answer, mean, rtol=0, atol=1e-10, strict=True)


def test_values_broadcast_and_keep_their_own_axes():
    rng = np.random.default_rng(1)
    x, history, precision = rng.normal(size=(5, 2, 3)), rng.normal(size=4), np.array([[1.0], [9.0]])

    def log_weight(t, at):
        return (
            -at(precision) / 2 * (((at(x, 1) - t) ** 2).sum(0) + ((at(history, 1) - t) ** 2).sum(0))
        )

    m = measure((2, 3), log_weight, -INF, INF, [x, 0.0], None, 1e-10)
    mean, q = (x.sum(0) + history.sum()) / 9, np.array([0.01, 0.5, 0.9, np.nan])[:, None, None]
    np.testing.assert_allclose(m.quantile(q), mean + special.ndtri(q) / np.sqrt(9 * precision))
    cut = np.arange(4.0)[:, None, None]
    tail = m.average((4, 2, 3), lambda t, at: t > at(cut), lambda t, at: [t - at(cut), 1.0])
    np.testing.assert_allclose(tail, special.ndtr((mean - cut) * np.sqrt(9 * precision)), rtol=1e-9)


def test_rows_of_every_kind_do_not_disturb_each_other():
    low = np.array([0, 0, -INF, np.nan, 3, 0, 1, -INF, 0, 2])
    high = np.array([1, INF, 0, 1, 2, INF, 1 + 1e-13, INF, 1, 3])
    rate = np.array([1, 2, -4, 1, 1, 0, 1, 1, np.nan, INF])
    m = measure((10,), lambda t, at: -at(rate) * t, low, high)
    masses = [1 - 1 / math.e, 0.5, 0.25, np.nan, 0, INF, (high[6] - 1) / math.e, INF, np.nan, 0]
    np.testing.assert_allclose(np.exp(m.log_mass), masses, rtol=1e-8)
    means = [1 - 1 / (math.e - 1), 0.5, -0.25, np.nan, 0, np.nan, 1, np.nan, np.nan, 0]
    np.testing.assert_allclose(m.average((10,), lambda t, at: t), means, rtol=1e-8)
    medians = m.quantile(0.5)
    np.testing.assert_allclose(medians[1:3], math.log(2) / rate[1:3], rtol=1e-8)
    assert np.isnan(medians[[3, 4, 5, 7, 8, 9]]).all()


def test_short_and_long_sums_share_a_batch():
    n = np.array([0, 1, 24, 25, 255, 256, 1030, 1e7, -1, np.nan])
    m = integer_measure((10,), lambda t, at: 0.0, 0, n, (), None, 1e-10)
    np.testing.assert_allclose(np.exp(m.log_mass), n + 1, rtol=1e-12)
    np.testing.assert_allclose(m.average((10,), lambda t, at: t), np.maximum(n, 0) / 2, rtol=1e-12)
    np.testing.assert_array_equal(m.quantile(0.5)[:8], n[:8] // 2)
    np.testing.assert_array_equal(m.quantile(1)[:8], n[:8])


def test_searches_average_over_a_measure_from_outside():
    mean = np.array([-3.0, 0.4, 20.0])
    m = normals((3,), mean, 0.5)

    def risk(d, at):
        return at(m).average(d.shape, lambda t, at2: np.exp(at2(d) - t) - (at2(d) - t))

    def slope(d, at):
        return at(m).average(d.shape, lambda t, at2: np.expm1(at2(d) - t))

    np.testing.assert_allclose(root((3,), slope, -INF, INF), mean - 0.125, rtol=1e-9)
    np.testing.assert_allclose(minimize((3,), risk, slope, -INF, INF), mean - 0.125, rtol=1e-9)
    np.testing.assert_array_equal(integer_root((3,), slope, -INF, INF), [-3, 1, 20])
    np.testing.assert_array_equal(integer_minimize((3,), risk, None, -INF, INF), [-3, 0, 20])


def test_a_measure_inside_a_weight():
    """With a Gamma(3, 2) precision integrated out, the location is Student's t with 6 df."""
    x = np.array([0.5, -40.0])

    def log_weight(mu, at):
        def joint(tau, at2):
            return 2.5 * np.log(tau) - tau * (2 + (at2(mu) - at2(at(x))) ** 2 / 2)

        return measure(mu.shape, joint, 0, INF).log_mass

    m = measure((2,), log_weight, -INF, INF)
    np.testing.assert_allclose(m.average((2,), lambda t, at: (t - at(x)) ** 2), 1, rtol=1e-8)


def test_a_measure_inside_a_scalar_weight():
    def log_weight(mu):
        return scalar.measure(
            lambda tau: 2.5 * math.log(tau) - tau * (2 + mu**2 / 2), 0, INF
        ).log_mass

    assert scalar.measure(log_weight, -INF, INF).average(lambda t: t * t) == pytest.approx(
        1, rel=1e-8
    )


def test_three_deep():
    """The mean over z of the root in d of E(d - w), where w is normal about z + 2."""

    def best(z, at):
        def slope(d, at2):
            w = normals(d.shape, at2(z) + 2)
            return w.average(d.shape, lambda t, at3: at3(d) - t)

        return root(z.shape, slope, -INF, INF, z)

    assert normals((), 1.0).average((), best) == pytest.approx(3, rel=1e-9)


def test_memory_does_not_follow_the_nodes(monkeypatch):
    monkeypatch.setattr(measure_module, "BLOCK_ROWS", 128)
    monkeypatch.setattr(measure_module, "KEPT_BLOCKS", 1)
    mean = np.linspace(0, 1, 4096)
    tracemalloc.start()
    found = normals(mean.shape, mean).average(mean.shape, lambda t, at: t)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(found, mean, atol=1e-10)
    assert peak < len(mean) * 150 * 8  # less than the weights alone would take


def test_an_ordinary_posterior_takes_few_evaluations():
    calls = []
    scalar.measure(
        lambda t: calls.append(t) or -math.log1p(t * t) - (t - 2) ** 2 / 2,
        -INF,
        INF,
        (),
        None,
        1e-10,
    )
    assert len(calls) <= 250
