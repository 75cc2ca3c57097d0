"""Which task and which windows each step trains on: a function of the seed and the step.

So a resumed run needs no saved iterator, and every worker agrees without talking. A dynamic policy
depends on the losses too, which all workers share and checkpoints keep.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from cat_bert.config import LONG_ANSWERS, Stage, TaskPolicy
from cat_bert.errors import InputError
from cat_bert.policies import policy_named
from cat_bert.research.held_out import stable_hash

_RECENT_LOSSES = 20
_UNDRAWN = -1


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
        self._losses = np.zeros(total, np.float32)
        self._dynamic: list[tuple[range, TaskPolicy]] = []
        first = 0
        for stage in stages:
            steps = stage.num_train_steps
            if stage.policy.task_policy:
                self._dynamic.append((range(first, first + steps), stage.policy))
                self._schedule[first : first + steps] = _UNDRAWN
            elif stage.policy != TaskPolicy():
                random = np.random.default_rng([seed, 2, first])
                self._schedule[first : first + steps] = _draw(stage.policy, sizes, steps, random)
            first += steps

    def task(self, step: int) -> str:
        if self._schedule[step] == _UNDRAWN:
            self._schedule[step] = self._draw_dynamically(step)
        return self._tasks[self._schedule[step]]

    def indices(self, step: int) -> list[int]:
        """The step's batch: the next windows in its task's shuffle, which is new for each pass."""
        task = self.task(step)
        first = self._batch_size * np.count_nonzero(self._schedule[:step] == self._schedule[step])
        places = (divmod(n, self._sizes[task]) for n in range(first, first + self._batch_size))
        return [int(self._order(task, epoch)[place]) for epoch, place in places]

    def record_loss(self, step: int, loss: float) -> None:
        self._losses[step] = loss

    def shares(self, steps: range) -> dict[str, float]:
        """Each task's, of steps that are done."""
        counts = Counter(map(self.task, steps))
        return {task: counts[task] / len(steps) for task in self._tasks}

    def state(self) -> dict[str, np.ndarray]:
        """What a checkpoint must keep. To restore it, write into these arrays."""
        if not self._dynamic:
            return {}
        return {"sampler/schedule": self._schedule, "sampler/losses": self._losses}

    def _draw_dynamically(self, step: int) -> int:
        policy = next(policy for steps, policy in self._dynamic if step in steps)
        known = max(step - 1, 0)  # A batch is fetched while the one before it is trained on.
        losses = {
            task: self._losses[:known][self._schedule[:known] == at][-_RECENT_LOSSES:].tolist()
            for at, task in enumerate(self._tasks)
        }
        given = policy_named(policy.task_policy or "")(step, losses)
        weights = _weights(policy, self._sizes) * [given.get(task, 0.0) for task in self._tasks]
        if given.keys() - losses.keys() or weights.min() < 0 or not 0 < weights.sum() < np.inf:
            raise InputError(
                f"`task_policy`={policy.task_policy} gave {given} at step {step}; it must give "
                f"{', '.join(losses)} finite weights, none below 0 and not all 0"
            )
        random = np.random.default_rng([self._seed, 3, step])
        return int(random.choice(len(weights), p=weights / weights.sum()))

    def _order(self, task: str, epoch: int) -> np.ndarray:
        if task not in self._orders or self._orders[task][0] != epoch:
            random = np.random.default_rng([self._seed, 1, stable_hash(task), epoch])
            # A question's right and wrong chunks are neighbours in the long answers' file. In one
            # batch, what their gradients share cancels, and leaves what tells them apart.
            size, kept_together = self._sizes[task], self._batch_size if task == LONG_ANSWERS else 1
            firsts = kept_together * random.permutation(-(-size // kept_together))
            order = np.add.outer(firsts, np.arange(kept_together)).ravel()
            self._orders[task] = epoch, order[order < size]
        return self._orders[task][1]


def _weights(policy: TaskPolicy, sizes: Mapping[str, int]) -> np.ndarray:
    given = policy.task_weights or dict.fromkeys(sizes, 1.0)
    weights = np.array([given.get(task, 0.0) for task in sizes], float)
    if policy.task_temperature is not None:
        weights *= np.array(list(sizes.values()), float) ** (1 / policy.task_temperature)
    return weights


def _draw(
    policy: TaskPolicy, sizes: Mapping[str, int], steps: int, random: np.random.Generator
) -> np.ndarray:
    """The index of each step's task."""
    weights = _weights(policy, sizes)
    drawn = random.choice(len(sizes), steps, p=weights / weights.sum())
    if policy.anneal_to_target:
        drawn[random.random(steps) < np.arange(steps) / max(steps - 1, 1)] = 0
    return drawn
