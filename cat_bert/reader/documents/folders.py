"""Finds the documents in a folder on the disk, under the user's globs.

A watched folder is listed again and again, so this opens no file, and keeps paths as strings.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cat_bert.errors import InputError
from cat_bert.reader.documents.folder_filter import FolderFilter, is_hidden
from cat_bert.reader.documents.globs import Globs


class FoundFile(NamedTuple):
    path: str  # As the user would write it.
    real_path: str
    subfolders: tuple[str, ...] | None  # Below the given folder. None if it was named outright.


class FolderWalker:
    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        #: For each file that would have been read and cannot be, its name and the cause.
        self.problems: list[str] = []
        self.filter = FolderFilter()
        self._include, self._exclude = include, exclude

    def files(self, given: Path) -> Iterator[FoundFile]:
        """A file that is named outright is always read."""
        try:
            given.stat()
        except OSError as error:  # A mistyped name should not pass for an unreadable file.
            raise InputError(f"{given}: {error.strerror}") from None
        if not given.is_dir():
            yield FoundFile(str(given), os.path.realpath(given), None)
            return
        root, globs = given.resolve(), Globs(given, self._include, self._exclude)
        waiting: list[tuple[str, ...]] = [()]
        while waiting:
            subfolders = waiting.pop()
            folder, entered = given.joinpath(*subfolders), []
            inside = "".join(f"{name}/" for name in subfolders)
            prefix, real_prefix = (str(each / "_")[:-1] for each in (folder, root / inside))
            for entry in self._entries(folder):
                if is_hidden(name := entry.name):
                    continue
                try:
                    if entry.is_dir():
                        if self._is_entered(folder / name, inside + name, root, globs):
                            entered.append((*subfolders, name))
                    elif self._is_read(entry, inside + name, root, globs):
                        is_link = entry.is_symlink()
                        real_path = os.path.realpath(entry) if is_link else real_prefix + name
                        yield FoundFile(prefix + name, real_path, subfolders)
                except OSError as error:
                    self._report(error)
            waiting += reversed(entered)

    def _entries(self, folder: Path) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as entries:
                return sorted(entries, key=lambda entry: entry.name)
        except OSError as error:
            self._report(error)
            return []

    def _is_entered(self, path: Path, inside: str, root: Path, globs: Globs) -> bool:
        if globs.is_excluded(f"{inside}/"):
            return False
        if not self.filter.keeps_folder(path.name, lambda name: os.path.lexists(path / name)):
            return False
        # By where it really is, since Windows does not call a junction a link. What a link inside
        # the folder leads to is found under its own name.
        real_path = Path(os.path.realpath(path))
        return self._stays_inside(path, real_path, root) and real_path == root / inside

    def _is_read(self, entry: os.DirEntry[str], inside: str, root: Path, globs: Globs) -> bool:
        if not self._is_wanted(inside, globs):
            return False
        if entry.is_symlink():  # It must not bring in what is passed over under its own name.
            target = Path(os.path.realpath(entry))
            if not self._stays_inside(Path(entry), target, root):
                return False
            *folders, name = target.relative_to(root).parts
            is_in_plain_view = all(map(FolderFilter().keeps_folder, folders))
            if not is_in_plain_view or globs.is_excluded("/".join([*folders, name])):
                return False
            if is_hidden(name) or not (globs.is_named(inside) or self.filter.keeps_name(name)):
                return False
        if not entry.is_file():  # Opening a named pipe would wait for ever.
            self.problems.append(f"{Path(entry)}: not a regular file")
            return False
        return True

    def _is_wanted(self, inside: str, globs: Globs) -> bool:
        if globs.is_excluded(inside) or not globs.is_included(inside):
            return False
        return globs.is_named(inside) or self.filter.keeps_name(inside.rpartition("/")[2])

    def _stays_inside(self, path: Path, real_path: Path, root: Path) -> bool:
        if not real_path.is_relative_to(root):
            self.problems.append(f"{path}: a link that leads out of the folder")
        return real_path.is_relative_to(root)

    def _report(self, error: OSError) -> None:
        self.problems.append(f"{error.filename}: {error.strerror}")
