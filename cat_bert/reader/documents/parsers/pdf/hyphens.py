"""Tells a hyphen that only broke a word at a line's end from one that belongs to the word."""

import re
from collections.abc import Iterable

from cat_bert.core.text.dictionary import dictionary
from cat_bert.reader.documents.drafts import PAGE_BREAK

LINE_END_HYPHEN = "\ufffe"  # A Unicode noncharacter, so no text has it.

_BROKEN = re.compile(rf"(?<![^\W_])([^\W_]+){LINE_END_HYPHEN}({PAGE_BREAK}*)(?=([^\W_]+)(-?))")
_WORD = re.compile(rf"(?<![\w{LINE_END_HYPHEN}])[^\W_]++(?:-[^\W_]++)*+(?!{LINE_END_HYPHEN})")
# The dictionary has these as words, but they are far more often affixes than parts of compounds.
_SUFFIXES = {"ing", "ed", "er", "es", "able", "less", "ness", "ship", "wise", "ally", "ions", "ism"}
_PREFIXES = {"con", "pro", "pre", "re", "de", "dis", "in", "un", "sub", "mis", "inter", "trans"}


class Hyphens:
    """Decides by how the document spells the word elsewhere, or else by an English dictionary."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._spellings: set[str] = set()
        for word in {word for text in texts for word in _WORD.findall(text.lower())}:
            parts = word.split("-")
            self._spellings.update(parts, map("-".join, zip(parts, parts[1:], strict=False)))

    def resolve(self, text: str) -> str:
        if LINE_END_HYPHEN not in text:
            return text
        resolved = _BROKEN.sub(lambda at: at[1] + "-" * self._is_real(at[1], at[3]) + at[2], text)
        return resolved.replace(LINE_END_HYPHEN, "-")

    def _is_real(self, first: str, second: str) -> bool:
        is_one_case = second[0].islower() or (first + second).isupper()
        first, second = first.lower(), second.lower()
        if (
            not (first[-1].isalpha() and second[0].isalpha())
            or f"{first}-{second}" in self._spellings
        ):
            return True
        if first + second in self._spellings:
            return False
        if not is_one_case or len(first) == 1:
            return True
        if first + second in dictionary() or first in _PREFIXES or second in _SUFFIXES:
            return False
        return first in dictionary() and second in dictionary()
