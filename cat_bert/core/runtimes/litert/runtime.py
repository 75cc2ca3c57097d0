"""Runs a LiteRT file."""

import contextlib
import ctypes
import os
import sys
import threading
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, SignatureRunner

from cat_bert.core import machine
from cat_bert.core.runtimes.base import Inputs, Logits, Runtime

_STDERR_LOCK = threading.Lock()
_MAX_CORES_PER_WINDOW = 8  # A window's matmuls are too small to split among many more.
_MAX_INTERPRETERS = 16

_LIVE_INTERPRETERS: weakref.WeakSet[Interpreter] = weakref.WeakSet()


def _never_free_inherited_interpreters() -> None:
    """Freeing one joins its threads, which a forked child does not have, and that can crash."""
    for interpreter in _LIVE_INTERPRETERS:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(interpreter))


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_never_free_inherited_interpreters)


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Silences stderr, to which LiteRT's C++ writes notices whatever the log level."""
    with _STDERR_LOCK, Path(os.devnull).open("w") as null, os.fdopen(os.dup(2), "w") as stderr:
        os.dup2(null.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


class Interpreters:
    """Runs windows through a LiteRT file, from ids to named outputs, on all the cores.

    An interpreter is not thread-safe and packs its own copy of the weights, so there is one for
    each group of cores, which split each window's matmuls.
    """

    def __init__(self, content: bytes, max_cores_each: int) -> None:
        self._content = content
        groups = min(-(-machine.core_count() // max_cores_each), _MAX_INTERPRETERS)
        self._cores = machine.core_count() // groups
        self._pool = machine.ThreadPool(groups)
        self._local = threading.local()
        # A fork drops other threads' locals before its hooks run, so they are held here too.
        self._held: list[Interpreter] = []
        with muted():  # Only a process's first interpreter announces itself.
            self._pool.submit(self._runner).result()

    def run(self, windows: Sequence[Inputs]) -> list[dict[str, np.ndarray]]:
        """Safe to call from several threads."""
        return list(self._pool.map(lambda window: self._runner()(**window), windows))

    def _runner(self) -> SignatureRunner:
        if not hasattr(self._local, "runner"):
            interpreter = Interpreter(model_content=self._content, num_threads=self._cores)
            self._held.append(interpreter)
            _LIVE_INTERPRETERS.add(interpreter)
            interpreter.allocate_tensors()
            self._local.runner = interpreter.get_signature_runner()
        return self._local.runner


class LiteRtRuntime(Runtime):
    """Splits each window's matmuls among the cores, so that even one question uses them all."""

    def __init__(self, content: bytes, *tasks: str) -> None:
        self._interpreters, self._tasks = Interpreters(content, _MAX_CORES_PER_WINDOW), tasks

    def logits_by_head(self, windows: Sequence[Inputs]) -> list[list[Logits]]:
        # Each is [length, 2 + classes].
        found = (
            map(outputs.__getitem__, self._tasks) for outputs in self._interpreters.run(windows)
        )
        return [[Logits(x[:, 0], x[:, 1], x[0, 2:]) for x in heads] for heads in found]
