"""What the runtimes share. A window's logits never depend on the other windows in the call."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from cat_bert import machine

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


def across_cores(run: Callable[[Inputs], Logits], windows: Sequence[Inputs]) -> list[Logits]:
    order = longest_first(windows)
    results = machine.core_pool().map(run, [windows[i] for i in order])
    by_index = dict(zip(order, results, strict=True))
    return [by_index[index] for index in range(len(windows))]
