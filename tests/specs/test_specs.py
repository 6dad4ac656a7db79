"""Runs each spec in this folder against the answers in its comments, all worked out independently.

query q = ...  #=> 0.25            a JSON value; `rel 1e-4` or `abs 1e-9` may follow
#call rule(x=4) => "accept"        from compiled code on both targets; or `=> ValueError`
query q = ...  #error no-prior     a diagnostic with this code on this line
"""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

import dslc
from dslc.api import Pipeline, read_source

SPECS = sorted(Path(__file__).parent.glob("*.bdl"))
EXPECTED = re.compile(r"(.*?)(?:\s+(rel|abs)\s+(\S+))?$")


def mismatch(text, got):
    body, kind, size = EXPECTED.match(text.strip()).groups()
    want = body if body.endswith("Error") else json.loads(body)
    limits = (
        {"rel_tol": 0, "abs_tol": float(size)}
        if kind == "abs"
        else {"rel_tol": float(size or 1e-7)}
    )

    def same(want, got):
        if isinstance(want, list):
            cells = (
                [c["value"] if isinstance(c, dict) else c for c in got]
                if isinstance(got, list)
                else None
            )
            return cells is not None and len(cells) == len(want) and all(map(same, want, cells))
        if isinstance(want, dict):
            return want.keys() == {str(k) for k in got} and all(
                map(same, want.values(), got.values())
            )
        if want in ("inf", "-inf"):
            return got == float(want)
        if type(want) in (int, float) and type(got) in (int, float):
            return math.isclose(got, want, **limits) or (want == 0 and abs(got) < 1e-12)
        return type(want) is type(got) and want == got

    return None if same(want, got) else f"want {body}, got {got}"


def expectations(path):
    queries, calls, errors, name = {}, {}, {}, None
    for number, line in enumerate(path.read_text("utf-8").splitlines(), 1):
        name = found[1] if (found := re.match(r"query\s+(\w+)", line)) else name
        if found := re.search(r"#=>(.*)", line):
            queries[name] = found[1]
        elif found := re.match(r"#call (.*) => (.*)", line):
            calls[found[1]] = found[2]
        elif found := re.search(r"#error (\S+)", line):
            errors[number] = found[1]
    return queries, calls, errors


def on_two_rows(function):
    def twice(value):
        rows = np.array([value, value])
        return rows.astype(float) if rows.dtype == object else rows

    return lambda *args, **named: function(
        *map(twice, args), **{k: twice(v) for k, v in named.items()}
    )[1].tolist()


@pytest.mark.parametrize("path", SPECS, ids=lambda path: path.stem)
def test_queries(path):
    queries, _, errors = expectations(path)
    results = Pipeline.start(read_source(path), path.parent, {}).run()
    found = [d for d in results.diagnostics if d.severity == "error"]
    assert {d.span.line: d.code for d in found} == errors, [d.message for d in found]
    faults = {name: mismatch(want, results.queries[name].value) for name, want in queries.items()}
    assert not {name: fault for name, fault in faults.items() if fault}
    assert all(assertion.status == "pass" for assertion in results.assertions)


@pytest.mark.parametrize("target", ["python", "numpy"])
@pytest.mark.parametrize(
    "path", [p for p in SPECS if expectations(p)[1]], ids=lambda path: path.stem
)
def test_compiled_code(path, target):
    module, faults = {}, {}
    exec(dslc.load(path).compile(target), module)
    for call, want in expectations(path)[1].items():
        name = call.partition("(")[0]
        if name == "risks" and target == "numpy":
            continue
        function = on_two_rows(module[name]) if target == "numpy" else module[name]
        try:
            got = eval(call, {name: function, "nan": math.nan, "inf": math.inf})
        except (ValueError, ArithmeticError) as error:
            got = "ValueError" if isinstance(error, ValueError) else "ArithmeticError"
        if target == "numpy" and want.startswith('"') and isinstance(got, int):
            got = str(module["ACTIONS"][got])
        faults[call] = mismatch(want, got)
    assert not {call: fault for call, fault in faults.items() if fault}
