"""Reads a picture of a page with Tesseract, as liteparse builds it in, if its data is installed."""

import io
from pathlib import Path

import pypdfium2

from cat_bert.reader.documents.parsers.pdf.geometry import Box, Word

_DOTS_AN_INCH = 250
_MAX_SIDE_LENGTH = 5_000  # Pixels.


def recognise(page: pypdfium2.PdfPage, folder: Path, languages: str) -> tuple[list[Word], Box]:
    """The words of the page as a viewer turns it, and the page's box in their coordinates."""
    import liteparse

    width, height = page.get_size()
    scale = min(_DOTS_AN_INCH / 72, _MAX_SIDE_LENGTH / max(width, height))
    parser = liteparse.LiteParse(
        ocr_enabled=True,
        tessdata_path=str(folder),
        ocr_language=languages,
        dpi=scale * 72,
        num_workers=1,
        quiet=True,
    )
    [read] = parser.parse(_as_a_picture(page, scale)).pages
    words = [
        Word(item.text, item.x, item.x + item.width, item.y + item.height, item.height, order=at)
        for at, item in enumerate(read.text_items)
        if item.text.strip()
    ]
    return _levelled(words), Box(0, 0, width, height)


def _as_a_picture(page: pypdfium2.PdfPage, scale: float) -> bytes:
    """A PDF with no text of its own, since liteparse leaves out OCR where it finds some."""
    pdf, saved = pypdfium2.PdfDocument.new(), io.BytesIO()
    picture, copy = pypdfium2.PdfImage.new(pdf), pdf.new_page(*page.get_size())
    picture.set_bitmap(page.render(scale, grayscale=True))
    picture.set_matrix(pypdfium2.PdfMatrix().scale(*page.get_size()))
    copy.insert_obj(picture)
    copy.gen_content()
    pdf.save(saved)
    return saved.getvalue()


def _levelled(words: list[Word]) -> list[Word]:
    """Gives the words of a line one baseline and one size.

    Tesseract's boxes fit the ink, so "on" is lower than "The", and a scan is seldom straight.
    """
    lines: list[list[Word]] = []
    for word in words:
        before = lines[-1][-1] if lines else None
        if before and before.left < word.left and _share_a_height(before, word):
            lines[-1].append(word)
        else:
            lines.append([word])
    sizes = [max(word.size for word in line) for line in lines]
    usual = sorted(sizes)[len(sizes) // 2] if sizes else 0
    for line, size in zip(lines, sizes, strict=True):
        baseline = min(
            (w.baseline for w in line[:3] if w.size > 0.4 * size), default=line[0].baseline
        )
        for word in line:
            word.baseline, word.size = baseline, 1.1 * (usual if size < 1.35 * usual else size)
    return words


def _share_a_height(first: Word, second: Word) -> bool:
    tops = first.baseline - first.size, second.baseline - second.size
    return max(tops) < min(first.baseline, second.baseline) + 0.2 * max(first.size, second.size)
