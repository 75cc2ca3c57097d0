"""RoBERTa's byte-pair encoding (Radford et al. 2019), with character offsets."""

import functools
import itertools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from cat_bert.tokenizers.base import Tokenizer, Tokens

# A vocabulary writes each byte as a printable character: itself, or else one from U+0100 on.
_UNPRINTABLE = [*range(33), *range(127, 161), 173]
ALPHABET = [chr(256 + _UNPRINTABLE.index(b) if b in _UNPRINTABLE else b) for b in range(256)]

_INVISIBLE = r"\x00-\x1f\x7f-\x9f\xad\u200b-\u200f\ufeff"
# Merging takes time quadratic in a word's length, so a run of over 100 characters is cut.
_WORD = re.compile(
    r"(?<!\s)'(?:s|t|re|ve|m|ll|d)|(?:[^\W\d_][\u0300-\u036f]{0,4}){1,100}|\d{1,100}"
    rf"|(?:[^\w\s{_INVISIBLE}]|_){{1,100}}"
)


class BytePairEncoder:
    """Any run of white space reads as one space, so a text's layout does not change its pieces."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        """`vocabulary` is the pieces, then the merges in order: two pieces with a space between."""
        self._ids = {piece: id for id, piece in enumerate(vocabulary)}
        self._pieces = functools.lru_cache(2**16)(self._merge)

    def encode(self, text: str) -> Iterator[tuple[int, int, int]]:
        """Each piece's id, start and end."""
        previous = 0
        for found in _WORD.finditer(text):
            start, end = found.span()
            spaced = previous > 0 and any(map(str.isspace, text[previous:start]))
            word = unicodedata.normalize("NFC", found[0])
            for id, first, stop in self._pieces(word, spaced):
                # Offsets in a word that was normalised do not fit the original.
                yield (id, start + first, start + stop) if word == found[0] else (id, start, end)
            previous = end

    def _merge(self, word: str, spaced: bool) -> list[tuple[int, int, int]]:
        # A lone surrogate, which JSON allows, becomes "?".
        spelt = [(at, byte) for at, c in enumerate(word) for byte in c.encode("utf-8", "replace")]
        spelt = [(0, ord(" "))] * spaced + spelt
        pieces = [ALPHABET[byte] for _, byte in spelt]
        while ranks := [self._ids.get(f"{a} {b}", math.inf) for a, b in itertools.pairwise(pieces)]:
            if min(ranks) == math.inf:
                break
            at = ranks.index(min(ranks))
            pieces[at : at + 2] = [pieces[at] + pieces[at + 1]]
        stops = itertools.accumulate(map(len, pieces))
        return [
            (self._ids[piece], spelt[stop - len(piece)][0], spelt[stop - 1][0] + 1)
            for piece, stop in zip(pieces, stops, strict=True)
        ]


class BytePairs(Tokenizer):
    """For RoBERTa."""

    seps_before_passage = 2

    def __init__(self, vocabulary: Sequence[str]) -> None:
        super().__init__(vocabulary, lower_case=False)
        self.cls, self.sep = (np.array([vocabulary.index(mark)]) for mark in ("<s>", "</s>"))
        self._encoder = BytePairEncoder(vocabulary)

    def tokenize(self, texts: Iterable[str]) -> dict[str, Tokens]:
        return {
            text: Tokens(*np.array(list(self._encoder.encode(text)), np.int32).reshape(-1, 3).T)
            for text in dict.fromkeys(texts)
        }


def readable(piece: str) -> str:
    """A piece as text. Part of a character shows as U+FFFD."""
    return bytes(map(ALPHABET.index, piece)).decode("utf-8", "replace")
