"""Section 3.3: the task-specific heads and their losses, all in float32."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from cat_bert.core.modeling.layers import Block, Linear, normal, zeros
from cat_bert.core.modeling.network import LogitTensors, Tensors
from cat_bert.core.modeling.weights import Weight
from cat_bert.layers import LayerAttention


class Head(Block):
    """Maps the encoder layers' outputs to logits, for a padded batch or a single window."""

    def __init__(self, attention_layers: int, hidden_size: int) -> None:
        super().__init__()
        self.attention = None
        if attention_layers:
            self.attention = LayerAttention(attention_layers, dtype="float32", autocast=False)
            self.attention.build([tf.TensorShape([hidden_size])] * attention_layers)
            kernel, bias = self.attention.kernel, self.attention.bias
            first = np.array(self.attention.initial_bias)
            self._own["attention/kernel"] = Weight(kernel, "kernel", "attention", None, zeros)
            self._own["attention/bias"] = Weight(bias, "bias", "attention", None, lambda *_: first)

    def call(
        self, layers: Sequence[tf.Tensor], attend: bool, mask: tf.Tensor | None = None
    ) -> LogitTensors:
        """Without `attend`, uses only the last layer. Only a padded batch has a `mask`."""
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
        self.span = self.child("output", Linear(hidden_size, 2, normal(0.02)))  # BERT's init.

    def logits(self, states: tf.Tensor, mask: tf.Tensor | None) -> LogitTensors:
        return LogitTensors.of_span(*tf.unstack(self.span(states), 2, axis=-1))


class SpanAndClassHead(SpanHead):
    """Also scores `class_count` classes, at [CLS]."""

    class_count: int

    def __init__(self, attention_layers: int, hidden_size: int) -> None:
        super().__init__(attention_layers, hidden_size)
        # Zero-initialised, so that the class layer has no effect until it is trained.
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


def relevance_loss(logits: LogitTensors, answer_positions: tf.Tensor) -> tf.Tensor:
    """Beyond the paper: the log loss of whether each window answers at all, wherever it does.

    Its logit is the lead of the other positions over [CLS], by which answering orders the chunks.
    """
    by_position = tf.stack([logits.start, logits.end], axis=-2)  # [batch, 2, length]
    lead = tf.reduce_logsumexp(by_position[..., 1:], axis=-1) - by_position[..., 0]
    has_answer = tf.cast(answer_positions[..., 0] != 0, tf.float32)
    return tf.nn.sigmoid_cross_entropy_with_logits(has_answer, tf.reduce_mean(lead, axis=-1))
