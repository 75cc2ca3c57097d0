"""Users' own dialogues as a spreadsheet saves them: a row for each question."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cat_bert import files
from cat_bert.errors import InputError, inside

SUFFIXES = (".csv", ".tsv")
_SEPARATORS = ",;\t|"
_OFFSETS = ("answer_start", "evidence_start")
_COLUMNS = ("passage", "question", "answer", "evidence", *_OFFSETS)
_MOST_TITLE_ROWS = 50

Row = tuple[int, list[str]]  # With the number that a spreadsheet shows beside it.


def is_spreadsheet(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(SUFFIXES)


def records(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """Each dialogue in the dialogue format, with the row on which it begins."""
    header, rows = _table(path)
    found: list[tuple[str, dict[str, Any]]] = []
    for number, row in rows:
        if not "".join(row).strip() or _names(row) == header:
            continue
        with inside(f"{path}, row {number}"):
            cells = _cells(header, row)
            passage = cells.pop("passage")
            if passage and not (found and passage.split() == found[-1][1]["passage"].split()):
                found.append((f"row {number}", {"passage": passage, "turns": []}))
            if not any(cells.values()):  # The passage has a row to itself.
                continue
            if not found:
                raise InputError("the passage is empty, and there is none above it")
            found[-1][1]["turns"].append(_turn(cells, found[-1][1]["passage"]) | {"row": number})
    return found


def named_cells(
    path: Path, required: tuple[str, ...], columns: tuple[str, ...]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's number, and its cells in those of `columns` that the sheet has."""
    header, rows = _table(path, required)
    for number, row in rows:
        if "".join(row).strip() and _names(row) != header:
            with inside(f"{path}, row {number}"):
                cells = _cells(header, row, columns)
            yield number, cells


def _table(
    path: Path, required: tuple[str, ...] = ("passage", "question")
) -> tuple[list[str], Iterator[Row]]:
    """The header and the rows below it. The separator is the one that gives a header."""
    text = files.read_text(path, is_csv=True)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        for number, row in zip(range(1, _MOST_TITLE_ROWS), reader, strict=False):
            header = _names(row)
            if set(required) <= set(header):
                if twice := [name for name in _COLUMNS if header.count(name) > 1]:
                    raise InputError(f"{path}, row {number}: two columns are named {twice[0]}")
                return header, _rows(path, text.split("\n", reader.line_num), separator, number)
    raise InputError(f"{path}: no row names the columns passage, question and answer")


def _rows(path: Path, lines: list[str], separator: str, number: int) -> Iterator[Row]:
    """`lines` ends with all that stands below the header, which is row `number`."""
    below = io.StringIO(lines[-1] if len(lines) > number else "")
    try:
        # If it were not strict, a quotation mark left open would swallow the rows after it.
        for row in csv.reader(below, delimiter=separator, skipinitialspace=True, strict=True):
            number += 1
            yield number, row
    except csv.Error:
        raise InputError(
            f"{path}, row {number + 1}: a cell begins with a quotation mark and does not end with "
            "one; save the sheet as CSV, which doubles the marks inside a cell"
        ) from None


def _names(row: list[str]) -> list[str]:
    names = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in row]
    while names and not names[-1]:
        names.pop()
    return names


def _cells(
    header: list[str], row: list[str], columns: tuple[str, ...] = _COLUMNS
) -> dict[str, str]:
    if "".join(row[len(header) :]).strip():
        raise InputError(
            "it has more cells than the header has names; a cell that holds the separator needs "
            "quotation marks around it"
        )
    cells = dict(zip(header, [*row, *[""] * len(header)], strict=False))
    return {name: cells[name].strip() for name in columns if name in cells}


def _turn(cells: dict[str, str], passage: str) -> dict[str, Any]:
    if not cells["question"]:
        raise InputError("the question is empty")
    turn: dict[str, Any] = dict(cells)
    # A spreadsheet writes a tick box, and a typed "true", in capitals.
    if (answer := cells.get("answer")) in ("TRUE", "FALSE") and answer not in passage:
        turn["answer"] = answer == "TRUE"
    for name in _OFFSETS:
        if (offset := cells.get(name)) and not re.fullmatch(r"-?\d{1,9}([.,]0)?", offset):
            raise InputError(f"{name} must be a whole number, not {offset!r}")
        turn[name] = int(re.split("[.,]", offset)[0]) if offset else None
    return turn
