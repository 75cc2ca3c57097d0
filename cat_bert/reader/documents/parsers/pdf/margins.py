"""Takes running headers, footers and page numbers out of a page's text."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from cat_bert.reader.documents.parsers.pdf.geometry import Line, body_font_size, lines_of
from cat_bert.reader.documents.parsers.pdf.pages import Page
from cat_bert.reader.documents.parsers.typography import list_number

_NEIGHBOURS = 4  # Pages on each side that a page is compared with.
_MARGIN = 0.2  # Of the page's height.
_MAX_LINES = 3
_NUMBER = re.compile(r"\d{1,5}|\b[ivxl]+\b")
_ROMAN = {list_number(number, "i"): number for number in range(1, 90)}
_ONLY_A_NUMBER = re.compile(r"[-–— ]*(?:page )?(\d{1,5}|[ivx]+)(?: ?(?:/|of) ?\d+)?[-–— ]*", re.I)


class _Candidate(NamedTuple):
    line: Line
    height: float  # From the nearer edge of the page. Negative from the bottom.
    is_outermost: bool
    parts: list[str]  # Its text, split at wide gaps.
    # Its text with a number replaced by its offset from the page number, for each number in it.
    numbered: set[str]
    # The same for a number that stands alone, without the text.
    offsets: set[int]


def without_headers_and_footers(pages: Iterable[Page]) -> Iterator[Page]:
    """Moves their text, less page numbers, to `furniture`. Works on a sliding window of pages."""
    window: list[tuple[Page, list[_Candidate]]] = []
    done = 0  # How many pages in the window have been yielded.
    for page in itertools.chain(pages, [None]):
        if page:
            window.append((page, _candidates(page)))
        while done < len(window) and (not page or len(window) - done > _NEIGHBOURS):
            _strip(*window[done], [found for at, (_, found) in enumerate(window) if at != done])
            yield window[done][0]
            if done == _NEIGHBOURS:
                del window[0]
            else:
                done += 1


def _candidates(page: Page) -> list[_Candidate]:
    """The lines in each margin that a gap sets apart from the rest."""
    lines, size = lines_of(page.fragments), body_font_size(page.fragments)
    found = []
    for edge, inwards in (page.box.y0, lines), (page.box.y1, lines[::-1]):
        apart = 0
        for at, line in enumerate(inwards[:_MAX_LINES]):
            is_in_margin = abs(line.baseline - edge) < _MARGIN * (page.box.y1 - page.box.y0)
            if not is_in_margin or (line.size > 1.25 * size and len(lines) > 1):
                break
            if len(lines) == 1 or (at + 1 < len(lines) and _is_apart(line, inwards[at + 1], size)):
                apart = at + 1
        found += [
            _candidate(line, line.baseline - edge, at == 0, page.number)
            for at, line in enumerate(inwards[:apart])
        ]
    return found


def _is_apart(line: Line, inner: Line, typical: float) -> bool:
    """A table's header is repeated on each page too, and its rows may be well spaced."""
    distance, cells, inner_cells = (
        abs(inner.baseline - line.baseline),
        line.split(1),
        inner.split(1),
    )
    in_columns = sum(any(c.left < o.right and o.left < c.right for o in cells) for c in inner_cells)
    is_a_row = (
        len(cells) > 1 < in_columns and distance < 3.2 * typical and line.size > 0.95 * inner.size
    )
    return distance > 1.7 * min(typical, line.size) and not is_a_row


def _candidate(line: Line, height: float, is_outermost: bool, page: int) -> _Candidate:
    text, numbered, offsets = line.text, set(), set()
    parts = [part.text for part in line.split(1.5)]
    for found in itertools.islice(_NUMBER.finditer(text), 20):
        if number := int(found[0]) if found[0].isdecimal() else _ROMAN.get(found[0]):
            numbered.add(f"{text[: found.start()]}<{number - page}>{text[found.end() :]}")
            alone = (_ONLY_A_NUMBER.fullmatch(part) for part in parts)
            if any(part and part[1] == found[0] for part in alone):
                offsets.add(number - page)
    return _Candidate(line, height, is_outermost, parts, numbered, offsets)


def _strip(page: Page, own: list[_Candidate], others: list[list[_Candidate]]) -> None:
    removed: set[int] = set()
    for candidate in own:
        tolerance = 0.6 * candidate.line.size
        aligned = [
            [o for o in found if abs(o.height - candidate.height) < tolerance] for found in others
        ]
        # A chapter's first page may have its number at the foot, and the others at the head.
        has_page_number = candidate.is_outermost and (
            any(candidate.offsets & other.offsets for found in others for other in found)
            or (0 in candidate.offsets and len(candidate.parts) == 1)
        )
        if has_page_number or _is_running(candidate, aligned, page.box.y1 - page.box.y0):
            removed.update(id(word) for word in candidate.line.words)
            patterns = candidate.numbered & {
                n for found in aligned for o in found for n in o.numbered
            }
            text = " ".join(p for p in candidate.parts if not _ONLY_A_NUMBER.fullmatch(p))
            page.furniture[min(patterns, default=text) if not candidate.offsets else text] = text
    page.fragments = [each for each in page.fragments if id(each.words[0]) not in removed]


def _is_running(candidate: _Candidate, aligned: list[list[_Candidate]], page_height: float) -> bool:
    """`aligned` has each neighbouring page's lines at the candidate's height."""

    def pages_with(is_alike: Callable[[_Candidate], object]) -> int:
        return sum(any(map(is_alike, found)) for found in aligned)

    needed = 1 if candidate.is_outermost or len(aligned) < 3 else 2
    if pages_with(lambda other: other.parts == candidate.parts) >= needed:
        return True
    is_near_edge = abs(candidate.height) < 0.085 * page_height
    # "Question 1" and "Question 2" may well open pages 1 and 2, but seldom so near the edge.
    may_be_numbered = is_near_edge or candidate.height < 0 or "page" in candidate.line.text.lower()
    if may_be_numbered and pages_with(lambda other: candidate.numbered & other.numbered) >= needed:
        return True
    if not candidate.is_outermost:
        return False
    # One end of a header may name the chapter, and the other the section.
    if len(candidate.parts) < 4 and pages_with(lambda o: {*candidate.parts} & {*o.parts}) > 1:
        return True
    # A first page often has a footer of its own, where the others have their numbers.
    return is_near_edge and pages_with(lambda other: other.offsets) > 0
