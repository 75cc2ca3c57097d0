"""Puts a slide's shapes in reading order, by a recursive XY cut."""

import itertools
import math
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from cat_bert.reader.documents.drafts import Table, Text

_MAX_OVERLAP = 0.15  # Of a box's size, at each edge. Boxes are drawn larger than their text.


class Box(NamedTuple):
    drafts: list[Text | Table | None]
    text: str
    left: int
    top: int
    width: int
    height: int


def reading_order(boxes: list[Box]) -> Iterator[Box]:
    rows, columns = _cut(boxes, into_rows=True), _cut(boxes, into_rows=False)
    if len(rows) > 1:
        for grid in _grids(rows):
            down = _cut([box for row in grid for box in row], into_rows=False)
            for part in down if len(grid) > 1 and _reads_down(grid, down) else grid:
                yield from reading_order(part)
    elif 1 < len(columns) < len(boxes):  # Beside the tallest box, the rest may still be rows.
        at = max(range(len(columns)), key=lambda at: max(box.height for box in columns[at]))
        for side in (columns[:at], [columns[at]], columns[at + 1 :]):
            yield from reading_order([box for column in side for box in column])
    else:
        yield from sorted(boxes, key=lambda box: (box.top * (len(columns) == 1), box.left))


def _cut(boxes: list[Box], into_rows: bool) -> list[list[Box]]:
    """Splits them at each gap that no box crosses."""
    parts: list[list[Box]] = []
    end = -math.inf
    for box in sorted(boxes, key=lambda box: box.top if into_rows else box.left):
        start, size = (box.top, box.height) if into_rows else (box.left, box.width)
        if start + _MAX_OVERLAP * size >= end:
            parts.append([])
        parts[-1].append(box)
        end = max(end, start + (1 - _MAX_OVERLAP) * size)
    return parts


def _grids(rows: list[list[Box]]) -> list[list[list[Box]]]:
    """Runs of rows that keep to the columns of their first."""
    grids: list[list[list[Box]]] = []
    for row in rows:
        first = grids[-1][0] if grids else []
        if not 1 < len(_cut(first, into_rows=False)) == len(_cut(first + row, into_rows=False)):
            grids.append([])
        grids[-1].append(row)
    return grids


def _reads_down(rows: list[list[Box]], columns: list[list[Box]]) -> bool:
    """A label is unlike its text and like the next label, so reading runs where boxes differ."""
    columns = [sorted(column, key=lambda box: box.top) for column in columns]
    rows = [sorted(row, key=lambda box: box.left) for row in rows]
    down, across = (
        fmean([_difference(*pair) for line in lines for pair in itertools.pairwise(line)])
        for lines in (columns, rows)
    )
    return down > across + 0.1


def _difference(one: Box, other: Box) -> float:
    sizes = ((box.width, box.height, len(box.text)) for box in (one, other))
    ratios = (abs(math.log((abs(a) + 1) / (abs(b) + 1))) for a, b in zip(*sizes, strict=True))
    return sum(ratios) + (any(map(str.isdigit, one.text)) != any(map(str.isdigit, other.text)))
