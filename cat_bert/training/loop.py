"""Algorithm 1: stage after stage of sampled steps, on orbit."""

import contextlib
import io
import logging
import signal
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import orbit
import tensorflow as tf
from tqdm import tqdm

from cat_bert.config import RunConfig, Stage
from cat_bert.errors import Stopped
from cat_bert.features.record_reader import RecordReader
from cat_bert.modeling.network import Network, Variables
from cat_bert.progress import progress_bar
from cat_bert.storage.bundle import Weights
from cat_bert.storage.run_folder import RunFolder
from cat_bert.training.checkpoints import save_checkpoint
from cat_bert.training.cluster import Cluster
from cat_bert.training.options import Options
from cat_bert.training.sampling import Sampler
from cat_bert.training.stage_trainer import StageTrainer
from cat_bert.training.stopping import DeferredStop
from cat_bert.training.summaries import Summaries

_LOG_EVERY_STEPS = 10

logger = logging.getLogger(__name__)


class _Trainer(orbit.AbstractTrainer):
    def __init__(self, steps: Callable[[int], dict[str, float]]) -> None:
        super().__init__()
        self._steps = steps

    def train(self, num_steps: tf.Tensor) -> dict[str, float]:
        return self._steps(int(num_steps))


@dataclass
class Loop:
    model: Network
    config: RunConfig
    options: Options
    cluster: Cluster
    folder: RunFolder
    records: Mapping[str, RecordReader]
    # Dev F1 by task after a step. It is given a function to call now and then, which may raise.
    evaluate: Callable[[int, Callable[[], None]], dict[str, float]]
    step: int  # Steps done, counted on across stages.

    def __post_init__(self) -> None:
        config, sizes = self.config, {task: len(r) for task, r in self.records.items()}
        self._sampler = Sampler(sizes, config.train_batch_size, config.stages, config.seed)
        self._save_every = self.options.checkpoint_interval(config.total_steps)
        self._stage_ends = [last for _, _, last in config.stage_bounds()]
        self._global_step = tf.Variable(self.step, dtype=tf.int64, trainable=False)
        tensorboard = self.folder.tensorboard if self.cluster.is_chief else None
        self.summaries = Summaries(tensorboard, self._global_step)
        self._stop = DeferredStop()

    def run(self, optimizer_state: Weights) -> None:
        """Trains to the end. `optimizer_state` is from the checkpoint at `step`, and is emptied."""
        if (
            self.step == 0 and 0 in self._stage_ends
        ):  # A stage of no steps still ends in a checkpoint.
            self._save({})
        for number, (stage, first, last) in enumerate(self.config.stage_bounds(), start=1):
            if self.step >= last:
                continue
            logger.info(
                "Stage %d, steps %d to %d: training the %s weights",
                *(number, first + 1, last, _trained(stage)),
            )
            trainer = StageTrainer(
                self.model, self.config, stage, first, self.options, self.cluster.strategy
            )
            if self.step > first:
                trainer.restore(optimizer_state)
            optimizer_state.clear()
            bar = progress_bar(
                logger, f"Stage {number}", last - first, "step", initial=self.step - first
            )
            with self._stop, bar:
                self._run_stage(trainer, last, bar)

    def _run_stage(self, trainer: StageTrainer, last: int, bar: tqdm) -> None:
        intervals = (_LOG_EVERY_STEPS, self._save_every, self.options.eval_every_steps or last)
        controller = orbit.Controller(
            global_step=self._global_step,
            trainer=_Trainer(lambda count: self._steps(trainer, count, bar)),
            steps_per_loop=lambda step: int(min(n - step % n for n in intervals)),
            train_actions=[lambda output: output.update(self._between_loops(trainer))],
            summary_manager=self.summaries,
        )
        # orbit prints each loop to stdout, which is for results.
        with contextlib.redirect_stdout(io.StringIO()):
            controller.train(last)

    def _steps(self, trainer: StageTrainer, count: int, bar: tqdm) -> dict[str, float]:
        losses = defaultdict(list)
        for _ in range(count):
            task = self._sampler.task(self.step)
            examples = [self.records[task][index] for index in self._sampler.indices(self.step)]
            losses[task].append(trainer.step(self.step, task, examples))
            self.step += 1
            bar.set_postfix_str(f"{task} loss {losses[task][-1]:.2f}", refresh=False)
            bar.update()
            if self.cluster.anyone(self._stop.signal_number is not None):
                self._save(trainer.state())
                self.cluster.wait_for_all()
                raise Stopped(
                    self._stop.signal_number or signal.SIGTERM,
                    f"Stopped and saved at step {self.step}. The same command resumes the run.",
                )
        self._global_step.assign(self.step)
        output = {f"loss/{task}": float(np.mean(values)) for task, values in losses.items()}
        return output | {"learning_rate": trainer.rate(self.step - 1)}

    def _between_loops(self, trainer: StageTrainer) -> dict[str, Any]:
        every = self.options.eval_every_steps
        evaluating = every and self.step % every == 0 and self.step < self.config.total_steps
        if evaluating or self.step % self._save_every == 0 or self.step in self._stage_ends:
            self._save(trainer.state())
        if not (evaluating and self.cluster.is_chief):
            return {}
        scores = self.evaluate(self.step, self._stop.raise_if_requested)
        return {f"dev_f1/{task}": f1 for task, f1 in scores.items()}

    def _save(self, optimizer_state: Variables) -> None:
        if self.cluster.is_chief:
            # The next stage starts a new optimiser, so a stage's end needs only the weights.
            state = {} if self.step in self._stage_ends else optimizer_state
            variables = self.model.named_variables()
            save_checkpoint(self.folder, self.step, variables, state, self._stage_ends)


def _trained(stage: Stage) -> str:
    owner = "" if stage.member == "reader" else f"{stage.member}'s "
    return owner + " and ".join(stage.trains)
