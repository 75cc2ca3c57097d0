"""Answers every turn of a dataset's dialogues."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from cat_bert.config import MAX_HISTORY_TURNS, Calibration
from cat_bert.core.decoding.n_best import NBest
from cat_bert.core.dialogue import Dialogue, Exchange, NoSpan, Query
from cat_bert.core.inference.batching import read_all
from cat_bert.core.inference.predictor import Predictor
from cat_bert.core.progress import progress_bar
from cat_bert.core.storage import writing
from cat_bert.errors import inside
from cat_bert.research.tasks import DatasetTask

_DIALOGUES_AT_ONCE = 256

logger = logging.getLogger(__name__)


def predict(
    predictor: Predictor,
    dialogues: Sequence[Dialogue],
    gold_history: bool = True,
    may_stop: Callable[[], None] = lambda: None,
) -> list[list[NBest]]:
    """An earlier turn with no gold answer, or any without `gold_history`, gets the model's own.

    `may_stop` is called often, and may raise to stop the work.
    """
    results: list[list[NBest]] = []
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
) -> list[list[NBest]]:
    featurizer = predictor.featurizer
    tokens = featurizer.tokenizer.tokenize(text for d in dialogues for text in d.texts())
    results: list[list[NBest]] = [[] for _ in dialogues]
    histories: list[list[Exchange]] = [[] for _ in dialogues]
    # Turn by turn across the dialogues, since a turn may need the answer before it.
    for number in range(max(len(dialogue.turns) for dialogue in dialogues)):
        going = [
            (i, d.passage, d.turns[number])
            for i, d in enumerate(dialogues)
            if number < len(d.turns)
        ]
        questions = [
            featurizer.windows(
                Query(passage, turn.question, histories[i][-MAX_HISTORY_TURNS:]), tokens
            )
            for i, passage, turn in going
        ]
        found = read_all(predictor, questions, may_stop)
        for (i, passage, turn), candidates in zip(going, found, strict=True):
            if gold_history and turn.label is not NoSpan.UNLABELLED:
                histories[i].append(featurizer.target(passage, turn).exchange)
            else:
                best = candidates.rank(predictor.calibration, for_benchmark=True)[0]
                histories[i].append(featurizer.exchange(turn.question, best))
            results[i].append(candidates)
            answered()
    return results


def check_readable(predictor: Predictor, dialogues: Sequence[Dialogue]) -> None:
    """Refuses, before any work, a question that `Reader` would refuse."""
    for dialogue in dialogues:
        tokens = predictor.featurizer.tokenizer.tokenize(dialogue.texts())
        for turn in dialogue.turns:
            with inside(f"id {turn.id}"):
                predictor.featurizer.windows(Query(dialogue.passage, turn.question), tokens).check()


def write_predictions(
    path: Path,
    task: DatasetTask,
    dialogues: Sequence[Dialogue],
    candidates: Sequence[Sequence[NBest]],
    calibration: Calibration,
) -> None:
    answers = [[turn.prediction(calibration) for turn in dialogue] for dialogue in candidates]
    writing.write_text(path, task.render(dialogues, answers))
