import json

import pytest

from cat_bert import InputError
from cat_bert.core.dialogue import Dialogue, NoSpan, Prediction, Span, Turn
from cat_bert.research.tasks import dataset_task, headline_f1
from tests.miniature import SAMPLE


def score(task, tmp_path, references, texts, source=""):
    """One dialogue with a turn for each list of references; `texts` may stop short."""
    turns = [
        Turn(str(n), "Q?", Span(0, 1) if answers else NoSpan.UNANSWERABLE, tuple(answers))
        for n, answers in enumerate(references)
    ]
    answered = Dialogue("d", "P", tuple(turns[: len(texts)]))
    answers = [Prediction(text) for text in texts]
    (tmp_path / "p").write_text(dataset_task(task).render([answered], [answers]))
    return dataset_task(task).score([Dialogue("d", "P", tuple(turns), source)], tmp_path / "p")


def test_every_recorded_official_result_is_matched(cli, reference_data):
    cases = json.loads((reference_data / "scoring/expected.json").read_text())
    assert len(cases) >= 10
    for case in cases:
        found = cli(
            "score",
            f"--task={case['task']}",
            f"--gold_file={reference_data / case['gold']}",
            f"--predictions_file={reference_data / case['predictions']}",
        ).json()
        for key, expected in case["official"].items():
            if key in found:
                assert found[key] == pytest.approx(expected, abs=1e-6), (case, key)
            else:  # The official scorer prints 0 for acts that the gold file lacks.
                assert (key, expected) in [("yes/no", 0), ("followup", 0)]


def test_quac_leaves_each_reference_out_in_turn(tmp_path):
    found = score("quac", tmp_path, [["red fox", "red dog", "CANNOTANSWER"]], ["The red fox!"])
    assert found == {"unfiltered_f1": 75.0, "f1": 75.0, "HEQ": 100.0, "DHEQ": 100.0}


def test_quac_takes_no_answer_when_half_the_references_say_so(tmp_path):
    found = score("quac", tmp_path, [["fox", "CANNOTANSWER"]] * 3, ["", "fox", "cannotanswer"])
    assert found["f1"] == found["unanswerable_acc"] == pytest.approx(100 / 3)


def test_quac_filters_questions_people_disagree_on_unless_the_prediction_is_missing(tmp_path):
    references = [["fox"], ["cat", "dog"]]
    assert score("quac", tmp_path, references, ["fox", "hen"])["f1"] == 100
    assert score("quac", tmp_path, references, ["fox"])["f1"] == 50


def test_coqa_counts_an_unknown_source_as_out_of_domain(tmp_path):
    found = score("coqa", tmp_path, [["unknown"], ["red fox"]], ["", "fox"], source="blog")
    assert found["overall"] == found["out_domain"] == {"em": 50.0, "f1": 83.3, "turns": 2}


def test_squad_takes_the_best_reference_and_scores_a_missing_prediction_zero(tmp_path):
    found = score("squad2", tmp_path, [["dog", "a fox"], [], []], ["Fox", ""])
    assert (found["HasAns_f1"], found["NoAns_f1"], found["total"]) == (100, 50, 3)


@pytest.mark.parametrize("name", ["quac", "coqa", "squad2"])
def test_abstaining_scores_the_unanswerable_share_and_other_formats_are_refused(tmp_path, name):
    task = dataset_task(name)
    gold = task.read_gold(SAMPLE / name / "dev.json")
    abstentions = [[Prediction("")] * len(d.turns) for d in gold]
    (tmp_path / "p").write_text(task.render(gold, abstentions))
    labels = [turn.label for dialogue in gold for turn in dialogue.turns]
    share = 100 * labels.count(NoSpan.UNANSWERABLE) / len(labels)
    assert headline_f1(task.score(gold, tmp_path / "p")) == pytest.approx(share)
    for other in {"quac", "coqa", "squad2"} - {name}:
        with pytest.raises(InputError, match="expected .* predictions"):
            dataset_task(other).score(gold, tmp_path / "p")
    with pytest.raises(InputError, match="none of its ids"):
        task.score(task.read_gold(SAMPLE / name / "train.json"), tmp_path / "p")


@pytest.mark.parametrize(
    ("references", "text", "f1"),
    [
        (["A"], "", 0),
        (["A"], "the", 0),
        (["A"], "a.", 100),
        (["A+"], "A", 0),
        (["%"], "", 0),
        ([], "A", 0),
        ([], "", 100),
        (["the red fox"], "Red fox!", 100),
        (["no"], "No", 100),
        (["no"], "", 0),
        (["no"], "no parking", 0),
        (["no parking"], "no", 0),
    ],
)
def test_a_users_task_tells_short_answers_from_none(tmp_path, references, text, f1):
    found = score("mine", tmp_path, [references], [text])
    assert (found["exact"], found["f1"]) == (f1, f1)


def test_squad_keeps_the_official_rule_that_an_article_is_no_answer(tmp_path):
    assert score("squad2", tmp_path, [["A"]], [""])["f1"] == 100


@pytest.mark.parametrize("others", [0, 3])
def test_coqa_with_one_reference_says_that_it_scores_lower(tmp_path, caplog, others):
    story = json.loads((SAMPLE / "coqa/dev.json").read_bytes())["data"][0]
    story["additional_answers"] = {str(n): story["answers"] for n in range(others)}
    (tmp_path / "gold").write_text(json.dumps(story))
    dataset_task("coqa").read_gold(tmp_path / "gold")
    assert ("has one reference" in caplog.text) == (others == 0)
