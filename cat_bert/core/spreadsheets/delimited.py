"""Splits the text of a CSV or TSV file into rows."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

_SEPARATORS = "\t;,|"  # On a tie the earlier wins, since commas also occur in prose and in 3,50.
SAMPLE_ROWS = 50


class Row(NamedTuple):
    number: int  # As a spreadsheet shows it.
    line: int  # Where it begins in the file. A quoted cell may span several.
    cells: list[str]


class Rows(NamedTuple):
    rows: list[Row]
    # The first row with a cell that opens a quotation and does not close it. If there is one,
    # each line was read as one row, so that the open quotation could not swallow the rest.
    unclosed_quote_row: int | None = None


class DelimitedText:
    def __init__(self, text: str) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        declared = re.match(r'"?sep=(.)"?\n', text)  # Excel's delimiter line, which is not a row.
        self.separators = declared[1] if declared else _SEPARATORS
        self._text, self._top = text, Row(1, 2 if declared else 1, [])

    def likeliest_separator(self) -> str:
        """The separator that gives the most sampled rows the same number of cells."""

        def consistency(separator: str) -> int:
            widths = (len(row.cells) for row in self.sample(separator))
            return max(Counter(width for width in widths if width > 1).values(), default=0)

        return max(self.separators, key=consistency)

    def sample(self, separator: str) -> list[Row]:
        """The first rows, read leniently, to try a separator on."""
        rows = _parse(self._lines_from(self._top), separator, self._top, strict=False)
        return list(itertools.islice(rows, SAMPLE_ROWS))

    def rows(self, separator: str, first: Row | None = None) -> Rows:
        """All rows, starting at the top or at `first`, a row of the sample."""
        first, rows = first or self._top, []
        try:
            for row in _parse(self._lines_from(first), separator, first):
                rows.append(row)
        except csv.Error:
            by_line = [
                Row(first.number + at, first.line + at, _split_line(line, separator))
                for at, line in enumerate(self._lines_from(first))
            ]
            return Rows(by_line, first.number + len(rows))
        return Rows(rows)

    def _lines_from(self, row: Row) -> Iterator[str]:
        return itertools.islice(io.StringIO(self._text), row.line - 1, None)


def _parse(lines: Iterator[str], separator: str, first: Row, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first.line
    for number, cells in enumerate(reader, first.number):
        yield Row(number, line, cells)
        line = first.line + reader.line_num


def _split_line(line: str, separator: str) -> list[str]:
    """Excel quotes a TSV's cells as it does a CSV's. Google Sheets leaves every cell as it is."""
    try:
        if separator != "\t":
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        pass
    return line.removesuffix("\n").split(separator)
