"""Reads files and folders, and goes on past a file that cannot be read."""

import logging
import mimetypes
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from cat_bert.documents.document import Document
from cat_bert.documents.formats import FORMATS, MAX_CHARACTERS, read_document
from cat_bert.errors import InputError
from cat_bert.progress import progress_bar

MAX_FILES = 100_000

# In a folder, a file of any other known type is left out, though it may be text: a page's scripts
# and styles are. A name of no known type, such as README or LICENSE-2.0, is tried.
_SUFFIXES = {".txt", ".md", ".markdown", ".rst", ".csv", ".tsv", ".html", ".htm", ".xhtml", ".pdf"}
_OTHER_SUFFIXES = mimetypes.MimeTypes().types_map[True].keys() - _SUFFIXES - {".docx"}

logger = logging.getLogger(__name__)


def load(paths: Sequence[Path]) -> tuple[list[Document], list[str]]:
    """The documents, and for each file left out its name and the cause."""
    documents: list[Document] = []
    problems: list[str] = []
    found: dict[str, Path] = {}  # By real path, so that a file reached twice is read once.
    for given in paths:
        for path in _files(given, problems.append):
            found.setdefault(os.path.realpath(path), path)
            if len(found) + len(problems) > MAX_FILES:
                raise InputError(f"{given}: more than the limit of {MAX_FILES:,} files")
    room = MAX_CHARACTERS
    with progress_bar(logger, "Opening", len(found), "file", leave=False) as bar:
        for path in found.values():
            try:
                documents.append(read_document(path, printable(str(path))))
                room -= len(documents[-1].text)
            except InputError as error:
                problems.append(str(error))
            if room < 0:
                raise InputError(f"the documents pass the limit of {MAX_CHARACTERS:,} characters")
            bar.update()
    problems = [printable(problem) for problem in problems]
    if not documents and len(problems) == 1:
        raise InputError(problems[0])
    for problem in problems:
        logger.warning("Left out %s", problem)
    if not documents:
        first = f", starting with {problems[0]}" if problems else ""
        raise InputError(f"{', '.join(map(str, paths))}: no file can be read as {FORMATS}{first}")
    return documents, problems


def expanded(path: str | os.PathLike[str]) -> Path:
    """A shell leaves the ~ of --flag=~/file as it is."""
    try:
        return Path(path).expanduser()
    except RuntimeError:  # No such user, so the ~ is part of a name.
        return Path(path)


def printable(name: str) -> str:
    """A file's name can hold a terminal's escape codes, or bytes that are not text."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], name)


def _files(given: Path, report: Callable[[str], None]) -> Iterator[Path]:
    try:
        given.stat()
    except OSError as error:  # A mistyped name should not pass for an unreadable file.
        raise InputError(f"{given}: {error.strerror}") from None
    if not given.is_dir():
        yield given
        return
    root = given.resolve()
    for folder, folders, names in os.walk(
        given, onerror=lambda error: report(f"{error.filename}: {error.strerror}")
    ):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        # Word keeps a hidden ~$ file beside each document that is open.
        for name in sorted(name for name in names + folders if not name.startswith((".", "~$"))):
            path = Path(folder, name)
            try:
                if _is_to_be_read(path, root):
                    yield path
            except (InputError, OSError) as error:
                report(f"{path}: {getattr(error, 'strerror', error)}")


def _is_to_be_read(path: Path, root: Path) -> bool:
    """Refuses what a user would expect to be read, and is not."""
    if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
        raise InputError("a link that leads out of the folder")
    if path.is_dir():
        return False
    if Path(path.name.lower().removesuffix(".gz")).suffix in _OTHER_SUFFIXES:
        raise InputError(f"not {FORMATS}")
    if not path.is_file():  # Opening a named pipe would wait for ever.
        raise InputError("not a regular file")
    return True
