"""Reads the windows that `pack.py` wrote. It needs only NumPy."""

from pathlib import Path
from typing import Any

import numpy as np

BATCH = 32
_INPUTS = ("input_word_ids", "input_type_ids", "history_answer_ids")


class Windows:
    def __init__(self, path: Path) -> None:
        self.arrays = dict(np.load(path))
        self.lengths, self.labels = self.arrays["lengths"], self.arrays["labels"].astype(np.int32)
        self.sources, self.is_held_out = self.arrays["source"], self.arrays["is_held_out"]
        self._starts = np.cumsum(self.lengths) - self.lengths

    def inputs(self, at: int) -> dict[str, np.ndarray]:
        held = slice(self._starts[at], self._starts[at] + self.lengths[at])
        return {name: self.arrays[name][held].astype(np.int32) for name in _INPUTS}

    def batch(self, chosen: np.ndarray, length: int) -> list[np.ndarray]:
        mask = np.arange(length) < self.lengths[chosen, None]
        places = (self._starts[chosen, None] + np.arange(length)) * mask
        ids = [self.arrays[name][places] * mask for name in _INPUTS]
        return [np.array([*ids, mask], np.int32), self.labels[chosen]]

    def epoch(self, lengths: list[int], random: np.random.Generator) -> list[tuple[Any, int]]:
        """Batches of windows that are padded to the same length."""
        order, batches = random.permutation(np.flatnonzero(~self.is_held_out)), []
        for bucket, length in enumerate(lengths):
            own = order[np.searchsorted(lengths, self.lengths[order]) == bucket]
            batches += [(b, length) for b in own[: len(own) // BATCH * BATCH].reshape(-1, BATCH)]
        return [batches[at] for at in random.permutation(len(batches))]
