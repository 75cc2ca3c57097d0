"""The paper's two contributions as ordinary `tf_keras` layers, which `CatBert` is built from."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
import tf_keras

from cat_bert.config import MAX_HISTORY_TURNS

__all__ = ["HistoryAnswerEmbedding", "LayerAttention"]


@tf_keras.utils.register_keras_serializable("cat_bert")
class HistoryAnswerEmbedding(tf_keras.layers.Layer):
    """Section 3.2: adds to each token an embedding of which earlier answer it is in.

    Call it on `[embeddings, history_ids]`, of shapes [batch, length, hidden] and [batch, length].
    An id is n in the answer given n turns ago, and 0 elsewhere. The table starts at zero, so a
    pretrained encoder is unchanged until it trains. The embeddings' mask is passed on.
    """

    def __init__(self, num_ids: int = 1 + MAX_HISTORY_TURNS, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if num_ids < 1:
            raise ValueError(f"num_ids must be at least 1, not {num_ids}")
        self.num_ids = num_ids
        self.supports_masking = True

    def build(self, input_shape: Sequence[tf.TensorShape]) -> None:
        shape = (self.num_ids, input_shape[0][-1])
        self.embeddings = self.add_weight("embeddings", shape, initializer="zeros")
        super().build(input_shape)

    def call(self, inputs: Sequence[tf.Tensor]) -> tf.Tensor:
        embeddings, history_ids = inputs
        return embeddings + tf.cast(tf.gather(self.embeddings, history_ids), embeddings.dtype)

    def compute_mask(self, inputs: Any, mask: Any = None) -> tf.Tensor | None:
        return mask[0] if mask else None

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"num_ids": self.num_ids}


@tf_keras.utils.register_keras_serializable("cat_bert")
class LayerAttention(tf_keras.layers.Layer):
    """Eq. 3 to 5: each token mixes its representations from an encoder's last `num_layers`.

    Call it on the list of the layers' outputs, each [batch, length, hidden]. It gives one of that
    shape, with the last layer's mask. Under mixed precision it still mixes in float32.
    """

    def __init__(self, num_layers: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if num_layers < 1:
            raise ValueError(f"num_layers must be at least 1, not {num_layers}")
        self.num_layers = num_layers
        self.supports_masking = True

    @property
    def initial_bias(self) -> list[float]:
        """The last of six layers gets over 90% of the attention, so adding it changes little."""
        return [0.0] * (self.num_layers - 1) + [4.0]

    def build(self, input_shape: Sequence[tf.TensorShape]) -> None:
        if not isinstance(input_shape, list | tuple) or len(input_shape) < self.num_layers:
            raise ValueError(f"expected a list of at least {self.num_layers} layers' outputs")
        bias = tf_keras.initializers.Constant(self.initial_bias)
        options = {"dtype": "float32", "experimental_autocast": False}
        self.kernel = self.add_weight(
            "kernel", input_shape[-1][-1:], initializer="zeros", **options
        )
        self.bias = self.add_weight("bias", (self.num_layers,), initializer=bias, **options)
        super().build(input_shape)

    def call(self, layers: Sequence[tf.Tensor]) -> tf.Tensor:
        states = self._stack(layers)
        mixed = tf.reduce_sum(self._softmax_weights(states)[..., None] * states, axis=-2)  # Eq. 3
        return tf.cast(mixed, self.compute_dtype)

    def attention_weights(self, layers: Sequence[tf.Tensor]) -> tf.Tensor:
        """Each token's weight on each layer, as in Figure 3: [batch, length, num_layers]."""
        return self._softmax_weights(self._stack(layers))

    def _stack(self, layers: Sequence[tf.Tensor]) -> tf.Tensor:
        attended = [tf.cast(x, tf.float32) for x in layers[-self.num_layers :]]
        return tf.stack(attended, axis=-2)  # [batch, length, layers, hidden]

    def _softmax_weights(self, states: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(tf.reduce_sum(states * self.kernel, axis=-1) + self.bias)  # Eq. 4

    def compute_mask(self, inputs: Any, mask: Any = None) -> tf.Tensor | None:
        return mask[-1] if mask else None

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"num_layers": self.num_layers}
