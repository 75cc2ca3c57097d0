"""A stateless JSON route over one `Reader`, a health route, and the page."""

import asyncio
from collections.abc import Collection
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from cat_bert.errors import InputError
from cat_bert.inference.reader import Reader
from cat_bert.serving.guards import LOCAL_HOSTS, QueueGuard, SiteGuard
from cat_bert.serving.scheduler import Scheduler
from cat_bert.serving.schema import AnswerReply, AnswerRequest, Health, Problem

_PAGE = Path(__file__).parent / "page"
_EXAMPLE = Path(__file__).parents[1] / "sample" / "passage.txt"
_CAUSES = {408: "Sent too slowly", 413: "Too large", 422: "Malformed", 503: "Queue full"}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": cause} for status, cause in _CAUSES.items()
}


def create_app(
    reader: Reader, max_queue: int, hosts: Collection[str] | None = LOCAL_HOSTS
) -> FastAPI:
    """`max_queue` counts requests being received, waiting or answered. No `hosts` means any."""
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(title="CAT-BERT", version="1", docs_url=None, redoc_url=None)
    app.add_middleware(QueueGuard, max_queue)
    app.add_middleware(SiteGuard, hosts)
    scheduler = Scheduler(reader)

    @app.post("/v1/answer", responses=_PROBLEMS)
    async def answer(request: AnswerRequest, connection: Request) -> AnswerReply:
        work = asyncio.create_task(scheduler.answer(request.to_query(), request.top_k))
        # Once the body is read, the only message left is that the client has gone.
        gone = asyncio.ensure_future(connection.receive())
        try:
            await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise HTTPException(499, "the client has gone")
            return AnswerReply(answers=work.result())
        finally:
            work.cancel()
            gone.cancel()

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
