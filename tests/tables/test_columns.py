import csv
import io
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dslc.diagnostics import SolveError
from dslc.tables import column_reader, columns, read_column

CLEAN = "day,x,site\n1,14.6,north\n2,-0.25,south\n3,1200,north\n"
X = (Fraction(146, 10), Fraction(-1, 4), 1200)
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def read(tmp_path):
    def read(content, column="x"):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_column(path, column)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        SEMICOLONS,
        SEMICOLONS.replace(".", ","),
        SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
        "sep=;\n" + SEMICOLONS,
        "Sales, by day\n" + SEMICOLONS,
        "Sales; by day\n" + CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("day,x", "Day, X "),
        CLEAN.replace("day", ""),
        CLEAN.rstrip(),
        "x\n" + CLEAN,
        "Sales,,\n,,\n" + CLEAN,
        "Sales, March, final\n" + CLEAN,
        '# model = "m\n#Adaptation done\n' + CLEAN.replace("\n2", "\n# 0.1, 0.2, 0.3\n2") + "# \n",
        "# " + CLEAN,
        CLEAN.replace("\n1", "\n#1").replace("\n2", "\n#2").replace("\n3", "\n#3"),
        CLEAN.replace("\n2", '\n"a,\n\n# ""b"""'),
    ],
)
def test_reads_like_the_clean_file(read, content):
    assert read(content) == X
    assert read(content, "site") == ("north", "south", "north")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x;y\n1,5;2,5\n3,5;4,5\n", (1.5, 3.5)),
        ("x\ty\n1,5\t2,5\n3,5\t4,5\n", (1.5, 3.5)),
        ("Title\nx;y\n1,5;2,5\n3,5;4,5\n", (1.5, 3.5)),
        ("x;y\n" + '1;"a\nb"\n' * 150, (1,) * 150),
        ("x,note\n1,a;b;c\n2,d;e;f\n", (1, 2)),
        ("Title\nx\n1.125\n\n2e3\n", (1.125, 2000)),
        ("x\nTRUE\nfalse\n", (1, 0)),
        ("x,X\n1,2\n", (1,)),
    ],
)
def test_values(read, content, expected):
    assert read(content) == expected


def test_rows_are_lines_of_the_file(read):
    assert read('Title\n\nx,y\n1,"a\nb"\n# note\n2,c\n').rows == (4, 7)


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ("", "empty-file", "is empty"),
        ("x,y\n", "empty-file", "no rows"),
        ("xs,y\n1,2\n", "missing-column", "did you mean `xs`"),
        ("x;y, m\n1,5;2\n3,5;4\n", "missing-column", "split at ','"),  # either delimiter fits
        ("x,x\n1,2\n", "duplicate-column", "2 columns"),
        ("x,y\n1,2\n,3\n", "empty-cell", "row 3, column `x`"),
        ('x\n1\n""\n2\n', "empty-cell", "row 3"),
        ("x\n1\nNA\n", "not-a-number", "row 3, column `x`: `NA`"),
        ("x\n1\n#N/A\n", "not-a-number", "row 3"),
        ("x\n5%\n", "not-a-number", "row 2"),
        ("x\n1e999999999\n", "number-out-of-range", "row 2"),
        ('x\n"1,234"\n5\n', "ambiguous-number", "decimal comma"),
        ("x;y\n1.234;2,5\n", "ambiguous-number", "thousands separator"),
        ("x;y\n1.5;1\n2,5;1\n", "ambiguous-number", "row 3"),
        ("x\n1,5\n2,5\n", "ragged-row", "decimal point"),
        ("x,y\n1,2\n3", "ragged-row", "cut short"),
        ("x,y\n1,2\n#3,4\n", "ambiguous-row", "row 3"),
        ('x,y\n1,"2\n3,4\n', "malformed-csv", "row 2"),
        ("x,y\na,b\nx,y\n", "malformed-csv", "repeated"),
        ("day,x\n1,2\nTotal,2\n", "total-row", "row 3"),
        (CLEAN.encode("utf-16"), "wrong-encoding", "UTF-8"),
        ("x\n1\né\n".encode("cp1252"), "wrong-encoding", "row 3"),
        ("x\n#" + "a" * 200_000, "malformed-csv", "limit"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_refuses_with_the_cause(read, content, code, words):
    with pytest.raises(SolveError) as caught:
        read(content)
    error = caught.value
    assert error.code == code
    assert "data.csv" in error.message
    assert words in f"{error.message} {error.help}"


@pytest.mark.parametrize("limit", ["MAX_CSV_ROWS", "MAX_CSV_BYTES"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(columns, limit, 2)
    with pytest.raises(SolveError, match="limit of 2"):
        read(CLEAN)


def test_a_name_is_never_a_pattern(tmp_path):
    (tmp_path / "a1.csv").write_text("x;y\n1;1\n")
    (tmp_path / "a[1].csv").write_text("x;y\n2;2\n")
    read = column_reader(tmp_path)
    assert read("a[1].csv", "x") == (2,)
    with pytest.raises(SolveError, match="no file"):
        read("a?.csv", "x")


def test_a_reader_reads_each_file_once(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    read = column_reader(tmp_path)
    assert read("a.csv", "day") == (1, 2, 3)
    (tmp_path / "a.csv").unlink()
    assert read("a.csv", "x") == X


@given(
    st.lists(st.tuples(st.text('ab ,;|\t"\n', max_size=6), st.integers()), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
@settings(derandomize=True, max_examples=60, deadline=None)
def test_what_a_csv_writer_wrote_comes_back(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("note", "x"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert read_column(path, "x") == tuple(x for _, x in rows)
