"""Finds the header and the rows under it, in a CSV or TSV file or an XLSX workbook."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cat_bert.core import files
from cat_bert.core.spreadsheets.delimited import SAMPLE_ROWS, DelimitedText, Row
from cat_bert.errors import InputError, inside

SUFFIXES = (".csv", ".tsv", ".xlsx")
_NO_SEPARATOR = "\0"  # For a file of one column, whose commas are part of the text.


class Sheet(NamedTuple):
    header: list[str]  # The columns' names in lower case, with _ between words.
    header_row: int
    rows: Sequence[Row]


class Spreadsheet:
    """The file is read once, however many headers are looked for."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._text: DelimitedText | None = None
        self._worksheets: dict[str, list[Row]] = {}
        if path.suffix.lower() != ".xlsx":
            self._text = DelimitedText(files.read_text(path, is_csv=True))
            return
        from cat_bert.core.spreadsheets.workbook import rows_by_sheet  # openpyxl is slow to import.

        data = files.read_bytes(path, str(path))
        with inside(str(path)):
            self._worksheets = rows_by_sheet(data)

    def find(self, required: tuple[str, ...]) -> Sheet | None:
        """The header is the first row that names all the `required` columns."""
        if self._text:
            return self._find_in_text(self._text, required)
        found = {
            name: Sheet(column_names(header.cells), header.number, rows[rows.index(header) + 1 :])
            for name, rows in self._worksheets.items()
            if (header := _find_header(rows, required))
        }
        if len(found) > 1:  # One may be to train on and another to score on.
            raise InputError(
                f"{self._path}: the sheets {' and '.join(found)} have questions; keep one in a file"
            )
        return next(iter(found.values()), None)

    def rows_without_a_header(self) -> list[Row]:
        """Text is split only at a separator that every row has."""
        if not (text := self._text):
            return [row for rows in self._worksheets.values() for row in rows]
        for separator in text.separators:
            if all(len(row.cells) > 1 for row in text.rows(separator).rows if row.cells):
                return self._text_rows(text, separator)
        return self._text_rows(text, _NO_SEPARATOR)

    def _find_in_text(self, text: DelimitedText, required: tuple[str, ...]) -> Sheet | None:
        """The separator is the one that gives a header."""
        for separator in (*text.separators, _NO_SEPARATOR):
            header = _find_header(text.sample(separator), required)
            if header and (len(header.cells) > 1 or separator == _NO_SEPARATOR):
                rows = self._text_rows(text, separator, header)[1:]
                return Sheet(column_names(header.cells), header.number, rows)
        return None

    def _text_rows(
        self, text: DelimitedText, separator: str, header: Row | None = None
    ) -> list[Row]:
        """Refuses what would put a label in the wrong row or column. A TSV needs no quoting."""
        rows, unclosed_quote_row = text.rows(separator, header)
        if separator == "\t":
            return rows
        if unclosed_quote_row:
            raise InputError(
                f"{self._path}, row {unclosed_quote_row}: a cell begins with a quotation mark and "
                "does not end with one; save the sheet as CSV, which doubles the marks in a cell"
            )
        for row in rows:
            # A spreadsheet makes the header as wide as its widest row, so this was typed by hand.
            if header and "".join(row.cells[len(header.cells) :]).strip():
                raise InputError(
                    f"{self._path}, row {row.number}: it has more cells than the header; a cell "
                    "that holds the separator needs quotation marks around it"
                )
        return rows


def is_spreadsheet(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(SUFFIXES)


def named_cells(
    path: Path, required: tuple[str, ...], columns: tuple[str, ...]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number, and its cells in those of `columns` that the sheet has."""
    if not (sheet := Spreadsheet(path).find(required)):
        names = " and ".join(required)
        raise InputError(f"{path}: no row names the column{'s' * (len(required) > 1)} {names}")
    header = sheet.header
    if duplicates := [name for name in columns if header.count(name) > 1]:
        raise InputError(f"{path}, row {sheet.header_row}: two columns are named {duplicates[0]}")
    for row in sheet.rows:
        if "".join(row.cells).strip() and column_names(row.cells) != header:
            cells = dict(zip(header, [*row.cells, *[""] * len(header)], strict=False))
            yield row.number, {name: cells[name].strip() for name in columns if name in cells}


def column_names(cells: list[str]) -> list[str]:
    names = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _find_header(rows: Sequence[Row], required: tuple[str, ...]) -> Row | None:
    """The first row with all the `required` columns. Titles and notes may precede it."""
    first_rows = rows[:SAMPLE_ROWS]
    return next((row for row in first_rows if set(required) <= set(column_names(row.cells))), None)
