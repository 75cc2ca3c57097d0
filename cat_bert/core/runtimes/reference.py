"""TensorFlow on a GPU, or in fp16."""

import threading
from collections.abc import Sequence

import tensorflow as tf

from cat_bert.core.modeling.network import LogitTensors, Network, pad_batch
from cat_bert.core.runtimes.base import Inputs, Logits, Runtime, longest_first
from cat_bert.errors import RunError

_BATCH_SIZE = 16


class ReferenceRuntime(Runtime):
    """Model Garden's encoder on padded batches of similar length, for a GPU."""

    def __init__(self, model: Network, *tasks: str) -> None:
        self._model = model
        forward = tf.function(lambda batch: model.call_heads(batch, tasks), autograph=False)
        self._forward = forward.get_concrete_function(model.batch_signature())
        self._lock = threading.Lock()  # One batch at a time bounds the GPU's memory.

    def logits_by_head(self, windows: Sequence[Inputs]) -> list[list[Logits]]:
        order, found = longest_first(windows), [list[Logits]() for _ in windows]
        for first in range(0, len(order), _BATCH_SIZE):
            indices = order[first : first + _BATCH_SIZE]
            for head in self._run(pad_batch([windows[i] for i in indices])):
                rows = zip(indices, *(logits.numpy() for logits in head), strict=True)
                for index, start, end, classes in rows:
                    length = len(windows[index]["input_word_ids"])
                    found[index].append(Logits(start[:length], end[:length], classes))
        return found

    def _run(self, batch: Inputs) -> list[LogitTensors]:
        try:
            with self._lock:
                return self._forward(batch)
        except tf.errors.ResourceExhaustedError as error:
            raise RunError(
                "out of memory while answering; stop other programs on the GPU, or set "
                "CUDA_VISIBLE_DEVICES=-1 to use the CPU"
            ) from error
