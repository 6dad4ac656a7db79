from dslc.diagnostics import Diagnostic, Related, Source, Span, render


def at(text, word):
    start = text.index(word)
    return Span(Source("a.bdl", text), start, start + len(word))


def test_carets_line_up_under_tabs_and_wide_characters():
    text = "const a = 1\n\tlet 率 = 废品 + x̄\n"
    related = (Related(at(text, "const"), "declared here"),)
    assert render(Diagnostic("some-code", "wrong", at(text, "废品"), "fix it", related)) == (
        "error[some-code]: wrong\n"
        " --> a.bdl:2:10\n"
        "  |\n"
        "2 |     let 率 = 废品 + x̄\n"
        "  |              ^^^^\n"
        " --> a.bdl:1:1\n"
        "  |\n"
        "1 | const a = 1\n"
        "  | ----- declared here\n"
        "  = help: fix it"
    )


def test_a_long_line_is_clipped_around_the_place():
    span = at("a + " * 500 + "bad" + " + c" * 500, "bad")
    *_, excerpt, carets = render(Diagnostic("c", "m", span)).splitlines()
    assert len(excerpt) < 120
    assert excerpt.index("bad") == carets.index("^^^")


def test_control_codes_do_not_reach_the_terminal():
    assert "\x1b" not in render(Diagnostic("c", "\x1b[2J", at("a # \x1b[2J", "a")))


def test_json():
    assert Diagnostic("c", "m", at("a\n bc", "bc"), severity="warning").as_json() == {
        "severity": "warning",
        "code": "c",
        "file": "a.bdl",
        "line": 2,
        "column": 2,
        "end_line": 2,
        "end_column": 4,
        "message": "m",
        "help": None,
        "related": [],
    }
