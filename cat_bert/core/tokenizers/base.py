"""What every tokenizer gives: ids, each with its offsets in the text as it was given."""

import abc
import hashlib
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

Piece = tuple[int, int, int]  # An id, a start and an end.


class Tokens(NamedTuple):
    ids: np.ndarray  # One id, or one row of ids, for each token.
    starts: np.ndarray
    ends: np.ndarray


class Tokenizer(abc.ABC):
    """One may be shared between threads."""

    # The ids of [CLS] and of [SEP], each as a text of one token.
    cls: np.ndarray
    sep: np.ndarray
    seps_before_passage = 1
    # The id of text that the vocabulary cannot spell. None where every text can be spelt.
    unknown: int | None = None

    def __init__(self, vocabulary: Sequence[str], lower_case: bool) -> None:
        self.description = {
            "sha256": hashlib.sha256("\n".join(vocabulary).encode()).hexdigest(),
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


def tokens_of(pieces: Iterable[Piece]) -> Tokens:
    return Tokens(*np.fromiter(pieces, np.dtype((np.int32, 3))).T)


def rewrite(text: str, change: Callable[[str], str]) -> tuple[str, np.ndarray]:
    """Changes each character, and gives the offset in `text` of each new one and of the end."""
    table = {ord(character): change(character) for character in set(text)}
    origins = np.arange(len(text) + 1, dtype=np.int32)
    if any(len(new) != 1 for new in table.values()):
        origins = origins.repeat([len(table[ord(character)]) for character in text] + [1])
    return text.translate(table), origins


def _if_visible(character: str) -> str:
    # Copied text is full of soft hyphens and zero-width spaces, which would split its words.
    return "" if unicodedata.category(character) == "Cf" else character
