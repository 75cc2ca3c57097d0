"""From the logits of a question's windows to ranked answers (section 3.3)."""

import math
import unicodedata
from dataclasses import dataclass

import numpy as np

from cat_bert.config import Calibration, ModelSpec
from cat_bert.dialogue import Answer, Span


@dataclass(frozen=True)
class Candidates:
    """A question's n-best list, with summed start and end logits, before calibration."""

    passage: str
    spans: list[tuple[Span, float]]
    no_answer: float | None

    def probabilities(self, calibration: Calibration) -> list[tuple[Span | None, float]]:
        """Best first, with None for no answer. There is always at least one."""
        scored: list[tuple[Span | None, float]] = list(self.spans)
        if self.no_answer is not None and calibration.null_threshold is not None:
            scored.append((None, self.no_answer - calibration.null_threshold))
        scored = sorted(scored, key=lambda pair: -pair[1]) or [(None, 0.0)]
        weights = [
            math.exp((logit - scored[0][1]) / calibration.temperature) for _, logit in scored
        ]
        total = math.fsum(weights)
        return [(span, weight / total) for (span, _), weight in zip(scored, weights, strict=True)]

    def rank(self, calibration: Calibration) -> list[Answer]:
        return [
            Answer("span", self.passage[span.start : span.end], span.start, span.end, probability)
            if span
            else Answer("none", "", None, None, probability)
            for span, probability in self.probabilities(calibration)
        ]


class SpanCollector:
    """Gathers one question's best spans, a window at a time."""

    def __init__(self, spec: ModelSpec) -> None:
        self._n_best = spec.n_best_size
        self._max_length = spec.max_answer_length
        self._found: list[np.ndarray] = []  # [spans, logit and first and last wordpiece]
        self._no_answer: list[float] = []
        self._architecture = spec.architecture
        self._classes: list[np.ndarray] = []

    def add(
        self, logits: np.ndarray, pieces: range, offset: int, no_answer: tuple[int, int] | None
    ) -> None:
        """The passage's `pieces` stand at `offset` in `logits`: [length, columns]."""
        self._classes.append(logits[0, 2:])
        if no_answer:
            self._no_answer.append(float(logits[no_answer[0], 0] + logits[no_answer[1], 1]))
        if not pieces:
            return
        start, end = logits[offset : offset + len(pieces), :2].T
        best_starts, best_ends = (
            np.argsort(-x, kind="stable")[: self._n_best] for x in (start, end)
        )
        lengths = best_ends - best_starts[:, None] + 1
        rows, columns = np.nonzero((lengths >= 1) & (lengths <= self._max_length))
        first, last = best_starts[rows], best_ends[columns]
        if not len(first):
            first = last = best_starts[:1]
        logit = start[first] + end[last]
        self._found.append(np.stack([logit, first + pieces.start, last + pieces.start], axis=1))

    def candidates(self, passage: str, starts: np.ndarray, ends: np.ndarray) -> Candidates:
        """`starts` and `ends` are the character offsets of the passage's wordpieces."""
        found = np.concatenate(self._found or [np.empty((0, 3))])
        by_text: dict[str, tuple[Span, float]] = {}
        for logit, first, last in found[np.argsort(-found[:, 0], kind="stable")]:
            span = widen_to_words(passage, Span(int(starts[int(first)]), int(ends[int(last)])))
            by_text.setdefault(passage[span.start : span.end], (span, float(logit)))
            if len(by_text) == self._n_best:
                break
        spans = list(by_text.values())
        return Candidates(passage, spans, self._no_answer_logit(spans))

    def _no_answer_logit(self, spans: list[tuple[Span, float]]) -> float | None:
        # Windows far from the answer rightly see none, so the least sure of that decides.
        reader = min(self._no_answer, default=None)
        if self._architecture not in ("classifier", "ensemble") or reader is None or not spans:
            return reader
        # On the spans' scale, so that it beats the best of them once its sigmoid passes 0.5.
        classifier = spans[0][1] + float(min(classes[0] for classes in self._classes))
        return max(reader, classifier) if self._architecture == "ensemble" else classifier


def widen_to_words(passage: str, span: Span) -> Span:
    """Wordpieces can end inside a word, and an answer should not."""
    start, end = span
    while _joined(passage, start):
        start -= 1
    while _joined(passage, end):
        end += 1
    return Span(start, end)


def _joined(passage: str, at: int) -> bool:
    """Whether the characters before and after `at` belong together."""
    if not 0 < at < len(passage):
        return False
    before, after = passage[at - 1], passage[at]
    if _is_mark(after):
        return not before.isspace()
    return (_in_words(before) or _is_mark(before)) and _in_words(after)


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")


def _in_words(character: str) -> bool:
    # Wide characters are CJK, where a run of letters can be a whole sentence.
    return character.isalnum() and unicodedata.east_asian_width(character) != "W"
