"""The poster's baseline: Bidirectional Attention Flow (Seo et al. 2017), able to abstain.

It takes the same windows as BERT, tokenized into words. Segment ids separate the question from the
passage. It departs from Seo et al. in projecting the word vectors to the hidden size, and in the
no-answer score: the [SEP] that closes the passage competes with its words, and is reported at
[CLS].
"""

import itertools
from collections.abc import Callable

import tensorflow as tf

from cat_bert.config import WORD_BYTES, ModelSpec
from cat_bert.core.modeling.encoder import WORD_EMBEDDING
from cat_bert.core.modeling.heads import span_loss
from cat_bert.core.modeling.layers import Block, Linear, glorot, head_weights, normal
from cat_bert.core.modeling.network import MASKED_LOGIT, LogitTensors, Network, Tensors
from cat_bert.core.modeling.poster.layers import BiLstm, Highway
from cat_bert.core.modeling.weights import NamedWeights, Weight, with_prefix

_CHARACTER_DIM, _FILTER_WIDTH = 8, 5
_STEM_BYTES = 5
_MATCH_SCALE = 4.0  # Scales up the four match features, which hundreds of others would drown.

Drop = Callable[[tf.Tensor], tf.Tensor]


class CharacterCnn(Block):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.table = self.weight("embedding", (256, _CHARACTER_DIM), "embedding", normal(1))
        self.filters = self.child("filters", Linear(_FILTER_WIDTH * _CHARACTER_DIM, size))

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        """From [batch, length, bytes] to [batch, length, size]."""
        positions = range(WORD_BYTES - _FILTER_WIDTH + 1)
        grams = [first + i for first in positions for i in range(_FILTER_WIDTH)]
        ids_by_gram = tf.gather(tf.reshape(ids, [-1, WORD_BYTES]), grams, axis=1)
        x = tf.reshape(tf.gather(self.table, ids_by_gram), [-1, self.filters.kernel.shape[0]])
        size = self.filters.kernel.shape[1]
        x = tf.reshape(self.filters(x), [tf.shape(ids)[0], -1, len(positions), size])
        return tf.nn.relu(tf.reduce_max(x, axis=2))


def word_matches(characters: tf.Tensor, segments: tf.Tensor) -> tf.Tensor:
    """Exact-match features: whether each word, and its stem, is in the other segment.

    Each also comes divided by the word's frequency. A few thousand questions are too few to learn
    word identity from embeddings. `characters` is [batch, length, bytes], and the result [batch,
    length, 4].
    """
    is_upper = (characters >= ord("A")) & (characters <= ord("Z"))
    lower = tf.where(is_upper, characters + 32, characters)
    is_real = segments[:, None] > 0
    same_segment = segments[:, :, None] == segments[:, None]
    columns = []
    for size in (WORD_BYTES, _STEM_BYTES):
        x = tf.cast(lower[..., :size], tf.float32)
        # Squared distances by one product. They are whole numbers below 2**24, and so exact.
        squares = tf.reduce_sum(x * x, axis=-1)
        distances = squares[:, :, None] + squares[:, None] - 2 * tf.matmul(x, x, transpose_b=True)
        is_same = (distances < 0.5) & is_real
        is_shared = tf.cast(tf.reduce_any(is_same & ~same_segment, axis=-1), tf.float32)
        counts = tf.reduce_sum(tf.cast(is_same, tf.float32), axis=-1)
        columns += [is_shared, is_shared / tf.maximum(counts - 1, 1)]
    return tf.stack(columns, axis=-1)


class AttentionFlow(Block):
    """Attention from each passage word to the question, and from the question to the passage."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.kernel = self.weight("kernel", (3, size), "kernel", glorot)

    def call(self, h: tf.Tensor, in_question: tf.Tensor, in_passage: tf.Tensor) -> tf.Tensor:
        w_passage, w_question, w_product = tf.unstack(self.kernel)
        similarity = (
            tf.reduce_sum(h * w_passage, axis=-1)[:, :, None]
            + tf.where(in_question, tf.reduce_sum(h * w_question, axis=-1), MASKED_LOGIT)[:, None]
            + tf.matmul(h * w_product, h, transpose_b=True)
        )  # [batch, passage word, question word]
        to_question = tf.nn.softmax(similarity) @ h
        relevance = tf.where(in_passage, tf.reduce_max(similarity, axis=-1), MASKED_LOGIT)
        to_passage = tf.nn.softmax(relevance)[:, None] @ h  # [batch, 1, size]
        return tf.concat([h, to_question, h * to_question, h * to_passage], axis=-1)


class BidafLayers(Block):
    """BiDAF's trainable layers: everything but the word vectors and the heads."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        d = spec.encoder.inner_size
        self.words = self.child("words", Linear(spec.encoder.hidden_size, d))
        self.characters = self.child("characters", CharacterCnn(d))
        self.matches = (
            self.child("matches", Linear(4, 2 * d)) if spec.features.word_matches else None
        )
        self.highway = self.child("highway", Highway(2 * d))
        self.context = self.child("context", BiLstm(2 * d, d))
        self.flow = self.child("flow", AttentionFlow(2 * d))
        self.modelling = [
            self.child(f"modelling_{i}", BiLstm(n * d, d)) for i, n in enumerate((8, 2))
        ]
        self.ending = self.child("ending", BiLstm(2 * d, d))

    def call(self, vectors: tf.Tensor, inputs: Tensors, drop: Drop) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the inputs of the start layer and of the end layer."""
        segments = inputs["input_mask"] * (1 + inputs["input_type_ids"])
        characters = inputs["input_character_ids"]
        x = tf.concat([self.words(drop(vectors)), self.characters(characters)], axis=-1)
        if self.matches:
            x += self.matches(_MATCH_SCALE * word_matches(characters, segments))
        h = self.context(drop(self.highway(x)), segments)
        g = m = drop(self.flow(h, segments == 1, segments == 2))
        for lstm in self.modelling:
            m = drop(lstm(m, segments))
        return tf.concat([g, m], axis=-1), tf.concat([g, drop(self.ending(m, segments))], axis=-1)

    def named_weights(self) -> NamedWeights:
        return with_prefix("bidaf", super().named_weights(), part="encoder")


class BidafHead(Block):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        size = 10 * spec.encoder.inner_size
        self.ends = [self.child(name, Linear(size, 1)) for name in ("start", "end")]

    def call(self, states: tuple[tf.Tensor, ...]) -> list[tf.Tensor]:
        return [layer(x)[..., 0] for layer, x in zip(self.ends, states, strict=True)]


def _words_or_no_answer(logits: tf.Tensor, inputs: Tensors) -> tf.Tensor:
    """Moves the closing [SEP]'s logit to [CLS], and masks everything but the passage's words."""
    position = tf.range(tf.shape(logits)[1])[None]
    closing = tf.reduce_sum(inputs["input_mask"], axis=1, keepdims=True) - 1
    no_answer = tf.reduce_sum(tf.where(position == closing, logits, 0), axis=1, keepdims=True)
    is_word = (inputs["input_type_ids"] > 0) & (position < closing)
    return tf.where(position == 0, no_answer, tf.where(is_word, logits, MASKED_LOGIT))


class Bidaf(Network):
    """The BiDAF network. Always computes in float32."""

    def __init__(self, spec: ModelSpec, dropout: float = 0.0) -> None:
        super().__init__(spec, "fp32")
        shape = (spec.encoder.vocab_size, spec.encoder.hidden_size)
        self.vectors = self.add_weight("vectors", shape, initializer="zeros")
        self.body = BidafLayers(spec)
        self.heads = {task: BidafHead(spec) for task in spec.heads}
        self._rate = dropout

    def call(
        self,
        inputs: dict[str, tf.Tensor],
        task: str,
        attend: bool = True,
        training: bool = False,
        seed: tf.Tensor | None = None,
    ) -> LogitTensors:
        """With a `seed` of two integers, dropout is stateless."""
        sites = itertools.count()

        def drop(x: tf.Tensor) -> tf.Tensor:
            if not (training and self._rate):
                return x
            if seed is None:
                return tf.nn.dropout(x, self._rate)
            site_seed = tf.random.fold_in(seed, next(sites))
            return tf.nn.experimental.stateless_dropout(x, self._rate, site_seed)

        states = self.body(tf.gather(self.vectors, inputs["input_word_ids"]), inputs, drop)
        ends = self.heads[self.spec.head_of(task)](states)
        return LogitTensors.of_span(*(_words_or_no_answer(logits, inputs) for logits in ends))

    def window_signature(self) -> dict[str, tf.TensorSpec]:
        characters = tf.TensorSpec([None, WORD_BYTES], tf.int32, "input_character_ids")
        return super().window_signature() | {characters.name: characters}

    def loss(self, logits: LogitTensors, labels: Tensors, task: str) -> tf.Tensor:
        return span_loss(logits, labels["answer_positions"])

    def named_weights(self) -> NamedWeights:
        vectors = {WORD_EMBEDDING: Weight(self.vectors, "words")}
        return vectors | self.body.named_weights() | head_weights(self.heads)
