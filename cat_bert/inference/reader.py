"""The Python interface: a stateless `Reader`, and a `Conversation` that remembers its turns."""

import itertools
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from cat_bert import machine
from cat_bert.config import BUNDLED, MAX_HISTORY_TURNS
from cat_bert.dialogue import (
    Answer,
    Exchange,
    Query,
    check_exchange,
    check_passage,
    check_question,
)
from cat_bert.errors import InputError
from cat_bert.features.featurizer import TurnWindows
from cat_bert.inference.loading import load_model
from cat_bert.inference.predictor import Predictor
from cat_bert.progress import progress_bar
from cat_bert.tokenizers.base import Tokens

logger = logging.getLogger(__name__)


class Reader:
    """A model that answers questions about passages. One reader may be shared between threads."""

    def __init__(self, predictor: Predictor) -> None:
        """Use `Reader.load`."""
        self._predictor = predictor

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = BUNDLED,
        task: str | None = None,
        *,
        precision: str = "auto",
        null_score_diff_threshold: float | None = None,
    ) -> Self:
        """Loads the bundled model, a run, an export, or a Hugging Face reader.

        Args:
            model: "bundled", a folder, or a Hugging Face id.
            task: Whose head answers; by default the target task's.
            precision: "auto", "fp32", "bf16" or "fp16".
            null_score_diff_threshold: Abstain when "no answer" beats the best span's logit by
                more than this, in place of the model's own threshold.
        """
        with machine.needing_tensorflow():
            predictor = Predictor.create(load_model(model), task, precision)
        predictor.override_threshold(null_score_diff_threshold)
        return cls(predictor)

    @property
    def uses_history(self) -> bool:
        """False for a model that reads each question on its own."""
        features = self._predictor.spec.features
        return bool(features.history_questions or features.history_turns)

    def conversation(self, passage: str, history: Iterable[Exchange] = ()) -> "Conversation":
        return Conversation(self, passage, history)

    def answer(self, queries: Iterable[Query], *, top_k: int = 1) -> list[list[Answer]]:
        """For each query, up to `top_k` distinct answers, best first."""
        return self._answer(list(queries), top_k, {})

    def _answer(
        self, queries: Sequence[Query], top_k: int, known: Mapping[str, Tokens]
    ) -> list[list[Answer]]:
        predictor, questions = self._predictor, self._windows(queries, top_k, known)
        total = sum(map(len, questions))
        with progress_bar(logger, "Reading", total, "window", leave=False) as bar:
            found = predictor.candidates(questions, bar.update)
            return [candidates.for_a_person(predictor.calibration)[:top_k] for candidates in found]

    def _windows(
        self, queries: Sequence[Query], top_k: int, known: Mapping[str, Tokens]
    ) -> list[TurnWindows]:
        """Checks the queries, and gives each one's windows."""
        featurizer, most = self._predictor.featurizer, self._predictor.spec.n_best_size
        if not 1 <= top_k <= most:
            raise InputError(f"top_k must be from 1 to {most}, not {top_k}")
        for query in queries:
            check_passage(query.passage)
            check_question(query.question)
            for exchange in query.history:
                check_exchange(exchange, query.passage)
        passages = known or featurizer.tokenizer.tokenize(query.passage for query in queries)
        return [featurizer.windows(query, passages).check() for query in queries]


class Reading:
    """One query, answered a batch of windows at a time so that the caller can pause or give up."""

    def __init__(self, reader: Reader, query: Query, top_k: int) -> None:
        [self._turn] = reader._windows([query], top_k, {})
        self._predictor = reader._predictor
        self._top_k = top_k
        self._collector = self._predictor.collector()
        self._windows = iter(self._turn)
        self.windows_left = len(self._turn)

    def advance(self, count: int) -> list[Answer] | None:
        """Reads up to `count` more windows. After the last, gives what `Reader.answer` would."""
        batch = list(itertools.islice(self._windows, count))
        scores = self._predictor.runtime.logits([window.inputs for window in batch])
        for window, logits in zip(batch, scores, strict=True):
            self._collector.add(logits, window.pieces, window.offset, window.no_answer)
        self.windows_left -= len(batch)
        if self.windows_left:
            return None
        candidates = self._predictor.conclude(self._turn, self._collector)
        return candidates.for_a_person(self._predictor.calibration)[: self._top_k]


class Conversation:
    """Questions about one passage, each read with the turns before it. For one thread at a time."""

    def __init__(self, reader: Reader, passage: str, history: Iterable[Exchange] = ()) -> None:
        """Use `Reader.conversation`."""
        check_passage(passage)
        self._reader = reader
        self._passage = passage
        self._history = list(history)
        for exchange in self._history:
            check_exchange(exchange, passage)
        self._featurizer = reader._predictor.featurizer
        self._tokens = self._featurizer.tokenizer.tokenize([passage])

    @property
    def history(self) -> tuple[Exchange, ...]:
        """The turns so far, oldest first."""
        return tuple(self._history)

    def ask(self, question: str) -> Answer:
        return self.ask_top(question, 1)[0]

    def ask_top(self, question: str, top_k: int) -> list[Answer]:
        """Up to `top_k` distinct answers, best first. The best one joins the history."""
        query = Query(self._passage, question, self._history[-MAX_HISTORY_TURNS:])
        [answers] = self._reader._answer([query], top_k, self._tokens)
        self._history.append(self._featurizer.exchange(question, answers[0]))
        return answers

    def undo(self) -> None:
        """Forgets the last turn, if there is one."""
        del self._history[-1:]

    def reset(self) -> None:
        self._history.clear()
