"""One column of a CSV file as exact numbers or as labels: what `csv("file", "column")` means."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cache
from itertools import islice
from pathlib import Path

from dslc.diagnostics import SolveError
from dslc.limits import MAX_CSV_BYTES, MAX_CSV_ROWS
from dslc.tables.cells import COMMA, POINT, Notation, looks_numeric
from dslc.tables.csv_file import CsvFile

_TRUTHS = {"false": Fraction(0), "true": Fraction(1)}
_TOTALS = {"total", "totals", "grand total", "sum"}


class Column(tuple[Fraction | str, ...]):
    """A column's values: all numbers or all labels. `rows[i]` is the file's line for value `i`."""

    rows: tuple[int, ...]


def read_column(path: Path, column: str) -> Column:
    """Raises `SolveError`, naming the file, row and column."""
    return _column(open_csv(path, str(path)), column)


def column_reader(folder: Path) -> Callable[[str, str], Column]:
    """`read_column` for file names relative to `folder`. It reads each file once."""

    @cache
    def file(name: str) -> CsvFile:
        return open_csv(folder / name, name)

    @cache
    def read(name: str, column: str) -> Column:
        return _column(file(name), column)

    return read


def existing(path: Path, name: str) -> Path:
    with _reading(name):
        if not path.is_file():
            raise SolveError("missing-file", f"there is no file {name}", f"looked for {path}")
    return path


def open_csv(path: Path, name: str) -> CsvFile:
    with _reading(name):
        if existing(path, name).stat().st_size > MAX_CSV_BYTES:
            raise too_large(name, f"{MAX_CSV_BYTES:,} bytes")
        return CsvFile(name, path.read_bytes())


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SolveError("unreadable-file", f"cannot read {name}: {error.strerror}") from None


def too_large(name: str, limit: str) -> SolveError:
    message = f"{name} is larger than the limit of {limit}"
    return SolveError("file-too-large", message, "keep only the columns and rows that you need")


def _column(file: CsvFile, name: str) -> Column:
    header, place = file.find(name)
    cells = Cells(file, name)
    row = None
    for row in islice(file.rows_below(header), MAX_CSV_ROWS + 1):
        cells.by_row[row.number] = row.cells[place]
    if row is None:
        raise SolveError("empty-file", f"{file.name} has no rows below its header", "add the data")
    if len(cells.by_row) > MAX_CSV_ROWS:
        raise too_large(file.name, f"{MAX_CSV_ROWS:,} rows")
    if row.cells[0].casefold().rstrip(":") in _TOTALS:
        message = f"{file.name}, row {row.number}: the last row is a total, not an observation"
        raise SolveError("total-row", message, "remove it; if it is data, rename its first cell")
    column = Column(cells.values())
    column.rows = tuple(cells.by_row)
    return column


class Cells:
    """The text of a column, which is read as a whole: one notation must fit every cell."""

    def __init__(self, file: CsvFile, name: str) -> None:
        self.file, self.name = file, name
        self.by_row: dict[int, str] = {}

    def values(self) -> list[Fraction] | list[str]:
        cells = self.by_row.values()
        if row := self._first(lambda cell: not cell):
            raise self._error("empty-cell", row, "the cell is empty", "fill it, or remove the row")
        if all(cell.casefold() in _TRUTHS for cell in cells):
            return [_TRUTHS[cell.casefold()] for cell in cells]
        if all(cell[0].isidentifier() for cell in cells):
            return list(cells)
        notation = self._notation()
        numbers = []
        for row, cell in self.by_row.items():
            try:
                numbers.append(notation.value(cell))
            except OverflowError as reason:
                problem = f"{self._quoted(row)} {reason}"
                raise self._error("number-out-of-range", row, problem, "rescale it") from None
        return numbers

    def _notation(self) -> Notation:
        against_point = self._first(lambda cell: not POINT.fits(cell))
        against_comma = self._first(lambda cell: not COMMA.fits(cell))
        if against_point and against_comma:
            if row := self._first(lambda cell: not looks_numeric(cell)):
                help = "write a plain number, such as 1234.5, without a unit or a sign such as %"
                raise self._error("not-a-number", row, f"{self._quoted(row)} is not a number", help)
            problem = (
                f"{self._quoted(against_point)} has a decimal comma, "
                f"but {self._quoted(against_comma)} in row {against_comma} does not"
            )
            raise self._error("ambiguous-number", against_point, problem, "use a point throughout")
        if against_point:
            return COMMA
        if not against_comma:
            self._refuse_ambiguity()
        return POINT

    def _refuse_ambiguity(self) -> None:
        """Both notations fit every cell. They differ on `1,234` and `1.234`."""
        row = self._first(lambda cell: "," in cell)
        if not row and self._may_use_decimal_commas():
            row = self._first(lambda cell: "." in cell)
        if row:
            mark = "comma" if "," in self.by_row[row] else "point"
            problem = f"{self._quoted(row)} may have a decimal {mark} or a thousands separator"
            help = "save the file with commas between cells, decimal points and no thousands marks"
            raise self._error("ambiguous-number", row, problem, help)

    def _may_use_decimal_commas(self) -> bool:
        fits = {(POINT.fits(c), COMMA.fits(c)) for row in self.file.sample for c in row.cells}
        return (False, True) in fits or (self.file.delimiter == ";" and (True, False) not in fits)

    def _first(self, test: Callable[[str], bool]) -> int | None:
        return next((row for row, cell in self.by_row.items() if test(cell)), None)

    def _quoted(self, row: int) -> str:
        cell = self.by_row[row]
        return f"`{cell}`" if len(cell) <= 40 else f"`{cell[:40]}...`"

    def _error(self, code: str, row: int, problem: str, help: str) -> SolveError:
        return SolveError(
            code, f"{self.file.name}, row {row}, column `{self.name}`: {problem}", help
        )
