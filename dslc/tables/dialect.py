"""Which character separates the cells of a CSV file."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 1}
_NUMERIC_CELL = re.compile(r'(?:^|[,;\t|]) *"?[-+]?[0-9]')
_SNIFF = """
    SELECT Delimiter FROM sniff_csv(
        ?, quote = '"', escape = '"', comment = '', all_varchar = true, ignore_errors = true
    )
"""


def sniff_delimiter(lines: Sequence[str]) -> str:
    """The delimiter of a file that starts with `lines`, as DuckDB's sniffer finds it."""
    sample = "".join(line.rstrip("\r\n") + "\n" for line in _from_header(lines))
    if not any(delimiter in sample for delimiter in ";\t|"):
        return ","  # nothing to choose from, which spares the import

    import duckdb

    # DuckDB sees only a copy, so it cannot take the user's path for a URL or a glob.
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={**_OFFLINE}) as database:
        copy = Path(folder, "sample.csv")
        copy.write_bytes(sample.encode())
        try:
            return str(database.execute(_SNIFF, [str(copy)]).fetchall()[0][0])
        except duckdb.Error as error:
            raise ValueError("its rows have no delimiter in common") from error


def _from_header(lines: Sequence[str]) -> Sequence[str]:
    """Whole rows, from the one above the first numbers: the sniffer trusts its first line."""
    quotes = accumulate((line.count('"') for line in lines), initial=0)
    starts = [index for index, count in enumerate(quotes) if count % 2 == 0]
    numeric = [_NUMERIC_CELL.search(line) is not None for line in lines]
    header = next((i for i in starts if numeric[i : i + 2] == [False, True]), 0)
    return lines[header : starts[-1]] or lines
