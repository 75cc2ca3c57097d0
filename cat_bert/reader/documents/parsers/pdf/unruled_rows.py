"""Tells a table's rows that have no rule between them from one row whose cells wrap."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from cat_bert.reader.documents.parsers.pdf.geometry import Line
from cat_bert.reader.documents.parsers.pdf.paragraphs import BULLETS, UNSPACED_SCRIPT

_AMOUNT = re.compile(r"[^\w(]{0,3}\d[\d.,]*(?: ?[^\d\s]{1,8})?")

Cells = dict[int, list[Line]]  # The lines of each cell, by its column.
# How a line relates to the one above it in its cell. "full" means that it would not have fitted
# there, which is true of wrapped text, but also of any row in a tight column.
_Relation = Literal["amounts", "separate", "full", "lower case", "continues"]


class RowStart(NamedTuple):
    y: float
    first_column: int  # 1 where the first column has one label for a group of rows.


def row_starts(bands: list[Cells], widths: Sequence[float]) -> list[RowStart]:
    """Where rows begin inside a grid's bands, each of which lies between two horizontal rules."""
    body = [list(_starts(band, widths, needs_amounts=False)) for band in bands[1:]]
    # Any one cell may have line breaks, so words count only if they split most of the bands.
    if sum(map(bool, body)) < len(body) / 2:
        body = [list(_starts(band, widths, needs_amounts=True)) for band in bands[1:]]
    return [start for band in (_starts(bands[0], widths, True), *body) for start in band]


def _starts(band: Cells, widths: Sequence[float], needs_amounts: bool) -> Iterator[RowStart]:
    printed: list[tuple[Line, dict[int, Line]]] = []  # The lines on each baseline, by column.
    lines = ((line, column) for column, cell in band.items() for line in cell)
    for line, column in sorted(lines, key=lambda each: each[0].baseline):
        if not printed or line.baseline > printed[-1][0].baseline + 0.3 * line.size:
            printed.append((line, {}))
        printed[-1][1][column] = line
    is_even = all(len(cell) == len(printed) for cell in band.values())
    row: Cells = {}
    starts: list[float] = []
    for line, new_line in printed:
        if starts_a_row(new_line, row, widths, needs_amounts, is_even):
            row = {}
            starts.append(line.baseline - 0.85 * line.size)
        for column, each in new_line.items():
            row.setdefault(column, []).append(each)
    first = band.get(0, [])
    relations = {_relation(first[:at], first[at], widths[0]) for at in range(1, len(first))}
    is_label = 0 < len(first) <= len(starts) and not relations & {"amounts", "separate"}
    return (RowStart(y, int(is_label)) for y in starts)


def starts_a_row(
    new_line: dict[int, Line],
    row: Cells,
    widths: Sequence[float],
    needs_amounts: bool,
    is_even: bool = False,
) -> bool:
    """Whether the cells of `new_line` clearly do not continue those of the `row` above.

    `is_even` says that every cell has a line on every baseline, as wrapped cells seldom do.
    """
    relations = {
        at: _relation(row[at], line, widths[at]) for at, line in new_line.items() if at in row
    }
    votes = Counter(relations.values())
    if len(relations) < 2 or votes["continues"] >= len(relations) / 2:
        return False
    if votes["amounts"] or needs_amounts:
        return votes["amounts"] > 0
    if any(
        _AMOUNT.fullmatch(cell[0].text) for at, cell in row.items() if at and at not in new_line
    ):
        return False  # A new row would have its own amount.
    if relations.get(min(row)) == "separate" and len(relations) > len(row) / 2:
        return True
    is_plain = not (votes["continues"] or votes["lower case"])
    return is_plain and (is_even or (len(relations) > 2 and votes["separate"] > 1))


def _relation(cell: list[Line], line: Line, width: float) -> _Relation:
    above = cell[-1]
    if _AMOUNT.fullmatch(cell[0].text) and _AMOUNT.fullmatch(line.text):
        return "amounts"
    # Whether the line's first word would have fitted on the line above, within the cell's padding.
    is_unspaced = bool(UNSPACED_SCRIPT.match(line.text))
    word = line.size if is_unspaced else line.words[0].right - line.left
    room = width - (above.right - above.left) - 1.5 * line.size - word
    if line.text[0] in "(" + BULLETS or re.search(r"\w[-,/]$", above.text):
        return "continues"
    if line.text[0].islower() and cell[0].text[0].isupper():
        return "continues" if room < 0.3 * width else "lower case"
    return "full" if room < 0 and (is_unspaced or " " in above.text) else "separate"
