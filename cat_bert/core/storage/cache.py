"""The user's cache folder, and cache keys."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import platformdirs

from cat_bert.errors import RunError


def folder(name: str) -> Path:
    try:
        return platformdirs.user_cache_path("cat-bert") / name
    except RuntimeError:
        raise RunError("there is no home folder for a cache; set XDG_CACHE_HOME") from None


def key(inputs: str, sources: Iterable[Path]) -> str:
    """A hash of an entry's `inputs` and of the source files that build it."""
    code = b"".join(path.read_bytes() for path in sources)
    return hashlib.sha256(inputs.encode() + code).hexdigest()[:16]
