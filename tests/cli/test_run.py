from pathlib import Path

import pytest

from dslc.cli import as_json, as_text
from dslc.diagnostics import Source, Span
from dslc.query.results import Answer, AssertionResult, Results, RuleReport


def results(rules=(), assertions=(), **queries):
    return Results({rule.name: rule for rule in rules}, {}, queries, tuple(assertions), ())


def test_json_has_rules_exports_queries_and_assertions(dslc):
    with open("passing.bdl", "a") as spec:
        spec.write("export m = E(p)\nquery t = E(p) for x in {2, 5}\nquery big = inf\n")
    outcome = dslc("run", "passing.bdl", "--format", "json")
    report = outcome.json
    assert (outcome.status, outcome.err, report["diagnostics"]) == (0, "", [])
    assert report["rules"]["inspect"]["criterion"] == "bayes"
    assert report["rules"]["inspect"]["form"] == "accept if x <= 4 else reject"
    assert list(report["exports"]) == ["m"]
    rows = report["queries"]["t"]["value"]
    assert [row["x"] for row in rows] == [2, 5]
    assert [row["value"] for row in rows] == pytest.approx([3 / 30, 6 / 30], rel=1e-12)
    assert report["queries"]["big"]["value"] == "inf"
    assert [(each["line"], each["status"]) for each in report["assertions"]] == [(8, "pass")]


def test_query_and_set_may_be_repeated(dslc):
    first, second = "E(p) given x = 2", "inspect given x = 9"
    options = ["--set", "n=7", "--set", "n = 5 * 10", "--query", first, "--query", second]
    answers = dslc("run", "lot.bdl", "--format", "json", *options).json["queries"]
    assert answers[first]["value"] == pytest.approx(3 / 60, rel=1e-12)
    assert answers[second]["value"] == "accept"


@pytest.mark.parametrize("wrong", ["1 +", "missing", "", "1\nconst k = 2"])
def test_a_wrong_query_leaves_the_others_answered(dslc, wrong):
    outcome = dslc("run", "lot.bdl", "--format", "json", "--query", wrong, "--query", "n")
    assert outcome.status == 1
    assert [each["file"] for each in outcome.json["diagnostics"]] == ["<query>"]
    assert outcome.json["queries"]["n"]["value"] == 20


def test_a_wrong_spec_still_gives_json(dslc):
    outcome = dslc("run", "wrong.bdl", "--format", "json")
    (error,) = outcome.json["diagnostics"]
    assert (outcome.status, outcome.json["queries"], outcome.err) == (1, {}, "")
    assert (error["code"], error["line"], error["column"]) == ("unknown-name", 2, 15)


def test_a_wrong_spec_shows_its_place_on_standard_error(dslc):
    status, out, err = dslc("run", "wrong.bdl")
    assert (status, out) == (1, "")
    assert "wrong.bdl:2:15" in err
    assert "query q = a + missing" in err


def test_a_failed_assertion_shows_its_message_and_values(dslc):
    status, out, _ = dslc("run", "failing.bdl")
    assert status == 1
    assert all(part in out for part in ("FAIL", "line 8", "100% <sure>", "0.1"))
    assert dslc("run", "failing.bdl", "--format", "json").json["diagnostics"] == []


def test_setting_an_undeclared_name_is_an_error(dslc):
    status, _, err = dslc("run", "lot.bdl", "--set", "size=3")
    assert status == 1
    assert "size" in err


@pytest.mark.parametrize(
    ("content", "code"),
    [("query q = 1".encode("utf-16"), "wrong-encoding"), (b" " * 1_000_001, "spec-too-large")],
    ids=["utf-16", "large"],
)
def test_a_file_that_is_no_spec(dslc, content, code):
    Path("odd.bdl").write_bytes(content)
    outcome = dslc("run", "odd.bdl", "--format", "json")
    assert (outcome.status, outcome.codes) == (1, [code])


def test_csv_is_read_beside_the_spec(dslc):
    Path("inner").mkdir()
    Path("inner/past.csv").write_text("count\n2\n5\n")
    Path("inner/spec.bdl").write_text('query total = sum(csv("past.csv", "count"))')
    assert dslc("run", "inner/spec.bdl", "--format", "json").json["queries"]["total"]["value"] == 7


def test_text_of_a_rule():
    rule = RuleReport(
        "test",
        "bayes",
        "conjugate",
        "go if x > 2 else stop",
        doc="Launch?",
        posterior=("p | x ~ Beta(x, 2)",),
        risks={"go": "1 - x", "stop": "0"},
        readings={"data": "go if x > 2"},
        figures={"power": Answer(2 / 3, 1.2e-10, "quadrature")},
    )
    assert as_text.run(results([rule]), 1e-8).splitlines() == [
        "rule test (bayes, conjugate)",
        "  # Launch?",
        "  go if x > 2 else stop",
        "",
        "  posterior     p | x ~ Beta(x, 2)",
        "  risk of go    1 - x",
        "  risk of stop  0",
        "  on the data   go if x > 2",
        "  power         0.66666667  (quadrature, error 2e-10)",
    ]


def test_text_lines_up_wide_letters_and_decimal_points():
    rows = [{"n": 5, "value": 0.25, "error": 0}, {"n": 100, "value": -12.5, "error": 0}]
    text = as_text.run(
        results(
            率=Answer([0.5, 1 / 3], [0, 2e-3], "sampling"),
            safe=Answer(None, reason="too close"),
            table=Answer(rows, columns=("n",)),
        ),
        1e-8,
    )
    assert text.splitlines() == [
        "queries",
        "  率     [0.5, 0.333]  sampling, error 0.002",
        "  safe   undecided     exact",
        "    too close",
        "  table                exact",
        "    n    value",
        "      5    0.25",
        "    100  -12.5",
    ]


def test_json_of_infinities_and_unknowns():
    span = Span(Source("a.bdl", "\nassert x"), 1, 9)
    text = as_json.run(
        results(
            assertions=[AssertionResult(span, "x", "undecided")],
            row=Answer([float("-inf"), None], float("inf")),
        )
    )
    compact = "".join(text.split())
    assert '"value":["-inf",null],"error":"inf"' in compact
    assert '"line":2' in compact
