"""Shares the cores among requests, so that no large one keeps a small one waiting."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from cat_bert.answers import Answer
from cat_bert.core import machine
from cat_bert.reader.answering.pipeline import DocumentQuery, Pipeline
from cat_bert.reader.answering.reader import Reader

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

    async def run(self, size: int, work: Callable[[], _Result]) -> _Result:
        """`size` counts the characters that `work` may have to index."""
        threads = self._large if size > _LONG_PASSAGE_CHARACTERS else None
        return await asyncio.get_running_loop().run_in_executor(threads, work)

    async def answer(
        self, size: int, query: Callable[[], DocumentQuery], top_k: int
    ) -> list[Answer]:
        predictor = self._reader._predictor
        pipeline = await self.run(size, lambda: Pipeline(predictor, [query()], top_k))
        if pipeline.windows_left > _SMALL_WINDOWS_PER_CORE * self._cores:
            threads, batch = self._large, self._cores
        else:  # In one batch, since the end of each leaves a core waiting.
            threads, batch = self._small, pipeline.windows_left
        answers = None
        while answers is None:
            answers = await asyncio.wrap_future(threads.submit(pipeline.advance, batch))
        return answers[0]
