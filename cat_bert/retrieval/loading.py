"""Reads files and folders on every core, and goes on past a file that cannot be read."""

import contextlib
import logging
import os
import queue
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cat_bert import machine
from cat_bert.documents import limits
from cat_bert.documents.document import Document
from cat_bert.documents.folders import Selection
from cat_bert.documents.formats import FORMAT_NAMES
from cat_bert.documents.isolation import Parser
from cat_bert.errors import InputError
from cat_bert.progress import progress_bar

MAX_FILES = 100_000
_MOST_PROCESSES = 4  # Each may take gigabytes.
_MOST_LOGGED = 20

logger = logging.getLogger(__name__)


def load(
    paths: Sequence[Path], include: Sequence[str] = (), exclude: Sequence[str] = ()
) -> tuple[list[Document], list[str]]:
    """The documents, and a line for each that cannot be read and one for all other files."""
    selection = Selection(include, exclude)
    found: dict[str, Path] = {}  # By real path, so that a file reached twice is read once.
    for given in paths:
        for path in selection.files(given):
            found.setdefault(os.path.realpath(path), path)
            if len(found) > MAX_FILES:
                raise InputError(f"{given}: more than the limit of {MAX_FILES:,} documents")
    documents, problems, characters = [], selection.problems, 0
    with (
        progress_bar(logger, "Opening", len(found), "file", leave=False) as bar,
        _reading(list(found.values())) as results,
    ):
        for result in results:
            if isinstance(result, InputError):
                problems.append(str(result))
            else:
                documents.append(result)
                characters += len(result.text)
            if characters > (most := limits.MAX_CHARACTERS):
                raise InputError(f"the documents pass the limit of {most:,} characters")
            bar.update()
    problems, others = [printable(problem) for problem in problems], selection.summary()
    if not documents and len(problems) == 1:
        raise InputError(problems[0])
    more = [f"{len(problems) - _MOST_LOGGED:,} more that cannot be read"] * (
        len(problems) > _MOST_LOGGED
    )
    for line in problems[:_MOST_LOGGED] + more + others:
        logger.warning("Left out %s", line)
    if not documents:
        cause = "that matches `include` " * bool(include)
        first = f", starting with {problems[0]}" if problems else ""
        hint = "; name others outright or with `include`" * bool(others)
        given_paths = ", ".join(map(str, paths))
        raise InputError(
            f"{given_paths}: no file {cause}can be read as {FORMAT_NAMES}{first}{hint}"
        )
    log_warnings(documents)
    return documents, problems + others


def warnings_of(documents: Sequence[Document]) -> list[str]:
    """A line for each that was read only in part."""
    partial = [document for document in documents if document.warnings]
    return [printable(f"{each.name}: {'; '.join(each.warnings)}") for each in partial]


def log_warnings(documents: Sequence[Document]) -> None:
    """All of them, since nothing else shows that an answer may be missing."""
    for line in warnings_of(documents):
        logger.warning("Read only in part: %s", line)


def expanded(path: str | os.PathLike[str]) -> Path:
    """A shell leaves the ~ of --flag=~/file as it is."""
    try:
        return Path(path).expanduser()
    except RuntimeError:  # No such user, so the ~ is part of a name.
        return Path(path)


def printable(name: str) -> str:
    """A file's name can hold a terminal's escape codes, or bytes that are not text."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], name)


@contextlib.contextmanager
def _reading(paths: Sequence[Path]) -> Iterator[Iterator[Document | InputError]]:
    """Gives the results in order. Leaving it stops whatever is still being read."""
    count = min(machine.core_count(), _MOST_PROCESSES) if len(paths) > 1 else 1
    idle: queue.SimpleQueue[Parser] = queue.SimpleQueue()

    def read(path: Path) -> Document | InputError:
        parser = idle.get()
        try:
            return parser.read(path, printable(str(path)))
        except InputError as error:
            return error
        finally:
            idle.put(parser)

    with contextlib.ExitStack() as stack:
        threads = ThreadPoolExecutor(count)
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        for _ in range(count):
            idle.put(stack.enter_context(Parser()))
        # A lone path may be a pipe, and a thread that waits on it would outlast Ctrl-C.
        yield threads.map(read, paths) if count > 1 else map(read, paths)
