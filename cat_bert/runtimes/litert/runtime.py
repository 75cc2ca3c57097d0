"""Runs a LiteRT file."""

import contextlib
import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ai_edge_litert.interpreter import Interpreter, SignatureRunner

from cat_bert import machine
from cat_bert.runtimes.base import Inputs, Logits

_MUTING = threading.Lock()
_MOST_CORES_A_WINDOW = 8  # A window's products are too small to share among many more.


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """LiteRT's C++ writes notices straight to stderr, whatever the log level."""
    with _MUTING, Path(os.devnull).open("w") as null, os.fdopen(os.dup(2), "w") as stderr:
        os.dup2(null.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


class LiteRtRuntime:
    """Splits each window's products among the cores, so that even one question uses them all.

    An interpreter is not thread-safe and packs its own copy of the weights, so there is one for
    each group of cores.
    """

    def __init__(self, content: bytes, task: str) -> None:
        self._content = content
        self._task = task
        groups = -(-machine.core_count() // _MOST_CORES_A_WINDOW)
        self._cores = machine.core_count() // groups
        self._pool = ThreadPoolExecutor(groups, thread_name_prefix="cat-bert")
        self._local = threading.local()
        with muted():  # Only a process's first interpreter announces itself.
            self._pool.submit(self._runner).result()

    def logits(self, windows: Sequence[Inputs]) -> list[Logits]:
        return list(self._pool.map(self._run, windows))

    def _run(self, window: Inputs) -> Logits:
        columns = self._runner()(**window)[self._task]  # [length, 2 + classes]
        return Logits(columns[:, 0], columns[:, 1], columns[0, 2:])

    def _runner(self) -> SignatureRunner:
        if not hasattr(self._local, "runner"):
            interpreter = Interpreter(model_content=self._content, num_threads=self._cores)
            interpreter.allocate_tensors()
            self._local.runner = interpreter.get_signature_runner()
        return self._local.runner
