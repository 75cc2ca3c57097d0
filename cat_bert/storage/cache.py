"""Where things that can be made again are kept, and the keys that say when they must be."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import platformdirs


def folder(name: str) -> Path:
    return platformdirs.user_cache_path("cat-bert") / name


def key(inputs: str, sources: Iterable[Path]) -> str:
    """Changes with what a thing is made from, and with the code that makes it."""
    code = b"".join(path.read_bytes() for path in sources)
    return hashlib.sha256(inputs.encode() + code).hexdigest()[:16]
