"""Where the package's own files are, and paths as people type them."""

import os
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
BUNDLED_FOLDER = PACKAGE / "bundled"
SAMPLE = BUNDLED_FOLDER / "sample"  # A miniature data folder, for the quickstart.

AnyPath = str | os.PathLike[str]


def expanded(path: str | os.PathLike[str]) -> Path:
    """A shell leaves the ~ of --flag=~/file as it is."""
    try:
        return Path(path).expanduser()
    except RuntimeError:  # No such user, so the ~ is part of a name.
        return Path(path)
