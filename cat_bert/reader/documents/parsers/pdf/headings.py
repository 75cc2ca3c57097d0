"""Finds the headings among paragraphs, and their levels, by bookmarks and by their font."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from cat_bert.reader.documents.parsers.pdf.paragraphs import BULLETS, Paragraph

_MAX_HEADING_LENGTH = 200  # Characters.
_NUMBER = re.compile(r"(?:(?i:chapter|part|appendix|section) \w+\W*|(?:[A-Z]\.)?[\d.]+\s|[A-Z]\s)")
_DECIMAL = re.compile(r"\d+((?:\.\d+)*)\.?\s")
# Prominent text that starts no section: a caption, an admonition, or a table of contents entry.
_NOT_A_HEADING = re.compile(
    r"(?:Table|Figure|Fig\.|Listing) ?\d|(?i:note|tip|warning|caution|important)$|.*(?:…|\. \.)"
)

FontStyle = tuple[float, bool]  # Size, and whether it is bold.


class Bookmark(NamedTuple):
    title: str
    page: int
    level: int  # From 1.


def heading_levels(paragraphs: Sequence[Paragraph], bookmarks: Sequence[Bookmark]) -> list[int]:
    """Each paragraph's heading level, or 0 if it is not a heading."""
    characters: Counter[FontStyle] = Counter()
    for paragraph in paragraphs:
        characters[_font_style(paragraph)] += len(paragraph.text) * (not paragraph.is_code)
    body = characters.most_common(1)[0][0] if characters else (0, False)
    levels = _bookmarked(paragraphs, bookmarks)
    known: dict[FontStyle, Counter[int]] = defaultdict(Counter)
    for at, level in levels.items():
        known[_font_style(paragraphs[at])][level] += 1
    others = {
        at: p for at, p in enumerate(paragraphs) if at not in levels and _is_prominent(p, body)
    }
    unknown = sorted({_font_style(p) for p in others.values()} - known.keys(), reverse=True)
    deepest = max(levels.values(), default=0)
    for at, paragraph in others.items():
        if (style := _font_style(paragraph)) in known:
            levels[at] = known[style].most_common(1)[0][0]
        elif style > max(known, default=style):  # A title, above all the bookmarks.
            levels[at] = 1
        else:
            number = _DECIMAL.match(paragraph.text)
            # Where 2 and 2.1 look alike, their numbers tell them apart.
            is_alike = number and style <= (body[0], True)
            below = number[1].count(".") if number and is_alike else 0
            levels[at] = deepest + 1 + unknown.index(style) + below
    return [min(levels.get(at, 0), 6) for at in range(len(paragraphs))]


def _font_style(paragraph: Paragraph) -> FontStyle:
    return round(paragraph.size * 2) / 2, paragraph.is_bold


def _is_prominent(paragraph: Paragraph, body: FontStyle) -> bool:
    text = paragraph.text
    if paragraph.is_note or paragraph.line_count > 3 or len(text) > _MAX_HEADING_LENGTH:
        return False
    if (
        text[0] in BULLETS
        or sum(map(str.isalpha, text)) < 2
        or text[-1] in ",;"
        or _NOT_A_HEADING.match(text)
    ):
        return False
    if paragraph.size >= 1.15 * body[0]:
        return not paragraph.is_code and (text[-1] != "." or len(text) < 50)
    is_bolder = paragraph.is_bold and not body[1] and paragraph.size > 0.93 * body[0]
    return is_bolder and paragraph.line_count == 1 and text[-1] not in ".:"


def _bookmarked(paragraphs: Sequence[Paragraph], bookmarks: Sequence[Bookmark]) -> dict[int, int]:
    """The level of each paragraph that a bookmark names, by its index."""
    by_title: dict[tuple[int, str], list[int]] = defaultdict(list)
    for at, paragraph in enumerate(paragraphs):
        if len(paragraph.text) <= _MAX_HEADING_LENGTH:
            by_title[paragraph.page, _key(paragraph.text)].append(at)
    levels: dict[int, int] = {}
    for title, page, level in bookmarks:
        # A bookmark may point at the foot of the page before.
        found = by_title[page, _key(title)] or by_title[page + 1, _key(title)]
        if free := [at for at in found if at not in levels and _key(title)]:
            levels[max(free, key=lambda at: _font_style(paragraphs[at]))] = level
    return levels


def _key(title: str) -> str:
    number = _NUMBER.match(title)
    return re.sub(r"[\W_]", "", title[number.end() if number else 0 :].casefold())
