"""Whole words with their character ids, for BiDAF."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np

from cat_bert.config import WORD_BYTES
from cat_bert.core.tokenizers.base import Tokenizer, Tokens

# Combining accents stay with their letter.
_WORD = re.compile(r"\w[\w\u0300-\u036f]*|\S")
# Normalising takes time quadratic in a run of accents. No word of GloVe's is this long.
_MAX_WORD_LENGTH = 1024


class WholeWords(Tokenizer):
    """A token's row is its word's id, then its first UTF-8 bytes, padded with 0."""

    def __init__(self, vocabulary: Sequence[str], lower_case: bool) -> None:
        super().__init__(vocabulary, lower_case)
        self.description["tokens"] = "words"
        self._ids = {word: id for id, word in enumerate(vocabulary)}
        self.cls, self.sep = self._rows(["[CLS]"]), self._rows(["[SEP]"])

    def _split(self, texts: Sequence[str]) -> Iterator[Tokens]:
        for text in texts:
            found = list(_WORD.finditer(text))
            words = [unicodedata.normalize("NFC", word[0][:_MAX_WORD_LENGTH]) for word in found]
            starts, ends = np.array([word.span() for word in found], int).reshape(-1, 2).T
            yield Tokens(self._rows(words), starts, ends)

    def inputs(self, ids: np.ndarray) -> dict[str, np.ndarray]:
        return {"input_word_ids": ids[:, 0].copy(), "input_character_ids": ids[:, 1:].copy()}

    def _rows(self, words: Sequence[str]) -> np.ndarray:
        known, unknown = self._ids, self._ids["[UNK]"]
        ids = [known.get(word, known.get(word.lower(), unknown)) for word in words]
        word_bytes = np.array([word.encode("utf-8", "replace") for word in words], f"S{WORD_BYTES}")
        characters = word_bytes.view(np.uint8).reshape(-1, WORD_BYTES)
        return np.column_stack([ids, characters]).astype(np.int32)
