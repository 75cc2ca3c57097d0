"""An XLSX workbook: each visible sheet under its name, with its cells as they are displayed."""

import bisect
import io
import re
import warnings
from collections.abc import Iterator

import openpyxl
from openpyxl.cell.cell import Cell as SheetCell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.worksheet import Worksheet

from cat_bert.core.archives import Archive, zipped
from cat_bert.core.spreadsheets.number_formats import displayed
from cat_bert.errors import InputError, first_line
from cat_bert.reader.documents.drafts import Content, Draft, Job, Text
from cat_bert.reader.documents.parsers.tables import Cell, table_of
from cat_bert.reader.documents.parsers.typography import from_symbol_font, subscript, superscript

# A formula with no result beside it, as programs other than spreadsheets write them.
_NOT_COMPUTED = re.compile(
    rb'<c (?![^>]*t="str")[^>]*><f\b[^>]*>(?:[^<]*</f>)?(?:<v ?/>|<v></v>|</c>)'
)
# openpyxl writes a link's address into every empty cell that the link covers.
_LINKS = re.compile(rb"<(\w+:)?hyperlinks>.*?</(\w+:)?hyperlinks>", re.DOTALL)
_NOT_CELLS = ("drawing", "comments", "pivotTable")
_NO_RESULTS = "no saved result for {:,} of its formulas; save it from a spreadsheet"
_MOST_COLUMNS = 256  # Of a sheet of data. One stray cell far to the right would pad every row.


def read(job: Job) -> Content:
    sheets, members, not_computed = _open(job.data)
    content = Content(draft for sheet in sheets for draft in _sheet(sheet))
    if not_computed:
        content.warnings.append(_NO_RESULTS.format(not_computed))
    drawings = (data for name, data in members.items() if re.search(r"drawings/[^/]*\.xml$", name))
    if any(b"<a:t>" in data for data in drawings):
        content.warnings.append("its text boxes were not read")
    return content


def rows_by_sheet(data: bytes) -> dict[str, list[tuple[int, list[str]]]]:
    """Each visible sheet's rows that hold anything, by number, as saving it as CSV gives them."""
    try:
        sheets, _, not_computed = _open(data)
    except InputError:
        raise
    except Exception as error:  # Damage shows as any error of a zip or XML library.
        raise InputError(f"a damaged XLSX file ({first_line(error)})") from None
    if not_computed:
        raise InputError(_NO_RESULTS.format(not_computed))
    return {sheet.title: _rows(sheet) for sheet in sheets}


def _rows(sheet: Worksheet) -> list[tuple[int, list[str]]]:
    rows: dict[int, list[str]] = {}
    for (number, column), cell in sorted(sheet._cells.items()):
        if cell.value is not None and column <= _MOST_COLUMNS:
            value = str(cell.value) if isinstance(cell.value, CellRichText) else cell.value
            row = rows.setdefault(number, [])
            row += [""] * (column - 1 - len(row))
            row.append(unescape(displayed(value, cell.number_format)).replace("\r\n", "\n"))
    return list(rows.items())


def _open(data: bytes) -> tuple[list[Worksheet], dict[str, bytes], int]:
    """The visible sheets, the archive's members, and how many formulas have no result."""
    members = Archive(data).mended(without=_NOT_CELLS)
    not_computed = 0
    for name in [name for name in members if re.search(r"worksheets/[^/]*\.xml$", name)]:
        not_computed += len(_NOT_COMPUTED.findall(members[name]))
        members[name] = _LINKS.sub(b"", members[name])
    with warnings.catch_warnings(action="ignore"):  # Of features that it would lose on saving.
        book = openpyxl.load_workbook(
            zipped(members), data_only=True, keep_links=False, rich_text=True
        )
    return [s for s in book.worksheets if s.sheet_state == "visible"], members, not_computed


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
