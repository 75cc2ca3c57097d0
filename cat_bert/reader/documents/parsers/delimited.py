"""A CSV or TSV file as a table, with each row's line."""

from cat_bert.core import files, limits
from cat_bert.core.spreadsheets.delimited import DelimitedText
from cat_bert.reader.documents.drafts import Content, Job
from cat_bert.reader.documents.parsers.tables import Cell, table_of


def read(job: Job) -> Content:
    text = files.decode(job.data, job.limit, is_csv=True)
    delimited = DelimitedText(text)
    separator = delimited.likeliest_separator()
    limits.check_cells(text.count(separator))
    rows = delimited.rows(separator).rows
    cells = [
        Cell(" ".join(text.split()), at, column)
        for at, row in enumerate(rows)
        for column, text in enumerate(row.cells)
    ]
    return Content([table_of(cells, lines=[row.line for row in rows])])
