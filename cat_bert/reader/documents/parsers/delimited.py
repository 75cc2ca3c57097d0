"""A CSV or TSV file as a table, with each row's line."""

from collections.abc import Iterator

from cat_bert.core import files, limits
from cat_bert.core.spreadsheets.delimited import DelimitedText, Row
from cat_bert.reader.documents.drafts import Content, Draft, Job, Text
from cat_bert.reader.documents.parsers.tables import Cell, table_of


def read(job: Job) -> Content:
    text = files.decode(job.data, job.limit, is_csv=True)
    delimited = DelimitedText(text)
    separator = delimited.likeliest_separator()
    limits.check_cells(text.count(separator))
    return Content(_drafts(delimited.rows(separator).rows))


def _drafts(rows: list[Row]) -> Iterator[Draft]:
    """Rows of one cell above the table are its title."""
    for row in rows:
        row.cells[:] = [" ".join(cell.split()) for cell in row.cells]
    first = next((at for at, row in enumerate(rows) if sum(map(bool, row.cells)) > 1), 0)
    yield from (Text("".join(row.cells), line=row.line) for row in rows[:first])
    cells = [
        Cell(text, at, column)
        for at, row in enumerate(rows[first:])
        for column, text in enumerate(row.cells)
    ]
    yield table_of(cells, lines=[row.line for row in rows[first:]])
