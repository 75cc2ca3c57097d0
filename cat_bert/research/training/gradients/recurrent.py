"""A recurrent network's gradient on a CPU: a few windows of similar length to each core.

An LSTM's step is a matrix product, and so fast, only when it reads several windows at once.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import tensorflow as tf

from cat_bert.core import machine
from cat_bert.core.modeling.cpu import fused
from cat_bert.core.modeling.network import Network, Tensors, pad_batch
from cat_bert.research.records.examples import Example
from cat_bert.research.training.gradients.cpu import Gradients

_MICRO_BATCH_SIZE = 10


class RecurrentGradients:
    """Deterministic given the seed, step and batch, whatever the number of cores."""

    def __init__(self, model: Network, trained: Mapping[str, Sequence[str]], seed: int) -> None:
        self._model, self._trained, self._seed = model, trained, seed
        self._functions = cache(self._trace)

    def __call__(
        self, task: str, examples: Sequence[Example], step: int
    ) -> tuple[float, Gradients]:
        differentiate = self._functions(task)
        ordered = sorted(examples, key=lambda example: -len(example["input_word_ids"]))

        def work(first: int) -> tuple[tf.Tensor, Gradients]:
            batch = pad_batch(ordered[first : first + _MICRO_BATCH_SIZE], fused.ALIGNMENT)
            seed = tf.constant([self._seed, step * len(ordered) + first], tf.int64)
            with fused.single_threaded():
                return differentiate(batch, seed)

        parts = machine.core_pool().map(work, range(0, len(ordered), _MICRO_BATCH_SIZE))
        loss, mean = tf.nest.map_structure(lambda *each: tf.add_n(each) / len(ordered), *parts)
        return float(loss), mean

    def _trace(self, task: str) -> Callable:
        model, all_variables = self._model, self._model.named_variables()
        variables = {name: all_variables[name] for name in self._trained[task]}

        @tf.function(autograph=False)
        def differentiate(batch: Tensors, seed: tf.Tensor) -> tuple[tf.Tensor, Gradients]:
            loss = tf.reduce_sum(
                model.loss(model(batch, task, training=True, seed=seed), batch, task)
            )
            gradients = tf.gradients(loss, list(variables.values()))
            return loss, dict(zip(variables, map(tf.convert_to_tensor, gradients), strict=True))

        signature = model.batch_signature() | model.label_signature(None)
        with fused.single_threaded():
            return differentiate.get_concrete_function(signature, tf.TensorSpec([2], tf.int64))
