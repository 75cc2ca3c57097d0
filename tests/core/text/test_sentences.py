import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat_bert.core.dialogue import Span
from cat_bert.core.text.sentences import sentences_around

WRAPPED = "The licence is granted to anyone who has been given a copy by the"


@pytest.mark.parametrize(
    ("before", "sentence", "after"),
    [
        ("One. ", "She saw Warsaw!", " Three."),
        ("", "Dr. J. Smith of Warsaw paid 2.5 euros, e.g. for No. 7.", " Then he left."),
        ('He said "Go." ', 'She said "Warsaw."', " They went."),
        ("Offices\n", "Warsaw is the first.", "\n\nothers follow."),
        ("", f"{WRAPPED}\nWarsaw office.", " Next."),
        ("We have:\n- a shop\n", "- one in Warsaw", "\n- a van"),
        ("Steps:\r\n", "1. Go to Warsaw.", "\r\n2. Stop."),
        ("一。", "他住在Warsaw。", "三。"),
    ],
)
def test_the_sentence_of_a_word(before, sentence, after):
    text = before + sentence + after
    start, end = sentences_around(text, Span(text.index("Warsaw"), text.index("Warsaw") + 6))
    assert text[start:end] == sentence


def test_a_span_over_two_sentences_gets_both():
    assert sentences_around("One. Two a. Three b. Four.", Span(9, 17)) == Span(5, 20)


def test_a_sentence_without_end_is_cut_at_a_word_nearby():
    text = "longer " * 10_000
    start, end = sentences_around(text, Span(35_000, 35_006))
    assert set(text[start:end].split(" ")) == {"longer"} and 500 < end - start < 1000


@given(st.data(), st.text('Aa1 .\n"-。', min_size=1, max_size=30))
def test_the_sentences_always_hold_the_span(data, text):
    first = data.draw(st.integers(0, len(text) - 1))
    last = data.draw(st.integers(first + 1, len(text)))
    start, end = sentences_around(text, Span(first, last))
    assert 0 <= start <= first and last <= end <= len(text)
