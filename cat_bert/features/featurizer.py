"""The one path from a question to the model's input, for training and answering alike."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cat_bert.config import DISTANCE_BANDS, MAX_HISTORY_TURNS, FeatureConfig
from cat_bert.dialogue import Label, NoSpan, Span, Turn
from cat_bert.features.targets import Target, target_of
from cat_bert.tasks import Task
from cat_bert.tokenizers.base import Tokenizer, Tokens


class Window(NamedTuple):
    inputs: dict[str, np.ndarray]
    pieces: range  # The passage's wordpieces that it holds.
    offset: int  # Where the first of them stands in the input.
    no_answer: tuple[int, int] | None  # The first and last position that mean "no answer".

    def positions(self, pieces: range) -> tuple[int, int]:
        shift = self.offset - self.pieces.start
        return pieces[0] + shift, pieces[-1] + shift


class Featurizer:
    def __init__(self, tokenizer: Tokenizer, config: FeatureConfig, task: Task) -> None:
        self.tokenizer = tokenizer
        self.config = config
        self.no_answer_word = task.no_answer_word
        self.says_yes_or_no = config.full_labels and task.free_form
        word = "" if config.no_answer == "cls" else task.no_answer_word
        self.no_answer_ids = tokenizer.tokenize([word])[word].ids

    def target(self, passage: str, turn: Turn) -> Target:
        return target_of(passage, turn, self.says_yes_or_no)

    def turn(
        self, passage: Tokens, question: Tokens, history: Sequence[tuple[Tokens, Label]]
    ) -> "TurnWindows":
        """`history` holds the earlier questions and their answers, oldest first."""
        recent = history[::-1]
        questions = [question, *(asked for asked, _ in recent[: self.config.history_questions])]
        answers = [label for _, label in recent[: self.config.history_turns]]
        return TurnWindows(self, passage, self._prefix(questions), answers)

    def _prefix(self, questions: Sequence[Tokens]) -> np.ndarray:
        """Eq. 2 up to the passage: [CLS] Qn [SEP] Qn-1 [SEP] Qn-2 [SEP], cut oldest first."""
        parts = [self.tokenizer.cls]
        room = min(self.config.max_query_length, self.config.max_seq_length // 4)
        for question in questions:
            if room <= 0:
                break
            parts += [question.ids[:room], self.tokenizer.sep]
            room -= max(len(question.ids), 1)
        return np.concatenate(
            parts + [self.tokenizer.sep] * (self.tokenizer.seps_before_passage - 1)
        )


class TurnWindows:
    """One question's windows, each built when it is asked for."""

    def __init__(
        self, featurizer: Featurizer, passage: Tokens, prefix: np.ndarray, answers: list[Label]
    ) -> None:
        self.passage = passage
        self._prefix = prefix
        self._word = featurizer.no_answer_ids
        self._tokenizer = featurizer.tokenizer
        self._config = featurizer.config
        # Oldest first, so that the most recent answer wins an overlap.
        self._marks = [
            (distance, pieces_of(passage, label) if isinstance(label, Span) else label)
            for distance, label in enumerate(answers, start=1)
        ][::-1]
        self._slices = self._slide()

    def __len__(self) -> int:
        return len(self._slices)

    def __iter__(self) -> Iterator[Window]:
        return (self[index] for index in range(len(self)))

    def _slide(self) -> list[range]:
        count, word = len(self.passage.ids), len(self._word)
        room = self._config.max_seq_length - len(self._prefix) - 1
        if self._config.no_answer == "every_window":
            room, word = room - word, 0
        # A step past the window's end would skip text, or leave answers in no window.
        step = self._config.doc_stride if self._config.doc_stride < room else max(room // 2, 1)
        starts = range(0, max(count + word - room, 0) + step, step)
        return [range(min(start, count), min(start + room, count)) for start in starts]

    def _has_no_answer(self, index: int) -> bool:
        return self._config.no_answer != "passage_end" or index == len(self) - 1

    def holding(self, answer: range | None) -> list[int]:
        """The windows that hold the whole of `answer`, or for None the no-answer word."""
        if answer is None:
            return [index for index in range(len(self)) if self._has_no_answer(index)]
        return [
            i for i, s in enumerate(self._slices) if answer and answer[0] in s and answer[-1] in s
        ]

    def __getitem__(self, index: int) -> Window:
        pieces, offset = self._slices[index], len(self._prefix)
        word = self._word if self._has_no_answer(index) else self._word[:0]
        passage_ids = self.passage.ids[pieces.start : pieces.stop]
        ids = np.concatenate([self._prefix, passage_ids, word, self._tokenizer.sep], dtype=np.int32)
        word_start = offset + len(pieces)

        type_ids = np.zeros(len(ids), np.int32)
        type_ids[offset:] = 1
        # Section 3.2: a token of the answer given n turns ago has history id n.
        history_ids = np.zeros_like(type_ids)
        if self._config.history_distances:
            spans = [mark for _, mark in self._marks if isinstance(mark, range)]
            history_ids[offset:word_start] = _distance_ids(pieces, spans[-1] if spans else None)
        for distance, mark in self._marks:
            if isinstance(mark, range):
                first, stop = (max(at - pieces.start, 0) for at in (mark.start, mark.stop))
                history_ids[offset:word_start][first:stop] = distance
            elif mark is NoSpan.UNANSWERABLE:
                history_ids[word_start:-1] = distance

        no_answer = (word_start, len(ids) - 2) if len(word) else None
        inputs = self._tokenizer.inputs(ids) | {
            "input_type_ids": type_ids,
            "history_answer_ids": history_ids,
        }
        return Window(
            inputs, pieces, offset, (0, 0) if self._config.no_answer == "cls" else no_answer
        )


def _distance_ids(pieces: range, answer: range | None) -> np.ndarray:
    """After the turns' ids come three sets of bands: after the answer, before it, and no answer.

    With no answer yet, distances are from the passage's start.
    """
    at = np.arange(pieces.start, pieces.stop)
    if answer is None:
        side, distance = np.full(at.shape, 2), at + 1
    else:
        side = np.where(at < answer.stop, 1, 0)
        distance = np.where(side, answer.start - at, at - answer.stop + 1)
    band = np.digitize(distance, DISTANCE_BANDS[1:])
    return 1 + MAX_HISTORY_TURNS + side * len(DISTANCE_BANDS) + band


def pieces_of(passage: Tokens, span: Span) -> range:
    """The wordpieces that a span of characters touches."""
    first = int(passage.ends.searchsorted(span.start, side="right"))
    return range(first, int(passage.starts.searchsorted(span.end, side="left")))
