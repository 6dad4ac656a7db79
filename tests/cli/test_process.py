import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from dslc.cli import specs

DSLC = [sys.executable, "-m", "dslc"]


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "solve lot.bdl",
        "run",
        "run lot.bdl --format sarif",
        "run lot.bdl --set n",
        "run lot.bdl --set n=",
        "run lot.bdl --set 2=3",
        "run lot.bdl --set n=3+",
        *(f"run lot.bdl --tolerance={t}" for t in ("0", "-1", "1", "nan", "inf", "1e-30", "tight")),
        "run absent.bdl",
        "run .",
        "check",
        "compile lot.bdl --target c",
        "compile lot.bdl --check",
        "compile lot.bdl -o .",
        "compile lot.bdl -o new/",
        "fmt absent.bdl",
    ],
)
def test_a_wrong_call(dslc, arguments):
    status, out, err = dslc(*arguments.split())
    assert (status, out) == (2, "")
    assert "error" in err


def test_version(dslc):
    assert dslc("--version") == (0, f"dslc {version('dslc')}\n", "")


@pytest.mark.parametrize("command", ["run", "check", "compile", "fmt"])
def test_help_has_examples(dslc, command):
    status, out, _ = dslc(command, "--help")
    assert status == 0
    assert f"examples:\n  dslc {command} " in out


def test_an_internal_error_is_short_unless_asked(dslc, monkeypatch):
    monkeypatch.setattr(specs, "report", lambda _: 1 / 0)
    status, _, err = dslc("fmt", "lot.bdl")
    assert status == 70
    assert err.startswith("error: internal error (ZeroDivisionError")
    assert len(err.splitlines()) == 2
    monkeypatch.setenv("DSLC_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        dslc("fmt", "lot.bdl")


def test_ctrl_c(dslc, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(specs, "read", interrupt)
    assert dslc("check", ".") == (130, "", "interrupted\n")


@pytest.mark.skipif(os.name != "posix", reason="Windows reports a closed pipe as another error")
@pytest.mark.parametrize("format", ["text", "json"])
def test_a_closed_pipe_ends_quietly(format):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*DSLC, "check", "--static", "--format", format, "lot.bdl"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_terminal_that_is_not_utf8():
    Path("greek.bdl").write_text("input θ in real\nexport 率 = 2 * θ\n", "utf-8")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}

    def output(command):
        return subprocess.check_output([*DSLC, command, "greek.bdl"], env=environment)

    assert rb"export \u7387" in output("run")
    assert "def 率(θ" in output("compile").decode("utf-8")


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import dslc", "dslc.api dslc.diagnostics"),
        (
            "from dslc.cli import main; assert not main(['check', '--static', 'lot.bdl'])",
            "numpy scipy jinja2 duckdb dslc.query.solver dslc.emit",
        ),
    ],
)
def test_start_up_imports_little(code, unwanted):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(unwanted.split()).isdisjoint(loaded)
