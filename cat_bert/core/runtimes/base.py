"""The runtime interface. A window's logits never depend on the other windows in the call."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Inputs = dict[str, np.ndarray]


class Logits(NamedTuple):
    """One head's logits for one window."""

    start: np.ndarray  # [length]
    end: np.ndarray  # [length]
    classes: np.ndarray  # [classes], read at [CLS]; empty if the head has no classes.


class Runtime(ABC):
    """Runs one head, or several on one pass through the encoder. Thread-safe."""

    @abstractmethod
    def logits_by_head(self, windows: Sequence[Inputs]) -> list[list[Logits]]:
        """For each window, the logits of each head that the runtime was made with."""

    def logits(self, windows: Sequence[Inputs]) -> list[Logits]:
        """For each window, the logits of the first head."""
        return [first for first, *_ in self.logits_by_head(windows)]


def longest_first(windows: Sequence[Inputs]) -> list[int]:
    return sorted(range(len(windows)), key=lambda i: -len(windows[i]["input_word_ids"]))
