"""Questions written without the text in view. Each set has a half to fit on and one to report.

`data/manual_questions.jsonl` is model-written and model-labelled. The other sets are people's.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from absl import flags

from cat_bert.reader.evaluation.questions import Question, conversation_of
from cat_bert.research.held_out import stable_hash
from data_prep.bundled import manuals
from data_prep.bundled.public import is_for_training, rows_of
from data_prep.bundled.written import DATA

MANUALS = flags.DEFINE_string(
    "manuals_root", "/", "Where the manuals' Debian packages are unpacked."
)
QUESTIONS = flags.DEFINE_string("questions_dir", None, "Holds SET_questions.jsonl.", required=True)
WORK = flags.DEFINE_string("work_dir", "data/question_sets", "Where the sets' files are written.")

PUBLIC_SETS = ("tv_manual", "mtrag", "techqa")
MANUAL_FOLDERS = {
    "postgresql": "usr/share/doc/postgresql-doc-15/html",
    "git": "usr/share/doc/git-doc",
    "debian": "usr/share/debian-reference",
}


class QuestionSet(NamedTuple):
    name: str
    folder: Path
    conversations: list[list[Question]]

    @property
    def group(self) -> str:
        if self.name in MANUAL_FOLDERS:
            return "manuals"
        return "training manuals" if self.name in manuals.MANUALS else self.name


def question_sets(for_fitting: bool) -> Iterator[QuestionSet]:
    rows = rows_of(DATA / "manual_questions.jsonl")
    for name, folder in MANUAL_FOLDERS.items():
        own = [row["turns"] for row in rows if row["manual"] == name][not for_fitting :: 2]
        talks = [[Question(t["question"], (), tuple(t["evidence"])) for t in ts] for ts in own]
        yield QuestionSet(name, Path(MANUALS.value, folder), talks)
    for name in PUBLIC_SETS:
        talks = [
            conversation_of(row | {"evidence": []})  # They are judged by the document alone.
            for row in _questions(name)
            if _is_for_fitting(row) == for_fitting
        ]
        yield QuestionSet(name, _written_out(name), talks)


def sets_of_one_document(for_fitting: bool) -> Iterator[QuestionSet]:
    """The bundled model was trained on none of these documents, and on none of these questions."""
    for name in ("contracts", "clapnq"):
        talks = [
            conversation_of(row)
            for row in _questions(name)
            if not is_for_training(row["about"])
            and not (name == "contracts" and is_for_training(row["question"]))
            and (stable_hash(row["about"]) // 2 % 2 == 0) == for_fitting
        ]
        yield QuestionSet(name, _written_out(name), talks)


def _questions(name: str) -> list[dict]:
    return rows_of(Path(QUESTIONS.value, f"{name}_questions.jsonl"))


def _is_for_fitting(row: dict) -> bool:
    """By conversation where there are any, and otherwise by document."""
    conversation, is_a_turn, _ = str(row["id"]).partition("<::>")
    return (
        stable_hash(conversation if is_a_turn else min(row["documents"], default=conversation)) % 2
        == 0
    )


def _written_out(name: str) -> Path:
    if not (folder := Path(WORK.value, name)).exists():
        folder.mkdir(parents=True)
        for row in rows_of(Path(QUESTIONS.value, f"{name}_documents.jsonl")):
            (folder / row["name"]).write_text(row["text"], encoding="utf-8")
    return folder
