"""The service's own documents, as a list, as text and as the files that they were read from."""

import zlib
from pathlib import Path

from fastapi import HTTPException

from cat_bert.apps.server.schema import DocumentList, DocumentText, Listed, Progress
from cat_bert.apps.server.short_names import ShortNames
from cat_bert.core.files import read_bytes
from cat_bert.reader.collection import Documents
from cat_bert.reader.index.entries import Entry
from cat_bert.reader.library import STILL_CHANGING, Library


class ServedFiles:
    """A name is looked up among the documents, and never opened as a path."""

    def __init__(self, library: Library | None) -> None:
        self._library = library
        self.short_name = ShortNames(library.files.paths if library else ())

    def listing(self, shares_originals: bool) -> DocumentList:
        documents = self._library.documents if self._library else Documents([])
        made, total = documents.embedding.progress
        return DocumentList(
            documents=list(map(self._listed, documents.entries.values())),
            skipped=list(documents.skipped),
            warnings=list(documents.warnings),
            indexing=documents.embedding.status,
            progress=Progress(made=made, total=total),
            short_skipped=list(map(self.short_name, documents.skipped)),
            shares_originals=shares_originals,
        )

    def text(self, name: str) -> DocumentText:
        return DocumentText.of(self._entry(name).document)

    def file(self, name: str) -> bytes:
        """Only the very file that was read: its path may since have become a link to another."""
        if not (origin := self._entry(name).origin):
            raise HTTPException(404, "name: it was read from a pipe, so there is no file")
        data = read_bytes(Path(origin.path), self.short_name(name))
        if origin.has_changed():
            raise HTTPException(503, STILL_CHANGING, {"Retry-After": "1"})
        return data

    def _entry(self, name: str) -> Entry:
        if library := self._library:
            entry = library.documents.entries.get(name)
            if entry and entry.origin and entry.origin.has_changed():
                library.refresh([entry.origin])
            if entry := library.documents.entries.get(name):
                return entry
        raise HTTPException(404, "name: not one of the service's documents")

    def _listed(self, entry: Entry) -> Listed:
        characters, pages, warnings, title = entry.summary
        return Listed(
            name=entry.name,
            characters=characters,
            pages=pages or None,
            short_name=self.short_name(entry.name),
            title=title,
            version=f"{zlib.crc32(entry.origin.stamp.encode()):08x}" if entry.origin else "",
            warnings=list(warnings),
        )
