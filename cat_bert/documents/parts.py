"""Splits a document at its headings and paragraphs, into parts that fit one window."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from cat_bert.documents.document import Document

_LONGEST = 1_200  # Characters: about 200 words.
_SHORTEST = 200  # A section shorter than this shares a part with the next.
_LONGEST_LABEL = 100
# Where to cut, best first: between paragraphs, sentences, lines and words.
_CUTS = [re.compile(cut) for cut in (r"\n[ \t]*\n", r"""[.!?]["'”’)]?\s|[。！？]""", r"\n", r"\s")]
_HEADING = re.compile(
    r"""^(?P<fence>```)
    | ^\#{1,6}[ \t]+\S.*                          # Markdown's
    | ^[ \t]{0,8}\w.{0,99}\n(?=[=~-]{3,}[ \t]*$)  # Underlined
    # A short line that opens a paragraph, and that neither ends a sentence nor runs on into one.
    | (?:\A|(?<=\n\n))[ \t]{0,40}[A-Z\d][^\n|]{1,58}[^\s.,;:!"”|][ \t]*\n(?![ \t]*[a-z])""",
    re.MULTILINE | re.VERBOSE,
)


class Part(NamedTuple):
    document: Document
    start: int
    end: int
    label: str = ""  # The document's title and the part's heading, unless it opens with them.

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]


def split(document: Document) -> Iterator[Part]:
    text = document.text
    headings = list(_headings(text)) if document.headings is None else document.headings
    title = _title(document, opens_with_a_heading=0 in headings[:1])
    sections = {at: _line_at(text, at) for at in headings}
    sections |= {at: "" if of is None else _line_at(text, of) for at, of in document.resumed}
    start, heading, latest = 0, "", ""
    for end in [*sorted(sections), len(text)]:
        if end - start >= _SHORTEST or end == len(text):
            for first, last in _cut(text, start, end):
                names = dict.fromkeys([title, latest if first > start else heading])
                opening = text[first : min(first + 2 * _LONGEST_LABEL, last)].lstrip("# \t\n")
                label = "\n".join(name for name in names if not opening.startswith(name))
                yield Part(document, first, last, label)
            start = end
        latest = sections.get(end, "")
        if start == end:
            heading = latest


def _headings(text: str) -> Iterator[int]:
    in_code = False
    for found in _HEADING.finditer(text):
        if found["fence"]:
            in_code = not in_code
        elif not in_code:
            yield found.start()


def _title(document: Document, opens_with_a_heading: bool) -> str:
    if document.title:
        return document.title[:_LONGEST_LABEL]
    if opens_with_a_heading:
        return _line_at(document.text, 0)
    return re.sub("[-_]+", " ", PurePath(document.name.removesuffix(".gz")).stem)[:_LONGEST_LABEL]


def _line_at(text: str, offset: int) -> str:
    return text[offset : offset + _LONGEST_LABEL].partition("\n")[0].strip("# \t")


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
