"""Opens an XLSX workbook, and gives its sheets' rows as they are displayed."""

import re
import warnings
from typing import NamedTuple

import openpyxl
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.worksheet import Worksheet

from cat_bert.core.archives import Archive, zipped
from cat_bert.core.spreadsheets.delimited import Row
from cat_bert.core.spreadsheets.number_formats import displayed
from cat_bert.errors import InputError, first_line

# A formula with no result beside it, as programs other than spreadsheets write them.
_NOT_COMPUTED = re.compile(
    rb'<c (?![^>]*t="str")[^>]*><f\b[^>]*>(?:[^<]*</f>)?(?:<v ?/>|<v></v>|</c>)'
)
# openpyxl writes a link's address into every empty cell that the link covers.
_LINKS = re.compile(rb"<(\w+:)?hyperlinks>.*?</(\w+:)?hyperlinks>", re.DOTALL)
_NOT_CELLS = ("drawing", "comments", "pivotTable")
_MAX_COLUMNS = 256  # Of a sheet of data. One stray cell far to the right would pad every row.


class Workbook(NamedTuple):
    sheets: list[Worksheet]  # Only the visible ones.
    has_text_boxes: bool
    formula_problem: str  # Empty if every formula has a saved result.


def open_workbook(data: bytes) -> Workbook:
    members = Archive(data).repaired(without=_NOT_CELLS)
    not_computed = 0
    for name in [name for name in members if re.search(r"worksheets/[^/]*\.xml$", name)]:
        not_computed += len(_NOT_COMPUTED.findall(members[name]))
        members[name] = _LINKS.sub(b"", members[name])
    with warnings.catch_warnings(action="ignore"):  # Of features that it would lose on saving.
        book = openpyxl.load_workbook(
            zipped(members), data_only=True, keep_links=False, rich_text=True
        )
    drawings = (xml for name, xml in members.items() if re.search(r"drawings/[^/]*\.xml$", name))
    problem = f"no saved result for {not_computed:,} of its formulas; save it from a spreadsheet"
    return Workbook(
        sheets=[sheet for sheet in book.worksheets if sheet.sheet_state == "visible"],
        has_text_boxes=any(b"<a:t>" in xml for xml in drawings),
        formula_problem=problem if not_computed else "",
    )


def rows_by_sheet(data: bytes) -> dict[str, list[Row]]:
    """Each visible sheet's rows that hold anything, as saving it as CSV gives them."""
    try:
        workbook = open_workbook(data)
    except InputError:
        raise
    except Exception as error:  # Damage shows as any error of a zip or XML library.
        raise InputError(f"a damaged XLSX file ({first_line(error)})") from None
    if workbook.formula_problem:
        raise InputError(workbook.formula_problem)
    return {sheet.title: _rows(sheet) for sheet in workbook.sheets}


def _rows(sheet: Worksheet) -> list[Row]:
    rows: dict[int, list[str]] = {}
    for (number, column), cell in sorted(sheet._cells.items()):
        if cell.value is not None and column <= _MAX_COLUMNS:
            value = str(cell.value) if isinstance(cell.value, CellRichText) else cell.value
            cells = rows.setdefault(number, [])
            cells += [""] * (column - 1 - len(cells))
            cells.append(unescape(displayed(value, cell.number_format)).replace("\r\n", "\n"))
    return [Row(number, line=number, cells=cells) for number, cells in rows.items()]
