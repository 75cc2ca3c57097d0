import pytest

from cat_bert import InputError
from cat_bert.core.dialogue import NoSpan, Span
from cat_bert.research.datasets import user_dialogues

PASSAGE = (
    "Scatter the cat’s food.\nThe Cat eats\u00a0at 7, in the cafe\u0301. The cat sleeps (a lot)."
)


def turn(passage=PASSAGE, **fields):
    [dialogue] = user_dialogues.parse(
        {"passage": passage, "turns": [{"question": "Q?", **fields}]}, 1
    )
    return dialogue.turns[0]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("  eats   AT 7 ", "eats\u00a0at 7"),
        ("food. the cat", "food.\nThe Cat"),
        ("cat's food", "cat’s food"),
        ("the caf\u00e9", "the cafe\u0301"),
        ("(a lot)", "(a lot)"),
        (7, "7"),
    ],
)
def test_an_answer_is_found_however_it_was_typed(typed, found):
    start = PASSAGE.index(found)
    assert turn(answer=typed).label == Span(start, start + len(found))
    assert not turn(answer=typed).ambiguous


def test_a_repeated_answer_takes_the_first_whole_word_in_the_same_case_and_is_counted():
    assert turn(answer="cat").label == Span(12, 15)
    assert turn(answer="Cat").label == Span(28, 31)
    assert turn(answer="cat").ambiguous


def test_an_offset_chooses_among_repeats():
    last = PASSAGE.rindex("cat")
    assert turn(answer="CAT", answer_start=last).label == Span(last, last + 3)
    assert not turn(answer="cat", answer_start=last).ambiguous
    near = turn(answer="cat", answer_start=last - 2)
    assert (near.label, near.moved) == (Span(last, last + 3), True)


@pytest.mark.parametrize("start", [None, -1, 0, 3])
@pytest.mark.parametrize(
    ("answer", "label"),
    [("Yes", NoSpan.YES), (" no.", NoSpan.NO), (True, NoSpan.YES), (False, NoSpan.NO)],
)
def test_yes_and_no_are_kinds_of_answer(answer, label, start):
    found = turn("North said no yesterday.", answer=answer, answer_start=start)
    assert (found.label, found.references) == (label, (label.value,))


def test_an_offset_at_the_word_no_makes_it_a_span():
    assert turn("She voted no.", answer="no", answer_start=10).label == Span(10, 12)


def test_a_yes_or_no_may_give_its_evidence():
    found = turn(answer="Yes", evidence="the cat SLEEPS")
    assert (found.label, PASSAGE[slice(*found.evidence)]) == (NoSpan.YES, "The cat sleeps")
    last = PASSAGE.rindex("cat")
    assert turn(answer="no", evidence="cat", evidence_start=last).evidence == Span(last, last + 3)
    assert turn(answer="no", evidence=None).evidence is None
    assert turn(answer="no", evidence="the dog").label is NoSpan.MISALIGNED


def test_an_offset_may_be_written_as_pandas_writes_it():
    assert turn(answer="cat", answer_start=12.0).label == Span(12, 15)
    with pytest.raises(InputError, match="whole number"):
        turn(answer="cat", answer_start=12.5)


def test_null_means_unanswerable_and_an_absent_answer_means_unlabelled():
    assert turn(answer=None).label is turn(answer="").label is NoSpan.UNANSWERABLE
    assert turn().label is NoSpan.UNLABELLED
    assert turn(answer="dog").label is NoSpan.MISALIGNED


def test_a_newer_version_is_refused():
    with pytest.raises(InputError, match="version 2 is newer"):
        list(user_dialogues.parse({"format_version": 2}, 1))
