"""Which span of a document the `read` tool gives."""

import bisect

from cat_bert.core.dialogue import Span
from cat_bert.errors import InputError
from cat_bert.reader.documents.blocks import GUESSED_LEVEL
from cat_bert.reader.documents.document import Document

MAX_CHARACTERS = 8_000


def page_of(document: Document, number: int) -> Span:
    if not document.pages:
        raise InputError(f"{document.name} has no pages; give `around` or `start`")
    if number > len(document.pages):
        raise InputError(f"`page` must be from 1 to {len(document.pages)}, not {number}")
    edges = [*document.pages, len(document.text)]
    return Span(edges[number - 1], edges[number])


def section_around(document: Document, offset: int) -> Span:
    """With its subsections. In a document with no headings it is the page, or else all of it."""
    sections = [
        (section.start, [h.start for h in section.headings if h.level != GUESSED_LEVEL])
        for section in document.sections
    ]
    if not any(headings for _, headings in sections):
        page = bisect.bisect_right(document.pages, offset)
        return page_of(document, page) if page else Span(0, len(document.text))
    sections.insert(0, (0, []))
    at = bisect.bisect_right(sections, offset, key=lambda section: section[0])
    start, over = sections[at - 1]
    if over:
        start, ends = over[-1], (first for first, other in sections[at:] if over[-1] not in other)
    else:
        ends = (first for first, other in sections[at:] if other)
    return Span(start, next(ends, len(document.text)))


def truncated(text: str, whole: Span, middle: int) -> Span:
    """As much of `whole` about `middle` as a reply may hold, cut at lines or else at words."""
    start = max(min(middle - MAX_CHARACTERS // 2, whole.end - MAX_CHARACTERS), whole.start)
    end, reach = min(start + MAX_CHARACTERS, whole.end), MAX_CHARACTERS // 10
    if start > whole.start:
        cuts = (text.find(gap, start, start + reach) + 1 for gap in "\n ")
        start = next(filter(None, cuts), start)
    if end < whole.end:
        cuts = (text.rfind(gap, end - reach, end) + 1 for gap in "\n ")
        end = next(filter(None, cuts), end)
    return Span(start, end)
