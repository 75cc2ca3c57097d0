"""A PDF's text in reading order. A page that cannot be read gets a warning, not an error."""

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
from cat_bert.reader.documents.parsers.pdf.layout import Element, lay_out
from cat_bert.reader.documents.parsers.pdf.margins import without_headers_and_footers
from cat_bert.reader.documents.parsers.pdf.pages import Page, Problem, read_page
from cat_bert.reader.documents.parsers.pdf.paragraphs import Paragraph
from cat_bert.reader.documents.parsers.pdf.parallel import map_page_ranges

_MAX_LABEL_LENGTH = 30
_WARNINGS: dict[Problem, str] = {
    "damaged": "{pages} not read: damaged",
    "needs_ocr": "{pages} not read: scanned, or text that is only drawn; " + tessdata.ADVICE,
    "no_ocr_text": "{pages} not read in full: OCR found no text in the pictures",
    "ocr_failed": "{pages} not read: OCR could not make out the text; " + tessdata.LANGUAGE_ADVICE,
    "ocr_unsure": "{pages} may be misread: OCR was unsure of the text; " + tessdata.LANGUAGE_ADVICE,
}


class _PageLayout(NamedTuple):
    """One page's result, as a worker process returns it."""

    elements: list[Element]
    furniture: dict[str, str]
    is_ocr: bool
    problem: Problem | None


def read(job: Job) -> Content:
    with contextlib.closing(open_pdf(job.data)) as pdf:
        content, bookmarks = Content([], page_count=len(pdf)), list(_bookmarks(pdf))
        is_xfa = pdf.get_formtype() == raw.FORMTYPE_XFA_FULL
        content.page_labels = _page_labels(pdf)
    elements: list[Element] = []
    problems: dict[Problem, list[int]] = defaultdict(list)
    seen: set[str] = set()
    characters = 0
    with contextlib.closing(map_page_ranges(_lay_out_pages, job, content.page_count)) as ranges:
        for number, page in enumerate(itertools.chain.from_iterable(ranges), 1):
            characters += sum(len(text) for element in page.elements for text in texts_of(element))
            limits.check_characters(characters, job.limit)
            # The text of a running header or a watermark is kept once, as a note.
            new = (text for key, text in page.furniture.items() if key not in seen and text.strip())
            elements += page.elements + [Paragraph(t, number, 0, 0, 0, is_note=True) for t in new]
            seen.update(page.furniture)
            if page.problem:
                problems[page.problem].append(number)
            if page.is_ocr:
                content.ocr_pages.append(number)
    content.drafts = drafts_of(elements, bookmarks)
    content.warnings = [
        _WARNINGS[problem].format(pages=name_pages(at)) for problem, at in problems.items()
    ]
    if is_xfa:
        content.warnings.append("its XFA form was not read; print it to a new PDF in Acrobat")
    return content


def _lay_out_pages(job: Job, indices: range) -> list[_PageLayout]:
    with contextlib.closing(open_pdf(job.data)) as pdf:
        pages = without_headers_and_footers(_pages(pdf, job, indices))
        return list(map(_page_layout, pages))


def _page_layout(page: Page) -> _PageLayout:
    """A sideways table is part of the body. Other rotated text is a stamp or a figure's labels."""
    elements, furniture = list(lay_out(page)), {}
    for rotated in page.rotated:
        found = list(lay_out(rotated))
        # The labels of a chart's axes line up too, but make only a row or two.
        if any(isinstance(p, Table) and len(set(map(tuple, p.rows))) > 2 for p in found):
            elements += found
        else:
            text = "\n".join(text for element in found for text in texts_of(element))
            furniture[text] = text
    return _PageLayout(elements, furniture | page.furniture, page.is_ocr, page.problem)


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
            with contextlib.closing(pdf[index]) as pdf_page:
                page = read_page(pdf_page, index + 1, pdf.formenv, installed)
        except pypdfium2.PdfiumError:
            page = Page(index + 1, problem="damaged")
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
