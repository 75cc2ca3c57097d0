"""The plain data that everything else passes around. Offsets count characters (code points)."""

import enum
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cat_bert.errors import InputError

MAX_PASSAGE_CHARACTERS = 1_000_000
MAX_QUESTION_CHARACTERS = 10_000

# What a model with full labels classifies: the answer's kind, and QuAC's yes/no and follow-up acts.
# An untrained layer picks the first of each. The order is part of the stored weights.
CLASSES = (("span", "yes", "no", "none"), ("x", "y", "n"), ("n", "y", "m"))


YesOrNo = Literal["yes", "no"]


class Span(NamedTuple):
    start: int
    end: int


class NoSpan(enum.Enum):
    """Why a turn points at no part of the passage."""

    UNANSWERABLE = "unanswerable"
    UNLABELLED = "no answer given"
    MISALIGNED = "answer does not match the passage"
    # Answers in a user's own task. Their values are also their references and their kinds.
    YES = "yes"
    NO = "no"


Label = Span | NoSpan


@dataclass(frozen=True, slots=True)
class Turn:
    id: str
    question: str
    label: Label
    # What the scorer compares with, as the file spells it.
    references: tuple[str, ...] = ()
    # The label was found by its text, which occurs more than once.
    ambiguous: bool = False
    yesno: str | None = None
    followup: str | None = None
    # The file's offset was off, so the label is the answer's text nearest to it.
    moved: bool = False
    # Where the passage supports a YES or a NO, if the file says.
    evidence: Span | None = None
    row: int | None = None  # In a spreadsheet.

    @property
    def is_labelled(self) -> bool:
        """Whether it has an answer to learn from. "Unanswerable" is one."""
        return self.label not in (NoSpan.UNLABELLED, NoSpan.MISALIGNED)


@dataclass(frozen=True, slots=True)
class Dialogue:
    """A SQuAD question is a dialogue of one turn."""

    id: str
    passage: str
    turns: tuple[Turn, ...]
    source: str = ""
    article: str = field(default="", compare=False)  # The title that SQuAD's passages share.

    def texts(self) -> tuple[str, ...]:
        return self.passage, *(turn.question for turn in self.turns)


@dataclass(frozen=True, slots=True)
class Evidence:
    """The sentences, list or rows that support an answer: `passage[start:end] == text`."""

    text: str
    start: int
    end: int
    header: str | None = None  # For rows of a table, the header that they stand under.


@dataclass(frozen=True, slots=True)
class Source:
    """Where an answer stands. `page` and `line` count from 1, or are None if a format has none."""

    document: str
    page: int | None = None
    line: int | None = None
    section: str | None = None  # The headings over it, as in "Leave > Carrying over".
    ocr: bool = False  # Whether it was read from a picture, and so may be misread.


@dataclass(frozen=True, slots=True)
class Passage:
    """A stretch of a document that the search found. `score` ranks it among the others."""

    text: str
    start: int
    end: int
    score: float
    source: Source | None = None


@dataclass(frozen=True, slots=True)
class Answer:
    """For a span, `passage[start:end] == text`. Other kinds have no offsets.

    `score` is the chance that a person would find the reply right. Over documents, the offsets
    index the text of `source.document`.
    """

    kind: Literal["span", "none", "yes", "no"]
    text: str
    start: int | None
    end: int | None
    score: float
    evidence: Evidence | None = None
    source: Source | None = None
    related: tuple[Passage, ...] = ()  # The closest passages, with no answer or an unsure one.
    continues: bool = False  # Whether its list, table or paragraph goes on past what is quoted.


@dataclass(frozen=True, slots=True)
class Exchange:
    """An earlier question and where its answer stands. No offsets means it had no answer.

    After a yes or a no, the offsets are those of its evidence, if any.
    """

    question: str
    start: int | None = None
    end: int | None = None
    yes_no: YesOrNo | None = None
    document: str | None = None  # Whose text the offsets index, in a conversation about documents.


@dataclass(frozen=True, slots=True)
class Query:
    """A question about a passage, after the exchanges in `history`, oldest first."""

    passage: str
    question: str
    history: Sequence[Exchange] = ()


def is_held_out(dialogue: Dialogue, share: float, by_article: bool = False) -> bool:
    return share > 0 and holding_out_hash(dialogue, by_article) < share * 2**32


def holding_out_hash(dialogue: Dialogue, by_article: bool = False) -> int:
    """Of the passage, or of its article if it has one, so that neither is ever on both sides."""
    return stable_hash(dialogue.article if by_article and dialogue.article else dialogue.passage)


def stable_hash(text: str) -> int:
    """32 bits, the same in every process."""
    return int.from_bytes(hashlib.sha256(text.encode("utf-8", "replace")).digest()[:4])


def label_of(answer: Answer | Exchange) -> Label:
    if answer.start is None or answer.end is None:
        return NoSpan.UNANSWERABLE
    return Span(answer.start, answer.end)


def check_exchange(exchange: Exchange, passage: str) -> None:
    if not isinstance(exchange, Exchange):
        raise InputError(f"history must hold Exchange objects, not {type(exchange).__name__}")
    check_question(exchange.question)
    if exchange.yes_no not in (None, "yes", "no"):
        raise InputError(f'yes_no must be "yes", "no" or None, not {exchange.yes_no!r}')
    start, end = exchange.start, exchange.end
    if start is None and end is None:
        return
    if start is None or end is None or not 0 <= start < end <= len(passage):
        raise InputError(
            f"start={start} and end={end} are no span of a passage of {len(passage):,} characters"
        )


def check_passage(passage: str) -> None:
    _check_text("passage", passage, MAX_PASSAGE_CHARACTERS)


def check_question(question: str) -> None:
    _check_text("question", question, MAX_QUESTION_CHARACTERS)


def _check_text(name: str, text: str, limit: int) -> None:
    if not isinstance(text, str):
        raise InputError(f"the {name} must be a string, not {type(text).__name__}")
    if not text.strip():
        raise InputError(f"the {name} is empty")
    if len(text) > limit:
        raise InputError(f"the {name} has {len(text):,} characters; the limit is {limit:,}")
