"""Parses and draws files, each in a process of its own that ends when its request does."""

import asyncio
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from cat_bert.apps.server import pdf_pages
from cat_bert.apps.server.schema import MAX_SENT_CHARACTERS, DocumentText, PagePicture
from cat_bert.errors import InputError
from cat_bert.reader.documents.isolation import Parser
from cat_bert.reader.documents.secrets import holds_secrets

MAX_SECONDS = 100  # Less than the page waits, so that it can give the cause.
_MAX_PROCESSES = 4  # Each may take gigabytes.

_Result = TypeVar("_Result")


class Uploads:
    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(_MAX_PROCESSES)
        self._threads = ThreadPoolExecutor(_MAX_PROCESSES)

    async def as_text(self, name: str, data: bytes, in_folder: bool) -> DocumentText:
        def parse(parser: Parser) -> DocumentText:
            document = parser.parse(name, data, MAX_SENT_CHARACTERS)
            if in_folder and holds_secrets(document):
                raise InputError(f"{name}: it may hold passwords or keys")
            return DocumentText.of(document)

        return await self._isolated(name, parse)

    async def as_picture(self, name: str, read: Callable[[], bytes], page: int) -> PagePicture:
        """`read` gives the file once its turn has come, so that those waiting take no memory."""
        draw = functools.partial(pdf_pages.draw, page)
        return PagePicture(**await self._isolated(name, lambda p: p.run(draw, name, read())))

    async def _isolated(self, name: str, work: Callable[[Parser], _Result]) -> _Result:
        try:
            async with self._slots, asyncio.timeout(MAX_SECONDS):
                with Parser() as parser:
                    return await asyncio.wrap_future(self._threads.submit(work, parser))
        except TimeoutError:
            raise InputError(
                f"{name}: not read within the limit of {MAX_SECONDS} seconds for an upload"
            ) from None
