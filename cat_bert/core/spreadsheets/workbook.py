"""Opens an XLSX workbook, and gives its sheets' rows as they are displayed."""

import re
import warnings
from typing import NamedTuple

import openpyxl
from openpyxl.cell.cell import Cell
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils.escape import unescape
from openpyxl.worksheet.worksheet import Worksheet

from cat_bert.core.archives import Archive, to_zip
from cat_bert.core.spreadsheets.delimited import Row
from cat_bert.core.spreadsheets.number_formats import displayed
from cat_bert.errors import InputError, first_line

# A formula with no cached result, as programs other than spreadsheets write them.
_NOT_COMPUTED = re.compile(
    rb'<c (?![^>]*t="str")[^>]*><f\b[^>]*>(?:[^<]*</f>)?(?:<v ?/>|<v></v>|</c>)'
)
# XlsxWriter stores 0 as each formula's result, and asks for all to be computed on opening.
_COMPUTE_ON_LOAD = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_ZERO_RESULT = re.compile(rb"(</f>|<f\b[^<>]*/>)<v>0(?:\.0)?</v>")
# By their ids, the built-in formats that openpyxl has wrong.
_BUILT_IN_FORMATS = {44: '"$"#,##0.00;"$"(#,##0.00);"$"-', 47: "mm:ss.0"}
# Those that it lacks are East Asian and Thai dates and times, which differ by country.
_LOCAL_DATE_FORMATS = {*range(27, 37), *range(50, 59), *range(71, 82)}
# openpyxl writes a link's address into every empty cell that the link covers.
_HYPERLINKS = re.compile(rb"<(\w+:)?hyperlinks>.*?</(\w+:)?hyperlinks>", re.DOTALL)
_SKIPPED_RELATIONSHIPS = ("drawing", "comments", "pivotTable")
_MAX_COLUMNS = 256  # Of a sheet of data. One stray cell far to the right would pad every row.


class Workbook(NamedTuple):
    sheets: list[Worksheet]  # Only the visible ones.
    has_text_boxes: bool
    formula_warning: str  # Empty if every formula has a saved result.


def open_workbook(data: bytes) -> Workbook:
    members = Archive(data).normalized_members(without=_SKIPPED_RELATIONSHIPS)
    not_computed = 0
    has_placeholders = _COMPUTE_ON_LOAD.search(members.get("xl/workbook.xml", b""))
    for name in [name for name in members if re.search(r"worksheets/[^/]*\.xml$", name)]:
        if has_placeholders:
            members[name] = _ZERO_RESULT.sub(rb"\1<v/>", members[name])
        not_computed += len(_NOT_COMPUTED.findall(members[name]))
        members[name] = _HYPERLINKS.sub(b"", members[name])
    with warnings.catch_warnings(action="ignore"):  # Of features that it would lose on saving.
        book = openpyxl.load_workbook(
            to_zip(members), data_only=True, keep_links=False, rich_text=True
        )
    drawings = (xml for name, xml in members.items() if re.search(r"drawings/[^/]*\.xml$", name))
    problem = f"no saved result for {not_computed:,} of its formulas; save it from a spreadsheet"
    return Workbook(
        sheets=[sheet for sheet in book.worksheets if sheet.sheet_state == "visible"],
        has_text_boxes=any(b"<a:t>" in xml for xml in drawings),
        formula_warning=problem if not_computed else "",
    )


def cell_text(cell: Cell) -> str:
    """Its value as its number format displays it."""
    value = str(cell.value) if isinstance(cell.value, CellRichText) else cell.value
    format_id = cell._style.numFmtId if cell.has_style else 0
    number_format = _BUILT_IN_FORMATS.get(format_id, cell.number_format)
    if format_id in _LOCAL_DATE_FORMATS and isinstance(value, int | float):
        number_format = "h:mm:ss" if value < 1 else "yyyy-mm-dd" + " h:mm" * bool(value % 1)
    return displayed(value, number_format, is_1904=cell.base_date.year == 1904)


def rows_by_sheet(data: bytes) -> dict[str, list[Row]]:
    """Each visible sheet's rows that hold anything, as saving it as CSV gives them."""
    try:
        workbook = open_workbook(data)
    except InputError:
        raise
    except Exception as error:  # Damage shows as any error of a zip or XML library.
        raise InputError(f"a damaged XLSX file ({first_line(error)})") from None
    if workbook.formula_warning:
        raise InputError(workbook.formula_warning)
    return {sheet.title: _rows(sheet) for sheet in workbook.sheets}


def _rows(sheet: Worksheet) -> list[Row]:
    rows: dict[int, list[str]] = {}
    for (number, column), cell in sorted(sheet._cells.items()):
        if cell.value is not None and column <= _MAX_COLUMNS:
            cells = rows.setdefault(number, [])
            cells += [""] * (column - 1 - len(cells))
            cells.append(unescape(cell_text(cell)).replace("\r\n", "\n"))
    return [Row(number, line=number, cells=cells) for number, cells in rows.items()]
