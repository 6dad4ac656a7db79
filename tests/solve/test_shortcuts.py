"""Each closed form agrees with quadrature alone, and reported errors bound the true ones."""

import mpmath
import pytest

import dslc
from dslc.emit.execute import evaluate

MODELS = {
    "beta": ("[0, 1]", "Beta(2.5, 4)", "Binomial(30, t)"),
    "gamma": ("(0, inf)", "Gamma(3, rate = 4)", "Poisson(9 * t)"),
    "inverse gamma": ("(0, inf)", "InverseGamma(6, 2)", "Normal(6, var = t)"),
    "normal": ("real", "Normal(0.2, 0.3)", "Normal(10 * t, 2)"),
    "lognormal": ("(0, inf)", "LogNormal(-1, 0.3)", "Normal(log(t), 4)"),
    "pareto": ("[0.1, inf)", "Pareto(shape = 6, scale = 0.1)", "Uniform(0, 20 * t)"),
    "mixture": ("[0, 1]", "Mixture([0.3, 0.7], [Beta(2, 9), Beta(5, 5)])", "Binomial(30, t)"),
}
QUESTIONS = [
    "E(t)",
    "Var(t)",
    "E((t - 1)^3 + t^4)",
    "E(exp(-2 * t))",
    "E(abs(t - 0.4))",
    "E(max(t, 0.3) * (t < 0.6))",
    "E(sqrt(abs(t)))",
    "E(normal_cdf(0.7 / sqrt(abs(t))))",
    "E(normal_cdf(-2 * sqrt(abs(t))))",
    "P(0.3 < t <= 0.45)",
    "P((t - 0.4)^2 > 0.01)",
    "(E(t) given t > 0.38)",
    "Quantile(1 - 2 * t, 0.3)",
]


@pytest.mark.parametrize("model", MODELS)
def test_closed_forms_agree_with_quadrature(model):
    pipeline = dslc.loads(
        "parameter t in {}\nprior t ~ {}\nlikelihood x ~ {}".format(*MODELS[model])
    )._pipeline
    solver = pipeline.solver
    for question in QUESTIONS:
        body = pipeline.query(f"{question} given x = 7").body
        short, long = (
            evaluate(solver.lowering(shortcuts=flag)(body, solver.asking()), 1e-8)
            for flag in (True, False)
        )
        assert abs(short.value - long.value) <= short.error + long.error + 1e-15, question
        assert short.value == pytest.approx(long.value, rel=1e-8), question


@pytest.mark.parametrize("tolerance", [1e-4, 1e-8, 1e-11])
@pytest.mark.parametrize(
    ("prior", "density", "x"),
    [
        ("Cauchy(0, 1)", lambda t: 1 / (1 + t**2), 2.5),
        ("Laplace(1, 0.5)", lambda t: mpmath.exp(-2 * abs(t - 1)), -3),
        ("Logistic(0, 1)", lambda t: mpmath.sech(t / 2) ** 2, 30),
    ],
)
def test_reported_errors_bound_the_true_ones(prior, density, x, tolerance):
    spec = dslc.loads(f"parameter t in real\nprior t ~ {prior}\nlikelihood x ~ Normal(t, 1)")
    cuts = sorted({-mpmath.inf, x - 12, x - 3, x, x + 3, x + 12, 0, 1, mpmath.inf})
    with mpmath.workdps(30):

        def integral(f):
            return mpmath.quad(lambda t: f(t) * density(t) / density(x) * mpmath.npdf(x, t), cuts)

        mass = integral(lambda t: 1)
        for question, f in (
            ("E(t)", lambda t: t),
            ("P(t > 1)", lambda t: t > 1),
            ("E(cos(t))", mpmath.cos),
        ):
            found = spec.with_tolerance(tolerance).query(f"{question} given x = {x}")
            assert (
                abs(found.value - integral(f) / mass)
                <= found.error
                <= tolerance * max(1, abs(found.value))
            )
