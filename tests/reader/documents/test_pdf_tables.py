"""Rows of tables that are ruled in part or lie sideways, beside tables whose cells wrap."""

import itertools

import pytest

from tests.reader.documents import samples
from tests.reader.documents.samples import blocks, column, drawn, grid, rule

HEADER = ["Station", "Town", "Rain"]
NAMES = ["Ash", "Bay", "Box", "Elm", "Fig", "Fir", "Ivy", "Lime", "Oak", "Pine", "Rowan", "Yew"]
TOWNS = ["Ayr", "Bath", "Bude", "Deal", "Ely", "Hull", "Leek", "Looe", "Rye", "Ware", "Wem", "York"]
ROWS = {
    "amounts": lambda n: [NAMES[n], TOWNS[n], f"{40 + 7 * n}.5"],
    "units": lambda n: [f"{NAMES[n]} Road", f"{n + 2} miles", f"{40 + 7 * n} mm"],
    "words": lambda n: [NAMES[n], TOWNS[n], "Yes" if n % 2 else "No"],
    "phrases": lambda n: [f"{NAMES[n]} Road", f"{TOWNS[n]} North", f"Not {NAMES[-n]}"],
    "lower case": lambda n: [NAMES[n].lower(), f"near {TOWNS[n]}", "dry"],
    "gaps": lambda n: [NAMES[n], f"{n + 2}", f"{40 + 7 * n}" * (n % 2)],
    "wrapped": lambda n: [NAMES[n], "By the old mill and" + "\nthe weir" * (n % 2), f"{40 + n}"],
}
WRAPPED = {
    "prose": lambda n: [f"{NAMES[n]} boat\nhouse", "Kept by the\nmill", "Ask at the\nTown Hall"],
    "addresses": lambda n: [NAMES[n], f"12 High St\n{TOWNS[n]}", "Ann Lee\nManager"],
    "one row": lambda n: [text + "\nNorth" * (n == 2) for text in (NAMES[n], TOWNS[n], "Wet")],
    "a year": lambda n: [f"{NAMES[n]} Boats\nLimited", "3 September\n2024", f"{n}50"],
    "errors": lambda n: [NAMES[n], f"{n}.25\n(0.1)", f"{n}.5\n(0.2)"],
}
EDGES = [50, 150, 250, 350]
VERTICALS = {"all": EDGES, "first": EDGES[1:2], "none": []}


def table(rows, group, verticals):
    """With a rule below the header and below each `group` of rows."""
    y, content = 100, rule(50, 100, 350, 100)
    for at, row in enumerate(rows):
        cells = zip(EDGES, row, strict=False)
        content += "".join(column(x + 6, y + 11, text.split("\n")) for x, text in cells if text)
        y += 13 + 12 * max(text.count("\n") for text in row)
        if at % group == 0:
            content += rule(50, y + 1, 350, y + 1)
            y += 2
    return content + "".join(rule(x, 100, x, y - 1) for x in VERTICALS[verticals])


def read(content):
    return samples.read("a.pdf", samples.pdf([content]))


def unwrapped(rows):
    return [[text.replace("\n", " ") for text in row] for row in rows]


@pytest.mark.parametrize(("kind", "verticals"), list(itertools.product(ROWS, VERTICALS)))
def test_rows_stay_apart_where_only_groups_of_them_are_ruled_off(kind, verticals):
    rows = [HEADER, *map(ROWS[kind], range(12))]
    for group in (2, 3, 4, 12):
        assert grid(read(table(rows, group, verticals))) == unwrapped(rows)


@pytest.mark.parametrize("verticals", VERTICALS)
def test_rows_under_one_label_stay_apart(verticals):
    rows = [HEADER, *([TOWNS[n] * (n % 3 == 0), NAMES[n], f"{40 + n}"] for n in range(12))]
    found = grid(read(table(rows, 3, verticals)))
    assert [row[1:] for row in found] == [row[1:] for row in rows]
    if verticals == "all":  # Where the label's cell is drawn, it is known to span its rows.
        assert [row[0] for row in found[1:]] == [TOWNS[n - n % 3] for n in range(12)]


@pytest.mark.parametrize("kind", WRAPPED)
def test_cells_that_wrap_in_a_full_grid_stay_whole(kind):
    rows = [["Name of\nStation", "Nearest\nTown", "Total\nRain"], *map(WRAPPED[kind], range(6))]
    assert grid(read(table(rows, 1, "all"))) == unwrapped(rows)


PROSE = column(
    50, 40, ["The rain is measured at each of the stations on every day of the year."] * 3
)
TURNS = {90: "0 1 -1 0 800 100", 180: "-1 0 0 -1 612 800", 270: "0 -1 1 0 -300 600"}


@pytest.mark.parametrize(("degrees", "verticals"), list(itertools.product(TURNS, VERTICALS)))
def test_a_sideways_table_on_a_page_of_prose_keeps_its_rows(degrees, verticals):
    rows = [HEADER, *map(ROWS["amounts"], range(4))]
    turned = drawn(50, 80, "Table 1: Rain.") + table(rows, 2, verticals)
    document = read(f"{PROSE} q {TURNS[degrees]} cm {turned} Q")
    assert grid(document) == rows
    assert document.text.startswith("The rain") and "Table 1: Rain." in document.text


def test_a_charts_sideways_labels_make_no_table():
    ticks = "".join(drawn(50 + 40 * n, 120, f"0.{n}") for n in range(6))
    titles = drawn(60, 100, "Depth") + drawn(200, 100, "Flow")
    document = read(f"{PROSE} q {TURNS[90]} cm {titles}{ticks} Q")
    assert not blocks(document, "table") and "Depth" in document.text
