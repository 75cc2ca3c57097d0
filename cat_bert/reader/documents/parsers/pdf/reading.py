"""A PDF's text in reading order. A page that cannot be read is named, and the rest are read."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from cat_bert.core import limits
from cat_bert.errors import InputError
from cat_bert.reader.documents import tessdata
from cat_bert.reader.documents.drafts import Content, Job, Table, name_pages
from cat_bert.reader.documents.parsers.pdf.flow import drafts_of, texts_of
from cat_bert.reader.documents.parsers.pdf.headings import Bookmark
from cat_bert.reader.documents.parsers.pdf.layout import Piece, lay_out
from cat_bert.reader.documents.parsers.pdf.margins import without_running_lines
from cat_bert.reader.documents.parsers.pdf.pages import Page, Trouble, read_page
from cat_bert.reader.documents.parsers.pdf.paragraphs import Paragraph
from cat_bert.reader.documents.parsers.pdf.parallel import by_stretches

_MAX_LABEL_LENGTH = 30
_CAUSES: dict[Trouble, str] = {
    "damaged": "{pages} not read: damaged",
    "scanned": "{pages} not read: scanned, or text that is only drawn; " + tessdata.ADVICE,
    "illegible": "{pages} not read in full: OCR found no text in the pictures",
    "unreadable": "{pages} not read: OCR could not make out the text; " + tessdata.LANGUAGE_ADVICE,
    "doubtful": "{pages} may be misread: OCR was unsure of the text; " + tessdata.LANGUAGE_ADVICE,
}


class _LaidOut(NamedTuple):
    """A page, as it comes back from the process that read it."""

    pieces: list[Piece]
    asides: dict[str, str]
    is_ocr: bool
    trouble: Trouble | None


def read(job: Job) -> Content:
    with contextlib.closing(open_pdf(job.data)) as pdf:
        content, bookmarks = Content([], page_count=len(pdf)), list(_bookmarks(pdf))
        is_xfa = pdf.get_formtype() == raw.FORMTYPE_XFA_FULL
        content.page_labels = _page_labels(pdf)
    pieces: list[Piece] = []
    troubled: dict[Trouble, list[int]] = defaultdict(list)
    said: set[str] = set()
    characters = 0
    with contextlib.closing(by_stretches(_lay_out_pages, job, content.page_count)) as stretches:
        for number, page in enumerate(itertools.chain.from_iterable(stretches), 1):
            characters += sum(len(text) for piece in page.pieces for text in texts_of(piece))
            limits.check_characters(characters, job.limit)
            # What a running header or a watermark says is kept once, outside any sentence.
            new = (text for key, text in page.asides.items() if key not in said and text.strip())
            pieces += page.pieces + [Paragraph(t, number, 0, 0, 0, is_note=True) for t in new]
            said.update(page.asides)
            if page.trouble:
                troubled[page.trouble].append(number)
            if page.is_ocr:
                content.ocr_pages.append(number)
    content.drafts = drafts_of(pieces, bookmarks)
    content.warnings = [_CAUSES[why].format(pages=name_pages(at)) for why, at in troubled.items()]
    if is_xfa:
        content.warnings.append("its XFA form was not read; print it to a new PDF in Acrobat")
    return content


def _lay_out_pages(job: Job, indices: range) -> list[_LaidOut]:
    with contextlib.closing(open_pdf(job.data)) as pdf:
        pages = without_running_lines(_pages(pdf, job, indices))
        return list(map(_laid_out, pages))


def _laid_out(page: Page) -> _LaidOut:
    """A sideways table is part of the body. Other rotated text is a stamp or a figure's labels."""
    pieces, asides = list(lay_out(page)), {}
    for rotated in page.rotated:
        found = list(lay_out(rotated))
        # The labels of a chart's axes line up too, but make only a row or two.
        if any(isinstance(p, Table) and len(set(map(tuple, p.rows))) > 2 for p in found):
            pieces += found
        else:
            text = "\n".join(text for piece in found for text in texts_of(piece))
            asides[text] = text
    return _LaidOut(pieces, asides | page.asides, page.is_ocr, page.trouble)


def open_pdf(data: bytes) -> pypdfium2.PdfDocument:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError("an encrypted PDF; save a copy without its password") from None
        raise InputError("a damaged PDF, or not a PDF") from None
    if len(pdf) > limits.MAX_PAGES:
        raise InputError(f"has {len(pdf):,} pages; the limit is {limits.MAX_PAGES:,}")
    pdf.init_forms()
    return pdf


def _pages(pdf: pypdfium2.PdfDocument, job: Job, indices: range) -> Iterator[Page]:
    installed = tessdata.installed()
    for index in indices:
        try:
            with contextlib.closing(pdf[index]) as drawn:
                page = read_page(drawn, index + 1, pdf.formenv, installed)
        except pypdfium2.PdfiumError:
            page = Page(index + 1, trouble="damaged")
        job.report_progress()
        yield page


def _page_labels(pdf: pypdfium2.PdfDocument) -> tuple[str, ...]:
    numbers = tuple(str(index + 1) for index in range(len(pdf)))
    try:
        labels = tuple(
            pdf.get_page_label(i)[:_MAX_LABEL_LENGTH] or n for i, n in enumerate(numbers)
        )
    except UnicodeDecodeError:  # Damaged labels should not cost the text.
        return ()
    return () if labels == numbers else labels


def _bookmarks(pdf: pypdfium2.PdfDocument) -> Iterator[Bookmark]:
    for bookmark in pdf.get_toc():
        destination = bookmark.get_dest()
        if destination and (index := destination.get_index()) is not None:
            yield Bookmark(bookmark.get_title(), index + 1, bookmark.level + 1)
