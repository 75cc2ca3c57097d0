"""Users' own dialogues as a spreadsheet saves them: a row for each question."""

import re
from pathlib import Path
from typing import Any

from cat_bert.core.spreadsheets.sheets import named_cells
from cat_bert.errors import InputError, inside

_OFFSETS = ("answer_start", "evidence_start")
_COLUMNS = ("passage", "question", "answer", "evidence", *_OFFSETS)
# A spreadsheet writes a tick box, and a typed "true", in capitals and in its user's language.
_TRUE = "TRUE WAHR VRAI VERDADERO VERDADEIRO VERO WAAR SANT SAND SANN TOSI PRAWDA PRAVDA IGAZ DOĞRU"
_FALSE = "FALSE FALSCH FAUX FALSO ONWAAR FALSKT FALSK USANN EPÄTOSI FAŁSZ NEPRAVDA HAMIS YANLIŞ"
_BOOLEANS = dict.fromkeys([*_TRUE.split(), "ИСТИНА"], True)
_BOOLEANS |= dict.fromkeys([*_FALSE.split(), "ЛОЖЬ"], False)


def records(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """Each dialogue in the dialogue format, with the row on which it begins."""
    found: list[tuple[str, dict[str, Any]]] = []
    for number, cells in named_cells(path, ("passage", "question"), _COLUMNS):
        with inside(f"{path}, row {number}"):
            passage = cells.pop("passage")
            if passage and not (found and passage.split() == found[-1][1]["passage"].split()):
                found.append((f"row {number}", {"passage": passage, "turns": []}))
            if not any(cells.values()):  # The passage has a row to itself.
                continue
            if not found:
                raise InputError("the passage is empty, and there is none above it")
            found[-1][1]["turns"].append(_turn(cells, found[-1][1]["passage"]) | {"row": number})
    return found


def _turn(cells: dict[str, str], passage: str) -> dict[str, Any]:
    if not cells["question"]:
        raise InputError("the question is empty")
    turn: dict[str, Any] = dict(cells)
    if (answer := cells.get("answer", "")) in _BOOLEANS and answer not in passage:
        turn["answer"] = _BOOLEANS[answer]
    for name in _OFFSETS:
        if (offset := cells.get(name)) and not re.fullmatch(r"-?\d{1,9}([.,]0)?", offset):
            raise InputError(f"{name} must be a whole number, not {offset!r}")
        turn[name] = int(re.split("[.,]", offset)[0]) if offset else None
    return turn
