"""Reads our own JSON files, each of which names its format and version."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cat_bert.errors import InputError, first_line
from cat_bert.files import read_json_object


def read_versioned(path: Path, name: str, newest: int) -> dict[str, Any]:
    """A JSON file of one of our formats, refused if a later release wrote it."""
    value = read_json_object(path, utf8_only=True)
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
