from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat_bert.config import Calibration
from cat_bert.core.decoding.spans import SpanCollector, Words, by_expected_f1
from cat_bert.core.dialogue import Span
from cat_bert.core.runtimes.base import Logits

PASSAGE = " ".join(f"w{n:03}" for n in range(200))
STARTS = 5 * np.arange(200)


def decode(spec, *windows):
    """A window is its first token, and the start and end logits that are not low, by position.

    Position 0 is the question and 101 the no-answer word.
    """
    collector = SpanCollector(spec)
    for first, starts, ends in windows:
        logits = np.full((102, 2), -20.0)
        for column, values in enumerate((starts, ends)):
            logits[list(values), column] = list(values.values())
        collector.add(Logits(*logits.T, np.empty(0)), range(first, first + 100), 1, (101, 101))
    return collector.candidates(PASSAGE, STARTS, STARTS + 4)


def test_the_best_valid_span_wins_across_windows(bundle):
    # Higher pairs lie in the question, run backwards, or pass 50 tokens.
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


def test_by_expected_f1_spans_that_overlap_outrank_a_likelier_one_and_no_answer(bundle):
    # Three spans from token 10 have logit 4, a lone span 4.4, and no answer 4.6.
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
        ("ฉันอยู่ที่กรุงเทพมานาน", "กรุงเทพ", "กรุงเทพ"),
        ("ฉันอยู่ที่Bangkokมานาน", "ngk", "Bangkok"),
        ("ฉันอยู่ที่นี่", "อย", "อยู่"),
        ("ปี๒๕๖๐นี้", "๕", "๒๕๖๐"),
        ("ຂ້ອຍຢູ່ວຽງຈັນມາດົນ", "ວຽງຈັນ", "ວຽງຈັນ"),
        ("ខ្ញុំនៅភ្នំពេញយូរ", "ភ្នំពេញ", "ភ្នំពេញ"),
        ("ကျွန်တော်ရန်ကုန်မှာ", "ရန်ကုန်", "ရန်ကုန်"),
        ("ﾄｳｷｮｳﾀﾜｰ", "ﾀﾜ", "ﾀﾜ"),
        ("वह दिल्ली में", "ल्", "दिल्ली"),
        ("a😀b", "😀", "😀"),
        ("a ❤\ufe0f b", "❤", "❤\ufe0f"),
        ("the har\xadbour\xad mas\u2060ter", "har", "har\xadbour"),
        ("a \ufeffhar\u200b\u200dbour", "bour", "har\u200b\u200dbour"),
        ("a \u200eharbour\u200b, b", "\u200eharbour\u200b", "harbour"),
        ("東\u200b京", "東\u200b", "東"),
    ],
)
def test_spans_widen_to_runs_of_letters_and_digits(passage, part, widened):
    start, end = Words(passage).widen(Span(passage.index(part), passage.index(part) + len(part)))
    assert passage[start:end] == widened


@given(st.data(), st.text("ab1 .東ก\u0301", min_size=1, max_size=12))
def test_invisible_characters_change_no_answer_and_never_end_one(data, clean):
    gap = st.text("\xad\u200b\u2060\ufeff\u202c", max_size=2)
    parts = [data.draw(gap) + character for character in clean]
    passage, at = "".join(parts) + data.draw(gap), np.cumsum([len(part) for part in parts]) - 1
    first = data.draw(st.integers(0, len(clean) - 1))
    last = data.draw(st.integers(first, len(clean) - 1))
    plain = Words(clean).widen(Span(first, last + 1))
    expected = plain and Span(at[plain.start], at[plain.end - 1] + 1)
    assert Words(passage).widen(Span(at[first], at[last] + 1)) == expected


class CountedText(str):
    """Counts the characters that are read from it by index."""

    read = 0

    def __getitem__(self, where):
        found = super().__getitem__(where)
        self.read += len(found)
        return found


@pytest.mark.parametrize("unit", ["GT", "\u0301\u0302", "e\u0301", "\xadx"])
def test_a_passage_that_is_one_long_word_is_not_read_again_for_each_span(bundle, unit):
    passage, starts = CountedText("x" + unit * 2000), 1 + 2 * np.arange(2000)
    collector = SpanCollector(bundle.spec)
    for first in range(0, 2000, 100):
        collector.add(Logits(*np.zeros((2, 100)), np.empty(0)), range(first, first + 100), 0, None)
    found = collector.candidates(passage, starts, starts + 2)
    assert found.answers == [(Span(0, len(passage)), 0.0)]
    assert passage.read <= 2 * len(passage)


def test_a_span_with_nothing_visible_is_no_answer(bundle):
    collector = SpanCollector(bundle.spec)
    collector.add(Logits(*np.zeros((2, 1)), np.empty(0)), range(1), 0, None)
    [answer] = collector.candidates("\u2060", np.array([0]), np.array([1])).rank(Calibration())
    assert answer.kind == "none"
