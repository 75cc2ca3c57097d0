"""Keeps each cell as it is answered, so that a review that was stopped goes on where it was."""

import contextlib
import json
from pathlib import Path
from typing import NamedTuple

import pydantic

from cat_bert.apps.review.cells import Cell
from cat_bert.core.dialogue import Exchange
from cat_bert.core.storage import writing


class Answered(NamedTuple):
    key: str  # Stands for all that it depends on, so that no change leaves an old answer in place.
    cell: Cell
    turn: Exchange


_LINE = pydantic.TypeAdapter(Answered)


class Journal:
    """A hidden file beside the table, with a line of JSON for each cell."""

    def __init__(self, table: Path) -> None:
        self._path = table.with_name(f".{table.name}.progress")
        self._answered: dict[str, Answered] = {}
        for line in self._path.read_bytes().splitlines() if self._path.is_file() else ():
            with contextlib.suppress(ValueError):  # A kill can cut a line short.
                answered = _LINE.validate_python(json.loads(line))
                self._answered[answered.key] = answered

    def get(self, key: str) -> Answered | None:
        return self._answered.get(key)

    def add(self, answered: Answered) -> None:
        self._answered[answered.key] = answered
        with writing.reporting_write_errors(self._path):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.touch(0o600)  # It quotes the documents.
            with self._path.open("a", encoding="ascii") as file:
                file.write(f"\n{json.dumps(_LINE.dump_python(answered))}")

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
