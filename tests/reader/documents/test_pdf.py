import io
import re

import pypdfium2
import pytest

from cat_bert.answers import Source
from cat_bert.reader.documents import tessdata
from cat_bert.reader.documents.isolation import Parser
from tests.reader.documents import samples
from tests.reader.documents.samples import PICTURE, blocks, column, drawn, grid, rule, source_of

LEFT = [
    "The punts are kept below the old mill",
    "and can be hired by the hour or by the",
    "day, from April until the first frosts.",
]
RIGHT = [
    "The cafe stands on the other bank and",
    "serves lunch to those who have rowed",
    "there, as well as to anyone on foot.",
]
ROWS = [["Boat", "Seats", "A day"], ["Punt", "", "9 pounds"], ["Skiff", "2", "14 pounds"]]


def read(*pages, **more):
    return samples.read("a.pdf", samples.pdf(pages, **more))


def test_a_pdf_keeps_its_pages_and_its_words_are_whole_again():
    first = [
        "A rule of the boat-yard is that the landlord must write, in good time, to the ten-",
        "ant at the of\x01ce that the lease names, and then post the same letter at the boat-",
        "yard for a period of no less than thirty-one days, or else for as many as forty-",
        "five, so that all those who have moorings there, and also those who work part-",
        "time, can read it.",
        "Notice",
    ]
    document = read(first, [], ["Two months."])
    for words in (
        "the tenant at the office",
        "the boat-yard for",
        "forty-five",
        "part-time, can read it.\n\nNotice",
    ):
        assert words in document.text
    assert source_of(document, "Two") == Source("a.pdf", 3)


TEXT = "BT /F 10 Tf 50 500 Td {} ET "
SEEN = {
    TEXT.format("(Pay 75) Tj /F 6 Tf 4 Ts (3) Tj /F 10 Tf 0 Ts ( now) Tj"): "Pay 75³ now",
    TEXT.format("(CO) Tj /F 6 Tf -2 Ts (2) Tj /F 10 Tf 0 Ts ( rises) Tj"): "CO₂ rises",
    drawn(50, 292, "Pay 75") + drawn(87, 292, "now") + drawn(81.5, 288, "3", 6): "Pay 75³ now",
    TEXT.format("[(In M\x02) 445 (unster, Mart\x03) 305 (\x04n)] TJ"): "In Münster, Martín",
    TEXT.format("(It wa) Tj 2.8 Tc (sa) Tj 0 Tc -2.8 Tc ( ) Tj 2 Tc ( PUNT) Tj"): "It was a PUNT",
    TEXT.format(
        "(Ages 60\x1569 \x1cnd 1\x072 of them here, as do all the others) Tj"
    ): "Ages 60–69 find 1\ufffd2 of them here, as do all the others",
    drawn(50, 292, "In Koln now") + drawn(69, 292, "\x02"): "In Köln now",
    drawn(50, 292, "In 8035 days") + rule(61, 289, 72.3, 289): "In 35 days",
    drawn(50, 292, "In 8035 days") + rule(61, 293, 72.3, 293): "In 8035 days",
    drawn(50, 292, "In 8035 days") + rule(10, 289, 500, 289): "In 8035 days",
    drawn(50, 292, "In 8035 days") + "60 497 24 13 re f": "In days",
    drawn(50, 292, "In 8035 days") + "1 g 60 497 24 13 re f": "In days",
    "0 497 200 13 re f "
    + drawn(50, 292, "Seen", before="1 g")
    + drawn(50, 400, "Not", before="1 g"): "Seen",
    drawn(50, 292, "Seen") + drawn(50, 304, "Not", before="3 Tr") + drawn(700, 292, "Not"): "Seen",
    drawn(50, 292, "Seen") + f"/OC /Off BDC {drawn(50, 400, 'Not')} EMC": "Seen",
    column(50, 200, ["if a:", "    b()"], font="M"): "if a:\n    b()",
    "0 1 -1 0 700 0 cm " + column(50, 200, LEFT): " ".join(LEFT),
}


@pytest.mark.parametrize("content", SEEN, ids=SEEN.values())
def test_a_page_gives_what_a_reader_sees(content):
    layers = "/OCProperties<</OCGs[100 0 R]/D<</OFF[100 0 R]>>>>"
    assert read(content, catalog=layers, more=["<</Type/OCG/Name(A)>>"]).text == SEEN[content]


PRICES = ["A stall is 750 euros, or 11 a day.", *LEFT, *RIGHT]


@pytest.mark.parametrize("offsets", [[(0, 0)], [(0.3, 0)], [(1.5, 1.5)], [(-1, 2), (0.5, 0)]])
@pytest.mark.parametrize("unit", ["page", "line", "word", "letter"])
def test_text_that_is_drawn_again_for_a_shadow_or_fake_bold_is_read_once(unit, offsets):
    def copies(places):
        moves = [*offsets, (0, 0)]
        return "".join(
            drawn(x + dx, y + dy, text, font="M") for dx, dy in moves for x, y, text in places
        )

    pattern = {"word": r"\S+", "letter": r"\S"}.get(unit, ".+")
    places = [
        (50 + 6 * found.start(), 200 + 12 * at, found[0])
        for at, line in enumerate(PRICES)
        for found in re.finditer(pattern, line)
    ]
    content = copies(places) if unit == "page" else "".join(copies([each]) for each in places)
    assert read(content).text.split() == " ".join(PRICES).split()


def test_narrow_letters_that_are_drawn_one_at_a_time_are_no_overprint():
    letters = [("W", 10, 50), ("i", 10, 59.44), ("l", 10, 61.66), ("l", 10, 63.88), ("s", 7, 66.1)]
    fonts = "FFFBF"  # A change of font ends a run, and so each l is judged alone.
    content = (drawn(x, 200, c, size, f) for (c, size, x), f in zip(letters, fonts, strict=True))
    assert read("".join(content)).text == "Wills"


@pytest.mark.parametrize(
    ("glyphs", "word"),
    [
        (["ط", "لا", "ب"], "طلاب"),
        (["ط", "\ufefc", "ب"], "طلاب"),
        (["ا", "لأ", "ب"], "الأب"),
        (["ع", "لم"], "علم"),
        (["ع", "ر", "بی"], "عربی"),
        (["ا", "لله"], "الله"),
        (["\ufdf2"], "الله"),
        (["ق", "ا", "ل"], "قال"),
    ],
)
def test_an_arabic_ligatures_letters_are_in_reading_order(glyphs, word):
    codes = "ABC"[: len(glyphs)]
    pairs = zip(codes, reversed(glyphs), strict=True)
    mapped = "".join(f"<{ord(code):x}><{text.encode('utf-16-be').hex()}>" for code, text in pairs)
    cmap = f"begincmap {len(codes)} beginbfchar {mapped} endbfchar endcmap"
    data = samples.pdf([[codes]], more=[f"<</Length {len(cmap)}>>stream\n{cmap}\nendstream"])
    data = data.replace(b"/BaseFont", b"/ToUnicode 100 0 R/BaseFont")
    assert samples.read("a.pdf", data).text == word


@pytest.mark.parametrize("order", ["by column", "by line", "right first"])
def test_columns_are_read_one_after_the_other(order):
    left, right = (
        [drawn(x, 200 + 12 * at, line) for at, line in enumerate(lines)]
        for x, lines in ((50, LEFT), (240, RIGHT))
    )
    pieces = {"by column": left + right, "right first": right + left}
    body = "".join(pieces.get(order) or map("".join, zip(left, right, strict=True)))
    document = read(
        drawn(50, 170, "A day out on the river, for all who like it", 14)
        + body
        + drawn(50, 260, "The end.")
    )
    assert document.text.split("\n\n")[1:] == [" ".join(LEFT), " ".join(RIGHT), "The end."]


@pytest.mark.parametrize("by_column", [False, True])
def test_a_table_without_lines_keeps_its_rows_and_empty_cells(by_column):
    places = sorted(((r, c) for r in range(3) for c in range(3)), key=lambda at: at[by_column])
    document = read("".join(drawn(50 + 90 * c, 200 + 14 * r, ROWS[r][c]) for r, c in places))
    assert grid(document) == ROWS and blocks(document, "table")[0].header_rows == 1


def test_a_ruled_table_keeps_its_merged_cells_and_goes_on_over_the_page():
    def table(cells, merged):
        lines = "".join(rule(x, 200, x, 290) for x in (50, 150, 250))
        lines += "".join(rule(50, y, 150 if y == merged else 250, y) for y in (200, 230, 260, 290))
        return lines + "".join(column(55 + 100 * c, 212 + 30 * r, text) for r, c, text in cells)

    header = [(0, 0, ["Boat"]), (0, 1, ["A day"])]
    first = table([*header, (1, 0, ["Punt with", "A pole"]), (1, 1, ["9"]), (2, 0, ["Skiff"])], 260)
    document = read(first, table([*header, (1, 0, ["Raft"]), (2, 0, ["Tub"]), (2, 1, ["3"])], 0))
    assert grid(document) == [
        ["Boat", "A day"],
        ["Punt with A pole", "9"],
        ["Skiff", "9"],
        ["Raft", ""],
        ["Tub", "3"],
    ]
    assert [source_of(document, words).page for words in ("Skiff", "Raft")] == [1, 2]


def test_running_lines_and_footnotes_stay_out_of_a_sentence_that_crosses_pages():
    def page(number, body):
        return (
            drawn(50, 40, "Boats Ltd, terms of hire") + body + drawn(290, 760, f"- {number + 6} -")
        )

    marked = TEXT.format("(A pole) Tj /F 6 Tf 4 Ts (1) Tj /F 10 Tf 0 Ts ( is lent with it.) Tj")
    note = drawn(50, 696, "1", 5) + drawn(54, 699, "Or a paddle.", 8)
    document = read(
        page(1, marked + column(50, 660, LEFT[:2]) + note), page(2, column(50, 90, LEFT[2:]))
    )
    assert document.text.split("\n\n") == [
        *("A pole¹ is lent with it.", "¹ Or a paddle.", " ".join(LEFT), "Boats Ltd, terms of hire")
    ]
    assert [source_of(document, words).page for words in ("paddle", "hour", "April")] == [1, 1, 2]


def test_a_tables_header_at_the_top_of_each_page_is_no_running_header():
    def page(rows):
        cells = ((r, c, text) for r, row in enumerate(rows) for c, text in enumerate(row))
        return "".join(drawn(50 + 90 * c, 50 + 22 * r, text) for r, c, text in cells)

    more = [["Raft", "6", "20 pounds"], ["Tub", "1", "3 pounds"]]
    assert grid(read(page(ROWS), page(ROWS[:1] + more))) == ROWS + more


def test_a_long_pdf_reads_the_same_on_several_cores_as_on_one():
    pages = [
        column(50, 200, [f"Boat {n} is free."]) + drawn(290, 760, f"{n}") for n in range(1, 61)
    ]
    with Parser() as parser:
        document = parser.parse("a.pdf", samples.pdf(pages))
    assert document == read(*pages) and source_of(document, "Boat 47").page == 47
    assert document.text == "\n\n".join(f"Boat {n} is free." for n in range(1, 61))


def test_a_last_line_that_differs_only_in_its_figures_is_no_footer():
    document = read(
        *(column(50, 200, LEFT) + drawn(50, 740, f"Total: {n}") for n in (120, 340, 56))
    )
    assert [source_of(document, f"Total: {n}").page for n in (120, 340, 56)] == [1, 2, 3]


def test_headings_get_their_levels_from_their_type_or_from_bookmarks():
    content = drawn(50, 150, "Hire", 18) + drawn(50, 180, "Punts", font="B") + column(50, 200, LEFT)
    content += drawn(50, 250, "Lunch") + column(50, 270, RIGHT)
    assert source_of(read(content), "cafe").section == "Hire > Punts"
    outline = ["<</First 101 0 R>>", "<</Title(Lunch)/Dest[4 0 R/Fit]>>"]
    bookmarked = read(content, catalog="/Outlines 100 0 R", more=outline)
    assert source_of(bookmarked, "cafe").section == "Lunch"


def test_a_forms_values_stand_beside_their_labels():
    fields = [
        "/FT/Tx/V(Ann Lee)",
        "/FT/Ch/Ff 131072/Opt[[(p)(Punt)][(s)(Skiff)]]/V(s)",
        "/FT/Btn/V/Yes/AS/Yes/AP<</N<</Yes 3 0 R>>>>",
        "/FT/Tx/Ff 8192/V(Secret)",
        "/FT/Tx/F 2/V(Secret)",
    ]
    widgets = [
        f"<</Subtype/Widget/T(f{at})/Rect[150 {588 - 20 * at} 300 {602 - 20 * at}]{f}>>"
        for at, f in enumerate(fields)
    ]
    listed = " ".join(f"{100 + at} 0 R" for at in range(len(fields)))
    labels = "".join(
        drawn(50, 200 + 20 * at, label) for at, label in enumerate(["Name:", "Boat:", "Paid:"])
    )
    document = read(
        labels, catalog=f"/AcroForm<</Fields[{listed}]>>", page=f"/Annots[{listed}]", more=widgets
    )
    assert document.text == "Name: | Ann Lee\n\nBoat: | Skiff\n\nPaid: | ☒"


def test_an_annotation_strikes_text_out_or_adds_some():
    marks = "<</Subtype/StrikeOut/Rect[61 497 72 510]>>"
    marks += "<</Subtype/FreeText/Rect[50 400 99 412]/Contents(Agreed.)>>"
    assert (
        read(drawn(50, 292, "In 8035 days."), page=f"/Annots[{marks}]").text
        == "In 35 days.\n\nAgreed."
    )


def test_a_damaged_page_and_a_stamped_scan_are_named_and_the_rest_is_read():
    stamped = PICTURE + drawn(400, 780, "Scanned on 3 May")
    data = samples.pdf([["Text."], ["Lost."], stamped, PICTURE + column(50, 300, LEFT)])
    document = samples.read("a.pdf", data.replace(b" 6 0 R", b" 99 0 R"))
    assert document.text.startswith("Text.") and source_of(document, "punts").page == 4
    assert [line[:25] for line in document.warnings] == [
        "page 2 not read: damaged",
        "page 3 not read: scanned,",
    ]


def test_the_text_that_an_ocr_program_laid_over_a_scan_says_so():
    document = read(["Typed."], PICTURE + column(50, 300, LEFT, before="3 Tr"))
    assert [source_of(document, words).ocr for words in ("Typed", "punts")] == [False, True]
    assert not document.warnings


def test_a_scan_is_read_by_ocr_and_says_so(monkeypatch):
    monkeypatch.delenv("TESSDATA_PREFIX")
    if not tessdata.installed():
        pytest.skip("Tesseract's data is not installed")
    page = pypdfium2.PdfDocument(samples.pdf([column(50, 200, LEFT) + column(260, 200, RIGHT)]))[0]
    page.render(3).to_pil().save(scan := io.BytesIO(), "PDF", resolution=216)
    document = samples.read("a.pdf", scan.getvalue())
    assert document.text == " ".join(LEFT) + "\n\n" + " ".join(RIGHT)
    assert document.source(0) == Source("a.pdf", 1, ocr=True) and not document.warnings


def test_ocr_is_given_only_languages_that_are_installed(tmp_path):
    assert tessdata.installed() is None
    samples.write(tmp_path, dict.fromkeys(["osd.traineddata", "deu.traineddata"], ""))
    assert tessdata.installed() == (tmp_path, "deu")
    samples.write(tmp_path, {"eng.traineddata": ""})
    assert tessdata.installed() == (tmp_path, "eng+deu")
