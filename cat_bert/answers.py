"""A reply and where it stands. Offsets count characters (code points)."""

from dataclasses import dataclass
from typing import Literal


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
