"""What every tokenizer gives: ids, each with its offsets in the text as it was given."""

import abc
import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np


class Tokens(NamedTuple):
    ids: np.ndarray  # One id, or one row of ids, for each token.
    starts: np.ndarray
    ends: np.ndarray


class Tokenizer(abc.ABC):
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

    @abc.abstractmethod
    def tokenize(self, texts: Iterable[str]) -> dict[str, Tokens]:
        """The tokens of each distinct text."""

    def inputs(self, ids: np.ndarray) -> dict[str, np.ndarray]:
        """A window's ids under the names that the model takes them by."""
        return {"input_word_ids": ids}
