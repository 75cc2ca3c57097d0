"""Opens a dataset file, detects its layout, and checks the dialogues in it."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from cat_bert.core import files
from cat_bert.core.dialogue import Dialogue, NoSpan
from cat_bert.core.spreadsheets.sheets import is_spreadsheet
from cat_bert.core.validation import check_passage, check_question
from cat_bert.errors import InputError, inside
from cat_bert.research.datasets import as_user_task, coqa, quac, spreadsheet, squad, user_dialogues
from cat_bert.research.datasets.fields import required
from cat_bert.research.datasets.official import OFFICIAL_FILES

_MAX_ROWS_NAMED = 30

logger = logging.getLogger(__name__)


class Layout(NamedTuple):
    name: str
    parse: Callable[[Any, int], Iterable[Dialogue]]
    to_user_task: Callable[[Dialogue], Dialogue] = lambda dialogue: dialogue


QUAC = Layout("QuAC", quac.parse, as_user_task.from_quac)
COQA = Layout("CoQA", coqa.parse, as_user_task.from_coqa)
SQUAD = Layout("SQuAD", squad.parse)
USER_DIALOGUES = Layout("cat-bert dialogue", user_dialogues.parse)


def read_dialogues(path: Path, layout: Layout) -> list[Dialogue]:
    """A user's own task takes a file of any layout."""
    records, is_user_task = _records(path), layout is USER_DIALOGUES
    found = _layout_of(records[0][1]) if records else None
    if is_user_task and records:
        # Of the layouts with paragraphs, only QuAC's can go unrecognised.
        has_paragraphs = isinstance(records[0][1], dict) and "paragraphs" in records[0][1]
        layout = found or (QUAC if has_paragraphs else USER_DIALOGUES)
    elif found not in (None, layout):
        raise InputError(f"{path}: a {found.name} file, where a {layout.name} file is needed")
    # The official files are not validated, since users cannot fix them.
    published = path.is_file() and files.sha256(path) in {f.sha256 for f in OFFICIAL_FILES}
    dialogues = []
    for number, (location, record) in enumerate(records, start=1):
        with inside(f"{path}, {location}"):
            if not isinstance(record, dict):
                raise InputError(f"expected a JSON object in the {layout.name} format")
            for dialogue in layout.parse(record, number):
                if not published:
                    _check(dialogue)
                if dialogue.turns:
                    dialogues.append(layout.to_user_task(dialogue) if is_user_task else dialogue)
    if not dialogues:
        raise InputError(f"{path}: holds no questions")
    return dialogues


def check_unique_ids(path: Path, dialogues: list[Dialogue]) -> None:
    """Predictions are matched to questions by id."""
    for ids in ([d.id for d in dialogues], *([t.id for t in d.turns] for d in dialogues)):
        if len(set(ids)) < len(ids):
            raise InputError(f"{path}: the id {Counter(ids).most_common(1)[0][0]} is used twice")


def warn_of_misaligned(path: Path, dialogues: list[Dialogue]) -> None:
    turns = [(d.id, number, t) for d in dialogues for number, t in enumerate(d.turns, start=1)]
    faults = {
        "do not match the passage": [
            (i, n, t) for i, n, t in turns if t.label is NoSpan.MISALIGNED
        ],
        "were not at their offset, and take the nearest place with their text": [
            (i, n, t) for i, n, t in turns if t.moved
        ],
    }
    for fault, found in faults.items():
        if found:
            location = f"first at id {found[0][0]}, turn {found[0][1]}"
            if rows := [str(turn.row) for _, _, turn in found if turn.row]:
                location = f"in row{'s' * (len(rows) > 1)} {', '.join(rows[:_MAX_ROWS_NAMED])}"
                location += " and more" * (len(rows) > _MAX_ROWS_NAMED)
            logger.warning("%s: %d answers %s, %s", path, len(found), fault, location)


def _records(path: Path) -> list[tuple[str, Any]]:
    """The articles, stories or rows of a file, each with its location for error messages."""
    if is_spreadsheet(path):
        return spreadsheet.records(path)
    values = files.read_json_values(path)
    document = values[0][1]
    if len(values) == 1 and isinstance(document, dict) and "data" in document:
        with inside(str(path)):
            document = required(document, "data", list)
    if len(values) == 1 and isinstance(document, list):
        return [(f"entry {number}", record) for number, record in enumerate(document, start=1)]
    return [(f"line {line}", record) for line, record in values]


def _layout_of(record: Any) -> Layout | None:
    match record:
        case {"turns": _}:
            return USER_DIALOGUES
        case {"story": _}:
            return COQA
        case {"paragraphs": [{"qas": [{"is_impossible": _}, *_]}, *_]}:
            return SQUAD
        case {"turn_ids": _} | {"paragraphs": [{"qas": [{"orig_answer": _}, *_]}, *_]}:
            return QUAC
        case {"paragraphs": [{"context": str(context)} as paragraph, *_]}:
            if context.endswith(quac.NO_ANSWER):
                return QUAC
            return None if "id" in paragraph else SQUAD
        case {"context": _, "question": _} | {"context": _, "qas": _}:
            return SQUAD
    return None


def _check(dialogue: Dialogue) -> None:
    location = dialogue.id
    try:
        check_passage(dialogue.passage)
        for number, turn in enumerate(dialogue.turns, start=1):
            location = f"{dialogue.id}, turn {number}"
            check_question(turn.question)
    except InputError as error:
        raise InputError(f"id {location}: {error}") from None
