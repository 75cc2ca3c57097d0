"""Paths as people type them, and as they are shown."""

import os
import re
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """A shell leaves the ~ of --flag=~/file as it is."""
    try:
        return Path(path).expanduser()
    except RuntimeError:  # No such user, so the ~ is part of a name.
        return Path(path)


def printable(name: str) -> str:
    """A file's name can hold a terminal's escape codes, or bytes that are not text."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], name)
