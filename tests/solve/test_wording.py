"""How `run` says a rule. Each cut is checked against the algebra in its comment."""

import math

import pytest
from scipy import stats

import dslc

TEST = """
parameter theta in {space}
prior theta ~ {prior}
likelihood x[{n}] ~ Normal(theta, {sd})
let H0 = {null}
action d in {{reject, keep}}
loss =
  | d      | H0   | else |
  | reject | {a1} | {b0} |
  | keep   | {a0} | {b1} |
rule test = bayes
"""


def report(text, name):
    results = dslc.loads(text).run()
    return {**results.rules, **results.exports}[name]


def test_simple_hypotheses_three_ways():
    found = report(
        TEST.format(
            space="{0, 1}",
            prior="{0: 0.6, 1: 0.4}",
            n=4,
            sd=1,
            null="theta == 0",
            a0=0,
            a1=3,
            b0=0,
            b1=1,
        ),
        "test",
    )
    # P(H0) <= 1 / (3 + 1); f0 / f1 <= (1 * 0.4) / (3 * 0.6); log(f0 / f1) = 2 - 4 mean(x).
    cut = (2 - math.log(2 / 9)) / 4
    assert found.readings == {
        "posterior": "reject if P(H0 | x) <= 0.25",
        "likelihood ratio": "reject if f(x | H0) / f(x | not H0) <= 2/9",
        "data": f"reject if mean(x) >= {cut:.6g}",
    }
    assert {name: figure.value for name, figure in found.figures.items()} == pytest.approx(
        {
            "type I error": stats.norm(0, 0.5).sf(cut),
            "type II error": stats.norm(1, 0.5).cdf(cut),
            "power": stats.norm(1, 0.5).sf(cut),
        }
    )


def test_composite_hypotheses_with_a_general_loss():
    found = report(
        TEST.format(
            space="real", prior="Normal(1, 2)", n=9, sd=2, null="theta <= 0", a0=1, a1=9, b0=2, b1=5
        ),
        "test",
    )
    # P(H0) <= (5 - 2) / (8 + 3). The posterior has variance 0.4 and mean 0.1 + 0.9 mean(x).
    cut = (-stats.norm.ppf(3 / 11) * math.sqrt(0.4) - 0.1) / 0.9
    prior_odds = stats.norm(1, 2).cdf(0) / stats.norm(1, 2).sf(0)
    assert found.readings == {
        "posterior": "reject if P(H0 | x) <= 3/11",
        "Bayes factor": f"reject if bayes_factor(H0) <= {3 / 8 / prior_odds:.6g}",
        "data": f"reject if mean(x) >= {cut:.6g}",
    }


def test_a_tie_goes_to_the_action_declared_first():
    text = TEST.format(
        space="{0, 1}",
        prior="{0: 0.5, 1: 0.5}",
        n=2,
        sd=1,
        null="theta == 0",
        a0=0,
        a1=1,
        b0=0,
        b1=1,
    )
    for order, sign, tied in (("reject, keep", ">=", "reject"), ("keep, reject", ">", "keep")):
        spec = dslc.loads(text.replace("reject, keep", order))
        assert spec.run().rules["test"].readings["data"] == f"reject if mean(x) {sign} 0.5"
        for x in ([0.5, 0.5], [0.1 + 0.2, 0.7], [1.1, -0.1]):
            assert spec.rules["test"](x) == tied


BINOMIAL = """
input n in 1..1000
parameter p in [0, 1]
prior p ~ Beta({})
likelihood x ~ Binomial({}, p)
"""
LOT = """
action d in {accept, reject}
loss = match d { accept: 10 * p, reject: 2 * (1 - p) }
rule r = bayes
"""


@pytest.mark.parametrize(
    ("prior", "n", "rest", "form"),
    [
        # 10 E(p) <= 2 (1 - E(p)) is E(p) <= 1/6, and E(p) = (x + 1) / (n + 10).
        ("1, 9", "20", LOT, "accept if x <= 4 else reject"),
        ("1, 9", "n", LOT, "accept if 6 * x <= n + 4 else reject"),
        ("3, 5", "16", "action d in [0, 1]\nloss = (d - p)^2\nrule r = bayes", "(x + 3) / 24"),
        ("3, 5", "16", "action d in [0, 1]\nloss = abs(p - d)^2\nrule r = bayes", "(x + 3) / 24"),
        (
            "3, 5",
            "16",
            "action d in [0, 1]\nutility = 2 * d * p - d * d\nrule r = bayes",
            "(x + 3) / 24",
        ),
        # The weight takes 1 from each shape.
        (
            "3, 5",
            "16",
            "action d in [0, 1]\nloss = (d - p)^2 / (p * (1 - p))\nrule r = bayes",
            "(x + 2) / 22",
        ),
        (
            "1, 1",
            "16",
            "action d in [0, 1]\nloss = (d - p)^2 / (p * (1 - p))\nrule r = bayes",
            "x / 16",
        ),
        (
            "3, 5",
            "16",
            "action d in [0, 1]\nloss = sqrt((d - p)^2)\nrule r = bayes",
            "beta_quantile(0.5, x + 3, 21 - x)",
        ),
        (
            "3, 5",
            "16",
            "action d in [0, 1]\nloss = (d - p) * ((d > p) - 0.75)\nrule r = bayes",
            "beta_quantile(0.75, x + 3, 21 - x)",
        ),
        (
            "1, 1",
            "16",
            "action d in {go, stop}\nrule r = if E(p) > 0.5 then go else stop",
            "go if x >= 9 else stop",
        ),
    ],
)
def test_forms(prior, n, rest, form):
    assert report(BINOMIAL.format(prior, n) + rest, "r").form == form


def test_the_lot_rule_compiles_to_one_comparison():
    source = dslc.loads(BINOMIAL.format("1, 9", "n") + LOT).compile()
    assert 'return "accept" if 6 * x <= n + 4 else "reject"' in source


def test_an_inner_average_that_knows_the_state_is_pointed_out():
    spec = dslc.loads(BINOMIAL.format("1, 1", "10"))
    question = "P((P(p > 0.2) given each x) > 0.95)"
    assert "also knows `p`" in spec.query(f"{question} given p = 0.2").reason
    assert spec.query(question).reason is None
