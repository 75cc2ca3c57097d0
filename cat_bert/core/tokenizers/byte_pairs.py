"""RoBERTa's byte-pair encoding (Radford et al. 2019), with character offsets."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from tokenizers import models

from cat_bert.core.tokenizers.base import Piece, Tokenizer, Tokens, tokens_of

# A vocabulary writes each byte as a printable character: itself, or else one from U+0100 on.
_UNPRINTABLE = [*range(33), *range(127, 161), 173]
ALPHABET = [chr(256 + _UNPRINTABLE.index(b) if b in _UNPRINTABLE else b) for b in range(256)]

# The library's own splitting makes pieces of line ends, doubled spaces and loose accents, so the
# way that a text was saved would change its answers. Here any white space reads as one space.
# A run of over 100 characters is cut, which bounds the work and the memory for a word.
# Stored models were trained on exactly these words.
_WORD = re.compile(
    r"(?<!\s)'(?:s|t|re|ve|m|ll|d)|(?:[^\W\d_][\u0300-\u036f]{0,4}){1,100}|\d{1,100}"
    r"|(?:[^\w\s\x00-\x1f\x7f-\x9f]|_){1,100}"
)


class BytePairs(Tokenizer):
    seps_before_passage = 2

    def __init__(self, vocabulary: Sequence[str]) -> None:
        """`vocabulary` is the pieces, then the merges in order: two pieces with a space between."""
        super().__init__(vocabulary, lower_case=False)
        self.cls, self.sep = (np.array([vocabulary.index(mark)]) for mark in ("<s>", "</s>"))
        ids = {piece: id for id, piece in enumerate(vocabulary) if " " not in piece}
        pairs = (entry.partition(" ") for entry in vocabulary)
        # A piece that was added to the model may hold a space too, and is no merge.
        merges = [(a, b) for a, _, b in pairs if a in ids and b in ids and a + b in ids]
        self._model = models.BPE(ids, merges, cache_capacity=0)
        self._pieces = functools.lru_cache(2**16)(self._merge)

    def _split(self, texts: Sequence[str]) -> Iterable[Tokens]:
        return (tokens_of(self._encode(text)) for text in texts)

    def _encode(self, text: str) -> Iterator[Piece]:
        previous = 0
        for found in _WORD.finditer(text):
            start, end = found.span()
            spaced = previous > 0 and any(map(str.isspace, text[previous:start]))
            word = unicodedata.normalize("NFC", found[0])
            for id, first, stop in self._pieces(word, spaced):
                # Offsets in a word that was normalised do not fit the original.
                yield (id, start + first, start + stop) if word == found[0] else (id, start, end)
            previous = end

    def _merge(self, word: str, spaced: bool) -> list[Piece]:
        # A lone surrogate, which JSON allows, becomes "?".
        spelt = [(at, byte) for at, c in enumerate(word) for byte in c.encode("utf-8", "replace")]
        spelt = [(0, ord(" "))] * spaced + spelt
        pieces = self._model.tokenize("".join(ALPHABET[byte] for _, byte in spelt))
        bounds = itertools.accumulate((len(piece.value) for piece in pieces), initial=0)
        return [
            (piece.id, spelt[first][0], spelt[stop - 1][0] + 1)
            for piece, (first, stop) in zip(pieces, itertools.pairwise(bounds), strict=True)
        ]


def readable(piece: str) -> str:
    """A piece as text. Part of a character shows as U+FFFD."""
    return bytes(map(ALPHABET.index, piece)).decode("utf-8", "replace")
