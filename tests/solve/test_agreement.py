"""On generated specs and data, the solver, both targets and brute force agree."""

import random

import numpy as np
import pytest

import dslc
from tests.solve.problems import Problem


def compiled(spec, target):
    module = {}
    exec(spec.compile(target), module)
    return module


def same(want):
    return want if isinstance(want, str | int) else pytest.approx(want, rel=1e-7, abs=1e-9)


def check(seed):
    rng = random.Random(seed)
    problem = Problem(rng)
    print(problem.text)
    spec = dslc.loads(problem.text)
    scalar, vector = compiled(spec, "python"), compiled(spec, "numpy")
    data = [problem.draw_data(rng) for _ in range(2)]
    column = vector["best"](np.array(data))
    if isinstance(problem.best(data[0]), str):
        column = vector["ACTIONS"][column]
    for x, from_numpy, centre in zip(
        data, column.tolist(), vector["centre"](np.array(data)), strict=True
    ):
        best, mean = problem.best(x), problem.mean(x, lambda t: t)
        assert [spec.query(f"best given x = {x}").value, scalar["best"](x), from_numpy] == [
            same(best)
        ] * 3
        assert [scalar["centre"](x), centre] == [same(mean)] * 2
        found = spec.query(f"risk(best) given x = {x}")
        assert found.value == same(problem.risk(x, best))
        assert abs(found.value - problem.risk(x, best)) <= found.error + 1e-11
    if samples := problem.all_data():
        risk = sum(problem.posterior(x)[2] * problem.risk(x, problem.best(x)) for x in samples)
        assert spec.query("risk(best)").value == same(risk)


@pytest.mark.parametrize("seed", range(40))
def test_generated_problem(seed):
    check(seed)
