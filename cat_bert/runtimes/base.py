"""What the runtimes share. A window's logits never depend on the other windows in the call."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

Inputs = dict[str, np.ndarray]


class Logits(NamedTuple):
    """One window's."""

    start: np.ndarray  # [length]
    end: np.ndarray  # [length]
    classes: np.ndarray  # [classes], read at [CLS]; empty if the head has no classes.


class Runtime(Protocol):
    def logits(self, windows: Sequence[Inputs]) -> list[Logits]:
        """Safe to call from several threads."""
        ...


def longest_first(windows: Sequence[Inputs]) -> list[int]:
    return sorted(range(len(windows)), key=lambda i: -len(windows[i]["input_word_ids"]))
