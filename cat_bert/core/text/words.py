"""Where a passage's words begin and end, in any script."""

import bisect
import re
import unicodedata

from cat_bert.core.dialogue import Span

# Matches a word in a string of character classes: l is a letter or digit, m a combining mark, i an
# invisible character such as a soft hyphen, and o anything else but white space. An o is a word by
# itself, with its combining marks. An i can be inside a word, but never at either end.
_WORD = re.compile(r"[lm](?:[lmi]*[lm])?|o(?:[mi]*m)?")

# Scripts that put no spaces between words, by how their letters' Unicode names begin. Chinese and
# most of Japanese are detected by their East Asian width instead.
_UNSPACED = (
    *("THAI ", "LAO ", "KHMER ", "MYANMAR ", "TIBETAN ", "TAI ", "NEW TAI ", "JAVANESE "),
    *("BALINESE ", "HALFWIDTH KATAKANA"),
)


class Words:
    """A passage's words. Subword tokens can end inside a word, and an answer should not."""

    def __init__(self, passage: str) -> None:
        kinds = passage.translate(
            {ord(character): character_class(character) for character in set(passage)}
        )
        spans = [word.span() for word in _WORD.finditer(kinds)]
        self._starts, self._ends = [start for start, _ in spans], [end for _, end in spans]

    def widen(self, span: Span) -> Span | None:
        """From the first word that `span` touches to the last. None if it touches none."""
        first = bisect.bisect_right(self._ends, span.start)
        last = bisect.bisect_left(self._starts, span.end) - 1
        return Span(self._starts[first], self._ends[last]) if first <= last else None


def character_class(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf":
        return "i"
    if category.startswith("M"):
        return "m"
    if character.isalnum() and not _is_unspaced(character):
        return "l"
    return " " if character.isspace() else "o"


def _is_unspaced(character: str) -> bool:
    """Whether the character's script puts no spaces between words."""
    if unicodedata.east_asian_width(character) == "W":
        return True
    return character.isalpha() and unicodedata.name(character, "").startswith(_UNSPACED)
