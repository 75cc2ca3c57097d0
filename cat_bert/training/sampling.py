"""Which task and which windows each step trains on: a function of the seed and the step alone.

So a resumed run needs no saved iterator, and every worker agrees without talking.
"""

from collections.abc import Mapping

import numpy as np

from cat_bert.dialogue import stable_hash


class Sampler:
    def __init__(self, sizes: Mapping[str, int], batch_size: int, steps: int, seed: int) -> None:
        """`sizes` gives each task's number of windows."""
        self._tasks = list(sizes)
        self._sizes = sizes
        self._batch_size = batch_size
        self._seed = seed
        self._orders: dict[str, tuple[int, np.ndarray]] = {}
        # Section 3.4's training policy: every task with equal probability.
        self._schedule = np.random.default_rng([seed, 0]).integers(len(sizes), size=steps)

    def task(self, step: int) -> str:
        return self._tasks[self._schedule[step]]

    def indices(self, step: int) -> list[int]:
        """The step's batch: the next windows in its task's shuffle, which is new for each pass."""
        task = self.task(step)
        first = self._batch_size * np.count_nonzero(self._schedule[:step] == self._schedule[step])
        places = (divmod(n, self._sizes[task]) for n in range(first, first + self._batch_size))
        return [int(self._order(task, epoch)[place]) for epoch, place in places]

    def _order(self, task: str, epoch: int) -> np.ndarray:
        if task not in self._orders or self._orders[task][0] != epoch:
            random = np.random.default_rng([self._seed, 1, stable_hash(task), epoch])
            self._orders[task] = epoch, random.permutation(self._sizes[task])
        return self._orders[task][1]
