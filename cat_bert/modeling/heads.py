"""Section 3.3: what each task has to itself, and its loss. All of it runs in float32."""

from collections.abc import Sequence

import tensorflow as tf
import tf_keras


class LayerAttention(tf_keras.layers.Layer):
    """Eq. 3 to 5: each token mixes its representations from several layers."""

    def __init__(self, num_layers: int, hidden_size: int) -> None:
        super().__init__(name="attention", dtype="float32")
        self.kernel = self.add_weight("kernel", (hidden_size,), initializer="zeros")
        self.bias = self.add_weight("bias", (num_layers,), initializer="zeros")

    def weigh(self, states: tf.Tensor) -> tf.Tensor:
        """Eq. 4, from [batch, length, layers, hidden] to [batch, length, layers]."""
        return tf.nn.softmax(tf.reduce_sum(states * self.kernel, axis=-1) + self.bias)

    def call(self, layers: Sequence[tf.Tensor]) -> tf.Tensor:
        states = tf.stack(layers, axis=-2)  # [batch, length, layers, hidden]
        return tf.reduce_sum(self.weigh(states)[..., None] * states, axis=-2)  # Eq. 3


class TaskHead(tf_keras.layers.Layer):
    """A task's layer attention, and its start and end layers (Eq. 6 and 7, before the softmax)."""

    def __init__(self, attention_layers: int, hidden_size: int) -> None:
        super().__init__(name="head", dtype="float32", autocast=False)
        self.attention_layers = attention_layers
        self.attention = LayerAttention(attention_layers, hidden_size) if attention_layers else None
        self.kernel = self.add_weight("kernel", (hidden_size, 2), initializer="zeros")
        self.bias = self.add_weight("bias", (2,), initializer="zeros")

    def call(self, layers: Sequence[tf.Tensor], attend: bool) -> tf.Tensor:
        """Logits, [..., length, start and end]. Without `attend` it reads the last layer."""
        if attend and self.attention:
            states = self.attention(
                [tf.cast(x, tf.float32) for x in layers[-self.attention_layers :]]
            )
        else:
            states = tf.cast(layers[-1], tf.float32)
        return tf.matmul(states, self.kernel) + self.bias

    def named_variables(self) -> dict[str, tf.Variable]:
        named = {"output/kernel": self.kernel, "output/bias": self.bias}
        if self.attention:
            named["attention/kernel"] = self.attention.kernel
            named["attention/bias"] = self.attention.bias
        return named


def span_loss(logits: tf.Tensor, answer_positions: tf.Tensor) -> tf.Tensor:
    """Eq. 8 and 9 for each window: the mean negative log likelihood of its start and end."""
    by_position = tf.linalg.matrix_transpose(logits)  # [..., start and end, length]
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(answer_positions, by_position)
    return tf.reduce_mean(losses, axis=-1)
