"""A Word file's paragraphs and tables, as they read with tracked changes accepted."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.ns import qn

from cat_bert.documents.document import Block, Document
from cat_bert.errors import InputError, first_line

_PARAGRAPH, _ROW, _CELL, _RUN = map(qn, ("w:p", "w:tr", "w:tc", "w:r"))
# Text that was deleted or moved away, and the second copy of a text box kept for old programs.
_UNSEEN = ".//w:del | .//w:moveFrom | .//*[local-name() = 'Fallback']"


def read_word(name: str, data: bytes, max_bytes: int) -> Document:
    try:
        # zipfile never unpacks more than a member's stated size.
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if not any(member.startswith("word/") for member in archive.namelist()):
                raise InputError("a zip archive or an Office file other than DOCX")
            if sum(member.file_size for member in archive.infolist()) > max_bytes:
                raise InputError(f"larger than the limit of {max_bytes // 10**6} MB, unzipped")
        word = docx.Document(io.BytesIO(data))
        styles = {s.style_id for s in word.styles if (s.name or "").startswith(("Head", "Title"))}
        body = word.element.body
        for unseen in body.xpath(_UNSEEN):
            unseen.clear()
        return Document.of_blocks(name, "", _blocks(body, styles))
    except InputError:
        raise
    except Exception as error:  # Damage shows as an error of the zip, XML or Word library.
        raise InputError(f"a damaged DOCX file ({first_line(error)})") from None


def _blocks(element: Any, heading_styles: set[str]) -> Iterator[Block]:
    """The library's own lists leave out insertions, form fields and text boxes."""
    for child in element:
        if child.tag == _ROW:
            cells = (
                " ".join(inner.text for inner in _blocks(cell, set())) for cell in _cells(child)
            )
            yield Block(" | ".join(map(str.strip, cells)).strip(" |"))
        elif child.tag == _PARAGRAPH:
            text = "".join(run.text for run in child.iter(_RUN))
            yield Block(text, child.style in heading_styles)
        else:
            yield from _blocks(child, heading_styles)


def _cells(row: Any) -> Iterator[Any]:
    """Without those of a table inside one of them."""
    return (cell for cell in row.iter(_CELL) if next(cell.iterancestors(_ROW)) is row)
