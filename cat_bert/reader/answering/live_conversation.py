"""A conversation about files that may change while it goes on."""

from cat_bert.answers import Answer
from cat_bert.core.dialogue import Exchange
from cat_bert.reader.answering.reader import Conversation, Names, Reader
from cat_bert.reader.collection import Documents
from cat_bert.reader.history import relocated
from cat_bert.reader.library import Library


class LiveConversation(Conversation):
    def __init__(self, reader: Reader, library: Library) -> None:
        super().__init__(reader, library.documents)
        self._library = library

    def ask_top(self, question: str, top_k: int, *, only: Names = None) -> list[Answer]:
        ask_top = super().ask_top

        def attempt(documents: Documents) -> tuple[tuple[list[Answer], Exchange], list[Answer]]:
            self._documents = documents
            self._history = [relocated(turn, documents.entries) for turn in self._history]
            answers = ask_top(question, top_k, only=only)
            return (answers, self._history.pop()), answers

        answers, turn = self._library.from_current_files(attempt)
        self._history.append(turn)
        return answers
