from dataclasses import replace

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from cat_bert import Answer
from cat_bert.answers import Evidence, Passage, Source
from cat_bert.apps.server.document_service import DocumentService
from tests.apps.page.conftest import PHONE
from tests.reader.documents import samples

pytestmark = pytest.mark.slow

GUIDE = """<h1>Guide</h1><h3>Steps</h3><p>Do this:<ol><li>Open it.<li>Shut it.</ol>
<table><tr><th>Who<th>Price<tr><td>Adults<td>12</table><pre>a\n  b</pre><script>alert(1)</script>"""


def assert_accessible(tab):
    found = Axe().run(tab.page)
    assert not found.violations_count, found.generate_report()


def test_an_answer_is_marked_on_its_own_page_of_a_pdf(visit, bare):
    # The right column is drawn first, and the answer's words stand in both.
    left = samples.column(50, 200, ["The notice for a room is", "two months in any case."])
    right = samples.column(350, 200, ["The notice for a shed is", "two months, and no more."])
    data = samples.pdf([["Cover."], right + left], catalog=samples.ROMAN_FIRST_PAGE)
    tab = visit(bare)
    tab.add({"terms.pdf": data})
    expect(tab.locator("#page")).to_have_value("i")
    tab.ask("What notice for a shed?", "two months, and")
    expect(tab.locator(".source").first).to_have_text("terms.pdf, page 2 (printed 1)")
    mark, sheet = tab.marked.last.bounding_box(), tab.locator(".sheet").bounding_box()
    points = 612 / sheet["width"]
    assert (mark["x"] - sheet["x"]) * points == pytest.approx(350, abs=2)
    assert (mark["y"] + mark["height"] - sheet["y"]) * points == pytest.approx(214, abs=2)
    assert_accessible(tab)

    tab.fill("#page", "i")
    tab.keyboard.press("Enter")
    expect(tab.locator(".sheet")).to_have_text("Cover.")
    tab.fill("#find", "TWO  months")
    expect(tab.locator("#match-count")).to_have_text("1 of 2")
    tab.keyboard.press("Enter")
    expect(tab.locator("#match-count")).to_have_text("2 of 2")
    expect(tab.locator(".sheet mark.found")).to_have_count(2)
    with tab.expect_download() as saving:
        tab.push("Original")
    assert saving.value.path().read_bytes() == data


def test_other_formats_keep_their_structure_and_a_book_is_shown_around_its_answer(visit, bare):
    tab = visit(bare)
    tab.add({"guide.html": GUIDE})
    shown = tab.locator("#shown")
    expect(shown.get_by_role("heading")).to_have_text(["Guide", "Steps"])
    expect(shown.get_by_role("listitem")).to_have_text(["1. Open it.", "2. Shut it."])
    expect(shown.locator("th, td")).to_have_text(["Who", "Price", "Adults", "12"])
    assert shown.locator("pre").inner_text() == "a\n  b"
    tab.emulate_media(color_scheme="dark")
    tab.ask("What do adults pay?", "12")
    expect(shown.locator("td mark")).to_have_text("12")
    tab.push("Wrong")
    expect(tab.locator(".passages")).to_be_visible()
    assert_accessible(tab)
    tab.evaluate("addEventListener('focusin', ({ target }) => (target.dataset.reached = ''))")
    for _ in range(45):
        tab.keyboard.press("Tab")
    expect(tab.locator(":is(button, input, summary):visible:not([data-reached])")).to_have_count(0)

    tab.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["No more. ".repeat(9000), "The end is blue."], "b.txt"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }""")
    expect(tab.status).to_have_text("Added b.txt.")
    tab.ask("What is the end?", "blue")
    expect(tab.marked).to_be_in_viewport()
    tab.push("Earlier text")
    expect(tab.marked).to_have_count(0)


def test_on_a_phone_a_long_answer_is_read_from_its_top_with_its_lines(visit, bare, monkeypatch):
    text = "\n\n".join(f"{n} | row" for n in range(60))
    source = Source("rows.txt", line=1)
    rows = Answer("span", text, 0, len(text), 0.9, Evidence(text, 0, len(text), "N | Kind"), source)
    yes = Answer("yes", "yes", None, None, 0.6, Evidence("0 | row", 0, 7), source)
    none = Answer("none", "", None, None, 0.3, related=(Passage("1 | row", 9, 16, 1, source),))
    replies = iter([replace(rows, continues=True), yes, none, rows])

    async def answer(self, request):
        return [next(replies)]

    monkeypatch.setattr(DocumentService, "answer", answer)
    tab = visit(bare, PHONE)
    tab.add({"rows.txt": text})
    expect(tab.status).to_have_text("Added rows.txt.")
    tab.ask("Which rows?", "")
    assert tab.locator(".answer").inner_text().splitlines()[:2] == ["0 | row", "1 | row"]
    expect(tab.turns).to_contain_text(["N | Kind"])
    expect(tab.turns).to_contain_text(["It goes on in the document."])
    tab.ask("Is there one?", "")
    tab.ask("Why?", "")
    assert tab.requests[-1]["history"][1]["yes_no"] == "yes" and tab.history()[1][1:] == (0, 7)
    expect(tab.locator(".passages")).to_contain_text("1 | row")
    tab.ask("Again?", "")
    for part in (tab.locator(".asked").last, tab.locator("#ask"), tab.locator("#copy")):
        expect(part).to_be_in_viewport(ratio=0.9)
    assert_accessible(tab)
    tab.locator(".passages .source").press("Enter")
    expect(tab.marked).to_be_visible()
    expect(tab.marked).to_have_text("1 | row")
    expect(tab.locator("#shown")).to_be_focused()
    tab.push("Library")
    assert_accessible(tab)
    assert tab.locator("html").evaluate("root => root.scrollWidth") <= PHONE["width"]
