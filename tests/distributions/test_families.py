"""One table of cases checks every family against SciPy."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

from dslc.distributions import FAMILIES, Censored, Masses, Mixture, Shifted, Truncated, law_of
from dslc.distributions.built import log_density_anywhere
from dslc.emit.execute import as_function, evaluate
from dslc.ir.arrays import array
from dslc.ir.logspace import log_of
from dslc.ir.nodes import INF, NEG_INF, Const, Kind, Label, Symbol


def lifted(value):
    return array(*map(lifted, value)) if isinstance(value, list) else Const(value)


def law(name, **arguments):
    family = FAMILIES[name]
    [spelling] = [s for s in family.spellings if [a.name for a in s.arguments] == list(arguments)]
    return family.written(spelling, *map(lifted, arguments.values()))


def number(expr):
    return evaluate(expr, 1e-10).value


CASES = [
    ("Bernoulli", {"p": 0.3}, stats.bernoulli(0.3)),
    ("Binomial", {"n": 17, "p": 0.3}, stats.binom(17, 0.3)),
    ("BetaBinomial", {"n": 12, "a": 2.5, "b": 4}, stats.betabinom(12, 2.5, 4)),
    (
        "Hypergeometric",
        {"population": 30, "successes": 22, "draws": 12},
        stats.hypergeom(30, 22, 12),
    ),
    ("Poisson", {"rate": 6.5}, stats.poisson(6.5)),
    ("Geometric", {"p": 0.2}, stats.geom(0.2, loc=-1)),
    ("NegativeBinomial", {"successes": 3.5, "p": 0.4}, stats.nbinom(3.5, 0.4)),
    ("NegativeBinomial", {"mean": 6, "dispersion": 2}, stats.nbinom(2, 0.25)),
    ("DiscreteUniform", {"low": -2, "high": 9}, stats.randint(-2, 10)),
    (
        "Categorical",
        {"p": [0.2, 0.5, 0.3]},
        stats.rv_discrete(values=([1, 2, 3], [0.2, 0.5, 0.3]))(),
    ),
    ("Normal", {"mean": 1.5, "sd": 2}, stats.norm(1.5, 2)),
    ("Normal", {"mean": 1.5, "var": 2}, stats.norm(1.5, math.sqrt(2))),
    ("StudentT", {"df": 6.5, "loc": -1, "scale": 3}, stats.t(6.5, -1, 3)),
    ("Cauchy", {"loc": 2, "scale": 0.5}, stats.cauchy(2, 0.5)),
    ("Laplace", {"loc": 2, "scale": 0.5}, stats.laplace(2, 0.5)),
    ("Logistic", {"loc": 2, "scale": 0.5}, stats.logistic(2, 0.5)),
    ("Uniform", {"low": -1, "high": 4}, stats.uniform(-1, 5)),
    ("Triangular", {"low": 1, "mode": 2, "high": 5}, stats.triang(0.25, 1, 4)),
    ("Triangular", {"low": 1, "mode": 1, "high": 5}, stats.triang(0, 1, 4)),
    ("Triangular", {"low": 1, "mode": 5, "high": 5}, stats.triang(1, 1, 4)),
    ("Exponential", {"rate": 4}, stats.expon(scale=0.25)),
    ("Exponential", {"scale": 4}, stats.expon(scale=4)),
    ("Gamma", {"shape": 2.5, "rate": 4}, stats.gamma(2.5, scale=0.25)),
    ("Gamma", {"shape": 0.7, "scale": 4}, stats.gamma(0.7, scale=4)),
    ("InverseGamma", {"shape": 5.5, "scale": 3}, stats.invgamma(5.5, scale=3)),
    ("LogNormal", {"mu": 1, "sigma": 0.6}, stats.lognorm(0.6, scale=math.e)),
    ("Weibull", {"shape": 1.7, "scale": 3}, stats.weibull_min(1.7, scale=3)),
    ("Pareto", {"shape": 4.5, "scale": 2}, stats.pareto(4.5, scale=2)),
    ("ChiSquared", {"df": 5}, stats.chi2(5)),
    ("HalfNormal", {"scale": 3}, stats.halfnorm(scale=3)),
    ("HalfCauchy", {"scale": 3}, stats.halfcauchy(scale=3)),
    ("Beta", {"a": 2.5, "b": 7}, stats.beta(2.5, 7)),
]
VECTORS = [
    (
        "Multinomial",
        {"n": 9, "p": [0.2, 0.5, 0.3]},
        [2, 7, 0],
        stats.multinomial(9, [0.2, 0.5, 0.3]).logpmf,
    ),
    ("Dirichlet", {"alpha": [1, 2.5, 3]}, [0.25, 0.25, 0.5], stats.dirichlet([1, 2.5, 3]).logpdf),
    (
        "MultiNormal",
        {"mean": [0, 1, 2], "cov": [[2, 0.5, 0.25], [0.5, 1, 0], [0.25, 0, 3]]},
        [0.5, -1, 4],
        stats.multivariate_normal([0, 1, 2], [[2, 0.5, 0.25], [0.5, 1, 0], [0.25, 0, 3]]).logpdf,
    ),
]
LEVELS = [1e-6, 0.03, 0.4, 0.5, 0.8, 1 - 1e-6]
each_case = pytest.mark.parametrize(("name", "arguments", "reference"), CASES)


def close(expr, expected, tolerance=1e-9):
    return expr is None or number(expr) == pytest.approx(expected, rel=tolerance, abs=1e-300)


def is_discrete(ours):
    return ours.support.kind is Kind.INTEGER


def log_density(reference, x):
    return reference.logpmf(x) if hasattr(reference.dist, "pmf") else reference.logpdf(x)


def test_every_family_with_plain_arguments_has_a_case():
    written = {name for name, family in FAMILIES.items() if family.spellings}
    assert written - {case[0] for case in CASES + VECTORS} == {
        "Point",
        "Flat",
        "Jeffreys",
        "Density",
    }


@each_case
def test_support_and_density(name, arguments, reference):
    ours = law(name, **arguments)
    assert [number(end) for end in ours.support[1:3]] == list(reference.support())
    for x in reference.ppf(LEVELS):
        assert number(ours.log_density(Const(x))) == pytest.approx(
            log_density(reference, x), abs=1e-9
        )


@each_case
def test_tails(name, arguments, reference):
    ours = law(name, **arguments)
    low, high = reference.support()
    for x in [*reference.ppf(LEVELS), max(low, -30) - 1, min(high, 30) + 1]:
        assert close(ours.cdf(Const(x)), reference.cdf(x), 1e-8)
        assert close(ours.sf(Const(x)), reference.sf(x), 1e-8 if reference.sf(x) > 1e-5 else 1e-6)
    assert close(ours.cdf(INF), 1) and close(ours.cdf(NEG_INF), 0)


@each_case
def test_quantiles(name, arguments, reference):
    for q in LEVELS:
        assert close(law(name, **arguments).quantile(Const(q)), reference.ppf(q), 1e-8)


@pytest.mark.parametrize(
    ("name", "arguments", "reference"), [c for c in CASES if "Cauchy" not in c[0]]
)
def test_moments(name, arguments, reference):
    ours = law(name, **arguments)
    mean, variance, skew, excess = reference.stats("mvsk")
    assert close(ours.mean(), mean) and close(ours.central_moment(2), variance)
    third = ours.central_moment(3)
    assert third is None or number(third) == pytest.approx(
        skew * variance**1.5, rel=1e-9, abs=1e-12
    )
    assert close(ours.central_moment(4), (excess + 3) * variance**2)
    low, high = reference.ppf([0.2, 0.9])
    inside = reference.expect(lb=low + is_discrete(ours), ub=high)
    assert close(ours.partial_mean(Const(low), Const(high)), inside, 1e-7)
    assert close(ours.partial_mean(NEG_INF, INF), mean)
    if (log_mgf := ours.log_mgf(Const(-0.1))) is not None:
        ends = reference.ppf([1e-15, 1 - 1e-15])
        assert close(
            log_mgf,
            math.log(reference.expect(lambda x: np.exp(-0.1 * x), lb=ends[0], ub=ends[1])),
            1e-6,
        )


@pytest.mark.parametrize(
    ("name", "arguments", "reference"), [c for c in CASES if "Cauchy" not in c[0]]
)
def test_sums_have_the_moments_of_sums(name, arguments, reference):
    if summed := law(name, **arguments).sum_of(Const(3)):
        assert close(summed.mean(), 3 * reference.mean())
        assert close(summed.central_moment(2), 3 * reference.var())


@each_case
def test_information_is_the_variance_of_the_score(name, arguments, reference):
    ours = law(name, **arguments)
    for index, row in enumerate(ours.information() or ()):
        if row[index] is None:
            continue
        x, step, args = Symbol("x"), 1e-5, list(ours.node.args)
        moved = [[*args[:index], args[index] + h, *args[index + 1 :]] for h in (step, -step)]
        up, down = (law_of(ours.node.rebuild(a)).log_density(x) for a in moved)
        score = as_function((up - down) / (2 * step), [x], 1e-10)
        if is_discrete(ours):
            values = np.arange(reference.support()[0], reference.ppf(1 - 1e-14) + 1)
            expected = sum(score(float(k)) ** 2 * reference.pmf(k) for k in values)
        else:
            expected = integrate.quad(
                lambda q, f=score: f(float(reference.ppf(q))) ** 2, 0, 1, epsrel=1e-5, points=[0.5]
            )[0]
        assert close(row[index], expected, 1e-3)


@pytest.mark.parametrize(("name", "arguments", "x", "reference"), VECTORS)
def test_vector_densities(name, arguments, x, reference):
    assert close(law(name, **arguments).log_density(lifted(x)), reference(x))


def test_edge_values():
    assert number(law("Poisson", rate=0).mass(Const(0))) == 1
    assert number(law("Binomial", n=0, p=0.3).mass(Const(0))) == 1
    assert number(law("Binomial", n=3, p=1).mass(Const(3))) == 1
    assert number(law("Geometric", p=1).cdf(Const(0))) == 1
    assert number(law("Beta", a=1, b=8).mass(Const(0))) == pytest.approx(8)


def test_log_tails_do_not_underflow():
    assert close(log_of(law("Normal", mean=0, sd=1).sf(Const(50))), stats.norm.logsf(50))
    assert close(log_of(law("Weibull", shape=2, scale=1).sf(Const(100))), -10_000)


def test_built_distributions():
    normal, gamma = law("Normal", mean=1, sd=2).node, law("Gamma", shape=2, rate=1).node
    x = Const(1.5)
    assert close(Shifted(gamma, 1).log_density(x), stats.gamma(2, loc=1).logpdf(1.5))
    assert close(Shifted(gamma, 1).quantile(Const(0.3)), stats.gamma(2, loc=1).ppf(0.3))
    assert close(Truncated(normal, 0, 3).log_density(x), stats.truncnorm(-0.5, 1, 1, 2).logpdf(1.5))
    far = Truncated(normal, 100, INF).log_density(Const(101))
    assert close(far, stats.truncnorm(49.5, math.inf, 1, 2).logpdf(101))
    mixed = 0.25 * stats.norm(1, 2).pdf(1.5) + 0.75 * stats.gamma(2).pdf(1.5)
    assert close(Mixture(lifted([0.25, 0.75]), normal, gamma).mass(x), mixed)
    assert close(Censored(normal, NEG_INF, x, 0).log_density(x), stats.norm(1, 2).logsf(1.5))
    masses = Masses(array(Label("a"), Label("b")), lifted([0.25, 0.75]))
    assert number(masses.mass(Label("b"))) == 0.75
    assert log_density_anywhere(law("Poisson", rate=2), x) is NEG_INF
