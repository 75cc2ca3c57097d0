"""The saved index: each file's text, chunks and vectors, in SQLite in the user's cache.

It is only a cache. Whatever goes wrong with it costs time, and never an answer.
"""

import contextlib
import functools
import json
import logging
import os
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cat_bert.core.storage import cache
from cat_bert.errors import RunError, first_line
from cat_bert.reader.index.analysis import CHUNKS, POSTINGS, Analysis
from cat_bert.reader.index.entries import Entry, Summary
from cat_bert.reader.index.listing import is_missing_or_empty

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
_LOCK_TIMEOUT_SECONDS = 5  # For another process that is writing.
_PAUSE_SECONDS = 60  # After that, so that a locked index is not waited for once for each file.
# The vectors of files that are away are used by a path of this prefix and the time when they went.
_AWAY, _SECONDS_AWAY = b"\0away ", 7 * 24 * 3600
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
        self._has_warned, self._paused_until = False, 0.0

    def unchanged(self, files: Iterable[tuple[str, str, str]]) -> dict[str, Entry]:
        """By path, for each path, stamp and name that has been saved with that stamp."""
        found, query = {}, f"SELECT {_COLUMNS} FROM files WHERE path = ? AND stamp = ?"
        with self._ignoring_failures(), self._connected() as database:
            for path, stamp, name in files:
                if entry := _entry(name, database.execute(query, (os.fsencode(path), stamp))):
                    found[path] = entry
        return found

    def with_content(self, key: str, name: str) -> Entry | None:
        """For a file that was only touched, moved or copied."""
        query = f"SELECT {_COLUMNS} FROM files WHERE key = ?"
        with self._ignoring_failures(), self._connected() as database:
            return _entry(name, database.execute(query, (key,)))
        return None

    def save(self, records: Sequence[Record]) -> None:
        rows = [_row(record) for record in records]
        with self._ignoring_failures(), self._connected(writes=True) as database:
            used = _delete_files(database, [record.path for record in records])
            database.executemany("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            for path, _, _, entry in records:
                keys = set(entry.analysis.chunks["passage_key"].tolist())
                uses = [(os.fsencode(path), key) for key in keys]
                database.executemany("INSERT INTO uses VALUES (?, ?)", uses)
            _drop_unused(database, used)

    def prune(self, roots: Sequence[str], current: Set[str], unreadable: Set[str]) -> bool:
        """Removes each file under `roots` that is not `current`, and any other that is gone.

        Its text goes at once. If the file may come back, as a network drive's does, its vectors
        stay for a week. Gives False if the index was locked.
        """
        prefixes = tuple(os.path.join(root, "") for root in roots)  # noqa: PTH118
        is_away = functools.cache(is_missing_or_empty)
        with self._ignoring_failures():
            with self._connected() as database:
                saved = {os.fsdecode(p) for (p,) in database.execute("SELECT path FROM files")}
                query = "SELECT DISTINCT path FROM uses WHERE path BETWEEN ? AND ?"
                long_away = (_AWAY, _away_since(time.time() - _SECONDS_AWAY))
                expired = [os.fsdecode(path) for (path,) in database.execute(query, long_away)]
            gone = [
                path
                for path in saved - current
                if path in roots or path.startswith(prefixes) or not os.path.exists(path)  # noqa: PTH110
            ]
            away = [path for path in gone if path in unreadable or is_away(Path(path).parent)]
            if gone or expired:
                with self._connected(writes=True) as database:
                    moves = [(_away_since(time.time()), os.fsencode(path)) for path in away]
                    database.executemany(
                        "UPDATE OR REPLACE uses SET path = ? WHERE path = ?", moves
                    )
                    _drop_unused(database, _delete_files(database, gone + expired))
        return not self._is_paused()

    def vectors(self, model: str, keys: Sequence[int]) -> dict[int, bytes]:
        found: dict[int, bytes] = {}
        with self._ignoring_failures(), self._connected() as database:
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
        with self._ignoring_failures(), self._connected(writes=True) as database:
            database.executemany(statement, rows)

    def _is_paused(self) -> bool:
        return time.monotonic() < self._paused_until

    def _connected(self, writes: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        if self._is_paused():
            raise _NothingSavedError
        return _connected(writes)

    @contextlib.contextmanager
    def _ignoring_failures(self) -> Iterator[None]:
        try:
            yield
        except _NothingSavedError:
            pass
        # A damaged schema can make SQLite's own message undecodable.
        except (sqlite3.Error, OSError, RuntimeError, UnicodeDecodeError, TypeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_BUSY:
                self._paused_until = time.monotonic() + _PAUSE_SECONDS
            # A RuntimeError says that there is no home folder.
            if not isinstance(error, OSError | RuntimeError) and code not in _TRANSIENT_ERRORS:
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


def _away_since(seconds: float) -> bytes:
    return _AWAY + b"%012d" % seconds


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
