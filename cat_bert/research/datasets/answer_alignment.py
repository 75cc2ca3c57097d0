"""Aligns an answer's text with its passage, with or without a start offset."""

import re
from typing import NamedTuple

from cat_bert.core.dialogue import Label, NoSpan, Span
from cat_bert.core.text.matching import LooseText

YES_OR_NO = re.compile(r"\s*(yes|no)\W*", re.IGNORECASE)


class Alignment(NamedTuple):
    label: Label
    moved: bool = False
    ambiguous: bool = False


def locate(passage: str, text: str, start: int | None) -> Alignment:
    """Finds `text` at `start`, or else the nearest whole-word occurrence of it."""
    if not text.strip():
        return Alignment(NoSpan.MISALIGNED)
    if start is not None and (span := _match_at(passage, text, start)):
        return Alignment(span)
    found = occurrences(passage, text)
    # A "no" elsewhere in the passage is about something else.
    if not found or (start is not None and YES_OR_NO.fullmatch(text)):
        return Alignment(NoSpan.MISALIGNED)
    same_case = [s for s in found if passage[s.start : s.end].split() == text.split()] or found
    if start is None:
        return Alignment(same_case[0], ambiguous=len(found) > 1)
    start += len(text) - len(text.lstrip())
    alternatives = _alternative_offsets(passage, max(start, 0))
    nearest = min(same_case, key=lambda s: (s.start not in alternatives, abs(s.start - start)))
    return Alignment(nearest, moved=True)


def occurrences(passage: str, text: str) -> list[Span]:
    """Every whole-word occurrence of `text`, ignoring white space and case."""
    return list(LooseText(passage).find(text))


def _match_at(passage: str, text: str, start: int) -> Span | None:
    """Matches `text` at `start`, even inside a word, as some official answers start mid-word."""
    stripped = text.strip()
    # The offset may or may not count the white space that the text begins with.
    starts = [at for at in (start + len(text) - len(text.lstrip()), start) if at >= 0]
    for first in starts:
        if passage.startswith(stripped, first):
            return Span(first, first + len(stripped))
    loose = LooseText(passage)
    found = (next(loose.find(text, first, whole_words=False), None) for first in starts)
    return next((span for span in found if span and span.start in starts), None)


def _alternative_offsets(passage: str, start: int) -> set[int]:
    """`start` converted from UTF-16 code units, and from the other newline style (LF or CRLF).

    These errors grow along a passage, until a repeat of the answer can be nearer than the answer.
    """
    units = passage.encode("utf-16-le", "surrogatepass")[: 2 * start]
    if "\r\n" in passage:
        line_ends = passage.replace("\r\n", "\n").count("\n", 0, start)
    else:
        line_ends = -passage.replace("\n", "\r\n").count("\r", 0, start)
    return {len(units.decode("utf-16-le", "replace")), start + line_ends}
