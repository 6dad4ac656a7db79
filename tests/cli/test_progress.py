import os
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dslc.api import Pipeline
from dslc.cli.progress import line
from dslc.diagnostics import Source
from dslc.query.progress import Step

pty = pytest.importorskip("pty")

SPEC = "query one = 1\nquery squares = k^2 for k in 1..3\nexport two = 2\nassert one == 1\n"
ERASE = "\r\x1b[K"
# Holds the second row of the table for as long as a slow model would.
SLOWED = """
import sys, time
from dslc.cli import main, progress
from dslc.query import answers
progress._DELAY, pause, cell = float(sys.argv[1]), iter([0, 0, 0.7]), answers._cell
answers._cell = lambda *args: time.sleep(next(pause, 0)) or cell(*args)
sys.exit(main(sys.argv[2:]))
"""


def command(tmp_path, delay, verb):
    (tmp_path / "slow.bdl").write_text(SPEC)
    return [sys.executable, "-c", SLOWED, str(delay), verb, str(tmp_path / "slow.bdl")]


def on_terminal(arguments):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(arguments, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)
        seen = b""
        with suppress(OSError):  # how Linux ends a terminal's output
            while chunk := os.read(ours, 4096):
                seen += chunk
    os.close(ours)
    assert process.returncode == 0
    return seen.decode()


@pytest.mark.parametrize(("verb", "result"), [("run", "export two"), ("check", "1 spec passed")])
def test_the_bar_names_the_row_and_is_erased_before_the_results(tmp_path, verb, result):
    bar, _, after = on_terminal(command(tmp_path, 0.05, verb)).rpartition(ERASE)
    assert "slow.bdl: squares (3/4), k = 2 (2/3)" in bar
    assert "\n" not in bar
    assert after.startswith(result)


def test_quick_work_has_no_bar(tmp_path):
    assert ERASE not in on_terminal(command(tmp_path, 600, "compile"))


def test_a_pipe_has_no_bar(tmp_path):
    assert subprocess.run(command(tmp_path, 0, "run"), capture_output=True).stderr == b""


def test_a_search_that_stops_early_leaves_no_step_behind(tmp_path):
    heard = []
    text = "query least = min(n for n in 1..inf where n > 1)\nquery one = 1"
    Pipeline.start(Source("a.bdl", text), tmp_path, {}, listener=heard.append).run()
    least = Step("least", 0, 2)
    assert heard == [
        (least,),
        (least, Step("n = 1", 0, None)),
        (least, Step("n = 2", 1, None)),
        (Step("one", 1, 2),),
    ]


def test_the_bar_fills_by_statements_and_rows():
    steps = [Step("oc", 1, 2), Step("p = 1", 5, 10)]
    assert line("a", steps, 3, 80) == f"[{'#' * 15}     ] 3s a: oc (2/2), p = 1 (6/10)"


@given(st.text(), st.integers(1, 120))
def test_a_line_never_wraps_or_steers_the_terminal(name, columns):
    text = line(name, [Step("废品率", 0, 1)], 1, columns)
    assert len(text) + sum(character in "废品率" for character in text) < columns
    assert not set(text) & set("\x1b\r\n\t")
