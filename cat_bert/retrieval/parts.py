"""Splits a document at its headings and paragraphs, into parts that fit one window."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from cat_bert.documents.document import LONGEST_HEADING, Document

_LONGEST = 1_200  # Characters: about 200 words.
_SHORTEST = 200  # A section shorter than this shares a part with the next.
# Where to cut, best first: between paragraphs, sentences, lines and words.
_CUTS = [re.compile(cut) for cut in (r"\n[ \t]*\n", r"""[.!?]["'”’)]?\s|[。！？]""", r"\n", r"\s")]


class Part(NamedTuple):
    document: Document
    start: int
    end: int
    label: str = ""  # The document's title and the part's heading, unless it opens with them.

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def passage(self) -> str:
        """What the reader is given."""
        return f"{self.label}\n\n{self.text}" if self.label else self.text

    @property
    def text_start(self) -> int:
        """In `passage`."""
        return len(self.label) + 2 if self.label else 0


class Hit(NamedTuple):
    part: Part
    score: float  # The logarithm of its chance of holding the answer, up to a constant.


def split(document: Document) -> Iterator[Part]:
    text = document.text
    sections = {
        start: document.heading_text(headings[-1]) if headings else ""
        for start, headings in document.sections
    }
    title = document.title[:LONGEST_HEADING] or sections.get(0) or _stem(document.name)
    start, heading, latest = 0, "", ""
    for end in [*sorted(sections), len(text)]:
        if end - start >= _SHORTEST or end == len(text):
            for first, last in _cut(text, start, end):
                names = dict.fromkeys([title, latest if first > start else heading])
                opening = text[first : min(first + 2 * LONGEST_HEADING, last)].lstrip("# \t\n")
                label = "\n".join(name for name in names if not opening.startswith(name))
                yield Part(document, first, last, label)
            start = end
        latest = sections.get(end, "")
        if start == end:
            heading = latest


def _stem(name: str) -> str:
    return re.sub("[-_]+", " ", PurePath(name.removesuffix(".gz")).stem)[:LONGEST_HEADING]


def _cut(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = end
        if end - start > _LONGEST:
            # It leaves enough for the next part to stand alone.
            low, high = start + _LONGEST // 4, min(start + _LONGEST, end - _SHORTEST)
            found = ([place.end() for place in cut.finditer(text, low, high)] for cut in _CUTS)
            stop = next(filter(None, found), [high])[-1]
        if text[start:stop].strip():
            yield start, stop
        start = stop
