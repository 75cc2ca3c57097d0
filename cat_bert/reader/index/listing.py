"""Lists the documents among the paths that a user gave, with what tells that one has changed."""

import os
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from cat_bert.errors import InputError
from cat_bert.reader.documents.folder_filter import PassedOver
from cat_bert.reader.documents.folders import FolderWalker
from cat_bert.reader.documents.names import printable

MAX_FILES = 100_000


class Origin(NamedTuple):
    """The file that a document was read from, and its status then. One that is gone has zeros."""

    path: str
    size: int = 0
    modified_ns: int = 0
    changed_ns: int = 0  # It moves with any write, also one that sets `modified_ns` back.
    inode: int = 0

    @classmethod
    def of(cls, path: str) -> Self:
        try:
            stat = os.stat(path)  # noqa: PTH116  Making a Path takes longer than this.
        except OSError:
            return cls(path)
        return cls(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)

    @property
    def stamp(self) -> str:
        return " ".join(map(str, self[1:]))

    def has_changed(self) -> bool:
        return self.of(self.path) != self

    def age(self) -> float:
        """Seconds since it was last written."""
        return time.time() - max(self.modified_ns, self.changed_ns) / 1e9


class ListedFile(NamedTuple):
    origin: Origin
    real_path: str
    folders: tuple[str, ...]  # Their names help the search.
    is_named: bool  # Outright, and not found in a folder.

    @property
    def name(self) -> str:
        return printable(self.origin.path)


class Listing(NamedTuple):
    files: list[ListedFile]
    problems: list[str]  # A line for each document that cannot be reached.
    passed_over: PassedOver

    def with_edits(self, stale: Collection[Origin]) -> "Listing | None":
        """With those files' status as it is now. None unless each is still a file in its place."""
        if not (paths := {origin.path for origin in stale}):
            return None
        files = list(self.files)
        for at, file in enumerate(files):
            if (path := file.origin.path) in paths:
                if not os.path.isfile(path) or os.path.realpath(path) != file.real_path:  # noqa: PTH113
                    return None
                files[at] = file._replace(origin=Origin.of(path))
        return self._replace(files=files)


class Root:
    """A path that the user gave."""

    def __init__(self, path: Path) -> None:
        self.path, self.real_path = path, os.path.realpath(path)
        self._folder = path if path.is_dir() else path.parent
        self._identity = self._identity_now()

    def is_away(self) -> bool:
        """Whether its folder has gone, or is an empty stand-in, as a drive's mount point is."""
        return self._identity_now() != self._identity and is_missing_or_empty(self._folder)

    def _identity_now(self) -> tuple[int, int] | None:
        try:
            stat = self._folder.stat()
        except OSError:
            return None
        return stat.st_dev, stat.st_ino


def is_missing_or_empty(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            return not any(entries)
    except OSError:
        return True


def list_files(
    paths: Sequence[Path], include: Sequence[str], exclude: Sequence[str], present: Sequence[Path]
) -> Listing:
    """Of the `paths` that the user gave, it lists those that are `present`."""
    walker = FolderWalker(include, exclude)
    found: dict[str, ListedFile] = {}  # By real path, so that a file reached twice is read once.
    for given in present:
        # With several given, their own names tell them apart too.
        top = given.parts[-1:] * (len(paths) > 1)
        for path, real_path, subfolders in walker.files(given):
            is_named, folders = subfolders is None, () if subfolders is None else top + subfolders
            file = ListedFile(Origin.of(path), real_path, folders, is_named)
            if found.setdefault(real_path, file) is not file and is_named:
                found[real_path] = found[real_path]._replace(is_named=True)
            if len(found) > MAX_FILES:
                raise InputError(f"{given}: more than the limit of {MAX_FILES:,} documents")
    return Listing(list(found.values()), walker.problems, walker.filter.passed_over)
