"""Leaves out text that a reader cannot see, or sees struck out.

Text may be white on white, under a black box, in a layer that is off, or not drawn at all. Where
it may be hidden, the page is rendered, and the text has to contrast with its background.
"""

import bisect
import itertools
from collections.abc import Iterator
from functools import cached_property

import pypdfium2

from cat_bert.reader.documents.parsers.pdf.geometry import WIDE_GAP, Box
from cat_bert.reader.documents.parsers.pdf.glyphs import Glyphs, Run
from cat_bert.reader.documents.parsers.pdf.graphics import Graphics

_MIN_CONTRAST = 10  # Of 255.
_MAX_SIDE_LENGTH = 3_000  # Pixels.
_PIXELS_PER_POINT = 1.5
_MAX_OCCLUDERS = 300  # More are a drawing's shading, and only the largest can hide a word.
# Ems above the baseline. A line lower down underlines, and a higher one is a cell's border.
_MIN_STRIKE_HEIGHT, _MAX_STRIKE_HEIGHT = 0.15, 0.48


class Visibility:
    def __init__(
        self, page: pypdfium2.PdfPage, glyphs: Glyphs, graphics: Graphics, struck_out: list[Box]
    ) -> None:
        """`struck_out` has the areas that annotations strike out."""
        self._page, self._glyphs, self._graphics = page, glyphs, graphics
        self._struck_out = struck_out
        self._area = Box(*page.get_bbox())
        by_height = sorted(graphics.occluders, key=lambda occluder: occluder[0].y0 - occluder[0].y1)
        self._occluders = by_height[:_MAX_OCCLUDERS]
        level = (rule for rule in graphics.rules if rule.x1 - rule.x0 > rule.y1 - rule.y0)
        self._rules = sorted(level, key=lambda rule: rule.centre[1])
        self._heights = [rule.centre[1] for rule in self._rules]
        self.ocr_characters = 0  # In an invisible OCR text layer.

    def visible_runs(self, runs: list[Run]) -> list[Run]:
        """Each is widened over hidden text before it, so that no gap looks like a table's."""
        kept = []
        hidden: Run | None = None
        for whole in runs:
            for run, is_visible in self._split_by_visibility(whole, runs):
                if hidden and hidden.style.baseline == run.style.baseline:
                    size, box = run.style.size, run.box
                    if abs(box.x0 - hidden.box.x1) < WIDE_GAP * size:
                        run = run._replace(
                            box=box._replace(x0=hidden.box.x0 + 0.2 * size * is_visible)
                        )
                hidden = None if is_visible or run.style.degrees else run
                if is_visible:
                    kept.append(run)
        return kept

    def _split_by_visibility(self, run: Run, runs: list[Run]) -> list[tuple[Run, bool]]:
        """Splits the run where a line or a box over it ends, as in a struck-out 30 before 14."""
        style, (x, y) = run.style, run.box.centre
        if style.size < 1 or not self._area.contains(x, y):
            return []
        if not style.is_drawn:
            is_ocr = any(image.contains(x, y) for image in self._graphics.images)
            self.ocr_characters += is_ocr * (run.end - run.start)
            return [(run, is_ocr)]
        strikes = self._strikes(run, runs) if self._rules else []
        if self._struck_out:
            strikes += [box for box in self._struck_out if box.y0 < y < box.y1]
        occluders = self._occluders_of(run) if self._occluders else []
        may_be_hidden = (
            occluders or style.is_faint or run.text_object in self._graphics.maybe_hidden
        )
        if not (strikes or may_be_hidden):
            return [(run, True)]

        def is_visible(part: Run) -> bool:
            is_struck = any(strike.x0 < part.box.centre[0] < strike.x1 for strike in strikes)
            return not is_struck and (not may_be_hidden or self._has_contrast(part))

        return [(part, is_visible(part)) for part in self._split_at_edges(run, strikes + occluders)]

    def _strikes(self, run: Run, runs: list[Run]) -> list[Box]:
        baseline, size = -run.style.baseline, run.style.size
        low = bisect.bisect(self._heights, baseline + _MIN_STRIKE_HEIGHT * size)
        high = bisect.bisect(self._heights, baseline + _MAX_STRIKE_HEIGHT * size)
        if low == high or run.style.degrees:
            return []
        crossing = [r for r in self._rules[low:high] if r.x0 < run.box.x1 and run.box.x0 < r.x1]
        return [rule for rule in crossing if _is_a_strikethrough(rule, run, runs)]

    def _occluders_of(self, run: Run) -> list[Box]:
        """The occluders that are drawn over the run, and dark ones under it."""
        (x0, y0, x1, y1), z_order = run.box, self._graphics.text_z_orders.get(run.text_object, 0)
        y = (y0 + y1) / 2
        return [
            box
            for box, z, is_dark in self._occluders
            if (z > z_order or is_dark) and box.y0 < y < box.y1 and box.x0 < x1 and x0 < box.x1
        ]

    def _split_at_edges(self, run: Run, boxes: list[Box]) -> Iterator[Run]:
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

    def _has_contrast(self, run: Run) -> bool:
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
            if lightest - darkest >= _MIN_CONTRAST:
                return True
        return False

    @cached_property
    def _rendering(self) -> tuple[pypdfium2.PdfBitmap, bytes, pypdfium2.PdfPosConv]:
        scale = min(_PIXELS_PER_POINT, _MAX_SIDE_LENGTH / max(self._page.get_size()))
        bitmap = self._page.render(scale, grayscale=True, may_draw_forms=False)
        return bitmap, bytes(bitmap.buffer), bitmap.get_posconv(self._page)


def _is_a_strikethrough(rule: Box, run: Run, runs: list[Run]) -> bool:
    """A line that strikes text out runs no further than the text, unlike a chart's grid."""
    baseline, size = run.style.baseline, run.style.size
    level = [other.box for other in runs if abs(other.style.baseline - baseline) < 0.5 * size]
    covered = sum(max(min(box.x1, rule.x1) - max(box.x0, rule.x0), 0) for box in level)
    return covered > 0.65 * (rule.x1 - rule.x0) > 0.2 * size
