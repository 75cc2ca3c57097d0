"""From the logits of a question's windows to its best candidates (section 3.3)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cat_bert.config import ModelSpec
from cat_bert.core.decoding.n_best import NBest, YesOrNoLogits
from cat_bert.core.dialogue import CLASSES, Span
from cat_bert.core.runtimes.base import Logits
from cat_bert.core.text.words import Words


class SpanCollector:
    """Gathers one question's best spans, a window at a time."""

    def __init__(self, spec: ModelSpec, says_yes_or_no: bool = False, task: str = "") -> None:
        self._spec, self._says_yes_or_no = spec, says_yes_or_no
        self._longest = spec.longest_answer(task)
        self._found: list[np.ndarray] = []  # [spans, logit and first and last wordpiece]
        self._no_answer: list[float] = []
        self._classes: list[tuple[float, np.ndarray]] = []  # With their window's best span logit.

    def add(
        self, logits: Logits, pieces: range, offset: int, no_answer: tuple[int, int] | None
    ) -> None:
        """The passage's `pieces` stand at `offset` in the window."""
        if no_answer:
            self._no_answer.append(float(logits.start[no_answer[0]] + logits.end[no_answer[1]]))
        if not pieces:
            return
        start, end = (x[offset : offset + len(pieces)] for x in (logits.start, logits.end))
        best_starts, best_ends = (
            np.argsort(-x, kind="stable")[: self._spec.n_best_size] for x in (start, end)
        )
        lengths = best_ends - best_starts[:, None] + 1
        rows, columns = np.nonzero((lengths >= 1) & (lengths <= self._longest))
        first, last = best_starts[rows], best_ends[columns]
        if not len(first):
            first = last = best_starts[:1]
        logit = start[first] + end[last]
        if self._spec.margin_decoding and no_answer:
            # It has learnt from windows without the answer, so spans compare by their margins.
            logit, self._no_answer[-1] = logit - self._no_answer[-1], 0.0
        self._classes.append((logit.max(), logits.classes.astype(float)))
        self._found.append(np.stack([logit, first + pieces.start, last + pieces.start], axis=1))

    def candidates(self, passage: str, starts: np.ndarray, ends: np.ndarray) -> NBest:
        """`starts` and `ends` are the character offsets of the passage's wordpieces."""
        found = np.concatenate(self._found or [np.empty((0, 3))])
        by_text: dict[str, tuple[Span, float]] = {}
        words, seen = Words(passage), set()
        for logit, first, last in found[np.argsort(-found[:, 0], kind="stable")]:
            span = words.widen(Span(int(starts[int(first)]), int(ends[int(last)])))
            # Every span inside one very long word widens to it, and its text is copied only once.
            if span is None or span in seen:
                continue
            seen.add(span)
            by_text.setdefault(passage[span.start : span.end], (span, float(logit)))
            if len(by_text) == self._spec.n_best_size:
                break
        spans = list(by_text.values())
        if spans and self._spec.expected_f1:
            spans = by_expected_f1(spans)
        # A window that does not hold the answer scores no answer highly, so the lowest is used.
        by_spans = NBest(passage, spans, min(self._no_answer, default=None))
        if not (by_text and self._classes[0][1].size):
            return by_spans
        if self._spec.features.full_labels:
            return self._with_classes(by_spans)
        return self._with_classifier(by_spans)

    def _with_classifier(self, found: NBest) -> NBest:
        """The poster's: no answer if the span head says so, or the classifier's sigmoid passes 0.5.

        The poster gives this rule for its ensemble, and none for its single classifier model.
        """
        vote = found.answers[0][1] + float(min(classes[0] for _, classes in self._classes))
        if found.no_answer is not None:
            vote = max(vote, found.no_answer)
        return replace(found, no_answer=vote)

    def _with_classes(self, found: NBest) -> NBest:
        """From the window with the best span, which holds the evidence."""
        _, logits = max(self._classes, key=lambda pair: pair[0])
        kinds, *acts = np.split(logits, np.cumsum([len(names) for names in CLASSES[:-1]]))
        chosen = tuple(names[act.argmax()] for names, act in zip(CLASSES[1:], acts, strict=True))
        if not self._says_yes_or_no:
            return replace(found, acts=chosen)
        # On the spans' scale, so that all the spans together get their kind's probability.
        all_spans = np.logaddexp.reduce([logit for _, logit in found.answers])
        _, yes, no, unknown = (all_spans + kinds - kinds[0]).tolist()
        vote = YesOrNoLogits(float(np.logaddexp(yes, no)), yes - no)
        if not self._spec.margin_decoding:
            return replace(found, no_answer=unknown, acts=chosen, yes_or_no=vote)
        # The span layer says whether there is an answer, and the class layer only what kind.
        total = float(np.logaddexp(all_spans, vote.logit) - all_spans)
        spans = [(span, logit - total) for span, logit in found.answers]
        vote = vote._replace(logit=vote.logit - total)
        return replace(found, answers=spans, acts=chosen, yes_or_no=vote)


def by_expected_f1(spans: Sequence[tuple[Span, float]]) -> list[tuple[Span, float]]:
    """The same spans and the same total probability, moved to those that overlap the most.

    The span with the best expected F1 takes from each span the share that is their F1, counted in
    characters. The next does so with what is left, and so on.
    """
    starts, ends = np.array([span for span, _ in spans]).T
    shared = np.minimum.outer(ends, ends) - np.maximum.outer(starts, starts)
    f1 = 2 * shared.clip(0) / np.add.outer(ends - starts, ends - starts)
    logits = np.array([logit for _, logit in spans])
    # The floor keeps the logarithm finite.
    left, waiting, ranked = np.exp((logits - logits.max()).clip(-200)), np.ones(len(spans)), []
    for _ in spans:
        expected = waiting * (f1 @ left)
        best = expected.argmax()
        ranked.append((spans[best][0], float(logits.max() + np.log(expected[best]))))
        left, waiting[best] = left * (1 - f1[best]), 0
    return ranked
