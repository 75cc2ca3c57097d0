"""Small float32 layers that know their weights' stored names. All are zero until loaded."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
import tensorflow as tf
import tf_keras

from cat_bert.config import Part
from cat_bert.core.modeling.weights import Initializer, NamedWeights, Role, Weight, with_prefix

_Child = TypeVar("_Child", bound="Block")


def zeros(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    return np.zeros(shape)


def glorot(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    return random.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape[-2:]))


def normal(stddev: float) -> Initializer:
    return lambda shape, random: random.normal(0, stddev, shape)


class Block(tf_keras.layers.Layer):
    part: Part = "output"

    def __init__(self) -> None:
        super().__init__(dtype="float32", autocast=False)
        self._own: NamedWeights = {}
        self._children: dict[str, Block] = {}

    def weight(
        self, name: str, shape: tuple[int, ...], role: Role, initializer: Initializer
    ) -> tf.Variable:
        variable = self.add_weight(name, shape, initializer="zeros")
        self._own[name] = Weight(variable, role, self.part, initializer=initializer)
        return variable

    def child(self, name: str, block: _Child) -> _Child:
        self._children[name] = block
        return block

    def named_weights(self) -> NamedWeights:
        named = dict(self._own)
        for name, block in self._children.items():
            named |= with_prefix(name, block.named_weights())
        return named


class Linear(Block):
    def __init__(self, inputs: int, outputs: int, initializer: Initializer = glorot) -> None:
        super().__init__()
        self.kernel = self.weight("kernel", (inputs, outputs), "kernel", initializer)
        self.bias = self.weight("bias", (outputs,), "bias", zeros)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.matmul(x, self.kernel) + self.bias


def head_weights(heads: Mapping[str, Block]) -> NamedWeights:
    named: NamedWeights = {}
    for task, head in heads.items():
        named |= with_prefix(f"heads/{task}", head.named_weights(), task=task)
    return named
