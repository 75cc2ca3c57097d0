"""Chooses the files of a folder that are documents. Keys, settings and code are not."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from cat_bert.errors import InputError
from cat_bert.reader.documents.formats import BY_SUFFIX, suffix_of
from cat_bert.reader.documents.globs import Globs

# Such as README, LICENSE-2.0 and changelog.Debian, but not license.key or a script named install.
_USUAL_NAME = re.compile(
    r"""(?: (?i: readme | licen[cs]e | unlicense | copying | copyright | changelog )
          | AUTHORS | CHANGES | CONTRIBUTING | CONTRIBUTORS | CREDITS | FAQ | HISTORY | INSTALL
          | NEWS | NOTICE | THANKS | TODO )
        (?i: [-._] (?: \d++ | mit | apache | bsd | [al]?gpl | mpl | lesser | lib | debian | source
                     | de | en | es | fr | it | ja | pt | ru | zh ) )*""",
    re.VERBOSE,
)
# What password managers, cloud consoles and people call the files that hold their secrets.
_NAMED_A_SECRET = re.compile(
    r"""(?: secrets? | passwords? | credentials | token | logins | rootkey | id_rsa | id_ed25519
          | .*_(?: credentials | accesskeys ) | api[-_ ]?keys? | .*(?: recovery | backup )[-_]codes
          | \w+[ ]passwords )
        \.(?: txt | csv | tsv | xlsx )""",
    re.IGNORECASE | re.VERBOSE,
)
_PRIVATE_KEY = re.compile(rb"\W*-----BEGIN [A-Z ]*PRIVATE KEY")
# Folders of other people's code, by their names or by a file that marks them.
_DEPENDENCIES = re.compile(
    r"node_modules|bower_components|jspm_packages|(site|dist)-packages|__pycache__|__pypackages__"
    r"|__MACOSX|\.?venv|.*\.(egg|dist)-info"
)
_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "autoload.php", "modules.txt")
_MOST_KINDS_NAMED = 5


class Selection:
    """Walks folders, and counts what it passes over."""

    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        #: For each file that would have been read and cannot be, its name and the cause.
        self.problems: list[str] = []
        self._include, self._exclude = include, exclude
        self._other_kinds: Counter[str] = Counter()
        self._secrets = self._dependencies = 0

    def files(self, given: Path) -> Iterator[tuple[Path, str]]:
        """Each with its real path. A file that is named outright is always read."""
        try:
            given.stat()
        except OSError as error:  # A mistyped name should not pass for an unreadable file.
            raise InputError(f"{given}: {error.strerror}") from None
        if not given.is_dir():
            yield given, os.path.realpath(given)
            return
        root, globs = given.resolve(), Globs(given, self._include, self._exclude)
        for folder, folders, names in os.walk(given, onerror=self._report):
            inside = "".join(f"{part}/" for part in Path(folder).relative_to(given).parts)
            wanted = (name for name in sorted(folders) if not globs.is_excluded(f"{inside}{name}/"))
            folders[:] = [name for name in wanted if self._is_entered(Path(folder, name), root)]
            for name in sorted(names):
                try:
                    if self._is_read(path := Path(folder, name), inside + name, root, globs):
                        yield path, os.path.realpath(path)
                except OSError as error:
                    self._report(error)

    def summary(self) -> list[str]:
        """In one line, which names no file: a name can be a secret too."""
        parts = []
        if total := self._other_kinds.total():
            kinds = [
                f"{n:,} {kind}" for kind, n in self._other_kinds.most_common(_MOST_KINDS_NAMED)
            ]
            kinds += ["…"] * (len(self._other_kinds) > _MOST_KINDS_NAMED)
            parts.append(f"{_counted(total, 'file')} in other formats ({', '.join(kinds)})")
        if self._secrets:
            parts.append(f"{_counted(self._secrets, 'file')} that may hold passwords or keys")
        if self._dependencies:
            parts.append(f"{_counted(self._dependencies, 'folder')} such as node_modules")
        return ["; ".join(parts)] if parts else []

    def _is_entered(self, path: Path, root: Path) -> bool:
        if _is_hidden(path.name):
            return False
        if _DEPENDENCIES.fullmatch(path.name) or any(os.path.lexists(path / m) for m in _MARKERS):
            self._dependencies += 1
            return False
        return self._stays_inside(path, root)

    def _is_read(self, path: Path, inside: str, root: Path, globs: Globs) -> bool:
        if _is_hidden(path.name) or globs.is_excluded(inside) or not globs.is_included(inside):
            return False
        is_named = globs.is_named(inside)
        if not (is_named or self._is_a_document(path.name)) or not self._stays_inside(path, root):
            return False
        if path.is_symlink():  # It must not bring in what would be passed over under its own name.
            target = Path(os.path.realpath(path)).relative_to(root)
            if any(map(_is_hidden, target.parts)) or globs.is_excluded(target.as_posix()):
                return False
            if not (is_named or self._is_a_document(target.name)):
                return False
        if not path.is_file():  # Opening a named pipe would wait for ever.
            self.problems.append(f"{path}: not a regular file")
            return False
        with path.open("rb") as file:
            is_a_key = bool(_PRIVATE_KEY.match(file.read(100)))
        self._secrets += is_a_key
        return not is_a_key

    def _is_a_document(self, name: str) -> bool:
        """Counts it if it is not."""
        unzipped, suffix = name.removesuffix(".gz"), suffix_of(name)
        if _NAMED_A_SECRET.fullmatch(unzipped):
            self._secrets += 1
            return False
        if suffix in BY_SUFFIX or _USUAL_NAME.fullmatch(unzipped):
            return True
        self._other_kinds[suffix if re.fullmatch(r"\.\w{1,8}", suffix) else "with no suffix"] += 1
        return False

    def _stays_inside(self, path: Path, root: Path) -> bool:
        if path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root):
            self.problems.append(f"{path}: a link that leads out of the folder")
            return False
        return True

    def _report(self, error: OSError) -> None:
        self.problems.append(f"{error.filename}: {error.strerror}")


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$"))  # Word keeps a ~$ file beside each document that is open.


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
