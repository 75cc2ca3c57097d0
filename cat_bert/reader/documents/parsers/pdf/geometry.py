"""Boxes, words and lines. Lengths are in points, or in ems: multiples of the font's size."""

import itertools
import operator
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cat_bert.reader.documents.parsers.typography import subscript, superscript

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# Wider than any space but a stretched one, and narrower than the gap between two columns.
WIDE_GAP = 0.8  # Ems.
_MAX_OVERPRINT_OFFSET = 6.0  # Points.
_SIZE = operator.attrgetter("size")


class Box(NamedTuple):
    """In a PDF's own coordinates y grows upwards. Once `upright`, it grows down the page."""

    x0: float
    y0: float
    x1: float
    y1: float

    def upright(self, quarter_turns: int) -> "Box":
        """In top-down coordinates in which text rotated anticlockwise by this much is upright."""
        x0, y0, x1, y1 = self
        if quarter_turns % 2:
            return Box(y0, x0, y1, x1) if quarter_turns == 1 else Box(-y1, -x1, -y0, -x0)
        return Box(-x1, y0, -x0, y1) if quarter_turns else Box(x0, -y1, x1, -y0)

    def contains(self, x: float, y: float) -> bool:
        return self.x0 <= x <= self.x1 and self.y0 <= y <= self.y1

    @property
    def centre(self) -> tuple[float, float]:
        return (self.x0 + self.x1) / 2, (self.y0 + self.y1) / 2


@dataclass(slots=True)
class Word:
    """A word, or the part of one that has a single style, in upright coordinates."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    follows_a_space: bool = True
    is_bold: bool = False
    is_monospaced: bool = False
    order: int = 0  # Its position in the page's draw order.

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, self.baseline - 0.3 * self.size


class Line:
    """Words on one baseline, left to right: a printed line, or a fragment of one."""

    __slots__ = ("words", "left", "right", "baseline", "size", "order", "_text")

    def __init__(self, words: list[Word]) -> None:
        self.words, self.order = words, words[0].order
        self.left, self.right = words[0].left, words[-1].right
        # A bullet or a drop capital may be large, and a footnote's mark is small and raised.
        main = max(words, key=_SIZE)
        if len(main.text) == 1 and not main.text.isdigit():
            main = max([word for word in words if _is_regular_text(word, main)] or words, key=_SIZE)
        self.baseline, self.size = main.baseline, main.size
        self._text: str | None = None

    @property
    def is_bold(self) -> bool:
        return all(word.is_bold for word in self.words if word.text[0].isalpha()) and any(
            word.is_bold for word in self.words
        )

    @property
    def is_monospaced(self) -> bool:
        return all(word.is_monospaced for word in self.words)

    @property
    def text(self) -> str:
        if self._text is None:
            self._text = self._build_text()
        return self._text

    def split(self, gap: float) -> list["Line"]:
        """Splits the line wherever words are more than `gap` ems apart."""
        groups = [[self.words[0]]]
        for before, word in zip(self.words, self.words[1:], strict=False):
            # In a monospaced font one space is 0.6 ems, so it takes two to make a gap.
            min_gap = gap + 0.3 * (word.is_monospaced and before.is_monospaced)
            if word.left - before.right > min_gap * self.size:
                groups.append([])
            groups[-1].append(word)
        return [Line(group) for group in groups] if len(groups) > 1 else [self]

    def _build_text(self) -> str:
        runs: list[tuple[int, str]] = []  # 1 marks a superscript, and -1 a subscript.
        right = self.left
        for word in self.words:
            rise, gap = (self.baseline - word.baseline) / self.size, (word.left - right) / self.size
            is_small = word.size < 0.88 * self.size
            is_raised = rise > (0.15 if is_small else 0.28) and (is_small or gap < 0.1)
            is_raised &= not (word.text == "A" and gap < -0.15)  # The A of LaTeX's logo.
            height = 1 if is_raised else -1 if is_small and rise < -0.08 else 0
            is_apart = (
                gap > 0.16 or (word.follows_a_space and not height) or gap < -0.5 > -abs(height)
            )
            text = " " * (is_apart and bool(runs)) + word.text
            if runs and runs[-1][0] == height:
                runs[-1] = height, runs[-1][1] + text
            else:
                runs.append((height, text))
            right = word.right
        line = ""
        for height, text in runs:
            line += superscript(text, line) if height > 0 else subscript(text) if height else text
        return _in_reading_order(line) if RIGHT_TO_LEFT.search(line) else line


def _is_regular_text(word: Word, large: Word) -> bool:
    """Whether `word` is ordinary text, and not a superscript or a subscript of `large`."""
    return len(word.text) > 1 and (word.follows_a_space or word.size < 0.55 * large.size)


def _in_reading_order(line: str) -> str:
    """Orders Hebrew and Arabic words from the right, and runs of other words from the left."""
    runs: list[list[str]] = []
    was_latin = False
    for word in line.split():
        is_latin = not RIGHT_TO_LEFT.search(word)
        runs.append([word]) if not (runs and is_latin and was_latin) else runs[-1].append(word)
        was_latin = is_latin
    if len(RIGHT_TO_LEFT.findall(line)) < len(re.findall("[A-Za-z]", line)):
        return line
    return " ".join(word for run in reversed(runs) for word in run)


def without_overprints(words: Iterable[Word]) -> Iterator[Word]:
    """Keeps one copy of a word that is drawn again nearby, for a shadow or for fake bold."""
    kept: dict[tuple[str, float, float], list[Word]] = defaultdict(list)  # A spatial hash.
    step = 2 * _MAX_OVERPRINT_OFFSET
    for word in words:
        x, y = word.left / step, word.baseline / step
        near = itertools.product([word.text], (x // 1, x // 1 + 1), (y // 1, y // 1 + 1))
        if not any(_is_a_copy(word, other) for key in near if key in kept for other in kept[key]):
            kept[word.text, round(x), round(y)].append(word)
            yield word


def _is_a_copy(word: Word, other: Word) -> bool:
    across, down = abs(word.left - other.left), abs(word.baseline - other.baseline)
    # Narrow letters that are drawn one at a time, as in "ll", are as close as a shadow is.
    is_beside = not down and len(word.text) == 1 and across > 0.75 * (word.right - word.left)
    is_beside |= bool(unicodedata.combining(word.text[0]))  # So are Arabic's vowel marks.
    is_alike = abs(word.size - other.size) < 0.1 * word.size
    return is_alike and max(across, down) < 0.35 * word.size and not is_beside


def fragments_of(words: Iterable[Word]) -> list[Line]:
    """Groups words that are drawn one after another, with no wide gap between them."""
    groups: list[list[Word]] = []
    for word in words:
        if groups:
            before = groups[-1][-1]
            size = max(word.size, before.size)
            is_level = abs(word.baseline - before.baseline) < 0.6 * size
            if is_level and -0.6 * size < word.left - before.right < WIDE_GAP * size:
                groups[-1].append(word)
                continue
        groups.append([word])
    return [Line(group) for group in groups]


def lines_of(fragments: Sequence[Line]) -> list[Line]:
    """Joins fragments that share a baseline into lines, from the top down."""
    groups: list[list[Line]] = []
    for fragment in sorted(fragments, key=lambda each: each.baseline):
        if groups and _are_one_line(groups[-1], fragment):
            groups[-1].append(fragment)
        else:
            groups.append([fragment])
    return [
        Line(sorted((word for each in group for word in each.words), key=lambda word: word.left))
        if len(group) > 1
        else group[0]
        for group in groups
    ]


def _are_one_line(group: list[Line], fragment: Line) -> bool:
    main = max(group[:8], key=lambda each: each.size)
    small, large = sorted((main.size, fragment.size))
    return fragment.baseline - main.baseline < min(0.52 * large, 0.85 * small)


def body_font_size(lines: Iterable[Line]) -> float:
    """The font size that covers the most text, by width."""
    widths: dict[float, float] = {}
    for line in lines:
        size = round(line.size, 1)
        widths[size] = widths.get(size, 0) + line.right - line.left
    return max(widths, key=widths.__getitem__, default=10.0)
