"""Writes files and folders whole or not at all."""

import contextlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cat_bert.errors import InputError, RunError, first_line

_PARTIAL = ".partial-"


@contextlib.contextmanager
def naming_failures(path: Path, *library_errors: type[Exception]) -> Iterator[None]:
    """Turns a failure to write, however a library raises it, into one line that names `path`."""
    failures: tuple[type[Exception], ...] = (OSError, *library_errors)
    try:
        yield
    except failures as error:
        # TensorFlow's messages end in "; " and the system's own words.
        cause = getattr(error, "strerror", None) or str(error).rpartition("; ")[2].split(" [")[0]
        raise RunError(f"cannot write {path}: {first_line(Exception(cause))}") from error


@contextlib.contextmanager
def scratch_beside(path: Path, *library_errors: type[Exception]) -> Iterator[Path]:
    """Yields an unused name in `path`'s folder, and removes whatever is left under it."""
    partial = path.with_name(f"{_PARTIAL}{uuid.uuid4().hex[:12]}")
    with naming_failures(path, *library_errors):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
        finally:
            remove(partial)


def publish(partial: Path, path: Path) -> None:
    """Gives a finished file or folder its real name, once it is safely on the disk."""
    for part in [partial, *partial.rglob("*")]:
        if part.is_file():
            with part.open("r+b") as file:
                os.fsync(file.fileno())
    partial.replace(path)


@contextlib.contextmanager
def staged(path: Path, *library_errors: type[Exception]) -> Iterator[Path]:
    """Yields a name to write a file or folder under, which becomes `path` on success."""
    with scratch_beside(path, *library_errors) as partial:
        yield partial
        publish(partial, path)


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
    with staged(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")
