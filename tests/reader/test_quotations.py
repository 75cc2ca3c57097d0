"""Checking words that someone means to cite."""

import pytest

from cat_bert import Documents, InputError
from cat_bert.reader.documents.document import Document
from cat_bert.reader.quotations import check

LEAVE = (
    "Die Straße, the cafe\u0301 and the ﬁnal ter\xadm. Staff get 125 days of leave,\n"
    "and it can’t be carried over — not even “by agreement”. The fee is $2501, or 1.50 euros a "
    "day. Store it at -20 degrees, in 10² boxes, for 3-4 weeks. 员工每年有二十\n五天假期。"
)
DOCUMENTS = Documents([Document("dogs.txt", "Dogs stay out. " * 7), Document("leave.txt", LEAVE)])


def checked(quotation):
    verdict, places = check(DOCUMENTS, quotation)
    return verdict, [document.text[start:end] for document, (start, end) in places]


@pytest.mark.parametrize(
    ("quotation", "verdict", "real"),
    [
        (" Staff get 125 days ", "exact", "Staff get 125 days"),
        ("4 weeks", "exact", "4 weeks"),
        ("每年有", "exact", "每年有"),
        ("二十五天", "same_words", "二十\n五天"),
        ("“staff get 125 days.”", "same_words", "Staff get 125 days"),
        ("leave, and it can't be", "same_words", "leave,\nand it can’t be"),
        ('over -- not even "by', "same_words", "over — not even “by"),
        ("the café and the final term", "same_words", "the cafe\u0301 and the ﬁnal ter\xadm"),
        ("The fee is […] a day", "with_omissions", "The fee is $2501, or 1.50 euros a day"),
    ],
)
def test_real_words_are_found_in_their_own_spelling(quotation, verdict, real):
    assert checked(quotation) == (verdict, [real])


@pytest.mark.parametrize(
    "quotation",
    [
        "25 days of leave",
        "The fee is $250",
        "50 euros a day",
        "$2501, or 1",
        "20 degrees",
        "in 102 boxes",
        "and it can",
        "a day ... The fee is",
        "Dogs stay out ... Staff get",
    ],
)
def test_part_of_a_word_or_number_or_another_order_is_not_a_quotation(quotation):
    assert checked(quotation)[0] == "not_found"


def test_the_nearest_wording_is_given_only_if_it_is_near():
    verdict, [nearest] = checked("Employees get 25 days of leave, and it can be carried over")
    assert verdict == "not_found" and "125 days of leave,\nand it can’t be carried" in nearest
    assert checked("Zebras migrate northwards whenever it thunders") == ("not_found", [])


def test_only_the_first_few_places_are_given():
    assert checked("Dogs stay out.") == ("exact", ["Dogs stay out."] * 5)
    with pytest.raises(InputError, match="no words"):
        checked(" “…” ")
