"""Files of rows and columns."""

from dslc.tables.columns import Column, column_reader, read_column
from dslc.tables.draws import draws_reader

__all__ = ["Column", "column_reader", "draws_reader", "read_column"]
