"""Stateless JSON routes over one `Reader`, a health route, and the page."""

import asyncio
from collections.abc import Collection, Coroutine
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from cat_bert.answering.reader import Reader
from cat_bert.documents.names import printable
from cat_bert.errors import InputError
from cat_bert.retrieval.collection import HYBRID, Method
from cat_bert.retrieval.library import Library
from cat_bert.retrieval.watching import progress_line
from cat_bert.serving.guards import (
    DOCUMENTS_ROUTE,
    LOCAL_HOSTS,
    UPLOAD_ROUTE,
    QueueGuard,
    SiteGuard,
)
from cat_bert.serving.holdings import Holdings
from cat_bert.serving.scheduler import Scheduler
from cat_bert.serving.schema import (
    AnswerReply,
    AnswerRequest,
    DocumentList,
    DocumentsRequest,
    DocumentText,
    Health,
    Listed,
    Problem,
)
from cat_bert.serving.uploads import Uploads

_PAGE = Path(__file__).parent / "page"
_EXAMPLE = Path(__file__).parents[1] / "sample" / "passage.txt"
_CAUSES = {408: "Sent too slowly", 413: "Too large", 422: "Malformed", 503: "Queue full"}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": cause} for status, cause in _CAUSES.items()
}
_FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}

_Name = Annotated[str, Query(min_length=1, max_length=1000)]
_Result = TypeVar("_Result")


def create_app(
    reader: Reader,
    max_queue: int,
    hosts: Collection[str] | None = LOCAL_HOSTS,
    library: Library | None = None,
    method: Method = HYBRID,
) -> FastAPI:
    """`max_queue` counts requests being received, waiting or answered. No `hosts` means any.

    `method` is for the documents that requests bring.
    """
    scheduler, uploads = Scheduler(reader), Uploads()
    holdings = Holdings(scheduler, library, method)
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(
        title="CAT-BERT", version="1", docs_url=None, redoc_url=None, lifespan=holdings.watching
    )
    app.add_middleware(QueueGuard, max_queue)
    app.add_middleware(SiteGuard, hosts)

    @app.post("/v1/answer", responses=_PROBLEMS)
    async def answer(request: AnswerRequest, connection: Request) -> AnswerReply:
        work = scheduler.answer(len(request.passage), request.to_query, request.top_k)
        return AnswerReply(answers=await _while_connected(connection, work))

    @app.post(DOCUMENTS_ROUTE, responses=_PROBLEMS)
    async def answer_from_documents(request: DocumentsRequest, connection: Request) -> AnswerReply:
        return AnswerReply(answers=await _while_connected(connection, holdings.answer(request)))

    @app.get("/v1/documents")
    def list_documents() -> DocumentList:
        served = holdings.served
        listed = [
            Listed(
                name=name, characters=entry.summary.characters, pages=entry.summary.pages or None
            )
            for name, entry in served.entries.items()
        ]
        skipped, warnings, indexing = (
            list(served.skipped),
            list(served.warnings),
            progress_line(served),
        )
        return DocumentList(documents=listed, skipped=skipped, warnings=warnings, indexing=indexing)

    @app.get("/v1/documents/text", responses={404: {"model": Problem}})
    def document_text(name: str) -> DocumentText:
        if name not in (served := holdings.served).entries:
            raise HTTPException(404, "name: not one of the service's documents")
        return DocumentText.of(served.document(name))

    @app.post(UPLOAD_ROUTE, responses=_PROBLEMS, openapi_extra=_FILE_BODY)
    async def file_as_text(name: _Name, connection: Request) -> DocumentText:
        """The body is the file. Its name helps to tell the format, and is never opened."""
        try:
            data = await connection.body()
        except ClientDisconnect:
            raise HTTPException(499, "the client has gone") from None
        return await _while_connected(connection, uploads.as_text(printable(name), data))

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


async def _while_connected(connection: Request, work: Coroutine[Any, Any, _Result]) -> _Result:
    task = asyncio.create_task(work)
    # Once the body is read, the only message left is that the client has gone.
    gone = asyncio.ensure_future(connection.receive())
    try:
        await asyncio.wait([task, gone], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise HTTPException(499, "the client has gone")
        return task.result()
    finally:
        task.cancel()
        gone.cancel()


async def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    """Names the field, without FastAPI's echo of what was sent."""
    first = error.errors()[0]
    field, cause = ".".join(str(part) for part in first["loc"][1:]), first["msg"]
    if not field or first["type"] == "json_invalid":
        field, cause = "body", "expected a JSON object, sent as Content-Type: application/json"
    detail = f"{field[:100]}: {cause}".encode(errors="replace").decode()
    return JSONResponse({"detail": detail}, 413 if first["type"].endswith("too_long") else 422)
