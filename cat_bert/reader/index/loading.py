"""Finds the documents among paths, and reads those that are new or changed, on every core."""

import contextlib
import functools
import hashlib
import logging
import queue
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from cat_bert.core import limits, machine
from cat_bert.core.files import read_bytes
from cat_bert.core.paths import PACKAGE
from cat_bert.core.progress import progress_bar
from cat_bert.core.storage import cache
from cat_bert.errors import InputError
from cat_bert.reader.documents import tessdata
from cat_bert.reader.documents.folders import FolderWalker
from cat_bert.reader.documents.formats import suffix_of
from cat_bert.reader.documents.isolation import Parser
from cat_bert.reader.documents.names import printable
from cat_bert.reader.index.entries import Entry, Origin
from cat_bert.reader.index.store import Record, Store

MAX_FILES = 100_000
_MAX_PROCESSES = 4  # Each may take gigabytes.
_SECONDS_BETWEEN_SAVES = 2
# A file system's clock is coarse, so a file this new could change again and keep its stamp.
_TIMESTAMP_RESOLUTION_SECONDS = 2
_LIBRARIES = """chardet liteparse lxml mammoth markdown_it_py mdit_py_plugins openpyxl py3langid
    pypdfium2 pyspellchecker pystemmer python_pptx selectolax tinycss2 w3lib"""

logger = logging.getLogger(__name__)

Result = Entry | InputError


class Sources(NamedTuple):
    """What the user asked to be read."""

    paths: Sequence[Path]
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    max_characters: int = limits.MAX_CHARACTERS  # Of one document.


class ListedFile(NamedTuple):
    origin: Origin
    real_path: str
    folders: tuple[str, ...]

    @property
    def name(self) -> str:
        return printable(str(self.origin.path))


class Listing(NamedTuple):
    files: list[ListedFile]
    problems: list[str]  # A line for each document that cannot be reached.
    non_documents: list[str]  # A line that sums up the files that are not documents.


def list_files(sources: Sources) -> Listing:
    walker = FolderWalker(sources.include, sources.exclude)
    found: dict[str, ListedFile] = {}  # By real path, so that a file reached twice is read once.
    for given in sources.paths:
        for path, real_path in walker.files(given):
            # With several given, their own names tell them apart too.
            folders = path.parts[max(len(given.parts) - (len(sources.paths) > 1), 0) : -1]
            found.setdefault(real_path, ListedFile(Origin.of(path), real_path, folders))
            if len(found) > MAX_FILES:
                raise InputError(f"{given}: more than the limit of {MAX_FILES:,} documents")
    return Listing(list(found.values()), walker.problems, walker.filter.summary())


def read_files(
    files: Sequence[ListedFile],
    max_characters: int,
    store: Store | None,
    known: dict[ListedFile, Result],
) -> dict[ListedFile, Result]:
    """In order. `known` has what an earlier call gave."""
    results = {file: known[file] for file in files if file in known}
    if store:
        new = [file for file in files if file not in results]
        saved = store.unchanged((f.real_path, _stamp(f), f.name) for f in new)
        for file in new:
            if (entry := saved.get(file.real_path)) and entry.summary.characters <= max_characters:
                results[file] = entry
    characters = sum(
        each.summary.characters for each in results.values() if isinstance(each, Entry)
    )
    unread = [file for file in files if file not in results]
    with (
        progress_bar(logger, "Opening", len(unread), "file", leave=False) as bar,
        _saving(store) as unsaved,
        _reading(unread, max_characters, store) as read,
    ):
        for file, (result, record) in zip(unread, read, strict=True):
            results[file] = result
            characters += result.summary.characters if isinstance(result, Entry) else 0
            if characters > limits.MAX_CHARACTERS:
                break
            unsaved(record)
            bar.update()
    if characters > (most := limits.MAX_CHARACTERS):
        raise InputError(f"the documents pass the limit of {most:,} characters")
    for file, result in results.items():
        if isinstance(result, Entry):
            result.origin = file.origin if file.origin.path.is_file() else None  # Or it is a pipe.
            result.folders = file.folders
    if store:
        unreadable = (f.real_path for f, result in results.items() if not isinstance(result, Entry))
        store.prune((file.real_path for file in files), unreadable)
    return {file: results[file] for file in files}


@contextlib.contextmanager
def _saving(store: Store | None) -> Iterator:
    """Gives a function that takes records. They are saved often, so that a stop loses little."""
    records: list[Record] = []
    saved_at = time.monotonic()

    def save(record: Record | None, is_last: bool = False) -> None:
        nonlocal saved_at
        records.extend([record] if record else [])
        if store and records and (is_last or time.monotonic() > saved_at + _SECONDS_BETWEEN_SAVES):
            store.save(records)
            records.clear()
            saved_at = time.monotonic()

    yield save
    save(None, is_last=True)


@contextlib.contextmanager
def _reading(
    files: Sequence[ListedFile], max_characters: int, store: Store | None
) -> Iterator[Iterator[tuple[Result, Record | None]]]:
    """Gives the results in order. Leaving it stops whatever is still being read."""
    count = min(machine.core_count(), _MAX_PROCESSES) if len(files) > 1 else 1
    idle: queue.SimpleQueue[Parser] = queue.SimpleQueue()

    def read(file: ListedFile) -> tuple[Result, Record | None]:
        parser = idle.get()
        try:
            return _read(file, max_characters, parser, store)
        except InputError as error:
            return InputError(printable(str(error))), None
        finally:
            idle.put(parser)

    with contextlib.ExitStack() as stack:
        threads = ThreadPoolExecutor(count)
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        for _ in range(count):
            idle.put(stack.enter_context(Parser()))
        # A lone path may be a pipe, and a thread that waits on it would outlast Ctrl-C.
        yield threads.map(read, files) if count > 1 else map(read, files)


def _read(
    file: ListedFile, max_characters: int, parser: Parser, store: Store | None
) -> tuple[Entry, Record | None]:
    path, name = file.origin.path, file.name
    data = read_bytes(path, name)
    if not (store and path.is_file()):
        return Entry.of(parser.parse(name, data, max_characters)), None
    # The file's own name counts, since it tells the format and may stand for the title.
    key = f"{hashlib.sha256(data).hexdigest()} {printable(path.name)} {_parser_version(name)}"
    entry = store.with_content(key, name)
    if not entry or entry.summary.characters > max_characters:
        entry = Entry.of(parser.parse(name, data, max_characters))
    is_stamp_reliable = (
        not file.origin.has_changed() and file.origin.age() > _TIMESTAMP_RESOLUTION_SECONDS
    )
    return entry, Record(file.real_path, _stamp(file) if is_stamp_reliable else "", key, entry)


def _stamp(file: ListedFile) -> str:
    return f"{file.origin.stamp} {printable(file.origin.path.name)} {_parser_version(file.name)}"


def _parser_version(name: str) -> str:
    """A scan is read again once Tesseract's data has been installed."""
    installed = tessdata.installed() if suffix_of(name) == ".pdf" else None
    return f"{_code_version()} {installed.languages if installed else ''}"


@functools.cache
def _code_version() -> str:
    """Changes with our code that reads and indexes files, and with the libraries under it."""
    ours = """core/files.py core/archives.py core/spreadsheets/*.py core/text/*.py
        reader/documents/**/*.py reader/index/*.py"""
    code = [path for pattern in ours.split() for path in PACKAGE.glob(pattern)]
    # The names of their metadata folders have their versions, and are far quicker to read.
    installed = (
        found.name.lower() for folder in sys.path for found in Path(folder).glob("*.dist-info")
    )
    versions = sorted({name for name in installed if name.partition("-")[0] in _LIBRARIES.split()})
    return cache.key(" ".join(versions), sorted(code))
