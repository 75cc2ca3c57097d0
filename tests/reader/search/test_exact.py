"""Exact search, and folders in place of documents' names."""

import json

import pytest
from fastapi.testclient import TestClient

from cat_bert import Documents, InputError
from cat_bert.apps.server.app import create_app
from cat_bert.reader.library import Library
from tests.reader.documents import samples

FILES = {
    "in/pay/a.txt": "We are HIPAA-compliant, as HIPAA asks. Tea is free. See Hipaa¹ too.",
    "in/pay/old/b.txt": "The reim-\nbursement is in HIPAAS.",
    "in/prepay/c.txt": "It follows the hipaa\nrules.",
    "in/leave/old/d.txt": "Nothing.",
}


@pytest.fixture
def documents(tmp_path, monkeypatch):
    monkeypatch.chdir(samples.write(tmp_path, FILES))
    return Documents.load("in", search="keywords")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            "HIPAA",
            ["We are HIPAA-compliant, as HIPAA asks.", "See Hipaa¹ too.", FILES["in/prepay/c.txt"]],
        ),
        ("HIPAA rules", [FILES["in/prepay/c.txt"]]),
        ("reimbursement", [FILES["in/pay/old/b.txt"]]),
        ("GDPR", []),
        ("rules HIPAA", []),
    ],
)
def test_every_sentence_with_the_words_is_found_once(documents, words, expected):
    found = documents.find(words)
    assert [passage.text for passage in found] == expected
    assert all(documents.text(p.source.document)[p.start : p.end] == p.text for p in found)


@pytest.mark.parametrize("name", ["pay/", "pay", "in/pay", "./in/pay/", "in\\pay\\"])
def test_a_folder_stands_for_its_documents(documents, name):
    assert documents.only(name).names == ("in/pay/a.txt", "in/pay/old/b.txt")


@pytest.mark.parametrize(
    ("name", "cause"), [("old/", "may be"), ("ay/", "no doc"), ("/", "no doc")]
)
def test_a_folder_that_is_not_one_is_refused(documents, name, cause):
    with pytest.raises(InputError, match=cause):
        documents.only(name)


def test_the_command_counts_the_places(documents, cli):
    flags = ["search", "--exact", "--documents=in", "--question=hipaa"]
    assert cli(*flags, "--top_k=1").out.endswith("asks.\n\nPlaces: 3. Documents searched: 4.\n")
    assert cli(*flags, "--only=leave/").out == "Places: 0. Documents searched: 1.\n"
    assert len(list(map(json.loads, cli(*flags, "--json").out.splitlines()))) == 3


def test_the_service_counts_them(documents, pointing_reader):
    library = Library.open("in", search="keywords")
    client = TestClient(create_app(pointing_reader, 4, library=library), "http://localhost")
    request = {"words": "hipaa", "only": ["pay/"], "offset": 1}
    reply = client.post("/v1/documents/find", json=request).json()
    assert (reply["count"], [p["text"] for p in reply["passages"]]) == (2, ["See Hipaa¹ too."])
    assert client.post("/v1/documents/find", json={"words": " "}).status_code == 422
