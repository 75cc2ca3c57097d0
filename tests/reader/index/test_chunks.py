from hypothesis import given
from hypothesis import strategies as st

from cat_bert.reader.documents.document import Document
from cat_bert.reader.index.chunks import MAX_LIST_CHUNK_LENGTH, split, with_label
from tests.reader.documents.samples import read
from tests.reader.documents.test_blocks import PIECES, TAGS

PROSE = "It is paid by the tenant every month. " * 8


def parts_of(document):
    return [with_label(document, extent) for extent in split(document)]


def assert_parts_hold_all(document):
    chunks = parts_of(document)
    kept = [
        "".join(filter(str.isalnum, t)) for t in ("".join(p.text for p in chunks), document.text)
    ]
    assert kept[0] == kept[1] and all(len(chunk.text) <= MAX_LIST_CHUNK_LENGTH for chunk in chunks)


@given(st.lists(st.sampled_from(PIECES)))
def test_parts_of_plain_text_are_short_and_hold_all_of_it(subwords):
    assert_parts_hold_all(Document("a", "".join(subwords)))


@given(st.lists(st.sampled_from([*TAGS, PROSE, PROSE * 5]), max_size=40))
def test_so_do_those_of_any_markup(tags):
    assert_parts_hold_all(read("a.html", "<p>Start</p>" + " ".join(tags)))


def test_a_part_is_labelled_with_its_title_and_headings():
    text = f"# Zoo\n\n{PROSE}\n\n## Prices\n\n{PROSE * 3}\n\n{PROSE * 3}\n\nHours\n-----\n{PROSE}"
    assert [chunk.label for chunk in parts_of(read("a.md", text))] == [
        "",
        "Zoo",
        "Zoo\nPrices",
        "Zoo",
    ]


def test_a_long_definition_is_read_under_its_own_term():
    entry = "<dt>{}<dd>" + f"<p>{PROSE}</p>" * 5
    chunks = parts_of(
        read("a.html", "<title>Lease</title><dl>" + entry.format("rent") + entry.format("levy"))
    )
    assert [chunk.label for chunk in chunks] == ["Lease", "Lease\nrent", "Lease", "Lease\nlevy"]
    assert [chunk.text[:4] for chunk in chunks[::2]] == ["rent", "levy"]


def test_each_entry_of_an_option_list_has_a_chunk_of_its_own():
    options = "<dl><dt>-a<dt>--all<dd>Everything.<dt>-q<dd>Be quiet.</dl><p>See also."
    chunks = parts_of(read("a.html", f"<h1>Options</h1>{options}"))
    assert [chunk.text.split() for chunk in chunks] == [
        ["Options", "-a", "--all", "Everything."],
        ["-q", "Be", "quiet."],
        ["See", "also."],
    ]


def test_a_list_stays_whole_with_its_lead_in_or_takes_it_as_a_label():
    short = parts_of(read("a.md", f"{PROSE * 3}\n\nTo pay:\n\n" + f"1. {PROSE}\n" * 5))
    assert [chunk.text[:7] for chunk in short] == ["It is p", "To pay:"]
    first, *rest = parts_of(read("a.md", "To pay:\n\n" + f"1. {PROSE}\n" * 12))
    assert first.text.startswith("To pay:\n\n1.") and rest
    assert all(chunk.label.endswith("To pay:") and chunk.text[0].isdigit() for chunk in rest)


def test_each_piece_of_a_long_table_has_its_header():
    rows = "".join(f"Boat number {n},{n} pounds\n" for n in range(300))
    first, *rest = parts_of(read("boats.csv", "Boat,Price\n" + rows))
    assert first.text.startswith("Boat | Price") and len(rest) > 3
    assert all(p.label == "boats\nBoat | Price" and p.text.startswith("Boat number") for p in rest)
