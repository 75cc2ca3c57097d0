"""Lays out cells that span rows and columns as a plain grid, and finds its header."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from cat_bert.core import limits
from cat_bert.reader.documents.drafts import Table

# A merged cell is repeated under each column's header, unless it is a paragraph of prose.
_MAX_REPEATED_LENGTH = 200
_AMOUNT = re.compile(r"\W{0,3}(?!(?:19|20)\d\d\W*$)\d[\d.,:/ ]*(?:\W|\b[a-z]{1,8})*")


class Cell(NamedTuple):
    text: str
    row: int
    column: int
    rows: int = 1
    columns: int = 1


def table_of(
    cells: Sequence[Cell], header_rows: int = 0, lines: Sequence[int | None] = ()
) -> Table:
    """Rows and columns with no text are left out. With no `header_rows`, the header is guessed.

    `lines` has the line in the file of each row, by its number.
    """
    filled = [cell for cell in cells if cell.text]
    row_at = {row: at for at, row in enumerate(sorted({cell.row for cell in filled}))}
    column_at = {column: at for at, column in enumerate(sorted({c.column for c in filled}))}
    width = len(column_at)
    limits.check_cells(len(row_at) * width)
    grid = [[""] * width for _ in row_at]
    covered = 0
    for cell in filled:
        rows = [row_at[at] for at in range(cell.row, cell.row + cell.rows) if at in row_at]
        spanned = range(cell.column, cell.column + cell.columns)
        columns = [column_at[at] for at in spanned if at in column_at]
        # A cell across the whole table is a title for the rows below it.
        if len(columns) == width or len(cell.text) > _MAX_REPEATED_LENGTH:
            del columns[1:]
        limits.check_cells(covered := covered + cell.rows * len(columns))
        for row in rows:
            for column in columns:
                grid[row][column] = cell.text
    header_rows = sum(row < header_rows for row in row_at) or guess_header_rows(grid)
    return Table(grid, header_rows, lines=[lines[row] for row in row_at] if lines else ())


def guess_header_rows(grid: Sequence[Sequence[str]]) -> int:
    """The first row that names every column is the header, with any title above it."""
    for at, row in enumerate(grid[: min(3, len(grid) - 1)]):
        if len(row) > 1 and not any(row[1:]):
            continue
        is_a_form = row[0].endswith(":") and not row[-1].endswith(":")
        has_amounts = any(_AMOUNT.fullmatch(cell[:40]) for cell in row)
        return 0 if is_a_form or has_amounts or not all(row[1:]) else at + 1
    return 0
