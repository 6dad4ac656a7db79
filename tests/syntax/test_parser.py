import random
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dslc.diagnostics import Source, SpecError, render
from dslc.limits import MAX_NESTING, MAX_SPEC_BYTES, MAX_SPEC_TOKENS, MAX_SYNTAX_ERRORS
from dslc.syntax import ast, decode, parse, parse_expression
from dslc.syntax.formatter import format_source
from dslc.syntax.lexer import STATEMENT_KEYWORDS, tokenize

HERE = Path(__file__).parent
SAMPLE = (HERE / "sample.bdl").read_text(encoding="utf-8")


def expression(text):
    return parse_expression(Source("query", text))


def statements(text):
    spec, diagnostics = parse(Source("spec.bdl", text))
    assert not diagnostics
    return spec.statements


def codes(text):
    return [diagnostic.code for diagnostic in parse(Source("spec.bdl", text))[1]]


def test_the_sample_has_every_kind_of_node():
    seen = {type(node) for statement in statements(SAMPLE) for node in ast.walk(statement)}
    assert set(ast.Node.__subclasses__()) - seen == {ast.Spec, ast.Broken}


def test_spans_nest():
    for statement in statements(SAMPLE):
        for node in ast.walk(statement):
            for child in node.children():
                assert node.span.start <= child.span.start < child.span.end <= node.span.end


@pytest.mark.parametrize(
    ("text", "explicit"),
    [
        ("-a^b", "-(a^b)"),
        ("a^b^c", "a^(b^c)"),
        ("2^-a * b", "(2^(-a)) * b"),
        ("a + b * c[1]^2", "a + (b * ((c[1])^2))"),
        ("not a < b and c or d", "((not (a < b)) and c) or d"),
        ("if a then b else c or d given e", "(if a then b else (c or d)) given e"),
        ("a for i in 1..n + 1 step 2 * h", "a for i in 1..(n + 1) step (2 * h)"),
        ("a for i in (n - 1)..n", "a for i in n - 1..n"),
        ("f(+a, [b,],)", "f(a, [b])"),
        ("ﬁt + µ", "fit + μ"),
    ],
)
def test_reads_the_same_as(text, explicit):
    assert ast.structure(expression(text)) == ast.structure(expression(explicit))


def test_parentheses_break_a_chain():
    assert expression("a - b - c").operators == ("-", "-")
    assert [part.span.text for part in expression("(a < b) < c").operands] == ["(a < b)", "c"]


@given(st.integers(0, 10**30), st.integers(0, 999), st.integers(-200, 200))
@settings(derandomize=True, max_examples=50)
def test_numbers_are_exact(whole, thousandths, exponent):
    value = (whole + Fraction(thousandths, 1000)) * Fraction(10) ** exponent
    assert expression(f"{whole:_}.{thousandths:03}e{exponent}").value == value


def test_zero_with_an_absurd_exponent_is_zero():
    assert expression("0.0e99999999999999999999").value == 0


@pytest.mark.parametrize(
    "word", [*STATEMENT_KEYWORDS, "step", "optional", "truncated", "letx", "iffy", "x̄", "दर"]
)
def test_only_reserved_words_cannot_be_names(word):
    let, prior, query = statements(
        f"let {word} = {word}\nprior {word}: {word} ~ {word} truncated\n"
        f"query q = {word} for {word} in {word}..{word} step {word}"
    )
    assert let.name.id == let.value.id == prior.alternative.id == word
    assert prior.truncated
    assert query.value.clauses[0].domain.step.id == word


def test_docstring_is_the_comment_directly_above():
    first, second, third = statements(
        "# far\n\n# One\n#   two\nrule a = 1  # aside\nrule b = 1\n# far\n\nexport c = 1"
    )
    assert (first.doc, second.doc, third.doc) == ("One\n  two", None, None)


def test_each_broken_statement_leaves_a_placeholder():
    spec, diagnostics = parse(
        Source("s", "action d in {go, stop\nlet a = 1 +\nloss = d ** 2\nprior b: p ~\nrule r = a")
    )
    assert [diagnostic.span.line for diagnostic in diagnostics] == [1, 2, 3, 4]
    *broken, rule = spec.statements
    assert [(s.keyword, s.name and s.name.id) for s in broken] == [
        ("action", "d"),
        ("let", "a"),
        ("loss", None),
        ("prior", "p"),
    ]
    assert {"go", "stop"} <= broken[0].mentions
    assert isinstance(rule, ast.Rule)


@pytest.mark.parametrize("text", ["", "1 +", "a b", "(", "a rule r = 1", "a ** 2", "|", "%"])
def test_a_wrong_expression_raises(text):
    with pytest.raises(SpecError, match="query:1:"):
        expression(text)


def test_long_chains_are_flat():
    assert len(expression("+".join(["a"] * 5000)).operands) == 5000
    assert len(expression("if a then b else " * 2000 + "c").branches) == 2000


@pytest.mark.parametrize(
    "text", ["(" * 5000 + "a", "-" * 5000 + "a", "a^" * 5000 + "a", "a" + "[1]" * 5000]
)
def test_deep_nesting_is_refused(text):
    assert codes(f"let a = {text}\nlet b = 1") == ["too-deep"]


def test_the_deepest_nesting_allowed_can_be_formatted():
    depth = MAX_NESTING - 2
    text = "let a = " + "f(" * depth + "a" + ")" * depth
    assert format_source(Source("s", text)).count("f(") == depth


def test_other_limits():
    assert codes("#" * (MAX_SPEC_BYTES + 1)) == ["spec-too-large"]
    assert codes("(" * MAX_SPEC_TOKENS) == ["spec-too-large"]
    assert codes("const a = " + "1" * 5000) == ["number-out-of-range"]
    assert codes("let a = ?\n" * 500)[MAX_SYNTAX_ERRORS:] == ["too-many-errors"]


def test_windows_files_read_like_any_other():
    windows = SAMPLE.replace("\n", "\r\n").replace("  ", "\t")
    expected = ast.structure(statements(SAMPLE))
    assert ast.structure(statements(decode("s", windows.encode("utf-8-sig")).text)) == expected
    assert ast.structure(statements("\ufeff" + windows)) == expected


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_another_encoding_is_named_as_the_cause(encoding):
    with pytest.raises(SpecError, match="not UTF-8"):
        decode("s", "const a = 1\n# café\n".encode(encoding))


def test_a_mutated_spec_parses_or_gets_diagnostics():
    rng = random.Random(0)
    pieces = [token.text for token in tokenize(SAMPLE)] + [*"\n|;%.'\"\\≤\0", "**", "//", "/*"]
    lines = SAMPLE.splitlines(keepends=True)
    for _ in range(1500):
        first = rng.randrange(len(lines))
        text = "".join(lines[first : first + 5])
        for _ in range(rng.randint(1, 3)):
            at = rng.randint(0, len(text))
            text = text[:at] + rng.choice(["", rng.choice(pieces)]) + text[at + rng.randrange(6) :]
        source = Source("s", text)
        spec, diagnostics = parse(source)
        assert diagnostics or not any(isinstance(s, ast.Broken) for s in spec.statements)
        assert all(render(diagnostic).startswith("error[") for diagnostic in diagnostics)
        if not diagnostics:
            formatted = format_source(source)
            assert format_source(Source("s", formatted)) == formatted
