"""Titles, headers of several rows and section rows, however the table was saved."""

import openpyxl
import pytest

from cat_bert.reader.documents.assembly import assemble
from cat_bert.reader.documents.drafts import PAGE_BREAK, Content, Table
from cat_bert.reader.index.chunks import split, with_label
from tests.reader.documents.samples import blocks, grid, read, saved, source_of


def cells(table):
    """Rows end at a semicolon. A cell with < is merged to the left, and one with * is bold."""
    return [row.split(",") for row in table.split(";")]


def as_csv(table):
    return read("a.csv", table.replace(";", "\n").replace("<", "").replace("*", ""))


def as_workbook(table):
    book = openpyxl.Workbook()
    for number, row in enumerate(cells(table), 1):
        for column, text in enumerate(row, 1):
            if text and text != "<":
                value = int(text) if text.isdigit() else text.lstrip("*")
                book.active.cell(number, column, value).font = openpyxl.styles.Font(b="*" in text)
                if width := span(row, column):
                    book.active.merge_cells(None, number, column, number, column + width)
    return read("a.xlsx", saved(book))


def as_html(table):
    rows = (
        "".join(
            f"<td colspan={span(row, column) + 1}>{text.lstrip('*')}"
            for column, text in enumerate(row, 1)
            if text != "<"
        )
        for row in cells(table)
    )
    return read("a.html", "<table><tr>" + "<tr>".join(rows))


def span(row, column):
    return next(at for at, text in enumerate([*row[column:], ""]) if text != "<")


def header_of(document, words):
    at = document.text.index(words)
    [table] = [block for block in blocks(document, "table") if block.start <= at < block.end]
    return ";".join(
        ",".join(document.text[slice(*cell)] for cell in row)
        for row in table.rows[: table.header_rows]
    )


any_format = pytest.mark.parametrize("save", [as_csv, as_workbook, as_html])
BOATS = "Punt,11,12,13,14;Skiff,21,22,23,24"
BY_YEAR = "Boat,2029 Day,2029 Week,2030 Day,2030 Week"


@any_format
@pytest.mark.parametrize(
    ("rows", "header"),
    [
        ("Boat,2029,<,2030,<;,Day,Week,Day,Week", BY_YEAR),
        (",2029,<,2030,<;Boat,Day,Week,Day,Week", BY_YEAR),
        (",2029,2029,2030,2030;Boat,Day,Week,Day,Week", BY_YEAR),
        ("Hire,<,<,,;In pounds,,,,;Boat,2029,,2030,;,Day,Week,Day,Week", BY_YEAR),
        ("Boat,Hire,<,Seats,Oars;,Day,Week,,", "Boat,Hire Day,Hire Week,Seats,Oars"),
        ("Boat,A,<,B,<;,1 h,2 h,1 h,2 h", "Boat,A 1 h,A 2 h,B 1 h,B 2 h"),
        ("Boat,Mass,Beam,Seats,Oars;,kg,cm,,", "Boat,Mass kg,Beam cm,Seats,Oars"),
        (",X,<,<,<;,A,<,B,<;Boat,In,Out,In,Out", "Boat,X A In,X A Out,X B In,X B Out"),
        ("Hire,<,,,;Boat,A,B,C,D", "Boat,A,B,C,D"),
        ("Draft,,by,,Ann;,not,for,,sale;or,for,for,for,hire;Boat,A,B,C,D", "Boat,A,B,C,D"),
        (",,Hire,,;Boat,A,B,C,D", "Boat,A,B,C,D"),
        ("Hire,,,,Revised in May;Boat,A,B,C,D", "Boat,A,B,C,D"),
        ("Yard,1234,,,;Year,2031,,,;Hire,,,,;Net,,,,;Boat,A,B,C,D", "Boat,A,B,C,D"),
    ],
)
def test_one_header_names_each_column_in_full(save, rows, header):
    document = save(f"{rows};{BOATS}")
    assert header_of(document, "Punt") == header
    assert grid(document)[1:] == cells(BOATS)
    assert all(text in document.text for row in cells(rows) for text in row if text != "<")


@any_format
def test_a_total_beside_the_last_group_is_not_in_it(save):
    document = save(",2029,<,2030,<,;Boat,Day,Week,Day,Week,Total;Punt,1,2,3,4,10")
    assert header_of(document, "Punt") == BY_YEAR + ",Total"


@any_format
@pytest.mark.parametrize(
    "table",
    [
        "Name,Team,Desk;Ann,Red,none;Bob,Blue,4;Cy,Red,5",
        "Name,Team,Desk;Ann,,;Bob,Blue,4;Cy,Red,5",
        "Name,Team,Desk;Ann,Red,3;Bob,,;Cy,Red,5;Di,,;Ed,Red,6",
        "Name,Team,Desk;*Ann,Red,3;*Bob,,;*Cy,Red,5",
        "Name,Team,Desk;Ann,Red,3;*Total,,;Tax,Red,5",
        "Name,Team,Desk;Ann,Red,3;*Desks are shared.,,;Bob,Red,5",
        "Flag,Name,Desk;new,Ann,3;,Bob,4;,Cy,5",
        "Name,,Desk;Ann,Lee,3;Bob,Kay,4",
        "Name,Desk;Ann,;Bob,4;Cy,5;Di,;Ed,6;Flo,7",
        "Date,Rain,Sun;1 May,,;2 May,1,2;3 May,3,4;4 May,,;5 May,5,6;6 May,7,8",
        "Name:,;Team:,Red;Desk:,;Floor:,4",
    ],
)
def test_a_table_with_gaps_keeps_its_rows(save, table):
    assert grid(save(table)) == cells(table.replace("*", ""))


@any_format
@pytest.mark.parametrize(
    "table",
    [
        "Boat,Day,Week;*Members,,;Punt,11,12;Skiff,13,14;*Guests,,;Punt,21,22;Yawl,23,24",
        "Hire,,;Boat,Day,Week;Members,<,<;Punt,11,12;,,;Guests,<,<;,,;Punt,21,22;Yawl,23,24",
        "Members,,;,,;Boat,Day,Week;Punt,11,12;,,;Guests,,;Boat,Day,Week;Punt,21,22;Yawl,23,24",
        "Members,,;Boat,Day,Week;Punt,11,12;Guests,,;Boat,Day,Week;Punt,21,22;Yawl,23,24",
    ],
)
def test_each_row_is_under_its_section_and_the_header(save, table):
    document = save(table)
    assert "Members: Punt | 11" in document.text and "Guests: Punt | 21" in document.text
    assert "\nYawl | 23" in document.text and header_of(document, "Yawl") == "Boat,Day,Week"
    assert source_of(document, "Yawl").section.endswith("Guests")
    assert "Members" not in source_of(document, "Yawl").section


@any_format
def test_sections_nest(save):
    document = save(
        "Boat,Day;Lake,;Members,;Punt,1;Guests,;Punt,2;Yawl,3;Sea,;Guests,;Punt,4;Ark,5"
    )
    assert "Lake, Guests: Punt | 2" in document.text and "Sea, Guests: Punt | 4" in document.text


@any_format
def test_a_group_that_is_named_in_its_first_row_only_is_named_in_each(save):
    document = save("For,Boat,Day;Members,Punt,1;,Skiff,2;Guests,Punt,3;,Skiff,4")
    assert [row[0] for row in grid(document)[1:]] == ["Members", "Members", "Guests", "Guests"]


def test_formatting_tells_a_section_from_a_row_with_no_values():
    document = as_workbook("Boat,Day;Ark,1;*Guests,;Punt,;Skiff,2")
    assert [source_of(document, boat).section for boat in ("Ark", "Skiff")] == [
        "Sheet",
        "Sheet > Guests",
    ]


def test_a_marked_header_does_not_take_in_the_first_section_and_sections_end_with_the_table():
    document = read(
        "a.html",
        "<h1>Hire</h1><table><tr><th>Boat<th>Day<tr><th colspan=2>Members"
        "<tr><td>Punt<td>1</table>End",
    )
    assert header_of(document, "Punt") == "Boat,Day"
    assert [source_of(document, w).section for w in ("Punt", "End")] == ["Hire > Members", "Hire"]


def test_a_late_chunk_of_a_long_table_is_labelled_with_its_title_section_and_header():
    members, guests = (";".join(f"{name} {n},1,2" for n in range(200)) for name in ("Punt", "Ark"))
    document = as_csv(f"Hire;Boat,Day,Week;Members;{members};Guests;{guests}")
    assert (
        with_label(document, list(split(document))[-1]).label == "Hire\nGuests\nBoat | Day | Week"
    )
    assert source_of(document, "Ark 0").line == 205


def test_sections_keep_their_pages():
    rows = cells(f"Boat,Day;Members,;Punt,1;{PAGE_BREAK}Guests,;Ark,2;{PAGE_BREAK}Yawl,3")
    document = assemble("a", Content([Table(rows, 1, page=1)], page_count=3), 1000)
    pages = [source_of(document, words).page for words in ("Punt", "Guests", "Ark", "Yawl")]
    assert pages == [1, 2, 2, 3]
