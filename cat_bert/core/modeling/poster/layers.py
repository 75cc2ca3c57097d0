"""The highway and LSTM layers that BiDAF and extension 1 share."""

from collections.abc import Callable

import tensorflow as tf

from cat_bert.core.modeling.layers import Block, Linear, glorot


class Highway(Block):
    """Two layers in which a gate mixes each value with a transformed one (Srivastava et al.)."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.stack = [self.child(f"layer_{i}", Linear(size, 2 * size)) for i in range(2)]

    def call(self, x: tf.Tensor) -> tf.Tensor:
        for layer in self.stack:
            transformed, gate = tf.split(layer(x), 2, axis=-1)
            gate = tf.sigmoid(gate - 1)  # Mostly closed at first, to carry the input.
            x = gate * tf.nn.relu(transformed) + (1 - gate) * x
        return x


class BiLstm(Block):
    """A bi-LSTM that resets its state where `segments` changes, so padding has no effect.

    Keras's LSTM cannot restart within a row, and on a GPU picks a kernel that XLA cannot compile.
    """

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.size = size
        # Forward, then backward; within each, the input, forget, cell and output gates.
        self.gates = self.child("input", Linear(inputs, 8 * size))
        self.recurrent = self.weight("recurrent_kernel", (2, size, 4 * size), "kernel", glorot)

    def call(self, x: tf.Tensor, segments: tf.Tensor) -> tf.Tensor:
        """From [batch, length, inputs] to [batch, length, 2 * size]."""
        by_direction = tf.split(self.gates(x), 2, axis=-1)
        gates = _stack_directions(*by_direction)  # [length, 2, batch, 4 * size]
        segments = _stack_directions(segments[..., None], segments[..., None])
        before = tf.concat([segments[:1], segments[:-1]], axis=0)
        same_segment = tf.cast(segments == before, tf.float32)
        zeros = tf.zeros_like(gates[0, ..., : self.size])
        step = _lstm_step(self.recurrent.value())
        outputs, _ = tf.scan(step, (gates, same_segment), (zeros, zeros))
        forward, backward = tf.unstack(tf.transpose(outputs, [1, 2, 0, 3]), 2)
        return tf.concat([forward, tf.reverse(backward, [1])], axis=-1)


def _stack_directions(forward: tf.Tensor, backward: tf.Tensor) -> tf.Tensor:
    """Stacks the two directions, time-major, so that one loop runs both."""
    return tf.transpose(tf.stack([forward, tf.reverse(backward, [1])]), [2, 0, 1, 3])


def _lstm_step(kernel: tf.Tensor) -> Callable:
    def step(state: tuple[tf.Tensor, ...], inputs: tuple[tf.Tensor, ...]) -> tuple[tf.Tensor, ...]:
        (output, cell), (gates, same_segment) = state, inputs
        gates += (same_segment * output) @ kernel
        input_gate, forget_gate, candidate, output_gate = tf.split(gates, 4, axis=-1)
        # The 1 is the forget gate's customary initial bias.
        kept = same_segment * tf.sigmoid(forget_gate + 1) * cell
        cell = kept + tf.sigmoid(input_gate) * tf.tanh(candidate)
        return tf.sigmoid(output_gate) * tf.tanh(cell), cell

    return step
