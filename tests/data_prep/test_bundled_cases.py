"""The cases that the bundled model's task files are made of."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from cat_bert.config import LONG_ANSWERS
from cat_bert.core.dialogue import Exchange, NoSpan, Query, Span
from cat_bert.reader.collection import Documents
from cat_bert.reader.documents.document import Document
from cat_bert.research.tasks import dataset_task
from data_prep.bundled import made_up, mixture, near_misses, rewording
from data_prep.bundled.examples import Case, Example, edited
from data_prep.bundled.searched import LabelledTurn, Place, of_conversation


@pytest.fixture
def random():
    return np.random.default_rng(0)


def span(text, words):
    return Span(text.index(words), text.index(words) + len(words))


def fact(passage, question, words, sentence, history=()):
    return Example(Query(passage, question, history), span(passage, words), span(passage, sentence))


def quoted(example):
    return example.query.passage[slice(*example.answer)]


def test_an_edit_moves_the_labels_and_keeps_an_answer_that_it_removes_as_text():
    text = "Ann is the chair. The fee is $5."
    history = [Exchange("Who chairs?", 0, 3)]
    example = fact(text, "And the fee?", "$5", "The fee is $5.", history)
    shorter = edited(example, span(text, "Ann is the chair. "), "")
    assert (quoted(shorter), shorter.evidence) == ("$5", Span(0, 14))
    [earlier] = shorter.query.history
    assert (earlier.start, earlier.end, earlier.text) == (0, 0, "Ann")
    assert quoted(edited(example, span(text, "$5"), "ten euros")) == "ten euros"


def test_every_chunk_found_is_labelled_and_a_missed_place_is_added(random):
    texts = {f"{n}.txt": f"Parking rule {n}: cars go in bay {n * 7}." for n in range(12)}
    texts["bikes.txt"] = "Leave two-wheelers in the shed. It locks at six."
    documents = Documents([Document(*named) for named in texts.items()])
    sentence = span(texts["bikes.txt"], "Leave two-wheelers in the shed.")
    place = Place.of("bikes.txt", sentence, sentence, span(texts["bikes.txt"], "the shed"))
    turns = [LabelledTurn("Which parking bay is for my bicycle?", [place])]
    turns += [LabelledTurn("What does parking in a bay cost?", [])]
    (*negatives, positive), later = of_conversation(documents, turns, random)
    assert quoted(positive) == "the shed" and positive.query.passage.startswith("bikes\n\n")
    assert len(negatives) == 8 and not any(e.is_answerable for e in (*negatives, *later))
    [earlier] = next(e for e in later if "Parking" in e.query.passage).query.history
    assert (earlier.start, earlier.end, earlier.text) == (0, 0, "the shed")


LEAVE = "Staff get 25 days of annual leave. Ask on Monday. The office is in Leeds."
SICK = ["Tell us of sick leave.", "There is no cap for sick leave.", "Plan your annual leave."]


def test_a_swap_parts_the_question_from_its_answer_in_the_miss_alone(random):
    asked = fact(LEAVE, "How much annual leave is there?", "25 days", LEAVE[:34])
    cases = [Case("x", False, [asked, *(Example(Query(text, "?")) for text in SICK)])] * 20
    twins = [case.examples for case in near_misses.swapped(cases, random)]
    assert len(twins) == 20 and {quoted(positive) for positive, _ in twins} == {"25 days"}
    sides = {
        (e.is_answerable, "sick" in e.query.question, "sick" in e.query.passage)
        for pair in twins
        for e in pair
    }
    assert sides == {(q == p, q, p) for q in (True, False) for p in (True, False)}


def test_a_sentence_is_taken_out_of_the_twin_too(random):
    asked = fact(LEAVE, "How much leave is there?", "25 days", LEAVE[:34])
    [case] = near_misses.sentence_removed([Case("x", True, [asked])], random)
    twin, miss = case.examples
    assert case.is_held_out and quoted(twin) == "25 days" and twin.query.passage.count(".") == 2
    assert not miss.is_answerable and "25" not in miss.query.passage


def test_she_is_whoever_the_history_was_about(random):
    def story(name, city, question, verb, words):
        text = f"{name} lives in {city}. She {verb} {words}."
        history = [Exchange(f"Where does {name} live?", *span(text, city))]
        return Case("x", False, [fact(text, question, words, f"She {verb} {words}.", history)])

    anna = story("Anna", "Oslo", "Who did she marry?", "married", "Tom")
    ruth = story("Ruth", "Cork", "What does she teach?", "teaches", "law")
    (twin, miss), _ = (c.examples for c in near_misses.another_person([anna, ruth], random))
    assert (twin.query.passage, twin.query.question) == (miss.query.passage, "Who did she marry?")
    assert quoted(twin) == "Tom" and not miss.is_answerable
    marked = [[e.query.passage[h.start : h.end] for h in e.query.history] for e in (twin, miss)]
    assert marked == [["Oslo"], ["Cork", "law"]]


@pytest.mark.parametrize("kind", rewording.KINDS)
def test_a_question_is_reworded_alike_whether_or_not_it_has_an_answer(random, kind):
    asked = fact(LEAVE, "How much Annual Leave is there?", "25 days", LEAVE[:34])
    case = rewording.reworded(Case("x", False, [asked, Example(asked.query)]), kind, random)
    positive, negative = case.examples
    assert positive.query.question == negative.query.question != asked.query.question
    assert positive.answer == asked.answer


def test_made_up_cases_are_read_back_as_they_were_written(tmp_path):
    cases = list(made_up.cases(20))
    assert all({e.is_answerable for e in case.examples} == {True, False} for case in cases)
    examples = [example for case in cases for example in case.examples]
    lines = (json.dumps(example.as_dialogue(str(at))) for at, example in enumerate(examples))
    (tmp_path / "train.jsonl").write_text("\n".join(lines))
    dialogues = dataset_task(LONG_ANSWERS).read(tmp_path / "train.jsonl")
    for dialogue, example in zip(dialogues, examples, strict=True):
        [turn] = dialogue.turns
        assert Query(dialogue.passage, turn.question, [*dialogue.history]) == replace(
            example.query, history=[*example.query.history]
        )
        assert (turn.label, turn.evidence) == (example.answer, example.evidence)
    assert {NoSpan.YES, NoSpan.NO} <= {example.answer for example in examples}


def test_pieces_keep_the_shares_and_repeat_no_case_and_hold_none_that_is_held_out():
    cases = [
        Case(kind, number % 4 == 0, [Example(Query(f"{kind} {number}", "Why?"))])
        for kind in mixture.PERCENT_OF_WINDOWS
        for number in range(1200)  # Enough for both pieces, whatever a kind's share.
    ]
    first, second = (list(mixture.drawn(cases, 400, piece)) for piece in (0, 1))
    assert Counter(c.kind for c in first) == {
        k: 4 * p for k, p in mixture.PERCENT_OF_WINDOWS.items()
    }
    assert len({case.examples[0].query.passage for case in first + second}) == 800
    assert not any(case.is_held_out for case in first + second)
