"""Question-blind baselines. A model's score means little until it beats theirs."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from cat_bert.core.dialogue import Dialogue, Prediction, Span
from cat_bert.research.scoring.predictions import Predictions, QuestionScores
from cat_bert.research.tasks import DatasetTask

NEXT_WORDS = "Rule: the 25 words after the last gold answer"
ABSTAIN = "Rule: always abstain"


def score_baselines(task: DatasetTask, dialogues: Sequence[Dialogue]) -> dict[str, QuestionScores]:
    # QuAC's answers tend to follow one another down the passage, and a user's may too.
    is_sequential = task.name == "quac" or not task.is_public
    counts = {NEXT_WORDS: 25, ABSTAIN: 0} if is_sequential else {ABSTAIN: 0}
    return {
        name: score_answers(task, dialogues, [_next_words(d, count) for d in dialogues])
        for name, count in counts.items()
    }


def score_answers(
    task: DatasetTask, dialogues: Sequence[Dialogue], answers: Predictions
) -> QuestionScores:
    """Scores `answers` through the official prediction format, as a model's are."""
    with rendered(task, dialogues, answers) as path:
        return task.score_questions(dialogues, path)


@contextlib.contextmanager
def rendered(
    task: DatasetTask, dialogues: Sequence[Dialogue], answers: Predictions
) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "predictions")
        path.write_text(task.render(dialogues, answers), encoding="utf-8")
        yield path


def _next_words(dialogue: Dialogue, count: int) -> list[Prediction]:
    answers, start = [], 0
    for turn in dialogue.turns:
        text = " ".join(dialogue.passage[start:].split(maxsplit=count)[:count])
        answers.append(Prediction(text))
        start = turn.label.end if isinstance(turn.label, Span) else start
    return answers
