"""The tokenizer interface: token ids, each with its character offsets in the original text."""

import abc
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cat_bert.core.storage.bundle import vocabulary_hash

TokenOffsets = tuple[int, int, int]  # An id, a start and an end.


class Tokens(NamedTuple):
    ids: np.ndarray  # One id, or one row of ids, for each token.
    starts: np.ndarray
    ends: np.ndarray


class Tokenizer(abc.ABC):
    """The base class of tokenizers. Instances are thread-safe."""

    # The ids of [CLS] and of [SEP], each as a text of one token.
    cls: np.ndarray
    sep: np.ndarray
    seps_before_passage = 1
    # The id of [UNK]. None for a byte-level tokenizer, which has no unknown token.
    unknown: int | None = None

    def __init__(self, vocabulary: Sequence[str], lower_case: bool) -> None:
        self.description = {
            "sha256": vocabulary_hash(vocabulary),
            "size": len(vocabulary),
            "lower_case": lower_case,
        }

    def tokenize(self, texts: Iterable[str]) -> dict[str, Tokens]:
        """The tokens of each distinct text."""
        visible = {text: rewrite(text, _if_visible) for text in dict.fromkeys(texts)}
        found = self._split([plain for plain, _ in visible.values()])
        tokens = {}
        for text, (ids, starts, ends) in zip(visible, found, strict=True):
            _, origins = visible[text]
            tokens[text] = Tokens(ids, origins[starts], origins[ends - 1] + 1)
        return tokens

    @abc.abstractmethod
    def _split(self, texts: Sequence[str]) -> Iterable[Tokens]:
        """The tokens of each text, in order. A token is at least one character wide."""

    def inputs(self, ids: np.ndarray) -> dict[str, np.ndarray]:
        """A window's ids under the names that the model takes them by."""
        return {"input_word_ids": ids}


def tokens_of(tokens: Iterable[TokenOffsets]) -> Tokens:
    return Tokens(*np.fromiter(tokens, np.dtype((np.int32, 3))).T)


def rewrite(text: str, change: Callable[[str], str]) -> tuple[str, np.ndarray]:
    """Maps each character, and returns the result with each new character's offset in `text`.

    The offsets have one more entry, for the end of the text.
    """
    table = {ord(character): change(character) for character in set(text)}
    origins = np.arange(len(text) + 1, dtype=np.int32)
    if any(len(new) != 1 for new in table.values()):
        origins = origins.repeat([len(table[ord(character)]) for character in text] + [1])
    return text.translate(table), origins


def _if_visible(character: str) -> str:
    # Copied text is full of soft hyphens and zero-width spaces, which would split its words.
    return "" if unicodedata.category(character) == "Cf" else character
