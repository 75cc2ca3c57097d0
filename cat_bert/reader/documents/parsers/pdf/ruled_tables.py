"""Finds tables whose cells are drawn with lines, and takes their words out of the page's text."""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from cat_bert.reader.documents.drafts import Table
from cat_bert.reader.documents.parsers.pdf.geometry import Box, Line, Word, fragments_of, lines_of
from cat_bert.reader.documents.parsers.pdf.unruled_rows import row_starts
from cat_bert.reader.documents.parsers.tables import Cell, table_of

_TOLERANCE = 3.0  # Points by which lines may miss each other and still join.
_MAX_RULES = 500  # In each direction. More make a chart or a map.

Place = tuple[int, int]  # A row and a column.


class Rule(NamedTuple):
    """A ruling line. It lies `at` one coordinate, and runs from `start` to `end` in the other."""

    at: float
    start: float
    end: float


class RuledTable(NamedTuple):
    table: Table
    box: Box
    words: list[Word]


def by_orientation(boxes: Sequence[Box]) -> tuple[list[Rule], list[Rule]]:
    """Merges the segments of each line, since a border is often drawn a cell at a time."""
    horizontal = [Rule(b.centre[1], b.x0, b.x1) for b in boxes if b.x1 - b.x0 > b.y1 - b.y0]
    vertical = [Rule(b.centre[0], b.y0, b.y1) for b in boxes if b.x1 - b.x0 < b.y1 - b.y0]
    return _merge_collinear(horizontal), _merge_collinear(vertical)


def ruled_tables(
    horizontal: list[Rule],
    vertical: list[Rule],
    words: list[Word],
    join: Callable[[list[Line]], str],
) -> Iterator[RuledTable]:
    """`join` makes a cell's lines into its text."""
    if max(len(horizontal), len(vertical)) > _MAX_RULES:
        return
    for h_rules, v_rules in _grids(horizontal, vertical):
        # The outer borders may be missing, and the inner lines then show where the table ends.
        xs = _cluster(
            [r.at for r in v_rules] + [min(r.start for r in h_rules), max(r.end for r in h_rules)]
        )
        ys = _cluster(
            [r.at for r in h_rules] + [min(r.start for r in v_rules), max(r.end for r in v_rules)]
        )
        box = Box(xs[0], ys[0], xs[-1], ys[-1])
        inside = [word for word in words if box.contains(*word.centre)]
        if len(xs) > 2 < len(ys) and (cells := _cells(xs, ys, h_rules, v_rules, inside, join)):
            words = [word for word in words if not box.contains(*word.centre)]
            yield RuledTable(table_of(cells), box, inside)


def _merge_collinear(rules: list[Rule]) -> list[Rule]:
    places = _cluster([rule.at for rule in rules], 1.2)
    snapped = (rule._replace(at=places[bisect.bisect(places, rule.at) - 1]) for rule in rules)
    joined: list[Rule] = []
    for rule in sorted(snapped):
        if joined and joined[-1].at == rule.at and rule.start < joined[-1].end + _TOLERANCE:
            joined[-1] = joined[-1]._replace(end=max(rule.end, joined[-1].end))
        else:
            joined.append(rule)
    return [rule for rule in joined if rule.end - rule.start > 6]


def _cluster(places: list[float], tolerance: float = _TOLERANCE + 1) -> list[float]:
    kept: list[float] = []
    for place in sorted(places):
        if not kept or place > kept[-1] + tolerance:
            kept.append(place)
    return kept


def _grids(horizontal: list[Rule], vertical: list[Rule]) -> list[tuple[set[Rule], set[Rule]]]:
    """The sets of lines that touch, smallest first, so that a frame cannot take a table's words."""
    grids: list[tuple[set[Rule], set[Rule]]] = []
    for v_rule in vertical:
        h_rules = {
            h_rule
            for h_rule in horizontal
            if h_rule.start - _TOLERANCE < v_rule.at < h_rule.end + _TOLERANCE
            and v_rule.start - _TOLERANCE < h_rule.at < v_rule.end + _TOLERANCE
        }
        v_rules = {v_rule}
        for grid in [grid for grid in grids if grid[0] & h_rules]:
            grids.remove(grid)
            h_rules, v_rules = h_rules | grid[0], v_rules | grid[1]
        if h_rules:
            grids.append((h_rules, v_rules))
    return sorted(grids, key=lambda grid: max(rule.end - rule.start for rule in grid[0]))


def _cells(
    xs: list[float],
    ys: list[float],
    h_rules: set[Rule],
    v_rules: set[Rule],
    words: list[Word],
    join: Callable[[list[Line]], str],
) -> list[Cell]:
    """Empty if the grid is not a table, or has too few rules; text alignment is then used."""
    spans, lines = _spans_and_lines(xs, ys, h_rules, v_rules, words)
    rows, columns = ({corner[axis] for corner in lines} for axis in (0, 1))
    if min(len(rows), len(columns)) < 2 or len(lines) < max(3, len(spans) / 5):
        return []
    bands = [{k[1]: v for k, v in sorted(lines.items()) if k[0] == row} for row in sorted(rows)]
    if any(_is_several_rows(list(band.values()), len(rows)) for band in bands):
        return []
    if any(_has_unruled_columns([band.get(at, []) for band in bands]) for at in columns):
        return []
    # Where only groups of rows are ruled off, add the rules that were left out.
    if starts := row_starts(bands, [b - a for a, b in itertools.pairwise(xs)]):
        missing = {Rule(y, xs[first], xs[-1]) for y, first in starts}
        ys = sorted(ys + [rule.at for rule in missing])
        spans, lines = _spans_and_lines(xs, ys, h_rules | missing, v_rules, words)
    return [Cell(join(each), *corner, *spans[corner]) for corner, each in lines.items()]


def _spans_and_lines(
    xs: list[float], ys: list[float], h_rules: set[Rule], v_rules: set[Rule], words: list[Word]
) -> tuple[dict[Place, Place], dict[Place, list[Line]]]:
    """Each cell's span and, unless it is empty, its lines."""
    spans = _spans(_borders(v_rules, xs, ys), _borders(h_rules, ys, xs), len(ys) - 1, len(xs) - 1)
    corner_of = {
        (row + down_by, column + right_by): (row, column)
        for (row, column), (rows, columns) in spans.items()
        for down_by, right_by in itertools.product(range(rows), range(columns))
    }
    words_by_cell: dict[Place, list[Word]] = defaultdict(list)
    for word in words:
        x, y = word.centre
        place = bisect.bisect(ys, y, 1, len(ys) - 1) - 1, bisect.bisect(xs, x, 1, len(xs) - 1) - 1
        words_by_cell[corner_of[place]].append(word)
    return spans, {corner: lines_of(fragments_of(each)) for corner, each in words_by_cell.items()}


def _borders(rules: set[Rule], places: list[float], edges: list[float]) -> set[Place]:
    """For each side of a cell that is drawn: its line's index, and the cell's along that line."""
    middles = [(before + after) / 2 for before, after in itertools.pairwise(edges)]
    return {
        (bisect.bisect(places, rule.at) - 1, cell)
        for rule in rules
        for cell in range(bisect.bisect(middles, rule.start), bisect.bisect(middles, rule.end))
    }


def _spans(sides: set[Place], tops: set[Place], height: int, width: int) -> dict[Place, Place]:
    """For each cell's top left place, how many rows and columns it covers."""
    spans: dict[Place, Place] = {}
    taken: set[Place] = set()
    for row, column in itertools.product(range(height), range(width)):
        if (row, column) in taken:
            continue
        right, bottom = column + 1, row + 1
        while right < width and (right, row) not in sides and (row, right) not in taken:
            right += 1
        while bottom < height and not any((bottom, at) in tops for at in range(column, right)):
            bottom += 1
        spans[row, column] = bottom - row, right - column
        taken.update(itertools.product(range(row, bottom), range(column, right)))
    return spans


def _is_several_rows(cells: list[list[Line]], rows: int) -> bool:
    """Many tables rule off only their header. Their rows then show as lines in each cell."""
    counts = sorted(map(len, cells))
    if len(cells) < 2 or rows > 4 or counts[-2] < 2:
        return False
    starts = [after.text[0] for lines in cells for after in lines[1:]]
    may_wrap = counts[0] != counts[-1] or all(lines[0].text[0].isupper() for lines in cells)
    is_wrapped_prose = may_wrap and sum(map(str.islower, starts)) > len(starts) / 2
    return not is_wrapped_prose and (counts[-2] >= 4 or counts[0] == counts[-1] and rows < 4)


def _has_unruled_columns(cells: list[list[Line]]) -> bool:
    """Whether one gutter runs through many of the lines between two vertical rules."""
    lines = [line.split(0.9) for cell in cells for line in cell]
    # A bullet, an item's letter or a currency sign may stand apart too.
    split = [p for p in lines if len(p) > 1 and re.fullmatch(r"\w|.*\w\w.*|\d\.\d", p[0].text)]
    if len(split) < 3 or len(split) < 0.4 * len(lines):
        return False
    return max(parts[0].right for parts in split) < min(parts[-1].left for parts in split)
