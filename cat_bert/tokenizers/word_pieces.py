"""BERT's wordpieces."""

from collections.abc import Iterable, Sequence

import numpy as np
import tensorflow as tf
import tensorflow_text

from cat_bert.tokenizers.base import Tokenizer, Tokens


class WordPieces(Tokenizer):
    def __init__(self, vocabulary: Sequence[str], lower_case: bool) -> None:
        super().__init__(vocabulary, lower_case)
        self.cls, self.sep = (np.array([vocabulary.index(mark)]) for mark in ("[CLS]", "[SEP]"))
        self.unknown = vocabulary.index("[UNK]")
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
