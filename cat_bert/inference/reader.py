"""The Python interface: a stateless `Reader`, and a `Conversation` that remembers its turns."""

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
from cat_bert.features.tokenizer import Tokens
from cat_bert.inference.answerer import Answerer
from cat_bert.inference.loading import load_model
from cat_bert.progress import progress_bar

logger = logging.getLogger(__name__)


class Reader:
    """A model that answers questions about passages. One reader may be shared between threads."""

    def __init__(self, answerer: Answerer) -> None:
        """Use `Reader.load`."""
        self._answerer = answerer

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
        answerer = Answerer.create(load_model(model), task, precision)
        answerer.override_threshold(null_score_diff_threshold)
        return cls(answerer)

    @property
    def uses_history(self) -> bool:
        """False for a model that reads each question on its own."""
        features = self._answerer.spec.features
        return bool(features.history_questions or features.history_turns)

    def conversation(self, passage: str, history: Iterable[Exchange] = ()) -> "Conversation":
        return Conversation(self, passage, history)

    def answer(self, queries: Iterable[Query], *, top_k: int = 1) -> list[list[Answer]]:
        """For each query, up to `top_k` distinct answers, best first."""
        return self._answer(list(queries), top_k, {})

    def _tokenize(self, texts: Iterable[str]) -> dict[str, Tokens]:
        return self._answerer.featurizer.tokenizer.tokenize(texts)

    def _answer(
        self, queries: Sequence[Query], top_k: int, known: Mapping[str, Tokens]
    ) -> list[list[Answer]]:
        answerer = self._answerer
        if not 1 <= top_k <= answerer.spec.n_best_size:
            raise InputError(f"top_k must be from 1 to {answerer.spec.n_best_size}, not {top_k}")
        texts = []
        for query in queries:
            check_passage(query.passage)
            check_question(query.question)
            for exchange in query.history:
                check_exchange(exchange, query.passage)
            texts += [query.passage, query.question, *(e.question for e in query.history)]
        tokens = self._tokenize(text for text in texts if text not in known) | dict(known)

        questions = []
        for query in queries:
            history = [(tokens[e.question], label_of(e)) for e in query.history]
            windows = answerer.featurizer.turn(
                tokens[query.passage], tokens[query.question], history
            )
            questions.append((query.passage, windows))
        total = sum(len(windows) for _, windows in questions)
        with progress_bar(logger, "Reading", total, "window", leave=False) as bar:
            found = answerer.candidates(questions, bar.update)
            return [candidates.rank(answerer.calibration)[:top_k] for candidates in found]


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
        query = Query(self._passage, question, self.history)
        [answers] = self._reader._answer([query], top_k, self._tokens)
        self._history.append(Exchange(question, answers[0].start, answers[0].end))
        return answers

    def undo(self) -> None:
        """Forgets the last turn, if there is one."""
        del self._history[-1:]

    def reset(self) -> None:
        self._history.clear()
