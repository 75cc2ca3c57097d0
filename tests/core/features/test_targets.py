from dataclasses import replace

import pytest

from cat_bert.config import FeatureConfig
from cat_bert.core.dialogue import Exchange, NoSpan, Span, Turn
from cat_bert.core.features.targets import target_of
from cat_bert.core.tasks import get_task
from cat_bert.core.text.overlap import f1, mean
from cat_bert.research.tasks import dataset_task

PASSAGE = 'Tom had two cats. He said, "The old red barn, by the U.S. border, is mine."'
RATIONALE = Span(PASSAGE.index("He"), len(PASSAGE))
FULL = FeatureConfig(full_labels=True)


def target(answer, label=RATIONALE, task="coqa", **acts):
    return target_of(PASSAGE, Turn("1", "?", label, (answer,), **acts), get_task(task), FULL)


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        ("a red barn.", "red barn"),
        ("old barn", "old red barn"),
        ("MINE", "mine"),
        ("near the US border", "U.S. border"),
        ("two cats", PASSAGE[RATIONALE.start :]),  # Outside the rationale.
    ],
)
def test_the_target_is_the_best_match_inside_the_rationale(answer, text):
    span, as_history, classes = target(answer)
    assert (PASSAGE[span.start : span.end], as_history, classes) == (
        text,
        Exchange("?", *span),
        (0, -1, -1),
    )


@pytest.mark.parametrize(("answer", "kind"), [("Yes.", 1), ("yes", 1), (" NO! ", 2)])
def test_yes_and_no_train_on_the_rationale_and_show_later_turns_its_sentence(answer, kind):
    rationale, said = Span(8, 11), Exchange("?", 0, 17, ("yes", "no")[kind - 1])
    assert target(answer, rationale) == (rationale, said, (kind, -1, -1))


def test_unknown_is_a_kind_and_other_tasks_keep_their_span_and_give_their_acts():
    assert target("unknown", NoSpan.UNANSWERABLE).classes == (3, -1, -1)
    acted = target("no", task="quac", yesno="n", followup="m")
    assert acted == (RATIONALE, Exchange("?", *RATIONALE), (-1, 2, 2))


@pytest.mark.slow
def test_perfect_targets_score_high_on_coqas_own_metric(reference_data):
    scores = []
    for dialogue in dataset_task("coqa").read(reference_data / "data/coqa/train.json"):
        for turn in dialogue.turns:
            span, _, (kind, *_) = target_of(dialogue.passage, turn, get_task("coqa"), FULL)
            text = ("", "yes", "no", "unknown")[kind] or dialogue.passage[span.start : span.end]
            scores.append(f1(text, turn.references[0]))
    assert mean(scores) > 0.9


def test_the_evidence_for_a_users_yes_teaches_what_coqas_rationale_does():
    own = Turn("1", "Open?", NoSpan.YES, ("yes",), evidence=Span(0, 10))
    coqa = Turn("1", "Open?", Span(0, 10), ("Yes",))
    assert target_of("It is open.", own, get_task("mine"), FULL) == target_of(
        "It is open.", coqa, get_task("coqa"), FULL
    )


def test_with_excerpts_an_answer_keeps_its_signs():
    passage, turn = "It costs $5 a day.", Turn("1", "?", Span(0, 18), ("$5",))
    spans = [
        target_of(passage, turn, get_task("coqa"), replace(FULL, literal_labels=literal)).span
        for literal in (False, True)
    ]
    assert [passage[start:end] for start, end in spans] == ["5", "$5"]
