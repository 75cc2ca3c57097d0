from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat_bert.config import Calibration
from cat_bert.dialogue import Span
from cat_bert.inference.decoding import SpanCollector, by_expected_f1, widen_to_words

PASSAGE = " ".join(f"w{n:03}" for n in range(200))
STARTS = 5 * np.arange(200)


def decode(spec, *windows):
    """A window is its first piece, and the start and end logits that are not low, by position.

    Position 0 is the question and 101 the no-answer word.
    """
    collector = SpanCollector(spec)
    for first, starts, ends in windows:
        logits = np.full((102, 2), -20.0)
        for column, values in enumerate((starts, ends)):
            logits[list(values), column] = list(values.values())
        collector.add(logits, range(first, first + 100), 1, (101, 101))
    return collector.candidates(PASSAGE, STARTS, STARTS + 4)


def test_the_best_valid_span_wins_across_windows(bundle):
    # Higher pairs lie in the question, run backwards, or pass 50 pieces.
    first = (0, {0: 9, 3: 2, 90: 8}, {0: 9, 4: 2, 54: 8})
    answers = decode(bundle.spec, first, (100, {11: 3}, {13: 2})).rank(Calibration())
    assert [answer.text for answer in answers[:2]] == ["w110 w111 w112", "w002 w003"]
    assert answers[0].score / answers[1].score == pytest.approx(np.e)
    assert sum(answer.score for answer in answers) == pytest.approx(1)


def test_a_span_in_two_windows_is_listed_once(bundle):
    found = decode(bundle.spec, (0, {61: 2}, {61: 2}), (50, {11: 3}, {11: 3}))
    assert found.answers[0] == (Span(300, 304), 6.0)
    assert len({span for span, _ in found.answers}) == len(found.answers) == 20


def test_it_abstains_only_if_every_window_does(bundle):
    empty, holding = (0, {101: 9}, {101: 9}), (100, {5: 3, 101: 1}, {5: 3, 101: 1})
    assert decode(bundle.spec, empty, empty).rank(Calibration())[0].kind == "none"
    found = decode(bundle.spec, empty, holding, empty)
    assert found.rank(Calibration())[0].text == "w104"
    assert found.rank(Calibration(null_threshold=-4.5))[0].kind == "none"
    assert "none" not in {answer.kind for answer in found.rank(Calibration(null_threshold=None))}


def test_there_is_a_span_even_when_no_top_start_pairs_with_a_top_end(bundle):
    found = decode(replace(bundle.spec, n_best_size=1), (0, {9: 1}, {2: 1}))
    assert [span for span, _ in found.answers] == [Span(40, 44)]


def test_by_expected_f1_spans_that_overlap_outvote_a_likelier_one_and_no_answer(bundle):
    # Three spans from piece 10 have logit 4, a lone span 4.4, and no answer 4.6.
    window = (0, {11: 2, 91: 2.2, 101: 2.3}, {19: 2, 20: 2, 21: 2, 91: 2.2, 101: 2.3})
    plain = decode(bundle.spec, window).rank(Calibration())
    assert [answer.text for answer in plain[:2]] == ["", "w090"]
    pooled = decode(replace(bundle.spec, expected_f1=True), window).rank(Calibration())
    assert [(a.start, a.end) for a in pooled[:3]] == [(50, 99), (None, None), (450, 454)]
    overlaps = 1 + 2 * 44 / (44 + 49) + 2 * 49 / (49 + 54)
    assert pooled[0].score == pytest.approx(plain[2].score * overlaps)
    assert pooled[1].score == pytest.approx(plain[0].score)


@given(
    st.dictionaries(
        st.builds(lambda at, size: Span(at, at + size), st.integers(0, 30), st.integers(1, 400)),
        st.floats(-1000, 1000),
        min_size=1,
        max_size=20,
    )
)
def test_expected_f1_keeps_the_spans_and_their_total_probability(logits):
    spans, pooled = zip(*by_expected_f1(list(logits.items())), strict=True)
    assert sorted(spans) == sorted(logits)
    assert np.isfinite(pooled).all() and (np.diff(pooled) < 1e-9).all()
    total = np.logaddexp.reduce(list(logits.values()))
    assert np.logaddexp.reduce(pooled) == pytest.approx(total, abs=1e-6)


@pytest.mark.parametrize(
    ("passage", "part", "widened"),
    [
        ("an unlikely end", "like", "unlikely"),
        ("in 1867, she", "86", "1867"),
        ("(well-known)", "know", "known"),
        ("le cafe\u0301 noir", "cafe", "cafe\u0301"),
        ("re\u0301sume\u0301 x", "sum", "re\u0301sume\u0301"),
        ("私は東京に住む", "東京", "東京"),
        ("a😀b", "😀", "😀"),
    ],
)
def test_spans_widen_to_runs_of_letters_and_digits(passage, part, widened):
    start, end = widen_to_words(passage, Span(passage.index(part), passage.index(part) + len(part)))
    assert passage[start:end] == widened
