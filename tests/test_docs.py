"""Runs the examples of README.md and docs/*.md: each page from the top, beside `examples/`.

| block | test |
| --- | --- |
| `bdl` | a whole spec, which must run without an error or a failed assertion |
| `bdl wrong` | a whole spec, which must fail |
| any `fragment` | not run |
| any `file=NAME` | also saved, for later blocks |
| `console` | each `$ dslc ...` must print what follows it; a line `...` stands for any lines |
| `python` | must run; with `>>>`, as a doctest |

Error estimates differ between machines, so a transcript's own are not compared.
`UPDATE_DOCS=1 pytest tests/test_docs.py` rewrites the transcripts that differ.
"""

import doctest
import io
import os
import re
import shlex
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from dslc.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)(.*)\n((?:.*\n)*?)```$", re.MULTILINE)
COMMAND = re.compile(r"^\$ (dslc .*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
ESTIMATE = re.compile(r', error [\d.e-]+|(?<="error": )[\d.e-]+')

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def dslc(*arguments):
    """The exit status, and both streams as a terminal would show them."""
    screen = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="\n", write_through=True)
    with redirect_stdout(screen), redirect_stderr(screen):
        status = main(arguments)
    return status, screen.buffer.getvalue().decode()


def matches(shown, printed):
    lines = ESTIMATE.sub("", shown).rstrip().splitlines()
    pattern = "".join(r"(?:.*\n)*" if x.strip() == "..." else re.escape(x + "\n") for x in lines)
    printed = ESTIMATE.sub("", printed).rstrip()
    return bool(re.fullmatch(pattern, printed and printed + "\n"))


def check_spec(body, is_wrong, place):
    Path("block.bdl").write_text(body, "utf-8")
    status, printed = dslc("run", "block.bdl")
    assert status == int(is_wrong), f"{place}\n{printed}"


def check_transcript(body, page, place):
    for command in COMMAND.finditer(body):
        _, printed = dslc(*shlex.split(command[1], comments=True)[1:])
        if matches(command[2], printed):
            continue
        assert os.environ.get("UPDATE_DOCS"), f"{place}: {command[1]} prints\n{printed}"
        fresh = f"$ {command[1]}\n{printed}".rstrip() + "\n"
        page.write_text(page.read_text("utf-8").replace(command[0], fresh), "utf-8")


def check_python(body, names, place):
    if not body.startswith(">>>"):
        exec(compile(body, place, "exec"), names)
        return
    session = doctest.DocTestParser().get_doctest(body, names, place, place, 0)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert not runner.run(session, clear_globs=False).failed, place
    names.update(session.globs)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for compiled in tmp_path.glob("*.py"):
        sys.modules.pop(compiled.stem, None)


@each_page
def test_examples(page, workspace):
    text, names = page.read_text("utf-8"), {}
    for block in BLOCK.finditer(text):
        language, marks, body = block[1], block[2].split(), block[3]
        place = f"{page.name}:{len(text[: block.start()].splitlines()) + 1}"
        for mark in marks:
            if mark.startswith("file="):
                Path(mark.removeprefix("file=")).write_text(body, "utf-8")
        if "fragment" in marks:
            continue
        if language == "bdl":
            check_spec(body, "wrong" in marks, place)
        elif language == "console":
            check_transcript(body, page, place)
        elif language == "python":
            check_python(body, names, place)


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize(
    ("shown", "printed", "same"),
    [
        ("a\n...\nd\n", "a\nb\nc\nd\n", True),
        ("a  sum, error 1e-15\n", "a  sum, error 2e-14\n", True),
        ("0.5  sum\n", "0.6  sum\n", False),
        ("a\n", "a\nb\n", False),
        ("", "a\n", False),
    ],
)
def test_what_counts_as_a_match(shown, printed, same):
    assert matches(shown, printed) == same
