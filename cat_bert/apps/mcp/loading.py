"""Loads in the background, since a client gives up on a handshake that waits for downloads."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from cat_bert.errors import RunError

TIMEOUT_SECONDS = 25.0  # Clients commonly wait 60 for a call, and `ask` needs two things loaded.

_Loaded = TypeVar("_Loaded")

logger = logging.getLogger(__name__)


class BackgroundLoader(Generic[_Loaded]):
    """After a failure, such as a broken download, the next call tries again."""

    def __init__(self, what: str, load: Callable[[], _Loaded]) -> None:
        self._what, self._load = what, load
        self._lock = threading.Lock()
        self._attempt: Future[_Loaded] | None = None

    def start(self) -> Future[_Loaded]:
        with self._lock:
            if not self._attempt or (self._attempt.done() and self._attempt.exception()):
                self._attempt = Future()
                threading.Thread(target=self._run, args=[self._attempt], daemon=True).start()
            return self._attempt

    def get(self) -> _Loaded:
        if not wait([attempt := self.start()], TIMEOUT_SECONDS).done:
            raise RunError(
                f"still loading {self._what}; a first start can take minutes, so call again"
            )
        return attempt.result()

    def _run(self, attempt: Future[_Loaded]) -> None:
        try:
            attempt.set_result(self._load())
        except Exception as error:
            logger.warning("Could not load %s: %s", self._what, error)
            attempt.set_exception(error)
