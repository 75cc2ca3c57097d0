"""Which task and which windows each step trains on: a function of the seed and the step alone.

So a resumed run needs no saved iterator, and every worker agrees without talking.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from cat_bert.config import Stage, TaskPolicy
from cat_bert.research.held_out import stable_hash


class Sampler:
    def __init__(
        self, sizes: Mapping[str, int], batch_size: int, stages: Sequence[Stage], seed: int
    ) -> None:
        """`sizes` gives each task's number of windows, the target's first."""
        self._tasks = list(sizes)
        self._sizes = sizes
        self._batch_size = batch_size
        self._seed = seed
        self._orders: dict[str, tuple[int, np.ndarray]] = {}
        # Section 3.4's training policy: every task with equal probability.
        total = sum(stage.num_train_steps for stage in stages)
        self._schedule = np.random.default_rng([seed, 0]).integers(len(sizes), size=total)
        first = 0
        for stage in stages:
            steps = stage.num_train_steps
            if stage.policy != TaskPolicy():
                random = np.random.default_rng([seed, 2, first])
                self._schedule[first : first + steps] = _draw(stage.policy, sizes, steps, random)
            first += steps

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


def _draw(
    policy: TaskPolicy, sizes: Mapping[str, int], steps: int, random: np.random.Generator
) -> np.ndarray:
    """The index of each step's task."""
    given = policy.task_weights or dict.fromkeys(sizes, 1.0)
    weights = np.array([given.get(task, 0.0) for task in sizes], float)
    if policy.task_temperature is not None:
        weights *= np.array(list(sizes.values()), float) ** (1 / policy.task_temperature)
    drawn = random.choice(len(sizes), steps, p=weights / weights.sum())
    if policy.anneal_to_target:
        drawn[random.random(steps) < np.arange(steps) / max(steps - 1, 1)] = 0
    return drawn
