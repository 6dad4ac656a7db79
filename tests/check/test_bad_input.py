import cProfile
import gc
import pstats
import random
import re

import pytest

from dslc.check import check
from dslc.diagnostics import Source, render
from dslc.limits import MAX_CASES, MAX_CHECK_ERRORS
from dslc.syntax import parse
from tests.check.specs import RIGHT, errors, no_file

TOKEN = re.compile(r"\w+(?:\.\d+)?|\.\.|[<>=!]=|\S|\s+")
ODD_VALUES = ["0", "-1", "0.5", "inf", "-inf", "1e308", "[]", "[1, 2]", "true", "Flat", "(0 / 0)"]


def mutated(text, corpus, generator):
    """Mostly swaps like for like, so that the result gets past the parser."""
    tokens = TOKEN.findall(re.sub("#.*", "", text))
    words = [k for k, token in enumerate(tokens) if token[0].isalnum()]
    for _ in range(generator.randint(1, 2)):
        k, other = generator.choice(words), generator.choice(corpus)
        calls = re.findall(r"\w+\([^()]*\)", other + text) or ODD_VALUES
        if tokens[k + 1 : k + 2] == ["("]:
            tokens[k] = generator.choice(calls).partition("(")[0]
        else:
            pool = generator.choice([[tokens[j] for j in words], ODD_VALUES, calls])
            tokens[k] = generator.choice(pool)
    lines = "".join(tokens).splitlines()
    if generator.random() < 0.2:
        lines[generator.randrange(len(lines))] = generator.choice(other.splitlines())
    return "\n".join(lines)


def check_survives(text):
    spec, syntax_errors = parse(Source("spec.bdl", text))
    result = check(spec, no_file)
    assert all(map(render, result.diagnostics)), text
    is_wrong = syntax_errors or any(each.severity == "error" for each in result.diagnostics)
    assert is_wrong or result.model, text


@pytest.mark.parametrize("seed", range(4))
def test_a_mutated_spec_gets_a_model_or_an_error(seed):
    generator = random.Random(seed)
    for _ in range(200):
        check_survives(mutated(generator.choice(RIGHT), RIGHT, generator))


def chain(first, step, length):
    return first + "".join("\n" + step.format(i=i + 1, last=i) for i in range(length))


NESTED_SUMS = "sum(" * 6 + "sin(a + 31 * b + 961 * c + 1e5 * d + 1e7 * e + 1e9 * f)"
LONG = {
    "lets": (chain("input a0 in real", "let a{i} = sin(a{last})", 1000), ["too-deep"]),
    "squares": (
        chain("const a0 = 1.1", "const a{i} = a{last} * a{last}", 100),
        ["number-out-of-range"],
    ),
    "constants": (chain("const a0 = 1", "const a{i} = a{last} + 1", 1500), []),
    "logistic map": (
        chain("input a0 in [0, 1]", "let a{i} = 3.7 * a{last} * (1 - a{last})", 35)
        + "\nexport e = log(a35)",
        [],
    ),
    "cycle": (chain("let a0 = a1500", "let a{i} = a{last}", 1500), ["cycle"]),
    "clauses": ("const n = 1\nquery q = n" + " given n = 2" * 500, ["too-deep"]),
    "cases": (
        "input k in real\nexport e = " + "if k > 1 then 1 else " * (MAX_CASES + 1) + "0",
        ["too-large"],
    ),
    "nested sums": (
        "query q = " + NESTED_SUMS + "".join(f" for {name} in 1..30)" for name in "abcdef"),
        ["too-large"],
    ),
    "mistakes": (
        chain("", "const a{i} = nothing", 500),
        ["unknown-name"] * MAX_CHECK_ERRORS + ["too-many-errors"],
    ),
}


@pytest.mark.parametrize("name", LONG)
def test_a_long_spec_passes_or_meets_a_stated_limit(name):
    text, expected = LONG[name]
    assert errors(text) == expected


def test_work_grows_in_step_with_the_observed_variables():
    def calls(count):
        # New names and no garbage, so that nothing left by an earlier run is counted or reused.
        text = "".join(
            f"parameter p{k} in [0, 1]\nlikelihood x{k} ~ Binomial(3, p{k})\nobserve x{k} = 1\n"
            f"query q{k} = E(log(p{k}))\n"
            for k in range(10**6 + 1000 * count, 10**6 + 1001 * count)
        )
        gc.collect()
        profile = cProfile.Profile()
        assert profile.runcall(errors, text) == []
        return pstats.Stats(profile).total_calls

    calls(1)  # imports
    assert calls(150) < 10.2 * calls(15)
