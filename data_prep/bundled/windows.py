"""From examples to windows, each with labels for every head. The loss ignores a label of -1."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cat_bert.config import LONG_ANSWERS
from cat_bert.core.dialogue import NoSpan, Span
from cat_bert.core.features.featurizer import Featurizer, Window, token_range_of
from cat_bert.core.tokenizers.base import Tokens
from data_prep.bundled.examples import HEADS, NO_ANSWER, Example, Label

_NEGATIVE_WINDOW_SHARE = 0.25
_UNRELATED_SHARE = 0.04


class Labelled(NamedTuple):
    source: str
    is_held_out: bool
    inputs: dict[str, np.ndarray]
    labels: np.ndarray  # [heads, the answer's two positions and its three classes]


def with_unrelated_passages(examples: list[Example], random: np.random.Generator) -> list[Example]:
    """Adds a few questions asked of another text of the same source, as a search may find one."""
    added = []
    for at in np.flatnonzero(random.random(len(examples)) < _UNRELATED_SHARE):
        example, other = examples[at], examples[(at + random.integers(100, 400)) % len(examples)]
        query = example.query
        texts = example.answer_texts or [query.passage[t.start : t.end or 0] for t in query.history]
        history = [replace(turn, start=0, end=0) if turn.end else turn for turn in query.history]
        # All contracts answer the same questions, and so do all tables.
        if (
            example.source not in ("contracts", "templates")
            and other.query.passage != query.passage
        ):
            query = replace(query, passage=other.query.passage, history=history)
            added.append(Example("unrelated", example.is_held_out, query, NO_ANSWER, texts))
    return examples + added


def windows_of(
    examples: Sequence[Example], featurizer: Featurizer, random: np.random.Generator
) -> Iterator[Labelled]:
    """The same windows as when answering: one with the answer, and now and then one without."""
    tokens = featurizer.tokenizer.tokenize({example.query.passage for example in examples})
    for example in examples:
        turn = featurizer.windows(example.query, tokens, example.answer_texts)
        labels = example.labels
        long, chosen = labels[LONG_ANSWERS], []
        if not isinstance(long.span, Span):
            chosen.append((turn[int(random.integers(len(turn)))], labels))
        elif holding := turn.indices_containing(answer := token_range_of(turn.passage, long.span)):
            chosen.append((turn[random.choice(holding)], labels))
            apart = [s for s in turn.slices if s.stop <= answer.start or s.start >= answer.stop]
            if apart and random.random() < _NEGATIVE_WINDOW_SHARE:
                unanswered = dict.fromkeys(labels, Label(NoSpan.UNANSWERABLE))
                chosen.append((turn.window_over(apart[random.integers(len(apart))]), unanswered))
            if long.kind in ("yes", "no"):  # For the second reading, of the evidence alone.
                chosen.append(
                    (turn.window_over(answer), {"coqa": Label(NoSpan.UNLABELLED, long.kind)})
                )
        for window, by_head in chosen:
            rows = [_row(window, turn.passage, by_head.get(head)) for head in HEADS]
            yield Labelled(example.source, example.is_held_out, window.inputs, np.array(rows))


def _row(window: Window, passage: Tokens, label: Label | None) -> tuple[int, ...]:
    label, positions = label or Label(NoSpan.UNLABELLED), (-1, -1)
    if label.span is NoSpan.UNANSWERABLE:
        positions = (0, 0)
    elif isinstance(label.span, Span) and (answer := token_range_of(passage, label.span)):
        positions = window.positions(answer)
    return *positions, *label.classes
