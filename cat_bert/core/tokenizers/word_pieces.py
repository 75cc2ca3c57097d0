"""BERT's wordpieces without TensorFlow, with tensorflow-text's ids and offsets.

The `tokenizers` library's BERT normaliser and pre-tokenizer differ from tensorflow-text's on
ligatures, "½", control characters and newer punctuation, so it is given one word at a time.
"""

import functools
import itertools
import re
import string
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
from tokenizers import models

from cat_bert.core.tokenizers.base import Tokenizer, TokenOffsets, Tokens, rewrite, tokens_of

# A longer word is [UNK].
MAX_WORD_BYTES = 100

_CHINESE = re.compile(
    r"[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
    r"\U00020000-\U0002a6df\U0002a700-\U0002ceaf\U0002f800-\U0002fa1f]"
)
# Unicode's case folding drops these fillers, which `unicodedata` has no property for.
_IGNORABLE = re.compile(r"[\u115f\u1160\u2065\u3164\uffa0\ufff0-\ufff8\U000e0000-\U000e0fff]")
_WORD = re.compile(r"w+|p")  # Matches in a string of `_character_class` values.


class WordPieces(Tokenizer):
    def __init__(self, vocabulary: Sequence[str], lower_case: bool) -> None:
        super().__init__(vocabulary, lower_case)
        self.cls, self.sep = (np.array([vocabulary.index(token)]) for token in ("[CLS]", "[SEP]"))
        ids = {token: id for id, token in enumerate(vocabulary)}
        self.unknown: int = ids["[UNK]"]
        self._prepare(ids, lower_case)

    def _prepare(self, ids: dict[str, int], lower_case: bool) -> None:
        self._normalise = _folded if lower_case else _cleaned
        self._model = models.WordPiece(ids, unk_token="[UNK]")
        self._cached_match = functools.lru_cache(2**16)(self._match)

    def _split(self, texts: Sequence[str]) -> Iterator[Tokens]:
        for text in texts:
            normal, origins = rewrite(text, self._normalise)
            ids, starts, ends = tokens_of(self._encode(normal))
            # "½" splits into three tokens, two of them with no width of their own.
            yield Tokens(ids, origins[starts], np.maximum(origins[ends], origins[starts] + 1))

    def _encode(self, text: str) -> Iterator[TokenOffsets]:
        classes, _ = rewrite(text, _character_class)
        for found in _WORD.finditer(classes):
            start, end = found.span()
            word = text[start:end]
            if len(word.encode()) > MAX_WORD_BYTES:
                yield self.unknown, start, end
                continue
            for id, first, stop in self._cached_match(word):
                yield id, start + first, start + stop

    def _match(self, word: str) -> list[TokenOffsets]:
        tokens = self._model.tokenize(word)
        # The library's offsets count bytes.
        sizes = itertools.accumulate((len(character.encode()) for character in word), initial=0)
        at = {size: index for index, size in enumerate(sizes)}
        return [(token.id, at[token.offsets[0]], at[token.offsets[1]]) for token in tokens]


def _cleaned(character: str) -> str:
    # JSON allows a lone surrogate (Cs), which UTF-8 cannot hold.
    return {"Cc": " ", "Cs": "?"}.get(unicodedata.category(character), character)


@functools.lru_cache(2**16)
def _folded(character: str) -> str:
    """Unicode's NFKC case folding, less the accents."""
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", character).casefold())
    kept = (c for c in _IGNORABLE.sub("", folded) if unicodedata.category(c) != "Mn")
    return "".join(map(_cleaned, kept))


@functools.lru_cache(2**16)
def _character_class(character: str) -> str:
    """A space, "p" for what is a word on its own, as punctuation is, or "w" for part of a word."""
    if character.isspace():
        return " "
    is_punctuation = character in string.punctuation or unicodedata.category(character)[0] == "P"
    return "p" if is_punctuation or _CHINESE.match(character) else "w"
