"""What a request passes before it reaches a route: the queue, and a body's limits."""

import asyncio
import contextlib

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# JSON may spend 12 bytes on a character. A text within its limit fits in any script, with room
# for its history and its blocks.
MAX_BODY_BYTES = 16 * 2**20
MAX_DOCUMENTS_BYTES = 64 * 2**20
MAX_UPLOAD_BYTES = 32 * 2**20
MAX_BODY_SECONDS = 20  # Four times as long for a file or documents.
_LINGER_SECONDS, _LINGER_IDLE_SECONDS = 80, 2


class QueueGuard:
    """Holds a place in the queue from a POST's first byte to its reply, and limits its body."""

    def __init__(self, app: ASGIApp, max_queue: int) -> None:
        self._app = app
        self._free_slots = max_queue

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await self._app(scope, receive, send)
        if not self._free_slots:
            return await _busy("the queue is full")(scope, receive, send)
        self._free_slots -= 1
        try:
            await self._app(scope, _within_limits(scope, receive), send)
        except asyncio.CancelledError:  # Uvicorn cancels what is left when it shuts down.
            await _busy("the service is stopping")(scope, receive, send)
        finally:
            self._free_slots += 1


class LingeringClose:
    """After a refusal, takes in what is left of the body, and throws it away.

    A socket that is closed with data unread is reset. A client that sends all of its body before
    it reads, as urllib does, would get that reset in place of the reply.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_unread = scope.get("method") == "POST"

        async def noting_the_end() -> Message:
            nonlocal is_unread
            message = await receive()
            is_unread = is_unread and bool(message.get("more_body"))
            return message

        async def lingering(message: Message) -> None:
            if is_unread and message["type"] == "http.response.body":
                await send({**message, "more_body": True})
                with contextlib.suppress(TimeoutError, asyncio.CancelledError):  # As on shutdown.
                    async with asyncio.timeout(_LINGER_SECONDS):
                        while is_unread:
                            await asyncio.wait_for(noting_the_end(), _LINGER_IDLE_SECONDS)
                message = {**message, "body": b""}
            await send(message)

        await self._app(scope, noting_the_end, lingering)


def _limits(path: str) -> tuple[int, float]:
    """The bytes and the seconds that a route's body may take."""
    if path in ("/v1/text", "/v1/page"):
        return MAX_UPLOAD_BYTES, 4 * MAX_BODY_SECONDS
    if path.startswith("/v1/documents/"):
        return MAX_DOCUMENTS_BYTES, 4 * MAX_BODY_SECONDS
    return MAX_BODY_BYTES, MAX_BODY_SECONDS


def _within_limits(scope: Scope, receive: Receive) -> Receive:
    declared, received = int(Headers(scope=scope).get("content-length", 0)), 0
    most, seconds = _limits(scope["path"])
    deadline: float | None = asyncio.get_running_loop().time() + seconds

    async def receive_within_limits() -> Message:
        nonlocal received, deadline
        if declared <= most:
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                detail = f"body: not received within {seconds:g} seconds"
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            if not message.get("more_body"):
                deadline = None  # The route goes on listening, to learn if the client leaves.
            received += len(message.get("body", b""))
            if received <= most:
                return message
        raise HTTPException(413, f"body: larger than the limit of {most:,} bytes")

    return receive_within_limits


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)


def _busy(cause: str) -> JSONResponse:
    return problem(503, f"{cause}; try again", {"Retry-After": "1"})
