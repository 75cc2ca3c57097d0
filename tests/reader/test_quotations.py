"""Checking words that someone means to cite."""

import pytest

from cat_bert import Documents, InputError
from cat_bert.reader.documents.document import Document
from cat_bert.reader.quotations.checking import check
from tests.reader.documents import samples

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
        ("3-4 weeks", "exact", "3-4 weeks"),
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


def verdict_on(quotation, text, name="a.txt"):
    return check(Documents([samples.read(name, text)]), quotation).verdict


PLANS = "|Plan|Users|\n|-|-|\n|Basic|3|\n|Team|12|\n|Firm|90|"


@pytest.mark.parametrize(
    ("quotation", "text"),
    [
        ("5 mg", "Take .5 mg a day."),
        ("5 mg", "Keep it at <5 mg a day."),
        ("Take 5 mg", "Take 5 mg/kg a day."),
        ("$500", "The balance is -$500."),
        ("500", "The balance is −€500."),
        ("The budget is $5", "The budget is $5 million this year."),
        ("We pay 40 ... of fees", "We pay 40 percent of fees."),
        ("Take 2 mg ... daily", "Take 2 mg per kg daily."),
        ("The low was ... 5 degrees", "The low was minus 5 degrees."),
        ("five rooms", "It has twenty five rooms."),
        ("He ... took bribes", "He allegedly took bribes."),
        ("Refunds ... Within 30 days", "## Refunds\n\nNone.\n\n## Exchanges\n\nWithin 30 days."),
        ("2 cup", "Add 1/2 cup of milk."),
        ("1/2 cups", "Add 1 1/2 cups of milk."),
        ("Add 1", "Add 1 ½ cups of milk."),
        ("4 weeks", "It takes 3–4 weeks."),
        ("It takes 3", "It takes 3-4 weeks."),
        ("500 euros", "It costs 1 500 euros."),
        ("a fee of 5", "There is a fee of 5%."),
        ("refundable", "The fee is non-refundable."),
        ("refundable", "The fee is non-\n      refundable."),
        ("It is sugar", "It is sugar-free."),
        ("가능", "환불은 불가능 합니다."),
        ("5 MW", "The laser gives 5 mW."),
        ("100 Mb", "The limit is 100 MB."),
        ("in mPa", "It is given in MPa."),
        ("30 m", "The room is 30 m² in all."),
        ("Staff may … work from abroad", "Staff may not work from abroad."),
        ("Staff … work from abroad", "Staff can't work from abroad."),
        ("We repay … 50 euros", "We repay up to 50 euros."),
        ("Staff … must pay", "Staff park free. Visitors must pay."),
        ("Staff … must pay", "Staff park free, and visitors must pay."),
        ("Staff … pay", "Staff park free and visitors pay."),
        ("Tea … 4 euros", "- Tea costs 2 euros\n- Cake costs 4 euros"),
        ("Basic … 12", PLANS),
    ],
)
def test_a_changed_meaning_is_not_found(quotation, text):
    assert verdict_on(quotation, text, "a.md" if text == PLANS else "a.txt") == "not_found"
    assert verdict_on(text, text) == "exact"


@pytest.mark.parametrize(
    ("quotation", "text", "verdict"),
    [
        ("Staff get 25 days", "Staff get 25 days¹ of leave.", "exact"),
        ("25 days of leave", "Staff get 25 days² of leave.", "same_words"),
        ("25 days of leave", "Staff get 25 days[3] of leave.", "same_words"),
        ("It is free. Ask us", "It is free.* Ask us.", "same_words"),
        ("Bring: a pen a photo", "Bring:\n\n• a pen\n• a photo", "same_words"),
        ("- a pen\n- a photo", "Bring:\n\n• a pen\n• a photo", "same_words"),
        ("Sign it. Post it.", "Then:\n\n1. Sign it.\n2. Post it.", "same_words"),
        ("5 apples", "Buy:\n\n- 5 apples\n- 2 pears", "exact"),
        ("a full reimbursement", "You get a full reim-\n  bursement.", "same_words"),
        ("is non-refundable", "The fee is non-\nrefundable.", "same_words"),
        ("Pay monthly. ... Be kind.", "Pay monthly. Pets are fine. Be kind.", "with_omissions"),
        ("[T]he office is open", "Today the office is open.", "same_words"),
        ("You must **not** enter", "You must not enter.", "same_words"),
        ("AT 5 PM", "We shut at 5 pm.", "same_words"),
        ("the laser gives 5 mW", "The laser gives 5 mW.", "same_words"),
        ("$500", "It costs $500.", "exact"),
        ("Staff … may park", "Staff of any grade may park.", "with_omissions"),
        ("Tea is free. … Milk is not.", "Tea is free. Cake is not. Milk is not.", "with_omissions"),
        ("Basic | 3 … Firm | 90", PLANS, "with_omissions"),
    ],
)
def test_a_true_quotation_is_found(quotation, text, verdict):
    assert verdict_on(quotation, text, "a.md" if text == PLANS else "a.txt") == verdict


def test_the_nearest_wording_is_given_only_if_it_is_near():
    verdict, [nearest] = checked("Employees get 25 days of leave, and it can be carried over")
    assert verdict == "not_found" and "125 days of leave,\nand it can’t be carried" in nearest
    assert checked("Zebras migrate northwards whenever it thunders") == ("not_found", [])


def test_only_the_first_few_places_are_given():
    assert checked("Dogs stay out.") == ("exact", ["Dogs stay out."] * 5)
    with pytest.raises(InputError, match="no words"):
        checked(" “…” ")
