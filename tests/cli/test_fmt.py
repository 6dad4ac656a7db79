from pathlib import Path

UNTIDY, TIDY = "const   a=1 # kept\n", "const a = 1  # kept\n"


def test_check_then_rewrite(dslc):
    spec = Path("untidy.bdl")
    spec.write_text(UNTIDY)
    assert dslc("fmt", "--check", spec) == (1, "would reformat untidy.bdl\n", "")
    assert spec.read_text() == UNTIDY
    assert dslc("fmt", spec) == (0, "reformatted untidy.bdl\n", "")
    assert spec.read_text() == TIDY
    assert dslc("fmt", "--check", spec) == (0, "", "")


def test_a_syntax_error_leaves_that_file_and_not_the_next(dslc):
    Path("a.bdl").write_text("const   a = (\n")
    Path("b.bdl").write_text(UNTIDY)
    status, _, err = dslc("fmt", ".")
    assert status == 1
    assert "a.bdl:1:" in err
    assert (Path("a.bdl").read_text(), Path("b.bdl").read_text()) == ("const   a = (\n", TIDY)


def test_line_ends_alone_are_no_reason_to_rewrite(dslc):
    Path("a.bdl").write_text(TIDY, newline="\r\n")
    assert dslc("fmt", "--check", "a.bdl").status == 0
