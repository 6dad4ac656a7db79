from pathlib import Path

import pytest

import dslc
from dslc.cli import main

EXAMPLES = sorted(Path(__file__).parents[1].glob("examples/*.bdl"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_an_example_solves_and_compiles(path):
    spec = dslc.load(path)
    results = spec.run()
    assert results.diagnostics == ()
    assert {assertion.status for assertion in results.assertions} == {"pass"}
    for target in ("python", "numpy"):
        module = {}
        exec(spec.compile(target), module)
        assert all(callable(module[name]) for name in [*spec.rules, *spec.exports])


def test_the_examples_are_in_the_canonical_layout():
    assert main(["fmt", "--check", *map(str, EXAMPLES)]) == 0
