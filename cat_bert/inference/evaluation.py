"""Answers every turn of a dataset's dialogues."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from cat_bert.config import MAX_HISTORY_TURNS, Calibration
from cat_bert.dialogue import Dialogue, Label, NoSpan, label_of
from cat_bert.inference.decoding import Candidates
from cat_bert.inference.predictor import Predictor
from cat_bert.progress import progress_bar
from cat_bert.storage import writing
from cat_bert.tasks import Task

_DIALOGUES_AT_ONCE = 256

logger = logging.getLogger(__name__)


def predict(
    predictor: Predictor,
    dialogues: Sequence[Dialogue],
    gold_history: bool = True,
    may_stop: Callable[[], None] = lambda: None,
) -> list[list[Candidates]]:
    """An earlier turn with no gold answer, or any without `gold_history`, gets the model's own.

    `may_stop` is called often, and may raise to stop the work.
    """
    results: list[list[Candidates]] = []
    total = sum(len(dialogue.turns) for dialogue in dialogues)
    with progress_bar(logger, "Answering", total, "question") as bar:
        for first in range(0, len(dialogues), _DIALOGUES_AT_ONCE):
            chunk = dialogues[first : first + _DIALOGUES_AT_ONCE]
            results += _predict_chunk(predictor, chunk, gold_history, may_stop, bar.update)
    return results


def _predict_chunk(
    predictor: Predictor,
    dialogues: Sequence[Dialogue],
    gold_history: bool,
    may_stop: Callable[[], None],
    answered: Callable[[], object],
) -> list[list[Candidates]]:
    featurizer = predictor.featurizer
    tokens = featurizer.tokenizer.tokenize(text for d in dialogues for text in d.texts())
    results: list[list[Candidates]] = [[] for _ in dialogues]
    labels: list[list[Label]] = [[] for _ in dialogues]
    # Turn by turn across the dialogues, since a turn may need the answer before it.
    for turn in range(max(len(dialogue.turns) for dialogue in dialogues)):
        going = [i for i, dialogue in enumerate(dialogues) if turn < len(dialogue.turns)]
        questions = []
        for i in going:
            passage, turns = dialogues[i].passage, dialogues[i].turns
            recent = range(max(turn - MAX_HISTORY_TURNS, 0), turn)
            history = [(tokens[turns[n].question], labels[i][n]) for n in recent]
            windows = featurizer.turn(tokens[passage], tokens[turns[turn].question], history)
            questions.append((passage, windows))
        found = predictor.candidates(questions, lambda _: may_stop())
        for i, candidates in zip(going, found, strict=True):
            label = featurizer.target(dialogues[i].passage, dialogues[i].turns[turn]).as_history
            if not gold_history or label is NoSpan.UNLABELLED:
                label = label_of(candidates.rank(predictor.calibration)[0])
            labels[i].append(label)
            results[i].append(candidates)
            answered()
    return results


def write_predictions(
    path: Path,
    task: Task,
    dialogues: Sequence[Dialogue],
    candidates: Sequence[Sequence[Candidates]],
    calibration: Calibration,
) -> None:
    answers = [[turn.prediction(calibration) for turn in dialogue] for dialogue in candidates]
    writing.write_text(path, task.render(dialogues, answers))
