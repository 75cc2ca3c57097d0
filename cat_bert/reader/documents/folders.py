"""Finds the documents in a folder on the disk, under the user's globs."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from cat_bert.errors import InputError
from cat_bert.reader.documents.folder_filter import OPENING_BYTES, FolderFilter, is_hidden
from cat_bert.reader.documents.globs import Globs


class FolderWalker:
    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        #: For each file that would have been read and cannot be, its name and the cause.
        self.problems: list[str] = []
        self._include, self._exclude = include, exclude
        self.filter = FolderFilter()

    def files(self, given: Path) -> Iterator[tuple[Path, str]]:
        """Each with its real path. A file that is named outright is always read."""
        try:
            given.stat()
        except OSError as error:  # A mistyped name should not pass for an unreadable file.
            raise InputError(f"{given}: {error.strerror}") from None
        if not given.is_dir():
            yield given, os.path.realpath(given)
            return
        root, globs = given.resolve(), Globs(given, self._include, self._exclude)
        for folder, folders, names in os.walk(given, onerror=self._report):
            inside = "".join(f"{part}/" for part in Path(folder).relative_to(given).parts)
            wanted = (name for name in sorted(folders) if not globs.is_excluded(f"{inside}{name}/"))
            folders[:] = [name for name in wanted if self._is_entered(Path(folder, name), root)]
            for name in sorted(names):
                try:
                    if self._is_read(path := Path(folder, name), inside + name, root, globs):
                        yield path, os.path.realpath(path)
                except OSError as error:
                    self._report(error)

    def _is_entered(self, path: Path, root: Path) -> bool:
        is_kept = self.filter.keeps_folder(path.name, lambda name: os.path.lexists(path / name))
        return is_kept and self._stays_inside(path, root)

    def _is_read(self, path: Path, inside: str, root: Path, globs: Globs) -> bool:
        if is_hidden(path.name) or globs.is_excluded(inside) or not globs.is_included(inside):
            return False
        is_named = globs.is_named(inside)
        if not (is_named or self.filter.keeps_name(path.name)) or not self._stays_inside(
            path, root
        ):
            return False
        if path.is_symlink():  # It must not bring in what would be passed over under its own name.
            target = Path(os.path.realpath(path)).relative_to(root)
            if any(map(is_hidden, target.parts)) or globs.is_excluded(target.as_posix()):
                return False
            if not (is_named or self.filter.keeps_name(target.name)):
                return False
        if not path.is_file():  # Opening a named pipe would wait for ever.
            self.problems.append(f"{path}: not a regular file")
            return False
        with path.open("rb") as file:
            return self.filter.keeps_content(file.read(OPENING_BYTES))

    def _stays_inside(self, path: Path, root: Path) -> bool:
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
            self.problems.append(f"{path}: a link that leads out of the folder")
            return False
        return True

    def _report(self, error: OSError) -> None:
        self.problems.append(f"{error.filename}: {error.strerror}")
