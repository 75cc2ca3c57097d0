"""Beyond the paper: a LoRA adapter (Hu et al. 2021) on each dense layer of the encoder.

The layer then gives `x @ kernel + bias + SCALE * x @ down @ up`, and only `down` and `up` train.
"""

import numpy as np
import tensorflow as tf
import tf_keras

from cat_bert.config import EncoderConfig
from cat_bert.core.storage.bundle import Weights
from cat_bert.core.storage.merging import SCALE, dense_sizes


class AdaptedDense(tf_keras.layers.Layer):
    """Wraps a dense layer, whose inputs or outputs may be split by attention head."""

    def __init__(self, dense: tf_keras.layers.Layer, inputs: int, outputs: int, rank: int) -> None:
        super().__init__(dtype=dense.dtype_policy)
        self.dense = dense
        self.down = self.add_weight("down", (inputs, rank), initializer="zeros")
        self.up = self.add_weight("up", (rank, outputs), initializer="zeros")

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y = self.dense(x)
        low_rank = tf.reshape(x, [-1, self.down.shape[0]]) @ self.down  # [batch * length, rank]
        return y + tf.reshape((SCALE * low_rank) @ self.up, tf.shape(y))


def init_adapter(config: EncoderConfig, random: np.random.Generator) -> Weights:
    """`up` starts at zero, so the adapter changes nothing until it is trained."""
    rank, weights = config.adapter_rank, {}
    for layer, (inputs, outputs) in dense_sizes(config).items() if rank else ():
        down = random.uniform(-1, 1, (inputs, rank)) / np.sqrt(inputs)
        weights[f"{layer}/down"] = down.astype(np.float32)
        weights[f"{layer}/up"] = np.zeros((rank, outputs), np.float32)
    return weights
