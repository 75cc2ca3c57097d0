import gzip
import io
import os
import subprocess
import sys
import zipfile

import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st

from cat_bert import Documents, InputError
from cat_bert.dialogue import Source
from cat_bert.documents import formats, loading, pdf
from cat_bert.documents.document import Document
from cat_bert.documents.formats import parse_document
from cat_bert.documents.parts import split
from tests.documents import samples
from tests.miniature import ROOT, SAMPLE

ENCRYPTED = f"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -1/O({'o' * 32})/U({'u' * 32})>>"


def test_a_pdf_keeps_its_pages_and_its_words_are_whole_again():
    first = [
        "A well-known rule is that the landlord must write, in good time, to the ten-",
        "ant at the of\x01ce that the lease names, and must then abide by that well-",
        "known rule.",
        "Notice",
    ]
    document = parse_document("a.pdf", samples.pdf([first, [], ["Two months."]]))
    assert "the tenant at the office that" in document.text
    assert "that well-known rule.\n\nNotice" in document.text
    assert document.source(document.text.index("Two")) == Source("a.pdf", 3, None)


def test_html_gives_what_a_reader_sees():
    markup = """<!DOCTYPE html><title>Zoo</title><style>p {}</style><nav>Home</nav>
        <h1>Pri<b>ces</b></h1>Ask Jos&eacute;,<br>or
        ring.<script>x()</script><p hidden>Old</p>
        <table><tr><td><p>Adults</p><td>12<tr><th>Children<td>6</table><pre>a\n  b</pre>"""
    document = parse_document("saved page", markup.encode("utf-16"))
    assert document.text == "Prices\n\nAsk José,\nor ring.\n\nAdults | 12\n\nChildren | 6\n\na\n  b"
    assert (document.title, document.headings, document.source(9).line) == ("Zoo", (0,), None)


def test_a_long_definition_is_read_under_its_own_term():
    entry = "<dt>{}<dd>" + "<p>It is paid by the tenant every month.</p>" * 40
    markup = "<title>Lease</title><dl>" + entry.format("rent") + entry.format("levy")
    parts = list(split(parse_document("a.html", markup.encode())))
    assert [part.label for part in parts] == ["Lease", "Lease\nrent", "Lease", "Lease\nlevy"]
    assert [part.text[:4] for part in parts[::2]] == ["rent", "levy"]


FILLER = "<p>It is paid by the tenant every month.</p>" * 6
TERMS = f"<dl><dt>rent<dd>{FILLER}</dl>"


@pytest.mark.parametrize(
    ("before", "label"),
    [
        (f"<h2>Money</h2>{FILLER}{TERMS}", "Lease\nMoney"),
        (f"<h2>Money</h2>{FILLER}{TERMS}{TERMS}", "Lease\nMoney"),
        (f"<h2>Money</h2>{FILLER}<dl><dt>levy<dd>{FILLER}{TERMS}", "Lease\nlevy"),
        (TERMS, "Lease"),
    ],
    ids=["a list", "two lists", "a list in a definition", "no heading"],
)
def test_a_term_does_not_reach_past_its_list(before, label):
    markup = f"<title>Lease</title>{before}<p>Afterwards.</p>{FILLER}"
    *_, last = split(parse_document("a.html", markup.encode()))
    assert last.text.startswith("Afterwards.") and last.label == label


def test_word_gives_headings_tables_and_tracked_changes_as_accepted():
    changed = f"""<w:sdt {nsdecls("w")}><w:sdtContent><w:p><w:r><w:t>Open </w:t></w:r>
        <w:moveFrom><w:r><w:t>never</w:t></w:r></w:moveFrom>
        <w:ins><w:r><w:t>daily.</w:t></w:r></w:ins></w:p></w:sdtContent></w:sdt>"""
    data = samples.word(lambda word: word.element.body.append(parse_xml(changed)))
    document = parse_document("a.docx", data)
    assert document.text == "Prices\n\nEntry is by ticket.\n\nAdults | 12\n\nOpen daily."
    assert document.headings == (0,)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_text_keeps_its_lines_however_it_was_saved(encoding):
    data = "The café is open.\r\n\r\nIt closes at six.".encode(encoding)
    for document in parse_document("a.txt", data), parse_document("a.txt.gz", gzip.compress(data)):
        assert document.text == "The café is open.\n\nIt closes at six."
        assert document.source(document.text.index("It")).line == 3


def archive(name, content):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return saved.getvalue()


UNREADABLE = {
    "scan.pdf": (samples.pdf([[]]), "OCR"),
    "locked.pdf": (samples.pdf(samples.LEASE, ENCRYPTED), "encrypted"),
    "cut.pdf": (b"%PDF-1.4\n1 0 obj", "damaged"),
    "long.pdf": (samples.pdf([["a"]] * 6), "the limit is 5"),
    "cut.docx": (samples.word()[:2000], "damaged"),
    "packed.docx": (archive("word/document.xml", bytes(2 * 10**6)), "limit of 1 MB"),
    "packed.txt.gz": (gzip.compress(b"a" * 2 * 10**6, mtime=0), "limit of 1 MB"),
    "large.txt": (b"a" * 2 * 10**6, "limit of 1 MB"),
    "sheet.xlsx": (archive("xl/workbook.xml", "x"), "other than DOCX"),
    "old.doc": (b"\xd0\xcf\x11\xe0\xa1", "save it as DOCX"),
    "deep.html": (b"<div>" * 6000, "nested"),
    "blank.html": (b"<script>x()</script>", "no text"),
    "empty.txt": (b"", "empty"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_is_an_error_alone_and_is_named_among_others(
    name, tmp_path, monkeypatch
):
    monkeypatch.setattr(formats, "MAX_BYTES", 10**6)
    monkeypatch.setattr(pdf, "MAX_PAGES", 5)
    content, cause = UNREADABLE[name]
    samples.write(tmp_path, {name: content, "good.txt": "Text."})
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        Documents.load(tmp_path / name)
    documents = Documents.load([tmp_path / name, tmp_path / "good.txt"])
    assert documents.names == (str(tmp_path / "good.txt"),) and cause in documents.skipped[0]


def test_a_folder_gives_each_visible_document_once_and_nothing_outside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [
        "in/a.txt",
        "in/sub/README",
        "in/.env",
        "in/.git/x",
        "in/s.css",
        "in/\x1b.txt",
        "out/x",
    ]
    samples.write(tmp_path, dict.fromkeys(names, "Text."))
    for link, target in {"b.txt": "a.txt", "c.txt": "../out/x", "d": "../out", "e": "."}.items():
        (tmp_path / "in" / link).symlink_to(target)
    os.mkfifo("in/pipe")
    documents = Documents.load(["in/", "in/a.txt"])
    assert documents.names == ("in/\\x1b.txt", "in/a.txt", "in/sub/README")
    left_out = [problem.partition(":")[0] for problem in documents.skipped]
    assert left_out == ["in/c.txt", "in/d", "in/pipe", "in/s.css"]
    with pytest.raises(InputError, match="typo: No such file"):
        Documents.load(["in", "typo"])
    monkeypatch.setattr(loading, "MAX_CHARACTERS", 12)
    with pytest.raises(InputError, match="limit of 12 characters"):
        Documents.load("in")


@given(st.lists(st.sampled_from(["# Title\n", "\n\n", "A line\n", "word " * 90, "x" * 900, ". "])))
def test_parts_are_short_and_hold_all_the_text(pieces):
    text = "".join(pieces)
    parts = list(split(Document("a", text)))
    assert "".join("".join(part.text for part in parts).split()) == "".join(text.split())
    assert all(0 < len(part.text) <= 1200 for part in parts)


def test_a_part_is_labelled_with_its_title_and_heading():
    prose = "It is so. " * 100 + "\n\n"
    text = f"# Zoo\n\n{prose}## Prices\n\n{prose}```\n# comment\n```\n{prose}Hours\n-----\n{prose}"
    labels = [part.label for part in split(Document("a.md", text))]
    assert labels == ["", "Zoo", "Zoo\nPrices", "Zoo"]


def test_a_plain_passage_imports_no_library_for_formats_or_search():
    code = f"""import sys, cat_bert; cat_bert.Documents.load({str(SAMPLE / "passage.txt")!r})
assert not {{"bm25s", "docx", "pypdfium2", "selectolax", "tensorflow"}} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
