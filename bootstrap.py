"""Runs dslc from a checkout, on a machine that has only Python 3.11 or later.

    python bootstrap.py run examples/lot.bdl    any dslc command
    python bootstrap.py test [ARGUMENT...]      the tests; arguments go to pytest
    python bootstrap.py benchmark [NAME...]     the benchmarks
    python bootstrap.py setup                   only install, development tools included

Each makes .venv if it is missing, and installs again when pyproject.toml has changed.
"""

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def main(arguments):
    if not arguments:
        print(__doc__, file=sys.stderr)
        return 2
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"dslc needs Python 3.11 or later, and this is {sys.version.split()[0]}")
    command, rest = arguments[0], arguments[1:]
    install("dev" if command in ("test", "setup") else "")
    if command == "setup":
        return 0
    if command == "test":
        return run(["-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", *rest], ROOT)
    if command == "benchmark":
        return run([str(ROOT / "benchmarks" / "run.py"), *rest])
    return run(["-m", "dslc", *arguments])


def install(extra):
    stamp = VENV / f"dslc-{extra or 'base'}.stamp"
    # An editable install names the checkout, so moving that calls for a new one too.
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Setting up {VENV} ...", file=sys.stderr, flush=True)
    if not PYTHON.exists():
        step(sys.executable, "-m", "venv", "--clear", "--without-pip", VENV)
    step(PYTHON, "-m", "ensurepip", hint="On Debian and Ubuntu, install the package python3-venv.")
    project = f".[{extra}]" if extra else "."
    step(PYTHON, "-m", "pip", "install", "--disable-pip-version-check", "--editable", project)
    # As pip does for other installs. Without it, PYTHONDONTWRITEBYTECODE slows every start.
    step(PYTHON, "-m", "compileall", "-q", "dslc")
    for done in (stamp, VENV / "dslc-base.stamp"):
        done.write_text(wanted)


def step(*command, hint="Run the same command again once that is mended."):
    """Silent unless it fails."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        sys.stderr.buffer.write(done.stdout)
        sys.exit(f"\nSet-up failed at: {' '.join(words)}\n{hint}")


def run(arguments, folder=None):
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the child, which answers it
    return subprocess.call([str(PYTHON), *arguments], cwd=folder)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
