"""Ways to turn windows into logits. A window's logits never depend on the others in the call."""

import threading
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import tensorflow as tf

from cat_bert import machine
from cat_bert.modeling import fused
from cat_bert.modeling.bundle import Bundle
from cat_bert.modeling.model import BATCH_INPUTS, CatBert, has_gpu, pad_batch, resolve_precision

Inputs = dict[str, np.ndarray]

BATCH_SIGNATURE = {name: tf.TensorSpec([None, None], tf.int32, name) for name in BATCH_INPUTS}
_BATCH_SIZE = 16


class Runtime(Protocol):
    def logits(self, windows: Sequence[Inputs]) -> list[np.ndarray]:
        """[length, start and end] for each window. Safe to call from several threads."""
        ...


def runtime_for(bundle: Bundle, task: str, precision: str) -> Runtime:
    precision = resolve_precision(precision)
    if has_gpu() or precision not in fused.DTYPES:
        return ReferenceRuntime(CatBert(bundle.spec, bundle.weights, precision), task)
    return CpuRuntime(CatBert(bundle.spec, bundle.weights), task, precision)


def longest_first(windows: Sequence[Inputs]) -> list[int]:
    return sorted(range(len(windows)), key=lambda i: -len(windows[i]["input_word_ids"]))


def across_cores(
    run: Callable[[Inputs], np.ndarray], windows: Sequence[Inputs]
) -> list[np.ndarray]:
    order = longest_first(windows)
    results = machine.core_pool().map(run, [windows[i] for i in order])
    by_index = dict(zip(order, results, strict=True))
    return [by_index[index] for index in range(len(windows))]


def fused_forward(model: CatBert, precision: str, aligned: bool = True) -> fused.FusedEncoder:
    """The encoder over a fixed copy of the model's weights."""
    variables = model.encoder.named_variables()
    packed = fused.pack(variables, model.spec.encoder)
    weights = {name: tf.cast(value, fused.DTYPES[precision]) for name, value in packed.items()}
    weights |= {name: v.value() for name, v in variables.items() if not fused.is_packed(name)}
    return fused.FusedEncoder(model.spec.encoder, weights, aligned)


class CpuRuntime:
    """The fused encoder, with one window on each core."""

    def __init__(self, model: CatBert, task: str, precision: str) -> None:
        encoder, head = fused_forward(model, precision), model.heads[task]
        forward = tf.function(lambda window: head(encoder(window), attend=True), autograph=False)
        self._head = head  # A traced function does not keep variables alive.
        self._forward = forward.get_concrete_function(fused.WINDOW_SIGNATURE)

    def logits(self, windows: Sequence[Inputs]) -> list[np.ndarray]:
        return across_cores(self._run, windows)

    def _run(self, window: Inputs) -> np.ndarray:
        with fused.on_this_thread():
            return self._forward(window).numpy()


class ReferenceRuntime:
    """Model Garden's encoder on padded batches of similar length, for a GPU."""

    def __init__(self, model: CatBert, task: str) -> None:
        self._model = model
        forward = tf.function(lambda batch: model(batch, task))
        self._forward = forward.get_concrete_function(BATCH_SIGNATURE)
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
