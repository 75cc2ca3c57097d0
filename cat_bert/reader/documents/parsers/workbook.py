"""An XLSX workbook: each visible sheet under its name, with its cells as they are displayed."""

import bisect
import io
from collections.abc import Iterator

from openpyxl.cell.cell import Cell as SheetCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.worksheet import Worksheet

from cat_bert.core.spreadsheets.number_formats import displayed
from cat_bert.core.spreadsheets.workbook import open_workbook
from cat_bert.reader.documents.drafts import Content, Draft, Job, Text
from cat_bert.reader.documents.parsers.tables import Cell, table_of
from cat_bert.reader.documents.parsers.typography import from_symbol_font, subscript, superscript


def read(job: Job) -> Content:
    workbook = open_workbook(job.data)
    content = Content(draft for sheet in workbook.sheets for draft in _sheet(sheet))
    if workbook.formula_problem:
        content.warnings.append(workbook.formula_problem)
    if workbook.has_text_boxes:
        content.warnings.append("its text boxes were not read")
    return content


def _sheet(sheet: Worksheet) -> Iterator[Draft]:
    """After an empty row a table goes on, unless it has other columns or a header of its own."""
    groups: list[list[Cell]] = []
    columns: set[int] = set()  # Of the last group.
    for stretch in _stretches(_cells(sheet)):
        used = {cell.column for cell in stretch}
        if not (len(used) > 1 and used <= columns and not table_of(stretch).header_rows):
            groups.append([])
            columns = used
        groups[-1] += stretch
    if groups:
        yield Text(sheet.title, "heading", 1)
    yield from (table_of(group) if len(group) > 1 else Text(group[0].text) for group in groups)


def _stretches(cells: Iterator[Cell]) -> Iterator[list[Cell]]:
    """Those between empty rows."""
    stretch: list[Cell] = []
    end = 0
    for cell in cells:
        if stretch and cell.row > end:
            yield stretch
            stretch = []
        stretch.append(cell)
        end = max(end, cell.row + cell.rows)
    yield from filter(None, [stretch])


def _cells(sheet: Worksheet) -> Iterator[Cell]:
    """Those with text, row by row. Rows and columns that a reader can unfold are not hidden."""
    is_filtered = bool(sheet.auto_filter.filterColumn)
    rows = sheet.row_dimensions.items()
    hidden_rows = {at for at, row in rows if row.hidden and not (row.outlineLevel or is_filtered)}
    in_order = sorted(hidden_rows)
    hidden_columns = {
        at
        for columns in sheet.column_dimensions.values()
        if columns.hidden and not columns.outlineLevel
        for at in range(columns.min, columns.max + 1)
    }
    merged = {(area.min_row, area.min_col): area.size for area in sheet.merged_cells.ranges}
    # `iter_rows` would make every cell up to the furthest, and one stray cell can mean billions.
    for (row, column), cell in sorted(sheet._cells.items()):
        is_seen = row not in hidden_rows and column not in hidden_columns
        if (
            is_seen
            and cell.value is not None
            and (text := " ".join(unescape(_shown(cell)).split()))
        ):
            size = merged.get((row, column), {})
            top, bottom = (
                at - bisect.bisect_left(in_order, at) for at in (row, row + size.get("rows", 1))
            )
            yield Cell(text, top, column, bottom - top, size.get("columns", 1))


def _shown(cell: SheetCell) -> str:
    if not isinstance(cell.value, CellRichText):
        return "" if cell.font.strike else displayed(cell.value, cell.number_format)
    shown = io.StringIO()
    for run in cell.value:
        font, text = getattr(run, "font", cell.font), str(run)
        if getattr(font, "rFont", None) == "Symbol":
            text = from_symbol_font(text, "Symbol")
        if font.vertAlign == "superscript":
            text = superscript(text, shown.getvalue())
        elif font.vertAlign == "subscript":
            text = subscript(text)
        shown.write("" if font.strike else text)
    return shown.getvalue()
