"""A review's questions, from a text file or a spreadsheet."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cat_bert.core import files
from cat_bert.core.spreadsheets.sheets import Sheet, Spreadsheet, is_spreadsheet
from cat_bert.core.validation import check_question
from cat_bert.errors import InputError, inside

MAX_QUESTIONS = 1_000
_COLUMNS = ("question", "name", "follows")


class Question(NamedTuple):
    text: str
    place: str  # Its file, and its line or row there.
    name: str = ""  # A short heading for its columns.
    follows: int | None = None  # The index of the earlier question that it follows up.


def read_questions(path: Path) -> list[Question]:
    questions = _of_sheet(path) if is_spreadsheet(path) else list(_of_lines(path))
    if not 1 <= len(questions) <= MAX_QUESTIONS:
        raise InputError(
            f"{path}: has {len(questions):,} questions; give from 1 to {MAX_QUESTIONS:,}"
        )
    for question in questions:
        with inside(question.place):
            check_question(question.text)
    return questions


def _of_lines(path: Path) -> Iterator[Question]:
    """An indented question follows up the nearest one above it that is indented less."""
    lines = enumerate(files.read_text(path).expandtabs(4).split("\n"), 1)
    above: list[tuple[int, int]] = []  # Indentations, with their questions' indices.
    for index, (number, line) in enumerate(each for each in lines if each[1].strip()):
        indentation = len(line) - len(line.lstrip())
        above = [each for each in above if each[0] < indentation]
        follows = above[-1][1] if above else None
        yield Question(" ".join(line.split()), f"{path}, line {number}", follows=follows)
        above.append((indentation, index))


def _of_sheet(path: Path) -> list[Question]:
    """Under a header with `question`, and perhaps `name` and `follows`."""
    header, _, rows = _sheet(path)
    questions: list[Question] = []
    known: dict[str, int] = {}
    for row in rows:
        cells, place = dict(zip(header, row.cells, strict=False)), f"{path}, row {row.number}"
        text, name, follows = (" ".join(cells.get(key, "").split()) for key in _COLUMNS)
        if not (text or name or follows):
            continue
        if follows and follows.casefold() not in known:
            raise InputError(
                f"{place}: follows {follows[:100]!r}, which is no earlier row's name or question"
            )
        questions.append(Question(text, place, name, known.get(follows.casefold())))
        known |= {key.casefold(): len(questions) - 1 for key in (text, name) if key}
    return questions


def _sheet(path: Path) -> Sheet:
    """A lone column needs no header."""
    spreadsheet = Spreadsheet(path)
    for heading in ("question", "questions"):
        if sheet := spreadsheet.find((heading,)):
            return sheet._replace(header=["question" if n == heading else n for n in sheet.header])
    rows = spreadsheet.rows_without_a_header()
    used = {column for row in rows for column, cell in enumerate(row.cells) if cell.strip()}
    if len(used) > 1:
        raise InputError(f"{path}: has several columns; head that of the questions with `question`")
    return Sheet([*[""] * min(used, default=0), "question"], 0, rows)
