"""TensorFlow on a CPU."""

from collections.abc import Sequence

import tensorflow as tf

from cat_bert.modeling.cpu import fused
from cat_bert.modeling.cpu.window_function import window_function
from cat_bert.modeling.network import Network
from cat_bert.runtimes.base import Inputs, Logits, across_cores


class CpuRuntime:
    """One window on each core, through the fused encoder if the model is a BERT."""

    def __init__(self, model: Network, task: str, precision: str) -> None:
        # Kept, since a traced function does not keep variables alive.
        self._logits = logits = window_function(model, [task], precision)
        forward = tf.function(lambda window: logits(window)[task], autograph=False)
        with fused.on_this_thread():
            self._forward = forward.get_concrete_function(model.window_signature())

    def logits(self, windows: Sequence[Inputs]) -> list[Logits]:
        return across_cores(self._run, windows)

    def _run(self, window: Inputs) -> Logits:
        with fused.on_this_thread():
            return Logits(*(logits.numpy() for logits in self._forward(window)))
