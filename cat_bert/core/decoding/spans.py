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
        self._max_length = spec.max_answer_tokens(task)
        self._spans: list[np.ndarray] = []  # [spans, 3]: logit, first token, last token
        self._no_answer: list[float] = []
        self._classes: list[tuple[float, np.ndarray]] = []  # With their window's best span logit.

    def add(
        self, logits: Logits, token_range: range, offset: int, no_answer: tuple[int, int] | None
    ) -> None:
        """Adds a window, in which the passage's `token_range` starts at position `offset`."""
        if no_answer:
            self._no_answer.append(float(logits.start[no_answer[0]] + logits.end[no_answer[1]]))
        if not token_range:
            return
        start, end = (x[offset : offset + len(token_range)] for x in (logits.start, logits.end))
        best_starts, best_ends = (
            np.argsort(-x, kind="stable")[: self._spec.n_best_size] for x in (start, end)
        )
        lengths = best_ends - best_starts[:, None] + 1
        rows, columns = np.nonzero((lengths >= 1) & (lengths <= self._max_length))
        first, last = best_starts[rows], best_ends[columns]
        if not len(first):
            first = last = best_starts[:1]
        logit = start[first] + end[last]
        if self._spec.margin_decoding and no_answer:
            # The model was trained with negative windows, so margins are comparable across them.
            logit, self._no_answer[-1] = logit - self._no_answer[-1], 0.0
        self._classes.append((logit.max(), logits.classes.astype(float)))
        shift = token_range.start
        self._spans.append(np.stack([logit, first + shift, last + shift], axis=1))

    def candidates(self, passage: str, starts: np.ndarray, ends: np.ndarray) -> NBest:
        """`starts` and `ends` are the character offsets of the passage's tokens."""
        found = np.concatenate(self._spans or [np.empty((0, 3))])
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
        # A window that lacks the answer has a high no-answer logit, so the lowest is used.
        by_spans = NBest(passage, spans, min(self._no_answer, default=None))
        if not (by_text and self._classes[0][1].size):
            return by_spans
        if self._spec.features.full_labels:
            return self._with_classes(by_spans)
        return self._with_classifier(by_spans)

    def _with_classifier(self, found: NBest) -> NBest:
        """The poster's rule: abstain if the span head does, or the classifier's sigmoid passes 0.5.

        The poster gives this rule for its ensemble, and none for its single classifier model.
        """
        no_answer = found.answers[0][1] + float(min(classes[0] for _, classes in self._classes))
        if found.no_answer is not None:
            no_answer = max(no_answer, found.no_answer)
        return replace(found, no_answer=no_answer)

    def _with_classes(self, found: NBest) -> NBest:
        """Adds the answer type and dialogue acts, from the window with the best span."""
        _, logits = max(self._classes, key=lambda pair: pair[0])
        kinds, *acts = np.split(logits, np.cumsum([len(names) for names in CLASSES[:-1]]))
        chosen = tuple(names[act.argmax()] for names, act in zip(CLASSES[1:], acts, strict=True))
        if not self._says_yes_or_no:
            return replace(found, acts=chosen)
        # Shifts the class logits so that the spans together get the "span" class's probability.
        all_spans = np.logaddexp.reduce([logit for _, logit in found.answers])
        _, yes, no, unknown = (all_spans + kinds - kinds[0]).tolist()
        yes_or_no = YesOrNoLogits(float(np.logaddexp(yes, no)), yes - no)
        if not self._spec.margin_decoding:
            return replace(found, no_answer=unknown, acts=chosen, yes_or_no=yes_or_no)
        # The span layer says whether there is an answer, and the class layer only what kind.
        total = float(np.logaddexp(all_spans, yes_or_no.logit) - all_spans)
        spans = [(span, logit - total) for span, logit in found.answers]
        yes_or_no = yes_or_no._replace(logit=yes_or_no.logit - total)
        return replace(found, answers=spans, acts=chosen, yes_or_no=yes_or_no)


def by_expected_f1(spans: Sequence[tuple[Span, float]]) -> list[tuple[Span, float]]:
    """Reranks spans by expected F1 (minimum Bayes risk), keeping their total probability.

    The span with the best expected F1 takes from each span the share that is their F1, counted in
    characters. The next does so with what is left, and so on.
    """
    starts, ends = np.array([span for span, _ in spans]).T
    shared = np.minimum.outer(ends, ends) - np.maximum.outer(starts, starts)
    f1 = 2 * shared.clip(0) / np.add.outer(ends - starts, ends - starts)
    logits = np.array([logit for _, logit in spans])
    # The floor keeps the logarithm finite.
    remaining = np.exp((logits - logits.max()).clip(-200))
    unranked, ranked = np.ones(len(spans)), []
    for _ in spans:
        expected = unranked * (f1 @ remaining)
        best = expected.argmax()
        ranked.append((spans[best][0], float(logits.max() + np.log(expected[best]))))
        remaining, unranked[best] = remaining * (1 - f1[best]), 0
    return ranked
