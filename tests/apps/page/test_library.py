from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from cat_bert import Documents
from tests.reader.documents import samples

pytestmark = pytest.mark.slow


def test_files_and_folders_come_and_go_while_the_conversation_goes_on(visit, served, handbook):
    tab, held = visit(served), []
    tab.ask("What does a ticket cost?", "12 euros")
    files = {"a.txt": "Tea is free.", "in/b.txt": "Milk.", "c.png": "?", ".git/d.txt": "No."}
    folder = samples.write(handbook / "mine", files)
    tab.route("**/v1/text*", lambda route: held.append(route), times=1)
    with tab.expect_request("**/v1/text*"):
        tab.add({"lease.pdf": samples.pdf([["Bikes go in the shed."], samples.PICTURE])})
    tab.set_input_files("#folder", folder)
    tab.add({"empty.txt": ""})
    expect(tab.status).to_contain_text("of 4")
    held[0].continue_()
    expect(tab.status).to_have_text("Added 3 files. Left out empty.txt: the file is empty")
    tab.ask("Where do bikes go?", "the shed")
    assert tab.history() == [(str(handbook / "handbook/zoo.md"), 20, 28)]
    expect(tab.locator(".sheet mark.current")).to_be_visible()

    tab.reload()
    expect(tab.locator("#problems summary")).to_have_text("2 files left out, 1 file read in part")
    expect(tab.locator("#problems")).to_contain_text("lease.pdf: page 2 not read")
    tab.push("Remove the folder mine")
    expect(tab.locator("#library-title")).to_have_text("Documents (12)")
    tab.fill("#filter", "ROOM1")
    tab.push("Ask only this one")
    tab.ask("What does a ticket cost?", "12 euros")
    expect(tab.locator(".turn > div .answer").last).to_contain_text("No answer was found")
    expect(tab.locator("#viewer-title")).to_have_text("lease.pdf")
    assert str(handbook) not in tab.content()


FOLDER = {
    "a.txt": "Tea is free.",
    "docs/README": "Milk is not.",
    "docs/deep/b.md": "Nor is sugar.",
    "passwords.txt": "hunter2",
    "key.txt": "-----BEGIN OPENSSH PRIVATE KEY-----\nabc",
    "env/pyvenv.cfg": "home = /usr",
    "env/lib/c.txt": "Someone else's.",
    "docs/node_modules/d/e.md": "Someone else's.",
    ".git/f.txt": "No.",
}


@pytest.mark.parametrize("by", ["picker", "drop"])
def test_an_added_folder_gives_the_files_that_the_terminal_reads(visit, bare, tmp_path, by):
    folder, tab, read = samples.write(tmp_path / "mine", FOLDER), visit(bare), []

    def note(reply):
        if "/v1/text" in reply.url and reply.ok:
            read.append(parse_qs(urlsplit(reply.url).query)["name"][0])

    tab.on("response", note)
    if by == "picker":
        tab.set_input_files("#folder", folder)
    else:
        dragged = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
        browser = tab.context.new_cdp_session(tab.page)
        for event in ("dragEnter", "dragOver", "drop"):
            browser.send(
                "Input.dispatchDragEvent", {"type": event, "x": 600, "y": 300, "data": dragged}
            )
    expect(tab.status).to_contain_text("Added 3 files.")
    in_terminal = Documents.load(folder, search="keywords").names
    assert sorted(str(tmp_path / name) for name in read) == sorted(in_terminal)
    expect(tab.locator("#problems")).to_contain_text("2 folders such as node_modules")


def test_a_source_follows_its_words_in_a_changed_file_or_says_that_they_are_gone(
    visit, served, handbook
):
    tab, zoo = visit(served), handbook / "handbook" / "zoo.md"
    tab.ask("What does a ticket cost?", "12 euros")
    source = tab.turns.first.locator(".source").first
    expect(source).to_have_text("handbook/zoo.md, line 3, Zoo")

    def shows(condition):
        """The service notices a change within a second or so."""
        for _ in range(200):
            source.press("Enter")
            if condition():
                return
            tab.wait_for_timeout(100)
        pytest.fail(tab.text_content("#viewer"))

    zoo.write_text("# Zoo\n\nA map costs 12 euros.\n\n" + zoo.read_text().partition("\n\n")[2])
    shows(lambda: "A map" in tab.text_content("#shown"))
    expect(tab.locator("#shown p:has(mark)")).to_contain_text("A ticket costs")
    tab.ask("And the young?", "half")
    assert tab.history() == [(str(zoo), 43, 51)]
    zoo.write_text("# Zoo\n\nA map costs 12 euros.")
    shows(lambda: "no longer in it" in tab.text_content("#viewer-note"))
    expect(tab.locator("mark")).to_have_count(0)
    zoo.unlink()
    shows(lambda: "handbook/zoo.md is no longer among" in tab.text_content("#shown"))
    tab.ask("How much notice?", "two months")
    assert tab.history() == [(None, None, None)] * 2


def test_pasted_text_stays_text_and_a_limit_is_told_at_once(visit, bare):
    tab, text = visit(bare), "👩‍🔬😀 <img src=x onerror=alert(1)> 𠮷 <b>Warsaw</b> &amp; more"
    tab.focus("#shown")
    tab.paste(text)
    tab.ask("<i>Where?</i>", "Warsaw")
    expect(tab.marked).to_have_text("Warsaw")
    assert tab.text_content("#shown") == text
    expect(tab.locator("main img, main i, #shown b")).to_have_count(0)
    tab.push("Edit")
    expect(tab.locator("textarea")).to_be_focused()
    tab.keyboard.type("New. ")
    tab.push("Use this text")
    expect(tab.locator("#shown")).to_contain_text("New. ")
    tab.turns.locator(".source").first.press("Enter")
    expect(tab.locator("#shown")).to_have_text(text)

    tab.route("**/limits.json", lambda r: r.fulfill(json=r.fetch().json() | {"characters": 30_000}))
    tab.reload()
    tab.started().paste("word " * 12_000)
    expect(tab.locator("#editor-note")).to_contain_text("This is about 20 pages of text")
