"""Small float32 layers that know their variables' stored names. All weights start at zero."""

from typing import TypeVar

import tensorflow as tf
import tf_keras

from cat_bert.modeling.network import Variables, under

_Part = TypeVar("_Part", bound="Block")


class Block(tf_keras.layers.Layer):
    def __init__(self) -> None:
        super().__init__(dtype="float32", autocast=False)
        self._own: Variables = {}
        self._parts: dict[str, Block] = {}

    def weight(self, name: str, *shape: int) -> tf.Variable:
        self._own[name] = self.add_weight(name, shape, initializer="zeros")
        return self._own[name]

    def part(self, name: str, block: _Part) -> _Part:
        self._parts[name] = block
        return block

    def named_variables(self) -> Variables:
        named = dict(self._own)
        for name, block in self._parts.items():
            named |= under(name, block.named_variables())
        return named


class Linear(Block):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.kernel = self.weight("kernel", inputs, outputs)
        self.bias = self.weight("bias", outputs)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.matmul(x, self.kernel) + self.bias
