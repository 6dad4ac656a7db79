"""A CSV file as people save it: its header among titles and comments, and its rows of text."""

from __future__ import annotations

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from dslc.diagnostics import SolveError
from dslc.tables.cells import looks_numeric
from dslc.tables.dialect import sniff_delimiter

_SAMPLE_ROWS = 200
_TITLE_ROWS = 20
_KEPT_BYTES = 8_000_000  # a smaller file is split into cells once, for all its columns


class Row(NamedTuple):
    number: int  # the line of the file where it starts, from 1
    cells: list[str]  # without the spaces around them

    @property
    def extent(self) -> int:
        """The number of cells, less the empty ones at the end."""
        return max((index + 1 for index, cell in enumerate(self.cells) if cell), default=0)


class CsvFile:
    """`name` is for messages. Every failure is a `SolveError`."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name, self.content = name, content
        self._check_encoding()
        lines = (line for line in self.lines() if line.strip() and not line.startswith("#"))
        try:
            self.delimiter = sniff_delimiter(list(islice(lines, _SAMPLE_ROWS)))
        except ValueError as reason:
            raise self._malformed(f"{name} is not a CSV file: {reason}") from None
        self._width = 0  # so that every `#` line is a comment until the width is known
        if sample := self._sample():
            self._width = Counter(len(row.cells) for row in sample[::-1]).most_common(1)[0][0]
        self.sample = self._sample()
        if not self.sample:
            raise SolveError("empty-file", f"{name} is empty", "it needs a header and some rows")

    @property
    def header(self) -> Row:
        """The likeliest one."""
        return self._possible_headers()[0]

    def find(self, column: str) -> tuple[Row, int]:
        """The header, and the column's place in it. Letter case and stray spaces do not matter."""
        headers = self._possible_headers()
        for header in headers:
            places = [i for i, cell in enumerate(header.cells) if cell == column]
            places = places or [i for i, c in enumerate(header.cells) if _key(c) == _key(column)]
            if len(places) > 1:
                message = f"{self.name} has {len(places)} columns named `{column}`"
                raise SolveError("duplicate-column", message, "rename all but one of them")
            if places:
                return header, places[0]
        names = {_key(cell): cell for cell in headers[0].cells if cell}
        if close := get_close_matches(_key(column), names):
            help = "did you mean " + " or ".join(f"`{names[key]}`" for key in close) + "?"
        else:
            listed = ", ".join(f"`{name[:40]}`" for name in islice(names.values(), 12))
            help = f"its header, row {headers[0].number} split at {self.delimiter!r}, has {listed}"
            help += ", ..." * (len(names) > 12)
        raise SolveError("missing-column", f"{self.name} has no column `{column}`", help)

    def rows_below(self, header: Row) -> Iterator[Row]:
        """The data. A row that does not fit the header is an error, never dropped."""
        named, width, extent = header.cells, len(header.cells), header.extent
        first = None
        for row in self._kept_rows if len(self.content) < _KEPT_BYTES else self._rows():
            if row.number <= header.number:
                continue
            count = len(row.cells)
            first = first or row
            fits = count == len(first.cells) and count >= extent and not any(row.cells[width:])
            if count != width and not fits:
                raise self._ragged(row, width)
            if row.cells == named:
                message = f"{self.name}, row {row.number}: the header is repeated"
                raise SolveError("malformed-csv", message, "remove this row")
            if width > 1 and row.cells[0].startswith("#") != first.cells[0].startswith("#"):
                number = (row if row.cells[0].startswith("#") else first).number
                message = f"{self.name}, row {number}: this may be data or a comment"
                help = "remove the `#` to keep the row, or put a space after it to skip the row"
                raise SolveError("ambiguous-row", message, help)
            yield row

    def _possible_headers(self) -> list[Row]:
        """The rows that could be the header, the likeliest first."""
        top = self.sample[:_TITLE_ROWS]
        usual = Counter(row.extent for row in self.sample[::-1]).most_common(1)[0][0]
        headers = [row for row in top if row.extent >= usual][:1] or top[:1]
        # A title may be as wide as the table; then a gap or the first numbers give it away.
        first_numbers = next((i for i, row in enumerate(top) if _has_numbers(row)), 0)
        headers += top[first_numbers - 1 : first_numbers]
        headers += [b for a, b in pairwise(top) if b.number > a.number + 1][:1]
        return headers + top[:1] + self._commented_header(top[0])

    def _commented_header(self, first: Row) -> list[Row]:
        """NumPy writes its header as a comment."""
        above = list(islice(self.lines(), max(first.number - 2, 0), first.number - 1))
        if not (above and above[0].startswith("#") and _has_numbers(first)):
            return []
        cells = [cell.strip() for cell in above[0][1:].split(self.delimiter)]
        return [Row(first.number - 1, cells)] if len(cells) == len(first.cells) else []

    @cached_property
    def _kept_rows(self) -> list[Row]:
        return list(self._rows())

    def _sample(self) -> list[Row]:
        return list(islice(self._rows(), _SAMPLE_ROWS))

    def _rows(self) -> Iterator[Row]:
        """All rows but empty ones and comments."""
        start = 0  # of the row being read; 0 between rows

        def lines() -> Iterator[str]:
            nonlocal start
            for number, line in enumerate(self.lines(), 1):
                if start or (line.strip() and not self._is_comment(line)):
                    start = start or number
                    yield line

        try:
            for cells in csv.reader(
                lines(), delimiter=self.delimiter, skipinitialspace=True, strict=True
            ):
                cells = [cell.strip() for cell in cells]
                # A lone `""` is how a missing value is written in a file of one column.
                if any(cells) or len(cells) == self._width == 1:
                    yield Row(start, cells)
                start = 0
        except csv.Error as reason:
            raise self._malformed(f"{self.name}, row {start}: {reason}") from None

    def _is_comment(self, line: str) -> bool:
        """`#12,3.5` and `#N/A` are data if they are as wide as the table."""
        if not line.startswith("#"):
            return False
        if not line[1:2].strip(" \r\n"):
            return True
        return len(next(csv.reader([line], delimiter=self.delimiter))) != self._width

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.content), encoding="utf-8-sig", newline="")

    def _check_encoding(self) -> None:
        try:
            self.content.decode()
            bad = self.content.find(0)
        except UnicodeDecodeError as error:
            bad = error.start
        if bad >= 0:
            row = self.content.count(b"\n", 0, bad) + 1
            message = f"{self.name}, row {row}: the file's encoding is not UTF-8"
            raise SolveError("wrong-encoding", message, 'save it as "CSV UTF-8"')

    def _ragged(self, row: Row, width: int) -> SolveError:
        message = f"{self.name}, row {row.number}: expected {width} cells, found {len(row.cells)}"
        help = "the file may be cut short, or this row may be a note: complete it or remove it"
        if len(row.cells) > width:
            help = f"a cell that holds {self.delimiter!r} needs double quotes"
            if self.delimiter == ",":
                help += "; write numbers with a decimal point and no thousands separator"
        return SolveError("ragged-row", message, help)

    def _malformed(self, message: str) -> SolveError:
        help = "look for a stray double quote, or a file that is cut short"
        return SolveError("malformed-csv", message, help)


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _has_numbers(row: Row) -> bool:
    return any(map(looks_numeric, row.cells))
