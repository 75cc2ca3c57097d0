"""`include` and `exclude`: globs as in a .gitignore file, but without regard to case."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from cat_bert.errors import InputError


class Globs:
    """For one folder. Paths are relative to it, and a folder's ends in a slash."""

    def __init__(self, folder: Path, include: Sequence[str], exclude: Sequence[str]) -> None:
        include, exclude = ([_within(folder, g) for g in globs] for globs in (include, exclude))
        self.is_included = _matcher("include", include) if include else lambda path: True
        self.is_excluded = _matcher("exclude", exclude)
        self._naming = [
            (_matcher("include", [glob]), _matcher("include", [name]))
            for glob in include
            if (name := glob.rpartition("/")[2]).strip("*?.")
        ]

    def is_named(self, path: str) -> bool:
        """Whether a glob asks for this kind of file: "*.log" does, but "guides/**" does not."""
        name = path.rpartition("/")[2]
        return any(has_path(path) and has_name(name) for has_path, has_name in self._naming)


def _within(folder: Path, glob: str) -> str:
    """People also write a glob as they would a path, with the folder in front."""
    typed = Path(os.path.expanduser(glob)).as_posix() + "/" * glob.endswith("/")  # noqa: PTH111
    for prefix in (folder.as_posix(), folder.absolute().as_posix(), folder.resolve().as_posix()):
        if typed.startswith(prefix + "/") and (rest := typed.removeprefix(prefix)) != "/":
            return rest
    return "/" * glob.startswith("./") + typed


def _matcher(setting: str, globs: Sequence[str]) -> Callable[[str], bool]:
    if not globs:
        return lambda path: False
    import pathspec

    try:
        spec = pathspec.GitIgnoreSpec.from_lines(glob.lower() for glob in globs)
    except ValueError as error:
        raise InputError(f"`{setting}`: {error}") from None
    return lambda path: spec.match_file(path.lower())
