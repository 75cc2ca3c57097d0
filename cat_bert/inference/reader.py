"""The Python interface: a stateless `Reader`, and a `Conversation` that remembers its turns."""

import functools
import itertools
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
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
from cat_bert.documents.collection import MAX_READ_WHOLE, Documents
from cat_bert.documents.document import Document
from cat_bert.errors import InputError
from cat_bert.features.featurizer import TurnWindows
from cat_bert.inference.predictor import Predictor
from cat_bert.inference.ready import load_ready
from cat_bert.inference.searching import DocumentQuery, Shortlist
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
            precision: "auto", "fp32", "bf16", "fp16" or "int8".
            null_score_diff_threshold: Abstain when "no answer" beats the best span's logit by
                more than this, in place of the model's own threshold.
        """
        with machine.needing_tensorflow():
            predictor = Predictor.create(load_ready(model, precision), task, precision)
        predictor.override_threshold(null_score_diff_threshold)
        return cls(predictor)

    @property
    def uses_history(self) -> bool:
        """False for a model that reads each question on its own."""
        features = self._predictor.spec.features
        return bool(features.history_questions or features.history_turns)

    def conversation(
        self, passage: str | Documents, history: Iterable[Exchange] = ()
    ) -> "Conversation":
        return Conversation(self, passage, history)

    def answer(self, queries: Iterable[Query], *, top_k: int = 1) -> list[list[Answer]]:
        """For each query, up to `top_k` distinct answers, best first. Reads every window."""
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
        featurizer = self._predictor.featurizer
        self._check_top_k(top_k)
        for query in queries:
            check_passage(query.passage)
            check_question(query.question)
            for exchange in query.history:
                check_exchange(exchange, query.passage)
        passages = known or featurizer.tokenizer.tokenize(query.passage for query in queries)
        return [featurizer.windows(query, passages).check() for query in queries]

    def _check_top_k(self, top_k: int) -> None:
        if not 1 <= top_k <= (most := self._predictor.spec.n_best_size):
            raise InputError(f"top_k must be from 1 to {most}, not {top_k}")


class Reading:
    """One query, answered a batch of windows at a time so that the caller can pause or give up.

    Documents, and a passage too long to read whole, are searched for the parts to read.
    """

    def __init__(self, reader: Reader, query: Query | DocumentQuery, top_k: int) -> None:
        self._predictor, self._top_k = reader._predictor, top_k
        self._shortlist = None
        if isinstance(query, Query) and len(query.passage) > MAX_READ_WHOLE:
            query = DocumentQuery(_searchable(query.passage), query.question, query.history)
        if isinstance(query, Query):
            self._turns = reader._windows([query], top_k, {})
        else:
            reader._check_top_k(top_k)
            self._shortlist = Shortlist(self._predictor.featurizer, query)
            self._turns = self._shortlist.turns
        self._collectors = [self._predictor.collector() for _ in self._turns]
        self._windows = ((at, window) for at, turn in enumerate(self._turns) for window in turn)
        self.windows_left = sum(map(len, self._turns))

    def advance(self, count: int) -> list[Answer] | None:
        """Reads up to `count` more windows. After the last, gives the answers."""
        predictor, batch = self._predictor, list(itertools.islice(self._windows, count))
        scores = predictor.runtime.logits([window.inputs for _, window in batch])
        for (at, window), logits in zip(batch, scores, strict=True):
            self._collectors[at].add(logits, window.pieces, window.offset, window.no_answer)
        self.windows_left -= len(batch)
        if self.windows_left:
            return None
        found = list(map(predictor.conclude, self._turns, self._collectors))
        if self._shortlist:
            return self._shortlist.answers(found, predictor.calibration)[: self._top_k]
        return found[0].for_a_person(predictor.calibration)[: self._top_k]


@functools.lru_cache(4)  # A client of the service sends the same passage with each question.
def _searchable(passage: str) -> Documents:
    check_passage(passage)
    return Documents([Document("", passage)])


class Conversation:
    """Questions about a passage or documents, each read with the turns before it.

    For one thread at a time.
    """

    def __init__(
        self, reader: Reader, passage: str | Documents, history: Iterable[Exchange] = ()
    ) -> None:
        """Use `Reader.conversation`."""
        if not isinstance(passage, Documents):
            check_passage(passage)
            passage = _searchable(passage) if len(passage) > MAX_READ_WHOLE else passage
        self._reader = reader
        self._subject = passage
        self._history = list(history)
        for exchange in self._history:
            if isinstance(passage, Documents):
                passage.check(exchange)
            else:
                check_exchange(exchange, passage)
        self._featurizer = reader._predictor.featurizer
        self._tokens = self._featurizer.tokenizer.tokenize(
            [passage] if isinstance(passage, str) else []
        )

    @property
    def history(self) -> tuple[Exchange, ...]:
        """The turns so far, oldest first."""
        return tuple(self._history)

    def ask(self, question: str) -> Answer:
        return self.ask_top(question, 1)[0]

    def ask_top(self, question: str, top_k: int) -> list[Answer]:
        """Up to `top_k` distinct answers, best first. The best one joins the history."""
        subject, recent = self._subject, self._history[-MAX_HISTORY_TURNS:]
        if isinstance(subject, str):
            [answers] = self._reader._answer(
                [Query(subject, question, recent)], top_k, self._tokens
            )
        else:
            reading = Reading(self._reader, DocumentQuery(subject, question, recent), top_k)
            answers = reading.advance(reading.windows_left) or []
        exchange, source = self._featurizer.exchange(question, answers[0]), answers[0].source
        self._history.append(replace(exchange, document=source.document) if source else exchange)
        return answers

    def undo(self) -> None:
        """Forgets the last turn, if there is one."""
        del self._history[-1:]

    def reset(self) -> None:
        self._history.clear()
