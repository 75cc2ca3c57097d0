"""Tells a folder's documents from its keys, settings and code, on the disk and in the page."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from cat_bert.reader.documents.formats import BY_SUFFIX, suffix_of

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
_MAX_KINDS_NAMED = 5
OPENING_BYTES = 100  # What `is_a_private_key` looks at.


class FolderFilter:
    """Counts what it passes over."""

    def __init__(self) -> None:
        self._other_kinds: Counter[str] = Counter()
        self._secrets = self._dependencies = 0

    @property
    def files_passed_over(self) -> int:
        return self._other_kinds.total() + self._secrets

    def keeps_folder(self, name: str, holds: Callable[[str], bool]) -> bool:
        """`holds` says whether the folder has an entry of some name."""
        if is_hidden(name):
            return False
        is_dependency = bool(_DEPENDENCIES.fullmatch(name)) or any(map(holds, _MARKERS))
        self._dependencies += is_dependency
        return not is_dependency

    def keeps_name(self, name: str) -> bool:
        unzipped, suffix = name.removesuffix(".gz"), suffix_of(name)
        if is_hidden(name):
            return False
        if _NAMED_A_SECRET.fullmatch(unzipped):
            self._secrets += 1
            return False
        if suffix in BY_SUFFIX or _USUAL_NAME.fullmatch(unzipped):
            return True
        self._other_kinds[suffix if re.fullmatch(r"\.\w{1,8}", suffix) else "with no suffix"] += 1
        return False

    def keeps_content(self, opening: bytes) -> bool:
        is_a_key = is_a_private_key(opening)
        self._secrets += is_a_key
        return not is_a_key

    def kept_paths(self, paths: Sequence[str]) -> list[str]:
        """For a folder that is known only as a list of its paths. A subfolder's ends in a slash."""
        tree: dict[str, dict] = {}
        for path in paths:
            branch = tree
            for name in path.split("/"):
                branch = branch.setdefault(name, {})
        is_entered: dict[int, bool] = {}  # By the id of a folder's branch, so each counts once.

        def keeps(path: str) -> bool:
            branch, (*folders, name) = tree, path.split("/")
            for folder in folders:
                branch = branch[folder]
                if id(branch) not in is_entered:
                    is_entered[id(branch)] = self.keeps_folder(folder, branch.__contains__)
                if not is_entered[id(branch)]:
                    return False
            return not name or self.keeps_name(name)

        return list(filter(keeps, paths))

    def summary(self) -> list[str]:
        """In one line, which names no file: a name can be a secret too."""
        parts = []
        if total := self._other_kinds.total():
            kinds = [f"{n:,} {kind}" for kind, n in self._other_kinds.most_common(_MAX_KINDS_NAMED)]
            kinds += ["…"] * (len(self._other_kinds) > _MAX_KINDS_NAMED)
            parts.append(f"{_counted(total, 'file')} in other formats ({', '.join(kinds)})")
        if self._secrets:
            parts.append(f"{_counted(self._secrets, 'file')} that may hold passwords or keys")
        if self._dependencies:
            parts.append(f"{_counted(self._dependencies, 'folder')} such as node_modules")
        return ["; ".join(parts)] if parts else []


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$"))  # Word keeps a ~$ file beside each document that is open.


def is_a_private_key(data: bytes) -> bool:
    return bool(_PRIVATE_KEY.match(data[:OPENING_BYTES]))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
