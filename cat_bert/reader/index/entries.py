"""A document with its analysis. One from the saved index is unpacked only when it is needed."""

import functools
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import pydantic

from cat_bert.errors import InputError
from cat_bert.reader.documents.document import Document
from cat_bert.reader.documents.names import printable
from cat_bert.reader.index.analysis import Analysis, analyse, extent_of
from cat_bert.reader.index.chunks import Chunk, title_of, with_label
from cat_bert.reader.index.listing import Origin


class Summary(NamedTuple):
    characters: int
    pages: int
    warnings: tuple[str, ...]
    title: str


class Entry:
    def __init__(self, name: str, summary: Summary, packed: bytes = b"") -> None:
        self.name, self.summary, self._packed = name, summary, packed
        self.is_new = not packed  # As opposed to coming from the saved index.
        self.origin: Origin | None = None  # None for a pipe, and for text that a request brings.
        self.was_edited = False  # Since this process first read its file.
        self.folders: tuple[str, ...] = ()  # Between the folder that was given and the file.

    @classmethod
    def of(cls, document: Document) -> Self:
        title = title_of(document) if document.name else ""
        summary = Summary(len(document.text), len(document.pages), document.warnings, title)
        entry = cls(document.name, summary)
        entry.document = document
        return entry

    @cached_property
    def document(self) -> Document:
        return replace(_documents().validate_json(zlib.decompress(self._packed)), name=self.name)

    @cached_property
    def analysis(self) -> Analysis:
        return analyse(self.document)

    def chunk(self, at: int, place: str = "") -> Chunk:
        return with_label(self.document, extent_of(self.analysis, at), place)

    def pack(self) -> bytes:
        """From then on it is held only so, which takes a tenth of the memory."""
        if not self._packed:
            as_json = _documents().dump_json(self.document, exclude_defaults=True)
            self._packed = zlib.compress(as_json, 1)
            del self.document
        return self._packed


def by_name(documents: Sequence[Document | Entry]) -> dict[str, Entry]:
    entries = {each.name: each if isinstance(each, Entry) else Entry.of(each) for each in documents}
    if len(entries) < len(documents):
        raise InputError("two documents have the same name")
    return entries


def warnings_of(entries: Iterable[Entry]) -> tuple[str, ...]:
    """A line for each document that was read only in part."""
    partial = (entry for entry in entries if entry.summary.warnings)
    return tuple(printable(f"{e.name}: {'; '.join(e.summary.warnings)}") for e in partial)


@functools.cache
def _documents() -> pydantic.TypeAdapter[Document]:
    return pydantic.TypeAdapter(Document)
