"""The rows under a header, from a CSV or TSV file or an XLSX workbook."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cat_bert.core import files
from cat_bert.errors import InputError, inside

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\0"  # For a lone column, in which a comma is only a comma.
_MOST_TITLE_ROWS = 50

Row = tuple[int, list[str]]  # With the number that a spreadsheet shows beside it.


class Sheet(NamedTuple):
    header: list[str]  # The columns' names in lower case, with _ between words.
    header_row: int
    rows: Iterable[Row]


def read_sheet(path: Path, required: tuple[str, ...]) -> Sheet:
    if sheet := find_sheet(path, required):
        return sheet
    names = " and ".join(required)
    raise InputError(f"{path}: no row names the column{'s' * (len(required) > 1)} {names}")


def find_sheet(path: Path, required: tuple[str, ...]) -> Sheet | None:
    """The header is the first row that names all the `required` columns."""
    return (_of_workbook if _is_workbook(path) else _of_text)(path, required)


def rows_without_a_header(path: Path) -> list[Row]:
    """Text is split only at a separator that every row has."""
    if _is_workbook(path):
        return [row for rows in _sheets(path).values() for row in rows]
    text = _text(path)

    def is_in_every_row(separator: str) -> bool:
        return all(
            len(row) > 1 for row in csv.reader(io.StringIO(text), delimiter=separator) if row
        )

    separator = next(filter(is_in_every_row, _SEPARATORS), _NO_SEPARATOR)
    return list(_quoted(path, io.StringIO(text), separator))


def column_names(row: list[str]) -> list[str]:
    names = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in row]
    while names and not names[-1]:
        names.pop()
    return names


def _header(rows: Iterator[Row], required: tuple[str, ...]) -> Row | None:
    titles = itertools.islice(rows, _MOST_TITLE_ROWS)
    return next((row for row in titles if set(required) <= set(column_names(row[1]))), None)


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def _sheets(path: Path) -> dict[str, list[Row]]:
    from cat_bert.reader.documents.isolation import read_bytes
    from cat_bert.reader.documents.parsers.workbook import (
        rows_by_sheet,  # openpyxl is slow to import.
    )

    data = read_bytes(path, str(path))
    with inside(str(path)):
        return rows_by_sheet(data)


def _text(path: Path) -> str:
    text = files.read_text(path, is_csv=True)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    return text


def _of_workbook(path: Path, required: tuple[str, ...]) -> Sheet | None:
    found = {}
    for name, all_rows in _sheets(path).items():
        if header := _header(rows := iter(all_rows), required):
            found[name] = Sheet(column_names(header[1]), header[0], rows)
    if len(found) > 1:  # One may be to train on and another to score on.
        raise InputError(
            f"{path}: the sheets {' and '.join(found)} have questions; keep one in a file"
        )
    return next(iter(found.values()), None)


def _of_text(path: Path, required: tuple[str, ...]) -> Sheet | None:
    """The separator is the one that gives a header."""
    text = _text(path)
    for separator in (*_SEPARATORS, _NO_SEPARATOR):
        stream = io.StringIO(text)
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
        header = _header(enumerate(reader, start=1), required)
        if header and (len(header[1]) > 1 or separator == _NO_SEPARATOR):
            is_tabbed = separator == "\t"
            rows = (
                _tabbed(stream, header) if is_tabbed else _quoted(path, stream, separator, header)
            )
            return Sheet(column_names(header[1]), header[0], rows)
    return None


def _strictly(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Otherwise a quotation mark left open would swallow the rows after it."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _tabbed(stream: io.StringIO, header: Row) -> list[Row]:
    """Excel quotes a TSV's cells as it does a CSV's. Google Sheets leaves every cell as it is."""
    text = stream.read()
    try:
        rows = list(_strictly(io.StringIO(text), "\t"))
    except csv.Error:
        rows = [line.split("\t") for line in text.split("\n")]
    return list(enumerate(rows, start=header[0] + 1))


def _quoted(
    path: Path, lines: Iterable[str], separator: str, header: Row | None = None
) -> Iterator[Row]:
    number, names = header or (0, [])
    try:
        for row in _strictly(lines, separator):
            number += 1
            # A spreadsheet makes the header as wide as its widest row, so this was typed by hand.
            if header and "".join(row[len(names) :]).strip():
                raise InputError(
                    f"{path}, row {number}: it has more cells than the header; a cell that holds "
                    "the separator needs quotation marks around it"
                )
            yield number, row
    except csv.Error:
        raise InputError(
            f"{path}, row {number + 1}: a cell begins with a quotation mark and does not end with "
            "one; save the sheet as CSV, which doubles the marks inside a cell"
        ) from None
