"""OCR of a rendered page, with the Tesseract that is built into liteparse.

liteparse is used for that alone: its own layout puts two-column paragraphs out of order, and makes
tables of prose.
"""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pypdfium2

from cat_bert.reader.documents.parsers.pdf.geometry import Box, Word

_DPI = 250
_MAX_SIDE_LENGTH = 5_000  # Pixels.
_GOOD_CONFIDENCE = 0.85  # Clean print in an installed language gets about 0.95.
# Tesseract is often sure of the Latin look-alikes of Cyrillic and Greek letters, as in "3apaHee".
_MIXED_CASE = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[a-z]\d[a-z]")


class OcrResult(NamedTuple):
    words: list[Word]
    quarter_turns: int  # Clockwise, by which the page was rotated to be upright.
    confidence: float  # From 0 to 1.
    is_doubtful: bool  # As a whole, or in a passage.
    is_sideways: bool


def recognise(page: pypdfium2.PdfPage, folder: Path, languages: str) -> OcrResult:
    """Reads the page as a viewer shows it and, if confidence is low, in other orientations."""
    best = _run_ocr(page, 0, folder, languages)
    for rotation in (90, 270) if best.is_sideways else (180,):
        if best.words and (best.is_sideways or best.confidence < _GOOD_CONFIDENCE):
            result = _run_ocr(page, rotation, folder, languages)
            best = max(best, result, key=lambda each: (not each.is_sideways, each.confidence))
    return best


def _run_ocr(page: pypdfium2.PdfPage, rotation: int, folder: Path, languages: str) -> OcrResult:
    """`rotation` is in degrees clockwise, on top of the page's own."""
    import liteparse

    scale = min(_DPI / 72, _MAX_SIDE_LENGTH / max(page.get_size()))
    parser = liteparse.LiteParse(
        ocr_enabled=True,
        tessdata_path=str(folder),
        ocr_language=languages,
        dpi=scale * 72,
        num_workers=1,
        quiet=True,
    )
    [read] = parser.parse(_image_only_pdf(page, scale, rotation)).pages
    items = [item for item in read.text_items if item.text.strip()]
    quarter_turns = (page.get_rotation() + rotation) // 90 % 4
    x, y, _, _ = Box(*page.get_bbox()).upright(quarter_turns)
    words = [
        Word(it.text, x + it.x, x + it.x + it.width, y + it.y + it.height, it.height, order=at)
        for at, it in enumerate(items)
    ]
    is_tall = [item.height > item.width for item in items if len(item.text) > 2]
    # A passage in another script is lost in the mean of a long page.
    passages = [items[at : at + 10] for at in range(len(items) - 9)]
    confidence = _confidence(items)
    is_doubtful = confidence < 0.8 or any(_confidence(each) < 0.65 for each in passages)
    is_sideways = sum(is_tall) > len(is_tall) / 2
    return OcrResult(_snap_to_lines(words), quarter_turns, confidence, is_doubtful, is_sideways)


def _confidence(items: Sequence[Any]) -> float:
    """Tesseract's mean confidence by character, a little lower where there are few to judge by.

    liteparse joins neighbouring words into one item, which has the first word's confidence.
    """
    scored = [(len(item.text.split()[0]), item.confidence or 0) for item in items]
    mean = sum(length * score for length, score in scored) / (sum(n for n, _ in scored) + 1)
    words = [word for item in items for word in item.text.split() if len(word) > 3]
    return mean * (1 - 0.5 * sum(bool(_MIXED_CASE.search(w)) for w in words) / (len(words) + 1))


def _image_only_pdf(page: pypdfium2.PdfPage, scale: float, rotation: int) -> bytes:
    """A PDF with no text of its own, since liteparse skips OCR where it finds some."""
    pdf, saved = pypdfium2.PdfDocument.new(), io.BytesIO()
    size = page.get_size()[:: -1 if rotation % 180 else 1]
    image, copy = pypdfium2.PdfImage.new(pdf), pdf.new_page(*size)
    image.set_bitmap(page.render(scale, rotation, grayscale=True))
    image.set_matrix(pypdfium2.PdfMatrix().scale(*size))
    copy.insert_obj(image)
    copy.gen_content()
    pdf.save(saved)
    return saved.getvalue()


def _snap_to_lines(words: list[Word]) -> list[Word]:
    """Gives the words of a line one baseline and one size.

    Tesseract's boxes fit the ink, so "on" is lower than "The", and a scan is seldom straight.
    """
    lines: list[list[Word]] = []
    for word in words:
        before = lines[-1][-1] if lines else None
        if before and before.left < word.left and _overlap_vertically(before, word):
            lines[-1].append(word)
        else:
            lines.append([word])
    sizes = [max(word.size for word in line) for line in lines]
    typical = sorted(sizes)[len(sizes) // 2] if sizes else 0
    for line, size in zip(lines, sizes, strict=True):
        baseline = min(
            (w.baseline for w in line[:3] if w.size > 0.4 * size), default=line[0].baseline
        )
        for word in line:
            word.baseline, word.size = baseline, 1.1 * (typical if size < 1.35 * typical else size)
    return words


def _overlap_vertically(first: Word, second: Word) -> bool:
    tops = first.baseline - first.size, second.baseline - second.size
    return max(tops) < min(first.baseline, second.baseline) + 0.2 * max(first.size, second.size)
