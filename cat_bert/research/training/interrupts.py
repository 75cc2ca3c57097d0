"""Defers Ctrl-C and SIGTERM until the current step is over, so that it can be checkpointed."""

import signal
import threading
from types import FrameType
from typing import Any, Self

from cat_bert.errors import Stopped


class DeferredStop:
    """A second Ctrl-C stops at once. The last checkpoint is safe either way."""

    def __init__(self) -> None:
        self.signal_number: int | None = None
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._previous[number] = signal.signal(number, self._handle_signal)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        if kind is None:
            self.raise_if_requested()

    def _handle_signal(self, number: int, frame: FrameType | None) -> None:
        if number == self.signal_number == signal.SIGINT:
            raise Stopped(number)
        self.signal_number = number

    def raise_if_requested(self) -> None:
        if self.signal_number:
            raise Stopped(self.signal_number)
