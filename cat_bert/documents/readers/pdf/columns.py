"""Puts a page's text in reading order, by cutting it at the gutters between columns of prose.

A table has gutters too. Columns are told from it by their lines running on into one another, and
by the order in which the page draws them.
"""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cat_bert.documents.readers.pdf.geometry import WIDE_GAP, Line, lines_of, usual_size

_SHORTEST_LINE = 9  # Ems, of a full line of prose.
_MOST_GUTTERS = 12  # That are tried in one region.


class _Cut(NamedTuple):
    left: list[Line]
    right: list[Line]


def regions_of(fragments: list[Line]) -> Iterator[list[Line]]:
    """Each is read from the top down, across its whole width."""
    waiting = [fragments]
    while waiting:
        region = waiting.pop()
        cuts = [cut for cut in _possible_cuts(region) if _are_columns(cut)]
        if not cuts:
            yield from [region] if region else []
            continue
        left, right = _without_strays(max(cuts, key=lambda cut: min(map(len, cut))))
        taken = {id(fragment) for fragment in left + right}
        top = min(fragment.baseline for fragment in left)
        rest = [fragment for fragment in region if id(fragment) not in taken]
        above = [fragment for fragment in rest if fragment.baseline < top]
        waiting += [[f for f in rest if f.baseline >= top], right, left, above]


def _possible_cuts(region: list[Line]) -> Iterator[_Cut]:
    """At each margin that several lines start from, as far up and down as nothing crosses it."""
    size = usual_size(region)
    downwards = sorted(region, key=lambda fragment: fragment.baseline)
    for margin in _margins(region, size):
        crossing = [
            f.baseline
            for f in downwards
            if f.left < margin - 1 and f.right > margin - WIDE_GAP * size
        ]
        stretches: dict[int, _Cut] = {}
        for fragment in downwards:
            at = bisect.bisect(crossing, fragment.baseline - 0.5 * size)
            if at == len(crossing) or crossing[at] > fragment.baseline + 0.5 * size:
                stretches.setdefault(at, _Cut([], []))[fragment.left >= margin - 1].append(fragment)
        yield from (cut for cut in stretches.values() if len(cut.left) > 1 < len(cut.right))


def _margins(region: list[Line], size: float) -> list[float]:
    lefts = sorted(fragment.left for fragment in region)
    groups: list[list[float]] = []
    for left in lefts:
        if left > lefts[0] + 0.7 * _SHORTEST_LINE * size:
            groups.append([left]) if not groups or left > groups[-1][0] + 2 else groups[-1].append(
                left
            )
    return [group[0] for group in sorted(groups, key=len)[-_MOST_GUTTERS:] if len(group) > 1]


def _are_columns(cut: _Cut) -> bool:
    left, right = lines_of(cut.left), lines_of(cut.right)
    if left[0].baseline > right[-1].baseline or right[0].baseline > left[-1].baseline:
        return False
    sides = sorted([(f.order, side) for side, fragments in enumerate(cut) for f in fragments])
    switches = sum(before[1] != after[1] for before, after in itertools.pairwise(sides))
    shorter = min(len(left), len(right))
    flows = [
        _flow([line.split(1.5)[at] for line in lines]) for lines, at in ((left, -1), (right, 0))
    ]
    if switches <= min(1 + shorter // 6, 4):  # One side is drawn, then the other.
        is_a_table = _share_of_level_lines(left, right) > 0.8 or shorter < 3
        return not is_a_table or min(flows) >= 0.25 or (max(flows) >= 0.4 and shorter > 12)
    # Drawn a line at a time across both, or else a cell at a time.
    return switches >= 1.5 * shorter and min(flows) >= 0.3


def _flow(lines: Sequence[Line]) -> float:
    """The share of lines that are long and whose sentence goes on in the next."""
    width = max(line.right - line.left for line in lines)
    running_on = sum(
        line.right - line.left > max(_SHORTEST_LINE * line.size, 0.65 * width)
        and after.baseline - line.baseline < 1.8 * line.size
        and after.text[0].islower()
        and line.text.count(" ") > 1
        and not line.is_monospaced
        for line, after in itertools.pairwise(lines)
    )
    return running_on / max(len(lines) - 1, 1)


def _share_of_level_lines(left: Sequence[Line], right: Sequence[Line]) -> float:
    """Of the side with fewer lines, those that have a line beside them, as a table's cells do."""
    fewer, more = sorted((left, right), key=len)
    baselines = [line.baseline for line in more]
    return sum(
        bisect.bisect(baselines, line.baseline - 0.2 * line.size)
        < bisect.bisect(baselines, line.baseline + 0.2 * line.size)
        for line in fewer
    ) / len(fewer)


def _without_strays(cut: _Cut) -> _Cut:
    """A short line above or below both columns fits in one of them, but is not part of it."""
    left, right = cut
    drawn_last, bottom = max(f.order for f in right), max(f.baseline for f in right)
    drawn_first, top = min(f.order for f in left), min(f.baseline for f in left)
    kept = _Cut(
        [f for f in left if not (f.order > drawn_last and f.baseline > bottom + 2 * f.size)],
        [f for f in right if not (f.order < drawn_first and f.baseline < top - 2 * f.size)],
    )
    return kept if all(kept) else cut
