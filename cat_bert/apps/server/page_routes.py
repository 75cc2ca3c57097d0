"""The web page's own files, the limits that it tells people, and its folders' filter."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException
from fastapi.responses import FileResponse
from pydantic import Field

from cat_bert.apps.server.guards import MAX_UPLOAD_BYTES
from cat_bert.apps.server.schema import MAX_NAME_CHARACTERS, MAX_SENT_CHARACTERS, MAX_SENT_DOCUMENTS
from cat_bert.config import MAX_HISTORY_TURNS
from cat_bert.core.paths import SAMPLE
from cat_bert.core.validation import MAX_QUESTION_CHARACTERS
from cat_bert.reader.documents.folder_filter import FolderFilter

# Not left to `mimetypes`, which on Windows asks the registry. That may call a script plain text,
# and a browser would then refuse to run it.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".txt": "text/plain"}
_FILES = {path.name: path for path in Path(__file__).with_name("page").iterdir()}
_FILES["example.txt"] = SAMPLE / "passage.txt"

_MAX_PATH_SEGMENTS = 2_000_000  # Each may take an entry in the tree that is built of them.
_RelativePath = Annotated[str, Field(max_length=MAX_NAME_CHARACTERS)]

router = APIRouter(include_in_schema=False)


@router.get("/")
def page() -> FileResponse:
    return page_file("index.html")


@router.get("/page/limits.json")
def limits() -> dict[str, Any]:
    return {
        "fileBytes": MAX_UPLOAD_BYTES,
        "characters": MAX_SENT_CHARACTERS,
        "documents": MAX_SENT_DOCUMENTS,
        "questionCharacters": MAX_QUESTION_CHARACTERS,
        "historyTurns": MAX_HISTORY_TURNS,
    }


@router.post("/page/folder")
def filter_folder(paths: Annotated[list[_RelativePath], Body()]) -> dict[str, Any]:
    """Which paths of a folder in the browser `--documents` would read. None of them is opened."""
    if sum(path.count("/") for path in paths) > _MAX_PATH_SEGMENTS:
        raise HTTPException(413, "body: the folder holds too many files")
    folder = FolderFilter()
    kept = folder.kept_paths(paths)
    cause, count = "".join(folder.passed_over.summary()), folder.passed_over.other_kinds.total()
    return {"kept": kept, "cause": cause, "count": count}


@router.get("/page/{name}")
def page_file(name: str) -> FileResponse:
    if not (path := _FILES.get(name)) or path.suffix not in _TYPES:
        raise HTTPException(404)
    return FileResponse(path, media_type=_TYPES[path.suffix])
