"""The structure of a document's text: headings, paragraphs, lists, tables, code and notes."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from cat_bert.core.dialogue import Span

Kind = Literal["heading", "paragraph", "list", "table", "code", "note"]

# A definition list's term is the heading of its definition, one level below h6.
TERM_LEVEL = 7
TABLE_TITLE_LEVEL = 8  # A table's title row. Its section rows are at the levels below.
# In plain text, a short line that may be a heading. It helps the search, but names no section.
GUESSED_LEVEL = 0


class Item(NamedTuple):
    """An item of a list, from its number or bullet to the next item. `depth` counts from 1."""

    start: int
    end: int
    depth: int


@dataclass(frozen=True, slots=True)
class Block:
    """Blocks are sorted by start offset. Only a list contains other blocks."""

    kind: Kind
    start: int
    end: int
    # The page on which it begins. A footnote keeps its own, wherever it is put in the text.
    page: int | None = None

    # A heading's level, and where its section ends if that is before the next of its level.
    level: int = 0
    section_end: int | None = None

    # A list's items, and the paragraph that introduces it.
    items: tuple[Item, ...] = ()
    lead_in: Span | None = None

    # A table's cells, the same number in each row, and the number of header rows.
    rows: tuple[tuple[Span, ...], ...] = ()
    header_rows: int = 0

    def offsets(self) -> list[int]:
        """Every offset in it, apart from its lead-in's."""
        spans = [*self.items, *(cell for row in self.rows for cell in row)]
        inner = [offset for span in spans for offset in span[:2]]
        return [self.start, self.end, self.section_end or self.end, *inner]
