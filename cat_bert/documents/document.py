"""One file's text, and where its pages and headings begin."""

import bisect
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from cat_bert.dialogue import Source


class Block(NamedTuple):
    """A paragraph or a table's row."""

    text: str
    is_heading: bool = False
    depth: int = 0  # How many definition lists it is in. A heading's reach ends with its list.


@dataclass(frozen=True)
class Document:
    name: str
    text: str
    title: str = ""
    # The offsets at which pages begin, in a format that has pages.
    pages: tuple[int, ...] = ()
    # The offsets of lines that are headings. None where only the text's layout can tell.
    headings: tuple[int, ...] | None = None
    # Whether the text's lines are the file's own.
    has_lines: bool = True
    # Where a section goes on after a definition list, and the offset of its heading if it has one.
    resumed: tuple[tuple[int, int | None], ...] = ()

    @classmethod
    def of_blocks(cls, name: str, title: str, blocks: Iterable[Block]) -> Self:
        texts, headings, resumed, offset = [], [], [], 0
        above: list[tuple[int, int]] = []  # The depth and offset of each heading in force.
        for text, is_heading, depth in blocks:
            if not (text := text.strip()):
                continue
            count = len(above)
            while above and above[-1][0] > depth:
                above.pop()
            if is_heading:
                headings.append(offset)
                above.append((depth, offset))
            elif len(above) < count:
                resumed.append((offset, above[-1][1] if above else None))
            texts.append(text)
            offset += len(text) + 2
        whole = "\n\n".join(texts)
        return cls(name, whole, title, (), tuple(headings) or None, False, tuple(resumed))

    def source(self, offset: int) -> Source:
        line = bisect.bisect_right(self._line_ends, offset) + 1 if self.has_lines else None
        return Source(self.name, bisect.bisect_right(self.pages, offset) or None, line)

    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.end() for found in re.finditer("\n", self.text)]
