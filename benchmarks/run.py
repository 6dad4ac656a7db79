"""Times dslc beside a yardstick, in one run, so that the ratios mean something on any machine."""

import argparse
import compileall
import contextlib
import io
import os
import platform
import random
import re
import runpy
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import dslc
from dslc.cli import main as command

HERE = Path(__file__).resolve().parent
LOT = HERE / "specs" / "lot.bdl"
CALLS, ROWS, ROUNDS, COPIES = 1_000, 100_000, 7, 20


class Row(NamedTuple):
    what: str
    seconds: float
    yardstick: str
    yardstick_seconds: float
    target: float | None = None  # the largest ratio that we aim for

    @property
    def ratio(self):
        return self.seconds / self.yardstick_seconds


def fastest(*tasks):
    """Each task's best time. They take turns, so that they share the machine's noise."""
    best = [float("inf")] * len(tasks)
    for _ in range(ROUNDS):
        for index, task in enumerate(tasks):
            start = time.perf_counter()
            task()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def per_call(cases, *functions):
    tasks = [lambda f=function: [f(*case) for case in cases] for function in functions]
    return [seconds / len(cases) for seconds in fastest(*tasks)]


def per_row(columns, *functions):
    return [seconds / ROWS for seconds in fastest(*(partial(f, *columns) for f in functions))]


class Race:
    """A spec compiled to both targets, its twin written by hand, and data on which they agree."""

    def __init__(self, name):
        self.spec = dslc.load(HERE / "specs" / f"{name}.bdl")
        self.by_hand = runpy.run_path(str(HERE / "by_hand" / f"{name}.py"))
        rng = random.Random(1)
        cases = [self.by_hand["draw"](rng) for _ in range(ROWS)]
        self.cases = cases[:CALLS]
        self.columns = [np.array(column) for column in zip(*cases, strict=True)]
        self.on_case = self._compiled("python")["answer"]
        vector = self._compiled("numpy")
        self.on_columns = vector["answer"]

        labels = self.by_hand["ACTIONS"]
        wanted = [labels[self.by_hand["on_case"](*case)] for case in cases]
        answers = [
            [self.on_case(*case) for case in cases],
            vector["ACTIONS"][self.on_columns(*self.columns)].tolist(),
            [labels[index] for index in self.by_hand["on_columns"](*self.columns).tolist()],
        ]
        if any(found != wanted for found in answers):
            sys.exit(f"{name}: the compiled code and the code written by hand disagree")

    def _compiled(self, target):
        module = {"__name__": __name__}
        exec(self.spec.compile(target), module)
        return module


def compiled(name, call_target, row_target):
    race = Race(name)
    ours, theirs = per_call(race.cases, race.on_case, race.by_hand["on_case"])
    yield Row(f"{name}, `python`, a call", ours, "by hand", theirs, call_target)
    ours, theirs = per_row(race.columns, race.on_columns, race.by_hand["on_columns"])
    yield Row(f"{name}, `numpy`, a row", ours, "by hand", theirs, row_target)


def api():
    for name in ("lot", "diagnosis"):
        race = Race(name)
        rule = race.spec.rules["answer"]
        ours, theirs = per_call(race.cases, rule, race.on_case)
        yield Row(f"{name}, `spec.rules`, a call", ours, "compiled", theirs)
        ours, theirs = per_row(race.columns, rule, race.on_columns)
        yield Row(f"{name}, `spec.rules`, a row", ours, "compiled", theirs)


def process(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


def start():
    bare, imported, scipy, check, run = fastest(
        process("-c", "pass"),
        process("-c", "import dslc"),
        process("-c", "import scipy.stats"),
        process("-m", "dslc", "check", "--static", LOT),
        process("-m", "dslc", "run", LOT, "--query", "risk(answer) given n = 500"),
    )
    yield Row("process: `import dslc`", imported, "bare Python", bare)
    yield Row("process: `check --static`", check, "`import scipy.stats`", scipy, 0.3)
    yield Row("process: `run`", run, "`import scipy.stats`", scipy, 0.6)


class Checks:
    """Runs `check --static` on specs that it has not seen, so that no cache flatters it."""

    def __init__(self, folder, make, count):
        self.rounds = []
        for _ in range(ROUNDS):
            self.rounds.append(Path(tempfile.mkdtemp(dir=folder)))
            for number in range(count):
                path = self.rounds[-1] / f"{number}.bdl"
                path.write_text(make(path), "utf-8")

    def __call__(self):
        with contextlib.redirect_stdout(io.StringIO()):
            if command(["check", "--static", str(self.rounds.pop())]):
                sys.exit("a generated spec is wrong")


def checking():
    rng = random.Random(1)
    examples = [path.read_text("utf-8") for path in sorted(HERE.parent.glob("examples/*.bdl"))]

    def renamed(path):
        return renaming(examples[int(path.stem) % len(examples)], rng.randrange(10**9))

    def long_spec(blocks):
        return lambda _: "".join(block(rng.randrange(10**9)) for _ in range(blocks))

    with tempfile.TemporaryDirectory() as folder:
        many, short, long = fastest(
            Checks(folder, renamed, COPIES),
            Checks(folder, long_spec(20), 10),  # as much work as the long one, and as much noise
            Checks(folder, long_spec(200), 1),
        )
        paths = [Path(folder, "short.bdl"), Path(folder, "long.bdl")]
        for path, blocks in zip(paths, (20, 200), strict=True):
            path.write_text(long_spec(blocks)(path), "utf-8")
        whole = fastest(*(process("-m", "dslc", "check", "--static", path) for path in paths))
    yield Row("`check --static`, each further spec", many / COPIES, "budget", 0.010, 1)
    yield Row("`check --static`, 1,200 lines", whole[1], "120 lines", whole[0], 10)
    yield Row("the same, without start-up", long, "120 lines", short / 10)


def renaming(text, serial):
    """The spec with new names for its parameters and constants."""
    names = re.findall(r"^(?:parameter|const|likelihood) (\w+)", text, re.MULTILINE)
    return re.sub(rf"(?<![\w\"])({'|'.join(names)})\b(?![\w\"(])", rf"\1_{serial}", text)


def block(k):
    return (
        f"const n{k} = {10 + k % 90}\n"
        f"parameter p{k} in [0, 1]\n"
        f"prior p{k} ~ Beta({1 + k % 7}, 9)\n"
        f"likelihood x{k} ~ Binomial(n{k}, 0.9 * p{k} + 0.05 * (1 - p{k}))\n"
        f"query q{k} = P(p{k} > 0.2) given x{k} = 3\n"
        f"assert q{k} <= 1\n"
    )


GROUPS = {
    "lot": partial(compiled, "lot", 3, 3),
    "diagnosis": partial(compiled, "diagnosis", 1.3, 2),
    "api": api,
    "start": start,
    "check": checking,
}


def duration(seconds):
    units = [("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)]
    name, size = next((unit for unit in units if seconds >= unit[1]), units[-1])
    return f"{seconds / size:.3g} {name}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default: all")
    groups = parser.parse_args().groups or list(GROUPS)
    if unknown := [name for name in groups if name not in GROUPS]:
        parser.error(f"there is no group {unknown[0]}")
    compileall.compile_dir(Path(dslc.__file__).parent, quiet=1)  # as an install would
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}, NumPy {np.__version__}\n")
    print("| what | time | against | its time | ratio | target |\n" + "| --- " * 6 + "|")
    missed = False
    for name in groups:
        for row in GROUPS[name]():
            late = row.target is not None and row.ratio > row.target
            missed |= late
            cells = [row.what, duration(row.seconds), row.yardstick]
            cells += [duration(row.yardstick_seconds), f"{row.ratio:.2f}"]
            cells.append(f"{row.target or ''}{', missed' * late}")
            print(f"| {' | '.join(cells)} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
