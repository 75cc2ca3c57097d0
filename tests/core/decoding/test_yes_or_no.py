import pytest

from cat_bert.answers import Evidence
from cat_bert.config import Calibration
from cat_bert.core.decoding.n_best import NBest, YesOrNoLogits
from cat_bert.core.dialogue import Span

PASSAGE = "It opens at nine. It shuts on Sundays. Ask us."
EVIDENCE = Evidence("It shuts on Sundays.", 18, 38)
FITTED = Calibration(yes_no_scale=1.0)


def candidates(margin):
    return NBest(PASSAGE, [(Span(30, 37), 0.0)], -1.0, yes_or_no=YesOrNoLogits(5.0, margin))


@pytest.mark.parametrize(("margin", "word"), [(2.3, "yes"), (-2.3, "no")])
def test_a_sure_one_is_said_with_its_evidence(margin, word):
    best = candidates(margin).for_conversation(FITTED)[0]
    assert (best.kind, best.text, best.start, best.evidence) == (word, word, None, EVIDENCE)


@pytest.mark.parametrize(("margin", "word"), [(2.1, "yes"), (-2.1, "no")])
def test_an_unsure_one_quotes_its_evidence_while_a_prediction_is_the_best_guess(margin, word):
    answers = candidates(margin).for_conversation(FITTED)
    assert [(a.kind, a.text) for a in answers] == [
        ("span", EVIDENCE.text),
        ("span", "Sundays"),
        ("none", ""),
    ]
    assert candidates(margin).prediction(FITTED).text == word


def test_yes_and_no_together_beat_no_answer_though_each_would_lose():
    found = NBest(PASSAGE, [(Span(30, 37), -9.0)], 4.7, yes_or_no=YesOrNoLogits(5.0, 0.1))
    assert found.rank(FITTED)[0].kind == "none"
    best = found.for_conversation(FITTED)[0]
    assert (best.text, best.score) == (EVIDENCE.text, pytest.approx(0.574, abs=1e-3))


def test_the_fit_decides_which_it_is_and_without_one_the_best_guess_is_said():
    assert candidates(0.1).for_conversation(Calibration())[0].kind == "yes"
    shifted = Calibration(yes_no_scale=1.0, yes_no_shift=-3.0)
    assert candidates(0.1).for_conversation(shifted)[0].kind == "no"
