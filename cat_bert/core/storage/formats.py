"""The stored formats and their versions. Every JSON file that CAT-BERT writes names both.

A setting that is added gets a default in `config.py` that keeps the meaning of the files without
it, and `migrate` covers the rest. `tests/stored` holds an example of every released version.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pydantic

from cat_bert.config import LONG_ANSWERS
from cat_bert.core.files import read_json_object
from cat_bert.core.storage import writing
from cat_bert.errors import InputError, first_line

T = TypeVar("T")


class NewerFormatError(InputError):
    """A file from a later release. Unlike a damaged file, it is never overwritten."""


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
        return parse(migrate(stored), kind, f"{path}: damaged")

    def write(self, path: Path, value: object) -> None:
        header = {"format": self.name, "format_version": self.version}
        writing.write_json(path, header | as_stored(value))


RECORDS = Format("cat-bert records", 1)
RUN = Format("cat-bert run", 7)
EXPORT = Format("cat-bert export", 7)
# Only ships inside the package; users have no older copies.
ADAPTER = Format("cat-bert adapter", 3)

# Incremented when the same file and settings start to give different windows. A run keeps the
# records that it began with, and a new run builds its own.
RECORDS_REVISION = 3


def migrate(stored: dict[str, Any]) -> dict[str, Any]:
    """Upgrades a file of any earlier version, or a recipe's settings, to the current format."""
    model = stored.get("model")
    if isinstance(model, dict):
        # Up to version 5 of runs and exports, the tokenizer's kind was a flag.
        if isinstance(model.get("byte_pairs"), bool):
            model["tokenizer"] = "byte_pairs" if model.pop("byte_pairs") else "wordpieces"
        # Up to version 6, a model with a head for long answers read only English.
        tasks = model.get("tasks")
        model.setdefault("english_only", isinstance(tasks, list) and LONG_ANSWERS in tasks)
    # Up to version 6, `excerpts` also chose the labels and the decoder.
    for settings in (stored, stored.get("config", {}), stored.get("model", {})):
        match settings:
            case {"features": {"excerpts": True} as features}:
                features.setdefault("literal_labels", True)
                settings.setdefault("margin_decoding", True)
    return stored


def as_stored(value: object) -> dict[str, Any]:
    """A dataclass as JSON's values, under the names that files have."""
    return pydantic.TypeAdapter(type(value)).dump_python(value, by_alias=True)


def parse(stored: Any, kind: type[T], where: str) -> T:
    """Dataclasses from JSON's values. An error names the field."""
    try:
        return pydantic.TypeAdapter(kind).validate_json(json.dumps(stored), strict=True)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        field, cause = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        if first["type"] == "unexpected_keyword_argument":
            cause = "no such setting"
        raise InputError(": ".join(filter(None, (where, field, cause.replace("`", ""))))) from None


@contextlib.contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Turns errors from indexing into another program's JSON file into an `InputError`."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: damaged ({type(error).__name__}: {first_line(error)})") from None
