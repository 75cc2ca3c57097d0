"""Finds finished runs, and scores their saved predictions question by question."""

import functools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cat_bert.core.storage.run_folder import RunFolder, RunRecord
from cat_bert.core.text.overlap import mean
from cat_bert.errors import InputError
from cat_bert.research.experiments.protocols import Protocol, identify
from cat_bert.research.reporting.baselines import score_baselines
from cat_bert.research.reporting.bootstrap import Resampler
from cat_bert.research.scoring.predictions import QuestionScores, by_key
from cat_bert.research.tasks import dataset_task
from cat_bert.research.training.data_files import DataFiles

_MAX_DEPTH = 4

logger = logging.getLogger(__name__)


def f1_of(question_scores: QuestionScores) -> float:
    return 100 * mean(by_key(question_scores)["f1"])


class DevSet:
    def __init__(self, task: str, data_dir: Path) -> None:
        self.task = dataset_task(task)
        source = DataFiles.in_folder(self.task, data_dir)
        self.path, self._is_held_out = source.dev, source.holds_out_dev
        self.dialogues = source.read_dev()
        self.sha256 = source.hashes()["dev"]
        self.resampler = Resampler(self.dialogues)
        self.baselines = score_baselines(self.task, self.dialogues)
        self.best_baseline = max(self.baselines.values(), key=f1_of)

    def __str__(self) -> str:
        questions = sum(len(dialogue.turns) for dialogue in self.dialogues)
        passages = len({dialogue.passage for dialogue in self.dialogues})
        name = f"{'a fifth of ' * self._is_held_out}{self.task.name}/{self.path.name}"
        return f"{name}, {questions:,} questions on {passages:,} passages"


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    folder: RunFolder
    record: RunRecord
    rows: dict[str, Protocol]  # The published rows that the run matches, by recipe.
    dev: dict[str, DevSet]
    question_scores: dict[str, QuestionScores]

    @property
    def target(self) -> str:
        return self.record.config.tasks[0]

    @property
    def f1(self) -> float:
        return f1_of(self.question_scores[self.target])

    @functools.cached_property
    def never_abstaining(self) -> QuestionScores | None:
        """The target task's scores with abstention off. Only a run on SQuAD saves those."""
        dev = self.dev[self.target]
        path = self.folder.predictions_file(dev.task.predictions_never_abstaining)
        return dev.task.score_questions(dev.dialogues, path) if path.exists() else None


def find_runs(roots: Sequence[Path]) -> list[Path]:
    """The finished runs in or under each of `roots`."""
    finished: dict[Path, Path] = {}
    for root in roots:
        if not root.is_dir():
            raise InputError(f"`runs`={root}: no such folder")
        found = list(_walk(root, _MAX_DEPTH))
        if not found:
            raise InputError(f"`runs`={root}: holds no run folder")
        for folder in found:
            if folder.metrics.exists():
                finished.setdefault(folder.path.resolve(), folder.path)
            else:
                logger.warning("%s has not finished, and is left out", folder.path)
    if not finished:
        raise InputError("`runs`: no run has finished")
    return list(finished.values())


def _walk(path: Path, depth: int) -> Iterator[RunFolder]:
    if (folder := RunFolder(path)).holds_a_run():
        yield folder
    elif depth:
        for child in sorted(path.glob("[!.]*/")):
            yield from _walk(child, depth - 1)


def read_runs(paths: Sequence[Path], data_dir: Path) -> list[Run]:
    if not data_dir.is_dir():
        raise InputError(f"`data_dir`={data_dir}: no such folder")
    dev_set = functools.cache(lambda task: DevSet(task, data_dir))
    runs = []
    for path, name in zip(paths, _short_names(paths), strict=True):
        folder = RunFolder(path)
        record = folder.read_record()
        rows = identify(record.config)
        dev, question_scores = {}, {}
        for task in record.config.tasks:
            try:
                gold = dev_set(task)
                if gold.sha256 != record.data[task]["dev"]:
                    raise InputError(f"{gold.path}: not the dev file that {path} was scored on")
                predictions = folder.predictions_file(gold.task.predictions_name)
                question_scores[task] = gold.task.score_questions(gold.dialogues, predictions)
                dev[task] = gold
            except InputError as error:
                # The published tables need only the target.
                if not rows or task == record.config.tasks[0]:
                    raise
                logger.warning("%s; leaving out the %s scores of %s", error, task, name)
        runs.append(Run(name, folder, record, rows, dev, question_scores))
    return runs


def _short_names(paths: Sequence[Path]) -> list[str]:
    """The paths without their common prefix, which a shared report should not reveal."""
    parts = [path.resolve().parts for path in paths]
    shared = 0
    while all(len(p) > shared + 1 and p[shared] == parts[0][shared] for p in parts):
        shared += 1
    return ["/".join(p[shared:]) for p in parts]
