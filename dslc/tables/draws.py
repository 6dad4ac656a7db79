"""Posterior draws from a file: what `Draws("file", "name")` means."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from dslc.check.draws import Axes, DrawsReader, Series
from dslc.diagnostics import SolveError
from dslc.tables.columns import existing, open_csv
from dslc.tables.draws_csv import CsvDraws
from dslc.tables.draws_netcdf import read_netcdf

_FEWEST_DRAWS = 2


def draws_reader(folder: Path) -> DrawsReader:
    """For file names relative to `folder`. It raises `SolveError`, naming the file."""

    @cache
    def source(file: str) -> Callable[[str, Axes], Sequence[Series]]:
        path = existing(folder / file, file)
        if path.suffix.lower() == ".nc":
            return lambda name, axes: read_netcdf(path, file, name, axes)
        return CsvDraws(open_csv(path, file)).read

    @cache
    def read(file: str, name: str, axes: Axes) -> Sequence[Series]:
        found = source(file)(name, axes)
        for values, place in found:
            if len(values) < _FEWEST_DRAWS:
                message = f"{file} has {len(values)} of the many draws that a posterior needs"
                raise SolveError("empty-file", message, "for one known value, use `Point`")
            bad = next((k for k, value in enumerate(values) if not math.isfinite(value)), None)
            if bad is not None:
                message = f"{place(bad)}: the draw is {str(values[bad]).replace('nan', 'NaN')}"
                raise SolveError("not-a-number", message, "draws must be finite; check the fit")
        return found

    return read
