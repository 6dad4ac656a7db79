"""Tiny wrong programs, each beside the message that it gets.

A file holds cases between `====` lines, and a case is its source, `----`, and the message.
`python -m tests.diagnostics.snapshots` writes the messages and docs/diagnostics.md afresh: to add
a case, add its source alone, run that, and read the difference.

| in a source | means |
| --- | --- |
| `# a.csv: y / 1 / 2` | a file beside the spec, with these lines |
| `# --set n=3` | that option |
| `# $ dslc check a` | in commands.txt, the command to run |
| `«text»×9` | the text nine times |
| `\\xff` | that byte |
"""

import io
import re
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from dslc.api import Pipeline, failures
from dslc.cli import main
from dslc.diagnostics import Source, SpecError, render
from dslc.syntax import parse, parse_expression

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs" / "diagnostics.md"
MOST_SHOWN = 4


def parsed(source, _):
    return parse(source)[1]


def checked(source, overrides):
    return Pipeline.start(source, Path(), overrides).diagnostics


def solved(source, overrides):
    results = Pipeline.start(source, Path(), overrides).check()
    return [*results.diagnostics, *failures(results.assertions)]


def printed(source):
    """What the command in the source writes to standard error."""
    Path(source.name).write_text(source.text, "utf-8")
    Path("empty").mkdir()
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        main(re.search(r"^# \$ dslc (.*)", source.text, re.MULTILINE)[1].split())
    return "\n".join(err.buffer.getvalue().decode().splitlines()).rstrip() + "\n"


# Each file's heading in the docs, and how far its cases are taken.
STAGES = {
    "syntax": ("Syntax", parsed),
    "names": ("Names, types and shapes", checked),
    "knowledge": ("Who may know what", checked),
    "ranges": ("Ranges", checked),
    "files": ("Data files", checked),
    "limits": ("Limits", checked),
    "warnings": ("Warnings", checked),
    "solving": ("Found by solving", solved),
    "commands": ("Commands", None),
}


class Case(NamedTuple):
    stage: str
    source: str
    message: str

    @property
    def codes(self):
        return re.findall(r"^(?:error|warning)\[(.*?)\]", self.message, re.MULTILINE)


def cases(stage):
    blocks = (HERE / f"{stage}.txt").read_text("utf-8").split("====\n")
    parts = (block.partition("\n----\n") for block in blocks)
    return [Case(stage, source if rule else source.rstrip(), text) for source, rule, text in parts]


def all_cases():
    return [case for stage in STAGES for case in cases(stage)]


def expanded(text):
    return re.sub(r"«([^»]*)»×(\d+)", lambda found: found[1] * int(found[2]), text)


def message_of(case):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, lines in re.findall(r"^# (\w+\.csv):(.*)", case.source, re.MULTILINE):
            content = expanded(lines.strip().replace(" / ", "\n")).encode()
            Path(name).write_bytes(content.replace(b"\\xff", b"\xff"))
        text = expanded(re.sub(r"^(# \w+\.csv):.*", r"\1", case.source, flags=re.MULTILINE))
        if case.stage == "commands":
            return printed(Source("spec.bdl", text))
        overrides = {
            name: parse_expression(Source(f"--set {name}", value))
            for name, value in re.findall(r"^# --set (\w+)=(.*)", text, re.MULTILINE)
        }
        try:
            diagnostics = STAGES[case.stage][1](Source("spec.bdl", text), overrides)
        except SpecError as error:
            diagnostics = error.diagnostics
    shown = list(map(render, diagnostics))
    if len(shown) > MOST_SHOWN:
        shown[1:-1] = ["..."]
    return "\n\n".join(shown) + "\n"


def page():
    """The introduction, then the first example of each code."""
    parts, seen = [(HERE / "introduction.md").read_text("utf-8")], set()
    for stage, (heading, _) in STAGES.items():
        examples = {}
        for case in sorted(cases(stage), key=lambda case: len(set(case.codes)) > 1):
            examples |= {code: case for code in case.codes if code not in {*seen, *examples}}
        seen |= examples.keys()
        parts.append(f"## {heading}\n")
        for code, case in sorted(examples.items()):
            parts.append(f"### {code}\n\n```bdl fragment\n{case.source}\n```\n")
            parts.append(f"```text\n{case.message}```\n")
    return "\n".join(parts)


def rewrite():
    for stage in STAGES:
        blocks = [f"{case.source}\n----\n{message_of(case)}" for case in cases(stage)]
        (HERE / f"{stage}.txt").write_text("====\n".join(blocks), "utf-8")
    PAGE.write_text(page(), "utf-8")


if __name__ == "__main__":
    rewrite()
