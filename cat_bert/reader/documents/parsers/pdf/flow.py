"""Joins what columns and pages broke apart, and puts each footnote after what it annotates."""

import re
from collections.abc import Iterable, Iterator, Sequence

from cat_bert.reader.documents.drafts import PAGE_BREAK, Draft, Table, Text
from cat_bert.reader.documents.parsers.pdf.headings import Bookmark, heading_levels
from cat_bert.reader.documents.parsers.pdf.hyphens import Hyphens
from cat_bert.reader.documents.parsers.pdf.layout import Element
from cat_bert.reader.documents.parsers.pdf.paragraphs import (
    ENDS_A_SENTENCE,
    Paragraph,
    footnote_mark,
    joined,
)
from cat_bert.reader.documents.parsers.typography import superscript

_NOTE_NUMBER = re.compile(r"^[¹²³⁰-⁹]++(?=\S)")


def drafts_of(elements: Sequence[Element], bookmarks: Sequence[Bookmark]) -> Iterator[Draft]:
    paragraphs = [element for element in elements if isinstance(element, Paragraph)]
    levels = dict(zip(map(id, paragraphs), heading_levels(paragraphs, bookmarks), strict=True))
    body = _merge_across_breaks(elements, levels)
    hyphens = Hyphens(text for element in elements for text in texts_of(element))
    indents: list[float] = []  # The left edge of each list that is open.
    for element, notes in body:
        if isinstance(element, Table):
            element.rows = [list(map(hyphens.resolve, row)) for row in element.rows]
            yield element
        elif element:
            yield _draft(element, hyphens.resolve(element.text), levels[id(element)], indents)
        yield from (
            Text(_NOTE_NUMBER.sub(r"\g<0> ", hyphens.resolve(note.text)), "note", page=note.page)
            for note in notes
        )


def texts_of(element: Element) -> Iterable[str]:
    return [element.text] if isinstance(element, Paragraph) else map(" ".join, element.rows)


def _draft(paragraph: Paragraph, text: str, level: int, indents: list[float]) -> Text:
    if level:
        indents.clear()
        return Text(text.replace("\n", " "), "heading", level, page=paragraph.page)
    left, tolerance = paragraph.left, 0.6 * paragraph.size
    while indents and left < indents[-1] + tolerance:
        indents.pop()
    if paragraph.is_item:
        indents.append(left)
    draft = Text(text, "paragraph", 0, len(indents), paragraph.is_item, paragraph.page)
    draft.kind = "code" if paragraph.is_code else "paragraph"
    return draft


def _merge_across_breaks(
    elements: Sequence[Element], levels: dict[int, int]
) -> list[tuple[Element | None, list[Paragraph]]]:
    """Each element of the body, with the notes that follow it."""
    body: list[tuple[Element | None, list[Paragraph]]] = [(None, [])]
    page, first_on_page = 0, 0  # The last page that the body has reached, and its first element.
    notes = body[0][1]
    for element in elements:
        if isinstance(element, Paragraph) and element.is_note:
            if mark := footnote_mark(element):
                notes = _notes_for(body[first_on_page:], mark)
            (notes if mark or element.line_count else body[-1][1]).append(element)
            continue
        assert element.page
        breaks, last = PAGE_BREAK * (element.page - page), body[-1][0]
        if isinstance(element, Table):
            is_joined = (
                isinstance(last, Table) and bool(breaks) and _extend_table(last, element, breaks)
            )
        else:
            is_prose = isinstance(last, Paragraph) and not (levels[id(last)] or levels[id(element)])
            is_joined = is_prose and _extend_paragraph(last, element, breaks)
        if not is_joined:
            body.append((element, []))
        if breaks:
            page, first_on_page = element.page, len(body) - 1
    return body


def _notes_for(body: list[tuple[Element | None, list[Paragraph]]], mark: str) -> list[Paragraph]:
    """The notes of the element that has this footnote mark, or else those of the last one."""
    raised = re.compile(rf"(?<![¹²³⁰-⁹]){re.escape(superscript(mark))}(?![¹²³⁰-⁹])")
    marked = (
        notes for element, notes in body if element and any(map(raised.search, texts_of(element)))
    )
    return next(marked, body[-1][1])


def _extend_paragraph(last: Element | None, element: Paragraph, breaks: str) -> bool:
    """Appends `element` to `last` if it continues a sentence across a column or page break."""
    assert isinstance(last, Paragraph)
    is_alike = abs(last.size - element.size) < 0.12 * last.size and last.is_code == element.is_code
    if not is_alike or element.is_item or ENDS_A_SENTENCE.search(last.text[-12:]):
        return False
    is_broken = last.text.endswith("-") or last.ends_in_a_full_line
    runs_on = element.text[0].islower() and (is_broken or bool(breaks))
    is_cut = (
        is_broken and (breaks or element.left > last.left + 9 * last.size) and "…" not in last.text
    )
    if not (runs_on or is_cut and last.line_count > 1) or (last.is_code and not breaks):
        return False
    whole = (
        f"{last.text}\n{breaks}{element.text}"
        if last.is_code
        else joined(last.text, element.text, breaks)
    )
    last.text, last.ends_in_a_full_line = whole, element.ends_in_a_full_line
    return True


def _extend_table(last: Table, element: Table, breaks: str) -> bool:
    """Appends `element` to `last` if it continues that table, dropping a repeated header."""
    if not (last.rows and element.rows) or len(last.rows[0]) != len(element.rows[0]):
        return False
    header = last.rows[: last.header_rows or 1]
    rows = element.rows[len(header) :] if element.rows[: len(header)] == header else element.rows
    if not rows:
        return False
    last.rows += [[breaks + rows[0][0], *rows[0][1:]], *rows[1:]]
    return True
