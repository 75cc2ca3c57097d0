from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from cat_bert import Answer, Exchange, Query
from cat_bert.answers import Evidence


class Quoter:
    """Answers with the question's own words, wherever they stand in the passage."""

    uses_history = True

    def __init__(self):
        self.queries, self._predictor = [], self

    def pipeline(self, queries, top_k):
        [asked] = queries
        query = Query(asked.documents.text(""), asked.question, asked.history)
        return SimpleNamespace(windows_left=1, advance=lambda count: [self.answer(query)])

    def answer(self, query):
        self.queries.append(query)
        if query.question.startswith("Is "):
            return [Answer("yes", "yes", None, None, 0.5, Evidence(query.passage[6:20], 6, 20))]
        start = query.passage.find(query.question)
        none = Answer("none", "", None, None, 0.25)
        span = Answer("span", query.question, start, start + len(query.question), 0.75)
        return [span, none] if start >= 0 else [none]


@pytest.fixture
def quoter(monkeypatch):
    monkeypatch.setattr("cat_bert.serving.scheduler.Pipeline", Quoter.pipeline)
    return Quoter()


@pytest.fixture
def page(browser, serve, quoter):
    url, page, trouble = serve(quoter), browser.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url.startswith(url) or trouble.append(request.url))
    expect.set_options(timeout=30_000)
    page.goto(url)
    expect(page.locator("#question")).to_have_value("Where was Marie Curie born?")
    yield page
    page.close()
    assert trouble == []


def ask(page, question):
    count = page.locator("#turns > li").count()
    page.fill("#question", question)
    page.keyboard.press("Enter")
    expect(page.locator("#turns > li")).to_have_count(count + 1)


def test_a_conversation_by_keyboard_marks_turns_and_sends_its_history(page, quoter):
    page.keyboard.press("Enter")
    expect(page.locator("#turns")).to_contain_text("No answer was found")
    ask(page, "born in Warsaw")
    ask(page, "Warsaw in 1867")
    assert "".join(page.locator("mark.current").all_text_contents()) == "Warsaw in 1867"
    expect(page.locator("mark[data-turns='2']")).to_have_text("Warsaw")
    expect(page.locator("#turns > li").last).to_contain_text("Fairly likely")
    assert [(e.start, e.end) for e in quoter.queries[-1].history] == [(None, None), (16, 30)]

    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("details .none").last).to_be_visible()
    page.get_by_role("button", name="Undo").press("Enter")
    expect(page.locator("mark")).to_have_text(["born in Warsaw"])
    page.get_by_role("button", name="Start over").press("Enter")
    expect(page.locator("mark, #turns > li")).to_have_count(0)
    ask(page, "Is it so?")
    expect(page.locator(".answer:not(.none)")).to_have_text("yes")
    expect(page.locator("mark")).to_have_text("Curie was born")


def test_a_yes_shows_its_evidence_and_sends_it_as_history(page, quoter):
    ask(page, "Is it so?")
    expect(page.locator(".evidence")).to_have_text("Curie was born")
    ask(page, "Why?")
    assert quoter.queries[-1].history == [Exchange("Is it so?", 6, 20, "yes")]


def test_markup_stays_text_and_highlights_stay_right_after_emoji(page):
    passage = "👩‍🔬😀 <img src=x onerror=alert(1)> 𠮷 <b>Warsaw</b> &amp; more"
    page.get_by_role("button", name="Edit or paste").click()
    page.keyboard.insert_text(passage)
    ask(page, "<b>Warsaw</b>")
    expect(page.locator("mark")).to_have_text("<b>Warsaw</b>")
    assert page.locator("#passage").text_content() == passage
    expect(page.locator("main img, main b")).to_have_count(0)


def test_on_a_phone_the_answer_and_the_question_box_are_in_view(page):
    page.set_viewport_size({"width": 360, "height": 640})
    ask(page, "aplastic anaemia")
    for selector in ("mark", "#ask", "#turns .answer >> nth=0"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.9)
    assert page.locator("html").evaluate("root => root.scrollWidth") <= 360
