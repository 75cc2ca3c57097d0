"""Makes one page's fragments into paragraphs, tables and footnotes, in reading order."""

from collections.abc import Iterator

from cat_bert.reader.documents.drafts import Table
from cat_bert.reader.documents.parsers.pdf.aligned_tables import split_off_tables
from cat_bert.reader.documents.parsers.pdf.columns import regions_of
from cat_bert.reader.documents.parsers.pdf.geometry import (
    Line,
    Word,
    fragments_of,
    lines_of,
    usual_size,
)
from cat_bert.reader.documents.parsers.pdf.pages import Page
from cat_bert.reader.documents.parsers.pdf.paragraphs import (
    Paragraph,
    join_lines,
    note_mark,
    paragraphs_of,
)
from cat_bert.reader.documents.parsers.pdf.ruled_tables import Rule, level_and_upright, ruled_tables

Piece = Paragraph | Table


def lay_out(page: Page) -> Iterator[Piece]:
    level, upright = level_and_upright(page.rules)
    fragments, size = page.fragments, usual_size(page.fragments)
    words = [word for fragment in fragments for word in fragment.words]
    tables: dict[int, Table] = {}  # By the identity of a blank word that holds its place.
    if found := list(ruled_tables(level, upright, words, join_lines)):
        taken = {id(word) for table in found for word in table.words}
        fragments = fragments_of(word for word in words if id(word) not in taken)
        for table, box, inside in found:
            order = min(word.order for word in inside)
            blank = Word(" ", box.x0, box.x1, box.y0 + 0.5 * size, size, order=order)
            tables[id(blank)] = table
            fragments.append(Line([blank]))
    for region in regions_of(fragments):
        pieces = list(_pieces(region, tables, level, page.number))
        _mark_footnotes(pieces, size)
        for piece in pieces:
            piece.page = page.number
            yield piece


def _pieces(
    region: list[Line], tables: dict[int, Table], rules: list[Rule], page: int
) -> Iterator[Piece]:
    blanks = [each for each in region if id(each.words[0]) in tables]
    lines = lines_of([each for each in region if id(each.words[0]) not in tables])
    rights = sorted(line.right for line in lines)
    right = rights[len(rights) * 9 // 10] if rights else 0  # A few lines may stick out.
    for blank in [*sorted(blanks, key=lambda each: each.baseline), None]:
        above = [line for line in lines if not blank or line.baseline < blank.baseline]
        lines = lines[len(above) :]
        for found in split_off_tables(above, rules, join_lines):
            yield from [found] if isinstance(found, Table) else paragraphs_of(found, right, page)
        if blank:
            yield tables[id(blank.words[0])]


def _mark_footnotes(pieces: list[Piece], usual: float) -> None:
    """They close a column, in smaller type, and the first opens with its mark."""
    small: list[Paragraph] = []
    for piece in reversed(pieces):
        if not isinstance(piece, Paragraph) or piece.size > 0.96 * usual:
            break
        small.insert(0, piece)
    is_note = False
    for paragraph in small:
        paragraph.is_note = is_note = is_note or bool(note_mark(paragraph))
