"""Resolves an HTML table's row and column spans, and tells data tables from layout tables."""

from collections.abc import Sequence
from typing import NamedTuple

from cat_bert.core import limits
from cat_bert.reader.documents.blocks import TERM_LEVEL
from cat_bert.reader.documents.drafts import Draft, Table, Text, text_of
from cat_bert.reader.documents.parsers.tables import Cell, table_of
from cat_bert.reader.documents.parsers.typography import whole_number

_MAX_COLSPAN = 1_000  # Columns, as in browsers.
_MAX_CELL_LENGTH = 1_500  # Characters, in a data table that has no header.


class ParsedCell(NamedTuple):
    drafts: list[Draft]
    attributes: dict[str, str | None]
    is_header: bool


class ParsedRow(NamedTuple):
    cells: list[ParsedCell]
    line: int | None


def drafts_of(rows: Sequence[ParsedRow], is_presentation: bool) -> list[Draft]:
    header_rows = next((at for at, row in enumerate(rows) if not _is_header(row)), 0)
    if is_presentation or (not header_rows and _is_layout(rows)):
        return [draft for row in rows for cell in row.cells for draft in cell.drafts]
    return [_table(rows, header_rows)]


def _is_header(row: ParsedRow) -> bool:
    """The corner above the rows' own headers is often a plain, empty cell."""
    has_header_cell = any(cell.is_header for cell in row.cells)
    return has_header_cell and all(cell.is_header or not cell.drafts for cell in row.cells)


def _is_layout(rows: Sequence[ParsedRow]) -> bool:
    filled = [[cell.drafts for cell in row.cells if cell.drafts] for row in rows]
    is_merged = any("rowspan" in cell.attributes for row in rows for cell in row.cells)
    if all(len(row) < 2 for row in filled) and not is_merged:
        return True
    several = (drafts for row in filled for drafts in row if len(drafts) > 1)
    return any(
        any(isinstance(draft, Text) and 0 < draft.level < TERM_LEVEL for draft in drafts)
        or len(text_of(drafts)) > _MAX_CELL_LENGTH
        for drafts in several
    )


def _table(rows: Sequence[ParsedRow], header_rows: int) -> Table:
    cells, covered = [], 0
    free_from: dict[int, int] = {}  # For each column, the first row that no cell above covers.
    for at, row in enumerate(rows):
        column = 0
        for cell in row.cells:
            while free_from.get(column, 0) > at:
                column += 1
            left = len(rows) - at
            down = min(max(whole_number(cell.attributes.get("rowspan"), 1), 0) or left, left)
            across = min(max(whole_number(cell.attributes.get("colspan"), 1), 1), _MAX_COLSPAN)
            cells.append(Cell(text_of(cell.drafts), at, column, down, across))
            if down > 1:
                limits.check_cells(covered := covered + down * across)
                free_from |= dict.fromkeys(range(column, column + across), at + down)
            column += across
    return table_of(cells, header_rows, [row.line for row in rows])
