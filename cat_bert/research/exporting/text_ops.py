"""`Reader`'s text processing, reimplemented in TensorFlow ops. Offsets are code points."""

import functools
import sys
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from cat_bert.core.features import unknown_tokens
from cat_bert.core.text.words import character_class
from cat_bert.core.tokenizers.tf_word_pieces import TfWordPieces

_LETTER, _MARK, _INVISIBLE, _OTHER, _SPACE = b"lmio "


class Text(NamedTuple):
    characters: tf.Tensor
    ids: tf.Tensor  # Token ids. `starts` and `ends` are their character offsets.
    starts: tf.Tensor
    ends: tf.Tensor


@functools.cache
def _character_tables() -> tuple[np.ndarray, np.ndarray]:
    """Every code point's class, from Python's Unicode data, so that both sides agree."""
    characters = [chr(code) for code in range(sys.maxunicode + 1)]
    kinds = np.frombuffer("".join(map(character_class, characters)).encode(), np.uint8)
    return kinds, np.array([character.isalpha() for character in characters])


def require(condition: tf.Tensor, message: str) -> None:
    tf.debugging.Assert(tf.reduce_all(condition), [message])


def indices_of(mask: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.where(mask)[:, 0], tf.int32)


class TextOps:
    """Create it inside the `tf.function` that uses it, so that the graph captures its tables."""

    def __init__(self, tokenizer: TfWordPieces) -> None:
        self._tokenizer = tokenizer
        self._kinds, self._is_letter = map(tf.constant, _character_tables())

    def tokenize(self, text: tf.Tensor) -> Text:
        """As `Tokenizer.tokenize`."""
        characters = tf.strings.unicode_decode(text, "UTF-8")
        kept = indices_of(tf.gather(self._kinds, characters) != _INVISIBLE)
        visible = tf.strings.unicode_encode(tf.gather(characters, kept), "UTF-8")
        ids, starts, ends, _, origins, _ = self._tokenizer.graph(visible[None])
        _, first_bytes = tf.strings.unicode_decode_with_offsets(visible, "UTF-8")
        starts, ends = (tf.searchsorted(first_bytes, tf.gather(origins, x)) for x in (starts, ends))
        last = tf.maximum(ends - 1, starts)
        return Text(characters, ids, tf.gather(kept, starts), tf.gather(kept, last) + 1)

    def check(self, name: str, text: Text, max_characters: int, max_unknown_share: float) -> None:
        """As `check_passage`, `check_question` and `check_unknown_share`."""
        characters, size = text.characters, tf.size(text.characters)
        require(tf.reduce_any(tf.gather(self._kinds, characters) != _SPACE), f"the {name} is empty")
        require(size <= max_characters, f"the {name} has over {max_characters:,} characters")
        unknown = indices_of(text.ids == self._tokenizer.unknown)
        at = tf.ragged.range(tf.gather(text.starts, unknown), tf.gather(text.ends, unknown)).values
        is_letter = tf.gather(self._is_letter, characters)
        unknown_count, total = (
            tf.math.count_nonzero(x, dtype=tf.float64)
            for x in (tf.gather(is_letter & (characters > 127), at), is_letter)
        )
        require(
            (unknown_count < tf.minimum(total, unknown_tokens.MIN_UNKNOWN_LETTERS))
            | (unknown_count <= max_unknown_share * total),
            f"the model's vocabulary cannot spell the {name}",
        )

    def words(self, text: Text) -> tuple[tf.Tensor, tf.Tensor]:
        """The starts and ends of `Words`."""
        kinds = tf.cast(tf.gather(self._kinds, text.characters), tf.int32)
        at = indices_of(kinds != _INVISIBLE)
        kinds = tf.gather(kinds, at)
        # A combining mark belongs to the character before it, and with none it counts as a letter.
        after_space = tf.concat([[_SPACE], kinds], 0)[:-1] == _SPACE
        kinds = tf.where((kinds == _MARK) & after_space, _LETTER, kinds)
        bases = tf.concat([[_SPACE], tf.gather(kinds, indices_of(kinds != _MARK))], 0)
        before = tf.gather(bases, tf.cumsum(tf.cast(kinds != _MARK, tf.int32), exclusive=True))
        begins = (kinds == _OTHER) | ((kinds == _LETTER) & (before != _LETTER))
        ends = (kinds != _SPACE) & tf.concat([begins | (kinds == _SPACE), [True]], 0)[1:]
        return tf.gather(at, indices_of(begins)), tf.gather(at, indices_of(ends)) + 1
