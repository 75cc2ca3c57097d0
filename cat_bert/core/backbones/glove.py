"""The word vectors that BiDAF starts from: a GloVe text file, or a BERT's embedding table."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cat_bert.config import EncoderConfig, ModelSpec
from cat_bert.core import files
from cat_bert.core.modeling.encoder import WORD_EMBEDDING
from cat_bert.core.storage.bundle import Bundle
from cat_bert.errors import InputError

# All of glove.6B. Larger files list their commonest words first.
MAX_WORDS = 400_000
_MAX_LINES = 3 * MAX_WORDS
_SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]")
_LSTM_SIZE = 100
_MAX_SEQ_LENGTH = 4096
# About GloVe's standard deviation. BERT's is ten times smaller, since a LayerNorm follows it.
_STDDEV = 0.4

logger = logging.getLogger(__name__)


def from_bert(bert: Bundle) -> Bundle:
    table = bert.weights[WORD_EMBEDDING]
    centred = table - table.mean(axis=0)
    return _bundle(bert.vocabulary, centred * (_STDDEV / centred.std()))


def read_glove(path: Path) -> Bundle:
    vectors: dict[str, np.ndarray] = {}
    for word, vector in _entries(path):
        if len(vectors) == MAX_WORDS:
            logger.warning("%s: using its first %d words", path, MAX_WORDS)
            break
        vectors.setdefault(word, vector)
    if not vectors:
        raise InputError(f"{path}: holds no word vectors")
    zeros = np.zeros_like(next(iter(vectors.values())))
    vectors = dict.fromkeys(_SPECIAL_TOKENS, zeros) | vectors
    return _bundle(list(vectors), np.stack(list(vectors.values())))


def _entries(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    size = 0
    for number, line in enumerate(files.read_lines(path), start=1):
        if number > _MAX_LINES:
            raise InputError(f"{path}: most of its first {_MAX_LINES:,} lines hold no new word")
        fields = line.rstrip(" \t\n").replace("\t", " ").split(" ")
        # word2vec's and fastText's files open with their number of words and their size.
        is_header = not size and len(fields) == 2 and all(map(str.isdecimal, fields))
        if is_header or not line.strip():
            continue
        size = size or max(len(fields) - 1, 1)
        try:
            vector = np.array(fields[-size:], np.float32)
        except ValueError:
            vector = np.array([np.nan])
        if len(fields) <= size or not np.isfinite(vector).all():
            raise InputError(
                f"{path}, line {number}: expected a word and its {size} numbers, as in GloVe"
            )
        yield " ".join(fields[:-size]), vector  # A few of glove.840B's words hold spaces.


def _bundle(vocabulary: list[str], table: np.ndarray) -> Bundle:
    encoder = EncoderConfig(
        vocab_size=len(table),
        hidden_size=table.shape[1],
        num_layers=0,
        num_heads=0,
        inner_size=_LSTM_SIZE,
        max_positions=_MAX_SEQ_LENGTH,
        type_vocab_size=0,
        approximate_gelu=False,
    )
    spec = ModelSpec(encoder, lower_case=False, architecture="bidaf")
    return Bundle(spec, vocabulary, {WORD_EMBEDDING: table})
