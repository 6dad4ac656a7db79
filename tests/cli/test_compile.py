import os
import runpy
import stat
from pathlib import Path

import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and permission bits")


def test_the_output_runs_and_is_what_standard_output_gets(dslc):
    assert dslc("compile", "passing.bdl", "-o", "lot.py") == (0, "", "")
    inspect = runpy.run_path("lot.py")["inspect"]
    assert (inspect(4), inspect(x=5)) == ("accept", "reject")
    assert dslc("compile", "passing.bdl").out == Path("lot.py").read_text("utf-8")


def test_target_and_set(dslc):
    assert (
        dslc("compile", "lot.bdl", "--target", "numpy", "--set", "n=50", "-o", "a.py").status == 0
    )
    module = runpy.run_path("a.py")
    assert module["ACTIONS"][module["inspect"]([9, 10])].tolist() == ["accept", "reject"]


@pytest.mark.parametrize(
    ("spec", "said"),
    [("failing.bdl", "100%"), ("wrong.bdl", "missing"), ("warned.bdl", "nothing to compile")],
)
def test_a_refusal_leaves_the_old_output(dslc, spec, said):
    Path("old.py").write_text("old")
    status, _, err = dslc("compile", spec, "-o", "old.py")
    assert (status, Path("old.py").read_text()) == (1, "old")
    assert said in err
    assert dslc("compile", spec)[:2] == (1, "")


@pytest.mark.parametrize(
    ("error", "status"), [(OSError(28, "No space left"), 1), (KeyboardInterrupt(), 130)]
)
def test_a_broken_write_leaves_the_old_output_and_no_litter(dslc, monkeypatch, error, status):
    def fail(_):
        raise error

    Path("old.py").write_text("old")
    before = sorted(os.listdir())
    monkeypatch.setattr(os, "fsync", fail)
    assert dslc("compile", "lot.bdl", "-o", "old.py").status == status
    assert (Path("old.py").read_text(), sorted(os.listdir())) == ("old", before)


@posix
def test_permissions_and_links_stay(dslc):
    real = Path("real.py")
    real.write_text("old")
    real.chmod(0o750)
    Path("link.py").symlink_to(real)
    assert dslc("compile", "lot.bdl", "-o", "link.py").status == 0
    assert Path("link.py").is_symlink()
    assert "def inspect" in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o750


@posix
def test_a_new_file_gets_the_usual_permissions(dslc):
    dslc("compile", "lot.bdl", "-o", "new.py")
    assert Path("new.py").stat().st_mode == Path("lot.bdl").stat().st_mode


@posix
def test_a_named_pipe_is_written_to_not_replaced(dslc):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert dslc("compile", "lot.bdl", "-o", "pipe").status == 0
        assert b"def inspect" in reader.read()


@posix
@pytest.mark.parametrize("output", ["lot.bdl", "./lot.bdl", "soft.py", "hard.py", "wrong.bdl"])
def test_no_spec_is_overwritten(dslc, output):
    os.symlink("lot.bdl", "soft.py")
    os.link("lot.bdl", "hard.py")
    before = Path(output).read_text()
    assert dslc("compile", "lot.bdl", "-o", output).status == 2
    assert Path(output).read_text() == before


def test_an_output_in_a_missing_folder(dslc):
    status, _, err = dslc("compile", "lot.bdl", "-o", "nowhere/lot.py")
    assert status == 1
    assert err.startswith("error: cannot write nowhere/lot.py")


def test_check_compares_and_writes_nothing(dslc):
    command, output = ["compile", "lot.bdl", "-o", "lot.py"], Path("lot.py")
    assert (dslc(*command, "--check").status, output.exists()) == (1, False)
    dslc(*command)
    assert dslc(*command, "--check") == (0, "", "")
    with_crlf = output.read_bytes().replace(b"\n", b"\r\n")
    output.write_bytes(with_crlf)
    assert dslc(*command, "--check").status == 0
    status, _, err = dslc(*command, "--check", "--set", "n=50")
    assert (status, output.read_bytes()) == (1, with_crlf)
    assert "out of date" in err
