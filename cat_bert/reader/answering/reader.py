"""The Python interface: a stateless `Reader`, and a `Conversation` that remembers its turns."""

import os
from collections.abc import Iterable
from typing import Self

from cat_bert.answers import Answer, Evidence, Passage
from cat_bert.config import BUNDLED, MAX_HISTORY_TURNS
from cat_bert.core import machine
from cat_bert.core.dialogue import Exchange, Query
from cat_bert.core.inference.bundled_model import load_for_answering
from cat_bert.core.inference.predictor import Predictor
from cat_bert.core.tokenizers.base import Tokens
from cat_bert.errors import InputError
from cat_bert.reader.answering.pipeline import DocumentQuery, Pipeline, run
from cat_bert.reader.collection import Documents
from cat_bert.reader.history import checked_turn, restricted_to, with_source

Names = str | Iterable[str] | None  # Of the documents that a call is limited to.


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
            predictor = Predictor.create(load_for_answering(model, precision), task, precision)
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
        whole = [
            DocumentQuery(Documents.of_passage(q.passage, read_whole=True), q.question, q.history)
            for q in queries
        ]
        return run(Pipeline(self._predictor, whole, top_k))

    def search(
        self, documents: str | Documents, question: str, top_k: int = 5, *, only: Names = None
    ) -> list[Passage]:
        """The passages likeliest to answer, best first, in all the documents or `only` some."""
        return self.conversation(documents).search(question, top_k, only=only)


class Conversation:
    """Questions about a passage or documents, each read with the turns before it.

    For one thread at a time.
    """

    def __init__(
        self, reader: Reader, passage: str | Documents, history: Iterable[Exchange] = ()
    ) -> None:
        """Use `Reader.conversation`."""
        self._predictor = reader._predictor
        self._tokens: dict[str, Tokens] = {}
        self._documents = (
            passage if isinstance(passage, Documents) else Documents.of_passage(passage)
        )
        self._history = list(history)
        for exchange in self._history:
            checked_turn(exchange, self._documents.entries)

    @property
    def history(self) -> tuple[Exchange, ...]:
        """The turns so far, oldest first."""
        return tuple(self._history)

    def ask(self, question: str, *, only: Names = None) -> Answer:
        """`only` limits this one question to the documents that it names."""
        return self.ask_top(question, 1, only=only)[0]

    def ask_top(self, question: str, top_k: int, *, only: Names = None) -> list[Answer]:
        """Up to `top_k` distinct answers, best first. The best one joins the history."""
        pipeline = Pipeline(self._predictor, [self._query(question, only)], top_k, self._tokens)
        [answers], self._tokens = run(pipeline), pipeline.tokens
        exchange = self._predictor.featurizer.exchange(question, answers[0])
        self._history.append(with_source(exchange, answers[0]))
        return answers

    def search(self, question: str, top_k: int = 5, *, only: Names = None) -> list[Passage]:
        """The passages that are likeliest to answer, given the turns so far. It adds no turn."""
        query = self._query(question, only)
        return query.documents.passages(question, query.history, top_k)

    def _query(self, question: str, only: Names) -> DocumentQuery:
        documents, history = self._documents, self._history[-MAX_HISTORY_TURNS:]
        if only is None:
            return DocumentQuery(documents, question, history)
        documents = documents.only(only)
        return DocumentQuery(documents, question, restricted_to(history, documents.entries))

    def pick(self, passage: Passage) -> Answer:
        """Makes a passage the last question's answer, so that the conversation goes on from it."""
        if not self._history:
            raise InputError("no question has been asked yet")
        start, end, source = passage.start, passage.end, passage.source
        name = source.document if source else None
        exchange = Exchange(
            self._history[-1].question, start, end, document=name, text=passage.text
        )
        self._history[-1] = checked_turn(exchange, self._documents.entries)
        evidence = Evidence(passage.text, start, end)
        return Answer("span", passage.text, start, end, passage.score, evidence, source)

    def undo(self) -> None:
        """Forgets the last turn, if there is one."""
        del self._history[-1:]

    def reset(self) -> None:
        self._history.clear()
