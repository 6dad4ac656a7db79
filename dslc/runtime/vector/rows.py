"""Recomputing the few rows that a quick formula gets wrong."""

from collections.abc import Callable
from typing import Any

import numpy as np

Reals = Any  # a number, or an array of them


def patch_rows(values: Reals, rows: Reals, function: Callable[..., Reals], *args: Reals) -> Reals:
    """`values`, but `function(*args)` where `rows` holds. It sees only those rows, flattened."""
    if not np.any(rows):
        return values
    values, rows, *columns = np.broadcast_arrays(values, rows, *args)
    patched = np.array(values, dtype=float)
    patched[rows] = function(*(np.asarray(column[rows], dtype=float) for column in columns))
    return patched[()]


def fill_rows(values: Reals, rows: Reals, filling: Reals) -> Reals:
    """`values`, but `filling` where `rows` holds."""
    if not np.any(rows):
        return values
    filled: Reals = np.where(rows, filling, values)
    return filled[()]
