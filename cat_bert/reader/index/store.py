"""The saved index: each file's text, chunks and vectors, in SQLite in the user's cache.

It is only a cache. Whatever goes wrong with it costs time, and never an answer.
"""

import contextlib
import json
import logging
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cat_bert.core.storage import cache
from cat_bert.errors import RunError, first_line
from cat_bert.reader.index.analysis import CHUNKS, POSTINGS, Analysis
from cat_bert.reader.index.entries import Entry, Summary

# What is deleted is overwritten, and its room is given back.
_SETTINGS = "PRAGMA secure_delete = ON; PRAGMA auto_vacuum = FULL;"
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT, key TEXT, checksum INTEGER,
        summary BLOB, words BLOB, parts BLOB, postings BLOB, document BLOB);
    CREATE INDEX IF NOT EXISTS files_by_key ON files (key);
    CREATE TABLE IF NOT EXISTS uses (path BLOB, passage INTEGER, PRIMARY KEY (path, passage))
        WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS uses_by_passage ON uses (passage);
    CREATE TABLE IF NOT EXISTS vectors (passage INTEGER, model TEXT, checksum INTEGER, vector BLOB,
        PRIMARY KEY (passage, model));
"""
_COLUMNS = "key, checksum, summary, words, parts, postings, document"
_LOCK_TIMEOUT_SECONDS = 30  # Seconds to wait for another process that is writing.
_MAX_PARAMETERS = 500  # Values in one statement.
# Any other error means damage.
_TRANSIENT_ERRORS = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
}
_TRANSIENT_ERRORS |= {sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM, sqlite3.SQLITE_TOOBIG}

logger = logging.getLogger(__name__)


class Record(NamedTuple):
    """`stamp` stands for the file as it is on the disk, and `key` for its content."""

    path: str
    stamp: str
    key: str
    entry: Entry


def folder() -> Path:
    return cache.folder("index")


def clear() -> int:
    """Gives how many bytes it removed."""
    removed = 0
    for path in folder().glob("index-*"):
        try:
            removed += path.stat().st_size
            path.unlink()
        except FileNotFoundError:
            continue
        except OSError as error:
            raise RunError(f"cannot remove {path}: {error.strerror}") from None
    return removed


class Store:
    """Each call has a connection of its own, so threads and processes may share it."""

    def __init__(self) -> None:
        self._has_warned = False

    def unchanged(self, files: Iterable[tuple[str, str, str]]) -> dict[str, Entry]:
        """By path, for each path, stamp and name that has been saved with that stamp."""
        found, query = {}, f"SELECT {_COLUMNS} FROM files WHERE path = ? AND stamp = ?"
        with self._ignoring_failures(), _connected() as database:
            for path, stamp, name in files:
                if entry := _entry(name, database.execute(query, (os.fsencode(path), stamp))):
                    found[path] = entry
        return found

    def with_content(self, key: str, name: str) -> Entry | None:
        """For a file that was only touched, moved or copied."""
        query = f"SELECT {_COLUMNS} FROM files WHERE key = ?"
        with self._ignoring_failures(), _connected() as database:
            return _entry(name, database.execute(query, (key,)))
        return None

    def save(self, records: Sequence[Record]) -> None:
        rows = [_row(record) for record in records]
        with self._ignoring_failures(), _connected(writes=True) as database:
            used = _delete_files(database, [record.path for record in records])
            database.executemany("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            for path, _, _, entry in records:
                keys = set(entry.analysis.chunks["passage_key"].tolist())
                uses = [(os.fsencode(path), key) for key in keys]
                database.executemany("INSERT INTO uses VALUES (?, ?)", uses)
            _drop_unused(database, used)

    def prune(self, current: Iterable[str], unreadable: Iterable[str]) -> None:
        """Removes what belonged to files that are gone, from any folder, or cannot now be read."""
        with self._ignoring_failures():
            with _connected() as database:
                saved = {
                    os.fsdecode(path) for (path,) in database.execute("SELECT path FROM files")
                }
            gone = {path for path in saved - set(current) if not os.path.exists(path)}  # noqa: PTH110
            if gone := gone | saved.intersection(unreadable):
                with _connected(writes=True) as database:
                    _drop_unused(database, _delete_files(database, gone))

    def vectors(self, model: str, keys: Sequence[int]) -> dict[int, bytes]:
        found: dict[int, bytes] = {}
        with self._ignoring_failures(), _connected() as database:
            for first in range(0, len(keys), _MAX_PARAMETERS):
                some = keys[first : first + _MAX_PARAMETERS]
                query = f"""SELECT passage, checksum, vector FROM vectors
                    WHERE passage IN ({", ".join("?" * len(some))}) AND model = ?"""
                for key, checksum, vector in database.execute(query, (*some, model)):
                    if isinstance(vector, bytes) and checksum == _checksum([b"%d" % key, vector]):
                        found[key] = vector
        return found

    def save_vectors(self, model: str, vectors: dict[int, bytes]) -> None:
        """Only those of files that are saved, so that none outlives its file."""
        rows = [(key, model, _checksum([b"%d" % key, v]), v, key) for key, v in vectors.items()]
        statement = """INSERT OR REPLACE INTO vectors SELECT ?, ?, ?, ?
            WHERE EXISTS (SELECT 1 FROM uses WHERE passage = ?)"""
        with self._ignoring_failures(), _connected(writes=True) as database:
            database.executemany(statement, rows)

    @contextlib.contextmanager
    def _ignoring_failures(self) -> Iterator[None]:
        try:
            yield
        except _NothingSavedError:
            pass
        # A damaged schema can make SQLite's own message undecodable.
        except (sqlite3.Error, OSError, RuntimeError, UnicodeDecodeError, TypeError) as error:
            is_unavailable = isinstance(
                error, OSError | RuntimeError
            )  # Or there is no home folder.
            if (
                not is_unavailable
                and getattr(error, "sqlite_errorcode", 0) & 0xFF not in _TRANSIENT_ERRORS
            ):
                logger.warning("The saved index is damaged, and will be made again")
                with contextlib.suppress(RunError):
                    clear()
            elif not self._has_warned:
                self._has_warned = True
                logger.warning(
                    "The index cannot be saved (%s); going on without", first_line(error)
                )


class _NothingSavedError(Exception):
    pass


@contextlib.contextmanager
def _connected(writes: bool = False) -> Iterator[sqlite3.Connection]:
    """All that is written inside it is saved, or none."""
    path = folder() / "index-1.sqlite3"
    if not path.exists():
        if not writes:
            raise _NothingSavedError
        # It holds the documents' text, so it is for their owner alone.
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600)
    address = f"{path.absolute().as_uri()}?mode=rw"
    connection = sqlite3.connect(address, timeout=_LOCK_TIMEOUT_SECONDS, uri=True)
    with contextlib.closing(connection) as database, database:
        if writes:
            database.executescript(f"{_SETTINGS} BEGIN IMMEDIATE; {_SCHEMA}")
        elif not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise _NothingSavedError  # Another process is making it.
        yield database


def _delete_files(database: sqlite3.Connection, paths: Iterable[str]) -> list[tuple[int]]:
    """Gives the passages that they used."""
    used: list[tuple[int]] = []
    for path in map(os.fsencode, paths):
        used += database.execute("SELECT passage FROM uses WHERE path = ?", (path,))
        database.execute("DELETE FROM uses WHERE path = ?", (path,))
        database.execute("DELETE FROM files WHERE path = ?", (path,))
    return used


def _drop_unused(database: sqlite3.Connection, passages: list[tuple[int]]) -> None:
    unused = "NOT EXISTS (SELECT 1 FROM uses WHERE uses.passage = vectors.passage)"
    database.executemany(f"DELETE FROM vectors WHERE passage = ? AND {unused}", passages)


def _row(record: Record) -> tuple:
    path, stamp, key, entry = record
    chunks, postings, language, words = entry.analysis
    summary = json.dumps([*entry.summary, language]).encode()
    blobs = [summary, words.encode(), chunks.tobytes(), postings.tobytes(), entry.pack()]
    return os.fsencode(path), stamp, key, _checksum([key.encode(), *blobs]), *blobs


def _entry(name: str, rows: sqlite3.Cursor) -> Entry | None:
    """SQLite does not notice a changed byte within a value, which would be a changed quotation."""
    if not (row := rows.fetchone()):
        return None
    key, checksum, *blobs = row
    if not all(isinstance(b, bytes) for b in blobs) or checksum != _checksum(
        [str(key).encode(), *blobs]
    ):
        return None
    summary, words, chunks, postings, packed = blobs
    characters, pages, warnings, title, language = json.loads(summary)
    entry = Entry(name, Summary(characters, pages, tuple(warnings), title), packed)
    arrays = np.frombuffer(chunks, CHUNKS), np.frombuffer(postings, POSTINGS)
    entry.analysis = Analysis(*arrays, language, words.decode())
    return entry


def _checksum(blobs: Iterable[bytes]) -> int:
    checksum = 0
    for blob in blobs:
        checksum = zlib.crc32(blob, checksum)
    return checksum
