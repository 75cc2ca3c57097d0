"""For `chat` and `serve`: makes vectors in the background, and keeps up with changes to files."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Protocol, Self, TypeVar

from cat_bert.answers import Answer, Source
from cat_bert.core.dialogue import Exchange
from cat_bert.errors import InputError, RunError
from cat_bert.reader.collection import Documents
from cat_bert.reader.index.library import Library

# An answer from a file that has just changed is thrown away, and the question is asked again.
ATTEMPTS = 3
STILL_CHANGING = "the file that holds the answer is being written; ask again in a moment"
# It polls, since file system events miss network drives, and inotify's watches run out.
_SECONDS_BETWEEN_LOOKS = 1.0
_IDLE_SHARE = 10  # A huge folder is looked at less often, so that it takes a tenth of a core.
_SECONDS_BETWEEN_REPORTS = 30

logger = logging.getLogger(__name__)


_Reply = TypeVar("_Reply")


class Quoting(Protocol):
    @property
    def source(self) -> Source | None: ...


class Watcher:
    def __init__(self, library: Library, reports: bool = False) -> None:
        """With `reports`, it logs how far the vectors are."""
        self.library, self._reports = library, reports
        self._stopped = threading.Event()
        self._questions = 0  # That are being answered.
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="cat-bert watcher", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join(1)  # Long enough for a batch of vectors, but not for a large file.

    @contextlib.contextmanager
    def answering(self) -> Iterator[None]:
        """No vectors are made meanwhile, so that the question has the cores."""
        with self._changed:
            self._questions += 1
        try:
            yield
        finally:
            with self._changed:
                self._questions -= 1
                self._changed.notify()

    def from_current_files(
        self, work: Callable[[Documents], tuple[_Reply, Iterable[Quoting]]]
    ) -> _Reply:
        """`work` gives a reply and what it quotes. It is done again if one of those has changed."""
        for _ in range(ATTEMPTS):
            documents = self.library.documents
            with self.answering():
                reply, quoted = work(documents)
            if not is_stale(documents, quoted):
                return reply
            self.library.refresh()
        raise InputError(STILL_CHANGING)

    def _run(self) -> None:
        look_at = report_at = time.monotonic()
        problem = ""
        while not self._stopped.is_set():
            if (began := time.monotonic()) >= look_at:
                try:
                    self.library.refresh()
                    problem = ""
                except (InputError, RunError) as error:
                    if problem != (problem := str(error)):
                        logger.warning("Changed files were not read: %s", problem)
                took = min(time.monotonic() - began, 1)
                look_at = time.monotonic() + max(_SECONDS_BETWEEN_LOOKS, _IDLE_SHARE * took)
            with self._changed:  # Under a steady load indexing still makes progress.
                self._changed.wait_for(lambda: not self._questions, timeout=1)
            documents = self.library.documents
            if not documents.make_some_vectors():
                self._stopped.wait(look_at - time.monotonic())
            elif self._reports and (time.monotonic() >= report_at or not progress_line(documents)):
                logger.info("%s", progress_line(documents) or "The index is up to date.")
                report_at = time.monotonic() + _SECONDS_BETWEEN_REPORTS


def progress_line(documents: Documents) -> str:
    """Empty once all the vectors are made."""
    made, total = documents.progress
    if made == total:
        return ""
    return (
        f"Still indexing: {made:,} of {total:,} parts. Until it ends, the search leans on keywords."
    )


def is_stale(documents: Documents, quoted: Iterable[Quoting]) -> bool:
    """Whether one of the documents' files that they quote has changed since it was read."""
    every = list(quoted)
    every += [passage for each in every if isinstance(each, Answer) for passage in each.related]
    names = {each.source.document for each in every if each.source}
    origins = (documents.entries[name].origin for name in names & documents.entries.keys())
    return any(origin and origin.has_changed() for origin in origins)


def carried_over(turn: Exchange, now: Documents, before: Documents | None = None) -> Exchange:
    """A turn whose file has changed is found again by its words, or keeps only its question."""
    name, start, end = turn.document, turn.start, turn.end
    if name is None or start is None or end is None or not 0 <= start < end:
        return turn
    unplaced = replace(turn, start=None, end=None, document=None)
    if name not in now.entries:
        return unplaced
    if not before:  # The service keeps no earlier text, and can only check that they are in range.
        return turn if end <= now.entries[name].summary.characters else unplaced
    if before.entries[name] is now.entries[name]:
        return turn
    words, text = before.text(name)[start:end], now.text(name)
    places = [at for at in (text.rfind(words, 0, end), text.find(words, start)) if at >= 0]
    if not places:
        return unplaced
    nearest = min(places, key=lambda at: abs(at - start))
    return replace(turn, start=nearest, end=nearest + len(words))
