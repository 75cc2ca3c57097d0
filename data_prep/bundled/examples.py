"""A question about a passage, with what each head is to learn from it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cat_bert.config import LONG_ANSWERS
from cat_bert.core.dialogue import CLASSES, Dialogue, Exchange, NoSpan, Query, Span
from cat_bert.core.text.sentences import sentences_around
from cat_bert.research.held_out import is_held_out
from cat_bert.research.records.excerpts import with_history_noise

HEADS = ("coqa", "quac", "squad2", LONG_ANSWERS)
# The same passages were held out of the adapter that training starts from.
HELD_OUT_SHARE = 0.08
_QUOTED_SHARE = 0.3


class Label(NamedTuple):
    """A span of UNLABELLED, or a kind of None, is left out of the loss."""

    span: Span | NoSpan
    kind: str | None = None  # One of CLASSES[0].

    @property
    def classes(self) -> tuple[int, int, int]:
        return CLASSES[0].index(self.kind) if self.kind else -1, -1, -1


class Example(NamedTuple):
    source: str
    is_held_out: bool
    query: Query
    labels: dict[str, Label]  # By head.
    answer_texts: Sequence[str] = ()  # Of earlier turns that were answered in other passages.


NO_ANSWER = dict.fromkeys(("coqa", LONG_ANSWERS), Label(NoSpan.UNANSWERABLE))


def labels_for(long: Span | NoSpan, short: Span | str | None) -> dict[str, Label]:
    """`short` is a few words inside the long answer, "yes", "no", or None if it takes more."""
    if short is None:
        return {LONG_ANSWERS: Label(long, "none")}
    if isinstance(short, str):
        return dict.fromkeys(("coqa", LONG_ANSWERS), Label(long, short))
    return {"coqa": Label(short, "span"), LONG_ANSWERS: Label(long, "span")}


def simulated_history(
    passage: str, history: Sequence[Exchange], random: np.random.Generator
) -> list[Exchange]:
    """At inference, a low-confidence short answer joins the history as its whole sentence."""
    quoted = [
        Exchange(turn.question, *sentences_around(passage, Span(turn.start or 0, turn.end)))
        if turn.end and random.random() < _QUOTED_SHARE * (2 if turn.yes_no else 0.5)
        else turn
        for turn in history
    ]
    return with_history_noise(quoted, random)


def of_turns(
    source: str,
    passage: str,
    turns: Sequence[tuple[Exchange, dict[str, Label]]],
    random: np.random.Generator,
    held_out_by: str = "",
) -> Iterator[Example]:
    """Each turn is its question and answer as history, and its labels."""
    held_out = is_held_out(Dialogue("", held_out_by or passage, ()), HELD_OUT_SHARE)
    for at, (turn, labels) in enumerate(turns):
        history = simulated_history(passage, [earlier for earlier, _ in turns[:at]], random)
        if labels:
            yield Example(source, held_out, Query(passage, turn.question, history), labels)
