"""CoQA, official or as Hugging Face exports it. A turn's label is its rationale."""

from collections.abc import Iterator
from typing import Any

from cat_bert.datasets.fields import identifier, optional, required, rows_of, span_at
from cat_bert.dialogue import Dialogue, Label, NoSpan, Turn
from cat_bert.errors import InputError, inside


def parse(record: Any, number: int) -> Iterator[Dialogue]:
    """`record` is a story. Exports have no ids, so a story's id is then its `number`."""
    id = identifier(record, "id", default=str(number))
    with inside(f"story {id}"):
        passage = required(record, "story", str)
        questions = required(record, "questions", list)
        answer_sets = _answer_sets(record)
        if any(len(answers) != len(questions) for answers in answer_sets):
            raise InputError("questions and answers differ in number")
        turns = []
        for index, question in enumerate(questions):
            if isinstance(question, str):
                question = {"input_text": question, "turn_id": index + 1}
            answers = [answer_set[index] for answer_set in answer_sets]
            turn = Turn(
                str(required(question, "turn_id", int)),
                required(question, "input_text", str).strip(),
                _rationale(answers[0], passage) if answers else NoSpan.UNLABELLED,
                tuple(required(answer, "input_text", str) for answer in answers),
            )
            turns.append(turn)
        source = optional(record, "source", str) or ""
    yield Dialogue(id, passage, tuple(turns), source)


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


def _rationale(answer: Any, passage: str) -> Label:
    start, end = required(answer, "span_start", int), required(answer, "span_end", int)
    if start < 0 or required(answer, "input_text", str).strip(" .").lower() == "unknown":
        return NoSpan.UNANSWERABLE
    marked = passage[start:end]
    stated = optional(answer, "span_text", str)
    if not 0 <= end <= len(passage) or (stated is not None and stated.strip() != marked.strip()):
        return NoSpan.MISALIGNED
    return span_at(passage, marked, start)
