"""Reads users' files with errors that name them."""

import contextlib
import gzip
import hashlib
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from cat_bert.errors import InputError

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


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
