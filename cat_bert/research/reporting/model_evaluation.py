"""Evaluates a model on a file's questions: scores, calibration error and speed."""

import random
import time
from collections.abc import Sequence
from dataclasses import replace

from cat_bert.core.dialogue import Dialogue
from cat_bert.core.inference.predictor import Predictor
from cat_bert.research.predicting import predict
from cat_bert.research.reporting.baselines import rendered, score_answers
from cat_bert.research.reporting.scorecard import System
from cat_bert.research.tasks import DatasetTask
from cat_bert.research.training import calibration


def measure(
    name: str, predictor: Predictor, task: DatasetTask, gold: Sequence[Dialogue], gold_history: bool
) -> System:
    began = time.perf_counter()
    found = predict(predictor, gold, gold_history)
    seconds = (time.perf_counter() - began) / sum(map(len, found))
    fitted = predictor.calibration
    answers = [[turn.prediction(fitted) for turn in turns] for turns in found]
    cases = calibration.cases_of(gold, found)
    error = calibration.calibration_error(cases, fitted, for_benchmark=True) if cases else None
    with rendered(task, gold, answers) as path:
        official = task.score(gold, path)
    return System(name, score_answers(task, gold, answers), official, error, seconds)


def with_questions_shuffled(dialogues: Sequence[Dialogue]) -> list[Dialogue]:
    """An ablation: a model that scores as well with shuffled questions is ignoring them."""
    questions = [turn.question for dialogue in dialogues for turn in dialogue.turns]
    random.Random(0).shuffle(questions)
    return [
        replace(d, turns=tuple(replace(turn, question=questions.pop()) for turn in d.turns))
        for d in dialogues
    ]
