"""TensorFlow on a GPU, or in fp16."""

import threading
from collections.abc import Sequence

import tensorflow as tf

from cat_bert.errors import RunError
from cat_bert.modeling.network import LogitTensors, Network, pad_batch
from cat_bert.runtimes.base import Inputs, Logits, longest_first

_BATCH_SIZE = 16


class ReferenceRuntime:
    """Model Garden's encoder on padded batches of similar length, for a GPU."""

    def __init__(self, model: Network, task: str) -> None:
        self._model = model
        forward = tf.function(lambda batch: model(batch, task), autograph=False)
        self._forward = forward.get_concrete_function(model.batch_signature())
        self._lock = threading.Lock()  # One batch at a time bounds the GPU's memory.

    def logits(self, windows: Sequence[Inputs]) -> list[Logits]:
        order, by_index = longest_first(windows), {}
        for first in range(0, len(order), _BATCH_SIZE):
            indices = order[first : first + _BATCH_SIZE]
            batch = self._run(pad_batch([windows[i] for i in indices]))
            rows = zip(indices, *(logits.numpy() for logits in batch), strict=True)
            for index, start, end, classes in rows:
                length = len(windows[index]["input_word_ids"])
                by_index[index] = Logits(start[:length], end[:length], classes)
        return [by_index[index] for index in range(len(windows))]

    def _run(self, batch: Inputs) -> LogitTensors:
        try:
            with self._lock:
                return self._forward(batch)
        except tf.errors.ResourceExhaustedError as error:
            raise RunError(
                "out of memory while answering; stop other programs on the GPU, or set "
                "CUDA_VISIBLE_DEVICES=-1 to use the CPU"
            ) from error
