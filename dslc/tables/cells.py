"""Numbers as they are written in cells, with a decimal point or a decimal comma."""

from __future__ import annotations

import re
from fractions import Fraction

from dslc.syntax.numbers import exact


class Notation:
    def __init__(self, decimal: str, thousands: str) -> None:
        groups = f"{thousands} '’\u00a0\u202f"
        whole = f"[0-9]+|[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{3}})+"
        digits = f"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
        self._pattern = re.compile(f"[-+−]?(?:{digits})(?:[eE][-+]?[0-9]+)?")
        self._to_plain = str.maketrans(f"{decimal}−", ".-", groups)

    def fits(self, cell: str) -> bool:
        return self._pattern.fullmatch(cell) is not None

    def value(self, cell: str) -> Fraction:
        """Of a cell that fits. Raises `OverflowError` beyond the range of a float."""
        return exact(cell.translate(self._to_plain))


POINT = Notation(decimal=".", thousands=",")
COMMA = Notation(decimal=",", thousands=".")


def looks_numeric(cell: str) -> bool:
    return POINT.fits(cell) or COMMA.fits(cell)
