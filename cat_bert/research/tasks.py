"""A task with its files: their layout, the official prediction format and the scorer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from cat_bert.core.dialogue import Dialogue, NoSpan
from cat_bert.core.paths import SAMPLE
from cat_bert.core.spreadsheets.sheets import SUFFIXES
from cat_bert.core.tasks import PUBLIC_TASKS, Task, get_task
from cat_bert.errors import InputError
from cat_bert.research.datasets import reading
from cat_bert.research.scoring import coqa, quac, squad, user_task
from cat_bert.research.scoring.predictions import Predictions, QuestionScores


@dataclass(frozen=True, kw_only=True)
class DatasetTask(Task):
    layout: reading.Layout
    render: Callable[[Sequence[Dialogue], Predictions], str]
    score: Callable[[Sequence[Dialogue], Path], dict[str, Any]]
    score_questions: Callable[[Sequence[Dialogue], Path], QuestionScores]
    predictions_suffix: str

    @property
    def predictions_name(self) -> str:
        return self.name + self.predictions_suffix

    @property
    def predictions_before(self) -> str:
        """The file name for predictions of the model that a run started from."""
        return f"{self.name}.before{self.predictions_suffix}"

    @property
    def predictions_never_abstaining(self) -> str:
        return f"{self.name}.never_abstaining{self.predictions_suffix}"

    def read(self, path: Path) -> list[Dialogue]:
        return reading.read_dialogues(path, self.layout)

    def read_questions(self, path: Path) -> list[Dialogue]:
        """Dialogues to write predictions for."""
        dialogues = self._read_with_unique_ids(path)
        if self.is_public or any(t.references for d in dialogues for t in d.turns):
            return dialogues
        # If every answer is empty, the file is unlabelled and not all unanswerable.
        return [
            replace(d, turns=tuple(replace(t, label=NoSpan.UNLABELLED) for t in d.turns))
            for d in dialogues
        ]

    def _read_with_unique_ids(self, path: Path) -> list[Dialogue]:
        dialogues = self.read(path)
        reading.check_unique_ids(path, dialogues)
        return dialogues

    def read_gold(self, path: Path) -> list[Dialogue]:
        """Dialogues to score against."""
        dialogues = self._read_with_unique_ids(path)
        for dialogue in dialogues:
            if any(turn.label is NoSpan.UNLABELLED for turn in dialogue.turns):
                raise InputError(f"{path}: id {dialogue.id} has no answers to score against")
        if self.layout is reading.COQA and not path.is_relative_to(SAMPLE):
            coqa.warn_of_one_reference(path, dialogues)
        return dialogues

    def find_file(self, data_dir: Path, split: str) -> Path:
        """The `train` or `dev` file in a data folder; its usual name if there is none."""
        folders = sorted(p for p in data_dir.glob("*") if p.name.lower() == self.name)
        if not folders and not self.is_public:
            public = ", ".join(PUBLIC_TASKS)
            raise InputError(f"unknown task {self.name!r}: not {public} or a folder of {data_dir}")
        folder = folders[0] if folders else data_dir / self.name
        suffixes = (".json", ".jsonl") if self.is_public else (".jsonl", ".json", *SUFFIXES)
        names = [f"{split}{suffix}{zipped}" for zipped in ("", ".gz") for suffix in suffixes]
        # Reading one of these says why it cannot be read.
        names += [f"{split}*.parquet", *(f"{split}.{end}" for end in ("xls", "ods", "numbers"))]
        present = sorted(folder.glob("*"), reverse=True)  # Lower case first.
        found = (path for name in names for path in present if fnmatch(path.name.lower(), name))
        return next(found, folder / names[0])


_LAYOUTS_AND_SCORERS = {
    "quac": (reading.QUAC, quac),
    "coqa": (reading.COQA, coqa),
    "squad2": (reading.SQUAD, squad),
}


def dataset_task(name: str) -> DatasetTask:
    task = get_task(name)
    layout, scorer = _LAYOUTS_AND_SCORERS.get(task.name, (reading.USER_DIALOGUES, user_task))
    return DatasetTask(
        **vars(task),
        layout=layout,
        render=scorer.render,
        score=scorer.score,
        score_questions=scorer.score_questions,
        predictions_suffix=".jsonl" if scorer is quac else ".json",
    )


PUBLIC_DATASETS = {name: dataset_task(name) for name in PUBLIC_TASKS}


def headline_f1(scores: dict[str, Any]) -> float:
    return scores.get("overall", scores)["f1"]
