"""The documents that a conversation is about."""

import functools
import logging
import math
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from cat_bert.answers import Passage
from cat_bert.config import MAX_HISTORY_TURNS, SEARCHES
from cat_bert.core.dialogue import Exchange
from cat_bert.core.progress import progress_bar
from cat_bert.core.validation import check_exchange, check_passage, check_question
from cat_bert.errors import InputError
from cat_bert.reader.documents.document import Document
from cat_bert.reader.documents.names import endings, printable, with_slashes
from cat_bert.reader.index.chunks import Hit, Part, passages_of
from cat_bert.reader.index.entries import Entry

if TYPE_CHECKING:
    from cat_bert.reader.index.store import Store
    from cat_bert.reader.search.ranking import Search

# One text of up to so many characters is read whole. Past three parts' worth, a hybrid search finds
# the place better than the reader does alone. Keywords need a longer text to be worth it.
MAX_READ_WHOLE = {"hybrid": 3_600, "keywords": 10_000}
# For the vectors of a few files, so that their first answers are as good as the rest.
SECONDS_WORTH_WAITING = 1.0
MAX_PASSAGES = 50

AnyPath = str | os.PathLike[str]

logger = logging.getLogger(__name__)


class Method(NamedTuple):
    """How documents are searched."""

    search: str = "hybrid"
    embedder: str | None = None  # In place of ours.

    @classmethod
    def of(cls, search: str, embedder: AnyPath | None) -> "Method":
        """Checks a user's arguments."""
        if search not in SEARCHES:
            raise InputError(f"`search` must be one of {', '.join(SEARCHES)}, not {search!r}")
        if embedder is None:
            return cls(search)
        if search == "keywords" or not embedder:
            raise InputError("`embedder` names a model, and is only for `search`=hybrid")
        return cls(search, os.path.expanduser(embedder))  # noqa: PTH111  It may be an id.


HYBRID, KEYWORDS = Method(), Method("keywords")


class Documents:
    """Files' text as it was when they were read, ready to be searched.

    It may be shared between threads and conversations.
    """

    def __init__(
        self,
        documents: Sequence[Document | Entry],
        skipped: Sequence[str] = (),
        method: Method | None = KEYWORDS,
        store: "Store | None" = None,
        earlier: "Documents | None" = None,
    ) -> None:
        """Use `Documents.load`. With no `method`, the one document is read whole, however long.

        Vectors come from `earlier` and `store`. The rest are left to `make_vectors`.
        """
        entries = [each if isinstance(each, Entry) else Entry.of(each) for each in documents]
        self.entries = {entry.name: entry for entry in entries}
        if len(self.entries) < len(entries):
            raise InputError("two documents have the same name")
        #: A line for each document that could not be read, and one that sums up other files.
        self.skipped = tuple(skipped)
        partial = (each for each in entries if each.summary.warnings)
        #: A line for each document that was read only in part.
        self.warnings = tuple(
            printable(f"{e.name}: {'; '.join(e.summary.warnings)}") for e in partial
        )
        self.search: Search | None = None
        self._method, self._store = method, store
        if method and (
            len(entries) > 1
            or any(e.summary.characters > MAX_READ_WHOLE[method.search] for e in entries)
        ):
            from cat_bert.reader.search.retriever import build_search

            self.search = build_search(entries, method, store, earlier.search if earlier else None)

    @staticmethod
    def load(
        paths: AnyPath | Iterable[AnyPath],
        *,
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        search: str = "hybrid",
        embedder: AnyPath | None = None,
    ) -> "Documents":
        """Reads files, and the documents in folders. Their index is saved for the next time.

        A file that cannot be read is logged and listed in `skipped`. It is an error if none can
        be read, or if a path does not exist.

        Args:
            paths: Files and folders. A file that is named here is always read.
            include: Globs, as in a .gitignore file. In a folder, only what matches is read.
            exclude: Globs of what is not read in a folder.
            search: "hybrid", or "keywords", which needs no vectors and no models.
            embedder: A sentence-transformers BERT, by its id or folder, in place of ours.
        """
        from cat_bert.reader.index.library import Library

        documents = Library.open(paths, include, exclude, search, embedder).documents
        documents.make_vectors()
        return documents

    @staticmethod
    def of_passage(passage: str, read_whole: bool = False) -> "Documents":
        """A plain passage is one document with no name."""
        check_passage(passage)
        return (
            Documents([Document("", passage)], method=None) if read_whole else _of_passage(passage)
        )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.entries)

    def only(self, names: str | Iterable[str]) -> "Documents":
        """Some of the documents, each by its name or the end of it. No file is read again."""
        given = [names] if isinstance(names, str) else names
        wanted = [self.entries[name] for name in dict.fromkeys(map(self.full_name, given))]
        if not wanted:
            raise InputError("name at least one document")
        if len(wanted) == len(self.entries):
            return self
        return Documents(wanted, method=self._method, store=self._store, earlier=self)

    def full_name(self, name: str) -> str:
        """Of which `name` is the end, as leave.md is of handbook/leave.md. Only one may end so."""
        if not isinstance(name, str):
            raise InputError(f"a document's name must be a string, not {type(name).__name__}")
        if name in self.entries:
            return name
        found = self._names_by_ending.get(with_slashes(name), [])
        if len(found) > 1:
            raise InputError(f"{name!r} may be {found[0]!r} or {found[1]!r}; give more of its name")
        return found[0] if found else self._entry(name).name

    @functools.cached_property
    def _names_by_ending(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.entries:
            for ending in endings(name):
                names.setdefault(ending, []).append(name)
        return names

    def visible(self, history: Iterable[Exchange]) -> list[Exchange]:
        """A turn that was answered in a document that is not here keeps only its question."""
        return [
            turn
            if turn.document is None or turn.document in self.entries
            else Exchange(turn.question, yes_no=turn.yes_no)
            for turn in history
        ]

    def text(self, name: str) -> str:
        """The text that an answer's offsets index."""
        return self.document(name).text

    def document(self, name: str) -> Document:
        return self._entry(name).document

    def _entry(self, name: str) -> Entry:
        if name not in self.entries:
            raise InputError(f"there is no document named {str(name)[:200]!r}")
        return self.entries[name]

    @property
    def is_searched(self) -> bool:
        return self.search is not None

    @property
    def progress(self) -> tuple[int, int]:
        """How many vectors are made, and of how many."""
        return self.search.vectors.progress if self.search and self.search.vectors else (0, 0)

    def make_some_vectors(self) -> int:
        """Gives how many it made, which is 0 once all are."""
        return self.search.vectors.make_some() if self.search and self.search.vectors else 0

    def make_vectors(self, seconds: float = math.inf) -> None:
        """All of them, or as many as it can in so long."""
        (made, total), deadline = self.progress, time.monotonic() + seconds
        with progress_bar(logger, "Indexing", total, "part", initial=made, leave=False) as bar:
            while time.monotonic() < deadline and (count := self.make_some_vectors()):
                bar.update(count)

    def ranked(self, question: str, history: Sequence[Exchange] = ()) -> list[Hit]:
        """The best few parts, best first, even of a text that is short enough to be read whole."""
        if not self.entries:
            raise InputError("none of the documents is left")
        return (self.search or self._keyword_search).rank(question, history)

    def passages(
        self, question: str, history: Sequence[Exchange] = (), top_k: int = 5
    ) -> list[Passage]:
        """Search on its own. A score is a share of 1, among the best ten or more."""
        from cat_bert.reader.search.ranking import RERANKED

        check_question(question)
        if not (isinstance(top_k, int) and 1 <= top_k <= MAX_PASSAGES):
            raise InputError(f"`top_k` must be from 1 to {MAX_PASSAGES}, not {top_k!r}")
        if not self.entries:
            raise InputError("none of the documents is left")
        turns = [self.checked(turn) for turn in history[-MAX_HISTORY_TURNS:]]
        hits = (self.search or self._short_text_search).rank(question, turns, max(top_k, RERANKED))
        return passages_of(hits)[:top_k]

    @functools.cached_property
    def _short_text_search(self) -> "Search":
        """Answering reads such a text whole, so only a search of it needs the search's models."""
        from cat_bert.reader.search.retriever import build_search

        if not self._method or self._keyword_search.index.size == 1:
            return self._keyword_search
        search = build_search(list(self.entries.values()), self._method, self._store, None)
        while search.vectors and search.vectors.make_some():
            pass
        return search

    @functools.cached_property
    def _keyword_search(self) -> "Search":
        from cat_bert.reader.search.retriever import build_search

        return build_search(list(self.entries.values()), KEYWORDS, None, None)

    def parts_to_read(self, question: str, history: Sequence[Exchange]) -> list[Hit]:
        if self.search:
            return self.search.parts_to_read(question, history)
        if not self.entries:
            raise InputError("none of the documents is left")
        whole = self.document(self.names[0])
        return [Hit(Part(whole, 0, len(whole.text)), 0.0)]

    def checked(self, exchange: Exchange) -> Exchange:
        if not isinstance(exchange, Exchange) or exchange.start is None:
            check_exchange(exchange, "")
            return exchange
        if "" in self.entries:
            exchange = replace(exchange, document=None)
        elif exchange.document is None:
            raise InputError("an earlier turn with offsets must name its document")
        check_exchange(exchange, self.text(exchange.document or ""))
        return exchange


@functools.lru_cache(4)  # A client of the service sends the same passage with each question.
def _of_passage(passage: str) -> Documents:
    return Documents([Document("", passage)])
