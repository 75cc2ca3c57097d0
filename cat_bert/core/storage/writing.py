"""Atomic writes of files and folders, and plain writes to streams."""

import contextlib
import errno
import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from cat_bert.errors import InputError, RunError, first_line

_PARTIAL = ".partial-"
_MAX_LINKS = 40  # As in Linux.


@contextlib.contextmanager
def reporting_write_errors(path: Path, *library_errors: type[Exception]) -> Iterator[None]:
    """Turns a failure to write, however a library raises it, into one line that names `path`."""
    failures: tuple[type[Exception], ...] = (OSError, *library_errors)
    try:
        yield
    except BrokenPipeError:  # The pipe's reader has exited, as with `| head`.
        raise
    except failures as error:
        # TensorFlow's messages end in "; " and the system's own words.
        cause = getattr(error, "strerror", None) or str(error).rpartition("; ")[2].split(" [")[0]
        named = Path(*(part for part in path.parts if not part.startswith(_PARTIAL)))
        raise RunError(f"cannot write {named}: {first_line(Exception(cause))}") from error


@contextlib.contextmanager
def temporary_sibling(path: Path, *library_errors: type[Exception]) -> Iterator[Path]:
    """Yields an unused name in `path`'s folder, and removes whatever is left under it."""
    partial = path.with_name(f"{_PARTIAL}{uuid.uuid4().hex[:12]}")
    with reporting_write_errors(path, *library_errors):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
        finally:
            remove(partial)


def publish(partial: Path, path: Path) -> None:
    """Syncs a finished file or folder to disk, then renames it to `path`."""
    for part in [partial, *partial.rglob("*")]:
        if part.is_file():
            with part.open("r+b") as file:
                os.fsync(file.fileno())
    if path.is_file():
        _copy_permissions(path, partial)
    try:
        partial.replace(path)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        shutil.copyfile(partial, path)  # A file mounted into a container cannot be renamed over.


def _copy_permissions(old: Path, new: Path) -> None:
    with contextlib.suppress(OSError):  # Some file systems, such as FAT, have none.
        shutil.copystat(old, new)  # Unlike copymode, this brings access lists, but also the times.
        os.utime(new)
    if sys.platform != "win32":
        with contextlib.suppress(OSError):  # Only root may give a file away.
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)


@contextlib.contextmanager
def staged(path: Path, *library_errors: type[Exception]) -> Iterator[Path]:
    """Yields a name to write a file or folder under, which becomes `path` on success."""
    with temporary_sibling(path, *library_errors) as partial:
        yield partial
        publish(partial, path)


@contextlib.contextmanager
def filling(folder: Path, last: str) -> Iterator[Path]:
    """Like `staged`, for an empty folder that cannot be replaced, such as a mount point.

    The entry named `last` arrives after the others. A failure leaves the folder empty.
    """
    remove_partials(folder)
    with temporary_sibling(folder / _PARTIAL) as partial, contextlib.ExitStack() as undo:
        yield partial
        for part in sorted(partial.iterdir(), key=lambda part: part.name == last):
            if (folder / part.name).exists():
                raise FileExistsError(errno.EEXIST, f"{part.name} has appeared in it")
            undo.callback(remove, folder / part.name)
            publish(part, folder / part.name)
        undo.pop_all()


def is_empty(folder: Path) -> bool:
    """Whether `folder` is empty, ignoring lost+found and a killed process's partial files."""
    return all(p.name == "lost+found" or p.name.startswith(_PARTIAL) for p in folder.iterdir())


def descriptor_of(path: Path) -> int | None:
    """The open file that `path` stands for: /dev/fd/N, or whatever stdout or stderr goes to."""
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(path: Path) -> bool:
    return descriptor_of(path) is not None or path.is_fifo() or path.is_char_device()


def _open_stream(path: Path) -> BinaryIO:
    # The shell's own descriptor keeps its place in a file; opening its name would erase it.
    descriptor = descriptor_of(path)
    return path.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb")


def check_writable(path: Path, flag: str) -> None:
    """Refuses, before any work, an output that could not be created."""
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(path if path.is_dir() else parent, os.W_OK):
        raise InputError(f"{flag}={path}: cannot write inside {parent}")


def remove_partials(folder: Path) -> None:
    """Clears what `staged` left in a killed process. The caller holds the folder's lock."""
    for path in folder.glob(f"{_PARTIAL}*"):
        remove(path)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    if is_stream(path):
        with reporting_write_errors(path), _open_stream(path) as stream:
            stream.write(text.encode())
        return
    with staged(path) as partial:
        if path.is_file():
            partial.touch(0o600)  # Private until it takes the old file's permissions.
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")
