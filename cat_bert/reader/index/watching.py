"""A background thread that polls for changed files, and indexes while no question is waiting.

It polls because file system events miss network drives, and inotify's watches run out.
"""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from typing import Self

from cat_bert.errors import InputError, RunError

_SECONDS_BETWEEN_POLLS = 1.0
# A huge folder is polled less often, so that it takes at most this share of a core.
_MAX_POLLING_SHARE = 0.015

logger = logging.getLogger(__name__)


class Watcher:
    def __init__(self, refresh: Callable[[], bool], index_a_batch: Callable[[], bool]) -> None:
        """Each of the two says whether there was anything to do."""
        self._refresh, self._index_a_batch = refresh, index_a_batch
        self._stopped = threading.Event()
        self._open_questions = 0
        self._question_ended = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="cat-bert watcher", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join(1)  # Long enough for a batch of vectors, but not for a large file.

    @contextlib.contextmanager
    def answering(self) -> Iterator[None]:
        """Indexing pauses meanwhile, so that the question has the cores."""
        with self._question_ended:
            self._open_questions += 1
        try:
            yield
        finally:
            with self._question_ended:
                self._open_questions -= 1
                self._question_ended.notify()

    def _run(self) -> None:
        poll_at, rest, problem = time.monotonic(), 0.0, ""
        while not self._stopped.is_set():
            if time.monotonic() >= poll_at:
                began, has_changed = time.thread_time(), False
                try:
                    has_changed, problem = self._refresh(), ""
                except (InputError, RunError) as error:
                    if problem != (problem := str(error)):
                        logger.warning("Changed files were not read: %s", problem)
                if not has_changed:  # Or the time went on reading files, and not on polling.
                    rest = (time.thread_time() - began) / _MAX_POLLING_SHARE
                poll_at = time.monotonic() + max(_SECONDS_BETWEEN_POLLS, rest)
            with self._question_ended:  # Under a steady load indexing still makes progress.
                self._question_ended.wait_for(lambda: not self._open_questions, timeout=1)
            if not self._index_a_batch():
                self._stopped.wait(poll_at - time.monotonic())
