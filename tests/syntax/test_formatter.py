import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dslc.diagnostics import Source, SpecError
from dslc.syntax import ast, formatter, parse
from dslc.syntax.layout import WIDTH
from dslc.syntax.lexer import tokenize

SAMPLE = (Path(__file__).parent / "sample.bdl").read_text(encoding="utf-8")


def formatted(text):
    return formatter.format_source(Source("spec.bdl", text))


def tree(text):
    return ast.structure(parse(Source("spec.bdl", text))[0])


def test_the_sample_is_canonical():
    assert formatted(SAMPLE) == SAMPLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("\n\nconst a=1 const b=- 2 ^ - a\n\n\n#c  ", "const a = 1\nconst b = -2^-a\n\n#c\n"),
        ("let a = f (\r\n\tb [ 1 ] ,\r\n)", "let a = f(b[1])\n"),
        ("assert(a)for i in 0 .. .5 step(h)", "assert (a) for i in 0.. .5 step (h)\n"),
        ("let a = f(match b {c:1})", "let a = f(match b { c: 1 })\n"),
        ("let a = f(b # c\n, d # e\n)", "let a = f(\n  b,  # c\n  d,  # e\n)\n"),
        (
            "loss=|d|废品|else|\n|--|:-:|-|\n# why\n|go|1|-20|",
            "loss =\n  | d  | 废品 | else |\n  # why\n  | go | 1    | -20  |\n",
        ),
    ],
)
def test_layout(text, expected):
    assert formatted(text) == expected


def test_a_long_list_of_numbers_fills_its_lines():
    lines = formatted(f"const a = {list(range(100, 200))}").splitlines()
    assert [line.count(",") for line in lines] == [0, 19, 19, 19, 19, 19, 5, 0]


def test_a_syntax_error_is_raised():
    with pytest.raises(SpecError, match="never closed"):
        formatted("let a = (1")


@pytest.mark.parametrize("faulty", ["let a = 2  # c\n", "let a = 1\n"])
def test_a_layout_that_changes_the_spec_is_never_returned(monkeypatch, faulty):
    monkeypatch.setattr(formatter, "_join", lambda lines: faulty)
    with pytest.raises(SpecError, match="cannot-format"):
        formatted("let a=1 # c")


FORMS = [
    "{} + {} * {}", "({} < {})", "({} and not {} or {})", "-{}", "({})^{}", "f({}, k = {})",
    "[{}, {}, {}]", "a[{}]", "(if {} then {} else if {} then 1 else 2)", "f()", "{{{}: {}}}",
    "(if if {} then a else b then if {} then c else d else {})", "[{} for i in S where {}]",
    "match {} {{a: {}, else: {}}}", "({} given a = {}, each b, {})", "({} for i in (0, {}])",
]  # fmt: skip
EXPRESSIONS = st.recursive(
    st.sampled_from(["1", ".5", "a", "step", "rule", "a_rather_long_name"]),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner, inner),
    max_leaves=25,
)
HEADS = st.sampled_from(["let a =", "assert", "prior s: p ~", "loss ="])


def respaced(text, rng, gaps):
    return "".join(token.text + rng.choice(gaps) for token in tokenize(text))


@given(HEADS, EXPRESSIONS, st.integers())
@settings(derandomize=True, max_examples=120, deadline=None)
def test_spacing_does_not_matter_and_comments_survive(head, expression, seed):
    rng, text = random.Random(seed), f"{head} {expression}"
    canonical = formatted(text)
    assert formatted(respaced(text, rng, [" ", "\n", "\t "])) == canonical
    assert max(map(len, canonical.splitlines())) <= WIDTH

    commented = respaced(text, rng, [" "] * 6 + [" # a\n", "\n# b\n", " # c\n\n# d\n"])
    result = formatted(commented)
    assert tree(result) == tree(text)
    assert result.count("#") == commented.count("#")
    assert formatted(result) == result
