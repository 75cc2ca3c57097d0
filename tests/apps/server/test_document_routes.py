import base64
import io
import json
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from cat_bert.apps.server import guards
from cat_bert.apps.server.access import Access
from cat_bert.apps.server.app import create_app
from cat_bert.apps.server.schema import DocumentText
from cat_bert.apps.server.short_names import ShortNames
from cat_bert.reader.library import Library
from tests.apps.server.conftest import as_json
from tests.reader.documents import samples

ASK, SEARCH = "/v1/documents/answer", "/v1/documents/search"


def post_escaped(client, route, request):
    body = json.dumps(request, ensure_ascii=True)
    return client.post(route, content=body, headers={"Content-Type": "application/json"})


@pytest.fixture
def client(pointing_reader, library):
    with TestClient(create_app(pointing_reader, 4, Access(hosts=None), library)) as client:
        yield client


def test_the_service_answers_as_a_conversation_does(client, pointing_reader, pointer, documents):
    chat, pointer.target = pointing_reader.conversation(documents), "12 euros"
    history = []
    for question in ("What do tickets cost?", "Why?"):
        request = {"question": question, "history": history}
        passages = client.post(SEARCH, json=request | {"top_k": 3}).json()["passages"]
        assert passages == as_json(chat.search(question, 3))
        reply = client.post(ASK, json=request).json()
        assert reply["answers"] == as_json([chat.ask(question)])
        history.append(reply["turn"])
    assert history == as_json(chat.history) and history[0]["document"] == "handbook/zoo.md"


def test_a_request_may_name_some_documents_and_add_its_own_to_the_served(client, pointer):
    def searched(**request):
        reply = client.post(SEARCH, json={"question": "Tickets?", "top_k": 50} | request).json()
        return {passage["source"]["document"] for passage in reply["passages"]}

    mine, pointer.target = [{"name": "mine", "text": "Tickets are free."}], "12 euros"
    history = [client.post(ASK, json={"question": "Tickets?"}).json()["turn"]]
    assert searched(only=["room1.txt"], history=history) == {"handbook/room1.txt"}
    assert searched(documents=mine) == {"mine"}
    assert searched(documents=mine, with_served=True) > {"mine", "handbook/zoo.md"}
    both = searched(documents=mine, with_served=True, only=["mine", "lease.pdf"])
    assert both == {"mine", "lease.pdf"}
    request = {"question": "Tickets?", "only": ["lease.pdf"], "history": history}
    assert client.post(ASK, json=request).json()["answers"][0]["kind"] == "none"


def test_a_text_within_the_limit_is_taken_in_any_script(client):
    """JSON spends 12 bytes on this character. Each request is refused only for another field."""
    sent = {"name": "a", "text": "𠮷" * 4_000_000, "pages": [1, 0]}
    for route, request, field in [
        ("/v1/answer", {"passage": "𠮷" * 1_000_000, "top_k": 0}, "top_k"),
        (ASK, {"documents": [sent]}, "documents: pages"),
    ]:
        reply = post_escaped(client, route, {"question": "Why?"} | request)
        assert reply.status_code == 422 and reply.json()["detail"].startswith(field)


def test_served_files_have_short_names_and_are_given_only_as_they_were_read(
    pointing_reader, tmp_path
):
    files = {"in/a/x.md": "# Pets\n\nNo.", "in/b.html": "<p>Hi", "in/bad.pdf": "?", "key": "Key."}
    folder = samples.write(tmp_path, files) / "in"
    client = TestClient(
        create_app(pointing_reader, 4, Access(hosts=None), Library.open(folder))
    )  # Not watching.
    listed = client.get("/v1/documents").json()
    names = [(each["short_name"], each["title"]) for each in listed["documents"]]
    assert names == [("b.html", "b"), ("a/x.md", "Pets")]
    assert listed["short_skipped"] == ["bad.pdf: a damaged PDF, or not a PDF"]

    def file(path):
        return client.get("/v1/documents/file", params={"name": str(path)})

    given = file(folder / "b.html")
    assert given.content == b"<p>Hi" and given.headers["content-disposition"].startswith("attach")
    (folder / "b.html").unlink()
    (folder / "b.html").symlink_to(tmp_path / "key")
    assert file(folder / "b.html").status_code == file(tmp_path / "key").status_code == 404


def test_several_paths_keep_what_tells_them_apart():
    short = ShortNames([Path("/srv/a/docs"), Path("/srv/b/docs"), Path("/srv/c/lease.pdf")])
    names = ["/srv/a/docs/x.md", "/srv/b/docs/x.md", "/srv/c/lease.pdf: damaged"]
    assert list(map(short, names)) == ["a/docs/x.md", "b/docs/x.md", "lease.pdf: damaged"]


@pytest.mark.parametrize("page", ["", "/Rotate 90/CropBox[20 30 500 700]"])
def test_a_pdf_page_is_drawn_with_each_word_on_its_ink(client, page):
    data = samples.pdf([["First."], ["Ink"]], page=page, catalog=samples.ROMAN_FIRST_PAGE)
    assert client.post("/v1/text?name=a", content=data).json()["page_labels"] == ["i", "1"]
    drawn = client.post("/v1/page?name=a&page=2", content=data).json()
    [(word, *box)] = drawn["words"]
    image = Image.open(io.BytesIO(base64.b64decode(drawn["image"].partition(",")[2])))
    ink = image.convert("L").point(lambda level: 255 * (level < 128)).getbbox()
    assert word == "Ink" and box == pytest.approx(ink, abs=12)
    assert "no page 3" in client.post("/v1/page?name=a&page=3", content=data).json()["detail"]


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
    with TestClient(create_app(pointing_reader, 4, Access(hosts=None), library)) as client:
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
        ({"documents": [one | {"text": "x" * 4_000_001}]}, 413, "documents.0.text"),
        ({"documents": [{"name": n, "text": "x" * 2_000_001} for n in "ab"]}, 413, "documents"),
        ({"documents": [one | {"text": "Pa\ud83dris"}]}, 422, "documents.0.text"),
        ({"documents": [one | {"warnings": ["\ud83d"]}]}, 422, "documents.0.warnings.0"),
        ({"history": [{"question": "Who?", "document": "\ud83d"}]}, 422, "history.0.document"),
        ({"only": ["\ud83d"]}, 422, "only.0"),
        ({"only": ["other.txt"]}, 422, "only"),
        ({"history": [{"question": "Who?", "start": 0, "end": 1}]}, 422, "history.0"),
    ]:
        reply = post_escaped(client, ASK, {"question": "Why?"} | change)
        assert (reply.status_code, reply.json()["detail"].partition(":")[0]) == (status, field)
    monkeypatch.setattr(guards, "MAX_UPLOAD_BYTES", 10)
    assert client.post("/v1/text?name=a.txt", content="x" * 11).status_code == 413
