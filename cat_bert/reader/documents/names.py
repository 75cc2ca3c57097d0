"""Paths as people type them, and as they are shown."""

import re

from cat_bert.answers import Source


def endings(path: str) -> list[str]:
    """The ways to name a document, as `with_slashes` writes them: its path, or an end of it."""
    steps = with_slashes(path).split("/")
    return ["/".join(steps[at:]) for at in range(len(steps))]


def with_slashes(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./")


def is_named(path: str, name: str) -> bool:
    """As handbook/leave.md is by leave.md."""
    return with_slashes(name) in endings(path)


def place_in(source: Source) -> str:
    """Where in its document, as in "page 3, Leave > Carrying over"."""
    number = f"page {source.page}" if source.page else source.line and f"line {source.line}"
    return ", ".join(str(each) for each in (number, source.section) if each) + (
        " (read by OCR)" * source.ocr
    )


def printable(name: str) -> str:
    """A file's name can hold a terminal's escape codes, or bytes that are not text."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], name)
