"""The examples in docs/reader/agents.md run as they are written."""

import re

import pytest

from cat_bert import Reader
from tests.miniature import ROOT
from tests.reader.documents import samples

SEARCH, LANGCHAIN, HAYSTACK = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs/reader/agents.md").read_text("utf-8"), re.DOTALL
)
FILES = {
    "handbook/zoo.md": "# Zoo\n\nA ticket costs 12 euros. Children pay half.\n",
    "handbook/yard.md": "# Yard\n\nDogs must be kept on a lead.\n",
}


@pytest.fixture
def run(tmp_path, monkeypatch, pointing_reader):
    monkeypatch.chdir(samples.write(tmp_path, FILES))
    monkeypatch.setattr(Reader, "load", lambda: pointing_reader)
    monkeypatch.setenv("HAYSTACK_TELEMETRY_ENABLED", "False")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")

    def run(example):
        exec(example, names := {"__name__": "example"})
        return names

    return run


def test_searching(run):
    assert "Children pay" in run(SEARCH)["passages"][0].text


def test_the_langchain_retriever(run):
    best, _ = run(LANGCHAIN)["found"]
    assert "Children pay" in best.page_content and best.metadata["section"] == "Zoo"


def test_the_haystack_component(run):
    best, other = run(HAYSTACK)["found"]
    assert "Children pay" in best.content and best.meta["section"] == "Zoo"
    assert best.score > other.score
