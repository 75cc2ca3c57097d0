"""From the long-answer head's logits on one window to the stretch of text that answers."""

from typing import NamedTuple

import numpy as np

from cat_bert.core.dialogue import CLASSES, Span
from cat_bert.core.runtimes.base import Logits

# A piece is quoted if it has this chance of being in the answer. It is low, since a sentence too
# many costs a person a moment, and a sentence too few costs them the answer.
_MIN_CHANCE = 0.1
_MIN_CHANCE_OF_CORE = 0.5


class LongAnswer(NamedTuple):
    span: Span  # In the passage.
    core: Span  # The part of it that is more likely than not, or else the likeliest.
    log_odds: float  # That the window holds an answer at all.
    kinds: dict[str, float]  # The chances that a "span", a "yes", a "no" or "none" will do.


def long_answer(logits: Logits, offset: int, starts: np.ndarray, ends: np.ndarray) -> LongAnswer:
    """`starts` and `ends` place the window's pieces, which stand at `offset`, in the passage."""
    start, end = (x[offset : offset + len(starts)].astype(float) for x in logits[:2])
    # A span holds piece t if it starts at or before t and ends at or after it.
    started_by = np.logaddexp.accumulate(start)
    ended_from = np.logaddexp.accumulate(end[::-1])[::-1]
    every_span = np.logaddexp.reduce(started_by + end)
    chances = np.exp(started_by + ended_from - every_span)

    def reach(least: float) -> Span:
        held = np.flatnonzero(chances >= min(least, chances.max()))
        return Span(int(starts[held[0]]), int(ends[held[-1]]))

    classes = logits.classes[: len(CLASSES[0])].astype(float)
    kinds = dict(
        zip(CLASSES[0], np.exp(classes - np.logaddexp.reduce(classes)).tolist(), strict=True)
    )
    # The start and the end each say once whether there is an answer, so their sum says it twice.
    log_odds = float(every_span - logits.start[0] - logits.end[0]) / 2
    return LongAnswer(reach(_MIN_CHANCE), reach(_MIN_CHANCE_OF_CORE), log_odds, kinds)
