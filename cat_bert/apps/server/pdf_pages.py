"""A page of a PDF as a picture, with the place of each word. It runs in a parser's process."""

import base64
import contextlib
import io
from collections.abc import Iterator
from typing import Any

import pypdfium2

from cat_bert.errors import InputError
from cat_bert.reader.documents import formats, tessdata
from cat_bert.reader.documents.drafts import Job
from cat_bert.reader.documents.parsers.pdf.geometry import Box
from cat_bert.reader.documents.parsers.pdf.pages import read_page
from cat_bert.reader.documents.parsers.pdf.reading import open_pdf

_MAX_SIDE_LENGTH = 2200  # Pixels: 200 to the inch on a letter page.
_ASCENT, _DESCENT = 0.85, 0.25  # Ems.


def draw(number: int, name: str, job: Job) -> dict[str, Any]:
    """The fields of a `PagePicture`."""
    with contextlib.closing(open_pdf(formats.unzipped(name, job.data))) as pdf:
        if number > len(pdf):
            raise InputError(f"has no page {number}")
        try:
            page = pdf[number - 1]
            bitmap = page.render(_MAX_SIDE_LENGTH / max(page.get_size()))
        except pypdfium2.PdfiumError:
            raise InputError(f"page {number} is damaged") from None
        words = list(_words(pdf, page, bitmap))
        bitmap.to_pil().save(image := io.BytesIO(), "WEBP", quality=80, method=0)
        url = f"data:image/webp;base64,{base64.b64encode(image.getvalue()).decode()}"
        return {"image": url, "width": bitmap.width, "height": bitmap.height, "words": words}


def _words(
    pdf: pypdfium2.PdfDocument, page: pypdfium2.PdfPage, bitmap: pypdfium2.PdfBitmap
) -> Iterator[tuple[str, int, int, int, int]]:
    """The words that the parser read, with form values and OCR, and their boxes in pixels."""
    read = read_page(page, 0, pdf.formenv, tessdata.installed())
    to_bitmap = bitmap.get_posconv(page).to_bitmap
    for part in (read, *read.rotated):
        words = (word for fragment in part.fragments for word in fragment.words)
        for word in sorted(words, key=lambda word: word.order):
            top, bottom = word.baseline - _ASCENT * word.size, word.baseline + _DESCENT * word.size
            # `upright` is a reflection, and so undoes itself.
            box = Box(word.left, top, word.right, bottom).upright(part.quarter_turns)
            (x0, y0), (x1, y1) = to_bitmap(box.x0, box.y0), to_bitmap(box.x1, box.y1)
            yield word.text, min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
