import pytest
from playwright.sync_api import expect

from tests.documents import samples

pytestmark = pytest.mark.slow

ASKING = "**/v1/documents/answer"
TURNS = "#turns > li"


@pytest.fixture
def page(browser, serve, pointing_reader, pointer, library):
    """On a phone, with a service that has documents."""
    url, errors = serve(pointing_reader, library=library), []
    size, clipboard = {"width": 360, "height": 640}, ["clipboard-read", "clipboard-write"]
    page = browser.new_page(viewport=size, permissions=clipboard)
    page.on("pageerror", lambda error: errors.append(error))
    expect.set_options(timeout=30_000)
    page.goto(url)
    expect(page.locator("#passage")).to_contain_text("Room 0")

    def ask(question, target, turns=1):
        pointer.target = target
        page.fill("#question", question)
        page.keyboard.press("Enter")
        expect(page.locator(TURNS)).to_have_count(turns)

    page.ask = ask
    page.push = lambda name: page.get_by_role("button", name=name).first.press("Enter")
    yield page
    page.close()
    assert errors == []


def upload(page, files):
    chosen = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    page.set_input_files("#file", chosen)


def test_an_answer_shows_in_its_own_document_and_is_copied_with_its_source(page):
    expect(page.locator("#documents option")).to_have_count(11)
    page.ask("How much notice?", "two months")
    page.ask("What does a ticket cost?", "12 euros", turns=2)
    expect(page.locator("mark")).to_have_text("12 euros")
    page.push("lease.pdf, page 3")
    expect(page.locator("[data-page='3'] ~ mark.current")).to_have_text("two months")
    for selector in ("mark", "#ask", "#copy"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.9)
    assert page.locator("html").evaluate("root => root.scrollWidth") <= 360
    page.push("Copy")
    expect(page.locator("#status")).to_contain_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert f'"{samples.LEASE[2][0]}"\n   lease.pdf, page 3' in copied and "%" not in copied


def test_a_source_has_its_section_and_a_file_read_in_part_stays_named(page):
    page.ask("What does a ticket cost?", "12 euros")
    expect(page.locator(".source").first).to_have_text("handbook/zoo.md, line 3, Zoo")
    expect(page.locator("#partial")).to_be_hidden()
    scan = samples.PICTURE + samples.drawn(50, 300, "It shuts at six.", before="3 Tr")
    upload(page, {"scan.pdf": samples.pdf([scan, samples.PICTURE])})
    expect(page.locator(TURNS)).to_have_count(0)
    page.ask("When does it shut?", "six")
    expect(page.locator(".source").first).to_have_text("scan.pdf, page 1 (read by OCR)")
    expect(page.locator("#partial")).to_contain_text("scan.pdf: page 2 not read")


def test_a_reload_keeps_the_work_and_each_change_can_be_undone(page):
    page.ask("How much notice?", "two months")
    upload(page, {"empty.txt": b""})
    expect(page.locator("#status")).to_have_text("empty.txt: the file is empty")
    expect(page.locator(TURNS)).to_have_count(1)
    text = "😀 The café\r\nshuts at six.".encode("utf-16")
    upload(page, {"a.docx": samples.word(), "<b>.txt": text, "scan.pdf": samples.pdf([[]])})
    expect(page.locator("#status")).to_contain_text("Left out scan.pdf: holds no text")
    page.ask("When does the cafe shut?", "six")
    expect(page.locator(".source").first).to_have_text("<b>.txt, line 2")
    page.push("Edit or paste")
    page.keyboard.type("Mine.")
    page.fill("#question", "Half a quest")
    page.reload()
    expect(page.locator(TURNS)).to_have_count(1)
    expect(page.locator("#question")).to_have_value("Half a quest")
    page.push("Use this text")
    expect(page.locator("#passage")).to_have_text("Mine.")
    for marked in (["six"], [], ["two months"]):
        page.push("Undo")
        expect(page.locator("mark")).to_have_text(marked)
    page.push("Start over")
    page.push("Undo")
    expect(page.locator(TURNS)).to_have_count(1)


def test_a_request_that_hangs_or_fails_loses_no_turn_and_no_question(page):
    page.ask("How much notice?", "two months")
    page.clock.install()
    held, status = [], page.locator("#status")
    page.route(ASKING, lambda route: held.append(route))
    page.ask("Why?", "written")
    for stop, words in [
        (lambda: page.push("Undo"), "Cancelled"),
        (lambda: page.push("Cancel"), "Cancelled"),
        (lambda: page.clock.fast_forward("03:00"), "did not reply within 2 minutes"),
    ]:
        expect(status).to_have_text("Reading…")
        stop()
        expect(status).to_contain_text(words)
        expect(page.locator(TURNS)).to_have_count(1)
        if "minutes" in words:
            page.route(ASKING, lambda route: route.fulfill(status=502, body="<h1>502"), times=1)
        page.push("Try again")
    expect(status).to_contain_text("The service is down")
    page.unroute(ASKING)
    page.push("Try again")
    expect(page.locator(".asked")).to_have_text(["How much notice?", "Why?"])


def test_a_dropped_book_is_shown_around_its_answer_without_the_examples_question(page):
    page.fill("#question", "Where was Marie Curie born?")
    page.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["No more. ".repeat(20000), "The end is blue."], "b.txt"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }""")
    expect(page.locator("#documents")).to_have_value("b.txt")
    expect(page.locator("#question")).to_have_value("")
    page.ask("What is the end?", "blue")
    expect(page.locator("mark")).to_be_in_viewport()
    page.push("Earlier text")
    expect(page.locator("mark")).to_have_count(0)
    page.push("Served documents")
    expect(page.locator("#documents option")).to_have_count(11)
