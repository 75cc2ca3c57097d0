"""Finds tables that have no grid, by the gaps that line up from one line to the next."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from cat_bert.reader.documents.drafts import Table
from cat_bert.reader.documents.parsers.pdf.geometry import Line
from cat_bert.reader.documents.parsers.pdf.paragraphs import MARKER
from cat_bert.reader.documents.parsers.pdf.ruled_tables import Rule
from cat_bert.reader.documents.parsers.pdf.unruled_rows import Cells, starts_a_row
from cat_bert.reader.documents.parsers.tables import Cell, table_of

_MIN_CELL_GAP = 0.9  # Ems.
_NARROW_GAP = 0.42  # Ems. So narrow a gap divides cells only if it runs down the whole table.
_CLEAR_GAP = 1.8  # Ems. Justified prose has none so wide in two lines running.
_MAX_ROW_SPACING = 3.2  # Ems between baselines.
_LEADER = re.compile(r"(?:\. ?){6}")  # As in a table of contents.

Extent = tuple[float, float]


def split_off_tables(
    lines: list[Line], rules: list[Rule], join: Callable[[list[Line]], str]
) -> Iterator[list[Line] | Table]:
    """The lines in order, with a table in place of each run of them that makes one."""
    cells = [_cells_of(line) for line in lines]
    start = done = 0
    while start < len(lines):
        end = _end_of_table(lines, cells, start) if len(cells[start]) > 1 else start
        if not _is_a_table(cells[start:end]):
            start += 1
            continue
        yield lines[done:start]
        yield _table(lines[start:end], cells[start:end], rules, join)
        start = done = end
    yield lines[done:]


def _cells_of(line: Line) -> list[Line]:
    cells = line.split(_MIN_CELL_GAP)
    is_an_item = len(cells) == 2 and MARKER.fullmatch(cells[0].text + " ")
    is_a_number = is_an_item and cells[0].text.isdigit() and len(cells[1].words) < 5
    if len(cells) > 1 and ((is_an_item and not is_a_number) or _LEADER.search(line.text)):
        return [line]
    return cells


def _end_of_table(lines: list[Line], cells: list[list[Line]], start: int) -> int:
    """A table continues while each line leaves the gaps between its columns clear."""
    columns, end = [(cell.left, cell.right) for cell in cells[start]], start + 1
    for at in range(start + 1, len(lines)):
        line, above = lines[at], lines[at - 1]
        spacing = (line.baseline - above.baseline) / line.size
        if spacing > _MAX_ROW_SPACING or line.size > 1.2 * lines[start].size:
            break
        joined = _union(columns + [(cell.left, cell.right) for cell in cells[at]])
        # A header's cell may span columns, but below it the columns stay apart.
        if len(joined) < 2 or (at > start + 1 and len(joined) < len(columns) - 1):
            break
        if len(cells[at]) == 1 and (len(joined) < len(columns) or at - end > 1):
            break
        columns = joined
        is_wrapped = (
            spacing < 1.5 and at == end and (line.left > columns[0][1] or line.text[0].islower())
        )
        if len(cells[at]) > 1 or is_wrapped:
            end = at + 1
    return end


def _is_a_table(lines: list[list[Line]]) -> bool:
    rows = [cells for cells in lines if len(cells) > 1]
    if len(rows) < 2 or all(cell.is_monospaced for cells in rows for cell in cells):
        return False
    gaps = [max((b.left - a.right) / a.size for a, b in itertools.pairwise(row)) for row in rows]
    return len(rows) > 3 or sum(gap > _CLEAR_GAP for gap in gaps) > 1


def _union(extents: list[Extent]) -> list[Extent]:
    joined: list[Extent] = []
    for left, right in sorted(extents):
        if joined and left < joined[-1][1] + 2:
            joined[-1] = joined[-1][0], max(right, joined[-1][1])
        else:
            joined.append((left, right))
    return joined


def _split_at_narrow_gutters(lines: list[list[Line]]) -> list[list[Line]]:
    parts = [[cell.split(_NARROW_GAP) for cell in cells] for cells in lines]
    extents = _union([(p.left, p.right) for line in parts for cell in line for p in cell])
    return [
        [
            Line([word for part in group for word in part.words])
            for cell in line
            for _, group in itertools.groupby(cell, lambda part: _overlapped(part, extents))
        ]
        for line in parts
    ]


def _columns(lines: list[list[Line]]) -> list[Extent]:
    """Starts from the fullest rows, so that a cell that spans two columns does not merge them."""
    columns: list[Extent] = []
    counts = Counter(map(len, lines))
    for cells in sorted(lines, key=lambda cells: (counts[len(cells)] < 2, -len(cells))):
        own = [(c.left, c.right) for c in cells if len(_overlapped(c, columns)) < 2]
        columns = _union(columns + own)
    # A header that is centred may miss its column of short numbers altogether.
    for at in reversed(range(1, len(columns))):
        rows_using = [
            {n for n, cells in enumerate(lines) for c in cells if _overlapped(c, [column])}
            for column in columns[at - 1 : at + 1]
        ]
        if {0} in rows_using and not rows_using[0] & rows_using[1]:
            columns[at - 1 : at + 1] = [(columns[at - 1][0], columns[at][1])]
    return columns


def _overlapped(cell: Line, columns: Sequence[Extent]) -> list[int]:
    return [
        at for at, (left, right) in enumerate(columns) if left <= cell.right and cell.left <= right
    ]


def _table(
    lines: list[Line], cells: list[list[Line]], rules: list[Rule], join: Callable[[list[Line]], str]
) -> Table:
    cells = _split_at_narrow_gutters(cells)
    columns = _columns(cells)
    placed = [[(_overlapped(cell, columns), cell) for cell in row] for row in cells]
    cell_lines: dict[tuple[int, int], tuple[int, list[Line]]] = {}
    filled = [[(spanned[0], cell) for spanned, cell in row] for row in placed]
    starts = _row_start_flags(lines, filled, [right - left for left, right in columns], rules)
    for row, line in zip(itertools.accumulate(starts), placed, strict=True):
        for spanned, cell in line:
            cell_lines.setdefault((row, spanned[0]), (len(spanned), []))[1].append(cell)
    # Two cells that are too close to tell apart are no merged cell, so only a header's repeats.
    return table_of(
        [
            Cell(join(own), row, column, 1, width if row == 1 else 1)
            for (row, column), (width, own) in cell_lines.items()
        ]
    )


def _row_start_flags(
    lines: list[Line], filled: list[list[tuple[int, Line]]], widths: list[float], rules: list[Rule]
) -> list[bool]:
    """For each line, whether it starts a row. If not, it continues the cells above it."""
    pairs = list(itertools.pairwise(lines))
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    long = [
        rule.at
        for rule in rules
        if min(rule.end, right) - max(rule.start, left) > 0.6 * (right - left)
    ]
    is_ruled = [any(above.baseline < at < line.baseline for at in long) for above, line in pairs]
    spacings = [(line.baseline - above.baseline) / line.size for above, line in pairs]
    # Where most rows are ruled off or spaced out, the lines that are not belong to them.
    is_apart = [
        ruled or spacing > max(min(spacings), 1.1) + 0.2
        for ruled, spacing in zip(is_ruled, spacings, strict=True)
    ]
    is_delimited = sum(is_apart) >= max(3, len(pairs) / 4)
    starts, has_first_cell = [True], True
    row: Cells = {}
    for at, (_, line) in enumerate(pairs, 1):
        for column, cell in filled[at - 1]:
            row.setdefault(column, []).append(cell)
        texts = [cell.text for cell in line.split(_MIN_CELL_GAP)]
        is_partial = len(filled[at]) < max(map(len, filled[max(at - 4, 0) : at]))
        runs_on = all(text[0].islower() or text[0] == "(" for text in texts)
        has_figures = any(re.match(r"\W?\d", text) for text in texts)
        is_indented = filled[at][0][0] > 0 and (len(texts) == 1 or not has_figures)
        is_wrapped = (is_partial and (runs_on or is_indented)) or (
            is_delimited and (is_partial or runs_on)
        )
        # Beside cells of one line, a taller cell is often centred, and so begins above them.
        is_centred = spacings[at - 1] < 0.9 or (is_delimited and not has_first_cell)
        is_close = spacings[at - 1] < 1.7 and not is_apart[at - 1]
        # A header's words are often stacked, and so are a formula's.
        needs_amounts = not any(starts[1:]) or spacings[at - 1] < 0.9
        is_new = starts_a_row(dict(filled[at]), row, widths, needs_amounts)
        starts.append(is_new or not (is_close and (is_wrapped or is_centred)))
        row = {} if starts[-1] else row
        has_first_cell = filled[at][0][0] == 0 or (has_first_cell and not starts[-1])
    return starts
