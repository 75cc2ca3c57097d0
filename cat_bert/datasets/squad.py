"""SQuAD 1.1 and 2.0, in the official layout or as Hugging Face exports them."""

from collections.abc import Iterator
from typing import Any

from cat_bert.datasets.fields import identifier, required, rows_of, span_at
from cat_bert.dialogue import Dialogue, Label, NoSpan, Turn
from cat_bert.errors import inside


def parse(record: Any, number: int) -> Iterator[Dialogue]:
    """`record` is an official article or an exported question."""
    if "paragraphs" not in record:
        yield _dialogue(record, required(record, "context", str))
        return
    for paragraph in required(record, "paragraphs", list):
        passage = required(paragraph, "context", str)
        for question in required(paragraph, "qas", list):
            yield _dialogue(question, passage)


def _dialogue(record: Any, passage: str) -> Dialogue:
    id = identifier(record, "id")
    with inside(f"question {id}"):
        answers = _answers(record)
        label: Label
        if record.get("is_impossible") is True or answers == []:
            label, answers = NoSpan.UNANSWERABLE, []
        elif answers is None:
            label, answers = NoSpan.UNLABELLED, []
        else:
            text, start = (
                required(answers[0], "text", str),
                required(answers[0], "answer_start", int),
            )
            label = span_at(passage, text, start)
        references = tuple(required(answer, "text", str) for answer in answers)
        turn = Turn(id, required(record, "question", str).strip(), label, references)
    return Dialogue(id, passage, (turn,))


def _answers(record: dict[str, Any]) -> list[Any] | None:
    if record.get("answers") is None:
        return None
    if isinstance(record["answers"], dict):
        return rows_of(record["answers"], text="text", answer_start="answer_start")
    return required(record, "answers", list)
