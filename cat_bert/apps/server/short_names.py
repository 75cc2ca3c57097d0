"""The served files' names without the server's own folders, for people to see."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePath

from cat_bert.reader.documents.names import printable


class ShortNames:
    def __init__(self, given: Sequence[Path]) -> None:
        """One folder needs no name. Several paths keep as much as tells them apart."""
        self._prefixes: dict[str, str] = {}
        for path in given:
            if len(given) == 1 and path.is_dir():
                kept: tuple[str, ...] = ()
            else:
                others = [other.parts for other in given if other != path]
                endings = (path.parts[at:] for at in reversed(range(len(path.parts))))
                unique = (e for e in endings if all(other[-len(e) :] != e for other in others))
                kept = next(unique, path.parts)
            self._prefixes[printable(str(path))] = printable(str(PurePath(*kept))) if kept else ""

    def __call__(self, line: str) -> str:
        """Of a name, or of a line that opens with one."""
        for prefix in sorted(self._prefixes, key=len, reverse=True):
            rest = line.removeprefix(prefix)
            if rest != line and rest[:1] in ("", ":", os.sep):
                line = (self._prefixes[prefix] + rest).lstrip(":" + os.sep)
                break
        return line.replace(os.sep, "/")
