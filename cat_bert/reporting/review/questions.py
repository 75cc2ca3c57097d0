"""A review's questions, from a text file or a spreadsheet."""

import csv
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cat_bert import files
from cat_bert.errors import InputError, first_line, inside
from cat_bert.validation import check_question

MAX_QUESTIONS = 1_000
_HEADERS = {"question", "questions"}

Rows = list[list[str]]


class Question(NamedTuple):
    text: str
    place: str  # Its file, and its line or row there.
    name: str = ""  # A short heading for its columns.
    follows: int | None = None  # The index of the earlier question that it follows up.


def read_questions(path: Path) -> list[Question]:
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        questions = _of_rows(path, _sheet(path))
    elif suffix in (".csv", ".tsv"):
        questions = _of_rows(path, _delimited(path))
    else:
        questions = list(_of_lines(path))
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


def _of_rows(path: Path, rows: Rows) -> list[Question]:
    """Under a header with `question`, and perhaps `name` and `follows`. One column needs none."""
    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    if (at := _header_row(rows)) is not None:
        header = ["question" if cell.lower() in _HEADERS else cell.lower() for cell in rows[at]]
    elif len(used := {column for row in rows for column, cell in enumerate(row) if cell}) <= 1:
        at, header = -1, [*[""] * min(used, default=0), "question"]
    else:
        raise InputError(f"{path}: has several columns; head that of the questions with `question`")
    questions: list[Question] = []
    known: dict[str, int] = {}
    for number, row in enumerate(rows[at + 1 :], at + 2):
        cells, place = dict(zip(header, row, strict=False)), f"{path}, row {number}"
        text, name, follows = (cells.get(key, "") for key in ("question", "name", "follows"))
        if not (text or name or follows):
            continue
        if any(row[len(header) :]):
            raise InputError(f"{place}: has more cells than the header; put quotes around a comma")
        if follows and follows.casefold() not in known:
            raise InputError(
                f"{place}: follows {follows[:100]!r}, which is no earlier row's name or question"
            )
        questions.append(Question(text, place, name, known.get(follows.casefold())))
        known |= {key.casefold(): len(questions) - 1 for key in (text, name) if key}
    return questions


def _header_row(rows: Rows) -> int | None:
    headers = (at for at, row in enumerate(rows) if _HEADERS & {c.strip().lower() for c in row})
    return next(headers, None)


def _delimited(path: Path) -> Rows:
    """The separator is the one that parts the header, or with none every row. Or there is none."""
    text = files.read_text(path, is_csv=True)
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))

    def rows_by(separator: str, strict: bool = False) -> Rows:
        lines = io.StringIO(text)
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))

    def is_parted(rows: Rows) -> bool:
        at = _header_row(rows)
        return all(len(row) > 1 for row in rows if row) if at is None else len(rows[at]) > 1

    separator = next((each for each in ",;\t" if is_parted(rows_by(each))), "\0")
    try:  # If it were not strict, a quotation mark left open would swallow the rows after it.
        return rows_by(separator, strict=True)
    except csv.Error:
        raise InputError(
            f"{path}: a cell begins with a quotation mark and does not end with one"
        ) from None


def _sheet(path: Path) -> Rows:
    """The sheet that was open when the workbook was saved."""
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            sheet = openpyxl.load_workbook(file, read_only=True, data_only=True).active
            sheet.reset_dimensions()  # Some programs state them wrongly.
            return [["" if cell is None else str(cell) for cell in row] for row in sheet.values]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except Exception as error:  # Damage shows as any error of a zip or XML library.
        raise InputError(f"{path}: not a readable XLSX file ({first_line(error)})") from None
