"""How much is quoted, around what a reader marked."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from cat_bert.core.decoding.long_answers import long_answer
from cat_bert.core.dialogue import Span
from cat_bert.core.runtimes.base import Logits
from cat_bert.reader.answering.deciding import extent
from tests.reader.documents.samples import read
from tests.reader.documents.test_blocks import TAGS

STEPS = "To renew it:\n\n1. Fill in the form.\n2. Add two photos.\n3. Pay the fee.\n4. Post it all."
TABLE = """| Plan | Price | Support |
|---|---|---|
| Basic | 5 euros | No |
| Team | 30 euros | Yes |
"""


def quoted(markdown, words):
    """The mark, the evidence, the header over it, and whether it goes on."""
    document = read("a.md", markdown)
    span = Span(at := document.text.index(words), at + len(words))
    mark, evidence, continues = extent.quotation(document, span, span)
    texts = (document.text[slice(*each)] for each in (mark, evidence))
    return *texts, extent.header_over(document, evidence), continues


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("In no event shall the regents be liable.", "the regents"),
        ("Staff may not park before 9 am.", "9 am"),
        ("Staff are prohibited from parking in the yard.", "the yard"),
        ("Leave is 25 days, except for interns.", "25 days"),
        ("It costs 5 euros unless you're a member.", "5 euros"),
        ("We don’t open on Sundays.", "Sundays"),
    ],
)
def test_a_sentence_with_a_negation_or_an_exception_is_quoted_whole(text, words):
    assert quoted(f"Hello. {text} Bye.", words)[0] == text


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("It takes no more than 3 days.", "3 days", "3 days"),
        ("It is not free. It costs 5 euros.", "5 euros", "5 euros"),
        ("Upload with dupload(1) today.", "dupload(1", "dupload(1)"),
        ('Set it to "1" or "on" today.', '"1', '"1"'),
        ('Run "make all" (see x) now.', 'all" (see', '"make all" (see x)'),
        ('We sell a 27" screen and a 32" one.', '27" screen', '27" screen'),
        ("We do not cover:\n\n- Floods\n- Fire", "Floods", "We do not cover:\n\n• Floods"),
    ],
)
def test_a_short_fact_stays_short_unless_it_would_mislead(text, words, expected):
    assert quoted(text, words)[0] == expected


def test_the_evidence_is_the_whole_paragraph():
    paragraph = "You may take up to 16 weeks. If you joined this year, it is 8."
    text = f"# Leave\n\nRead this first.\n\n{paragraph}\n\nAsk your manager."
    assert quoted(text, "16 weeks")[:2] == ("16 weeks", paragraph)


def test_a_cell_comes_with_its_row_and_its_header():
    assert quoted(TABLE, "5 euros")[:3] == (
        "5 euros",
        "Basic | 5 euros | No",
        "Plan | Price | Support",
    )


def test_a_paragraph_comes_with_the_table_that_it_introduces():
    evidence = quoted(f"Here is a summary.\n\n{TABLE}\nBye.", "a summary")[1]
    assert evidence.startswith("Here is") and evidence.endswith("30 euros | Yes")


@pytest.mark.parametrize("words", ["To renew it", "two photos"])
def test_a_list_comes_whole_with_its_lead_in(words):
    text = f"# Passports\n\nThey last ten years.\n\n{STEPS}\n\nIt is sent."
    mark, evidence, _, continues = quoted(text, words)
    assert (mark, evidence.split(), continues) == (words, STEPS.split(), False)


@pytest.mark.parametrize("words", ["this command", "make all"])
def test_a_command_comes_with_what_introduces_it(words):
    evidence = quoted("Hi.\n\nRun this command:\n\n```\ncd src\nmake all\n```\n\nBye.", words)[1]
    assert evidence.startswith("Run this") and evidence.endswith("cd src\nmake all")


def test_a_heading_comes_with_what_is_under_it():
    assert quoted(f"# Steps\n\n{STEPS}\n\nBye.", "Steps")[1].split() == ["Steps", *STEPS.split()]


def test_the_evidence_does_not_run_into_other_sections():
    document = read("a.md", "# A\n\nOne.\n\n# B\n\nTwo.\n\nThree.\n\n# C\n\nFour.")
    mark = Span(at := document.text.index("Two"), at + 3)
    evidence = extent.quotation(document, mark, Span(0, len(document.text))).evidence
    assert document.text[slice(*evidence)] == "Two.\n\nThree."


@pytest.mark.parametrize(
    ("words", "first"), [("Bring", "Bring"), ("number 90 ", "• Item number 90")]
)
def test_a_long_list_is_cut_between_items_and_says_so(words, first):
    items = "".join(f"- Item number {number} of the list.\n" for number in range(200))
    _, evidence, _, continues = quoted(f"Bring these:\n\n{items}", words)
    assert continues and 1_400 < len(evidence) <= 1_500
    assert evidence.startswith(first) and evidence.endswith("of the list.")


@given(
    st.lists(st.sampled_from([*TAGS, "Do not (ever) go:", "word " * 400]), max_size=30), st.data()
)
def test_a_mark_is_only_ever_widened_and_stands_in_its_evidence(tags, data):
    document = read("a.html", "<p>Start</p>" + " ".join(tags))
    start = data.draw(st.integers(0, len(document.text) - 1))
    span = Span(start, min(start + data.draw(st.integers(1, 40)), len(document.text)))
    assume(span == extent.trimmed(document, span) and document.text[start].strip())
    mark, evidence, _ = extent.quotation(document, span, span)
    assert evidence.start <= mark.start <= span.start and span.end <= mark.end <= evidence.end
    assert evidence.end - evidence.start <= extent.MAX_EVIDENCE_LENGTH


def test_a_long_answer_covers_every_likely_piece():
    start, end = np.full((2, 8), -20.0)
    start[[0, 3, 4]], end[[0, 5]] = (0, 3, 4), (0, 4)
    found = long_answer(Logits(start, end, np.log([1, 1, 1, 5])), 2, np.arange(6), np.arange(1, 7))
    assert (found.span, found.confident_span) == (Span(1, 4), Span(2, 4))
    assert found.log_odds == pytest.approx(np.logaddexp(7, 8) / 2)
    assert found.type_probabilities["none"] == pytest.approx(5 / 8)
