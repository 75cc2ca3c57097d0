"""`cat-bert review`: its questions, its three tables, and going on after a stop."""

import csv
import io

import openpyxl
import pytest
from lxml import html

from cat_bert import Conversation, InputError
from cat_bert.apps.review import tables
from cat_bert.apps.review.cells import Cell, Row
from cat_bert.apps.review.questions import Question, read_questions
from tests.reader.documents import samples

FILES = {
    "in/a.md": "# Rent\n\nThe rent is due on the last day.\n",
    "in/b.pdf": samples.pdf(samples.LEASE),
    "in/c.pdf": "%PDF-1.4",
    "in/d.txt": "Dogs stay outside.",
    "in/e.doc": "old",
    "in/questions.txt": "When is it due?\n  Why?\n\nWho pays?\n",
}


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return samples.saved(book)


def csv_rows(path, **options):
    return list(csv.reader(io.StringIO(path.read_text("utf-8-sig")), **options))


@pytest.fixture
def asked(monkeypatch):
    """Each question with the earlier ones. Set `stop_after` to press Ctrl-C."""

    class Asked(list):
        stop_after = None

    seen, ask = Asked(), Conversation.ask

    def spy(chat, question):
        if len(seen) == seen.stop_after:
            raise KeyboardInterrupt
        seen.append((*(turn.question for turn in chat.history), question))
        return ask(chat, question)

    monkeypatch.setattr(Conversation, "ask", spy)
    return seen


@pytest.fixture
def review(cli, tmp_path, monkeypatch, pointing_reader, pointer):
    monkeypatch.chdir(samples.write(tmp_path, FILES))
    monkeypatch.setattr("cat_bert.apps.cli.model_flags.load_reader", lambda args: pointing_reader)
    pointer.target = "rent is due"
    flags = ["review", "--documents=in", "--search=keywords", "--questions_file=in/questions.txt"]
    return lambda *outputs: cli(*flags, *(f"--output_file={name}" for name in outputs))


def test_each_file_has_a_row_in_each_format(review, asked, tmp_path):
    assert "Cells: 9" in review("t.csv", "t.xlsx", "t.html").out
    assert asked == [("When is it due?",), ("When is it due?", "Why?"), ("Who pays?",)] * 3
    header, a, b, c, d, others = csv_rows(tmp_path / "t.csv")
    assert header[2:5] == ["Q1: When is it due?", "Q1 quotation", "Q1 where"]
    assert "rent is due" in a[2] and a[3:5] == ["The rent is due on the last day.", "line 3, Rent"]
    assert b[3:5] == [samples.LEASE[1][0], "page 2"]
    assert c[0].endswith("c.pdf") and c[1:3] == ["a damaged PDF, or not a PDF", ""]
    assert d[2] == "(no answer)" and "1 .doc" in others[1]
    sheet = list(openpyxl.load_workbook(tmp_path / "t.xlsx").active.values)
    assert list(sheet[3][2:6]) == [*b[2:5], float(b[5])] and sheet[4][1] == c[1]
    page = html.parse(tmp_path / "t.html")
    assert page.xpath("//tbody//th/text()") == [row[0] for row in (a, b, c, d, others)]
    assert page.xpath("//tbody/tr[2]/td[2]/blockquote/text()") == [b[3]]


def test_it_goes_on_after_a_stop_and_asks_again_only_what_changed(review, asked, tmp_path):
    review("whole.csv")
    asked.clear()
    asked.stop_after = 7
    stopped = review("t.csv")
    assert stopped.status == 130 and "goes on" in stopped.err
    with (tmp_path / ".t.csv.progress").open("a") as journal:
        journal.write('\n["cut sho')
    asked.clear()
    (tmp_path / "in/a.md").write_text(FILES["in/a.md"] + "\nMore.\n")
    assert "Resuming: 4 of 9" in review("t.csv").err
    assert len(asked) == 5 and asked[3] == ("When is it due?", "Why?")
    assert csv_rows(tmp_path / "t.csv")[2:] == csv_rows(tmp_path / "whole.csv")[2:]
    assert not list(tmp_path.glob(".*"))


def test_a_file_that_is_edited_meanwhile_is_asked_again(review, asked, tmp_path, monkeypatch):
    def edit_after_its_row(chat, question):
        if len(asked) == 4:
            (tmp_path / "in/a.md").write_text("From May the rent is due weekly.")
        return ask(chat, question)

    ask = Conversation.ask
    monkeypatch.setattr(Conversation, "ask", edit_after_its_row)
    assert review("t.csv").status == 0 and len(asked) == 9 + 3
    assert csv_rows(tmp_path / "t.csv")[1][3] == "From May the rent is due weekly."


def test_its_own_table_may_lie_among_the_documents_but_no_document_is_replaced(review, tmp_path):
    outputs = ["in/t.csv", "in/t.xlsx", "in/t.html"]
    assert review(*outputs).out == review(*outputs).out != ""
    samples.write(tmp_path, {"in/prices.csv": "a,b\n1,2\n", "in/damaged.xlsx": "PK"})
    for name in ("in/prices.csv", "in/damaged.xlsx"):
        review(name).assert_refused("would write over the document")
    assert (tmp_path / "in/prices.csv").read_text() == "a,b\n1,2\n"
    review("t.pdf").assert_refused(".xlsx, .csv or .html")


def test_words_stay_text_and_unsure_cells_are_marked(tmp_path):
    texts = ["=1+1", " @A1", "-2+3\n=4", 'a;=5;"+6', "<script>x</script>\x07", "#N/A"]
    cells = [Cell("span", text, text, 0, "", text, 0.799) for text in texts]
    sure = Cell("yes", "yes", "So.", 0, "", "", 0.8)
    rows = [Row(text, text, [cell, sure]) for text, cell in zip(texts, cells, strict=True)]
    for suffix in tables.WRITERS:
        tables.write(tmp_path / f"t{suffix}", suffix, [Question("=Q", "", "=N")] * 2, rows)
    for separator in ",;":
        read = csv_rows(tmp_path / "t.csv", delimiter=separator)
        assert not [c for row in read for c in row if c.strip('" ').startswith(tuple("=+-@"))]
    first = csv_rows(tmp_path / "t.csv")[1]
    assert (first[2], first[5:7], first[10:]) == ("'=1+1", ["0.79", "unsure"], ["0.80", ""])
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert {cell.data_type for row in sheet for cell in row if cell.value} == {"s", "n"}
    assert (sheet["C3"].value, sheet["F3"].number_format) == ("=1+1", '0%" unsure"')
    assert sheet["C3"].fill.fill_type and not sheet["G3"].fill.fill_type
    page = html.parse(tmp_path / "t.html")
    assert not page.xpath("//script") and len(page.xpath("//td//strong")) == len(texts)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.txt", "\ufeffWho, then?\r\n\tWhy?\r\n\t\tWhen?\r\n\r\n\tHow?\r\n"),
        ("q.csv", 'Name;Question;Follows\nw;Who, then?;\n;Why?;W\n;;\n;When?;why?\n;"How?";w\n'),
        (
            "q.xlsx",
            workbook(
                [["Title"], ["name", "Questions", "follows"], [1, "Who, then?"], [2, "Why?", 1]]
                + [[3, "When?", 2], [], [4, "How?", 1]]
            ),
        ),
    ],
    ids=["text", "csv", "xlsx"],
)
def test_a_question_may_follow_up_another(tmp_path, name, content):
    found = read_questions(samples.write(tmp_path, {name: content}) / name)
    expected = [("Who, then?", None), ("Why?", 0), ("When?", 1), ("How?", 0)]
    assert [(each.text, each.follows) for each in found] == expected


def test_a_lone_column_needs_no_header_and_no_quotes(tmp_path):
    forms = {
        "a.csv": 'question\nWho, then?\n"Why?"\n',
        "b.csv": "Who, then?\nWhy?\n",
        "padded.csv": "Questions;;\nWho, then?;;\nWhy?;;\n",
        "bare.csv": "Who, then?;\nWhy?;\n",
        "c.xlsx": workbook([[None, "Who, then?"], [None, "Why?"]]),
    }
    for name in forms:
        found = read_questions(samples.write(tmp_path, forms) / name)
        assert [each.text for each in found] == ["Who, then?", "Why?"]


@pytest.mark.parametrize(
    ("name", "content", "phrase"),
    [
        ("q.csv", "question,follows\nWhy?,later\n", "row 2: follows 'later'"),
        ("q.csv", "name,question\nrent,\n", "row 2: the question is empty"),
        ("q.csv", "name,question\nwho,Who, then?\n", "row 2: it has more cells"),
        ("q.csv", 'name,question\na,"Who?\nb,Why?\n', "quotation mark"),
        ("q.csv", "1,Who?\n2,Why?\n", "several columns"),
        ("q.csv", "question\n", "has 0 questions"),
        ("q.xlsx", "Who?", "XLSX"),
    ],
)
def test_a_wrong_file_of_questions_is_refused(tmp_path, name, content, phrase):
    with pytest.raises(InputError, match=phrase):
        read_questions(samples.write(tmp_path, {name: content}) / name)
