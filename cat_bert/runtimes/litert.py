"""Runs an int8 export, with no need of TensorFlow."""

import contextlib
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from ai_edge_litert.interpreter import Interpreter

from cat_bert.runtimes.base import Inputs, Logits, across_cores

_MUTING = threading.Lock()


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """LiteRT's C++ writes notices straight to stderr, whatever the log level."""
    with _MUTING, Path(os.devnull).open("w") as null, os.fdopen(os.dup(2), "w") as stderr:
        os.dup2(null.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


class Int8Runtime:
    """An interpreter is not thread-safe, so each core has its own."""

    def __init__(self, path: Path, task: str) -> None:
        self._content = path.read_bytes()
        self._task = task
        self._local = threading.local()
        with muted():  # Only a process's first interpreter announces itself.
            self._interpreter().allocate_tensors()

    def logits(self, windows: Sequence[Inputs]) -> list[Logits]:
        return across_cores(self._run, windows)

    def _run(self, window: Inputs) -> Logits:
        if not hasattr(self._local, "runner"):
            self._local.runner = self._interpreter().get_signature_runner()
        columns = self._local.runner(**window)[self._task]  # [length, 2 + classes]
        return Logits(columns[:, 0], columns[:, 1], columns[0, 2:])

    def _interpreter(self) -> Interpreter:
        return Interpreter(model_content=self._content, num_threads=1)
