"""The web page's own files, and the limits that it tells people."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

from cat_bert.apps.server.guards import MAX_UPLOAD_BYTES
from cat_bert.apps.server.schema import MAX_SENT_CHARACTERS, MAX_SENT_DOCUMENTS
from cat_bert.config import MAX_HISTORY_TURNS
from cat_bert.core.paths import SAMPLE
from cat_bert.core.validation import MAX_QUESTION_CHARACTERS
from cat_bert.reader.documents.formats import BY_SUFFIX

# Not left to `mimetypes`, which on Windows asks the registry. That may call a script plain text,
# and a browser would then refuse to run it.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".txt": "text/plain"}
_FILES = {path.name: path for path in Path(__file__).with_name("page").iterdir()}
_FILES["example.txt"] = SAMPLE / "passage.txt"

router = APIRouter(include_in_schema=False)


@router.get("/")
def page() -> FileResponse:
    return page_file("index.html")


@router.get("/page/limits.json")
def limits() -> dict[str, Any]:
    return {
        "suffixes": list(BY_SUFFIX),
        "fileBytes": MAX_UPLOAD_BYTES,
        "characters": MAX_SENT_CHARACTERS,
        "documents": MAX_SENT_DOCUMENTS,
        "questionCharacters": MAX_QUESTION_CHARACTERS,
        "historyTurns": MAX_HISTORY_TURNS,
    }


@router.get("/page/{name}")
def page_file(name: str) -> FileResponse:
    if not (path := _FILES.get(name)) or path.suffix not in _TYPES:
        raise HTTPException(404)
    return FileResponse(path, media_type=_TYPES[path.suffix])
