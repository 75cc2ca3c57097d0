"""One file's text and blocks, and the page, line and section of any offset."""

import bisect
import itertools
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cat_bert.answers import Source
from cat_bert.reader.documents.blocks import GUESSED_LEVEL, Block
from cat_bert.reader.documents.plain_text import guess_blocks

MAX_HEADING_LENGTH = 100  # Characters. A longer heading is truncated for display.
_MAX_SECTION_DEPTH = 12


class Section(NamedTuple):
    """The text from `start` to the next section's, and the headings over it, outermost first."""

    start: int
    headings: tuple[Block, ...]


@dataclass(frozen=True)
class Document:
    name: str
    text: str
    title: str = ""
    # The offsets at which pages begin, in a format that has pages.
    pages: tuple[int, ...] = ()
    # None for plain text, whose blocks are guessed from its layout.
    marked_blocks: tuple[Block, ...] | None = None
    # Pairs of an offset and its line in the source file. Empty in a format without lines.
    lines: tuple[tuple[int, int], ...] = ((0, 1),)
    ocr_pages: tuple[int, ...] = ()
    # What could not be read, without the document's name.
    warnings: tuple[str, ...] = ()
    # A PDF's page labels, such as "iv", if they differ from 1, 2, 3.
    page_labels: tuple[str, ...] = ()

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        return guess_blocks(self.text) if self.marked_blocks is None else self.marked_blocks

    @cached_property
    def sections(self) -> list[Section]:
        headings = [block for block in self.blocks if block.kind == "heading"]
        sections: list[Section] = []
        above: list[Block] = []
        for heading, after in itertools.zip_longest(headings, headings[1:]):
            above = [outer for outer in above if _encloses(outer, heading)][-_MAX_SECTION_DEPTH:]
            above.append(heading)
            sections.append(Section(heading.start, tuple(above)))
            for end in sorted({outer.section_end for outer in above if outer.section_end}):
                if end < (after.start if after else len(self.text)):
                    above = [outer for outer in above if outer.section_end != end]
                    sections.append(Section(end, tuple(above)))
        return sections

    def heading_text(self, heading: Block) -> str:
        shown = self.text[heading.start : min(heading.end, heading.start + MAX_HEADING_LENGTH)]
        return " ".join(shown.split()).lstrip("# ")

    def source(self, offset: int) -> Source:
        page = self._page(offset)
        is_ocr = page in self.ocr_pages
        return Source(self.name, page, self._line(offset), self._section(offset), is_ocr)

    def _page(self, offset: int) -> int | None:
        before = bisect.bisect_right(self.blocks, offset, key=lambda block: block.start)
        if before and (block := self.blocks[before - 1]).kind == "note" and offset < block.end:
            return block.page
        return bisect.bisect_right(self.pages, offset) or None

    def _line(self, offset: int) -> int | None:
        if not (before := bisect.bisect_right(self.lines, offset, key=lambda known: known[0])):
            return None
        start, line = self.lines[before - 1]
        ends = self._line_ends
        return line + bisect.bisect_right(ends, offset) - bisect.bisect_right(ends, start)

    def _section(self, offset: int) -> str | None:
        before = bisect.bisect_right(self.sections, offset, key=lambda section: section.start)
        headings = self.sections[before - 1].headings if before else ()
        explicit = [heading for heading in headings if heading.level != GUESSED_LEVEL]
        # A page's title is often repeated as its first heading.
        repeats = itertools.groupby(map(self._shown_heading, explicit), key=str.casefold)
        return " > ".join(next(texts) for _, texts in repeats) or None

    def _shown_heading(self, heading: Block) -> str:
        return self.heading_text(heading) + "…" * (heading.end - heading.start > MAX_HEADING_LENGTH)

    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.end() for found in re.finditer("\n", self.text)]


def _encloses(outer: Block, heading: Block) -> bool:
    has_ended = outer.section_end is not None and outer.section_end <= heading.start
    if has_ended or outer.level == GUESSED_LEVEL:
        return False
    return heading.level == GUESSED_LEVEL or outer.level < heading.level
