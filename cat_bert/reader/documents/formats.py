"""The supported file formats, how a file's format is detected, and which parser it goes to."""

import gzip
import importlib
import io
import re
import zipfile
import zlib
from pathlib import PurePath
from typing import NamedTuple

from cat_bert.core import files, limits
from cat_bert.errors import InputError, first_line
from cat_bert.reader.documents.assembly import assemble
from cat_bert.reader.documents.document import Document
from cat_bert.reader.documents.drafts import Job


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    parser: str = ""  # A module of `parsers`, imported when a file needs it. Plain text has none.
    zip_member: str = ""  # A zip archive is in this format if a member's name has this prefix.
    function: str = "read"  # The parser's entry point.


TEXT = Format("text", (".txt", ".text"))
HTML = Format("HTML", (".html", ".htm", ".xhtml"), "html.reading")
MHTML = Format("MHTML", (".mhtml", ".mht"), "mail", function="read_mhtml")
PDF = Format("PDF", (".pdf",), "pdf.reading")
FORMATS = (
    TEXT,
    Format("Markdown", (".md", ".markdown"), "markdown"),
    Format("MDX", (".mdx",), "markdown", function="read_mdx"),
    Format("reStructuredText", (".rst",), "restructured_text"),
    Format("AsciiDoc", (".adoc", ".asciidoc"), "asciidoc"),
    HTML,
    MHTML,
    PDF,
    Format("DOCX", (".docx",), "word.reading", "word/"),
    Format("XLSX", (".xlsx",), "workbook", "xl/"),
    Format("CSV", (".csv", ".tsv"), "delimited"),
    Format("PPTX", (".pptx",), "slides", "ppt/"),
    Format("ODT", (".odt",), "opendocument.reading", "content.xml"),
    Format("EPUB", (".epub",), "epub", "META-INF/container.xml"),
    Format("EML", (".eml",), "mail"),
)
BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes}
FORMAT_NAMES = f"{', '.join(each.name for each in FORMATS[:-1])} or {FORMATS[-1].name}"

_HTML = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)\b", re.IGNORECASE)
# Confluence and Word also save MHTML with the suffix .doc.
_MHTML = re.compile(
    r"(?:[\w-]+:.*\n(?:[ \t].*\n)*)*Content-Type: *multipart/related", re.IGNORECASE
)
_UNSUPPORTED_FORMATS = {
    b"\xd0\xcf\x11\xe0": (
        "an old or password-protected Office file; save it as DOCX, XLSX or PPTX, unprotected"
    ),
    b"{\\rtf": "an RTF file; save it as DOCX or as text",
}


def suffix_of(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix


def is_plain_text(name: str, data: bytes) -> bool:
    """Plain text needs no parser library, and so no worker process."""
    if name.lower().endswith(".gz"):
        return BY_SUFFIX.get(suffix_of(name), TEXT) is TEXT and is_plain_text(
            name[:-3], _unzip(data, 4096)
        )
    return not data.startswith(b"PK\x03\x04") and _detect_format(name, data) is TEXT


def parse(name: str, job: Job) -> Document:
    """Parses in the calling process. Error messages do not name the file."""
    data, limit = unzipped(name, job.data), job.limit
    limits.check_bytes(len(data))
    if not data:
        raise InputError("the file is empty")
    detected = _detect_format(name, data)
    if detected is TEXT:
        return Document(name, files.decode(data, limit))
    parser = importlib.import_module(f"cat_bert.reader.documents.parsers.{detected.parser}")
    try:
        content = getattr(parser, detected.function)(job._replace(data=data))
        document = assemble(name, content, limit)
    except (InputError, MemoryError, ImportError):
        raise
    except RecursionError:
        raise InputError("its elements are nested too deeply") from None
    except Exception as error:  # Zip, XML and Office libraries raise all kinds on a corrupt file.
        raise InputError(f"a damaged {detected.name} file ({first_line(error)})") from None
    if not document.text.strip(" |\n"):
        raise InputError("; ".join(document.warnings) or "holds no text")
    return document


def unzipped(name: str, data: bytes) -> bytes:
    return _unzip(data, _max_bytes(name) + 1) if name.lower().endswith(".gz") else data


def _max_bytes(name: str) -> int:
    """A larger file would be refused, so decompression stops here."""
    return limits.MAX_MARKUP_BYTES if BY_SUFFIX.get(suffix_of(name)) is HTML else limits.MAX_BYTES


def _detect_format(name: str, data: bytes) -> Format:
    """By magic bytes where there are any, since files are often misnamed, or else by suffix."""
    for magic_bytes, cause in _UNSUPPORTED_FORMATS.items():
        if data.startswith(magic_bytes):
            raise InputError(cause)
    by_suffix = BY_SUFFIX.get(suffix_of(name))
    if data.startswith(b"%PDF-"):
        return PDF
    if data.startswith(b"PK\x03\x04") and zipfile.is_zipfile(io.BytesIO(data)):
        members = [
            member.replace("\\", "/") for member in zipfile.ZipFile(io.BytesIO(data)).namelist()
        ]
        for each in FORMATS:
            if each.zip_member and any(member.startswith(each.zip_member) for member in members):
                return each
        raise InputError("a zip archive; unzip it first")
    # Dropping NULs and bytes past ASCII leaves a tag legible in UTF-16 too.
    opening = data[:1000].replace(b"\0", b"").decode("ascii", "ignore")
    if by_suffix in (None, HTML) and _MHTML.match(opening):
        return MHTML
    return by_suffix or (HTML if _HTML.match(opening) else TEXT)


def _unzip(data: bytes, max_bytes: int) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(max_bytes)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be unzipped ({first_line(error)})") from None
