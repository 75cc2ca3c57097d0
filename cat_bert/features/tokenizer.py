"""WordPiece, with each piece's character offsets in the text as it was given."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
import tensorflow_text


class Tokens(NamedTuple):
    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


class Tokenizer:
    def __init__(self, vocabulary: Sequence[str], lower_case: bool) -> None:
        self.cls_id = vocabulary.index("[CLS]")
        self.sep_id = vocabulary.index("[SEP]")
        self.description = {
            "sha256": hashlib.sha256("\n".join(vocabulary).encode()).hexdigest(),
            "size": len(vocabulary),
            "lower_case": lower_case,
        }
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
        """The tokens of each distinct text."""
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
