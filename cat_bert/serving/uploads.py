"""Parses uploaded files, each in a process of its own that ends when its request does."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from cat_bert.documents.isolation import Parser
from cat_bert.errors import InputError
from cat_bert.serving.schema import MAX_SENT_CHARACTERS, DocumentText

MAX_SECONDS = 100  # Less than the page waits, so that it can give the cause.
_AT_ONCE = 4  # Each may take gigabytes.


class Uploads:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(_AT_ONCE)
        self._threads = ThreadPoolExecutor(_AT_ONCE)

    async def as_text(self, name: str, data: bytes) -> DocumentText:
        try:
            async with self._places, asyncio.timeout(MAX_SECONDS):
                with Parser() as parser:
                    parsed = self._threads.submit(_as_text, parser, name, data)
                    return await asyncio.wrap_future(parsed)
        except TimeoutError:
            raise InputError(
                f"{name}: not read within the limit of {MAX_SECONDS} seconds for an upload"
            ) from None


def _as_text(parser: Parser, name: str, data: bytes) -> DocumentText:
    return DocumentText.of(parser.parse(name, data, MAX_SENT_CHARACTERS))
