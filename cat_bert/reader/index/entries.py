"""A document with its analysis. One from the saved index is unpacked only when it is needed."""

import functools
import time
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import pydantic

from cat_bert.errors import InputError
from cat_bert.reader.documents.document import Document
from cat_bert.reader.documents.names import printable
from cat_bert.reader.index.analysis import Analysis, analyse, extent_of
from cat_bert.reader.index.chunks import Chunk, title_of, with_label


class Summary(NamedTuple):
    characters: int
    pages: int
    warnings: tuple[str, ...]
    title: str


class Origin(NamedTuple):
    """The file that a document was read from, with its size, times and inode then."""

    path: Path
    stamp: str

    @classmethod
    def of(cls, path: Path) -> Self:
        """A stamp changes with any write, also one that sets the time of modification back."""
        try:
            stat = path.stat()
        except OSError:
            return cls(path, "")
        return cls(path, f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {stat.st_ino}")

    def has_changed(self) -> bool:
        return self.of(self.path) != self

    @property
    def size(self) -> int:
        return int(self.stamp.partition(" ")[0] or 0)

    def age(self) -> float:
        """Seconds since it was last written."""
        return time.time() - max(map(int, self.stamp.split()[1:3]), default=0) / 1e9


class Entry:
    def __init__(self, name: str, summary: Summary, packed: bytes = b"") -> None:
        self.name, self.summary, self._packed = name, summary, packed
        self.is_new = not packed  # As opposed to coming from the saved index.
        self.origin: Origin | None = None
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
