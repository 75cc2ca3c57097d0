"""RoBERTa's byte-pair encoding (Radford et al. 2019), with character offsets."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from tokenizers import models

from cat_bert.core.tokenizers.base import Tokenizer, TokenOffsets, Tokens, tokens_of

# A vocabulary writes each byte as a printable character: itself, or else one from U+0100 on.
_UNPRINTABLE = [*range(33), *range(127, 161), 173]
ALPHABET = [chr(256 + _UNPRINTABLE.index(b) if b in _UNPRINTABLE else b) for b in range(256)]

# The library's pre-tokenizer makes tokens of line ends, doubled spaces and loose accents, so the
# way that a text was saved would change its answers. Here any white space reads as one space. A run
# of over 100 characters is cut, which bounds the work and the memory for a word. Stored models were
# trained on exactly these words.
_WORD = re.compile(
    r"(?<!\s)'(?:s|t|re|ve|m|ll|d)|(?:[^\W\d_][\u0300-\u036f]{0,4}){1,100}|\d{1,100}"
    r"|(?:[^\w\s\x00-\x1f\x7f-\x9f]|_){1,100}"
)


class BytePairs(Tokenizer):
    seps_before_passage = 2

    def __init__(self, vocabulary: Sequence[str]) -> None:
        """`vocabulary` is the tokens, then the merges in order, as space-separated pairs."""
        super().__init__(vocabulary, lower_case=False)
        self.cls, self.sep = (np.array([vocabulary.index(special)]) for special in ("<s>", "</s>"))
        ids = {token: id for id, token in enumerate(vocabulary) if " " not in token}
        pairs = (entry.partition(" ") for entry in vocabulary)
        # An added token may contain a space too, and is not a merge.
        merges = [(a, b) for a, _, b in pairs if a in ids and b in ids and a + b in ids]
        self._model = models.BPE(ids, merges, cache_capacity=0)
        self._cached_merge = functools.lru_cache(2**16)(self._merge)

    def _split(self, texts: Sequence[str]) -> Iterable[Tokens]:
        return (tokens_of(self._encode(text)) for text in texts)

    def _encode(self, text: str) -> Iterator[TokenOffsets]:
        previous = 0
        for found in _WORD.finditer(text):
            start, end = found.span()
            has_space = previous > 0 and any(map(str.isspace, text[previous:start]))
            word = unicodedata.normalize("NFC", found[0])
            for id, first, stop in self._cached_merge(word, has_space):
                # Offsets in a word that was normalised do not fit the original.
                yield (id, start + first, start + stop) if word == found[0] else (id, start, end)
            previous = end

    def _merge(self, word: str, has_space: bool) -> list[TokenOffsets]:
        # A lone surrogate, which JSON allows, becomes "?".
        utf8 = [(at, byte) for at, c in enumerate(word) for byte in c.encode("utf-8", "replace")]
        utf8 = [(0, ord(" "))] * has_space + utf8
        tokens = self._model.tokenize("".join(ALPHABET[byte] for _, byte in utf8))
        bounds = itertools.accumulate((len(token.value) for token in tokens), initial=0)
        return [
            (token.id, utf8[first][0], utf8[stop - 1][0] + 1)
            for token, (first, stop) in zip(tokens, itertools.pairwise(bounds), strict=True)
        ]


def readable(token: str) -> str:
    """Decodes one token for display. An incomplete UTF-8 sequence shows as U+FFFD."""
    return bytes(map(ALPHABET.index, token)).decode("utf-8", "replace")
