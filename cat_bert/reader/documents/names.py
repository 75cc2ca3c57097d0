"""Documents' names, as people type them and as they are shown."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property

from cat_bert.answers import Source
from cat_bert.errors import InputError


class NameResolver:
    """Finds a document by its name or the end of it, as leave.md is of handbook/leave.md."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names

    def resolve(self, name: str) -> str:
        if not isinstance(name, str):
            raise InputError(f"a document's name must be a string, not {type(name).__name__}")
        if name in self._names:
            return name
        found = self._by_ending.get(with_slashes(name))
        if not found:
            raise unknown_document(name)
        if len(found) > 1:
            raise InputError(f"{name!r} may be {found[0]!r} or {found[1]!r}; give more of its name")
        return found[0]

    def resolve_all(self, names: str | Iterable[str]) -> list[str]:
        """Each document once, in the order given. A folder's name stands for all that it holds."""
        given = [names] if isinstance(names, str) else names
        resolved = dict.fromkeys(found for name in given for found in self._expand(name))
        if not resolved:
            raise InputError("name at least one document")
        return list(resolved)

    def _expand(self, name: str) -> list[str]:
        if (
            not isinstance(name, str)
            or name in self._names
            or with_slashes(name) in self._by_ending
        ):
            return [self.resolve(name)]
        folders = {each: folder for each in self._names if (folder := folder_named(each, name))}
        first, *others = dict.fromkeys(folders.values()) or [None]
        if not first:
            raise unknown_document(name)
        if others:
            raise InputError(f"{name!r} may be {first!r} or {others[0]!r}; give more of its name")
        return list(folders)

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self._names:
            for ending in endings(name):
                names.setdefault(ending, []).append(name)
        return names


def unknown_document(name: object) -> InputError:
    return InputError(f"there is no document named {str(name)[:200]!r}")


def endings(path: str) -> list[str]:
    """The ways to name a document, as `with_slashes` writes them: its path, or an end of it."""
    steps = with_slashes(path).split("/")
    return ["/".join(steps[at:]) for at in range(len(steps))]


def with_slashes(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./")


def is_named(path: str, name: str) -> bool:
    """As handbook/leave.md is by leave.md, and by its folder."""
    return with_slashes(name) in endings(path) or bool(folder_named(path, name))


def folder_named(path: str, name: str) -> str | None:
    """The folder above `path` that `name` is the end of, as pay is of handbook/pay/."""
    wanted, path = f"/{with_slashes(name).strip('/')}/", f"/{with_slashes(path)}"
    at = path.find(wanted) if wanted != "//" else -1
    return path[1 : at + len(wanted)] if at >= 0 else None


def place_in(source: Source) -> str:
    """Where in its document, as in "page 3, Leave > Carrying over"."""
    number = f"page {source.page}" if source.page else source.line and f"line {source.line}"
    return ", ".join(str(each) for each in (number, source.section) if each) + (
        " (read by OCR)" * source.ocr
    )


def printable(name: str) -> str:
    """A file's name can hold a terminal's escape codes, or bytes that are not text."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], name)
