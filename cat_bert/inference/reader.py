"""The Python interface: a stateless `Reader`, and a `Conversation` that remembers its turns."""

import itertools
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from cat_bert.dialogue import (
    Answer,
    Exchange,
    Query,
    check_exchange,
    check_passage,
    check_question,
    label_of,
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
        model: str | os.PathLike[str],
        task: str | None = None,
        *,
        precision: str = "auto",
        null_score_diff_threshold: float | None = None,
    ) -> Self:
        """Loads a run folder, an export, or a Hugging Face question-answering checkpoint.

        Args:
            model: A folder, or a Hugging Face id.
            task: Whose head answers; by default the target task's.
            precision: "auto", "fp32", "bf16" or "fp16".
            null_score_diff_threshold: Abstain when "no answer" beats the best span's logit by
                more than this, in place of the model's own threshold.
        """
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

    def _tokenize(self, texts: Iterable[str]) -> dict[str, Tokens]:
        return self._predictor.featurizer.tokenizer.tokenize(texts)

    def _answer(
        self, queries: Sequence[Query], top_k: int, known: Mapping[str, Tokens]
    ) -> list[list[Answer]]:
        questions = self._windows(queries, top_k, known)
        total = sum(len(windows) for _, windows in questions)
        with progress_bar(logger, "Reading", total, "window", leave=False) as bar:
            found = self._predictor.candidates(questions, bar.update)
            return [candidates.rank(self._predictor.calibration)[:top_k] for candidates in found]

    def _windows(
        self, queries: Sequence[Query], top_k: int, known: Mapping[str, Tokens]
    ) -> list[tuple[str, TurnWindows]]:
        """Checks the queries, and gives each one's passage and windows."""
        predictor = self._predictor
        if not 1 <= top_k <= predictor.spec.n_best_size:
            raise InputError(f"top_k must be from 1 to {predictor.spec.n_best_size}, not {top_k}")
        texts, histories = [], []
        for query in queries:
            check_passage(query.passage)
            check_question(query.question)
            for exchange in query.history:
                check_exchange(exchange, query.passage)
            histories.append(recent := self._recent(list(query.history)))
            texts += [query.passage, query.question, *(e.question for e in recent)]
        tokens = self._tokenize(text for text in texts if text not in known) | dict(known)

        questions = []
        for query, recent in zip(queries, histories, strict=True):
            history = [(tokens[e.question], label_of(e)) for e in recent]
            windows = predictor.featurizer.turn(
                tokens[query.passage], tokens[query.question], history
            )
            questions.append((query.passage, windows))
        return questions

    def _recent(self, history: list[Exchange]) -> list[Exchange]:
        """The last turns, as many as the model reads."""
        features = self._predictor.spec.features
        count = max(features.history_questions, features.history_turns)
        return history[max(len(history) - count, 0) :]


class Reading:
    """One query, answered a batch of windows at a time so that the caller can pause or give up."""

    def __init__(self, reader: Reader, query: Query, top_k: int) -> None:
        [(self._passage, self._turn)] = reader._windows([query], top_k, {})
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
        tokens = self._turn.passage
        candidates = self._collector.candidates(self._passage, tokens.starts, tokens.ends)
        return candidates.rank(self._predictor.calibration)[: self._top_k]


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
        self._tokens = reader._tokenize([passage])

    @property
    def history(self) -> tuple[Exchange, ...]:
        """The turns so far, oldest first."""
        return tuple(self._history)

    def ask(self, question: str) -> Answer:
        return self.ask_top(question, 1)[0]

    def ask_top(self, question: str, top_k: int) -> list[Answer]:
        """Up to `top_k` distinct answers, best first. The best one joins the history."""
        query = Query(self._passage, question, self._reader._recent(self._history))
        [answers] = self._reader._answer([query], top_k, self._tokens)
        self._history.append(Exchange(question, answers[0].start, answers[0].end))
        return answers

    def undo(self) -> None:
        """Forgets the last turn, if there is one."""
        del self._history[-1:]

    def reset(self) -> None:
        self._history.clear()
