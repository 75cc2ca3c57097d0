"""Our stored formats and their versions. Each JSON file of ours names both.

A setting that is added gets a default in `config.py` that keeps the meaning of the files without
it, and `_migrate` renames the rest. `tests/stored` holds an example of every released version.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pydantic

from cat_bert.core.files import read_json_object
from cat_bert.core.storage import writing
from cat_bert.errors import InputError, first_line

T = TypeVar("T")


class NewerFormatError(InputError):
    """Unlike damage, this is never repaired by writing over it."""


class Format(NamedTuple):
    name: str
    version: int

    def read(self, path: Path, kind: type[T]) -> T:
        """Refuses a file that a later release wrote."""
        stored = read_json_object(path, utf8_only=True)
        name, version = stored.pop("format", None), stored.pop("format_version", None)
        if name != self.name or not isinstance(version, int):
            raise InputError(f"{path}: does not describe a {self.name}")
        if version > self.version:
            raise NewerFormatError(
                f"{path}: {name} format version {version} is newer than this release reads "
                f"({self.version}); upgrade cat-bert"
            )
        return parse(_migrate(stored), kind, f"{path}: damaged")

    def write(self, path: Path, value: object) -> None:
        fields = pydantic.TypeAdapter(type(value)).dump_python(value)
        writing.write_json(path, {"format": self.name, "format_version": self.version} | fields)


RECORDS = Format("cat-bert records", 1)
RUN = Format("cat-bert run", 6)
EXPORT = Format("cat-bert export", 6)
ADAPTER = Format("cat-bert adapter", 2)  # Only inside the package, so never a user's to keep.

# Rises when the same file and settings come to give other windows. A run keeps the records that it
# began with, and a new run builds its own.
RECORDS_REVISION = 3


def _migrate(stored: dict[str, Any]) -> dict[str, Any]:
    """Up to version 5 of runs and exports, and 1 of adapters, the tokenizer's kind was a flag."""
    model = stored.get("model")
    if isinstance(model, dict) and isinstance(model.get("byte_pairs"), bool):
        model["tokenizer"] = "byte_pairs" if model.pop("byte_pairs") else "wordpieces"
    return stored


def parse(stored: Any, kind: type[T], place: str) -> T:
    """Dataclasses from JSON's values. An error names the field."""
    try:
        return pydantic.TypeAdapter(kind).validate_json(json.dumps(stored), strict=True)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        field, cause = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        if first["type"] == "unexpected_keyword_argument":
            cause = "no such setting"
        raise InputError(": ".join(filter(None, (place, field, cause.replace("`", ""))))) from None


@contextlib.contextmanager
def parsing(path: Path) -> Iterator[None]:
    """For picking values out of another program's JSON file."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: damaged ({type(error).__name__}: {first_line(error)})") from None
