"""Posteriors in four dimensions and more, against tensor quadrature and symmetry."""

import os
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from scipy import optimize, special

import dslc

RANDOM = np.random.default_rng(4)
X = np.c_[np.ones(60), RANDOM.normal(size=(60, 3)).round(2)]
Y = (RANDOM.random(60) < special.expit(X @ [0.3, 1, -0.5, 0])).astype(int)
DECISION = """
input z in [-3, 3]
let chance = logistic(b[1] + z * b[2])
action d in {act, wait}
loss = if d == act then 1 - chance else chance
rule decide = bayes
export forecast = E(chance)
export spread = Var(b[1] + z * b[2])
"""


def regression(y=Y, prior="Normal(0, 2)", observed=True):
    return f"""
const X = {X.tolist()}
parameter b[4] in real
prior b ~ {prior}
likelihood y[60] ~ Bernoulli([logistic(dot(X[i], b)) for i in 1..60])
{f"observe y = {y.tolist()}" * observed}
"""


@pytest.fixture(scope="module")
def spec():
    return dslc.loads(regression() + DECISION)


@pytest.fixture(scope="module")
def exact():
    """Posterior means, by Gauss-Hermite quadrature around the mode."""

    def log_density(b):
        return (Y * (b @ X.T) - np.logaddexp(0, b @ X.T)).sum(-1) - (b**2).sum(-1) / 8

    mode = optimize.minimize(lambda b: -log_density(b), np.zeros(4)).x
    p = special.expit(X @ mode)
    root = np.linalg.cholesky(np.linalg.inv((X.T * p * (1 - p)) @ X + np.eye(4) / 4))
    nodes, masses = (np.array(list(product(v, repeat=4))) for v in special.roots_hermitenorm(14))
    b = mode + nodes @ root.T
    weights = special.softmax(log_density(b) + (nodes**2).sum(1) / 2 + np.log(masses).sum(1))
    return lambda f: float((weights * f(b.T)).sum())


def assert_covers(answer, truth, within):
    assert "sampling" in answer.method
    assert abs(answer.value - truth) <= answer.error <= within


def refusal(text, query):
    with pytest.raises(dslc.SpecError) as raised:
        dslc.loads(text).query(query)
    return raised.value.diagnostics[0]


def test_moments(spec, exact):
    mean = exact(lambda b: b[1])
    assert_covers(spec.query("E(b[2])"), mean, 0.002)
    assert_covers(spec.query("Var(b[2])"), exact(lambda b: (b[1] - mean) ** 2), 0.002)


def test_exports_carry_their_error(spec, exact):
    mean = exact(lambda b: b[0] + 2 * b[1])
    chance = exact(lambda b: special.expit(b[0] + 2 * b[1]))
    assert_covers(spec.query("forecast given z = 2"), chance, 0.002)
    variance = exact(lambda b: (b[0] + 2 * b[1] - mean) ** 2)
    assert_covers(spec.query("spread given z = 2"), variance, 0.05)


def test_a_comparison_inside_the_error_is_undecided(spec, exact):
    chance = exact(lambda b: special.expit(b[0] + 2 * b[1]))
    assert spec.query(f"(forecast given z = 2) > {chance}").value is None
    assert spec.query(f"(forecast given z = 2) > {chance - 0.01}").value is True


@pytest.mark.parametrize("target", ["python", "numpy"])
def test_compiled_code_holds_its_draws(spec, exact, target):
    code, module = spec.compile(target), {}
    assert len(code) < 1_000_000
    exec(code, module)
    for z in (-2.0, 1.5):
        chance = exact(lambda b, z=z: special.expit(b[0] + z * b[1]))
        assert module["forecast"](z) == pytest.approx(chance, abs=0.002)
        action = module["decide"](z)
        named = action if target == "python" else module["ACTIONS"][action]
        assert named == ("act" if chance > 0.5 else "wait")


def test_a_rule_found_by_search(exact):
    spec = dslc.loads(regression() + "action d in real\nloss = (d - b[2])^4\nrule r = bayes")
    best = optimize.brentq(lambda d: exact(lambda b: (d - b[1]) ** 3), -5, 5)
    assert_covers(spec.query("r"), best, 0.02)


def test_both_peaks_of_a_mixture_are_found():
    y = np.r_[RANDOM.normal(-4, 1, 15), RANDOM.normal(5, 1, 25)].round(2).tolist()
    spec = dslc.loads(f"""
parameter m[2] in real
parameter s[2] in (0, inf)
prior m ~ Normal(0, 10)
prior s ~ LogNormal(0, 0.5)
likelihood y[40] ~ Mixture([0.5, 0.5], [Normal(m[1], s[1]), Normal(m[2], s[2])])
observe y = {y}
""")
    assert_covers(spec.query("P(m[1] < m[2])"), 0.5, 0.005)


def test_an_improper_posterior_gives_no_number():
    separated = regression((X[:, 1] > 0).astype(int), "Flat")
    assert refusal(separated, "P(b[3] > 0)").code == "improper-posterior"


def test_data_at_call_time_are_refused():
    found = refusal(regression(observed=False) + "export m = E(b[1])", f"m given y = {Y.tolist()}")
    assert found.code == "sampling-needs-data"
    assert "Draws" in found.help


def test_a_posterior_on_a_thin_shell_is_refused():
    text = """
parameter b[6] in real
prior b ~ Laplace(0, 1)
likelihood r ~ Normal(sum(b^2), 0.001)
"""
    found = refusal(text, "E(b[1]) given r = 9")
    assert found.code == "sampling-unreliable"
    assert "Draws" in found.help


def test_mass_that_floats_cannot_hold_is_refused():
    text = """
parameter p[4] in [0, 1]
prior p ~ Beta(1, 0.02)
likelihood x ~ Normal(prod(p), 1)
"""
    assert refusal(text, "E(sqrt(1 - p[1])) given x = 1").code == "sampling-unreliable"


def test_a_hierarchy_under_data_that_say_nothing_keeps_its_prior():
    spec = dslc.loads("""
parameter tau in (0, inf)
parameter a[5] in real
prior tau ~ HalfNormal(1)
prior a ~ Normal(0, tau)
likelihood x ~ Bernoulli(logistic(prod(a)))
""")
    # Flipping the sign of one element turns the likelihood into its complement.
    assert_covers(spec.query("P(tau < 1) given x = 1"), special.erf(0.5**0.5), 0.002)


def test_the_same_bytes_in_every_process(tmp_path):
    (tmp_path / "a.bdl").write_text(regression() + DECISION)
    command = [sys.executable, "-m", "dslc", "compile", str(tmp_path / "a.bdl")]
    first, second = (
        subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second
