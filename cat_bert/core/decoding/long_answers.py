"""Decodes the long-answer head's logits on one window into a span of the passage."""

from typing import NamedTuple

import numpy as np

from cat_bert.core.dialogue import CLASSES, Span
from cat_bert.core.runtimes.base import Logits

# A token is quoted if its probability of being in the answer reaches this. It is low, since an
# extra sentence costs the user a moment, and a missing one costs them the answer.
_MIN_PROBABILITY = 0.1
_MIN_CONFIDENT_PROBABILITY = 0.5


class LongAnswer(NamedTuple):
    span: Span  # Character offsets in the passage.
    confident_span: (
        Span  # The tokens with a probability of at least 0.5, or else the most probable.
    )
    log_odds: float  # That the window contains an answer at all.
    type_probabilities: dict[
        str, float
    ]  # The probability of each answer type: "span", "yes", "no", "none".


def long_answer(logits: Logits, offset: int, starts: np.ndarray, ends: np.ndarray) -> LongAnswer:
    """`starts` and `ends` are character offsets of the passage tokens from position `offset`."""
    start, end = (x[offset : offset + len(starts)].astype(float) for x in logits[:2])
    # A span contains token t if it starts at or before t and ends at or after it.
    started_by = np.logaddexp.accumulate(start)
    ended_from = np.logaddexp.accumulate(end[::-1])[::-1]
    log_partition = np.logaddexp.reduce(started_by + end)
    probabilities = np.exp(started_by + ended_from - log_partition)

    def span_above(threshold: float) -> Span:
        selected = np.flatnonzero(probabilities >= min(threshold, probabilities.max()))
        return Span(int(starts[selected[0]]), int(ends[selected[-1]]))

    classes = logits.classes[: len(CLASSES[0])].astype(float)
    kinds = dict(
        zip(CLASSES[0], np.exp(classes - np.logaddexp.reduce(classes)).tolist(), strict=True)
    )
    # The start and the end each say once whether there is an answer, so their sum says it twice.
    log_odds = float(log_partition - logits.start[0] - logits.end[0]) / 2
    span, confident_span = span_above(_MIN_PROBABILITY), span_above(_MIN_CONFIDENT_PROBABILITY)
    return LongAnswer(span, confident_span, log_odds, kinds)
