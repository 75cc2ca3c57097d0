"""A task's properties: how its answers are labelled, and its no-answer word."""

import re
from dataclasses import dataclass, replace

from cat_bert.config import ModelSpec
from cat_bert.errors import InputError

QUAC_NO_ANSWER = "CANNOTANSWER"


@dataclass(frozen=True)
class Task:
    name: str
    no_answer_word: str = "UNKNOWN"
    free_form: bool = False  # Answers are abstractive, and spans are only their rationales.
    says_yes_or_no: bool = False  # Has yes/no answers, which need a model with full labels.

    @property
    def is_public(self) -> bool:
        return self.name in PUBLIC_TASKS


PUBLIC_TASKS = {
    "quac": Task("quac", QUAC_NO_ANSWER),
    "coqa": Task("coqa", free_form=True, says_yes_or_no=True),
    "squad2": Task("squad2"),
}


def get_task(name: str) -> Task:
    """A public task or, under any other name, a user's own."""
    name = name.strip().lower()
    # The name goes into checkpoint keys and SavedModel signatures.
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
        raise InputError(f"task {name!r}: a name holds only the letters a to z, digits, _ and -")
    return PUBLIC_TASKS.get(name) or Task(name)


def task_in(spec: ModelSpec, name: str) -> Task:
    """The task called `name`, with any settings that `spec` stores for it."""
    task = get_task(name)
    if own := spec.own_tasks.get(task.name):
        return replace(task, no_answer_word=own.no_answer_word, says_yes_or_no=own.says_yes_or_no)
    return task
