"""Section 3.3: what each task has to itself, and its loss. All of it runs in float32."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from cat_bert.modeling.layers import Block, Linear, normal, zeros
from cat_bert.modeling.network import LogitTensors, Tensors


def _favour_last_layer(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """Gives it over 90% of the attention among six layers, so stage 2 starts near stage 1's end."""
    return 4.0 * np.eye(shape[0])[-1]


class LayerAttention(Block):
    """Eq. 3 to 5: each token mixes its representations from the last few layers."""

    part = "attention"

    def __init__(self, num_layers: int, hidden_size: int) -> None:
        super().__init__()
        self.num_layers = num_layers
        self.kernel = self.weight("kernel", (hidden_size,), "kernel", zeros)
        self.bias = self.weight("bias", (num_layers,), "bias", _favour_last_layer)

    def states(self, layers: Sequence[tf.Tensor]) -> tf.Tensor:
        attended = [tf.cast(x, tf.float32) for x in layers[-self.num_layers :]]
        return tf.stack(attended, axis=-2)  # [batch, length, layers, hidden]

    def weigh(self, states: tf.Tensor) -> tf.Tensor:
        """Eq. 4, from [batch, length, layers, hidden] to [batch, length, layers]."""
        return tf.nn.softmax(tf.reduce_sum(states * self.kernel, axis=-1) + self.bias)

    def call(self, layers: Sequence[tf.Tensor]) -> tf.Tensor:
        states = self.states(layers)
        return tf.reduce_sum(self.weigh(states)[..., None] * states, axis=-2)  # Eq. 3


class Head(Block):
    """From every layer's output, for a padded batch or a single window, to logits."""

    def __init__(self, attention_layers: int, hidden_size: int) -> None:
        super().__init__()
        self.attention = None
        if attention_layers:
            self.attention = self.child("attention", LayerAttention(attention_layers, hidden_size))

    def call(
        self, layers: Sequence[tf.Tensor], attend: bool, mask: tf.Tensor | None = None
    ) -> LogitTensors:
        """Without `attend` it reads the last layer. Only a padded batch has a `mask`."""
        if attend and self.attention:
            return self.logits(self.attention(layers), mask)
        return self.logits(tf.cast(layers[-1], tf.float32), mask)

    def logits(self, states: tf.Tensor, mask: tf.Tensor | None) -> LogitTensors:
        raise NotImplementedError

    def loss(self, logits: LogitTensors, labels: Tensors) -> tf.Tensor:
        return span_loss(logits, labels["answer_positions"])


class SpanHead(Head):
    """Eq. 6 and 7, before the softmax: the start and end layers."""

    def __init__(self, attention_layers: int, hidden_size: int) -> None:
        super().__init__(attention_layers, hidden_size)
        self.span = self.child("output", Linear(hidden_size, 2, normal(0.02)))  # As BERT's.

    def logits(self, states: tf.Tensor, mask: tf.Tensor | None) -> LogitTensors:
        return LogitTensors.of_span(*tf.unstack(self.span(states), 2, axis=-1))


class SpanAndClassHead(SpanHead):
    """Also scores `class_count` classes, at [CLS]."""

    class_count: int

    def __init__(self, attention_layers: int, hidden_size: int) -> None:
        super().__init__(attention_layers, hidden_size)
        # With zeros, the class layer has no say until it has been trained.
        self.classes = self.child("classes", Linear(hidden_size, self.class_count, zeros))

    def logits(self, states: tf.Tensor, mask: tf.Tensor | None) -> LogitTensors:
        return super().logits(states, mask)._replace(classes=self.classes(states)[..., 0, :])


def span_loss(logits: LogitTensors, answer_positions: tf.Tensor) -> tf.Tensor:
    """Eq. 8 and 9 for each window: the mean negative log likelihood of its start and end.

    It is 0 where the positions are -1, as for a yes or no that has no evidence to point at.
    """
    by_position = tf.stack([logits.start, logits.end], axis=-2)  # [batch, 2, length]
    positions = tf.maximum(answer_positions, 0)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(positions, by_position)
    return tf.reduce_mean(tf.where(positions == answer_positions, losses, 0), axis=-1)
