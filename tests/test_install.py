"""Installs dslc as a user would, outside the checkout. Run with `pytest -m install`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(tmp_path):
    """Runs a command in an empty folder, with nothing that points at the checkout."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "GIT_"))}
    environment = inherited | {"XDG_CACHE_HOME": str(tmp_path / "cache")}

    def call(*command):
        words = list(map(str, command))
        done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return call


def wheel(run, folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
    (built,) = folder.glob("dist/*.whl")
    return built


def git_url(run, folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_an_installed_copy_runs_and_compiles(run, tmp_path, requirement):
    run(sys.executable, "-m", "venv", "env")
    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    python, dslc = scripts / "python", scripts / "dslc"
    run(python, "-m", "pip", "install", "--no-compile", requirement(run, tmp_path))
    package = Path(run(python, "-c", "import dslc; print(dslc.__file__)").stdout.strip()).parent
    assert package.is_relative_to(tmp_path)
    assert (package / "py.typed").exists()

    shutil.copy(ROOT / "examples" / "lot.bdl", tmp_path)
    report = json.loads(run(dslc, "run", "lot.bdl", "--format", "json").stdout)
    assert report["queries"]["today"]["value"] == "accept"
    run(dslc, "compile", "lot.bdl", "-o", "one.py")
    run(dslc, "compile", "lot.bdl", "-o", "many.py", "--target", "numpy")
    one = "import runpy; print(runpy.run_path('one.py')['inspect'](5))"
    assert run(python, "-I", "-S", "-c", one).stdout.split() == ["reject"]
    many = "from many import *; print(*ACTIONS[inspect([4, 5])])"
    assert run(python, "-c", many).stdout.split() == ["accept", "reject"]


def test_bootstrap_sets_up_once_and_again_after_a_change(run, tmp_path):
    run("git", "clone", ROOT, "a clone")
    clone = tmp_path / "a clone"
    command = [sys.executable, clone / "bootstrap.py", "run", clone / "examples" / "lot.bdl"]
    first, second = run(*command), run(*command)
    assert "accept if x <= 4" in first.stdout
    assert ("Setting up" in first.stderr, second.stderr) == (True, "")
    with open(clone / "pyproject.toml", "a") as settings:
        settings.write("# changed\n")
    assert "Setting up" in run(*command).stderr
