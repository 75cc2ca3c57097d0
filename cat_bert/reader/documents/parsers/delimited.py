"""A CSV or TSV file as a table, with each row's line."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from cat_bert.core import files, limits
from cat_bert.reader.documents.drafts import Content, Draft, Job, Text
from cat_bert.reader.documents.parsers.tables import Cell, table_of

_SEPARATORS = "\t;,|"  # On a tie the earlier wins, since commas stand in prose and in 3,50.
_SAMPLE_ROWS = 50

Row = tuple[int, list[str]]  # With the line on which it begins.


def read(job: Job) -> Content:
    text, first_line = files.decode(job.data, job.limit, is_csv=True), 1
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's hint.
        text, first_line = text[declared.end() :], 2
    separator = declared[1] if declared else max(_SEPARATORS, key=lambda s: _regularity(text, s))
    limits.check_cells(text.count(separator))
    try:
        rows = list(_rows(text, separator, first_line))
    except csv.Error:  # A cell opens with a quotation mark that is part of its text.
        rows = list(_rows_line_by_line(text, separator, first_line))
    return Content(_drafts(rows))


def _regularity(text: str, separator: str) -> int:
    """How many of the first rows it cuts into the same number of cells."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in itertools.islice(reader, _SAMPLE_ROWS) if len(row) > 1)
    return max(widths.values(), default=0)


def _rows(text: str, separator: str, first_line: int) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    line = first_line
    for row in reader:
        yield line, [" ".join(cell.split()) for cell in row]
        line = first_line + reader.line_num


def _rows_line_by_line(text: str, separator: str, first_line: int) -> Iterator[Row]:
    """So that a mark left open cannot swallow the rows after it."""
    for number, line in enumerate(text.split("\n"), first_line):
        try:
            yield from _rows(line, separator, number)
        except csv.Error:
            yield number, [" ".join(cell.split()) for cell in line.split(separator)]


def _drafts(rows: list[Row]) -> Iterator[Draft]:
    """Rows of one cell above the table are its title."""
    first = next((at for at, (_, row) in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    yield from (Text("".join(row), line=line) for line, row in rows[:first])
    cells = [
        Cell(text, at, column)
        for at, (_, row) in enumerate(rows[first:])
        for column, text in enumerate(row)
    ]
    yield table_of(cells, lines=[line for line, _ in rows[first:]])
