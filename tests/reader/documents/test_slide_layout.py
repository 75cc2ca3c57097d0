import pptx
import pytest
from pptx.util import Inches

from tests.reader.documents.samples import read, saved


def row(top, height, *texts, width=2.8):
    return [(3 * at, top + at / 50, width, height, text) for at, text in enumerate(texts) if text]


def columns(*rows):
    """Each box once, down each column in turn."""
    return sorted((box for each in rows for box in each), key=lambda box: box[:2])


PLANS = ("Basic", "Plus", "Premium")
COSTS = ("Costs 4 euros a month.", "Costs 9 euros a month.", "Costs 21 euros a month.")
LABELS = [
    box
    for top, name, cost in zip((1, 2, 3), PLANS, COSTS, strict=True)
    for box in [(0, top + 0.1, 1.5, 0.5, name), (2, top, 4, 0.8, cost)]
]
# The boxes of each are listed in reading order.
LAYOUTS = {
    "columns": columns(row(1, 0.5, *PLANS), row(1.7, 2, *COSTS)),
    "columns of equal boxes": columns(row(1, 1, *PLANS), row(2, 1, *COSTS)),
    "columns that overlap": columns(row(1, 0.7, *PLANS, width=3.1), row(1.6, 2, *COSTS)),
    "uneven columns": columns(row(1, 0.5, *PLANS), row(2, 1, *COSTS), row(4, 1, "", "Popular")),
    "figures over captions": columns(row(1, 1, "12", "98%"), row(2, 0.4, "offices", "on time")),
    "columns between wide boxes": [
        (0, 0, 9, 0.5, "Choose one."),
        *columns(row(1, 0.5, *PLANS), row(1.7, 2, *COSTS)),
        (0, 5, 9, 0.5, "Tax is included."),
    ],
    "labels beside their text": LABELS,
    "labels and a sidebar": [*LABELS, (7, 1, 2, 3, "Ask us.")],
    "a table of boxes": [
        *row(1, 0.5, "Plan", "Price", "Reply"),
        *row(2, 0.5, "Basic", "4", "three days"),
        *row(3, 0.5, "Plus", "9", "two days"),
        *row(4, 0.5, "Premium", "21", "one hour"),
    ],
    "steps in rows": [*row(1, 1, "1 Ask", "2 Wait"), *row(3, 1, "3 Sign", "4 Pay")],
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_shapes_are_read_down_columns_and_across_rows(name):
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_shape(1, 0, 0, Inches(10), Inches(7))  # A background.
    for *place, text in reversed(LAYOUTS[name]):
        shapes.add_textbox(*map(Inches, place)).text = text
    assert read("a.pptx", saved(deck)).text.split("\n\n") == [box[-1] for box in LAYOUTS[name]]
