"""The one path from a question to the model's input, for training and answering alike."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from cat_bert.answers import Answer
from cat_bert.config import DISTANCE_BANDS, MAX_HISTORY_TURNS, FeatureConfig
from cat_bert.core.dialogue import Exchange, Label, NoSpan, Query, Span, Turn, label_of
from cat_bert.core.features import spelling
from cat_bert.core.features.targets import Target, target_of
from cat_bert.core.tasks import Task
from cat_bert.core.tokenizers.base import Tokenizer, Tokens
from cat_bert.errors import InputError

_ANSWER_WORDS = 12  # How much of an earlier answer is given as text.


class Window(NamedTuple):
    inputs: dict[str, np.ndarray]
    pieces: range  # The passage's wordpieces that it holds.
    offset: int  # Where the first of them stands in the input.
    no_answer: tuple[int, int] | None  # The first and last position that mean "no answer".

    def positions(self, pieces: range) -> tuple[int, int]:
        shift = self.offset - self.pieces.start
        return pieces[0] + shift, pieces[-1] + shift


class Featurizer:
    """For `training` a long question is cut to `max_query_length`, as the paper's is."""

    def __init__(
        self, tokenizer: Tokenizer, config: FeatureConfig, task: Task, training: bool = False
    ) -> None:
        self.tokenizer, self.config, self.task = tokenizer, config, task
        self.says_yes_or_no = config.full_labels and task.says_yes_or_no
        word = "" if config.no_answer == "cls" else task.no_answer_word
        self.no_answer_ids = tokenizer.tokenize([word])[word].ids
        self.room = min(config.max_query_length, config.max_seq_length // 4)
        self.longest_question = self.room if training else config.max_seq_length // 2

    def target(self, passage: str, turn: Turn) -> Target:
        return target_of(passage, turn, self.task, self.config)

    def exchange(self, question: str, answer: Answer) -> Exchange:
        """The model's own answer as history."""
        if answer.kind == "span" or answer.kind == "none":
            return Exchange(question, answer.start, answer.end)
        if answer.evidence and self.config.answers_as_text:
            return Exchange(question, answer.evidence.start, answer.evidence.end, answer.kind)
        return Exchange(question, yes_no=answer.kind)

    def windows(
        self, query: Query, known: Mapping[str, Tokens] = {}, said: Sequence[str] = ()
    ) -> "TurnWindows":
        """`known` holds texts that are already tokenized, such as a conversation's passage.

        `said` has the history's answers as text, for when some are not in this passage.
        """
        config = self.config
        recent = list(query.history)[: -MAX_HISTORY_TURNS - 1 : -1]  # Newest first.
        asked = recent[: config.history_questions]
        earlier = [exchange.question for exchange in asked]
        if config.answers_as_text:
            quoted = said[::-1] or [query.passage[e.start : e.end or 0] for e in asked]
            earlier = [" ".join(reversed(list(map(_as_text, asked, quoted))))]
        texts = [query.passage, query.question, *earlier]
        new = self.tokenizer.tokenize(missing) if (missing := {*texts} - known.keys()) else {}
        passage, question, *before = (new[text] if text in new else known[text] for text in texts)
        prefix = self._prefix(question.ids[: self.longest_question], [t.ids for t in before])
        answers = [self._marked(exchange) for exchange in recent[: config.history_turns]]
        return TurnWindows(self, query, passage, question, prefix, answers)

    def _marked(self, exchange: Exchange) -> Label:
        if exchange.yes_no and not self.config.answers_as_text:
            return NoSpan.UNANSWERABLE  # Such a model has not learnt to see evidence marked.
        return NoSpan.MISALIGNED if exchange.end == 0 else label_of(exchange)

    def _prefix(self, question: np.ndarray, earlier: Sequence[np.ndarray]) -> np.ndarray:
        """Eq. 2 up to the passage: [CLS] Qn [SEP] Qn-1 [SEP] Qn-2 [SEP], cut oldest first.

        With answers as text it is [CLS] Qn-2 An-2. Qn-1 An-1. [SEP] Qn [SEP].
        """
        texts, room = [question], self.room - max(len(question), 1)
        for ids in earlier:
            if room <= 0:
                break
            if not self.config.answers_as_text:
                texts.append(ids[:room])
            elif len(ids):
                texts.insert(0, ids[-room:])
            room -= max(len(ids), 1)
        cls, sep = self.tokenizer.cls, self.tokenizer.sep
        parts = [cls, *(part for ids in texts for part in (ids, sep))]
        return np.concatenate(parts + [sep] * (self.tokenizer.seps_before_passage - 1))


class TurnWindows:
    """One question's windows, each built when it is asked for."""

    def __init__(
        self,
        featurizer: Featurizer,
        query: Query,
        passage: Tokens,
        question: Tokens,
        prefix: np.ndarray,
        answers: list[Label],
    ) -> None:
        self.query, self.passage, self.question = query, passage, question
        self._longest_question = featurizer.longest_question
        self._prefix = prefix
        self._word = featurizer.no_answer_ids
        self._tokenizer = featurizer.tokenizer
        self._config = featurizer.config
        # Oldest first, so that the most recent answer wins an overlap.
        self._marks = [
            (distance, pieces_of(passage, label) if isinstance(label, Span) else label)
            for distance, label in enumerate(answers, start=1)
        ][::-1]
        self.slices = self._slide()

    @property
    def question_is_cut(self) -> bool:
        return len(self.question.ids) > self._longest_question

    def check(self) -> Self:
        """Refuses a question that the model would answer without having read it, or the text."""
        if self.question_is_cut:
            raise InputError(
                f"the question is {len(self.question.ids):,} pieces long, and this model reads at "
                f"most {self._longest_question}, half of its window; shorten it"
            )
        self.check_spelling()
        return self

    def check_spelling(self) -> None:
        for name, text, tokens, limit in (
            ("the passage", self.query.passage, self.passage, spelling.PASSAGE_LIMIT),
            ("the question", self.query.question, self.question, spelling.QUESTION_LIMIT),
        ):
            letters = spelling.lost_letters(text, tokens, self._tokenizer.unknown)
            spelling.check_spelling(name, letters, limit)

    def __len__(self) -> int:
        return len(self.slices)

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
            i for i, s in enumerate(self.slices) if answer and answer[0] in s and answer[-1] in s
        ]

    def __getitem__(self, index: int) -> Window:
        return self.over(self.slices[index], self._has_no_answer(index))

    def over(self, pieces: range, has_no_answer: bool = True) -> Window:
        """A window on any part of the passage, cut at its end to fit."""
        offset, word = len(self._prefix), self._word if has_no_answer else self._word[:0]
        pieces = pieces[: self._config.max_seq_length - offset - len(word) - 1]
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


def _as_text(exchange: Exchange, quoted: str) -> str:
    answer = exchange.yes_no or quoted or "unknown"
    words = answer.split(maxsplit=_ANSWER_WORDS)[:_ANSWER_WORDS]
    return f"{exchange.question} {' '.join(words).rstrip('.')}."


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
