"""CoQA, official or as Hugging Face exports it. A turn's label is its rationale."""

from collections.abc import Iterator
from typing import Any

from cat_bert.core.dialogue import Dialogue, NoSpan, Turn
from cat_bert.errors import InputError, inside
from cat_bert.research.datasets.answer_alignment import Alignment, locate
from cat_bert.research.datasets.fields import identifier, optional, required, rows_of


def parse(record: Any, number: int) -> Iterator[Dialogue]:
    """`record` is a story. Exports have no ids, so a story's id is then its `number`."""
    id = identifier(record, "id", default=str(number))
    with inside(f"story {id}"):
        passage = required(record, "story", str)
        questions = [
            {"input_text": question, "turn_id": position} if isinstance(question, str) else question
            for position, question in enumerate(required(record, "questions", list), start=1)
        ]
        turn_ids = [required(question, "turn_id", int) for question in questions]
        answer_sets = [_in_order_of(turn_ids, answers) for answers in _answer_sets(record)]
        turns = [
            _turn(question, answers, passage)
            for question, *answers in zip(questions, *answer_sets, strict=True)
        ]
        turns.sort(key=lambda turn: int(turn.id))
        source = optional(record, "source", str) or ""
    yield Dialogue(id, passage, tuple(turns), source)


def _turn(question: Any, answers: list[Any], passage: str) -> Turn:
    found = _rationale(answers[0], passage) if answers else Alignment(NoSpan.UNLABELLED)
    return Turn(
        str(required(question, "turn_id", int)),
        required(question, "input_text", str).strip(),
        found.label,
        tuple(required(answer, "input_text", str) for answer in answers),
        moved=found.moved,
    )


def _in_order_of(turn_ids: list[int], answers: list[Any]) -> list[Any]:
    """An answer for each question. One that has no `turn_id` is matched by position."""
    if len(answers) != len(turn_ids):
        raise InputError("questions and answers differ in number")
    stated = [optional(answer, "turn_id", int) for answer in answers]
    if all(id in (None, wanted) for id, wanted in zip(stated, turn_ids, strict=True)):
        return answers
    by_id = dict(zip(stated, answers, strict=True))
    for id in turn_ids:
        if id not in by_id:
            raise InputError(f"no answer has the turn_id {id}")
    return [by_id[id] for id in turn_ids]


def _answer_sets(story: dict[str, Any]) -> list[list[Any]]:
    """One list of answers for each annotator, the original first."""
    answers = story.get("answers")
    if not answers:
        return []
    if isinstance(answers, dict):
        keys = {"input_text": "input_text", "span_start": "answer_start", "span_end": "answer_end"}
        return [rows_of(answers, **keys)]
    others = optional(story, "additional_answers", dict) or {}
    return [required(story, "answers", list), *(required(others, key, list) for key in others)]


def _rationale(answer: Any, passage: str) -> Alignment:
    text = required(answer, "input_text", str)
    if not text.strip() or text.strip(" .").lower() == "unknown":
        return Alignment(NoSpan.UNANSWERABLE)
    start, end = required(answer, "span_start", int), required(answer, "span_end", int)
    if start < 0:
        return Alignment(NoSpan.UNANSWERABLE)
    at_offsets = passage[start:end] if 0 <= end <= len(passage) else ""
    stated = optional(answer, "span_text", str)
    fits = stated is None or stated.strip() == at_offsets.strip()
    return locate(passage, at_offsets if fits else stated or "", start)
