"""Finds an answer's text in its passage, with or without an offset to go by."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from cat_bert.core.dialogue import Label, NoSpan, Span

YES_OR_NO = re.compile(r"\s*(yes|no)\W*", re.IGNORECASE)
# Editors turn one into the other as people type.
_LOOKALIKES = {mark: f"[{marks}]" for marks in ("'‘’", '"“”') for mark in marks}
# Soft hyphens, zero-width spaces and word joiners: copied with a passage, but never typed.
_INVISIBLE = "\u00ad\u200b\u2060\ufeff"
# Just before or just after the mark in 2.5, 5,000 or 5:30.
_INSIDE_NUMBER = re.compile(r"(?<=\d)[.,:]\d|(?<=\d[.,:])\d")
_UNSPACED_SCRIPTS = ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "HALFWIDTH")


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
    return list(_whole_matches(passage, _loose_pattern(passage, text))) if text.strip() else []


def _at(passage: str, text: str, start: int) -> Span | None:
    """An offset that fits is trusted even inside a word, as the official files have some there."""
    core = text.strip()
    # The offset may or may not count the white space that the text begins with.
    firsts = [at for at in (start + len(text) - len(text.lstrip()), start) if at >= 0]
    for first in firsts:
        if passage.startswith(core, first):
            return Span(first, first + len(core))
    for first in firsts:
        if found := _loose_pattern(passage, text).match(passage, min(first, len(passage))):
            return Span(*found.span())
    return None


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


def _loose_pattern(passage: str, text: str) -> re.Pattern[str]:
    hidden = "".join(mark for mark in _INVISIBLE if mark in passage)
    between_letters = f"[{hidden}]*" if hidden else ""
    text = re.sub(f"[{_INVISIBLE}]", "", text).strip() or text

    def spelt(form: str) -> str:
        return rf"[\s{hidden}]+".join(
            between_letters.join(_LOOKALIKES.get(c) or re.escape(c) for c in word)
            for word in form.split()
        )

    # An accent may be one character in the answer and two in the passage, or the reverse.
    forms = [text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)]
    return re.compile("|".join(map(spelt, dict.fromkeys(forms))), re.IGNORECASE)


def _whole_matches(passage: str, pattern: re.Pattern[str]) -> Iterator[Span]:
    at = 0
    while found := pattern.search(passage, at):
        if any(_inside_word(passage, edge) for edge in found.span()):
            at = found.start() + 1  # A whole match may overlap this one.
        else:
            at = found.end()
            yield Span(*found.span())


def _inside_word(passage: str, at: int) -> bool:
    if _INSIDE_NUMBER.match(passage, at):
        return True
    before = passage[max(at - 4, 0) : at].rstrip(_INVISIBLE)[-1:]
    after = passage[at : at + 4].lstrip(_INVISIBLE)[:1]
    return _joins(before) and _joins(after)


def _joins(character: str) -> bool:
    """Whether it is a letter, digit or accent of a script that puts spaces around its words."""
    return (
        bool(character)
        and unicodedata.category(character)[0] in "LNM"
        # Wide characters are Chinese, Japanese, and Korean, whose nouns run into their particles.
        and unicodedata.east_asian_width(character) != "W"
        and not unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)
    )
