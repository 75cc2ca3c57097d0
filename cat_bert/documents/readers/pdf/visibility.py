"""Leaves out text that a reader cannot see, or sees struck out.

Text may be white on white, under a black box, in a layer that is off, or not drawn at all. Where
there is cause for doubt, the page is rendered, and the text has to show against its background.
"""

import bisect
import itertools
from collections.abc import Iterator
from functools import cached_property

import pypdfium2

from cat_bert.documents.readers.pdf.geometry import Box
from cat_bert.documents.readers.pdf.glyphs import Glyphs, Run
from cat_bert.documents.readers.pdf.graphics import Graphics

_LEAST_CONTRAST = 10  # Of 255.
_LONGEST_SIDE = 3_000  # Pixels.
_PIXELS_A_POINT = 1.5
_MOST_COVERS = 300  # More are a drawing's shading, and only the largest can hide a word.
# Ems above the baseline. A line lower down underlines, and a higher one is a cell's border.
_STRUCK_FROM, _STRUCK_TO = 0.15, 0.48


class Visibility:
    def __init__(
        self, page: pypdfium2.PdfPage, glyphs: Glyphs, graphics: Graphics, cancelled: list[Box]
    ) -> None:
        """`cancelled` has the places that annotations strike out."""
        self._page, self._glyphs, self._graphics = page, glyphs, graphics
        self._cancelled = cancelled
        self._area = Box(*page.get_bbox())
        by_height = sorted(graphics.covers, key=lambda cover: cover[0].y0 - cover[0].y1)
        self._covers = by_height[:_MOST_COVERS]
        level = (rule for rule in graphics.rules if rule.x1 - rule.x0 > rule.y1 - rule.y0)
        self._rules = sorted((rule.centre[1], rule) for rule in level)
        self.ocr_characters = 0  # Of an OCR program's text over a scan.

    def seen(self, runs: list[Run]) -> Iterator[Run]:
        """A run is cut where a line or a box over it ends, as in a struck-out 30 before 14."""
        for run in runs:
            if run.style.size < 1 or not self._area.holds(*run.box.centre):
                continue
            if not run.style.is_drawn:
                if any(picture.holds(*run.box.centre) for picture in self._graphics.pictures):
                    self.ocr_characters += run.end - run.start
                    yield run
                continue
            strikes = self._strikes(run, runs) if self._rules else []
            strikes += [box for box in self._cancelled if box.y0 < run.box.centre[1] < box.y1]
            covers = self._covers_of(run) if self._covers else []
            is_in_doubt = covers or run.style.is_pale or run.text_object in self._graphics.in_layers
            for piece in self._cut(run, strikes + covers) if strikes or covers else [run]:
                x = piece.box.centre[0]
                is_struck = any(strike.x0 < x < strike.x1 for strike in strikes)
                if not is_struck and (not is_in_doubt or self._shows(piece)):
                    yield piece

    def _strikes(self, run: Run, runs: list[Run]) -> list[Box]:
        baseline, size = -run.style.baseline, run.style.size
        low = bisect.bisect_left(self._rules, (baseline + _STRUCK_FROM * size,))
        high = bisect.bisect_left(self._rules, (baseline + _STRUCK_TO * size,))
        if low == high or run.style.degrees:
            return []
        crossing = [r for _, r in self._rules[low:high] if r.x0 < run.box.x1 and run.box.x0 < r.x1]
        return [rule for rule in crossing if _fits_the_text(rule, run, runs)]

    def _covers_of(self, run: Run) -> list[Box]:
        """Those drawn after it, and dark ones under it."""
        (x0, y0, x1, y1), turn = run.box, self._graphics.text_turns.get(run.text_object, 0)
        y = (y0 + y1) / 2
        return [
            box
            for box, its_turn, is_dark in self._covers
            if (its_turn > turn or is_dark) and box.y0 < y < box.y1 and box.x0 < x1 and x0 < box.x1
        ]

    def _cut(self, run: Run, boxes: list[Box]) -> Iterator[Run]:
        edges = sorted(x for box in boxes for x in (box.x0, box.x1) if run.box.x0 < x < run.box.x1)
        if not edges:
            yield run
            return

        def side(at: int) -> int:
            return bisect.bisect(edges, self._glyphs.box(at, at + 1).centre[0])

        for _, group in itertools.groupby(range(run.start, run.end), side):
            indices = list(group)
            start, end = indices[0], indices[-1] + 1
            yield run._replace(start=start, end=end, box=self._glyphs.box(start, end))

    def _shows(self, run: Run) -> bool:
        x0, y0, x1, y1 = run.box
        if not run.style.degrees and any(map(str.isalnum, self._glyphs.text(run))):
            # Only the middle, since a box that hides a word may fit it closely.
            margin = min(0.15 * run.style.size, (x1 - x0) / 5)
            y0, y1 = (share * run.style.size - run.style.baseline for share in (0.1, 0.55))
            x0, x1 = x0 + margin, x1 - margin
        bitmap, pixels, places = self._rendering
        corners = places.to_bitmap(x0, y0), places.to_bitmap(x1, y1)
        (left, right), (top, bottom) = map(sorted, zip(*corners, strict=True))
        darkest, lightest = 255, 0
        for y in range(max(top, 0), min(bottom + 1, bitmap.height)):
            start = y * bitmap.stride
            if row := pixels[start + max(left, 0) : start + min(right + 1, bitmap.width)]:
                darkest, lightest = min(darkest, min(row)), max(lightest, max(row))
            if lightest - darkest >= _LEAST_CONTRAST:
                return True
        return False

    @cached_property
    def _rendering(self) -> tuple[pypdfium2.PdfBitmap, bytes, pypdfium2.PdfPosConv]:
        scale = min(_PIXELS_A_POINT, _LONGEST_SIDE / max(self._page.get_size()))
        bitmap = self._page.render(scale, grayscale=True, may_draw_forms=False)
        return bitmap, bytes(bitmap.buffer), bitmap.get_posconv(self._page)


def _fits_the_text(rule: Box, run: Run, runs: list[Run]) -> bool:
    """A line that strikes text out runs no further than the text, unlike a chart's grid."""
    baseline, size = run.style.baseline, run.style.size
    level = [other.box for other in runs if abs(other.style.baseline - baseline) < 0.5 * size]
    covered = sum(max(min(box.x1, rule.x1) - max(box.x0, rule.x0), 0) for box in level)
    return covered > 0.65 * (rule.x1 - rule.x0) > 0.2 * size
