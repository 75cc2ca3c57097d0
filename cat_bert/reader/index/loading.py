"""Gives listed files their entries: from the saved index, or by parsing them on every core."""

import contextlib
import functools
import hashlib
import logging
import os
import queue
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cat_bert.core import limits, machine
from cat_bert.core.files import read_bytes
from cat_bert.core.paths import PACKAGE
from cat_bert.core.progress import progress_bar
from cat_bert.core.storage import cache
from cat_bert.errors import InputError
from cat_bert.reader.documents import tessdata
from cat_bert.reader.documents.formats import suffix_of
from cat_bert.reader.documents.isolation import Parser
from cat_bert.reader.documents.names import printable
from cat_bert.reader.documents.secrets import holds_secrets
from cat_bert.reader.index.entries import Entry
from cat_bert.reader.index.listing import ListedFile
from cat_bert.reader.index.store import Record, Store

_MAX_PROCESSES = 4  # Each may take gigabytes.
_SECONDS_BETWEEN_SAVES = 2
# A file system's clock is coarse, so a file this new could change again and keep its stamp.
_TIMESTAMP_RESOLUTION_SECONDS = 2
_LIBRARIES = """chardet docutils liteparse lxml mammoth markdown_it_py mdit_py_plugins openpyxl
    py3langid pypdfium2 pyspellchecker pystemmer python_pptx selectolax tinycss2 w3lib"""

logger = logging.getLogger(__name__)


class HoldsSecrets(InputError):
    """It is counted, but not named."""


Result = Entry | InputError


def read_files(
    files: Sequence[ListedFile], max_characters: int, store: Store | None, characters: int = 0
) -> dict[ListedFile, Result]:
    """`max_characters` is for each file. `characters` counts those that were read before."""
    results: dict[ListedFile, Result] = {}
    saved = store.unchanged((f.real_path, _stamp(f), f.name) for f in files) if store else {}
    for file in files:
        if (entry := saved.get(file.real_path)) and entry.summary.characters <= max_characters:
            results[file], characters = entry, characters + entry.summary.characters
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
    if characters > limits.MAX_CHARACTERS:
        raise InputError(f"the documents pass the limit of {limits.MAX_CHARACTERS:,} characters")
    for file, result in results.items():
        if isinstance(result, Entry):
            result.origin, result.folders = None if _is_a_pipe(file) else file.origin, file.folders
    return results


def _is_a_pipe(file: ListedFile) -> bool:
    return file.is_named and (path := Path(file.origin.path)).exists() and not path.is_file()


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
            return type(error)(printable(str(error))), None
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
    name = file.name
    data = read_bytes(Path(file.origin.path), name)
    store = None if _is_a_pipe(file) else store
    key = f"{hashlib.sha256(data).hexdigest()} {_how_it_is_read(file)}" if store else ""
    entry = store.with_content(key, name) if store else None
    if not entry or entry.summary.characters > max_characters:
        entry = Entry.of(parser.parse(name, data, max_characters))
        if not file.is_named and holds_secrets(entry.document, file.real_path):
            raise HoldsSecrets
    if not store:
        return entry, None
    is_reliable = (
        not file.origin.has_changed() and file.origin.age() > _TIMESTAMP_RESOLUTION_SECONDS
    )
    return entry, Record(file.real_path, _stamp(file) if is_reliable else "", key, entry)


def _stamp(file: ListedFile) -> str:
    return f"{file.origin.stamp} {_how_it_is_read(file)}"


def _how_it_is_read(file: ListedFile) -> str:
    """Its name tells the format and may be its title. One named outright may hold secrets."""
    names = (os.path.basename(path) for path in (file.origin.path, file.real_path))  # noqa: PTH119
    return printable(f"{' '.join(names)} {file.is_named} {_parser_version(file.name)}")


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
