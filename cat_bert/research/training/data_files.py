"""A task's training and dev files, checked before anything is trained or written."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from cat_bert.config import RunConfig
from cat_bert.core import files
from cat_bert.core.dialogue import Dialogue, NoSpan
from cat_bert.core.storage.run_folder import RunFolder
from cat_bert.errors import InputError
from cat_bert.research.datasets.reading import warn_of_misaligned
from cat_bert.research.held_out import is_held_out, split_hash
from cat_bert.research.tasks import DatasetTask

_DEV_SHARE = 0.2

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class DataFiles:
    task: DatasetTask
    train: Path
    dev: Path
    holds_out_dev: bool = False  # Then `dev` is the training file, and a fifth of it is scored.
    holds_out_articles: bool = False  # Holds out whole articles for calibration, not passages.

    @classmethod
    def in_folder(cls, task: DatasetTask, data_dir: Path) -> Self:
        """A user's own task needs no dev file."""
        train, dev = task.find_file(data_dir, "train"), task.find_file(data_dir, "dev")
        if task.is_public or os.path.lexists(dev) or not train.exists():
            return cls(task, train, dev)
        return cls(task, train, train, holds_out_dev=True)

    def split_for(self, config: RunConfig) -> Self:
        by_article = config.calibrates_on_articles and config.calibration_share > 0
        return replace(self, holds_out_articles=by_article and not self.holds_out_dev)

    def hashes(self) -> dict[str, str]:
        """The SHA-256 of each file that exists. A run can resume from its records without them."""
        paths = {"train": self.train, "dev": self.dev}
        found = {split: files.sha256(path) for split, path in paths.items() if path.is_file()}
        if self.holds_out_dev and found:
            found["dev"] = f"a fifth of {found['train']}"
        return found

    def held_out_share(self, calibration_share: float) -> float:
        """What `is_held_out` must be given to keep both dev and calibration out of training.

        Passages are ordered by hash: dev, then calibration, then training.
        """
        if self.holds_out_articles and calibration_share:
            # Articles are few, so take an exact count, which a fixed hash cut-off would not give.
            hashes = sorted({split_hash(d, True) for d in self.task.read(self.train)})
            count = round(len(hashes) * calibration_share)
            return hashes[count] / 2**32 if count else 0.0
        if not self.holds_out_dev:
            return calibration_share
        hashes = sorted({split_hash(d) for d in self.task.read(self.train)})
        if len(hashes) < 2:
            raise InputError(
                f"{self.train}: has one passage, so none can be held out to score; add a dev file"
            )
        count = max(round(len(hashes) * _DEV_SHARE), 1)
        count += round((len(hashes) - count) * calibration_share)
        return hashes[count] / 2**32 if count < len(hashes) else 1.0

    def read_train(self, calibration_share: float) -> list[Dialogue]:
        """The training dialogues, with the calibration split but without a held-out dev split."""
        dev_share = self.held_out_share(0)
        dialogues = [d for d in self.task.read(self.train) if not is_held_out(d, dev_share)]
        labelled = [
            dialogue for dialogue in dialogues if any(t.is_labelled for t in dialogue.turns)
        ]
        if not labelled:
            raise InputError(f"{self.train}: no question has an answer that matches its passage")
        share = self.held_out_share(calibration_share)
        held_out = sum(is_held_out(d, share, self.holds_out_articles) for d in labelled)
        if self.holds_out_articles and not share:
            logger.info("%s has too few articles to spare one to calibrate on", self.train)
        elif calibration_share and held_out in (0, len(labelled)):
            raise InputError(
                f"`calibration_share`={calibration_share} holds out {held_out} of the "
                f"{len(labelled)} dialogues in {self.train}; both sides need some"
            )
        return dialogues

    def read_dev(self) -> list[Dialogue]:
        dialogues = self.task.read_gold(self.dev)
        if not self.holds_out_dev:
            return dialogues
        share = self.held_out_share(0)
        return [dialogue for dialogue in dialogues if is_held_out(dialogue, share)]

    def describe(self, trained: list[Dialogue]) -> None:
        """Logs the files' statistics, so that a misread file is noticed before any training."""
        whole = self.task.read(self.dev)
        if self.holds_out_dev:
            _describe(self.train, whole)
            logger.info(
                "%s has no dev file, so a fifth of its passages, with %d dialogues, are held out "
                "to score",
                *(self.task.name, len(whole) - len(trained)),
            )
        else:
            _describe(self.train, trained)
            _describe(self.dev, whole)

    def read_held_out(self, calibration_share: float) -> list[Dialogue]:
        """The dialogues to calibrate on."""
        low, high = self.held_out_share(0), self.held_out_share(calibration_share)
        dialogues = self.task.read(self.train)
        return [
            d
            for d in dialogues
            if is_held_out(d, high, self.holds_out_articles) and not is_held_out(d, low)
        ]


def _describe(path: Path, dialogues: list[Dialogue]) -> None:
    labels = [turn.label for dialogue in dialogues for turn in dialogue.turns]
    yes_no_count = labels.count(NoSpan.YES) + labels.count(NoSpan.NO)
    logger.info(
        "%s: %d dialogues, %d questions, %.0f%% without an answer%s",
        *(path, len(dialogues), len(labels)),
        100 * labels.count(NoSpan.UNANSWERABLE) / len(labels),
        f", {yes_no_count} with a yes or no" if yes_no_count else "",
    )
    warn_of_misaligned(path, dialogues)


def skip_calibration_if_small(
    config: RunConfig, data: Sequence[DataFiles], folder: RunFolder
) -> RunConfig:
    """Holds nothing out if a task would have under `min_calibration_questions` to calibrate on."""
    if not (config.min_calibration_questions and config.calibration_share):
        return config
    uncalibrated = replace(config, calibration_share=0.0)
    if folder.holds_a_run():  # Its training files need not be there any more.
        return config if folder.read_record().config.calibration_share else uncalibrated
    for source in data:
        held_out = source.read_held_out(config.calibration_share)
        if sum(t.is_labelled for d in held_out for t in d.turns) < config.min_calibration_questions:
            logger.info("%s has too few questions to spare some to calibrate on", source.train)
            return uncalibrated
    return config


def epochs_to_steps(config: RunConfig, data: Sequence[DataFiles], folder: RunFolder) -> RunConfig:
    """Turns epochs into steps as Google's BERT does, by counting questions."""
    if config.epochs is None:
        return config
    if folder.holds_a_run():  # Its training files need not be there any more.
        return config.with_steps(folder.read_record().config.stages[0].num_train_steps)
    questions = sum(len(d.turns) for source in data for d in source.task.read(source.train))
    return config.with_steps(max(config.epochs * questions // config.train_batch_size, 1))
