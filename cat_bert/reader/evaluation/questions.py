"""Questions about a user's documents, each with its right document or words."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cat_bert.core import files
from cat_bert.core.spreadsheets.sheets import is_spreadsheet, named_cells
from cat_bert.core.text.matching import LooseText, fold
from cat_bert.core.validation import check_question
from cat_bert.errors import InputError, inside
from cat_bert.reader.documents.names import is_named

_YES_OR_NO = {"yes": "yes", "no": "no", "true": "yes", "false": "no"}


@dataclass(frozen=True)
class Question:
    """With no documents, evidence or answer, the documents do not answer it."""

    text: str
    documents: tuple[str, ...] = ()  # By their names, or the ends of their paths.
    evidence: tuple[str, ...] = ()  # Any one of these answers it.
    answer: str = ""  # The right words, "yes" or "no".
    about: str = ""  # The one document that it is asked of, if not all.
    is_scored: bool = True  # An earlier turn is only asked.

    @property
    def is_answerable(self) -> bool:
        return bool(self.documents or self.evidence or self.answer)

    @property
    def yes_or_no(self) -> str | None:
        return _YES_OR_NO.get(self.answer.lower().rstrip("."))

    def is_answered_by(self, document: str, text: str) -> bool:
        """Whether it holds the labelled words or, where there are none, is of a right document."""
        if self.evidence:
            folded = fold(text)
            return any(fold(evidence).strip() in folded for evidence in self.evidence)
        if self.answer and not self.yes_or_no:
            return holds(text, self.answer)
        return any(is_named(document, name) for name in self.documents)


def holds(text: str, phrase: str) -> bool:
    """As whole words, whatever their spacing, case and quotation marks."""
    return any(LooseText(text).find(phrase.strip().strip(".,;:")))


def read_conversations(path: Path) -> list[list[Question]]:
    """From a spreadsheet or from JSON lines."""
    conversations = _from_spreadsheet(path) if is_spreadsheet(path) else _from_json_lines(path)
    if not conversations:
        raise InputError(f"{path}: holds no questions")
    return conversations


def _from_json_lines(path: Path) -> list[list[Question]]:
    conversations = []
    for number, line in enumerate(files.read_text(path).split("\n"), 1):
        if line.strip():
            with inside(f"{path}, line {number}"):
                try:
                    conversations.append(conversation_of(json.loads(line)))
                except (json.JSONDecodeError, RecursionError) as error:
                    raise InputError(f"not JSON ({error}); give one question a line") from None
    return conversations


def conversation_of(row: Any) -> list[Question]:
    if not isinstance(row, dict) or "question" not in row:
        raise InputError('it must be an object with a "question"')
    if not row.keys() & {"documents", "evidence", "answer"}:
        raise InputError('it needs "documents", "evidence" or "answer"; empty means no answer')
    earlier, documents, evidence, answer, about = (
        _texts(row, name) for name in ("earlier", "documents", "evidence", "answer", "about")
    )
    for text in (*earlier, row["question"]):
        check_question(text)
    asked_of, words = "".join(about[:1]), "".join(answer[:1])
    # Beside documents or evidence, an answer is often in the labeller's own words.
    if (documents or evidence) and words.lower().rstrip(".") not in _YES_OR_NO:
        words = ""
    before = [Question(text, about=asked_of, is_scored=False) for text in earlier]
    return [*before, Question(row["question"], documents, evidence, words, asked_of)]


def _texts(row: dict[str, Any], name: str) -> tuple[str, ...]:
    value = row.get(name)
    if isinstance(value, bool) and name == "answer":
        return ("yes" if value else "no",)
    texts = [value] if isinstance(value, str) else [] if value is None else value
    if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
        raise InputError(f'"{name}" must be a text or a list of texts')
    return tuple(text for text in texts if text.strip())


def _from_spreadsheet(path: Path) -> list[list[Question]]:
    """Rows with one `conversation` are its turns, and so are rows with one `passage`."""
    conversations: list[list[Question]] = []
    labels, last = ("document", "evidence", "answer"), None
    columns = ("question", *labels, "about", "conversation", "passage")
    for number, cells in named_cells(path, ("question",), columns):
        if not cells.keys() & set(labels):
            raise InputError(f"{path}: it needs a column named document, answer or evidence")
        name = cells.get("conversation", cells.get("passage"))
        goes_on = bool(name and name == last) or (name == "" and "conversation" not in cells)
        if not (goes_on and conversations):
            conversations.append([])
        last = name or last
        document, evidence, answer = (cells.get(label, "") for label in labels)
        if not (cells["question"] or document or evidence or answer):
            continue
        with inside(f"{path}, row {number}"):
            check_question(cells["question"])
        if "passage" in cells and not answer:  # In a training file, that means no answer.
            document = evidence = ""
        right = (document,) * bool(document), (evidence,) * bool(evidence), answer
        conversations[-1].append(Question(cells["question"], *right, cells.get("about", "")))
    return list(filter(None, conversations))
