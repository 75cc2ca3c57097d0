"""Ways to turn windows into logits. A window's logits never depend on the others in the call."""

import threading
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import tensorflow as tf

from cat_bert import machine
from cat_bert.modeling import fused
from cat_bert.modeling.architectures import build_network
from cat_bert.modeling.bundle import Bundle
from cat_bert.modeling.network import Network, pad_batch
from cat_bert.modeling.one_window import one_window
from cat_bert.modeling.precision import has_gpu, resolve_precision

Inputs = dict[str, np.ndarray]

_BATCH_SIZE = 16


class Runtime(Protocol):
    def logits(self, windows: Sequence[Inputs]) -> list[np.ndarray]:
        """[length, columns] for each window. Safe to call from several threads."""
        ...


def runtime_for(bundle: Bundle, task: str, precision: str) -> Runtime:
    precision = resolve_precision(precision)
    if has_gpu() or precision not in fused.DTYPES:
        return ReferenceRuntime(build_network(bundle.spec, bundle.weights, precision), task)
    return CpuRuntime(build_network(bundle.spec, bundle.weights), task, precision)


def longest_first(windows: Sequence[Inputs]) -> list[int]:
    return sorted(range(len(windows)), key=lambda i: -len(windows[i]["input_word_ids"]))


def across_cores(
    run: Callable[[Inputs], np.ndarray], windows: Sequence[Inputs]
) -> list[np.ndarray]:
    order = longest_first(windows)
    results = machine.core_pool().map(run, [windows[i] for i in order])
    by_index = dict(zip(order, results, strict=True))
    return [by_index[index] for index in range(len(windows))]


class CpuRuntime:
    """One window on each core, through the fused encoder if the model is a BERT."""

    def __init__(self, model: Network, task: str, precision: str) -> None:
        # Kept, since a traced function does not keep variables alive.
        self._logits = logits = one_window(model, [task], precision)
        forward = tf.function(lambda window: logits(window)[task], autograph=False)
        with fused.on_this_thread():
            self._forward = forward.get_concrete_function(model.window_signature())

    def logits(self, windows: Sequence[Inputs]) -> list[np.ndarray]:
        return across_cores(self._run, windows)

    def _run(self, window: Inputs) -> np.ndarray:
        with fused.on_this_thread():
            return self._forward(window).numpy()


class ReferenceRuntime:
    """Model Garden's encoder on padded batches of similar length, for a GPU."""

    def __init__(self, model: Network, task: str) -> None:
        self._model = model
        forward = tf.function(lambda batch: model(batch, task))
        self._forward = forward.get_concrete_function(model.batch_signature())
        self._lock = threading.Lock()  # One batch at a time bounds the GPU's memory.

    def logits(self, windows: Sequence[Inputs]) -> list[np.ndarray]:
        order, by_index = longest_first(windows), {}
        for first in range(0, len(order), _BATCH_SIZE):
            indices = order[first : first + _BATCH_SIZE]
            with self._lock:
                batch = self._forward(pad_batch([windows[i] for i in indices])).numpy()
            for index, logits in zip(indices, batch, strict=True):
                by_index[index] = logits[: len(windows[index]["input_word_ids"])]
        return [by_index[index] for index in range(len(windows))]
