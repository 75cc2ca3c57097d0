"""How much is quoted, around what a reader marked."""

import numpy as np
import pytest

from cat_bert import Documents
from cat_bert.core.decoding.long_answers import long_answer
from cat_bert.core.dialogue import Span
from cat_bert.core.runtimes.base import Logits
from cat_bert.reader.answering.deciding import extent
from cat_bert.reader.answering.deciding.short_answers import short_answer
from cat_bert.reader.answering.deciding.tables import looked_up
from cat_bert.reader.answering.deciding.term_coverage import is_of_another_person
from cat_bert.reader.index.chunks import Chunk

STEPS = "To renew it:\n\n1. Fill in the form.\n2. Add two photos.\n3. Pay the fee.\n4. Post it all."
TABLE = """| Plan | Monthly price | Yearly price |
|---|---|---|
| Basic | 5 euros | 50 euros |
| Team | | 300 euros |
"""


@pytest.fixture
def marked(tmp_path):
    def marked(markdown, words):
        (tmp_path / "a.md").write_text(markdown, "utf-8")
        documents = Documents.load(tmp_path / "a.md", search="keywords")
        document = documents.document(documents.names[0])
        return document, Span(at := document.text.index(words), at + len(words))

    return marked


@pytest.mark.parametrize(
    ("text", "words", "question", "expected"),
    [
        ("In no event shall the regents be liable.", "the regents", "Who is liable?", None),
        ("The regents are not liable.", "The regents", "Who is liable?", None),
        ("The regents are not liable.", "The regents", "Who is not liable?", "The regents"),
        ("Leave is 25 days, except for interns.", "25 days", "How much leave?", None),
        ("All may park there except visitors.", "visitors", "Who may park?", None),
        ("It is not free, but costs 5 euros.", "5 euros", "What does it cost?", "5 euros"),
        ("It takes no more than 3 days.", "3 days", "How long?", "3 days"),
        ("Upload with dupload(1) today.", "dupload(1", "With what?", "dupload(1)"),
        ('Set it to "1" or "on" today.', '"1', "To what?", '"1"'),
        ('Run "make all" (see "x") now.', 'all" (see', "Run what?", '"make all" (see "x")'),
        ('We sell a 27" screen and a 32" one.', '27" screen', "Which?", '27" screen'),
        ("We do not cover:\n\n- Floods\n- Fire", "Floods", "What is covered?", "We do not"),
    ],
)
def test_a_span_keeps_its_negation_and_its_brackets(marked, text, words, question, expected):
    document, span = marked(text, words)
    quoted = document.text[slice(*short_answer(document, span, question))]
    assert quoted.startswith(expected) if "\n" in text else quoted == (expected or text)


@pytest.mark.parametrize(
    ("words", "question", "expected"),
    [
        ("5 euros", "What is the yearly price of Basic?", "50 euros"),
        ("300", "What is the yearly price of Basic?", "50 euros"),
        ("50", "What does Basic cost a year?", "50 euros"),
        ("300 euros", "What is the monthly price of Team?", ""),
        ("Team", "Which plan has a yearly price of 300 euros?", "Team"),
    ],
)
def test_a_table_gives_the_cell_under_the_column_that_was_asked_for(
    marked, words, question, expected
):
    document, span = marked(TABLE, words)
    assert document.text[slice(*short_answer(document, span, question))] == expected
    row = extent.sentences(document, span)
    assert document.text[slice(*row)].count("|") == 2
    assert extent.header_over(document, row) == "Plan | Monthly price | Yearly price"


def test_a_row_that_is_named_in_full_wins_over_one_that_shares_a_word(tmp_path):
    rows = "<tr><td>Show the overview<td>Alt+F1<tr><td>Show the notification list<td>Super+V"
    (tmp_path / "a.html").write_text(f"<table><tr><th>Action<th>Keys{rows}</table>")
    documents = Documents.load(tmp_path / "a.html")
    document = documents.document(documents.names[0])
    slipped = Span(at := document.text.index("Alt+F1"), at + 6)
    cell = short_answer(document, slipped, "What's the shortcut to show the notification list?")
    assert document.text[slice(*cell)] == "Super+V"


@pytest.mark.parametrize("words", ["To renew it", "Add two photos"])
def test_steps_come_whole_with_their_lead_in(marked, words):
    document, span = marked(f"# Passports\n\nThey last ten years.\n\n{STEPS}\n\nIt is sent.", words)
    quotation = extent.in_full(document, span, span)
    assert document.text[slice(*quotation.span)].split() == STEPS.split()
    assert not quotation.continues


@pytest.mark.parametrize(
    ("words", "is_found"), [("renew", True), ("two photos", True), ("ten", False), ("sent", False)]
)
def test_a_list_is_found_from_an_item_or_from_its_lead_in(marked, words, is_found):
    document, span = marked(f"They last ten years.\n\n{STEPS}\n\nIt is sent.", words)
    found = extent.list_around(document, span) or Span(0, 0)
    assert document.text[slice(*found)].split() == STEPS.split() * is_found


@pytest.mark.parametrize("words", ["this command", "make all"])
def test_a_command_comes_with_what_introduces_it(marked, words):
    document, span = marked("Hello. Run this command:\n\n```\ncd src\nmake all\n```\n\nBye.", words)
    quoted = document.text[slice(*extent.in_full(document, span, span).span)]
    assert quoted.startswith("Run this") and quoted.endswith("cd src\nmake all")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is the yearly price of the Basic plan?", "50 euros"),
        ("Who approved the yearly price of Basic?", None),
        ("What is the price of Basic?", None),
        ("What is the yearly price of Basic or Team?", None),
    ],
)
def test_a_cell_is_looked_up_only_if_nothing_else_is_asked(marked, question, expected):
    document, _ = marked(TABLE, "Plan")
    cell = looked_up(Chunk(document, 0, len(document.text)), question)
    assert (cell and document.text[slice(*cell)]) == expected


def test_a_quotation_does_not_run_into_other_sections(marked):
    document, core = marked("# A\n\nOne.\n\n# B\n\nTwo.\n\nThree.\n\n# C\n\nFour.", "Two")
    span = extent.within_sections(document, Span(0, len(document.text)), core)
    assert document.text[slice(*span)] == "B\n\nTwo.\n\nThree."


def test_a_long_list_is_cut_between_items_and_says_so(marked):
    items = "".join(f"- Item number {number} of the list.\n" for number in range(200))
    document, span = marked(f"Bring these:\n\n{items}", "Bring these")
    (start, end), continues = extent.in_full(document, span, span)
    assert continues and start == 0 and 1_400 < end <= 1_500
    assert document.text[:end].endswith("of the list.")


def test_a_long_answer_covers_every_likely_piece():
    start, end = np.full((2, 8), -20.0)
    start[[0, 3, 4]], end[[0, 5]] = (0, 3, 4), (0, 4)
    found = long_answer(Logits(start, end, np.log([1, 1, 1, 5])), 2, np.arange(6), np.arange(1, 7))
    assert (found.span, found.confident_span) == (Span(1, 4), Span(2, 4))
    assert found.log_odds == pytest.approx(np.logaddexp(7, 8) / 2)
    assert found.type_probabilities["none"] == pytest.approx(5 / 8)


@pytest.mark.parametrize(
    ("question", "sentence", "is_of_another"),
    [
        ("Who did he marry?", "She married Tom.", True),
        ("Who did she marry?", "In 1990, he married Ann.", True),
        ("Who did he marry?", "She married him in May.", False),
        ("Who did he marry?", "Ann ran. She married Tom.", True),
        ("What did he do?", "Her father ran.", False),
        ("Who saw him?", "She saw Tom.", False),
    ],
)
def test_a_fact_about_her_does_not_answer_for_him(question, sentence, is_of_another):
    assert is_of_another_person(question, sentence, Span(0, len(sentence))) == is_of_another
