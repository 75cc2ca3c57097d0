"""SQuAD 1.1 and 2.0: official, as Hugging Face exports them, or as a list of paragraphs."""

from collections.abc import Iterator
from typing import Any

from cat_bert.core.dialogue import Dialogue, NoSpan, Turn
from cat_bert.errors import inside
from cat_bert.research.datasets.answer_alignment import Alignment, locate
from cat_bert.research.datasets.fields import identifier, required, rows_of


def parse(record: Any, number: int) -> Iterator[Dialogue]:
    """`record` is an official article, a paragraph or an exported question."""
    article = str(record.get("title") or "")
    if "paragraphs" not in record and "qas" not in record:
        yield _dialogue(record, required(record, "context", str), article)
        return
    for paragraph in required(record, "paragraphs", list) if "paragraphs" in record else [record]:
        passage = required(paragraph, "context", str)
        for question in required(paragraph, "qas", list):
            yield _dialogue(question, passage, article)


def _dialogue(record: Any, passage: str, article: str) -> Dialogue:
    id = identifier(record, "id")
    with inside(f"question {id}"):
        answers = _answers(record)
        if record.get("is_impossible") is True or answers == []:
            found, answers = Alignment(NoSpan.UNANSWERABLE), []
        elif answers is None:
            found, answers = Alignment(NoSpan.UNLABELLED), []
        else:
            text = required(answers[0], "text", str)
            start = required(answers[0], "answer_start", int)
            found = locate(passage, text, start)
        references = tuple(required(answer, "text", str) for answer in answers)
        question = required(record, "question", str).strip()
        turn = Turn(id, question, found.label, references, moved=found.moved)
    return Dialogue(id, passage, (turn,), article=article)


def _answers(record: dict[str, Any]) -> list[Any] | None:
    """The answers, less any with empty text, which is how some tools write "no answer"."""
    if record.get("answers") is None:
        return None
    if isinstance(record["answers"], dict):
        answers = rows_of(record["answers"], text="text", answer_start="answer_start")
    else:
        answers = required(record, "answers", list)
    return [answer for answer in answers if required(answer, "text", str).strip()]
