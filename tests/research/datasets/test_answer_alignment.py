import pytest

from cat_bert.core.dialogue import NoSpan, Span
from cat_bert.research.datasets.answer_alignment import Alignment, locate


@pytest.mark.parametrize(
    ("passage", "text"),
    [
        ("It costs 2.5 euros.", "5"),
        ("It costs 2.5 euros.", "2"),
        ("It costs 5,000 euros.", "5"),
        ("It costs 2.5 euros.", "5 euros"),
        ("At 5:30.", "30"),
        ("A party.", "art"),
        ("A par\u00adty.", "par"),
        ("A cafe\u0301.", "cafe"),
        ("Столица", "стол"),
        ("किताबें", "किताब"),
    ],
)
@pytest.mark.parametrize("start", [None, 99])
def test_part_of_a_word_or_number_is_not_found(passage, text, start):
    assert locate(passage, text, start).label is NoSpan.MISALIGNED


@pytest.mark.parametrize(
    ("before", "text", "after"),
    [
        ("Of 2.5 or 5,000, take ", "5", ", then stop."),
        ("It was ", "5", ". 6 came next."),
        ("A ", "cat", "'s well-fed."),
        ("首都は", "東京", "です。"),
        ("共有", "5", "个房间"),
        ("เมืองหลวงคือ", "กรุงเทพ", "มหานคร"),
        ("", "서울", "에 산다"),
        ("aha ", "ha ha", ""),
    ],
)
def test_whole_words_are_found_and_so_is_text_in_a_script_without_spaces(before, text, after):
    span = Span(len(before), len(before + text))
    assert locate(before + text + after, text, None) == Alignment(span)


def test_invisible_characters_in_the_passage_hide_no_answer():
    assert locate("Ask Lu\u00adcy \u200bStone.", "Lucy Stone", None).label == Span(4, 16)


def test_an_offset_that_fits_is_trusted_inside_a_word():
    assert locate("the 1990s", "1990", 4) == Alignment(Span(4, 8))


@pytest.mark.parametrize(
    ("as_labelled", "as_saved"), [("\n", "\r\n"), ("\r\n", "\n"), ("..", "🚢")]
)
def test_an_offset_counted_another_way_beats_a_nearer_repeat(as_labelled, as_saved):
    passage = as_saved * 9 + " six or six or six"
    start = len(as_labelled * 9 + " six or ")
    meant = len(as_saved * 9 + " six or ")
    assert locate(passage, "six", start) == Alignment(Span(meant, meant + 3), moved=True)


def test_line_ends_inside_an_answer_may_differ_from_the_passage():
    assert locate("Go at\r\nnoon.", "at\nnoon", 3) == Alignment(Span(3, 11))
    assert locate("Go at\nnoon.", "at\r\nnoon", 4) == Alignment(Span(3, 10), moved=True)


def test_a_yes_or_no_is_never_moved_to_the_word():
    assert locate("There is no lift.", "no", -1).label is NoSpan.MISALIGNED
