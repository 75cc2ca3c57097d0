"""Finds an answer's text in its passage, with or without an offset to go by."""

import re
from typing import NamedTuple

from cat_bert.core.dialogue import Label, NoSpan, Span
from cat_bert.core.text.matching import LooseText

YES_OR_NO = re.compile(r"\s*(yes|no)\W*", re.IGNORECASE)


class Found(NamedTuple):
    label: Label
    moved: bool = False
    ambiguous: bool = False


def locate(passage: str, text: str, start: int | None) -> Found:
    """Where `text` stands: at `start` if it is there, or else as whole words nearest to it."""
    if not text.strip():
        return Found(NoSpan.MISALIGNED)
    if start is not None and (span := _at(passage, text, start)):
        return Found(span)
    found = places(passage, text)
    # A "no" elsewhere in the passage is about something else.
    if not found or (start is not None and YES_OR_NO.fullmatch(text)):
        return Found(NoSpan.MISALIGNED)
    same_case = [s for s in found if passage[s.start : s.end].split() == text.split()] or found
    if start is None:
        return Found(same_case[0], ambiguous=len(found) > 1)
    start += len(text) - len(text.lstrip())
    recounted = _recounted(passage, max(start, 0))
    nearest = min(same_case, key=lambda s: (s.start not in recounted, abs(s.start - start)))
    return Found(nearest, moved=True)


def places(passage: str, text: str) -> list[Span]:
    """Every place where `text` stands as whole words, whatever its spacing and case."""
    return list(LooseText(passage).find(text))


def _at(passage: str, text: str, start: int) -> Span | None:
    """An offset that fits is trusted even inside a word, as the official files have some there."""
    core = text.strip()
    # The offset may or may not count the white space that the text begins with.
    firsts = [at for at in (start + len(text) - len(text.lstrip()), start) if at >= 0]
    for first in firsts:
        if passage.startswith(core, first):
            return Span(first, first + len(core))
    loose = LooseText(passage)
    found = (next(loose.find(text, first, whole_words=False), None) for first in firsts)
    return next((span for span in found if span and span.start in firsts), None)


def _recounted(passage: str, start: int) -> set[int]:
    """What `start` means if it counts UTF-16 units, or line ends of the other kind.

    These errors grow along a passage, until a repeat of the answer can be nearer than the answer.
    """
    units = passage.encode("utf-16-le", "surrogatepass")[: 2 * start]
    if "\r\n" in passage:
        line_ends = passage.replace("\r\n", "\n").count("\n", 0, start)
    else:
        line_ends = -passage.replace("\n", "\r\n").count("\r", 0, start)
    return {len(units.decode("utf-16-le", "replace")), start + line_ends}
