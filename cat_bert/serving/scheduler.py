"""Shares the cores among requests, so that no large one keeps a small one waiting."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from cat_bert import machine
from cat_bert.dialogue import Answer, Query
from cat_bert.inference.reader import Reader, Reading
from cat_bert.inference.searching import DocumentQuery

# A longer passage takes a noticeable time to index, so that too waits its turn.
_LONG_PASSAGE_CHARACTERS = 50_000
_SMALL_WINDOWS_PER_CORE = 8

_Result = TypeVar("_Result")


class Scheduler:
    """Small requests run whole, in order of arrival. Large ones take turns on one thread.

    However many large requests there are, a small one finds at most one batch of theirs ahead of
    it, which is a window on each core. A cancelled request starts no further batch.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._cores = machine.core_count()
        # Twice the cores, so that they have work while some requests are being decoded.
        self._small = ThreadPoolExecutor(2 * self._cores)
        self._large = ThreadPoolExecutor(1)

    async def prepare(self, size: int, work: Callable[[], _Result]) -> _Result:
        """Does work on a text of `size` characters or bytes, away from the event loop."""
        threads = self._large if size > _LONG_PASSAGE_CHARACTERS else None
        return await asyncio.get_running_loop().run_in_executor(threads, work)

    async def answer(self, query: Query | DocumentQuery, top_k: int) -> list[Answer]:
        size = len(query.passage) if isinstance(query, Query) else 0
        reading = await self.prepare(size, lambda: Reading(self._reader, query, top_k))
        if reading.windows_left > _SMALL_WINDOWS_PER_CORE * self._cores:
            threads, batch = self._large, self._cores
        else:  # In one batch, since the end of each leaves a core waiting.
            threads, batch = self._small, reading.windows_left
        answers = None
        while answers is None:
            answers = await asyncio.wrap_future(threads.submit(reading.advance, batch))
        return answers
