"""Wordpieces or words, each with its character offsets in the text as it was given."""

import abc
import hashlib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
import tensorflow_text

from cat_bert.config import WORD_BYTES, ModelSpec
from cat_bert.tokenizers.byte_pairs import BytePairEncoder

# Combining accents stay with their letter.
_WORD = re.compile(r"\w[\w\u0300-\u036f]*|\S")


class Tokens(NamedTuple):
    ids: np.ndarray  # One id, or one row of ids, for each token.
    starts: np.ndarray
    ends: np.ndarray


class Tokenizer(abc.ABC):
    # The ids of [CLS] and of [SEP], each as a text of one token.
    cls: np.ndarray
    sep: np.ndarray
    seps_before_passage = 1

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


def tokenizer_for(spec: ModelSpec, vocabulary: Sequence[str]) -> Tokenizer:
    if spec.byte_pairs:
        return BytePairs(vocabulary)
    kind = Words if spec.architecture == "bidaf" else WordPieces
    return kind(vocabulary, spec.lower_case)


class WordPieces(Tokenizer):
    def __init__(self, vocabulary: Sequence[str], lower_case: bool) -> None:
        super().__init__(vocabulary, lower_case)
        self.cls, self.sep = (np.array([vocabulary.index(mark)]) for mark in ("[CLS]", "[SEP]"))
        # The two halves of FastBertTokenizer, whose ragged gather takes a second to build.
        normalizer = tensorflow_text.FastBertNormalizer(lower_case_nfd_strip_accents=lower_case)
        wordpiece = tensorflow_text.FastWordpieceTokenizer(
            list(vocabulary), token_out_type=tf.int32
        )

        @tf.function(autograph=False)
        def split(texts: tf.Tensor) -> tuple[tf.Tensor, ...]:
            normalised, origins = normalizer.normalize_with_offsets(texts)
            ids, starts, ends = wordpiece.tokenize_with_offsets(normalised)
            return (
                ids.values,
                starts.values,
                ends.values,
                ids.row_splits,
                origins.values,
                origins.row_splits,
            )

        self._split = split.get_concrete_function(tf.TensorSpec([None], tf.string))

    def tokenize(self, texts: Iterable[str]) -> dict[str, Tokens]:
        distinct = list(dict.fromkeys(texts))
        # A lone surrogate, which JSON allows, becomes "?" and so stays one character.
        encoded = [text.encode("utf-8", "replace") for text in distinct]
        results = self._split(tf.constant(encoded, tf.string))
        ids, starts, ends, rows, origins, origin_rows = (result.numpy() for result in results)
        # From bytes of the normalised texts back to bytes of the originals.
        shift = np.repeat(origin_rows[:-1], np.diff(rows))
        starts, ends = origins[starts + shift], origins[ends + shift]
        tokens = {}
        for text, data, first, last in zip(distinct, encoded, rows[:-1], rows[1:], strict=True):
            start, end = starts[first:last], ends[first:last]
            if len(data) != len(text):
                leading_bytes = np.flatnonzero(np.frombuffer(data, np.uint8) & 0xC0 != 0x80)
                start, end = np.searchsorted(leading_bytes, [start, end])
            # "½" splits into three pieces, two of them with no width of their own.
            tokens[text] = Tokens(ids[first:last], start, np.maximum(end, start + 1))
        return tokens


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


class Words(Tokenizer):
    """For BiDAF. A token's row is its word's id, then its first UTF-8 bytes, padded with 0."""

    def __init__(self, vocabulary: Sequence[str], lower_case: bool) -> None:
        super().__init__(vocabulary, lower_case)
        self.description["tokens"] = "words"
        self._ids = {word: id for id, word in enumerate(vocabulary)}
        self.cls, self.sep = self._rows(["[CLS]"]), self._rows(["[SEP]"])

    def tokenize(self, texts: Iterable[str]) -> dict[str, Tokens]:
        tokens = {}
        for text in dict.fromkeys(texts):
            found = list(_WORD.finditer(text))
            words = [unicodedata.normalize("NFC", word[0]) for word in found]
            starts, ends = np.array([word.span() for word in found], int).reshape(-1, 2).T
            tokens[text] = Tokens(self._rows(words), starts, ends)
        return tokens

    def inputs(self, ids: np.ndarray) -> dict[str, np.ndarray]:
        return {"input_word_ids": ids[:, 0].copy(), "input_character_ids": ids[:, 1:].copy()}

    def _rows(self, words: Sequence[str]) -> np.ndarray:
        known, unknown = self._ids, self._ids["[UNK]"]
        ids = [known.get(word, known.get(word.lower(), unknown)) for word in words]
        spelt = np.array([word.encode("utf-8", "replace") for word in words], f"S{WORD_BYTES}")
        return np.column_stack([ids, spelt.view(np.uint8).reshape(-1, WORD_BYTES)]).astype(np.int32)
