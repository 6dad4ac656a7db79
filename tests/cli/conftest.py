import json
from pathlib import Path
from typing import NamedTuple

import pytest

from dslc.cli import main

# The posterior is Beta(x + 1, n - x + 9), so the rule accepts where (x + 1) / (n + 10) <= 1/6.
LOT = """\
const n = 20
parameter p in [0, 1]
prior p ~ Beta(1, 9)
likelihood x ~ Binomial(n, p)
action d in {accept, reject}
loss = if d == accept then 10 * p else 2 * (1 - p)
rule inspect = bayes
"""

SPECS = {
    "lot.bdl": LOT,
    "passing.bdl": LOT + "assert inspect == accept given x = 4\n",
    "failing.bdl": LOT + 'assert E(p) > 0.5 given x = 2 else "100% <sure>, & wrong: {p}"\n',
    "wrong.bdl": "const a = 1\nquery q = a + missing\n",
    "warned.bdl": "const unused = 1\nquery q = 2\n",
}


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"not JSON: {name}"))

    @property
    def codes(self):
        return [diagnostic["code"] for diagnostic in self.json["diagnostics"]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current folder, with the specs above."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DSLC_TRACEBACK", raising=False)
    for name, text in SPECS.items():
        Path(name).write_text(text, "utf-8")
    return tmp_path


@pytest.fixture
def dslc(capsys):
    def call(*arguments):
        status = main(list(map(str, arguments)))
        return Outcome(status, *capsys.readouterr())

    return call
