"""TensorFlow's threads do not survive a fork, so a forked process must answer without it."""

import functools
import os
from collections.abc import Callable, Sequence

from cat_bert.core.runtimes.base import Inputs, Logits, Runtime


@functools.cache
def _tensorflow_process() -> int:
    """The pid of the first caller. Forked children inherit the cached value."""
    return os.getpid()


class ForkSafeRuntime(Runtime):
    """Uses `on_tensorflow`, or `after_a_fork` in a fork of a process that has run TensorFlow."""

    def __init__(
        self, on_tensorflow: Callable[[], Runtime], after_a_fork: Callable[[], Runtime]
    ) -> None:
        self._on_tensorflow = functools.cache(on_tensorflow)
        self._after_a_fork = functools.cache(after_a_fork)
        self._current()  # So that a model which cannot run fails as it is loaded.

    def _current(self) -> Runtime:
        is_forked = os.getpid() != _tensorflow_process()
        return self._after_a_fork() if is_forked else self._on_tensorflow()

    def logits_by_head(self, windows: Sequence[Inputs]) -> list[list[Logits]]:
        return self._current().logits_by_head(windows)
