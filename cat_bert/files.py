"""Reads users' files with errors that name them, and writes ours whole or not at all."""

import contextlib
import gzip
import hashlib
import json
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from cat_bert.errors import InputError, RunError, first_line

_PARTIAL = ".partial-"
_NOT_SPACE = re.compile(r"\S")


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """A UTF-8 file, unzipped if its name ends in .gz."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        if error.object.startswith(b"%PDF-"):
            raise _pdf_error(path) from None
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def read_text(path: Path, limit: int | None = None) -> str:
    """The text of a file of at most `limit` characters."""
    with open_text(path) as file:
        text = file.read(-1 if limit is None else limit + 1)
    if text.startswith("%PDF-"):
        raise _pdf_error(path)
    if limit is not None and len(text) > limit:
        raise InputError(f"{path}: longer than the limit of {limit:,} characters")
    if not _NOT_SPACE.search(text):
        raise InputError(f"{path}: the file is empty")
    return text


def _pdf_error(path: Path) -> InputError:
    return InputError(f"{path}: a PDF, not text; extract its text first, as pdftotext does")


def read_json_values(path: Path) -> list[tuple[int, Any]]:
    """Each top-level value with its line number: one for JSON, many for JSON Lines."""
    text, decoder = read_text(path), json.JSONDecoder()
    values = []
    line, start, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cut = error.msg.startswith("Unterminated") or error.pos >= len(text.rstrip())
            cause = "the JSON is cut off" if cut else f"not valid JSON ({error.msg})"
            raise InputError(f"{path}, line {error.lineno}: {cause}") from None
        except RecursionError:
            raise InputError(f"{path}, line {line}: the JSON is nested too deeply") from None
        except ValueError:
            raise InputError(f"{path}, line {line}: a number is too long") from None
        values.append((line, value))
    return values


def read_json_object(path: Path) -> dict[str, Any]:
    (_, value), *rest = read_json_values(path)
    if rest or not isinstance(value, dict):
        raise InputError(f"{path}: expected one JSON object")
    return value


def read_versioned(path: Path, name: str, newest: int) -> dict[str, Any]:
    """A JSON file of one of our formats, refused if a later release wrote it."""
    value = read_json_object(path)
    version = value.get("format_version")
    if value.get("format") != name or not isinstance(version, int):
        raise InputError(f"{path}: does not describe a {name}")
    if version > newest:
        raise NewerFormatError(
            f"{path}: {name} format version {version} is newer than this release reads "
            f"({newest}); upgrade cat-bert"
        )
    return value


@contextlib.contextmanager
def parsing(path: Path) -> Iterator[None]:
    """For building objects from one of our own files, which someone may have edited."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: damaged ({type(error).__name__}: {first_line(error)})") from None


class NewerFormatError(InputError):
    """Unlike damage, this is never repaired by writing over it."""


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextlib.contextmanager
def writing(path: Path, *library_errors: type[Exception]) -> Iterator[None]:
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
    with writing(path, *library_errors):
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
