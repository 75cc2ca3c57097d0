"""A fused implementation of the encoder for CPUs: one window at a time, on one core.

It is a faster way to run `ContextEncoder`, not another model: it reads that layer's variables, and
tests check that the outputs and gradients match.
"""

import contextlib
import itertools

import tensorflow as tf

from cat_bert.config import EncoderConfig
from cat_bert.core.modeling.cpu import kernels
from cat_bert.core.modeling.encoder import HISTORY_EMBEDDING, NO_DROPOUT, WORD_EMBEDDING, Dropout
from cat_bert.core.modeling.network import Tensors, Variables
from cat_bert.core.modeling.weights import NamedWeights
from cat_bert.core.storage import merging

DTYPES = {"fp32": tf.float32, "bf16": tf.bfloat16}
# oneDNN compiles each matrix product anew for each length, and its cache holds too few for all
# of them. Masked rows up to a multiple of 16 cost far less than that compiling does.
ALIGNMENT = 16
_KINDS = ("kernel", "bias", "down", "up")


def single_threaded() -> contextlib.AbstractContextManager[None]:
    """Runs a function's operations in a fixed order on the calling thread.

    A function that holds a loop must also be traced under this.
    """
    return tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR")


def packable(weights: NamedWeights) -> Variables:
    """The variables that `pack` replaces: those of the encoder's dense layers."""
    return {
        name: weight.variable
        for name, weight in weights.items()
        if weight.part == "encoder" and weight.role in ("kernel", "bias", "adapter")
    }


def pack(
    variables: Tensors, config: EncoderConfig, dropout: Dropout = NO_DROPOUT
) -> dict[str, tf.Tensor]:
    """Reshapes the blocks' dense layers to matrices, and fuses query, key and value into one.

    The attention scale and dropout's rescaling are folded into the weights, once for all windows.
    `variables` may contain the kernels and biases, the adapter, or both.
    """
    sizes, keep_scale = merging.dense_sizes(config), 1 / (1 - dropout.hidden)
    query, value = (config.hidden_size // config.num_heads) ** -0.5, 1 / (1 - dropout.attention)
    # The packed names must differ from the variables', since callers keep both in one dictionary.
    groups = {
        "qkv": {"query": query, "key": 1.0, "value": value},
        "attention_proj": {"attention_output": keep_scale},
        "ffn_in": {"intermediate": 1.0},
        "ffn_out": {"output": keep_scale},
    }
    packed = {}
    for i, kind, group in itertools.product(range(config.num_layers), _KINDS, groups):
        scales = {f"layer_{i}/{name}": scale for name, scale in groups[group].items()}
        if any(f"{layer}/{kind}" not in variables for layer in scales):
            continue
        parts = []
        for index, (layer, scale) in enumerate(scales.items()):
            part, rank = variables[f"{layer}/{kind}"], config.adapter_rank
            if kind in ("kernel", "bias"):
                part = tf.reshape(part, sizes[layer] if kind == "kernel" else [-1])
            elif kind == "up":
                # Block diagonal, so that each `up` reads only the columns of its own `down`.
                before, after = index * rank, (len(scales) - 1 - index) * rank
                part = tf.pad(part * merging.SCALE, [[before, after], [0, 0]])
            parts.append(part if kind == "down" or scale == 1 else part * scale)
        packed[f"layer_{i}/{group}/{kind}"] = tf.concat(parts, axis=-1)
    return packed


class FusedEncoder:
    """Gives every layer's output for a window. `weights` holds the variables and their `pack`."""

    _rates = NO_DROPOUT

    def __init__(self, config: EncoderConfig, weights: Tensors, aligned: bool = True) -> None:
        self._config = config
        self._weights = weights
        self._aligned = aligned

    def __call__(self, window: Tensors) -> list[tf.Tensor]:
        weights, length = self._weights, tf.size(window["input_word_ids"])
        dtype = weights["layer_0/qkv/kernel"].dtype
        x = (
            tf.gather(weights[WORD_EMBEDDING], window["input_word_ids"])
            + tf.gather(weights[HISTORY_EMBEDDING], window["history_answer_ids"])
            + tf.gather(weights["embeddings/position"], tf.range(length))
            + tf.gather(weights["embeddings/type"], window["input_type_ids"])
        )
        x = tf.cast(self._norm(x, "embeddings/norm") * (1 / (1 - self._rates.hidden)), dtype)
        key_bias = None
        if self._aligned:
            extra = [[0, -length % ALIGNMENT], [0, 0]]
            x = tf.pad(x, extra)
            column = tf.pad(tf.zeros([length, 1]), extra, constant_values=-1e9)
            key_bias = tf.tile(tf.cast(column, dtype)[None], [self._config.num_heads, 1, 1])
        x, layers = self._dropout(x), []
        for i in range(self._config.num_layers):
            x = self._block(x, f"layer_{i}", key_bias)
            layers.append(x[:length] if self._aligned else x)
        return layers

    def _block(self, x: tf.Tensor, layer: str, key_bias: tf.Tensor | None) -> tf.Tensor:
        hidden, heads = self._config.hidden_size, self._config.num_heads
        qkv = tf.reshape(self._dense(x, f"{layer}/qkv"), [-1, 3 * heads, hidden // heads])
        q, k, v = tf.split(tf.transpose(qkv, [1, 0, 2]), 3)  # [heads, length, head size]
        context = tf.reshape(tf.transpose(self._attend(q, k, v, key_bias), [1, 0, 2]), [-1, hidden])
        x += self._dropout(self._dense(context, f"{layer}/attention_proj"))
        x = self._norm(x, f"{layer}/attention_norm")
        inner = self._gelu(self._dense(x, f"{layer}/ffn_in"))
        x += self._dropout(self._dense(inner, f"{layer}/ffn_out"))
        return self._norm(x, f"{layer}/output_norm")

    def _dense(self, x: tf.Tensor, name: str) -> tf.Tensor:
        y = kernels.dense(x, self._weights[f"{name}/kernel"], self._weights[f"{name}/bias"])
        if self._config.adapter_rank:
            y += (x @ self._weights[f"{name}/down"]) @ self._weights[f"{name}/up"]
        return y

    def _norm(self, x: tf.Tensor, name: str) -> tf.Tensor:
        gamma, beta = (tf.identity(self._weights[f"{name}/{part}"]) for part in ("gamma", "beta"))
        return kernels.layer_norm(x, gamma, beta, self._config.norm_epsilon)

    def _attend(
        self, q: tf.Tensor, k: tf.Tensor, v: tf.Tensor, key_bias: tf.Tensor | None
    ) -> tf.Tensor:
        return tf.matmul(kernels.attention_weights(q, k, key_bias), v)

    def _gelu(self, x: tf.Tensor) -> tf.Tensor:
        return tf.nn.gelu(x, approximate=self._config.approximate_gelu)

    def _dropout(self, x: tf.Tensor) -> tf.Tensor:
        return x


class TrainingFusedEncoder(FusedEncoder):
    """`FusedEncoder` with stateless dropout, seeded by `seed`, and custom gradients."""

    def __init__(
        self, config: EncoderConfig, weights: Tensors, dropout: Dropout, seed: tf.Tensor
    ) -> None:
        super().__init__(config, weights)
        self._rates = dropout
        self._seed = seed
        self._sites = itertools.count()  # Numbers the dropout layers.

    def _mask(self, shape: tf.Tensor, rate: float) -> tf.Tensor | None:
        if not rate:
            return None
        config, dtype = self._config, self._weights["layer_0/qkv/kernel"].dtype
        max_length = config.max_positions + ALIGNMENT
        max_size = max_length * max(max_length * config.num_heads, config.hidden_size)
        return kernels.keep_mask(self._seed, next(self._sites), shape, rate, dtype, max_size)

    def _attend(
        self, q: tf.Tensor, k: tf.Tensor, v: tf.Tensor, key_bias: tf.Tensor | None
    ) -> tf.Tensor:
        mask = self._mask(tf.gather(tf.shape(q), [0, 1, 1]), self._rates.attention)
        return kernels.trainable_attend(q, k, v, key_bias, mask)

    def _gelu(self, x: tf.Tensor) -> tf.Tensor:
        return kernels.trainable_gelu(x, self._config.approximate_gelu)

    def _dropout(self, x: tf.Tensor) -> tf.Tensor:
        mask = self._mask(tf.shape(x), self._rates.hidden)
        return x if mask is None else kernels.drop(x, mask)
