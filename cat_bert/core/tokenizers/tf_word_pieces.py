"""BERT's wordpieces from tensorflow-text, which writes the TFRecords."""

from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf
import tensorflow_text

from cat_bert.core.tokenizers.base import Tokens
from cat_bert.core.tokenizers.word_pieces import MAX_WORD_BYTES, WordPieces


class TfWordPieces(WordPieces):
    def _prepare(self, ids: dict[str, int], lower_case: bool) -> None:
        # A token that the vocabulary lists twice leaves a gap in the ids.
        by_id = {id: token for token, id in ids.items()}
        tokens = [by_id.get(id, f"[gap{id}]") for id in range(max(by_id) + 1)]
        # The two halves of FastBertTokenizer, whose ragged gather takes a second to build.
        normalizer = tensorflow_text.FastBertNormalizer(lower_case_nfd_strip_accents=lower_case)
        wordpiece = tensorflow_text.FastWordpieceTokenizer(
            tokens, max_bytes_per_word=MAX_WORD_BYTES, token_out_type=tf.int32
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

        self.graph = split.get_concrete_function(tf.TensorSpec([None], tf.string))

    def _split(self, texts: Sequence[str]) -> Iterator[Tokens]:
        # A lone surrogate, which JSON allows, becomes "?" and so stays one character.
        encoded = [text.encode("utf-8", "replace") for text in texts]
        results = self.graph(tf.constant(encoded, tf.string))
        ids, starts, ends, rows, origins, origin_rows = (result.numpy() for result in results)
        # From bytes of the normalised texts back to bytes of the originals.
        shift = np.repeat(origin_rows[:-1], np.diff(rows))
        starts, ends = origins[starts + shift], origins[ends + shift]
        for text, data, first, last in zip(texts, encoded, rows[:-1], rows[1:], strict=True):
            start, end = starts[first:last], ends[first:last]
            if len(data) != len(text):
                leading_bytes = np.flatnonzero(np.frombuffer(data, np.uint8) & 0xC0 != 0x80)
                start, end = np.searchsorted(leading_bytes, [start, end])
            # "½" splits into three tokens, two of them with no width of their own.
            yield Tokens(ids[first:last], start, np.maximum(end, start + 1))
