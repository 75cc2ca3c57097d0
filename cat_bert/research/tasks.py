"""A task's name leads to its file layout, its no-answer word and its scorer."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from cat_bert.config import ModelSpec
from cat_bert.core.dialogue import Dialogue, NoSpan
from cat_bert.core.paths import SAMPLE
from cat_bert.errors import InputError
from cat_bert.research.datasets import reading
from cat_bert.research.datasets.spreadsheet import SUFFIXES
from cat_bert.research.scoring import coqa, own, quac, squad
from cat_bert.research.scoring.predictions import Grades, Predictions


@dataclass(frozen=True)
class Task:
    name: str
    layout: reading.Layout
    render: Callable[[Sequence[Dialogue], Predictions], str]
    score: Callable[[Sequence[Dialogue], Path], dict[str, Any]]
    grade: Callable[[Sequence[Dialogue], Path], Grades]
    no_answer_word: str = "UNKNOWN"
    predictions_suffix: str = ".json"
    free_form: bool = False  # Its labels are rationales for answers in other words.
    says_yes_or_no: bool = False  # Given a model with full labels.

    @property
    def is_public(self) -> bool:
        return self.name in PUBLIC_TASKS

    @property
    def predictions_name(self) -> str:
        return self.name + self.predictions_suffix

    @property
    def predictions_before(self) -> str:
        """Those of the model that a run started from."""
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
        # Answers that are all empty are waiting to be filled in, and do not say "no answer".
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
            raise InputError(
                f"unknown task {self.name!r}: not {_PUBLIC_NAMES} or a folder of {data_dir}"
            )
        folder = folders[0] if folders else data_dir / self.name
        suffixes = (".json", ".jsonl") if self.is_public else (".jsonl", ".json", *SUFFIXES)
        names = [f"{split}{suffix}{zipped}" for zipped in ("", ".gz") for suffix in suffixes]
        # Reading one of these says why it cannot be read.
        names += [f"{split}*.parquet", *(f"{split}.{end}" for end in ("xls", "ods", "numbers"))]
        present = sorted(folder.glob("*"), reverse=True)  # Lower case first.
        found = (path for name in names for path in present if fnmatch(path.name.lower(), name))
        return next(found, folder / names[0])


PUBLIC_TASKS = {
    "quac": Task(
        "quac", reading.QUAC, quac.render, quac.score, quac.grade, quac.NO_ANSWER, ".jsonl"
    ),
    "coqa": Task(
        "coqa",
        reading.COQA,
        coqa.render,
        coqa.score,
        coqa.grade,
        free_form=True,
        says_yes_or_no=True,
    ),
    "squad2": Task("squad2", reading.SQUAD, squad.render, squad.score, squad.grade),
}
_PUBLIC_NAMES = ", ".join(PUBLIC_TASKS)


def get_task(name: str) -> Task:
    """A public task or, under any other name, a user's own."""
    name = name.strip().lower()
    # The name goes into checkpoint keys and SavedModel signatures.
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
        raise InputError(f"task {name!r}: a name holds only the letters a to z, digits, _ and -")
    return PUBLIC_TASKS.get(name) or Task(name, reading.OWN, own.render, own.score, own.grade)


def task_in(spec: ModelSpec, name: str) -> Task:
    """A task as a model has learnt it."""
    task = get_task(name)
    if own := spec.own_tasks.get(task.name):
        return replace(task, no_answer_word=own.no_answer_word, says_yes_or_no=own.says_yes_or_no)
    return task


def headline_f1(scores: dict[str, Any]) -> float:
    return scores.get("overall", scores)["f1"]
