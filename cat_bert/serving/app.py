"""A stateless JSON route over one `Reader`, a health route, and the page."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cat_bert import machine
from cat_bert.errors import InputError
from cat_bert.serving.schema import AnswerReply, AnswerRequest, Health, Problem

if TYPE_CHECKING:
    from cat_bert.inference.reader import Reader

MAX_BODY_BYTES = 8 * 2**20
_PAGE = Path(__file__).parent / "page"
_EXAMPLE = Path(__file__).parents[1] / "sample" / "passage.txt"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:",
    "X-Content-Type-Options": "nosniff",
}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {413: "Too large", 422: "Malformed", 503: "Queue full"}.items()
}


def create_app(reader: "Reader", max_queue: int) -> FastAPI:
    """`max_queue` counts the requests that are waiting or being answered."""
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(title="CAT-BERT", version="1", docs_url=None, redoc_url=None)
    app.add_middleware(_Guard)
    workers = ThreadPoolExecutor(2 * machine.core_count())
    pending = 0

    @app.post("/v1/answer", responses=_PROBLEMS)
    async def answer(request: AnswerRequest) -> AnswerReply:
        nonlocal pending
        query = request.to_query()
        if pending >= max_queue:
            raise HTTPException(503, "the queue is full; try again", {"Retry-After": "1"})
        pending += 1
        try:
            work = workers.submit(reader.answer, [query], top_k=request.top_k)
            [answers] = await asyncio.wrap_future(work)
        finally:
            pending -= 1
        return AnswerReply(answers=answers)

    @app.get("/health")
    async def health() -> Health:
        return Health(status="ok", uses_history=reader.uses_history)

    @app.exception_handler(InputError)
    async def bad_input(request: Request, error: InputError) -> Response:
        return JSONResponse({"detail": str(error)}, 422)

    app.exception_handler(RequestValidationError)(_invalid_request)
    app.get("/", include_in_schema=False)(lambda: FileResponse(_PAGE / "index.html"))
    app.get("/page/example.txt", include_in_schema=False)(lambda: FileResponse(_EXAMPLE))
    app.mount("/page", StaticFiles(directory=_PAGE))
    return app


async def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    """Names the field, without FastAPI's echo of what was sent."""
    first = error.errors()[0]
    field, cause = ".".join(str(part) for part in first["loc"][1:]), first["msg"]
    if not field or first["type"] == "json_invalid":
        field, cause = "body", "expected a JSON object, sent as Content-Type: application/json"
    detail = f"{field[:100]}: {cause}".encode(errors="replace").decode()
    return JSONResponse({"detail": detail}, 413 if first["type"].endswith("too_long") else 422)


class _Guard:
    """Stops reading a body at the limit, and sets the headers that keep the page to itself."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        declared = int(dict(scope.get("headers", ())).get(b"content-length", 0))
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared <= MAX_BODY_BYTES:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= MAX_BODY_BYTES:
                    return message
            raise HTTPException(413, f"body: larger than the limit of {MAX_BODY_BYTES:,} bytes")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                added = [
                    (name.lower().encode(), value.encode()) for name, value in _HEADERS.items()
                ]
                message["headers"] = [*message["headers"], *added]
            await send(message)

        await self._app(scope, receive_within_limit, send_with_headers)
