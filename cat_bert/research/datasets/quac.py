"""QuAC, and DoQA, which shares its layout; official, or as Hugging Face exports it."""

from collections.abc import Iterator
from typing import Any

from cat_bert.core.dialogue import Dialogue, NoSpan, Turn
from cat_bert.core.tasks import QUAC_NO_ANSWER
from cat_bert.errors import InputError, inside
from cat_bert.research.datasets.answer_alignment import Alignment, locate
from cat_bert.research.datasets.fields import identifier, optional, required, rows_of

NO_ANSWER = QUAC_NO_ANSWER


def parse(record: Any, number: int) -> Iterator[Dialogue]:
    """`record` is an official article or an exported dialogue."""
    official = "paragraphs" in record
    for paragraph in required(record, "paragraphs", list) if official else [_official(record)]:
        id = identifier(paragraph, "id")
        with inside(f"dialogue {id}"):
            # The featuriser appends the no-answer word itself, for every task alike.
            passage = required(paragraph, "context", str).removesuffix(f" {NO_ANSWER}")
            turns = tuple(_turn(qa, passage) for qa in required(paragraph, "qas", list))
        yield Dialogue(id, passage, turns)


def _turn(qa: Any, passage: str) -> Turn:
    answers = optional(qa, "answers", list) or []
    original = optional(qa, "orig_answer", dict) or (answers[0] if answers else None)
    if original is None:
        found = Alignment(NoSpan.UNLABELLED)
    elif (text := _text(original)) == NO_ANSWER:
        found = Alignment(NoSpan.UNANSWERABLE)
    else:
        found = locate(passage, text, required(original, "answer_start", int))
    return Turn(
        identifier(qa, "id"),
        required(qa, "question", str).strip(),
        found.label,
        tuple(_text(answer) for answer in answers or [original] if answer),
        yesno=optional(qa, "yesno", str),
        followup=optional(qa, "followup", str),
        moved=found.moved,
    )


def _text(answer: Any) -> str:
    text = required(answer, "text", str)
    return text if text.strip() else NO_ANSWER


def _official(row: dict[str, Any]) -> dict[str, Any]:
    """An exported row in the official layout."""
    qas = rows_of(row, id="turn_ids", question="questions")
    columns: dict[str, list[Any]] = {}
    if answers := optional(row, "answers", dict):
        by_turn = rows_of(answers, texts="texts", starts="answer_starts")
        columns["answers"] = [rows_of(t, text="texts", answer_start="starts") for t in by_turn]
    if originals := optional(row, "orig_answers", dict):
        columns["orig_answer"] = rows_of(originals, text="texts", answer_start="answer_starts")
    for act, names in (("yesno", "ynx"), ("followup", "ynm")):
        if codes := optional(row, f"{act}s", list):
            columns[act] = [names[c] if type(c) is int and 0 <= c < 3 else c for c in codes]
    for key, values in columns.items():
        if len(values) != len(qas):
            raise InputError(f'{len(qas)} questions but {len(values)} of "{key}"')
        for qa, value in zip(qas, values, strict=True):
            qa[key] = value
    return {"id": identifier(row, "dialogue_id"), "context": row.get("context"), "qas": qas}
