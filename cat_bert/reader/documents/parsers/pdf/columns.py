"""Puts a page's text in reading order, by splitting it at the gutters between columns of prose.

A table has gutters too. Columns differ from it in that sentences run on from line to line, and in
the order in which the page draws them.
"""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cat_bert.reader.documents.parsers.pdf.geometry import WIDE_GAP, Line, body_font_size, lines_of

_MIN_LINE_LENGTH = 9  # Ems, of a full line of prose.
_MAX_GUTTERS = 12  # Candidates that are tried in one region.


class _Split(NamedTuple):
    """The fragments on each side of a gutter, from the top down."""

    left: list[Line]
    right: list[Line]


def regions_of(fragments: list[Line]) -> Iterator[list[Line]]:
    """The regions in reading order, by a recursive XY-cut. Each is read from the top down."""
    stack = [fragments]
    while stack:
        region = stack.pop()
        splits = [split for split in _candidate_splits(region) if _are_columns(split)]
        if not splits:
            yield from [region] if region else []
            continue
        left, right = max(splits, key=lambda split: min(map(len, split)))
        taken = {id(fragment) for fragment in left + right}
        top = left[0].baseline
        rest = [fragment for fragment in region if id(fragment) not in taken]
        above = [fragment for fragment in rest if fragment.baseline < top]
        stack += [[f for f in rest if f.baseline >= top], right, left, above]


def _candidate_splits(region: list[Line]) -> Iterator[_Split]:
    """A split at each left edge that several lines share, for as far as no text crosses it."""
    size = body_font_size(region)
    downwards = sorted(region, key=lambda fragment: fragment.baseline)
    for margin in _left_edges(region, size):
        crossing = [
            f.baseline
            for f in downwards
            if f.left < margin - 1 and f.right > margin - WIDE_GAP * size
        ]
        bands: dict[int, _Split] = {}
        for fragment in downwards:
            at = bisect.bisect(crossing, fragment.baseline - 0.5 * size)
            if at == len(crossing) or crossing[at] > fragment.baseline + 0.5 * size:
                bands.setdefault(at, _Split([], []))[fragment.left >= margin - 1].append(fragment)
        yield from (_without_stray_lines(c) for c in bands.values() if min(map(len, c)) > 1)


def _left_edges(region: list[Line], size: float) -> list[float]:
    lefts = sorted(fragment.left for fragment in region)
    groups: list[list[float]] = []
    for left in lefts:
        if left > lefts[0] + 0.7 * _MIN_LINE_LENGTH * size:
            groups.append([left]) if not groups or left > groups[-1][0] + 2 else groups[-1].append(
                left
            )
    return [group[0] for group in sorted(groups, key=len)[-_MAX_GUTTERS:] if len(group) > 1]


def _are_columns(split: _Split) -> bool:
    """Whether the sides are columns of prose, judged only where they overlap vertically."""
    tolerance = 1.5 * split.left[0].size
    top = max(side[0].baseline for side in split) - tolerance
    bottom = min(side[-1].baseline for side in split) + tolerance
    beside = [[f for f in side if top < f.baseline < bottom] for side in split]
    left, right = map(lines_of, beside)
    if (shorter := min(len(left), len(right))) < 2:
        return False
    draw_order = sorted((f.order, side) for side, fragments in enumerate(beside) for f in fragments)
    switches = sum(before[1] != after[1] for before, after in itertools.pairwise(draw_order))
    run_ons = [
        _run_on_share([line.split(1.5)[-1] for line in left]),
        _run_on_share([line.split(1.5)[0] for line in right]),
    ]
    if switches <= min(1 + shorter // 6, 4):  # One side is drawn, and then the other.
        if shorter > 12:  # A table this long would have every line aligned, and few of them full.
            is_filled = min(map(_share_of_full_lines, (left, right))) > 0.6
            return is_filled or max(run_ons) >= 0.3 or _share_of_aligned_lines(left, right) < 0.97
        return min(run_ons) >= 0.25 or (shorter > 3 and _share_of_aligned_lines(left, right) <= 0.8)
    # Drawn a line at a time across both, or else a cell at a time.
    return switches >= 1.5 * shorter and min(run_ons) >= 0.3


def _run_on_share(lines: Sequence[Line]) -> float:
    """The share of lines that are long and whose sentence goes on in the next."""
    width = max(line.right - line.left for line in lines)
    running_on = sum(
        line.right - line.left > max(_MIN_LINE_LENGTH * line.size, 0.65 * width)
        and after.baseline - line.baseline < 1.8 * line.size
        and after.text[0].islower()
        and line.text.count(" ") > 1
        and not line.is_monospaced
        for line, after in itertools.pairwise(lines)
    )
    return running_on / max(len(lines) - 1, 1)


def _share_of_full_lines(lines: Sequence[Line]) -> float:
    min_gap = 0.9 * max(line.right - line.left for line in lines)
    full = (line.right - line.left > max(min_gap, _MIN_LINE_LENGTH * line.size) for line in lines)
    return sum(full) / len(lines)


def _share_of_aligned_lines(left: Sequence[Line], right: Sequence[Line]) -> float:
    """Of the side with fewer lines, those that have a line beside them, as a table's cells do."""
    fewer, more = sorted((left, right), key=len)
    baselines = [line.baseline for line in more]
    return sum(
        bisect.bisect(baselines, line.baseline - 0.2 * line.size)
        < bisect.bisect(baselines, line.baseline + 0.2 * line.size)
        for line in fewer
    ) / len(fewer)


def _without_stray_lines(split: _Split) -> _Split:
    """Short lines above or below both columns fit in one of them, but a gap sets them apart."""
    left, right = split
    drawn_last, drawn_first = max(f.order for f in right), min(f.order for f in left)
    for at, (above, fragment) in enumerate(itertools.pairwise(left), 1):
        is_below = fragment.baseline > right[-1].baseline + fragment.size
        if is_below and fragment.order > drawn_last and _is_a_gap(above, fragment):
            left = left[:at]
            break
    for at, (fragment, below) in reversed(list(enumerate(itertools.pairwise(right), 1))):
        is_above = fragment.baseline < left[0].baseline - fragment.size
        if is_above and fragment.order < drawn_first and _is_a_gap(fragment, below):
            right = right[at:]
            break
    for at, (fragment, below) in reversed(list(enumerate(itertools.pairwise(left), 1))):
        if fragment.baseline < right[0].baseline - fragment.size and _is_a_gap(fragment, below):
            is_drawn_before = max(f.order for f in left[:at]) < min(f.order for f in left[at:])
            left = left[at:] if is_drawn_before else left
            break
    return _Split(left, right)


def _is_a_gap(above: Line, below: Line) -> bool:
    return below.baseline - above.baseline > 1.7 * min(above.size, below.size)
