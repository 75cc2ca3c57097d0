"""Files and folders, and their documents as they are now."""

import logging
import os
import threading
from collections.abc import Iterable
from typing import Self

from cat_bert.core import limits
from cat_bert.core.paths import expanded
from cat_bert.errors import InputError
from cat_bert.reader.collection import MAX_READ_WHOLE, AnyPath, Documents, Method
from cat_bert.reader.documents.formats import FORMAT_NAMES
from cat_bert.reader.documents.names import printable
from cat_bert.reader.index import loading
from cat_bert.reader.index.entries import Entry
from cat_bert.reader.index.store import Store

_MOST_LOGGED = 20

logger = logging.getLogger(__name__)


class Library:
    """`documents` is replaced, never changed, so a question that has begun keeps its own."""

    def __init__(self, wanted: loading.Wanted, method: Method) -> None:
        """Reads the files, but leaves the vectors to be made."""
        self._wanted, self._method, self.paths = wanted, method, wanted.paths
        self._results: dict[loading.Found, loading.Result] = {}
        self._listing, self._store = loading.list_files(wanted), Store()
        self._refreshing = threading.Lock()
        self.documents = self._read(self._listing, None)
        self._check_first(self._listing)

    @classmethod
    def open(
        cls,
        paths: AnyPath | Iterable[AnyPath],
        include: str | Iterable[str] | None = (),
        exclude: str | Iterable[str] | None = (),
        search: str = "hybrid",
        embedder: AnyPath | None = None,
        limit: int = limits.MAX_CHARACTERS,
    ) -> Self:
        """Checks a user's arguments, which are those of `Documents.load`."""
        given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        if not (given and all(isinstance(path, str | os.PathLike) and path for path in given)):
            raise InputError("`documents` must name one or more files or folders")
        globs = _globs("include", include), _globs("exclude", exclude)
        return cls(
            loading.Wanted(list(map(expanded, given)), *globs, limit), Method.of(search, embedder)
        )

    @property
    def unread(self) -> dict[str, str]:
        """By name, why each document that was left out could not be read."""
        unreachable = (printable(line).rpartition(": ") for line in self._listing.problems)
        return {name: cause for name, _, cause in unreachable} | {
            file.name: str(result).removeprefix(f"{file.name}: ")
            for file, result in self._results.items()
            if not isinstance(result, Entry)
        }

    @property
    def passed_over(self) -> list[str]:
        """A line that sums up the files that are not documents, if there are any."""
        return self._listing.others

    def refresh(self) -> None:
        """Reads the files that were added or changed, and drops those that are gone."""
        with self._refreshing:
            there = [path for path in self._wanted.paths if os.path.exists(path)]  # noqa: PTH110
            listing = loading.list_files(self._wanted._replace(paths=there))
            if listing == self._listing:
                return
            before, self.documents = self.documents, self._read(listing, self.documents)
            self._listing = listing
            _log(self.documents, before)

    def _read(self, listing: loading.Listing, earlier: Documents | None) -> Documents:
        files = listing.files
        # One short file is ready in a moment, so there is nothing worth keeping a copy of it for.
        is_short = len(files) == 1 and files[0].origin.size <= max(MAX_READ_WHOLE.values())
        store = None if is_short else self._store
        self._results = loading.read_files(files, self._wanted.limit, store, self._results)
        results = self._results.values()
        entries = [result for result in results if isinstance(result, Entry)]
        problems = [
            *map(printable, listing.problems),
            *(str(r) for r in results if not isinstance(r, Entry)),
        ]
        return Documents(entries, problems + listing.others, self._method, store, earlier)

    def _check_first(self, listing: loading.Listing) -> None:
        documents, others = self.documents, listing.others
        problems = documents.skipped[: len(documents.skipped) - len(others)]
        if not documents.names and len(problems) == 1:
            raise InputError(problems[0])
        _log(documents, None)
        if not documents.names:
            paths = ", ".join(map(str, self._wanted.paths))
            which = "that matches `include` " * bool(self._wanted.include)
            first = f", starting with {problems[0]}" if problems else ""
            hint = "; name others outright or with `include`" * bool(others)
            raise InputError(f"{paths}: no file {which}can be read as {FORMAT_NAMES}{first}{hint}")


def _log(documents: Documents, before: Documents | None) -> None:
    """What is new since `before`."""
    known = {*before.skipped, *before.warnings} if before else set()
    left_out = [line for line in documents.skipped if line not in known]
    if (more := len(left_out) - _MOST_LOGGED - 1) > 0:
        left_out[_MOST_LOGGED:-1] = [f"{more:,} more that cannot be read"]
    for line in left_out:
        logger.warning("Left out %s", line)
    # All of these, since nothing else shows that an answer may be missing.
    for line in documents.warnings:
        if line not in known:
            logger.warning("Read only in part: %s", line)


def _globs(setting: str, given: str | Iterable[str] | None) -> list[str]:
    globs = [given] if isinstance(given, str) else list(given or ())
    if not all(isinstance(glob, str) and glob.strip() for glob in globs):
        raise InputError(f"`{setting}` takes globs, such as '*.pdf' or 'drafts/'")
    return globs
