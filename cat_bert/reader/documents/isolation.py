"""Parses files in a worker process, so that a parser's crash or hang fails only that file."""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Self, TypeVar

from cat_bert.core import limits
from cat_bert.core.paths import PACKAGE
from cat_bert.errors import InputError, TransientReadError, inside
from cat_bert.reader.documents import formats
from cat_bert.reader.documents.document import Document
from cat_bert.reader.documents.drafts import Job
from cat_bert.reader.documents.worker import TIMED_OUT

MAX_MEMORY_BYTES = 2_000_000_000
# The timeout for a file, or for each page of a PDF. A file gets another second for each 200 kB.
MAX_SECONDS = 60.0
_MIN_BYTES_PER_SECOND = 200_000
_WORKER = "cat_bert.reader.documents.worker"

_Result = TypeVar("_Result")


class Parser:
    """Parses one file at a time. The worker process starts when a file first needs it.

    Any thread may close it, which ends the parsing at once.
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._end_process()

    def parse(self, name: str, data: bytes, limit: int = limits.MAX_CHARACTERS) -> Document:
        """`limit` counts characters."""
        with inside(name):
            if formats.is_plain_text(name, data):
                return formats.parse(name, Job(data, limit))
        return self.run(formats.parse, name, data, limit)

    def run(
        self, task: Callable[[str, Job], _Result], name: str, data: bytes, limit: int = 0
    ) -> _Result:
        """Runs `task` on the file in the worker process, so `task` must be picklable."""
        with inside(name):
            seconds, process = (
                MAX_SECONDS + len(data) // _MIN_BYTES_PER_SECOND,
                self._running_process(),
            )
            assert process.stdin and process.stdout
            try:
                pickle.dump((task, name, data, limit, seconds), process.stdin)
                process.stdin.flush()
                reply = pickle.load(process.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(1)
                self._end_process()
                if process.returncode == TIMED_OUT:
                    raise InputError(f"not read within the limit of {seconds:g} seconds") from None
                raise TransientReadError("its parser crashed, or ran out of memory") from None
            if isinstance(reply, Exception):
                raise reply
            return reply

    def _running_process(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._is_closed:
                raise InputError("the reading was stopped")
            # Not multiprocessing, which would fork a model's threads or rerun the user's script.
            # With -P, a Python file among the documents is not imported in place of a library.
            self._process = self._process or subprocess.Popen(
                [sys.executable, "-P", "-m", _WORKER, str(MAX_MEMORY_BYTES)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | _environment(),
            )
            return self._process

    def _end_process(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            with contextlib.suppress(OSError), process:  # On exit, closes its pipes and waits.
                process.kill()


def _environment() -> dict[str, str]:
    """Gives the worker our import path, and stops libraries from reserving unused memory."""
    paths = [str(PACKAGE.parent), *filter(None, sys.path)]
    return {
        "PYTHONPATH": os.pathsep.join(paths),
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_THREAD_LIMIT": "1",
        "MIMALLOC_ARENA_RESERVE": "32MiB",  # Otherwise liteparse reserves a gigabyte.
    }
