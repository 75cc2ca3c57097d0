"""A table of plain text, which the report shows as HTML and the commands print as Markdown."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# An underscore inside a word starts no emphasis, and recipes' names read better without escapes.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_BREAKS = re.compile("[\\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


class ResultTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def to_markdown(tables: Iterable[ResultTable]) -> str:
    blocks = []
    for table in tables:
        lines = ["| " + " | ".join(map(_text, row)) + " |" for row in (table.header, *table.rows)]
        lines.insert(1, "|---" * len(table.header) + "|")
        blocks += [f"### {_text(table.title)}", _text(table.note), "\n".join(lines)]
    return "\n\n".join(filter(None, blocks))


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _BREAKS.sub(" ", text))
