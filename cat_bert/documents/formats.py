"""Tells a file's format, mostly by its first bytes, and reads it within the limits."""

import gzip
import io
import re
import zlib
from pathlib import Path, PurePath

from cat_bert import files
from cat_bert.documents.document import Document
from cat_bert.errors import InputError, first_line, inside

MAX_BYTES = 200_000_000  # Of one file, both as it is stored and unpacked.
MAX_CHARACTERS = 100_000_000  # Of all the documents together: about 16 million words.
FORMATS = "text, Markdown, HTML, PDF or DOCX"

_HTML = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)\b", re.IGNORECASE)
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file; save it as DOCX, unprotected",
    b"{\\rtf": "an RTF file; save it as DOCX or as text",
}


def read_document(path: Path, name: str, limit: int = MAX_CHARACTERS) -> Document:
    try:
        with inside(name), path.open("rb") as file:
            _check_size(path.stat().st_size)
            data = file.read(MAX_BYTES + 1)  # A pipe has no size to check beforehand.
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    return parse_document(name, data, limit)


def parse_document(name: str, data: bytes, limit: int = MAX_CHARACTERS) -> Document:
    """`limit` counts characters. Each format's library is imported when a file needs it."""
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    with inside(name):
        if name.lower().endswith(".gz"):
            data = _unzip(data)
        _check_size(len(data))
        document = _parse_binary(name, suffix, data, limit)
    if document is None:
        is_html = suffix in (".html", ".htm", ".xhtml")
        document = Document(name, files.decode(name, data, MAX_BYTES if is_html else limit))
        if is_html or (suffix not in (".txt", ".md") and _HTML.match(document.text)):
            from cat_bert.documents.html import read_html

            with inside(name):
                document = read_html(name, document.text)
    if not document.text.strip():
        raise InputError(f"{name}: holds no text")
    if len(document.text) > limit:
        raise InputError(f"{name}: longer than the limit of {limit:,} characters")
    return document


def _parse_binary(name: str, suffix: str, data: bytes, limit: int) -> Document | None:
    if not data:
        raise InputError("the file is empty")
    for first_bytes, cause in _OTHER_FORMATS.items():
        if data.startswith(first_bytes):
            raise InputError(cause)
    if data.startswith(b"%PDF-") or suffix == ".pdf":
        from cat_bert.documents.pdf import read_pdf

        return read_pdf(name, data, limit)
    if data.startswith(b"PK\x03\x04") or suffix == ".docx":
        from cat_bert.documents.word import read_word

        return read_word(name, data, MAX_BYTES)
    return None


def _unzip(data: bytes) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be unzipped ({first_line(error)})") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"larger than the limit of {MAX_BYTES // 10**6} MB, unzipped")
