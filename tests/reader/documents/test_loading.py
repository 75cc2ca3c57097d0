import gzip
import json
import os
import subprocess
import sys

import pytest

from cat_bert import Documents, InputError
from cat_bert.core import limits
from cat_bert.reader.index import listing
from tests.miniature import ROOT, SAMPLE
from tests.reader.documents import samples

ENCRYPTED = f"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -1/O({'o' * 32})/U({'u' * 32})>>"
UNREADABLE = {
    "blank.pdf": (samples.pdf([[]]), "no text"),
    "scan.pdf": (samples.pdf([samples.PICTURE]), "page 1 not read.*tesseract-ocr-eng"),
    "locked.pdf": (samples.pdf(samples.LEASE, ENCRYPTED), "encrypted"),
    "cut.pdf": (b"%PDF-1.4\n1 0 obj", "damaged"),
    "cut.docx": (samples.word()[:2000], "damaged"),
    "sheet.xlsx": (samples.archive({"xl/workbook.xml": "x"}), "damaged XLSX"),
    "photos.docx": (samples.archive({"a.jpg": "x"}), "a zip archive"),
    "old.doc": (b"\xd0\xcf\x11\xe0\xa1", "save it as DOCX"),
    "deep.html": (b"<div>" * 6000, "nested"),
    "blank.html": (b"<script>x()</script>", "no text"),
    "cut.html.gz": (gzip.compress(b"<p>Text.", mtime=0)[:-9], "cannot be unzipped"),
    "empty.txt": (b"", "empty"),
}
TOO_LARGE = {
    "long.pdf": (samples.pdf([["a"]] * 6), "the limit is 5"),
    "packed.docx": (samples.archive({"word/media/a": bytes(3 * 10**6)}), "limit of 2 MB"),
    "markup.docx": (samples.archive({"word/document.xml": bytes(2 * 10**6 - 1)}), "limit of 1 MB"),
    "packed.txt.gz": (gzip.compress(b"a" * 3 * 10**6, mtime=0), "limit of 2 MB"),
    "packed.html.gz": (gzip.compress(b"<div>" * 10**6, mtime=0), "markup passes the limit of 1 MB"),
    "tags.html": (b"<div>" * 10**4, "limit of 1,000 tags"),
    "cells.csv": (b"a,b\n" * 200, "limit of 100 cells"),
    "merged.html": (b"<table><tr><th colspan=999 rowspan=0>a<th>b<tr><td>c", "limit of 100 cells"),
    "large.txt": (b"a" * 3 * 10**6, "limit of 2 MB"),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Writes these files under "in", and loads that."""
    monkeypatch.chdir(tmp_path)

    def load(names, **globs):
        samples.write(tmp_path / "in", dict.fromkeys(names.split(), "Text."))
        documents = Documents.load("in", search="keywords", **globs)
        documents.found = " ".join(name.removeprefix("in/") for name in documents.names)
        return documents

    return load


def test_an_unreadable_file_is_named_with_its_cause_and_the_rest_are_read(tmp_path):
    files = {name: content for name, (content, _) in UNREADABLE.items()} | {"good.txt": "Text."}
    documents = Documents.load(samples.write(tmp_path, files) / name for name in files)
    assert documents.names == (str(tmp_path / "good.txt"),)
    for line, (name, (_, cause)) in zip(documents.skipped, UNREADABLE.items(), strict=True):
        with pytest.raises(InputError, match=f"^{tmp_path / name}: .*{cause}"):
            raise InputError(line)
    with pytest.raises(InputError, match="locked.pdf: an encrypted PDF"):
        Documents.load(tmp_path / "locked.pdf")


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_file_past_a_limit_is_refused_by_that_limit(name, monkeypatch):
    lower = {"BYTES": 2 * 10**6, "MARKUP_BYTES": 10**6, "TAGS": 1000, "CELLS": 100, "PAGES": 5}
    for limit, value in lower.items():
        monkeypatch.setattr(limits, f"MAX_{limit}", value)
    content, cause = TOO_LARGE[name]
    with pytest.raises(InputError, match=cause):
        samples.read(name, content)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_keeps_its_lines_however_it_was_saved(encoding):
    data = "The café is open.\r\n\r\nIt closes at six.".encode(encoding)
    for document in samples.read("a.txt", data), samples.read("a.txt.gz", gzip.compress(data)):
        assert document.text == "The café is open.\n\nIt closes at six."
        assert samples.source_of(document, "It").line == 3


def test_a_misnamed_file_is_read_by_what_it_holds():
    assert samples.read("a.txt", samples.pdf([["Text."]])).text == "Text."
    assert samples.read("a.xlsx", samples.word()).text.startswith("Prices")
    assert samples.read("saved page", "<html><p>Text.".encode("utf-16")).text == "Text."
    assert samples.read("a.txt", "<html><p>Text.").text == "<html><p>Text."


def test_a_folder_gives_each_visible_document_once_and_nothing_outside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["in/a.txt", "in/sub/README", "in/.env", "in/.git/x.txt", "in/\x1b.txt", "out/x.txt"]
    samples.write(tmp_path, dict.fromkeys([*names, "in/id_rsa"], "Text."))
    links = {"b.txt": "a.txt", "c.txt": "../out/x.txt", "d": "../out", "e": "."}
    for link, target in (links | {"f.txt": ".env", "g.txt": "id_rsa"}).items():
        (tmp_path / "in" / link).symlink_to(target)
    os.mkfifo("in/pipe.txt")
    documents = Documents.load(["in/", "in/a.txt"])
    assert documents.names == ("in/\\x1b.txt", "in/a.txt", "in/sub/README")
    left_out = [problem.partition(":")[0] for problem in documents.skipped[:-1]]
    assert left_out == ["in/c.txt", "in/d", "in/pipe.txt"]
    with pytest.raises(InputError, match="typo: No such file"):
        Documents.load(["in", "typo"])
    monkeypatch.setattr(limits, "MAX_CHARACTERS", 12)
    with pytest.raises(InputError, match="limit of 12 characters"):
        Documents.load("in")


def test_a_folder_does_not_give_its_secrets_nor_their_names(folder, tmp_path):
    samples.write(tmp_path, {"in/notes.txt": "-----BEGIN OPENSSH PRIVATE KEY-----\nb3Bl\n"})
    documents = folder("""id_rsa prod.env server.pem secrets.yaml license.key install history
        README.sh passwords.txt ann_accessKeys.csv node_modules/a/README.md env/pyvenv.cfg env/a.txt
        COPYING.LESSER LICENSE-2.0 README README.Debian guide.MD reset-passwords.txt""")
    assert documents.found == (
        "COPYING.LESSER LICENSE-2.0 README README.Debian guide.MD reset-passwords.txt"
    )
    assert documents.skipped == (
        "8 files in other formats (3 with no suffix, 1 .sh, 1 .key, 1 .env, 1 .yaml, …); "
        "3 files that may hold passwords or keys (the check can miss others); "
        "2 folders such as node_modules",
    )
    assert len(Documents.load(["in/prod.env", "in/notes.txt", "in/node_modules"]).names) == 3


@pytest.mark.parametrize(
    ("globs", "found"),
    [
        ({"include": "*.md"}, "a.md old/d.md"),
        ({"include": ["*.LOG"]}, "c.log"),
        ({"include": ["*", "*.log"]}, "a.md b.txt c.log old/d.md"),
        ({"include": "old/**"}, "old/d.md"),
        ({"include": "old/"}, "old/d.md"),
        ({"include": "old"}, "old/d.md"),
        ({"include": "old/*.env"}, "old/e.env"),
        ({"include": ["*", "new/*.env"]}, "a.md b.txt old/d.md"),
        ({"exclude": "./in/old/*"}, "a.md b.txt"),
        ({"exclude": "old/"}, "a.md b.txt"),
        ({"exclude": "old"}, "a.md b.txt"),
        ({"exclude": "in/old"}, "a.md b.txt"),
        ({"exclude": ["*.md"]}, "b.txt"),
        ({"include": "*.md", "exclude": "/a.*"}, "old/d.md"),
    ],
)
def test_globs_choose_files_and_only_one_that_names_a_kind_lets_it_in(folder, globs, found):
    assert folder("a.md b.txt c.log old/d.md old/e.env", **globs).found == found


@pytest.mark.parametrize("name", ["$RECYCLE.BIN", "#recycle", "@Recycle", "RECYCLER", "#snapshot"])
def test_deleted_files_are_not_read_even_through_a_link(folder, tmp_path, name):
    folder(f"a.txt recycling/b.txt {name}/S-1/old.txt")
    (tmp_path / "in/c.txt").symlink_to(f"{name}/S-1/old.txt")
    assert folder("").found == "a.txt recycling/b.txt"


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("Ve\u0301rité", "vérité/"),
        ("Vérité", "Ve\u0301rite\u0301"),
        ("#archive", "#archive"),
        ("#archive", "#arch*/"),
        ("!old", "!old"),
        ("[draft]", "[draft]/"),
        ("old", "{drafts,old}/"),
        ("{a,b}", "{a,b}"),
    ],
)
def test_a_name_is_excluded_as_it_is_typed(folder, stored, typed):
    assert folder(f"a.txt {stored}/b.txt", exclude=typed).found == "a.txt"


def test_an_exception_in_the_globs_still_holds(folder):
    assert folder("a.md b.md c.txt", exclude=["*.md", "!b.md"]).found == "b.md c.txt"


def test_a_junction_is_not_followed_out_of_the_folder(folder, tmp_path, monkeypatch):
    """Windows shows one as a plain folder, whose real path is elsewhere."""
    folder("a.txt junction/b.txt")
    realpath = os.path.realpath
    monkeypatch.setattr(
        os.path, "realpath", lambda p, **k: realpath(p).replace("in/junction", "out")
    )
    documents = folder("")
    assert documents.found == "a.txt" and "leads out of the folder" in documents.skipped[0]


def test_a_star_reads_files_with_no_suffix_as_the_error_says(folder):
    with pytest.raises(InputError, match=r"'\*' for those with no suffix"):
        folder("GPL-2 Apache-2.0 Artistic prod.env")
    assert folder("id_rsa", include="*").found == "Apache-2.0 Artistic GPL-2"


def test_other_files_are_summed_up_and_do_not_count_towards_the_limit(folder, monkeypatch, cli):
    monkeypatch.setattr(listing, "MAX_FILES", 2)
    documents = folder("a.txt b.txt " + " ".join(f"{n}.js" for n in range(30)))
    assert documents.skipped == ("30 files in other formats (30 .js)",)
    with pytest.raises(InputError, match="limit of 2 documents"):
        folder("c.txt")
    outcome = cli("ask", "--documents=in", "--exclude=*.txt", "--question=Why?")
    outcome.assert_refused("no file can be read", "name others outright or with --include")


def test_a_file_read_in_part_is_named_with_its_pages(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("cat_bert.reader.index.files.logger.handlers", [caplog.handler])
    samples.write(tmp_path, {"a.pdf": samples.pdf([["Text."], samples.PICTURE, samples.PICTURE])})
    [warning] = Documents.load("a.pdf").warnings
    assert warning.startswith("a.pdf: pages 2-3 not read") and warning in caplog.text


def test_a_text_file_imports_no_library_for_formats_or_search_and_starts_no_process():
    libraries = """chardet py3langid rapidfuzz
        liteparse lxml mammoth markdown_it openpyxl pathspec pptx pypdfium2
        selectolax spellchecker tensorflow tinycss2 w3lib yaml"""
    code = f"""import subprocess, sys, cat_bert; subprocess.Popen.__init__ = None
cat_bert.Documents.load({str(SAMPLE / "passage.txt")!r})
assert not set({libraries.split()}) & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@pytest.mark.parametrize("folder", ["faults", "faults/more"])
def test_the_reference_faults_give_the_right_text(reference_data, folder):
    def plain(text):
        return " ".join(text.replace("|", " ").split())

    cases = json.loads((reference_data / folder / "cases.json").read_text("utf-8"))
    # The tests here run without OCR.
    cases = [case for case in cases if not case.get("kind", "").startswith("scan")]
    assert cases
    for case in cases:
        documents = Documents.load(reference_data / folder / case["file"], search="keywords")
        text = "\n".join(map(documents.text, documents.names))
        wanted = [case["expected"], *case.get("text_must_contain", [])]
        assert all(plain(words) in plain(text) for words in wanted), case
        unwanted = case.get("text_must_not_contain", [])
        lines = [text, *map(plain, text.splitlines())]
        assert not any(words in line for words in unwanted for line in lines), case
