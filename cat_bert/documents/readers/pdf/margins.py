"""Takes running headers, footers and page numbers out of a page's text."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cat_bert.documents.readers.pdf.geometry import Line, lines_of, usual_size
from cat_bert.documents.readers.pdf.pages import Page
from cat_bert.documents.readers.typography import list_number

_NEIGHBOURS = 4  # Pages on each side that a page is compared with.
_MARGIN = 0.2  # Of the page's height.
_MOST_LINES = 3
_NUMBER = re.compile(r"\d{1,5}|\b[ivxl]+\b")
_ROMAN = {list_number(number, "i"): number for number in range(1, 90)}
_ONLY_A_NUMBER = re.compile(r"[-–— ]*(?:page )?(\d{1,5}|[ivx]+)(?: ?(?:/|of) ?\d+)?[-–— ]*", re.I)


class _Candidate(NamedTuple):
    line: Line
    height: float  # From the nearer edge of the page. Negative from the bottom.
    is_outermost: bool
    # Its text with a number replaced by that number less the page's, for each number in it.
    numbered: set[str]
    # The same for a number that opens or closes it, without the text.
    offsets: set[int]


def without_running_lines(pages: Iterable[Page]) -> Iterator[Page]:
    """A line that says more than the page's number becomes an aside. Holds few pages at once."""
    window: list[tuple[Page, list[_Candidate]]] = []
    done = 0  # Of those in the window.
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
    lines, size = lines_of(page.fragments), usual_size(page.fragments)
    found = []
    for edge, inwards in (page.box.y0, lines), (page.box.y1, lines[::-1]):
        apart = 0
        for count, (line, after) in enumerate(
            zip(inwards[:_MOST_LINES], [*inwards[1:], None], strict=False), 1
        ):
            is_in_margin = abs(line.baseline - edge) < _MARGIN * (page.box.y1 - page.box.y0)
            if not is_in_margin or line.size > 1.25 * size and len(lines) > 1:
                break
            if not after or abs(after.baseline - line.baseline) > 1.7 * min(size, line.size):
                apart = count
        found += [
            _candidate(line, line.baseline - edge, at == 0, page.number)
            for at, line in enumerate(inwards[:apart])
        ]
    return found


def _candidate(line: Line, height: float, is_outermost: bool, page: int) -> _Candidate:
    text, numbered, offsets = line.text, set(), set()
    parts = [part.text for part in line.split(1.5)]
    for found in itertools.islice(_NUMBER.finditer(text), 20):
        if number := int(found[0]) if found[0].isdecimal() else _ROMAN.get(found[0]):
            numbered.add(f"{text[: found.start()]}<{number - page}>{text[found.end() :]}")
            alone = (_ONLY_A_NUMBER.fullmatch(part) for part in parts)
            if any(part and part[1] == found[0] for part in alone):
                offsets.add(number - page)
    return _Candidate(line, height, is_outermost, numbered, offsets)


def _strip(page: Page, own: list[_Candidate], others: list[list[_Candidate]]) -> None:
    removed: set[int] = set()
    for candidate in own:
        line = candidate.line
        level = [
            [other for other in found if abs(other.height - candidate.height) < 0.6 * line.size]
            for found in others
        ]
        needed = 1 if candidate.is_outermost or len(others) < 3 else 2
        repeats = sum(any(other.line.text == line.text for other in found) for found in level)
        counts_up = sum(any(candidate.numbered & o.numbered for o in found) for found in level)
        # A chapter's first page may have its number at the foot, and the others at the head.
        has_page_number = candidate.is_outermost and (
            any(candidate.offsets & other.offsets for found in others for other in found)
            or (0 in candidate.offsets and bool(_ONLY_A_NUMBER.fullmatch(line.text)))
        )
        # "Question 1" and "Question 2" may well open pages 1 and 2, but seldom so far out.
        is_far_out = abs(candidate.height) < 0.085 * (page.box.y1 - page.box.y0)
        is_counter = counts_up >= needed and (
            is_far_out or candidate.height < 0 or "page" in line.text.lower()
        )
        # A first page often has a footer of its own, where the others have their numbers.
        is_in_their_place = candidate.is_outermost and any(o.offsets for f in level for o in f)
        if repeats >= needed or is_counter or has_page_number or (is_in_their_place and is_far_out):
            removed.update(id(word) for word in line.words)
            if not has_page_number or is_counter:
                parts = (part.text for part in line.split(1.5))
                page.asides += [part for part in parts if not _ONLY_A_NUMBER.fullmatch(part)]
    page.fragments = [each for each in page.fragments if id(each.words[0]) not in removed]
