"""Averages without evidence. Each true value must lie within the reported error."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import dslc
from dslc.diagnostics import SolveError
from dslc.emit.replicates import mean_of, tail_index
from dslc.infer.sampling.points import replicated
from dslc.ir.interval import REAL, Interval

SPEC = dslc.loads("""
parameter theta[5] in real
likelihood y[5] ~ Normal(theta, 1)
parameter t in real
likelihood c[5] ~ Cauchy(t, 1)
likelihood k[6] ~ Poisson(3)
likelihood m[5] ~ Mixture([0.75, 0.25], [Uniform(0, 1), Shifted(Exponential(rate = 1), 1)])
likelihood heavy ~ Bernoulli(0.3)
likelihood w[5] ~ if heavy then Laplace(0, 1) else Uniform(-1, 1)
let stein = sum(((1 - 3 / sum(y^2)) * y - theta)^2)
""")
ZERO = "given theta = [0, 0, 0, 0, 0]"


def assert_covers(answer, truth, within):
    assert "sampling" in answer.method
    assert abs(answer.value - truth) <= answer.error <= within


def test_james_stein():
    inverse = sum(stats.poisson.pmf(j, 3) / (3 + 2 * j) for j in range(60))
    assert_covers(SPEC.query("E(stein) given theta = [1, 2, 0, 0, 1]"), 5 - 9 * inverse, 0.004)


def test_a_quantile():
    # Given its angle, a ratio to the length of a normal vector is a beta variable.
    answer = SPEC.query(f"Quantile(y[1]^2 / sum(y^2), 0.9) {ZERO}")
    assert_covers(answer, stats.beta.ppf(0.9, 0.5, 2), 0.002)


def test_counts():
    # By symmetry each count has the same share of the total, if there is one.
    answer = SPEC.query("E(k[1]^2 / max(sum(k^2), 1))")
    assert_covers(answer, (1 - math.exp(-18)) / 6, 0.002)


def test_mixtures_and_chosen_laws():
    assert_covers(SPEC.query("E(m[1]^2 / sum(m^2))"), 1 / 5, 0.001)
    assert_covers(SPEC.query("E((1 + heavy) * abs(w[1]) / sum(abs(w)))"), 1.3 / 5, 0.001)


def test_a_range_far_out_in_a_truncated_law():
    spec = dslc.loads("parameter b[5] in [2, 3]\nprior b ~ Normal(60, 1) truncated")
    # By symmetry, this is a fifth of the mean of the sum.
    answer = spec.query("E(sum(b) * b[1]^2 / sum(b^2))")
    assert_covers(answer, stats.truncnorm.mean(-58, -57, 60), 0.003)


def test_an_infinite_mean_does_not_swallow_a_function_of_a_sum():
    def tail(s):
        return math.exp(-s) * (1 - (math.exp(s) * math.erfc(math.sqrt(s))) ** 5) / s

    assert_covers(
        SPEC.query("E(log(1 + sum(c^2))) given t = 0"), integrate.quad(tail, 0, 50)[0], 0.005
    )


def test_a_search_over_a_parameter_reuses_its_points():
    def transform(s):
        each = math.exp(s) * math.erfc(math.sqrt(s))  # E exp(-s c^2)
        return math.exp(-s) * each**5

    answer = SPEC.query("max(E(1 / (1 + sum((c - 2)^2))) for t in [1, 4])")
    assert_covers(answer, integrate.quad(transform, 0, 50)[0], 0.005)


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("E(sqrt(sum(c^2))) given t = 0", "no finite variance"),
        (f"P(prod(y) > 5000) {ZERO}", "too few draws"),
        (f"E(sin(prod(y)) * y[1] + 1e9 * (prod(y) > 5000)) {ZERO}", "too few draws"),
        (f"Quantile(prod(y), 1e-9) {ZERO}", "too few draws"),
    ],
)
def test_refusals(query, reason):
    with pytest.raises(dslc.SpecError) as refusal:
        SPEC.query(query)
    [diagnostic] = refusal.value.diagnostics
    assert diagnostic.code == "sampling-unreliable"
    assert reason in diagnostic.message


def test_an_unseen_event_is_small_but_has_no_log():
    assert SPEC.query(f"(P(prod(y) > 5000) {ZERO}) < 0.01").value is True
    with pytest.raises(dslc.SpecError, match="log of"):
        SPEC.query(f"log(P(prod(y) > 5000)) {ZERO}")


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(0.05, 0.95))
def test_the_error_bounds_the_truth_for_any_seed(seed, cut):
    u = replicated(3, 4096, seed)
    found = mean_of(np.ones(4096), u.prod(axis=0) < cut, Interval(0, 1))
    assert abs(found.value - stats.gamma.sf(-math.log(cut), 3)) <= found.error < 0.03


@pytest.mark.parametrize("k", [0.2, 0.5, 1.0])
def test_the_tail_index_of_a_pareto_law(k):
    assert tail_index(replicated(1, 2**14, 0)[0] ** -k) == pytest.approx(k, rel=0.05)


def test_an_undefined_value_is_not_averaged_away():
    with pytest.raises(SolveError, match="undefined"):
        mean_of(np.ones(32), [math.nan] + [1.0] * 31, REAL)
