"""A PDF's text, with its printed lines joined into paragraphs again."""

import contextlib
import logging
import re
import threading
import unicodedata
from collections.abc import Iterator

import pypdfium2
from pypdfium2 import raw

from cat_bert.documents.document import Document
from cat_bert.errors import InputError

MAX_PAGES = 10_000

_ONE_AT_A_TIME = threading.Lock()  # PDFium is not safe between threads, even on different files.
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# PDFium puts U+FFFE or U+0002 in place of most hyphens that end a line, and joins the two lines.
_BROKEN_WORD = re.compile(r"( ?)\b(\w+)(?:[\ufffe\x02]|[-\xad]\n)(?=(\w+))")
_ENDS_A_SENTENCE = re.compile(r"""[.!?:]["'”’)]?$""")
_HEADING_OR_ITEM = re.compile(r"\d+\.[\d.]* [A-Z]|•")

logger = logging.getLogger(__name__)


def read_pdf(name: str, data: bytes, limit: int) -> Document:
    try:
        with _ONE_AT_A_TIME, contextlib.closing(pypdfium2.PdfDocument(data)) as pdf:
            found = list(_pages(pdf, limit))
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError("an encrypted PDF; save a copy without its password") from None
        raise InputError("a damaged PDF, or not a PDF") from None
    if not any(found):
        raise InputError("a PDF with no text, such as a scan; run OCR on it first")
    if scans := [number for number, text in enumerate(found, 1) if text is None]:
        logger.warning(
            "%s: only pictures on %d of its pages, first on page %d", name, len(scans), scans[0]
        )
    pages = _mend_words([text or "" for text in found])
    starts, pieces, offset = [], [], 0
    for page, next_page in zip(pages, [*pages[1:], ""], strict=True):
        starts.append(offset)
        pieces.append(_paragraphs(page, next_page[:1]))
        offset += len(pieces[-1])
    return Document(name, "".join(pieces), pages=tuple(starts), has_lines=False)


def _pages(pdf: pypdfium2.PdfDocument, limit: int) -> Iterator[str | None]:
    """None for a page that has only pictures."""
    if len(pdf) > MAX_PAGES:
        raise InputError(f"has {len(pdf):,} pages; the limit is {MAX_PAGES:,}")
    total = 0
    for page in pdf:
        with contextlib.closing(page):
            text = page.get_textpage().get_text_range().strip()
            is_scan = not text and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        if (total := total + len(text)) > limit:
            raise InputError(f"longer than the limit of {limit:,} characters")
        yield None if is_scan else text.replace("\r\n", "\n").translate(_LIGATURES)


def _mend_words(pages: list[str]) -> list[str]:
    """Makes "tenant" of "ten-" and "ant". A word that has its hyphen elsewhere keeps it."""
    pairs = (pair for page in pages for pair in re.findall(r"\b(\w+)-(?=(\w+))", page.lower()))
    compounds = set(pairs)

    def mend(found: re.Match[str]) -> str:
        space, first, second = found.groups()
        is_one_word = first[-1].isalpha() and (second[0].islower() or (first + second).isupper())
        hyphen = "" if is_one_word and (first.lower(), second.lower()) not in compounds else "-"
        # The whole word goes on the second line, so that the lines keep about their lengths.
        return space.replace(" ", "\n") + first + hyphen

    return [re.sub("[\ufffe\x02]", "-", _BROKEN_WORD.sub(mend, page)) for page in pages]


def _paragraphs(page: str, next_character: str) -> str:
    """A line that stops well short of the page's longer ones was ended on purpose."""
    lines = [line.strip() for line in page.split("\n")]
    full = 0.8 * max(sorted(map(len, lines))[len(lines) * 3 // 4], 60)
    joined = []
    for number, (line, after) in enumerate(zip(lines, [*lines[1:], next_character], strict=True)):
        has_ended = _ENDS_A_SENTENCE.search(line)
        is_last = number == len(lines) - 1
        runs_on = after[:1].islower() and not has_ended and len(line) >= full / 2
        is_closed = is_last or (has_ended and _HEADING_OR_ITEM.match(after))
        if runs_on or (len(line) >= full and not is_closed):
            joined.append(line + " ")
        else:
            joined.append(line + ("\n\n" if has_ended or is_last else "\n"))
    return "".join(joined)
