"""Makes one page's fragments into paragraphs, tables and footnotes, in reading order."""

from collections.abc import Iterator

from cat_bert.reader.documents.drafts import Table
from cat_bert.reader.documents.parsers.pdf.aligned_tables import split_off_tables
from cat_bert.reader.documents.parsers.pdf.columns import regions_of
from cat_bert.reader.documents.parsers.pdf.geometry import (
    Line,
    Word,
    body_font_size,
    fragments_of,
    lines_of,
)
from cat_bert.reader.documents.parsers.pdf.pages import Page
from cat_bert.reader.documents.parsers.pdf.paragraphs import (
    Paragraph,
    footnote_mark,
    join_lines,
    paragraphs_of,
)
from cat_bert.reader.documents.parsers.pdf.ruled_tables import Rule, by_orientation, ruled_tables

Element = Paragraph | Table


def lay_out(page: Page) -> Iterator[Element]:
    horizontal, vertical = by_orientation(page.rules)
    fragments, size = page.fragments, body_font_size(page.fragments)
    words = [word for fragment in fragments for word in fragment.words]
    tables: dict[int, Table] = {}  # By the id() of a placeholder word.
    if found := list(ruled_tables(horizontal, vertical, words, join_lines)):
        taken = {id(word) for table in found for word in table.words}
        fragments = fragments_of(word for word in words if id(word) not in taken)
        for table, box, inside in found:
            order = min(word.order for word in inside)
            placeholder = Word(" ", box.x0, box.x1, box.y0 + 0.5 * size, size, order=order)
            tables[id(placeholder)] = table
            fragments.append(Line([placeholder]))
    for region in regions_of(fragments):
        elements = list(_elements(region, tables, horizontal, page.number))
        _mark_footnotes(elements, size)
        for element in elements:
            element.page = page.number
            yield element


def _elements(
    region: list[Line], tables: dict[int, Table], rules: list[Rule], page: int
) -> Iterator[Element]:
    placeholders = [each for each in region if id(each.words[0]) in tables]
    lines = lines_of([each for each in region if id(each.words[0]) not in tables])
    rights = sorted(line.right for line in lines)
    right = rights[len(rights) * 9 // 10] if rights else 0  # A few lines may stick out.
    for placeholder in [*sorted(placeholders, key=lambda each: each.baseline), None]:
        above = [line for line in lines if not placeholder or line.baseline < placeholder.baseline]
        lines = lines[len(above) :]
        for found in split_off_tables(above, rules, join_lines):
            yield from [found] if isinstance(found, Table) else paragraphs_of(found, right, page)
        if placeholder:
            yield tables[id(placeholder.words[0])]


def _mark_footnotes(elements: list[Element], typical: float) -> None:
    """Footnotes end a column, in a smaller font, and the first starts with its mark."""
    small: list[Paragraph] = []
    for element in reversed(elements):
        if not isinstance(element, Paragraph) or element.size > 0.96 * typical:
            break
        small.insert(0, element)
    is_note = False
    for paragraph in small:
        paragraph.is_note = is_note = is_note or bool(footnote_mark(paragraph))
