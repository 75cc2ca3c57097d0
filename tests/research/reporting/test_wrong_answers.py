from dataclasses import replace

import pytest

from cat_bert.core.dialogue import Dialogue, NoSpan, Prediction, Span, Turn
from cat_bert.research.reporting import wrong_answers
from cat_bert.research.reporting.baselines import (
    score_answers,
)
from cat_bert.research.reporting.charts import f1_by_turn
from cat_bert.research.tasks import dataset_task

QUAC = dataset_task("quac")


def test_wrong_answers_are_sorted_into_kinds_and_sampled_by_seed():
    passage = "one two three four five six. seven of eight"
    span = Turn("", "?", Span(0, 27), ("one two three four five six",))
    none = Turn("", "?", NoSpan.UNANSWERABLE, ("CANNOTANSWER",))
    cases = [
        (span, ""),
        (none, "one"),
        (span, "six. seven"),
        (span, "eight"),
        (span, "two three four"),
    ]
    turns = tuple(replace(turn, id=str(n)) for n, (turn, _) in enumerate(cases))
    dialogues = [Dialogue("d", passage, turns)]
    question_scores = score_answers(QUAC, dialogues, [[Prediction(text) for _, text in cases]])
    wrong = list(wrong_answers.wrong_answers(dialogues, question_scores))
    assert tuple(answer.kind for answer in wrong) == wrong_answers.KINDS
    assert wrong[2].history == [("?", "one two three four five six"), ("?", "")]
    assert wrong[2].marked_passage[1:3] == [("six", "gold given"), (". seven", "given")]
    assert f1_by_turn([question_scores])[2] == (3, pytest.approx(25))
    draws = [wrong_answers.sample(range(500), seed) for seed in (0, 0, 1)]
    assert draws[0] == draws[1] != draws[2] and len(set(draws[0])) == 50
