from dataclasses import asdict

import pytest
from fastapi.testclient import TestClient

from cat_bert.retrieval.library import Library
from cat_bert.serving import guards
from cat_bert.serving.app import create_app
from cat_bert.serving.schema import DocumentText
from tests.documents import samples

ASK = "/v1/documents/answer"


@pytest.fixture
def client(pointing_reader, library):
    with TestClient(create_app(pointing_reader, 4, None, library)) as client:
        yield client


def test_the_service_answers_as_a_conversation_does(client, pointing_reader, pointer, documents):
    chat, pointer.target = pointing_reader.conversation(documents), "12 euros"
    chat.ask("What do tickets cost?")
    request = {"question": "Why?", "history": [asdict(turn) for turn in chat.history]}
    assert client.post(ASK, json=request).json() == {"answers": [asdict(chat.ask("Why?"))]}


def test_it_lists_and_gives_its_own_documents_and_no_other_file(client, handbook, documents):
    listed = client.get("/v1/documents").json()["documents"]
    assert [(d["name"], d["pages"]) for d in listed[-2:]] == [
        ("handbook/zoo.md", None),
        ("lease.pdf", 3),
    ]
    assert client.get("/v1/documents/text?name=lease.pdf").json()["text"] == documents.text(
        "lease.pdf"
    )
    (handbook / "private.txt").write_text("Private.")
    assert client.get("/v1/documents/text?name=private.txt").status_code == 404
    assert client.post("/v1/text?name=private.txt").json() == {
        "detail": "private.txt: the file is empty"
    }


def test_uploaded_files_become_text_to_ask_about(client, pointer):
    files = {"a.pdf": samples.pdf(samples.LEASE), "b.docx": samples.word()}
    sent = [client.post(f"/v1/text?name={n}", content=data).json() for n, data in files.items()]
    pointer.target = "first day"
    [answer] = client.post(ASK, json={"question": "When?", "documents": sent}).json()["answers"]
    assert answer["source"] == {
        "document": "a.pdf",
        "page": 2,
        "line": None,
        "section": None,
        "ocr": False,
    }
    assert sent[0]["text"][answer["start"] : answer["end"]] == "first day"


def test_a_page_comes_back_from_the_browser_as_it_was_read(client):
    markup = b"<h1>Money</h1><dl><dt>rent<dd>Monthly.</dl><p>Afterwards."
    sent = client.post("/v1/text?name=a.html", content=markup).json()
    assert sent["blocks"][1] == {
        "kind": "heading",
        "start": 7,
        "end": 11,
        "level": 7,
        "section_end": 23,
    }
    assert DocumentText(**sent).to_document() == samples.read("a.html", markup)
    assert client.post(ASK, json={"question": "When?", "documents": [sent]}).status_code == 200


def test_a_file_read_in_part_says_so_served_or_uploaded(pointing_reader, tmp_path):
    data = samples.pdf([["Text."], samples.PICTURE])
    library = Library.open(samples.write(tmp_path, {"a.pdf": data}))
    with TestClient(create_app(pointing_reader, 4, None, library)) as client:
        assert "a.pdf: page 2 not read" in client.get("/v1/documents").json()["warnings"][0]
        assert (
            "page 2 not read" in client.post("/v1/text?name=a", content=data).json()["warnings"][0]
        )


def test_a_bad_request_names_its_field(client, monkeypatch):
    one = {"name": "a", "text": "Text."}
    for change, status, field in [
        ({"documents": []}, 422, "documents"),
        ({"documents": [one, one]}, 422, "documents"),
        ({"documents": [one | {"text": " "}]}, 422, "documents"),
        ({"documents": [one | {"pages": [3, 1]}]}, 422, "documents"),
        ({"documents": [one | {"lines": [[9, 1]]}]}, 422, "documents"),
        (
            {"documents": [one | {"blocks": [{"kind": "heading", "start": 0, "end": 9}]}]},
            422,
            "documents",
        ),
        ({"documents": [one | {"text": "x" * 4_000_001}]}, 413, "documents"),
        ({"history": [{"question": "Who?", "start": 0, "end": 1}]}, 422, "history.0"),
    ]:
        reply = client.post(ASK, json={"question": "Why?"} | change)
        assert (reply.status_code, reply.json()["detail"].partition(":")[0]) == (status, field)
    monkeypatch.setattr(guards, "MAX_UPLOAD_BYTES", 10)
    assert client.post("/v1/text?name=a.txt", content="x" * 11).status_code == 413
