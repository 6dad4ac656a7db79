import inspect
import math
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import dslc

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="module")
def lot():
    return dslc.load(EXAMPLES / "lot.bdl")


@pytest.fixture(scope="module")
def normal():
    return dslc.load(EXAMPLES / "normal_mean.bdl")


def test_a_rule_on_one_case(lot):
    rule = lot.rules["inspect"]
    answers = [rule(x=4), rule(5), rule(np.int8(4)), rule(np.array(5.0))]
    assert answers == ["accept", "reject", "accept", "reject"]
    assert {type(answer) for answer in answers} == {str}
    assert str(inspect.signature(rule)) == "(x)"


@pytest.mark.parametrize("column", [[4, 5], (4, 5), range(4, 6), np.array([4.0, 5.0])])
def test_a_rule_on_a_column(lot, column):
    assert lot.rules["inspect"](x=column).tolist() == ["accept", "reject"]


def test_an_empty_column(lot):
    assert lot.rules["inspect"]([]).tolist() == []


@pytest.mark.parametrize("x", [21, 2.5, math.nan, [1, 21]])
def test_a_value_outside_its_set(lot, x):
    with pytest.raises(ValueError, match="x"):
        lot.rules["inspect"](x)


def test_an_array_argument_is_one_case_and_a_matrix_is_many(normal):
    plain = normal.rules["plain"]
    assert plain([1, 2, 6]) == plain(np.array([1, 2, 6])) == pytest.approx(3)
    assert plain([[1, 2, 6], [0, 0, 3]]) == pytest.approx([3, 1])
    assert plain(x=[np.array([1, 2]), np.array([3, 4])]) == pytest.approx([1.5, 3.5])


def test_exports(normal):
    assert (list(normal.rules), list(normal.exports)) == (["estimate", "plain"], ["lower"])
    wanted = stats.norm(40, (1 / 4 + 1 / 9) ** -0.5).ppf(0.05)
    assert normal.exports["lower"]([40]) == pytest.approx(wanted, rel=1e-8)


def test_labels_that_are_not_actions_and_names_that_python_reserves():
    spec = dslc.loads("""
        type Size = {small, large}
        input lambda in real
        input self in real
        export class = if lambda > self then large else small
    """)
    size = spec.exports["class"]
    assert size(lambda_=2, self=1) == "large"
    assert size(lambda_=[0, 2], self=1).tolist() == ["small", "large"]


def test_numeric_actions_are_not_taken_for_indexes():
    spec = dslc.loads("input x in real\naction d in {1, 0, 5}\nrule r = if x > 0 then 1 else 0")
    assert spec.rules["r"]([1, -1]).tolist() == [1, 0]


def test_query_and_run(lot):
    accepted = stats.binom(20, 0.1).cdf(4)
    answer = lot.query("risk(inspect) given p = 0.1")
    assert answer.value == pytest.approx(1000 * accepted + 1800 * (1 - accepted), rel=1e-10)
    assert answer.error <= 1e-8 * answer.value
    results = lot.run()
    assert results.queries["today"].value == "accept"
    assert {assertion.status for assertion in results.assertions} == {"pass"}


def test_a_failed_assertion_stops_only_compile():
    spec = dslc.load(EXAMPLES / "lot.bdl", n=10)
    assert spec.run().assertions[0].status == "fail"
    assert spec.rules["inspect"](2) == "accept"
    with pytest.raises(dslc.SpecError, match="bad lots get through"):
        spec.compile()


def test_compile(lot):
    module = {}
    exec(lot.compile(), module)
    assert module["inspect"](4) == "accept"
    assert "import numpy" in lot.compile(target="numpy")
    with pytest.raises(ValueError, match="python, numpy"):
        lot.compile("c")


def test_mistakes(lot, tmp_path):
    with pytest.raises(dslc.SpecError) as caught:
        dslc.loads("\ufeffquery a = one\r\nquery b = two")
    found = [(each.code, each.span.line) for each in caught.value.diagnostics]
    assert found == [("unknown-name", 1), ("unknown-name", 2)]
    with pytest.raises(dslc.SpecError, match="nothing"):
        lot.query("nothing")
    with pytest.raises(FileNotFoundError):
        dslc.load(tmp_path / "absent.bdl")
    with pytest.raises(TypeError):
        dslc.loads(b"const a = 1")


def test_an_error_found_by_solving_is_raised():
    spec = dslc.loads("parameter t in real\nprior t ~ Flat\nquery q = E(t)")
    with pytest.raises(dslc.SpecError, match="improper"):
        spec.run()


def test_warnings():
    (warning,) = dslc.loads("const spare = 1\nquery q = 2").warnings
    assert (warning.severity, warning.span.line) == ("warning", 1)


def test_tolerance(lot):
    assert "1e-05" in lot.with_tolerance(1e-5).compile()
    with pytest.raises(dslc.SpecError, match="with_tolerance"):
        dslc.loads("const a = 1", tolerance=1e-5)
    for wrong in (0, 1, math.nan):
        with pytest.raises(ValueError, match="tolerance"):
            lot.with_tolerance(wrong)


@pytest.mark.parametrize(
    "tenth", [0.1, np.float64(0.1), np.float32(0.1), np.array(0.1), Decimal("0.1"), Fraction(1, 10)]
)
def test_a_float_means_its_shortest_decimal(tenth):
    assert dslc.loads("const a = 1", a=tenth).query("(a - 1 / 10) * 1e30").value == 0


@pytest.mark.parametrize(
    ("declared", "value", "wanted"),
    [
        ("0", -math.inf, -math.inf),
        ("0", np.uint8(200), 200),
        ("false", np.True_, True),
        ("[0]", (1, -2.5), [1, -2.5]),
        ("[[0]]", np.array([[1, 2], [3, 4]]), [[1, 2], [3, 4]]),
        ("low", "high", "high"),
        ("[low]", np.array(["high", "low"]), ["high", "low"]),
    ],
)
def test_kinds_of_override(declared, value, wanted):
    spec = dslc.loads(f"type Level = {{low, high}}\nconst a = {declared}", a=value)
    assert spec.query("a").value == wanted


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.floats(allow_nan=False))
def test_any_float_comes_back(value):
    assert float(dslc.loads("const a = 1", a=value).query("a").value) == value


@pytest.mark.parametrize(
    ("value", "error"),
    [
        ("1\nconst b = 2", ValueError),
        ("1 + 1", ValueError),
        (math.nan, ValueError),
        (Decimal("1e999999999"), ValueError),
        pytest.param(10**400, ValueError, id="huge"),
        (Fraction(1, 10**400), ValueError),
        ([], ValueError),
        ([[[1]]], ValueError),
        (None, TypeError),
        (1j, TypeError),
        ({1, 2}, TypeError),
        (b"ab", TypeError),
        (np.ma.array([1, 2], mask=[0, 1]), TypeError),
    ],
)
def test_a_value_that_no_spec_could_hold(value, error):
    with pytest.raises(error, match=r"^a: "):
        dslc.loads("const a = 1", a=value)


@pytest.mark.parametrize("overrides", [{"b": 1}, {"a": "nolabel"}])
def test_an_override_that_does_not_fit_the_spec(overrides):
    with pytest.raises(dslc.SpecError):
        dslc.loads("const a = 1\nquery q = a", **overrides)


def test_no_name_is_kept_from_constants(tmp_path):
    text = "const path = 0\nconst text = 0\nconst tolerance = 0\nconst µ = 0"
    (tmp_path / "a.bdl").write_text(text, "utf-8")
    values = {"path": 1, "text": 20, "tolerance": 300, "µ": 4000}
    for spec in (dslc.loads(text, **values), dslc.load(tmp_path / "a.bdl", **values)):
        assert spec.query("path + text + tolerance + µ").value == 4321


def test_the_package_has_what_it_lists():
    assert all(getattr(dslc, name).__name__ == name for name in dslc.__all__)
    assert not hasattr(dslc, "nothing")
