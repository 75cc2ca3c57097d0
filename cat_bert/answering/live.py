"""A conversation about files that may change while it goes on."""

from cat_bert.answering.reader import Conversation, Names, Reader
from cat_bert.answers import Answer
from cat_bert.errors import InputError
from cat_bert.retrieval.watching import ATTEMPTS, STILL_CHANGING, Watcher, carried_over, is_stale


class LiveConversation(Conversation):
    def __init__(self, reader: Reader, watcher: Watcher) -> None:
        super().__init__(reader, watcher.library.documents)
        self._watcher = watcher

    def ask_top(self, question: str, top_k: int, *, only: Names = None) -> list[Answer]:
        library = self._watcher.library
        for _ in range(ATTEMPTS):
            before, self._documents = self._documents, library.documents
            self._history = [carried_over(turn, self._documents, before) for turn in self._history]
            with self._watcher.answering():
                answers = super().ask_top(question, top_k, only=only)
            if not is_stale(self._documents, answers):
                return answers
            self.undo()
            library.refresh()
        raise InputError(STILL_CHANGING)
