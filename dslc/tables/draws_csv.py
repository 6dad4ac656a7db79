"""Draws in a CSV file, be it plain or CmdStan's."""

from __future__ import annotations

import math
import re
from itertools import islice, product, takewhile

from dslc.check.draws import Axes, Series, wrong_shape
from dslc.diagnostics import SolveError
from dslc.limits import MAX_CSV_ROWS
from dslc.tables.columns import Cells, too_large
from dslc.tables.csv_file import CsvFile, Row

_SETTING = re.compile(r"#\s*(\w+)\s*=\s*(\S+)")


class CsvDraws:
    def __init__(self, file: CsvFile) -> None:
        self.file = file
        comments = takewhile(lambda line: line.startswith("#"), file.lines())
        settings = [(found[1], found[2]) for line in comments if (found := _SETTING.match(line))]
        self.settings = dict(reversed(settings))
        self.method = self.settings.get("method") if "stan_version_major" in self.settings else None

    def read(self, name: str, axes: Axes) -> list[Series]:
        """A series for each element, the last index running fastest."""
        header, places = self._columns(name, axes)
        rows = [
            Row(row.number, [row.cells[place] for place in places])
            for row in islice(self.file.rows_below(header), MAX_CSV_ROWS + 1)
        ]
        if len(rows) > MAX_CSV_ROWS:
            raise too_large(self.file.name, f"{MAX_CSV_ROWS:,} rows")
        rows = rows[self._preamble(len(rows)) :]
        return [self._series(rows, k, header.cells[place]) for k, place in enumerate(places)]

    def _columns(self, name: str, axes: Axes) -> tuple[Row, list[int]]:
        """Stan counts from 1, ArviZ from 0 or by label."""
        header, base = self.file.header, name.partition("[")[0].strip()
        found = {
            indexes: place
            for place, cell in enumerate(header.cells)
            if (indexes := _indexes(cell, base))
        }
        if not axes and name not in header.cells and (wanted := _indexes(name, base)) in found:
            return header, [found[wanted]]
        if name in header.cells or not found or name != base:
            header, place = self.file.find(name)
            if axes:
                raise wrong_shape(self.file.name, name, "one column", axes)
            return header, [place]
        ranges = [
            _indexing({indexes[k] for indexes in found if k < len(indexes)}, axis)
            for k, axis in enumerate(axes)
        ]
        if set(product(*ranges)) != found.keys():
            names = [header.cells[place] for place in found.values()]
            held = f"{len(names)} columns, from `{names[0]}` to `{names[-1]}`"
            raise wrong_shape(self.file.name, name, held, axes)
        return header, [found[indexes] for indexes in product(*ranges)]

    def _preamble(self, rows: int) -> int:
        """How many rows are no draws, once it is clear that none is missing."""
        name, settings = self.file.name, self.settings
        if self.method in ("optimize", "diagnose"):
            message = f"{name} comes from CmdStan's `{self.method}`, which makes no draws"
            raise SolveError("not-draws", message, "run `sample`")
        if self.method != "sample":
            return int(self.method == "variational")  # its first row is the mean
        try:
            thin = int(settings.get("thin", 1))
            draws = math.ceil(int(settings["num_samples"]) / thin)
            saved = settings.get("save_warmup") in ("1", "true")
            saved &= settings.get("algorithm") != "fixed_param"
            warmup = math.ceil(int(settings["num_warmup"]) / thin) if saved else 0
        except (KeyError, ValueError, ZeroDivisionError):
            message = f"{name}: CmdStan's header does not state the number of draws"
            raise SolveError("malformed-csv", message, "use the file as CmdStan wrote it") from None
        if rows < warmup + draws or not self.file.content.endswith(b"\n"):
            message = f"{name} is cut short: its header promises {warmup + draws:,} draws"
            message += f", but it has {rows:,}" if rows < warmup + draws else ", the last one whole"
            raise SolveError("cut-short", message, "let the sampler finish, or copy the file again")
        if warmup and rows > warmup + draws:
            message = f"{name} has more rows than its header states, so its warm-up is unknown"
            raise SolveError("malformed-csv", message, "join chains without their warm-up")
        return warmup

    def _series(self, rows: list[Row], place: int, column: str) -> Series:
        lines = [row.number for row in rows]

        def where(draw: int) -> str:
            return f"{self.file.name}, row {lines[draw]}, column `{column}`"

        if self.file.delimiter == ",":
            try:
                return Series([float(row.cells[place]) for row in rows], where)
            except ValueError:
                pass  # the general reader says which cell, and why
        cells = Cells(self.file, column)
        cells.by_row = {row.number: row.cells[place] for row in rows}
        values = cells.values()
        if values and isinstance(values[0], str):
            message = f"{where(0)}: `{values[0][:40]}` is not a number"
            raise SolveError("not-a-number", message, "draws must be numbers")
        return Series(list(map(float, values)), where)


def _indexes(column: str, name: str) -> tuple[str, ...]:
    """Those in `name.1.2` or `name[1, 2]`; none in any other column."""
    found = re.fullmatch(rf"{re.escape(name)}(?:\.([0-9.]+)|\[(.+)\])", column)
    parts = (found[1].split(".") if found[1] else found[2].split(",")) if found else ()
    return tuple(part.strip() for part in parts)


def _indexing(written: set[str], axis: tuple[str, ...]) -> tuple[str, ...]:
    if written == set(axis):
        return axis
    first = 0 if "0" in written else 1
    return tuple(str(first + k) for k in range(len(axis)))
