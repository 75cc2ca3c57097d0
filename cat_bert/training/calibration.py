"""Fits a no-answer threshold and a temperature to answers on dialogues held out of training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cat_bert.config import Calibration
from cat_bert.dialogue import Dialogue, NoSpan, Span, Turn
from cat_bert.inference.candidates import Candidates
from cat_bert.scoring import overlap, own

_BINS = 10
# Nearest to "no change" first, so that a tie changes nothing.
_THRESHOLDS = sorted(np.arange(-10, 10.01, 0.25).tolist(), key=abs)
_TEMPERATURES = [2 ** (n / 8) for n in sorted(range(-32, 33), key=abs)]


class Case(NamedTuple):
    candidates: Candidates
    span_f1: float  # If it gives its best span.
    abstain_f1: float


def cases_of(dialogues: Sequence[Dialogue], found: Sequence[Sequence[Candidates]]) -> list[Case]:
    return [
        _case(turn, candidates)
        for dialogue, by_turn in zip(dialogues, found, strict=True)
        for turn, candidates in zip(dialogue.turns, by_turn, strict=True)
        if turn.is_labelled
    ]


def _case(turn: Turn, candidates: Candidates) -> Case:
    if turn.label is NoSpan.UNANSWERABLE:
        return Case(candidates, 0.0, 1.0)
    best = candidates.rank(Calibration(null_threshold=None))[0].text
    if turn.label in (NoSpan.YES, NoSpan.NO):
        return Case(candidates, own.compare(turn, best)[1], 0.0)
    references = turn.references
    if isinstance(turn.label, Span):
        references += (candidates.passage[turn.label.start : turn.label.end],)
    return Case(candidates, max(overlap.f1(best, reference) for reference in references), 0.0)


def fit(cases: Sequence[Case]) -> Calibration:
    """The threshold with the best mean F1, then the temperature with the best likelihood."""
    threshold = max(_THRESHOLDS, key=lambda t: _outcomes(cases, Calibration(1.0, t))[1].mean())

    def log_likelihood(temperature: float) -> float:
        confidence, f1 = _outcomes(cases, Calibration(temperature, threshold))
        return np.log(np.where(f1 >= overlap.RIGHT_F1, confidence, 1 - confidence) + 1e-6).mean()

    return Calibration(max(_TEMPERATURES, key=log_likelihood), threshold)


def calibration_error(cases: Sequence[Case], calibration: Calibration) -> float:
    """Expected calibration error: the gap between confidence and accuracy, over equal bins."""
    confidence, f1 = _outcomes(cases, calibration)
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    return float(
        np.abs(np.bincount(bins, confidence - (f1 >= overlap.RIGHT_F1))).sum() / len(cases)
    )


def _outcomes(cases: Sequence[Case], calibration: Calibration) -> tuple[np.ndarray, np.ndarray]:
    """The confidence and the F1 of each best answer."""
    rows = []
    for case in cases:
        span, confidence = case.candidates.probabilities(calibration)[0]
        rows.append((confidence, case.span_f1 if span else case.abstain_f1))
    confidences, f1s = np.array(rows).T
    return confidences, f1s
