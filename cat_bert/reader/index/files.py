"""The index entries of some files and folders, brought up to date on request."""

import logging
import os
from collections.abc import Iterable
from typing import Self

from cat_bert.core import limits
from cat_bert.core.paths import AnyPath, expanded
from cat_bert.errors import InputError
from cat_bert.reader.documents.formats import FORMAT_NAMES
from cat_bert.reader.documents.names import printable
from cat_bert.reader.index import loading
from cat_bert.reader.index.entries import Entry, warnings_of
from cat_bert.reader.index.store import Store

_MAX_LOGGED = 20
_MAX_UNSAVED_BYTES = 10_000  # One file this short is ready in a moment, so no copy of it is kept.

logger = logging.getLogger(__name__)


class IndexedFiles:
    def __init__(self, sources: loading.Sources) -> None:
        self._sources, self.paths = sources, sources.paths
        self._results: dict[loading.ListedFile, loading.Result] = {}
        self._store = Store()
        self._read(loading.list_files(sources))
        self._check_any_was_read()

    @classmethod
    def open(
        cls,
        paths: AnyPath | Iterable[AnyPath],
        include: str | Iterable[str] | None = (),
        exclude: str | Iterable[str] | None = (),
        max_characters: int = limits.MAX_CHARACTERS,
    ) -> Self:
        """Checks a user's arguments, which are those of `Documents.load`."""
        given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        if not (given and all(isinstance(path, str | os.PathLike) and path for path in given)):
            raise InputError("`documents` must name one or more files or folders")
        globs = _globs("include", include), _globs("exclude", exclude)
        return cls(loading.Sources(list(map(expanded, given)), *globs, max_characters))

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
    def non_documents(self) -> list[str]:
        """A line that sums up the files that are not documents, if there are any."""
        return self._listing.non_documents

    @property
    def skipped(self) -> list[str]:
        return self._problems + self.non_documents

    def refresh(self) -> bool:
        """Says whether a file was added, changed or removed."""
        existing = [path for path in self.paths if os.path.exists(path)]  # noqa: PTH110
        listing = loading.list_files(self._sources._replace(paths=existing))
        if listing == self._listing:
            return False
        logged = {*self.skipped, *warnings_of(self.entries)}
        self._read(listing)
        self._log(logged)
        return True

    def _read(self, listing: loading.Listing) -> None:
        files = listing.files
        is_short = len(files) == 1 and files[0].origin.size <= _MAX_UNSAVED_BYTES
        store = None if is_short else self._store
        results = loading.read_files(files, self._sources.max_characters, store, self._results)
        self._listing, self._results, self.store = listing, results, store
        self.entries = [result for result in results.values() if isinstance(result, Entry)]
        errors = (str(result) for result in results.values() if not isinstance(result, Entry))
        self._problems = [*map(printable, listing.problems), *errors]

    def _check_any_was_read(self) -> None:
        problems = self._problems
        if not self.entries and len(problems) == 1:
            raise InputError(problems[0])
        self._log(set())
        if not self.entries:
            paths = ", ".join(map(str, self.paths))
            which = "that matches `include` " * bool(self._sources.include)
            first = f", starting with {problems[0]}" if problems else ""
            hint = "; name others outright or with `include`" * bool(self.non_documents)
            raise InputError(f"{paths}: no file {which}can be read as {FORMAT_NAMES}{first}{hint}")

    def _log(self, already_logged: set[str]) -> None:
        left_out = [line for line in self.skipped if line not in already_logged]
        if (more := len(left_out) - _MAX_LOGGED - 1) > 0:
            left_out[_MAX_LOGGED:-1] = [f"{more:,} more that cannot be read"]
        for line in left_out:
            logger.warning("Left out %s", line)
        # All of these, since nothing else shows that an answer may be missing.
        for line in warnings_of(self.entries):
            if line not in already_logged:
                logger.warning("Read only in part: %s", line)


def _globs(setting: str, given: str | Iterable[str] | None) -> list[str]:
    globs = [given] if isinstance(given, str) else list(given or ())
    if not all(isinstance(glob, str) and glob.strip() for glob in globs):
        raise InputError(f"`{setting}` takes globs, such as '*.pdf' or 'drafts/'")
    return globs
