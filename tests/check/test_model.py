"""What the checker builds, against values worked out by hand or by Python."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dslc.diagnostics import SpecError
from dslc.distributions import law_of
from dslc.ir.arrays import items_of
from dslc.ir.nodes import Const, Label
from dslc.ir.traverse import walk
from dslc.model import operators
from dslc.model.problem import Problem
from tests.check.specs import checked, expression

CONSTANTS = """
type Arm = {a, b, c}
const k = 3
const v = [4, 9, 2]
const cost[Arm] = [5, 7, 6]
const M = [[1, 2], [3, 4], [5, 6]]
"""


def plain(expr):
    if expr.shape:
        return [plain(item) for item in items_of(expr)]
    return expr.name if isinstance(expr, Label) else expr.value


def value_of(text, declarations=CONSTANTS, **overrides):
    result = checked(declarations, **overrides)
    return plain(Problem(result.model).fix(result.query("q", expression(text)).body))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12 / 4 / 3 * 2 - 1 - 1", 0),
        ("-2^2 + 2^-1 + 2^3^2", Fraction(1017, 2)),
        ("1 < 2 <= 2 > 0 != 1", 1),
        ("v * 2 + [1, 0, 1]", [9, 18, 5]),
        ("v[[3, 1]]", [2, 4]),
        ("if v > 3 then v else 0", [4, 9, 0]),
        ("[mean(v), median(v), var(v), prod(v), len(v)]", [5, 4, 13, 72, 3]),
        ("[argmax(v), argmin(v), max(v), min(3, k, 7)]", [2, 3, 9, 3]),
        ("argmax(cost)", "b"),
        ("cost[[c, a]]", [6, 5]),
        ("argmin(-cost[arm] for arm in Arm)", "b"),
        ("[M[2, 1], sum(M), mean(M[3]) * 2]", [3, 21, 11]),
        ("dot(M, [1, 10])", [21, 43, 65]),
        ("dot(v, M)", [41, 56]),
        ("dot(M, [[0, 1], [1, 0]])", [[2, 1], [4, 3], [6, 5]]),
        ("[i * j for j in 1..2 for i in 1..k]", [[1, 2], [2, 4], [3, 6]]),
        ("[t for t in 0..1 step 0.4]", [0, Fraction(2, 5), Fraction(4, 5)]),
        ("[i for i in 1..5 where i != 2]", [1, 3, 4, 5]),
        ("sum(v[i] for i in 1..k where v[i] > 3)", 13),
        ("sum(i for i in k + 2..k)", 0),
        ("min(i for i in 1..k where i > 5)", float("inf")),
        ("[all(v > 1), any(v[i] > 9 for i in 1..k)]", [1, 0]),
        ("argmin((t - 5)^2 for t in {1, 6, 4})", 6),
        ("match argmax(cost) { a: 1, b: 2, else: 3 }", 2),
    ],
)
def test_an_expression_has_its_value(text, expected):
    assert value_of(text) == expected


def joined(parts):
    return st.tuples(parts, st.sampled_from(["+", "-", "*", "<", "=="]), parts).map(
        lambda p: (f"({p[0][0]} {p[1]} {p[2][0]})", f"({p[0][1]} {p[1]} {p[2][1]})")
    ) | st.tuples(parts, parts, parts).map(
        lambda p: (
            f"(if {p[0][0]} > 1 then {p[1][0]} else {p[2][0]})",
            f"({p[1][1]} if {p[0][1]} > 1 else {p[2][1]})",
        )
    )


LEAVES = st.sampled_from([("k", "3"), ("v[2]", "9"), ("0", "0"), ("1", "1"), ("0.5", "0.5")])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.recursive(LEAVES, joined, max_leaves=10))
def test_arithmetic_agrees_with_python(pair):
    assert value_of(pair[0]) == eval(pair[1])


@pytest.mark.parametrize("key", [1, 17, 150, 299, 300])
def test_a_long_match_picks_its_case(key):
    arms = ", ".join(f"{i}: {i * i}" for i in range(1, 301))
    assert value_of(f"match key {{ {arms} }}", "const key = 1", key=str(key)) == key * key


def test_a_distribution_table_gives_each_row_its_masses():
    model = checked(
        "const state = 2\nlikelihood test in {yes, no} ~\n"
        "| state | yes | no |\n| 1 | 0.9 | 0.1 |\n| else | 0.2 | 0.8 |"
    ).model
    assert law_of(Problem(model).law("test")).mass(Label("yes")) is Const(Fraction(1, 5))


def test_lets_share_one_graph():
    lets = "".join(f"let a{i + 1} = sin(a{i}) + cos(a{i})\n" for i in range(40))
    model = checked(f"input a0 in real\n{lets}export e = a40").model
    assert len(list(walk(model.definitions["e"].body))) == 1 + 3 * 40


def test_given_moves_out_of_an_average_unless_it_has_parentheses():
    result = checked("parameter p in [0, 1]\nlikelihood x ~ Bernoulli(p)")

    def body(text):
        return result.query("q", expression(text)).body

    assert body("P(p > 0.5 given x = 1)") is body("P(p > 0.5) given x = 1")
    assert operators.expectation.match(body("E((Var(p) given each x))"))


def test_a_given_array_sets_the_size_of_the_result():
    result = checked("const n = 4\nlikelihood x[n] ~ Normal(0, 1)")
    assert result.query("q", expression("len((x given x = [1, 2]))")).body is Const(2)


def test_set_changes_a_constant_and_records_an_input():
    text = "const k = 1\ninput n in 1..9\ninput w[n] in real\nquery q = k * sum(w)"
    model = checked(text, k="5", w="[1, 2]").model
    assert Problem(model).constant("k") is Const(5)
    assert {name: plain(x) for name, x in model.settings.items()} == {"n": 2, "w": [1, 2]}
    assert [each.code for each in checked(text, n="10", w="0").diagnostics] == ["given-outside"]


def test_a_wrong_query_leaves_the_spec_usable():
    result = checked(CONSTANTS)
    for text, code in [("kk", "unknown-name"), ("v[k + 1]", "index-range")] * 2:
        with pytest.raises(SpecError) as caught:
            result.query("q", expression(text))
        assert [each.code for each in caught.value.diagnostics] == [code]
    assert result.query("q", expression("k > 1")).is_condition
