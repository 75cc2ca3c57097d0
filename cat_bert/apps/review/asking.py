"""Asks each question of each document on its own."""

import logging
from collections.abc import Callable, Iterator, Sequence

from cat_bert.apps.review.cells import Cell, Row
from cat_bert.apps.review.journal import Answered, Journal
from cat_bert.apps.review.questions import Question
from cat_bert.core.dialogue import Exchange
from cat_bert.core.progress import progress_bar
from cat_bert.core.storage import cache
from cat_bert.reader.answering.reader import Reader
from cat_bert.reader.collection import Documents
from cat_bert.reader.library import ATTEMPTS, Library

logger = logging.getLogger(__name__)


class Review:
    def __init__(
        self, reader: Reader, questions: Sequence[Question], journal: Journal, settings: str = ""
    ) -> None:
        """`settings` stands for the model and the search, whose change outdates the journal."""
        self._reader, self._questions = reader, questions
        self._journal, self._settings = journal, settings

    def current_rows(self, library: Library, names: Callable[[], Sequence[str]]) -> list[Row]:
        """A file that is edited meanwhile is asked again. The journal has the other cells."""
        for attempt in range(ATTEMPTS):
            documents = library.documents
            rows = list(self.rows(documents, names(), logs_resuming=not attempt))
            if not library.refresh():
                return rows
        return [
            row
            if library.documents.entries.get(row.document) is documents.entries[row.document]
            else Row(row.document, "it kept changing while it was being read")
            for row in rows
        ]

    def rows(
        self, documents: Documents, names: Sequence[str], logs_resuming: bool = True
    ) -> Iterator[Row]:
        total = len(names) * len(self._questions)
        keys = {name: self._keys(documents, name) for name in names}
        done = sum(bool(self._journal.get(key)) for each in keys.values() for key in each)
        if done and logs_resuming:
            logger.info("Resuming: %s of %s cells are answered.", f"{done:,}", f"{total:,}")
        with progress_bar(logger, "Reviewing", total, "cell", initial=done, leave=False) as bar:
            for name in names:
                cells = self._cells(documents.only(name), keys[name], bar.update)
                yield Row(name, "; ".join(documents.entries[name].summary.warnings), cells)

    def _keys(self, documents: Documents, name: str) -> list[str]:
        """A follow-up's key covers the questions before it."""
        of_document = cache.key(ascii((self._settings, name, documents.text(name))), ())
        keys: list[str] = []
        for question in self._questions:
            before = of_document if question.follows is None else keys[question.follows]
            keys.append(cache.key(before + ascii(question.text), ()))
        return keys

    def _cells(
        self, document: Documents, keys: Sequence[str], on_answer: Callable[[], object]
    ) -> list[Cell]:
        document.embedding.run()
        cells: list[Cell] = []
        histories: list[tuple[Exchange, ...]] = []
        for question, key in zip(self._questions, keys, strict=True):
            history = () if question.follows is None else histories[question.follows]
            if not (answered := self._journal.get(key)):
                chat = self._reader.conversation(document, history)
                cell = Cell.of(chat.ask(question.text))
                self._journal.add(answered := Answered(key, cell, chat.history[-1]))
                on_answer()
            cells.append(answered.cell)
            histories.append((*history, answered.turn))
        return cells
