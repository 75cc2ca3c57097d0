"""The documents that a conversation is about."""

import functools
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from cat_bert.dialogue import Exchange, check_exchange, check_passage
from cat_bert.documents.document import Document
from cat_bert.errors import InputError
from cat_bert.retrieval import loading
from cat_bert.retrieval.parts import Hit, Part

if TYPE_CHECKING:
    from cat_bert.retrieval.search import Search

# One text of up to this many characters is read whole, in about the time that five parts take.
MAX_READ_WHOLE = 10_000

AnyPath = str | os.PathLike[str]


class Documents:
    """Files' text, ready to be searched. It may be shared between threads and conversations."""

    def __init__(
        self, documents: Sequence[Document], skipped: Sequence[str] = (), read_whole: bool = False
    ) -> None:
        """Use `Documents.load`."""
        self._by_name = {document.name: document for document in documents}
        if len(self._by_name) < len(documents):
            raise InputError("two documents have the same name")
        #: A line for each document that could not be read, and one that sums up other files.
        self.skipped = tuple(skipped)
        #: A line for each document that was read only in part.
        self.warnings = tuple(loading.warnings_of(documents))
        self.search: Search | None = None
        if len(documents) > 1 or (len(documents[0].text) > MAX_READ_WHOLE and not read_whole):
            from cat_bert.retrieval import search

            self.search = search.Search(documents)

    @classmethod
    def load(
        cls,
        paths: AnyPath | Iterable[AnyPath],
        *,
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
    ) -> Self:
        """Reads files, and the documents in folders.

        A file that cannot be read is logged and listed in `skipped`. It is an error if none can
        be read, or if a path does not exist.

        Args:
            paths: Files and folders. A file that is named here is always read.
            include: Globs, as in a .gitignore file. In a folder, only what matches is read.
            exclude: Globs of what is not read in a folder.
        """
        given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        if not (given and all(isinstance(path, str | os.PathLike) and path for path in given)):
            raise InputError("`documents` must name one or more files or folders")
        globs = _globs("include", include), _globs("exclude", exclude)
        return cls(*loading.load([loading.expanded(path) for path in given], *globs))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._by_name)

    def text(self, name: str) -> str:
        """The text that an answer's offsets index."""
        return self.document(name).text

    def document(self, name: str) -> Document:
        if name not in self._by_name:
            raise InputError(f"there is no document named {str(name)[:200]!r}")
        return self._by_name[name]

    @staticmethod
    def of_passage(passage: str, read_whole: bool = False) -> "Documents":
        """A plain passage is one document with no name."""
        check_passage(passage)
        return (
            Documents([Document("", passage)], read_whole=True)
            if read_whole
            else _of_passage(passage)
        )

    @property
    def is_searched(self) -> bool:
        return self.search is not None

    def parts_to_read(self, question: str, history: Sequence[Exchange]) -> list[Hit]:
        if self.search:
            return self.search.find(question, history)
        [whole] = self._by_name.values()
        return [Hit(Part(whole, 0, len(whole.text)), 0.0)]

    def checked(self, exchange: Exchange) -> Exchange:
        if not isinstance(exchange, Exchange) or exchange.start is None:
            check_exchange(exchange, "")
            return exchange
        if "" in self._by_name:
            exchange = replace(exchange, document=None)
        elif exchange.document is None:
            raise InputError("an earlier turn with offsets must name its document")
        check_exchange(exchange, self.text(exchange.document or ""))
        return exchange


@functools.lru_cache(4)  # A client of the service sends the same passage with each question.
def _of_passage(passage: str) -> Documents:
    return Documents([Document("", passage)])


def _globs(setting: str, given: str | Iterable[str] | None) -> list[str]:
    globs = [given] if isinstance(given, str) else list(given or ())
    if not all(isinstance(glob, str) and glob.strip() for glob in globs):
        raise InputError(f"`{setting}` takes globs, such as '*.pdf' or 'drafts/'")
    return globs
