"""The steps of a transformer block for one window, with custom gradients.

On a CPU the matrix products are fast and every other pass over a tensor is not, in bfloat16 least
of all. These forms make as few such passes as they can.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

WithGradient = tuple[tf.Tensor, Callable[..., Any]]

_BITS = {tf.bfloat16: tf.int16, tf.float32: tf.int32}
_MASK_OFFSETS = 2**17
_MASK_STEP = 32  # TensorFlow would copy a slice that does not start on a 64-byte boundary.


def dense(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """TensorFlow fuses this pair, and a GELU after it, into one oneDNN call."""
    return tf.nn.bias_add(tf.matmul(x, kernel), bias)


def layer_norm(x: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor, epsilon: float) -> tf.Tensor:
    """Computes in float32 and returns the type of `x`."""

    @tf.custom_gradient
    def norm(x: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor) -> WithGradient:
        x_float32 = tf.cast(x, tf.float32)
        centred = x_float32 - tf.reduce_mean(x_float32, -1, keepdims=True)
        scale = tf.math.rsqrt(tf.reduce_mean(tf.square(centred), -1, keepdims=True) + epsilon)
        normed = centred * scale

        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            upstream = tf.cast(upstream, tf.float32)
            scaled = upstream * gamma
            along = tf.reduce_mean(scaled * normed, -1, keepdims=True)
            d_x = (scaled - tf.reduce_mean(scaled, -1, keepdims=True) - normed * along) * scale
            return (
                tf.cast(d_x, x.dtype),
                tf.reduce_sum(upstream * normed, 0),
                tf.reduce_sum(upstream, 0),
            )

        return tf.cast(normed * gamma + beta, x.dtype), backward

    return norm(x, gamma, beta)


def trainable_gelu(x: tf.Tensor, approximate: bool) -> tf.Tensor:
    @tf.custom_gradient
    def gelu(x: tf.Tensor) -> WithGradient:
        results = _gelu_and_derivative(tf.cast(x, tf.float32), approximate)
        value, derivative = (tf.cast(result, x.dtype) for result in results)
        return value, lambda upstream: upstream * derivative

    return gelu(x)


def _gelu_and_derivative(x: tf.Tensor, approximate: bool) -> tuple[tf.Tensor, tf.Tensor]:
    square = tf.square(x)
    if approximate:
        c = math.sqrt(2 / math.pi)
        tanh = tf.tanh(x * (c + 0.044715 * c * square))
        cdf = 0.5 + 0.5 * tanh
        density = (1 - tf.square(tanh)) * (0.5 * c + 1.5 * 0.044715 * c * square)
    else:
        cdf = 0.5 + 0.5 * tf.math.erf(x * math.sqrt(0.5))
        density = tf.exp(-0.5 * square) * (1 / math.sqrt(2 * math.pi))
    return x * cdf, cdf + x * density


def keep_mask(
    seed: tf.Tensor, site: int, shape: tf.Tensor, rate: float, dtype: tf.DType, max_size: int
) -> tf.Tensor:
    """A dropout bitmask, all ones where a value is kept. A function of `seed` and `site` alone.

    `site` numbers the model's dropout layers. Sampling a mask costs more than applying it, so each
    is a zero-copy slice, at a random offset, of one cached random buffer. A mask may have at most
    `max_size` values.
    """
    with tf.init_scope():
        buffer = _random_buffer(rate, _BITS[dtype], max_size + _MASK_STEP * _MASK_OFFSETS)
    key = tf.bitcast(tf.reshape(tf.concat([seed, [site]], 0), [2, 2]), tf.int64)
    offset = tf.random.stateless_uniform([1], key, 0, _MASK_OFFSETS, tf.int32)
    return tf.reshape(tf.slice(buffer, offset * _MASK_STEP, [tf.reduce_prod(shape)]), shape)


@functools.cache
def _random_buffer(rate: float, bits: tf.DType, size: int) -> tf.Tensor:
    kept = np.random.default_rng(0).random(size, np.float32) >= rate
    return -tf.cast(kept, bits)


def masked(x: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    return tf.ensure_shape(tf.bitcast(tf.bitcast(x, mask.dtype) & mask, x.dtype), x.shape)


def drop(x: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    """Dropout without its rescaling, which `fused.pack` puts into the weights."""
    return tf.custom_gradient(lambda x: (masked(x, mask), lambda up: masked(up, mask)))(x)


def attention_weights(q: tf.Tensor, k: tf.Tensor, key_bias: tf.Tensor | None) -> tf.Tensor:
    """`q`, already scaled, and `k` are [heads, length, size]; `key_bias` is [heads, length, 1]."""
    if key_bias is not None:
        # As one more column of the product, the bias costs no pass over the scores.
        q, k = tf.concat([q, tf.ones_like(key_bias)], -1), tf.concat([k, key_bias], -1)
    return tf.nn.softmax(tf.matmul(q, k, transpose_b=True))  # [heads, length, length]


def trainable_attend(
    q: tf.Tensor, k: tf.Tensor, v: tf.Tensor, key_bias: tf.Tensor | None, mask: tf.Tensor | None
) -> tf.Tensor:
    @tf.custom_gradient
    def attention(q: tf.Tensor, k: tf.Tensor, v: tf.Tensor) -> WithGradient:
        weights = attention_weights(q, k, key_bias)
        kept = weights if mask is None else masked(weights, mask)
        output = tf.matmul(kept, v)

        def backward(upstream: tf.Tensor) -> tuple[tf.Tensor, ...]:
            # The softmax's gradient needs sum(weights * d_weights) for each row. That equals
            # sum(output * upstream), which is a sum over a far smaller tensor.
            product = tf.cast(output, tf.float32) * tf.cast(upstream, tf.float32)
            row = tf.cast(tf.reduce_sum(product, -1, keepdims=True), q.dtype)
            # Subtracting it by broadcast is slow, so a matrix product spreads it along the row.
            ones = tf.ones_like(row)
            if mask is None:
                left, right = tf.concat([upstream, -row], -1), tf.concat([v, ones], -1)
                centred = tf.matmul(left, right, transpose_b=True)
            else:
                centred = masked(tf.matmul(upstream, v, transpose_b=True), mask)
                centred -= tf.matmul(row, ones, transpose_b=True)
            d_scores = weights * centred
            return (
                tf.matmul(d_scores, k),
                _left_transposed(d_scores, q),
                _left_transposed(kept, upstream),
            )

        return output, backward

    return attention(q, k, v)


def _left_transposed(square: tf.Tensor, thin: tf.Tensor) -> tf.Tensor:
    """Computes transpose(square) @ thin, transposing only the small tensors."""
    return tf.transpose(tf.matmul(tf.transpose(thin, [0, 2, 1]), square), [0, 2, 1])
