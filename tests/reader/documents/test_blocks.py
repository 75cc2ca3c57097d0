import pytest
from hypothesis import given
from hypothesis import strategies as st

from cat_bert.apps.server.schema import DocumentText
from cat_bert.reader.documents.document import Document
from tests.reader.documents.samples import blocks, grid, read, source_of

PIECES = [
    "# Title\n",
    "\n\n",
    "A line\n",
    "word " * 90,
    "x" * 900,
    ". ",
    "- a\n",
    "a | b\n",
    "```\n",
]
NAMES = "h1 h2 /h2 p ol li /ol dl dt dd /dl table tr th pre /pre /table sup br"
TAGS = [f"<{name}>" for name in NAMES.split()] + ["<td rowspan=2>", "<td colspan=2>", "word", "12"]


def assert_blocks_cover(document):
    covered = set()
    for block in document.blocks:
        assert (
            0 <= block.start <= min(block.offsets()) <= max(block.offsets()) <= len(document.text)
        )
        covered.update(range(block.start, block.end))
    assert [block.start for block in document.blocks] == sorted(b.start for b in document.blocks)
    assert all(at in covered for at, letter in enumerate(document.text) if letter.isalnum())


@given(st.lists(st.sampled_from(PIECES)))
def test_plain_text_is_all_in_blocks(pieces):
    assert_blocks_cover(Document("a", "".join(pieces)))


@given(st.lists(st.sampled_from(TAGS), max_size=40))
def test_any_markup_keeps_its_words_in_blocks_that_survive_the_services_json(tags):
    document = read("a.html", "<p>Start</p>" + " ".join(tags))
    assert_blocks_cover(document)
    assert document.text.count("word") >= tags.count("word")
    sent = DocumentText.of(document).model_dump_json()
    assert DocumentText.model_validate_json(sent).to_document() == document


def test_plain_text_gets_its_lists_tables_and_sections_from_its_layout():
    document = Document(
        "a.txt",
        "Leave\n=====\n\nDear Ann\nSee below.\n\nAsking\n------\n\nTo ask:\n"
        "1. Fill in\n   a form.\n   - In ink.\n\n2. Wait.\n\n"
        "Days | Notice\n---|---\n3 | a week\n\n```\n# ask\n```",
    )
    kinds = "heading heading paragraph heading paragraph list table code"
    assert [block.kind for block in document.blocks] == kinds.split()
    [steps] = blocks(document, "list")
    assert document.text[slice(*steps.lead_in)] == "To ask:"
    items = [(document.text[start:end], depth) for start, end, depth in steps.items]
    assert items == [("1. Fill in\n   a form.", 1), ("- In ink.", 2), ("2. Wait.", 1)]
    assert grid(document) == [["Days", "Notice"], ["3", "a week"]]
    assert source_of(document, "See").section == "Leave"
    assert source_of(document, "Wait").section == "Leave > Asking"


@pytest.mark.parametrize("mark", '~-*#^"+')
@pytest.mark.parametrize("overlined", [False, True])
def test_each_usual_underline_opens_a_section(mark, overlined):
    above = f"{mark * 7}\n" * overlined
    text = (
        f"{above}3 Pumps\n{mark * 7}\n\nSeals\n=====\n\nOne.\n\n{above}4 Pipes\n{mark * 7}\n\nTwo."
    )
    document = Document("a.rst", text)
    assert [source_of(document, w).section for w in ("One", "Two")] == [
        "3 Pumps > Seals",
        "4 Pipes",
    ]
    assert [document.text[b.start : b.end] for b in blocks(document, "paragraph")] == [
        "One.",
        "Two.",
    ]


@pytest.mark.parametrize(
    "example", ["# a comment\nrun", "run\nstop\n----", "  4. Stop the pump", "****\nan aside\n****"]
)
def test_what_only_looks_like_a_heading_in_plain_text_names_no_section(example):
    assert (
        source_of(Document("a", f"Pumps\n=====\n\n{example}\n\nHere."), "Here").section == "Pumps"
    )


TERMS = "<dl><dt>rent<dd>Monthly.</dl>"


@pytest.mark.parametrize(
    ("before", "section"),
    [
        ("<h1>Lease</h1><h2>Money</h2><h3>Rent</h3><h2>Pets</h2>", "Lease > Pets"),
        ("<h2>Money</h2><dl><dt>rent<dd>", "Money > rent"),
        (f"<h2>Money</h2>{TERMS}{TERMS}", "Money"),
        (f"<h2>Money</h2><dl><dt>levy<dd>{TERMS}", "Money > levy"),
        ("<h3>Money</h3><div class=note><h3>Note</h3>Pay.</div>", "Money"),
        (TERMS, None),
    ],
)
def test_a_section_is_the_headings_still_in_force(before, section):
    assert source_of(read("a.html", f"{before}<p>Here."), "Here").section == section


def test_a_heading_that_is_cut_short_says_so():
    document = read("a.md", f"# {'a' * 100}\n\n## {'b' * 101}\n\nFive days.")
    assert source_of(document, "Five").section == f"{'a' * 100} > {'b' * 100}…"


def test_a_heading_under_one_with_the_same_words_is_named_once():
    document = read("a.md", "# Leave\n\n## leave\n\n### Carrying over\n\nFive days.")
    assert source_of(document, "Five").section == "Leave > Carrying over"
