"""`include` and `exclude`: globs as in a .gitignore file, but without regard to case."""

import functools
import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from cat_bert.errors import InputError

# A version is no suffix, so GPL-2 and Apache-2.0 have none.
_NO_SUFFIX = re.compile(r"[^.]*(?:\.\d+)*")


class Globs:
    """For one folder. Paths are relative to it, and a folder's ends in a slash."""

    def __init__(self, folder: Path, include: Sequence[str], exclude: Sequence[str]) -> None:
        include, exclude = (
            [_within(folder, each) for glob in globs for each in _alternatives(glob)]
            for globs in (include, exclude)
        )
        self.is_included = _matcher("include", *include) if include else lambda path: True
        self.is_excluded = _matcher("exclude", *exclude)
        self._naming = [
            (_matcher("include", glob), has_name)
            for glob in include
            if (has_name := _name_matcher(glob.rpartition("/")[2]))
        ]

    def is_named(self, path: str) -> bool:
        """Whether a glob asks for this kind of file: "*.log" does, but "guides/**" does not."""
        if not self._naming:
            return False
        name = path.rpartition("/")[2]
        return any(has_path(path) and has_name(name) for has_path, has_name in self._naming)


def _alternatives(glob: str) -> list[str]:
    """*.{md,csv} as a shell reads it, and as it stands, since a name can hold braces."""
    if not (braces := re.search(r"\{([^{}]*,[^{}]*)\}", glob)):
        return [glob]
    before, after = glob[: braces.start()], glob[braces.end() :]
    return [
        glob,
        *(g for each in braces[1].split(",") for g in _alternatives(before + each + after)),
    ]


def _name_matcher(glob: str) -> Callable[[str], object] | None:
    """No glob but * can ask for the files that have no suffix."""
    if glob == "*":
        return _NO_SUFFIX.fullmatch
    return _matcher("include", glob) if glob.strip("*?.") else None


def _within(folder: Path, glob: str) -> str:
    """People also write a glob as they would a path, with the folder in front."""
    typed = Path(os.path.expanduser(glob)).as_posix() + "/" * glob.endswith("/")  # noqa: PTH111
    typed = _normalized(typed)
    for spelling in (folder, folder.absolute(), folder.resolve()):
        prefix = _normalized(spelling.as_posix())
        if typed.startswith(prefix + "/") and (rest := typed.removeprefix(prefix)) != "/":
            return rest
    return "/" * glob.startswith("./") + typed


@functools.lru_cache(64)
def _matcher(setting: str, *globs: str) -> Callable[[str], bool]:
    """Each glob also matches as a name, since #archive, !old and [draft] are names too."""
    if not globs:
        return lambda path: False
    import pathspec

    readings = (each for glob in globs for each in (glob, re.sub(r"[\[\]!#]", r"\\\g<0>", glob)))
    try:
        spec = pathspec.GitIgnoreSpec.from_lines(readings)
    except ValueError as error:
        raise InputError(f"`{setting}`: {error}") from None
    # A watched folder has the same paths each time that it is listed.
    return functools.lru_cache(2**17)(lambda path: spec.match_file(_normalized(path)))


def _normalized(path: str) -> str:
    """A Mac stores é as e and an accent, and a keyboard gives it as one character."""
    return unicodedata.normalize("NFC", path.lower())
