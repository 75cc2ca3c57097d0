"""Nothing that a person has done is lost."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

ASKING = "**/v1/documents/answer"
SHOP = {"shop.txt": "😀 The café shuts at six. Tea costs 3 euros."}


def test_work_outlasts_its_tab_and_two_tabs_add_to_it(visit, bare):
    one = visit(bare)
    expect(one.locator("#question")).to_have_value("Where was Marie Curie born?")
    one.add(SHOP)
    expect(one.locator("#question")).to_have_value("")
    one.ask("When does it shut?", "six")
    two = visit(bare)
    two.ask("And tea?", "3 euros")
    assert two.history() == [("shop.txt", 20, 23)]
    expect(one.turns).to_have_count(2)
    one.push("Rename When does it shut?")
    one.keyboard.type("Shop\n")
    two.push("New conversation")
    two.ask("What shuts?", "The")
    two.fill("#question", "Half a quest")
    expect(one.locator("#conversations .name")).to_have_text(["What shuts?", "Shop"])
    one.push("Add text")
    one.keyboard.type("Half a text")
    one.keyboard.press("Escape")
    one.push("Delete Shop")
    expect(two.locator("#conversations .name")).to_have_text(["What shuts?"])
    one.close(), two.close()

    again = visit(bare)
    expect(again.locator("#question")).to_have_value("Half a quest")
    again.locator("#removed summary").press("Enter")
    again.push("Restore “Shop”")
    expect(again.locator(".asked")).to_have_text(["When does it shut?", "And tea?"])
    expect(again.marked).to_have_text("3 euros")
    again.push("Add text")
    expect(again.locator("textarea")).to_have_value("Half a text")


def test_undo_takes_back_one_step_says_which_and_can_be_redone_after_a_reload(visit, served):
    tab = visit(served)
    tab.ask("What does a ticket cost?", "12 euros")
    tab.push("Right")
    tab.add(SHOP)
    expect(tab.status).to_have_text("Added shop.txt.")
    tab.push("Undo")
    expect(tab.status).to_contain_text("Undid marking the answer to “What does a ticket cost?”")
    tab.keyboard.press("Enter")
    expect(tab.status).to_have_text("Undid the question “What does a ticket cost?”.")
    expect(tab.turns).to_have_count(0)
    tab.reload()
    tab.started().push("Redo")
    tab.push("Redo")
    expect(tab.get_by_role("button", name="Right", pressed=True)).to_be_visible()
    expect(tab.locator("#library-title")).to_have_text("Documents (12)")


def test_questions_wait_their_turn_and_a_failure_loses_none(visit, served, pointer):
    tab, held, pointer.target = visit(served), [], "12 euros"
    tab.route(ASKING, lambda route: held.append(route))
    tab.clock.install()
    states = tab.locator(".state > span")
    with tab.expect_request(ASKING):
        tab.type("What does a ticket cost?")
    tab.type("And for the young?")
    tab.fill("#question", "Half")
    expect(states).to_have_text(["Reading…", "Next in line"])
    tab.clock.fast_forward("03:00")
    expect(states).to_contain_text(["did not reply within 2 minutes", "Not asked"])
    first = tab.locator(".waiting").first
    tab.push("Try again", first)
    tab.push("Cancel", first)
    expect(states.first).to_have_text("Cancelled.")
    tab.route(ASKING, lambda route: route.fulfill(status=502, body="<h1>502"))
    tab.push("Try again", first)
    expect(states.first).to_contain_text("The service is down")
    tab.unroute(ASKING)
    tab.reload()
    tab.started().push("Try again", first)
    expect(tab.locator(".turn .asked")).to_have_text(
        ["What does a ticket cost?", "And for the young?"]
    )
    assert len(tab.history()) == 1
    expect(tab.locator("#question")).to_have_value("Half")


def test_a_browser_that_refuses_to_store_is_named_and_the_work_goes_on(visit, bare):
    full = """const put = IDBObjectStore.prototype.put;
        IDBObjectStore.prototype.put = function (record) {
            return window.isFull ? this.transaction.abort() : put.call(this, record);
        };"""
    tab = visit(bare, first=full)
    tab.evaluate("window.isFull = true")
    tab.add(SHOP)
    expect(tab.get_by_role("alert")).to_contain_text("will be lost when you close this tab")
    tab.ask("When does it shut?", "six")
    tab.evaluate("window.isFull = false")
    tab.push("Try again")
    expect(tab.locator("#unsaved")).to_be_hidden()
    expect(visit(bare).marked).to_have_text("six")
