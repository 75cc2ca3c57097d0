"""One file's text, and where its pages and headings begin."""

import bisect
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from cat_bert.dialogue import Source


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

    @classmethod
    def of_blocks(cls, name: str, title: str, blocks: Iterable[tuple[str, bool]]) -> Self:
        """From paragraphs, each with whether it is a heading."""
        texts, headings, offset = [], [], 0
        for text, is_heading in blocks:
            if text := text.strip():
                if is_heading:
                    headings.append(offset)
                texts.append(text)
                offset += len(text) + 2
        return cls(name, "\n\n".join(texts), title, (), tuple(headings) or None, has_lines=False)

    def source(self, offset: int) -> Source:
        line = bisect.bisect_right(self._line_ends, offset) + 1 if self.has_lines else None
        return Source(self.name, bisect.bisect_right(self.pages, offset) or None, line)

    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.end() for found in re.finditer("\n", self.text)]
