import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dslc.check import check_ranges
from dslc.ir.nodes import Const
from dslc.model.problem import Problem
from tests.check.specs import RIGHT, checked, errors

seeded = settings(max_examples=100, derandomize=True, deadline=None)
percent = st.integers(-150, 150)


@pytest.mark.parametrize("text", RIGHT, ids=lambda text: text.partition("\n")[0][2:])
def test_a_right_spec_gets_no_error_and_no_warning(text):
    assert [each.message for each in checked(text).diagnostics] == []


@seeded
@given(percent, percent, percent)
def test_a_linear_chance_is_refused_exactly_when_a_corner_leaves_the_range(a, b, c):
    text = (
        "parameter s in [0, 1]\nparameter t in [0, 1]\n"
        f"likelihood x ~ Bernoulli(({a} * s + {b} * t + {c}) / 100)"
    )
    leaves = any(not 0 <= corner <= 100 for corner in (c, a + c, b + c, a + b + c))
    assert errors(text) == ["argument-range"] * leaves


@seeded
@given(percent, st.integers(-2, 2), st.sampled_from(["<", "<="]), st.booleans())
def test_columns_must_meet_but_a_shared_point_counts_only_for_counts(cut, shift, sign, whole):
    space = "-200..200" if whole else "real"
    text = (
        f"parameter t in {space}\naction d in {{a}}\n"
        f"loss =\n| d | t {sign} {cut} | t >= {cut + shift} |\n| a | 0 | 1 |"
    )
    distance = shift - (whole and sign == "<=")
    assert errors(text) == (["gap"] if distance > 0 else ["overlap"] if distance < 0 else [])


@seeded
@given(st.integers(-5, 1005))
def test_a_pole_among_counts_is_found(pole):
    text = f"likelihood x ~ Binomial(1000, 0.5)\nexport e = 1 / (x - {pole})"
    assert errors(text) == ["undefined"] * (0 <= pole <= 1000)


def test_changed_constants_are_checked_again():
    model = checked("const n = 20\nlikelihood x ~ Binomial(n, 0.5)\nexport share = x / n").model

    def codes(n, *definitions):
        return [each.code for each in check_ranges(Problem(model, {"n": Const(n)}), definitions)]

    assert codes(-1) == ["argument-range"]
    assert codes(0) == codes(5, "share") == []
    assert codes(0, "share") == ["undefined"]
