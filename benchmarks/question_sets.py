"""Questions written without the text in view. Each set has a half to fit on and one to report.

`manuals.jsonl` is model-written and model-labelled. The other sets are people's.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from absl import flags

from cat_bert.dialogue import stable_hash

MANUALS = flags.DEFINE_string(
    "manuals_root", "/", "Where postgresql-doc-15, git-doc and debian-reference-en are unpacked."
)
QUESTIONS = flags.DEFINE_string("questions_dir", None, "Holds SET_questions.jsonl.", required=True)
WORK = flags.DEFINE_string("work_dir", "data/question_sets", "Where the sets' files are written.")

PUBLIC_SETS = ("tv_manual", "mtrag", "techqa")
MANUAL_FOLDERS = {
    "postgresql": "usr/share/doc/postgresql-doc-15/html",
    "git": "usr/share/doc/git-doc",
    "debian": "usr/share/debian-reference",
}


class Question(NamedTuple):
    """With neither `evidence` nor `documents`, it has no answer, or is only an earlier turn."""

    text: str
    evidence: tuple[str, ...] = ()  # A right part holds one of these.
    documents: tuple[str, ...] = ()  # Or is of one of these.

    @property
    def is_scored(self) -> bool:
        return bool(self.evidence or self.documents)

    def is_answered_by(self, document: str, text: str) -> bool:
        spaced = " ".join(text.split())
        return Path(document).name in self.documents or any(e in spaced for e in self.evidence)


class QuestionSet(NamedTuple):
    name: str
    folder: Path
    conversations: list[list[Question]]

    @property
    def group(self) -> str:
        return "manuals" if self.name in MANUAL_FOLDERS else self.name


def question_sets(for_fitting: bool) -> Iterator[QuestionSet]:
    rows = _rows(Path(__file__).with_name("manuals.jsonl"))
    for name, folder in MANUAL_FOLDERS.items():
        own = [row["turns"] for row in rows if row["manual"] == name][not for_fitting :: 2]
        talks = [[Question(t["question"], tuple(t["evidence"])) for t in turns] for turns in own]
        yield QuestionSet(name, Path(MANUALS.value, folder), talks)
    for name in PUBLIC_SETS:
        talks = [
            [*map(Question, row["earlier"]), Question(row["question"], (), tuple(row["documents"]))]
            for row in _rows(Path(QUESTIONS.value, f"{name}_questions.jsonl"))
            if row["documents"] and _is_for_fitting(row) == for_fitting
        ]
        yield QuestionSet(name, _written_out(name), talks)


def _is_for_fitting(row: dict) -> bool:
    """By conversation where there are any, and otherwise by document."""
    conversation, is_a_turn, _ = str(row["id"]).partition("<::>")
    return stable_hash(conversation if is_a_turn else min(row["documents"])) % 2 == 0


def _written_out(name: str) -> Path:
    if not (folder := Path(WORK.value, name)).exists():
        folder.mkdir(parents=True)
        for row in _rows(Path(QUESTIONS.value, f"{name}_documents.jsonl")):
            (folder / row["name"]).write_text(row["text"], encoding="utf-8")
    return folder


def _rows(path: Path) -> list[dict]:
    return list(map(json.loads, path.read_bytes().splitlines()))
