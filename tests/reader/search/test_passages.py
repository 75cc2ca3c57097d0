"""Search on its own, and limiting a call to named documents."""

import json

import pytest

from cat_bert import Documents, Exchange, InputError
from tests.reader.documents import samples

FILES = {f"in/room{n}.txt": f"Room {n} has {n + 20} desks." for n in range(14)} | {
    "in/zoo/prices.md": "# Zoo\n\nA ticket costs 12 euros. Children pay half.\n",
    "in/pool/prices.md": "# Pool\n\nA swim costs 4 euros. Children pay nothing.\n",
}


@pytest.fixture
def documents(tmp_path, monkeypatch):
    monkeypatch.chdir(samples.write(tmp_path, FILES))
    return Documents.load("in", search="keywords")


def names(passages):
    return [passage.source.document for passage in passages]


def test_passages_are_ranked_and_say_where_they_stand(pointing_reader, documents):
    found = pointing_reader.search(documents, "What does a swim cost?", top_k=16)
    assert sorted(names(found)) == sorted(FILES)
    assert (names(found)[0], found[0].source.section) == ("in/pool/prices.md", "Pool")
    scores = [passage.score for passage in found]
    assert scores == sorted(scores, reverse=True) and sum(scores) == pytest.approx(1)
    assert all(documents.text(p.source.document)[p.start : p.end] == p.text for p in found)
    assert len(pointing_reader.search(documents, "desks")) == 5


@pytest.mark.parametrize("name", ["in/zoo/prices.md", "in/pool/prices.md"])
def test_a_conversation_searches_with_its_turns_and_adds_none(pointing_reader, documents, name):
    history = (Exchange("What does it cost?", 8, 20, document=name),)
    chat = pointing_reader.conversation(documents, history)
    assert names(chat.search("And for children?", 1)) == [name]
    assert chat.history == history


def test_a_call_is_limited_to_named_documents(pointing_reader, pointer, documents):
    chat = pointing_reader.conversation(documents)
    pointer.target = "Children pay"
    assert chat.ask("Who pays?", only="zoo/prices.md").source.document == "in/zoo/prices.md"
    others = ["pool/prices.md", "room1.txt"]
    assert names(chat.search("And the zoo?", only=others)) == [f"in/{name}" for name in others]
    assert chat.ask("And here?", only=others).source.document == "in/pool/prices.md"
    assert [turn.document for turn in chat.history] == ["in/zoo/prices.md", "in/pool/prices.md"]


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ({"only": "prices.md"}, "give more of its name"),
        ({"only": "oom1.txt"}, "no document named"),
        ({"only": []}, "at least one"),
        ({"only": [3]}, "must be a string"),
        ({"top_k": 0}, "from 1 to 50"),
        ({"top_k": 51}, "from 1 to 50"),
        ({"question": " "}, "empty"),
    ],
)
def test_wrong_arguments_are_refused(pointing_reader, documents, arguments, phrase):
    with pytest.raises(InputError, match=phrase):
        pointing_reader.search(documents, **{"question": "Who pays?"} | arguments)


def test_a_string_is_searched_too(pointing_reader):
    [found] = pointing_reader.search("Cats may roam.", "cats")
    assert (found.text, found.start, found.score, found.source) == ("Cats may roam.", 0, 1, None)


def test_one_short_file_is_searched_by_meaning(tmp_path):
    said = {"Yard": "Dogs must be kept on a lead. ", "Fees": "A child's ticket costs 6 euros. "}
    text = "".join(f"# {heading}\n\n{line * 9}\n\n" for heading, line in said.items())
    documents = Documents.load(samples.write(tmp_path, {"a.md": text}) / "a.md")
    assert documents.passages("kids' prices")[0].source.section == "Fees"


def test_the_command(cli, documents):
    flags = ["search", "--documents=in", "--search=keywords", "--question=swim"]
    assert cli(*flags).out.startswith("1. in/pool/prices.md, line 1, Pool  (")
    lines = cli(*flags, "--json", "--top_k=2").out.splitlines()
    assert [json.loads(line)["text"] for line in lines] == [
        passage.text for passage in documents.passages("swim", top_k=2)
    ]
    assert cli(*flags, "--json", "--only=room3.txt").json()["source"]["document"] == "in/room3.txt"
    cli(*flags, "--only=attic.txt").assert_refused("--only", "attic.txt")
    cli(*flags, "--top_k=99").assert_refused("--top_k", "50")
    cli(*flags, "--question=again").assert_refused("one --question")
