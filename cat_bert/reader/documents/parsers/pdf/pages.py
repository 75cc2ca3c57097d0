"""One page's visible words and ruling lines, rotated so that most of its text is upright."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

import pypdfium2

from cat_bert.reader.documents.parsers.pdf import ocr
from cat_bert.reader.documents.parsers.pdf.annotations import Annotations
from cat_bert.reader.documents.parsers.pdf.geometry import (
    Box,
    Line,
    Word,
    body_font_size,
    fragments_of,
    without_overprints,
)
from cat_bert.reader.documents.parsers.pdf.glyphs import Glyphs
from cat_bert.reader.documents.parsers.pdf.graphics import Graphics, read_graphics
from cat_bert.reader.documents.parsers.pdf.visibility import Visibility
from cat_bert.reader.documents.tessdata import Tessdata

# A font with no ToUnicode map gives unknown or private-use characters in place of letters.
_UNMAPPED = re.compile("[\ue000-\uf8ff\ufffd]")
_MAX_STAMP_LENGTH = 400  # Characters that a scanner, a court or a signing service adds to a scan.
_MAX_CAPTION_LENGTH = 60
# OCR of a script that Tesseract has no data for gives gibberish, with a confidence of about 0.6.
_MIN_CONFIDENCE = 0.72
_MAX_SKEW = 8  # Degrees from a right angle. Text at a steeper slant is a watermark or a label.

Problem = Literal["damaged", "needs_ocr", "no_ocr_text", "ocr_failed", "ocr_unsure"]


@dataclass
class Page:
    number: int
    box: Box = Box(0, 0, 1, 1)
    fragments: list[Line] = field(default_factory=list)
    rules: list[Box] = field(default_factory=list)
    # Text at right angles to most of the page's, or upside down: a page for each direction.
    rotated: list["Page"] = field(default_factory=list)
    # Text outside the body: rotated labels, watermarks, and running headers and footers.
    # Each is under a key that is the same on every page that repeats it.
    furniture: dict[str, str] = field(default_factory=dict)
    is_ocr: bool = False
    problem: Problem | None = None
    quarter_turns: int = 0  # Clockwise, by which its words were rotated to be upright.


def read_page(
    pdf_page: pypdfium2.PdfPage, number: int, form: Any, tessdata: Tessdata | None
) -> Page:
    graphics, text_page = read_graphics(pdf_page), pdf_page.get_textpage()
    annotations, glyphs = Annotations(pdf_page, form, graphics), Glyphs(text_page)
    visibility = Visibility(pdf_page, glyphs, graphics, annotations.struck_out)
    by_direction: dict[int | None, list[Word]] = defaultdict(list)
    for order, run in enumerate(visibility.visible_runs(list(glyphs.runs()))):
        if text := glyphs.text(run):
            style, font = run.style, run.style.font
            left, _, right, _ = run.box.upright(style.quarter_turns)
            place = left, right, style.baseline, style.size, glyphs.follows_a_space(run)
            is_slanted = _MAX_SKEW < style.degrees % 90 < 90 - _MAX_SKEW
            word = Word(text, *place, font.is_bold, font.is_monospaced, order)
            by_direction[None if is_slanted else style.quarter_turns].append(word)
    slanted = without_overprints(by_direction.pop(None, []))

    def page_in_direction(quarter_turns: int) -> Page:
        fragments = fragments_of(without_overprints(by_direction[quarter_turns]))
        rules = [rule.upright(quarter_turns) for rule in graphics.rules]
        box = Box(*pdf_page.get_bbox()).upright(quarter_turns)
        return Page(number, box, fragments, rules, quarter_turns=quarter_turns)

    directions = sorted(by_direction, key=lambda each: -len(by_direction[each])) or [0]
    page, *rotated = (page_in_direction(quarter_turns or 0) for quarter_turns in directions)
    text = "".join(word.text for fragment in page.fragments for word in fragment.words)
    page.is_ocr = visibility.ocr_characters > len(text) / 2
    is_garbled = len(_UNMAPPED.findall(text)) > max(len(text) / 8, 10)
    if is_garbled or (not page.is_ocr and _is_a_scan(page, len(text), graphics)):
        page.fragments = [] if is_garbled else page.fragments
        page.problem = "needs_ocr"
        if tessdata and _read_by_ocr(page, pdf_page, tessdata, 0 if is_garbled else len(text)):
            return page
    for word in annotations.words(page.quarter_turns, body_font_size(page.fragments)):
        word.order = _order_beside(word, page.fragments)
        page.fragments.append(Line([word]))
    watermark = "".join(" " * word.follows_a_space + word.text for word in slanted)
    page.rotated, page.furniture = rotated, {watermark: watermark}
    return page


def _is_a_scan(page: Page, characters: int, graphics: Graphics) -> bool:
    """Whether the page needs OCR: it is mostly an image, or its letters are vector outlines."""
    image_area = sum((box.x1 - box.x0) * (box.y1 - box.y0) for box in graphics.images)
    left, top, right, bottom = page.box
    share = image_area / max((right - left) * (bottom - top), 1)
    if characters <= _MAX_CAPTION_LENGTH and (share > 0.4 or graphics.curves > 200):
        return True
    if share <= 0.7 or characters > _MAX_STAMP_LENGTH:
        return share > 0.02 and not characters
    # A stamp keeps to the margins. Text across the middle has the image for its background.
    middle = (f for f in page.fragments if 0.15 < (f.baseline - top) / (bottom - top) < 0.85)
    return sum(len(fragment.text) for fragment in middle) <= _MAX_CAPTION_LENGTH


def _read_by_ocr(
    page: Page, pdf_page: pypdfium2.PdfPage, tessdata: Tessdata, own_characters: int
) -> bool:
    """Replaces the page's text if OCR reads it well, and sets the page's problem either way."""
    scan = ocr.recognise(pdf_page, *tessdata)
    # The page's own text is exact, so it stays if OCR finds little more.
    if sum(len(word.text) for word in scan.words) < 1.1 * own_characters + 10:
        page.problem = "no_ocr_text"
        return False
    if scan.confidence < _MIN_CONFIDENCE:
        page.problem = "ocr_failed"
        return False
    page.fragments, page.rules, page.is_ocr = fragments_of(scan.words), [], True
    page.box = Box(*pdf_page.get_bbox()).upright(scan.quarter_turns)
    page.quarter_turns = scan.quarter_turns
    page.problem = "ocr_unsure" if scan.is_doubtful else None
    return True


def _order_beside(value: Word, fragments: list[Line]) -> int:
    """The draw order of the nearest label, so that a form field's value is read beside it."""
    level = (f for f in fragments if abs(f.baseline - value.baseline) < 1.5 * value.size)
    nearest = min(level, key=lambda each: abs(each.right - value.left), default=None)
    return nearest.words[-1].order if nearest else 0
