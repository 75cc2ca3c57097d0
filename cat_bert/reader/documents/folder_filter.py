"""Tells a folder's documents from its code and deleted files, on the disk and in the page."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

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
# Folders of other people's code, by their names or by a file that marks them.
_DEPENDENCIES = re.compile(
    r"node_modules|bower_components|jspm_packages|(site|dist)-packages|__pycache__|__pypackages__"
    r"|__MACOSX|\.?venv|.*\.(egg|dist)-info"
)
_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "autoload.php", "modules.txt")
_MAX_KINDS_NAMED = 5
# Where systems and network drives keep deleted files and earlier versions.
_DELETED = re.compile(
    r"[$#@]recycle|\$?recycle[. _]bin|recycle[dr]|(files_|[#@_])?trash(es|box|bin)?"
    r"|network trash folder|deleted (items|files)|lost\+found|[#~@](recently-)?snapshots?"
    r"|@eadir|system volume information|dfsrprivate",
    re.IGNORECASE,
)


@dataclass
class PassedOver:
    """Counts of what a folder holds besides its documents."""

    other_kinds: Counter[str] = field(default_factory=Counter)  # By suffix.
    secrets: int = 0
    dependencies: int = 0
    recycle_bins: int = 0

    def summary(self) -> list[str]:
        """In one line, which names no file: a name can be a secret too."""
        parts = []
        if total := self.other_kinds.total():
            kinds = [f"{n:,} {kind}" for kind, n in self.other_kinds.most_common(_MAX_KINDS_NAMED)]
            kinds += ["…"] * (len(self.other_kinds) > _MAX_KINDS_NAMED)
            parts.append(f"{_counted(total, 'file')} in other formats ({', '.join(kinds)})")
        if self.secrets:
            files = _counted(self.secrets, "file")
            parts.append(f"{files} that may hold passwords or keys (the check can miss others)")
        if self.dependencies:
            parts.append(f"{_counted(self.dependencies, 'folder')} such as node_modules")
        if self.recycle_bins:
            parts.append(f"{_counted(self.recycle_bins, 'folder')} such as a recycle bin")
        return ["; ".join(parts)] if parts else []


class FolderFilter:
    """It goes by names. What a file holds is for `secrets` to judge, once it has been read."""

    def __init__(self) -> None:
        self.passed_over = PassedOver()

    def keeps_folder(self, name: str, holds: Callable[[str], bool] = lambda name: False) -> bool:
        """`holds` says whether the folder has an entry of some name."""
        if is_hidden(name):
            return False
        if _DELETED.fullmatch(name):
            self.passed_over.recycle_bins += 1
            return False
        if _DEPENDENCIES.fullmatch(name) or any(map(holds, _MARKERS)):
            self.passed_over.dependencies += 1
            return False
        return True

    def keeps_name(self, name: str) -> bool:
        if is_hidden(name):
            return False
        if kind := _other_kind(name):
            self.passed_over.other_kinds[kind] += 1
        return not kind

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


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$"))  # Word keeps a ~$ file beside each document that is open.


@functools.lru_cache(2**17)  # A watched folder has the same names each time that it is listed.
def _other_kind(name: str) -> str | None:
    """None for a document."""
    suffix = suffix_of(name)
    if suffix in BY_SUFFIX or _USUAL_NAME.fullmatch(name.removesuffix(".gz")):
        return None
    return suffix if re.fullmatch(r"\.(?!\d+$)\w{1,8}", suffix) else "with no suffix"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
