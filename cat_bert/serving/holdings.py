"""The documents that the service answers from: its own, and those that requests bring."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator

from fastapi import HTTPException

from cat_bert.answering.pipeline import DocumentQuery
from cat_bert.answers import Answer
from cat_bert.errors import InputError, inside
from cat_bert.retrieval.collection import SECONDS_WORTH_WAITING, Documents, Method
from cat_bert.retrieval.library import Library
from cat_bert.retrieval.watching import ATTEMPTS, STILL_CHANGING, Watcher, is_stale
from cat_bert.serving.scheduler import Scheduler
from cat_bert.serving.schema import MAX_SENT_CHARACTERS, DocumentsRequest


class Holdings:
    def __init__(self, scheduler: Scheduler, library: Library | None, method: Method) -> None:
        self._scheduler, self._library = scheduler, library
        self._watcher = Watcher(library, reports=True) if library else None
        # A client sends the same documents with each question. They are only ever in memory.
        self._indexed = functools.lru_cache(4)(functools.partial(Documents, method=method))

    @property
    def served(self) -> Documents:
        return self._library.documents if self._library else Documents([])

    @contextlib.asynccontextmanager
    async def watching(self, _app: object) -> AsyncIterator[None]:
        self.served.make_vectors(SECONDS_WORTH_WAITING)
        with self._watcher or contextlib.nullcontext():
            yield

    async def answer(self, request: DocumentsRequest) -> list[Answer]:
        with self._watcher.answering() if self._watcher else contextlib.nullcontext():
            if request.documents:
                query = functools.partial(self._about_sent, request)
                return await self._scheduler.answer(request.characters, query, request.top_k)
            return await self._about_served(request)

    async def _about_served(self, request: DocumentsRequest) -> list[Answer]:
        if not self._library:
            raise InputError(
                "documents: the service was started with none, so the request must bring some"
            )
        for _ in range(ATTEMPTS):
            documents = self._library.documents
            query = functools.partial(request.to_query, documents)
            answers = await self._scheduler.answer(0, query, request.top_k)
            if not is_stale(documents, answers):
                return answers
            await asyncio.to_thread(self._library.refresh)
        raise HTTPException(503, STILL_CHANGING, {"Retry-After": "1"})

    def _about_sent(self, request: DocumentsRequest) -> DocumentQuery:
        if request.characters > MAX_SENT_CHARACTERS:
            raise HTTPException(413, f"documents: the limit is {MAX_SENT_CHARACTERS:,} characters")
        with inside("documents"):
            documents = self._indexed(tuple(sent.to_document() for sent in request.documents or ()))
        query = request.to_query(documents)
        # Each question makes more of their vectors, so no work goes on after a client has gone.
        documents.make_vectors(SECONDS_WORTH_WAITING)
        return query
