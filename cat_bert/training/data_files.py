"""A task's two files, checked before anything is trained or written."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cat_bert import files
from cat_bert.config import RunConfig
from cat_bert.datasets.reading import warn_of_misaligned
from cat_bert.dialogue import Dialogue, is_held_out
from cat_bert.errors import InputError
from cat_bert.storage.run_folder import RunFolder
from cat_bert.tasks import Task


@dataclass(frozen=True)
class DataFiles:
    task: Task
    train: Path
    dev: Path

    def hashes(self) -> dict[str, str]:
        """Of the files that are there: a run can resume from its records without the source."""
        paths = {"train": self.train, "dev": self.dev}
        return {split: files.sha256(path) for split, path in paths.items() if path.is_file()}

    def read_train(self, calibration_share: float) -> list[Dialogue]:
        dialogues = self.task.read(self.train)
        labelled = [
            dialogue for dialogue in dialogues if any(t.is_labelled for t in dialogue.turns)
        ]
        if not labelled:
            raise InputError(f"{self.train}: no question has an answer that matches its passage")
        held_out = sum(is_held_out(dialogue, calibration_share) for dialogue in labelled)
        if calibration_share and held_out in (0, len(labelled)):
            raise InputError(
                f"`calibration_share`={calibration_share} holds out {held_out} of the "
                f"{len(labelled)} dialogues in {self.train}; both sides need some"
            )
        warn_of_misaligned(self.train, dialogues)
        return dialogues

    def read_dev(self) -> list[Dialogue]:
        dialogues = self.task.read_gold(self.dev)
        warn_of_misaligned(self.dev, dialogues)
        return dialogues

    def read_held_out(self, calibration_share: float) -> list[Dialogue]:
        return [d for d in self.task.read(self.train) if is_held_out(d, calibration_share)]


def count_epochs(config: RunConfig, data: Sequence[DataFiles], folder: RunFolder) -> RunConfig:
    """Turns epochs into steps as Google's BERT does, by counting questions."""
    if config.epochs is None:
        return config
    if folder.holds_a_run():  # Its training files need not be there any more.
        return config.with_steps(folder.read_record().config.stages[0].num_train_steps)
    questions = sum(len(d.turns) for source in data for d in source.task.read(source.train))
    return config.with_steps(max(config.epochs * questions // config.train_batch_size, 1))
