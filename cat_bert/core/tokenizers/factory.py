"""Picks the tokenizer that a model was trained with."""

from collections.abc import Sequence

from cat_bert.config import ModelSpec
from cat_bert.core.tokenizers.base import Tokenizer
from cat_bert.core.tokenizers.byte_pairs import BytePairs
from cat_bert.core.tokenizers.whole_words import WholeWords
from cat_bert.core.tokenizers.word_pieces import WordPieces


def tokenizer_for(
    spec: ModelSpec, vocabulary: Sequence[str], for_records: bool = False
) -> Tokenizer:
    """`for_records` picks tensorflow-text's, which writes TFRecords. Ids and offsets are equal."""
    if spec.tokenizer == "byte_pairs":
        return BytePairs(vocabulary)
    if spec.uses_word_vectors:
        return WholeWords(vocabulary, spec.lower_case)
    if for_records:
        from cat_bert.core.tokenizers.tf_word_pieces import TfWordPieces  # It needs TensorFlow.

        return TfWordPieces(vocabulary, spec.lower_case)
    return WordPieces(vocabulary, spec.lower_case)
