import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from dslc.runtime.scalar.measure import measure
from dslc.runtime.scalar.parts import measure_part

INF = math.inf
NORMAL = measure(lambda t: -t * t / 2, -INF, INF, tolerance=1e-10)
CAUCHY = measure(lambda t: -math.log1p(t * t), -INF, INF, tolerance=1e-10)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(low=st.floats(-60, 60), width=st.floats(0.01, 50) | st.just(INF))
def test_a_part_of_a_normal(low, width):
    part, truth = measure_part(NORMAL, low, low + width), stats.truncnorm(low, low + width)
    inside = low + min(width / 2, 1)
    assert -inside * inside / 2 - part.log_mass == pytest.approx(truth.logpdf(inside), abs=1e-9)
    mean = math.exp(-low * low / 2 - part.log_mass)
    mean -= math.exp(-((low + width) ** 2) / 2 - part.log_mass)
    assert part.average(lambda t: t) == pytest.approx(mean, rel=1e-7, abs=1e-9)
    assert part.quantile(0) == low


@pytest.mark.parametrize("low", [0.5, 1e6, 1e100])
def test_a_part_of_a_heavy_tail(low):
    part = measure_part(CAUCHY, low, INF)
    assert part.log_mass == pytest.approx(math.log(math.atan(1 / low)), abs=1e-9)


def test_a_part_has_only_its_own_tails():
    assert measure_part(CAUCHY, -INF, 2).average(lambda t: t) == -INF
    assert measure_part(CAUCHY, 0, 1).average(lambda t: t) == pytest.approx(math.log(4) / math.pi)


def test_a_pole_at_the_end_of_a_part():
    flat = measure(lambda t: 0.0, -1, 2)
    assert measure_part(flat, 0, 1).average(lambda t: t**-0.5) == pytest.approx(2, rel=1e-8)
    assert measure_part(flat, 0, 1).average(lambda t: 1 / t) == INF


def test_a_range_outside_the_whole_or_empty():
    half = measure_part(NORMAL, 0, INF)
    assert measure_part(half, -INF, INF).log_mass == pytest.approx(math.log(math.tau) / 2)
    assert measure_part(NORMAL, 1, 1).log_mass == -INF
    improper = measure(lambda t: t, -INF, INF)
    assert measure_part(improper, -INF, 3).log_mass == pytest.approx(3)


def test_a_part_needs_few_new_points():
    points = []
    whole = measure(lambda t: points.append(t) or -t * t / 2, -INF, INF)
    points.clear()
    measure_part(whole, -0.3, INF)
    assert len(points) == 25
