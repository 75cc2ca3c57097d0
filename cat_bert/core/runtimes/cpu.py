"""TensorFlow on a CPU."""

from collections.abc import Sequence

import tensorflow as tf

from cat_bert.core import machine
from cat_bert.core.modeling.cpu import fused
from cat_bert.core.modeling.cpu.window_function import window_function
from cat_bert.core.modeling.network import Network
from cat_bert.core.runtimes.base import Inputs, Logits, Runtime, longest_first


class CpuRuntime(Runtime):
    """One window on each core, through the fused encoder if the model is a BERT."""

    def __init__(self, model: Network, tasks: Sequence[str], precision: str) -> None:
        # Kept, since a traced function does not keep variables alive.
        self._logits = logits = window_function(model, tasks, precision)
        forward = tf.function(lambda window: list(logits(window).values()), autograph=False)
        with fused.single_threaded():
            self._forward = forward.get_concrete_function(model.window_signature())

    def logits_by_head(self, windows: Sequence[Inputs]) -> list[list[Logits]]:
        order = longest_first(windows)
        results = machine.core_pool().map(self._run, [windows[i] for i in order])
        by_index = dict(zip(order, results, strict=True))
        return [by_index[index] for index in range(len(windows))]

    def _run(self, window: Inputs) -> list[Logits]:
        with fused.single_threaded():
            return [Logits(*(x.numpy() for x in head)) for head in self._forward(window)]
