"""The largest tables that are taken. Beyond these, a mistake is likelier than a study."""

from ..errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 1_000_000
MAX_CELLS = 500_000_000
MAX_LEVELS = 100
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_LINE_LENGTH = 50_000_000
# A sheet is held whole, at several times the cost of a number a cell.
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_SHEET_CELLS = 50_000_000


def refuse_oversize(n_rows: int, n_columns: int) -> None:
    for count, limit, what in (
        (n_rows, MAX_ROWS, "rows"),
        (n_columns, MAX_COLUMNS, "columns"),
        (n_rows * n_columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"The table has {count:,} {what}, and the limit is {limit:,}. Use a part of it."
            )
