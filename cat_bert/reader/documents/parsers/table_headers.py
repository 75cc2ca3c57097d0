"""Finds a table's header, and joins a header of several rows into one name for each column."""

import itertools
import re
from collections.abc import Sequence

Row = Sequence[str]

_MAX_TITLE_ROWS = 10
_MAX_HEADER_ROWS = 3
_AMOUNT = re.compile(r"\W{0,3}(?!(?:19|20)\d\d\W*$)\d[\d.,:/ ]*(?:\W|\b[a-z]{1,8})*")


def is_label_row(row: Row) -> bool:
    """Whether only its first cell has text, as in a title or the name of a section."""
    return len(row) > 1 and bool(row[0]) and not any(row[1:])


def find_header(grid: Sequence[Row], marked_rows: int) -> range:
    """Its rows, under any titles. The file marks the first `marked_rows` as header or title."""
    for top, row in enumerate(grid[: min(_MAX_TITLE_ROWS + 1, max(len(grid) - 1, marked_rows))]):
        if is_label_row(row):
            continue
        end = top + 1
        while end < len(grid) and not is_label_row(grid[end]):
            is_short = end - top < _MAX_HEADER_ROWS
            if not (end < marked_rows or (is_short and _continues_header(grid, top, end))):
                break
            end += 1
        if top < marked_rows:
            return range(top, end)
        if end > top + 1:  # They were notes, if the next row names every column over amounts.
            names = {cell for cell in grid[end] if cell and not is_amount(cell)}
            are_notes = len(names) == len(row) and any(_amount_columns(grid, end + 1))
            return range(end, end + 1) if are_notes else range(top, end)
        is_a_form = row[0].endswith(":") and not row[-1].endswith(":")
        if all(row[1:]) and not is_a_form and not any(map(is_amount, row)):
            # Under more than a plain title, or as one of two columns, it may well be data.
            is_sure = not (marked_rows and len(row) == 2) and sum(map(_filled, grid[:top])) == top
            return range(top, end) if is_sure or any(_amount_columns(grid, end)) else range(0)
        if _filled(row) > max(len(row) // 2, min(2, len(row) - 1)):
            break  # Too full for a line such as "Account | 1234" above the header.
    return range(0)


def column_names(header: Sequence[Row]) -> list[str]:
    """From the top down: "2030" over "Children" gives "2030 Children"."""
    rows = [_filled_right(row, header[at + 1 :]) for at, row in enumerate(header)]
    return [" ".join(filter(None, dict.fromkeys(names))) for names in zip(*rows, strict=True)]


def _continues_header(grid: Sequence[Row], top: int, at: int) -> bool:
    """Whether row `at` names columns that the rows above it only group, or gives their units."""
    upper, lower, amounts = column_names(grid[top:at]), grid[at], _amount_columns(grid, at + 1)
    grouped = [c for c in range(1, len(upper)) if upper[c] in ("", upper[c - 1]) and lower[c]]
    is_text = not any(map(is_amount, lower))
    shares_corner = lower[0] in ("", upper[0], grid[at - 1][0])
    if at + 1 == len(grid) or any(map(is_amount, upper)) and not is_text:
        return False
    if not grouped:
        return shares_corner and is_text and all(itertools.compress(amounts[1:], lower[1:]))
    if shares_corner:
        return is_text or bool(grid[at + 1][0])
    repeats = len(set(lower)) < len(lower)  # Adults, Children, Adults, Children.
    is_title = (_filled(upper) == 1 or upper[0] and not upper[1]) and all(lower) and not repeats
    is_unlike_data = repeats and not set(lower) & set(itertools.chain(*grid[at + 1 : at + 9]))
    return is_text and not is_title and (is_unlike_data or any(amounts[c] for c in grouped))


def _filled_right(row: Row, below: Sequence[Row]) -> list[str]:
    """Where cells are not merged, as in a CSV file, a group is named over its first column only."""
    filled, starts = list(row), [at for at, text in enumerate(row) if text]
    if len({row[at] for at in starts}) < len(starts):  # Merged cells have been repeated already.
        return filled
    # The last group is as wide as the one before it, or it would take in a column of totals.
    width = starts[-1] - starts[-2] if len(starts) > 1 else 1
    last_end = min(starts[-1] + width, len(row)) if width > 1 else len(row)
    for start, end in itertools.pairwise([*starts, last_end]):
        for at in range(start + 1, end):
            if any(lower[start] for lower in below) and any(lower[at] for lower in below):
                filled[at] = row[start]
    return filled


def _amount_columns(grid: Sequence[Row], first: int) -> list[bool]:
    """For each column, whether most of its cells in the few rows from `first` are amounts."""
    columns = ([row[at] for row in grid[first : first + 5]] for at in range(len(grid[0])))
    return [2 * sum(map(is_amount, cells)) > _filled(cells) for cells in columns]


def _filled(cells: Row) -> int:
    return sum(map(bool, cells))


def is_amount(cell: str) -> bool:
    return bool(_AMOUNT.fullmatch(cell[:40]))
