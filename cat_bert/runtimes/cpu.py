"""TensorFlow on a CPU."""

from collections.abc import Sequence

import tensorflow as tf

from cat_bert import machine
from cat_bert.modeling.cpu import fused
from cat_bert.modeling.cpu.window_function import window_function
from cat_bert.modeling.network import Network
from cat_bert.runtimes.base import Inputs, Logits, longest_first


class CpuRuntime:
    """One window on each core, through the fused encoder if the model is a BERT."""

    def __init__(self, model: Network, task: str, precision: str) -> None:
        # Kept, since a traced function does not keep variables alive.
        self._logits = logits = window_function(model, [task], precision)
        forward = tf.function(lambda window: logits(window)[task], autograph=False)
        with fused.on_this_thread():
            self._forward = forward.get_concrete_function(model.window_signature())

    def logits(self, windows: Sequence[Inputs]) -> list[Logits]:
        order = longest_first(windows)
        results = machine.core_pool().map(self._run, [windows[i] for i in order])
        by_index = dict(zip(order, results, strict=True))
        return [by_index[index] for index in range(len(windows))]

    def _run(self, window: Inputs) -> Logits:
        with fused.on_this_thread():
            return Logits(*(logits.numpy() for logits in self._forward(window)))
