"""Finds a phrase in a text as whole words, whatever its case, spacing and typography.

Both are normalised by `fold`, so "Can’t — ﬁne" matches "can't - fine". A match is given in the
offsets of the original text.
"""

import bisect
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cat_bert.core.dialogue import Span
from cat_bert.core.text.words import character_class

# Soft hyphens, zero-width spaces and word joiners: copied with a text, but never typed.
_INVISIBLE = "\xad\u200b\u2060\ufeff"
_DASHES = "‐‑‒–—−-"
_QUOTATION_MARKS = re.compile('["`´‘’‚“”„«»]')
_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"  # Thai, Lao, Japanese and Chinese.
SPACED_WORD = re.compile(rf"[^\W{_UNSPACED}]+")  # One that no line break can split.
# Runs that fold to one character or to none. A script without spaces wraps its lines anywhere.
_RUN = re.compile(
    rf"(?P<wrap>(?<=[{_UNSPACED}])\s[\s{_INVISIBLE}]*)"
    rf"|(?P<gap>[\s{_INVISIBLE}]{{2,}}|[^\S ]|[{_INVISIBLE}])"
    rf"|(?P<dash>[{_DASHES}]{{2,}}|[{_DASHES[:-1]}])"
)
# Places inside 2.5, 5,000, 5:30, -20, can't and shared_buffers.
_INSIDE_A_TOKEN = re.compile(
    r"(?<=\d)[.,:]\d|(?<=\d[.,:])\d|(?<=[^\w-][-−])\d|(?<=\w)['’]t\b|(?<=\w)_\w|(?<=\w_)\w"
)
_INSIDE_A_KOREAN_WORD = re.compile("(?<=[가-힣])[가-힣]")


def fold(text: str) -> str:
    """In lower case, with single spaces, and with - for any dash and ' for any quotation mark."""
    return _QUOTATION_MARKS.sub("'", fold_letters(_RUN.sub(_folded_run, text)))


def fold_letters(text: str) -> str:
    """The part of `fold` that changes words. It is far quicker, so it serves as a prefilter.

    Case folding also splits ligatures. NFKD would go too far, and turn 10² into 102.
    """
    for character in _INVISIBLE:
        text = text.replace(character, "")
    return unicodedata.normalize("NFD", text.casefold())


def _folded_run(run: re.Match[str]) -> str:
    if run["dash"]:
        return "-"
    return " " if run["gap"] and run["gap"].strip(_INVISIBLE) else ""


class LooseText:
    """A text that is folded once, to look for any number of phrases in."""

    def __init__(self, text: str) -> None:
        self.text, self._folded = text, fold(text)

    def find(
        self, phrase: str, start: int = 0, end: int | None = None, *, whole_words: bool = True
    ) -> Iterator[Span]:
        """Each place between `start` and `end` where the phrase stands, without overlaps."""
        wanted = fold(phrase).strip()
        if not wanted or (not start and wanted not in self._folded):
            return
        offsets = self._folded_offsets
        last = len(self.text)
        at, stop = offsets[min(start, last)], offsets[last if end is None else min(end, last)]
        while (at := self._folded.find(wanted, at, stop)) >= 0:
            span = self._unfolded(at, at + len(wanted))
            if span and (not whole_words or is_whole_words(self.text, span)):
                yield span
                at += len(wanted)
            else:
                at += 1  # A whole match may overlap this one.

    def _unfolded(self, start: int, end: int) -> Span | None:
        """None if it cuts a character, as "cafe" does the é of "café"."""
        offsets = self._folded_offsets
        span = Span(bisect.bisect_right(offsets, start) - 1, bisect.bisect_left(offsets, end))
        return span if (offsets[span.start], offsets[span.end]) == (start, end) else None

    @cached_property
    def _folded_offsets(self) -> np.ndarray:
        """For each offset in the text, the same place in the folded text: [characters + 1]."""
        lengths = np.ones(len(self.text) + 1, np.int32)  # Of the character before each offset.
        resized = {c: n for c in set(self.text) if (n := len(fold_letters(c))) != 1}
        for found in re.finditer(f"[{''.join(resized)}]", self.text) if resized else ():
            lengths[found.end()] = resized[found[0]]
        for run in _RUN.finditer(self.text):
            lengths[run.start() + 1 : run.end() + 1] = 0
            lengths[run.start() + 1] = len(_folded_run(run))
        lengths[0] = 0
        return lengths.cumsum(out=lengths)


def is_whole_words(text: str, span: Span) -> bool:
    """Whether it cuts no word or number: "25 days" does not stand in "125 days"."""
    # A Korean noun runs on into its particle, so only the start of a Korean word is checked.
    if _INSIDE_A_KOREAN_WORD.match(text, span.start):
        return False
    return not any(is_inside_a_word(text, edge) for edge in span)


def is_inside_a_word(text: str, offset: int) -> bool:
    if _INSIDE_A_TOKEN.match(text, offset):
        return True
    before = text[max(offset - 4, 0) : offset].rstrip(_INVISIBLE)[-1:]
    after = text[offset : offset + 4].lstrip(_INVISIBLE)[:1]
    return all(character and character_class(character) in "lm" for character in (before, after))
