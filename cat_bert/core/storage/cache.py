"""Where things that can be made again are kept, and the keys that say when they must be."""

import contextlib
import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock
import platformdirs

from cat_bert.core.storage import writing
from cat_bert.errors import RunError


def folder(name: str) -> Path:
    try:
        return platformdirs.user_cache_path("cat-bert") / name
    except RuntimeError:
        raise RunError("there is no home folder for a cache; set XDG_CACHE_HOME") from None


@contextlib.contextmanager
def writing_in(place: Path) -> Iterator[None]:
    """One process at a time, so that any partial file it finds is a killed one's, and can go."""
    with writing.naming_failures(place):
        place.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(place / ".lock"):
            for each in (place, *filter(Path.is_dir, place.iterdir())):
                writing.remove_partials(each)
            yield


def key(inputs: str, sources: Iterable[Path]) -> str:
    """Changes with what a thing is made from, and with the code that makes it."""
    code = b"".join(path.read_bytes() for path in sources)
    return hashlib.sha256(inputs.encode() + code).hexdigest()[:16]
