"""The int8 form of a model: the fused encoder, converted for LiteRT."""

import contextlib
import io
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from cat_bert.inference.runtimes import Inputs, across_cores
from cat_bert.modeling.architectures import build_network
from cat_bert.modeling.bundle import Bundle
from cat_bert.modeling.one_window import one_window

_MUTING = threading.Lock()


@contextlib.contextmanager
def _muted() -> Iterator[None]:
    """LiteRT's C++ writes notices straight to stderr, whatever the log level."""
    with _MUTING, Path(os.devnull).open("w") as null, os.fdopen(os.dup(2), "w") as stderr:
        os.dup2(null.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


def convert(bundle: Bundle) -> bytes:
    """Weights become int8. Activations are quantised as they come, so no sample data is needed."""
    model = build_network(bundle.spec, bundle.weights)
    forward = one_window(model, bundle.spec.tasks, "fp32", aligned=False)
    module = tf.Module()
    module.weights = list(model.named_variables().values())
    function = tf.function(forward, autograph=False).get_concrete_function(model.window_signature())
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], module)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    with _muted(), contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()


class Int8Runtime:
    """An interpreter is not thread-safe, so each core has its own."""

    def __init__(self, path: Path, task: str) -> None:
        self._content = path.read_bytes()
        self._task = task
        self._local = threading.local()
        with _muted():  # Only a process's first interpreter announces itself.
            self._interpreter().allocate_tensors()

    def logits(self, windows: Sequence[Inputs]) -> list[np.ndarray]:
        return across_cores(self._run, windows)

    def _run(self, window: Inputs) -> np.ndarray:
        if not hasattr(self._local, "runner"):
            self._local.runner = self._interpreter().get_signature_runner()
        return self._local.runner(**window)[self._task]

    def _interpreter(self) -> Any:
        from ai_edge_litert.interpreter import Interpreter

        return Interpreter(model_content=self._content, num_threads=1)
