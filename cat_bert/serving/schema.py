"""The bodies of the service's requests and replies."""

from pydantic import BaseModel, ConfigDict, Field

from cat_bert.dialogue import (
    MAX_PASSAGE_CHARACTERS,
    MAX_QUESTION_CHARACTERS,
    Answer,
    Exchange,
    Query,
    YesOrNo,
    check_exchange,
    check_passage,
    check_question,
)
from cat_bert.errors import inside

MAX_HISTORY = 1000


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class EarlierTurn(_Strict):
    """A question and its answer's offsets if it had one: for a yes or no, its evidence's."""

    question: str = Field(max_length=MAX_QUESTION_CHARACTERS)
    start: int | None = None
    end: int | None = None
    yes_no: YesOrNo | None = None


class AnswerRequest(_Strict):
    """Offsets count Unicode code points, not UTF-16 units or bytes."""

    passage: str = Field(max_length=MAX_PASSAGE_CHARACTERS)
    question: str = Field(max_length=MAX_QUESTION_CHARACTERS)
    history: list[EarlierTurn] = Field([], max_length=MAX_HISTORY, description="Oldest first.")
    top_k: int = Field(1, ge=1, le=20)

    def to_query(self) -> Query:
        with inside("passage"):
            check_passage(self.passage)
        with inside("question"):
            check_question(self.question)
        history = [Exchange(**turn.model_dump()) for turn in self.history]
        for index, exchange in enumerate(history):
            with inside(f"history.{index}"):
                check_exchange(exchange, self.passage)
        return Query(self.passage, self.question, history)


class AnswerReply(BaseModel):
    answers: list[Answer] = Field(description="Distinct answers, best first.")


class Health(BaseModel):
    status: str
    uses_history: bool = Field(description="False if the model reads each question on its own.")


class Problem(BaseModel):
    detail: str = Field(description="Names the field and the cause.")
