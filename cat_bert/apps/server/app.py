"""Stateless JSON routes over one `Reader`, a health route, and the page."""

import asyncio
from collections.abc import Coroutine
from dataclasses import asdict
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from cat_bert.answers import Answer
from cat_bert.apps.server import page_routes
from cat_bert.apps.server.access import LOOPBACK, Access, AccessGuard
from cat_bert.apps.server.document_service import DocumentService
from cat_bert.apps.server.guards import LingeringClose, QueueGuard
from cat_bert.apps.server.scheduler import Scheduler
from cat_bert.apps.server.schema import (
    AnswerReply,
    AnswerRequest,
    DocumentList,
    DocumentsRequest,
    DocumentText,
    EarlierTurn,
    FindReply,
    FindRequest,
    Health,
    PagePicture,
    Problem,
    Progress,
    Scope,
    SearchReply,
    SearchRequest,
)
from cat_bert.apps.server.served_files import ServedFiles
from cat_bert.apps.server.uploads import Uploads
from cat_bert.errors import InputError
from cat_bert.reader.answering.reader import Reader
from cat_bert.reader.collection import MAX_PASSAGES
from cat_bert.reader.documents.names import printable
from cat_bert.reader.history import with_source
from cat_bert.reader.library import Library
from cat_bert.reader.search.settings import HYBRID, SearchSettings

_CAUSES = {408: "Sent too slowly", 413: "Too large", 422: "Malformed", 503: "Queue full"}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": cause} for status, cause in _CAUSES.items()
}
_UNKNOWN: dict[int | str, dict[str, Any]] = {404: {"model": Problem}}
_BYTES = "application/octet-stream"
_FILE_BODY = {"requestBody": {"required": True, "content": {_BYTES: {}}}}

_Name = Annotated[str, Query(min_length=1, max_length=1000)]
_Page = Annotated[int, Query(ge=1)]
_Result = TypeVar("_Result")


def create_app(
    reader: Reader,
    max_queue: int,
    access: Access = LOOPBACK,
    library: Library | None = None,
    search_settings: SearchSettings = HYBRID,
) -> FastAPI:
    """`max_queue` counts requests being received, waiting or answered.

    `search_settings` is for the documents that requests bring.
    """
    scheduler, uploads, served = Scheduler(reader), Uploads(), ServedFiles(library)
    service = DocumentService(scheduler, library, search_settings)
    # FastAPI's own documentation pages load scripts from elsewhere.
    app = FastAPI(
        title="CAT-BERT", version="1", docs_url=None, redoc_url=None, lifespan=service.watching
    )
    app.add_middleware(QueueGuard, max_queue)
    app.add_middleware(AccessGuard, access)
    app.add_middleware(LingeringClose)

    def reply(question: str, answers: list[Answer]) -> AnswerReply:
        turn = with_source(reader._predictor.featurizer.exchange(question, answers[0]), answers[0])
        return AnswerReply(answers=answers, turn=EarlierTurn(**asdict(turn)))

    @app.post("/v1/answer", responses=_PROBLEMS)
    async def answer(request: AnswerRequest, connection: Request) -> AnswerReply:
        work = scheduler.answer(len(request.passage), request.to_query, request.top_k)
        return reply(request.question, await _while_connected(connection, work))

    @app.post("/v1/documents/answer", responses=_PROBLEMS)
    async def answer_from_documents(request: DocumentsRequest, connection: Request) -> AnswerReply:
        return reply(request.question, await _while_connected(connection, service.answer(request)))

    @app.post("/v1/documents/search", responses=_PROBLEMS)
    async def search(request: SearchRequest, connection: Request) -> SearchReply:
        return SearchReply(passages=await _while_connected(connection, service.search(request)))

    @app.post("/v1/documents/find", responses=_PROBLEMS)
    async def find(request: FindRequest, connection: Request) -> FindReply:
        found = await _while_connected(connection, service.find(request))
        return FindReply(count=len(found), passages=found[request.offset :][:MAX_PASSAGES])

    @app.post("/v1/documents/index", responses=_PROBLEMS)
    async def make_more_vectors(request: Scope, connection: Request) -> Progress:
        """Works for a second on the documents that it brings, as each question does."""
        return await _while_connected(connection, service.index(request))

    @app.get("/v1/documents")
    def list_documents() -> DocumentList:
        return served.listing(access.shares_originals)

    @app.get("/v1/documents/text", responses=_UNKNOWN)
    def document_text(name: str) -> DocumentText:
        return served.text(name)

    @app.get(
        "/v1/documents/file",
        responses=_UNKNOWN | {403: {"model": Problem}},
        response_class=Response,
    )
    def document_file(name: str) -> Response:
        """Always as a download, so that no HTML file runs as a part of this site."""
        if not access.shares_originals:
            raise HTTPException(403, "the service was started without --share_originals")
        saved_as = quote(served.short_name(name).rpartition("/")[2])
        headers = {"Content-Disposition": f"attachment; filename*=utf-8''{saved_as}"}
        return Response(served.file(name), headers=headers, media_type=_BYTES)

    @app.get("/v1/documents/page", responses=_UNKNOWN)
    async def document_page(name: str, page: _Page, connection: Request) -> PagePicture:
        await _body(connection)
        work = uploads.as_picture(served.short_name(name), lambda: served.file(name), page)
        return await _while_connected(connection, work)

    @app.post("/v1/text", responses=_PROBLEMS, openapi_extra=_FILE_BODY)
    async def file_as_text(
        name: _Name, connection: Request, in_folder: bool = False
    ) -> DocumentText:
        """The body is the file. Its name helps to tell the format, and is never opened.

        With `in_folder`, a store of passwords or keys is refused, as in a folder of the service's.
        """
        data = await _body(connection)
        return await _while_connected(connection, uploads.as_text(printable(name), data, in_folder))

    @app.post("/v1/page", responses=_PROBLEMS, openapi_extra=_FILE_BODY)
    async def file_page(name: _Name, page: _Page, connection: Request) -> PagePicture:
        """The body is a PDF."""
        data = await _body(connection)
        work = uploads.as_picture(printable(name), lambda: data, page)
        return await _while_connected(connection, work)

    @app.get("/health")
    async def health() -> Health:
        is_degraded = library is not None and bool(library.files.unavailable)
        return Health(status="degraded" if is_degraded else "ok", uses_history=reader.uses_history)

    @app.exception_handler(InputError)
    async def bad_input(request: Request, error: InputError) -> Response:
        return JSONResponse({"detail": str(error)}, 422)

    app.exception_handler(RequestValidationError)(_invalid_request)
    app.include_router(page_routes.router)
    return app


async def _body(connection: Request) -> bytes:
    try:
        return await connection.body()
    except ClientDisconnect:
        raise HTTPException(499, "the client has gone") from None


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
