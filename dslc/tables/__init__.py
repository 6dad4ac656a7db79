"""Files of rows and columns."""

from dslc.tables.columns import Column, column_reader, read_column

__all__ = ["Column", "column_reader", "read_column"]
