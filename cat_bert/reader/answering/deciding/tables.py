"""Finds a table's cell by the row and column that a question names. A reader often slips a row."""

from collections.abc import Sequence

from cat_bert.core.dialogue import Span
from cat_bert.reader.answering.deciding.term_coverage import content_terms
from cat_bert.reader.documents.blocks import Block
from cat_bert.reader.documents.document import Document
from cat_bert.reader.documents.positions import blocks_in
from cat_bert.reader.index.chunks import Chunk

Row = tuple[Span, ...]

_MAX_CELL_LENGTH = 60  # In a longer one, the reader's own span stands.
_NEAR = 2_000  # Characters: how far from the reader's row the right one is looked for.
_QUESTION_TERMS = content_terms(
    "many much long big get gets cost costs"
)  # These name no row or column.


def cell_for(document: Document, table: Block, span: Span, question: str) -> Span:
    """The reader's cell, moved to the row and to the column that the question names, if it does."""
    asked, body = content_terms(question), table.rows[table.header_rows :]
    row = next((row for row in table.rows if span.start < row[-1].end), table.rows[-1])
    shared = [min(cell.end, span.end) - max(cell.start, span.start) for cell in row]
    read = row[column := shared.index(max(shared))]
    if row in body:
        near = [each for each in body if abs(each[0].start - span.start) < _NEAR]
        # Not if the answer is a row's name, as it is to "Which plan is above Basic?".
        if column and (other := _row_named(document, near, asked)):
            row = max(row, other, key=lambda each: len(_terms(document, each[0]) & asked))
        named = _column_named(document, table, row, asked) if table.header_rows else None
        column = column if named is None else named
    cell = row[column]
    if cell == read and cell.end - cell.start > _MAX_CELL_LENGTH:
        return Span(max(cell.start, span.start), min(cell.end, span.end))
    return cell


def looked_up(chunk: Chunk, question: str) -> Span | None:
    """The cell, if the question is nothing but the names of its row and of its column."""
    document, asked, cells = chunk.document, content_terms(question), []
    for table in blocks_in(document, Span(chunk.start, chunk.end)):
        rows = [r for r in table.rows[table.header_rows :] if chunk.start <= r[0].start < chunk.end]
        if table.header_rows and (row := _row_named(document, rows, asked)):
            column, headers = _column_named(document, table, row, asked), _headers(document, table)
            if column:
                known = _terms(document, row[0]) | headers[0] | headers[column] | _QUESTION_TERMS
                cells += [row[column]] * (asked <= known | content_terms(chunk.label))
    return cells[0] if len(cells) == 1 else None


def _row_named(document: Document, rows: Sequence[Row], asked: set[int]) -> Row | None:
    """By all of its first cell. "Team Plus" wins over "Team", and two others leave none."""
    named = [(terms, row) for row in rows if (terms := _terms(document, row[0])) and terms <= asked]
    whole = [row for terms, row in named if not any(terms < other for other, _ in named)]
    return whole[0] if len(whole) == 1 else None


def _column_named(document: Document, table: Block, row: Row, asked: set[int]) -> int | None:
    """A cell that the question quotes is how it picks the row, and not what it asks for."""
    given = [bool(_terms(document, cell) & asked) for cell in row]
    counts = [
        0 if is_given else len(header & asked)
        for header, is_given in zip(_headers(document, table), given, strict=True)
    ]
    is_clear = any(given) and max(counts) and counts.count(max(counts)) == 1
    return counts.index(max(counts)) if is_clear else None


def _headers(document: Document, table: Block) -> list[set[int]]:
    columns = zip(*table.rows[: table.header_rows], strict=True)
    return [{term for cell in cells for term in _terms(document, cell)} for cells in columns]


def _terms(document: Document, cell: Span) -> set[int]:
    return content_terms(document.text[cell.start : cell.end])
