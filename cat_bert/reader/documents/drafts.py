"""A parser's input and output. A draft is a block that has no offsets yet."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

# In a draft's text, the next page begins here. It is left out of the final text.
PAGE_BREAK = "\f"


@dataclass(slots=True)
class Text:
    text: str
    kind: Literal["heading", "paragraph", "code", "note"] = "paragraph"
    level: int = 0  # Of a heading.
    list_depth: int = 0  # How many lists it is in.
    opens_item: bool = False
    page: int | None = None
    line: int | None = None


@dataclass(slots=True)
class Table:
    rows: list[list[str]]  # All of one length. A merged cell's text is in each place it covers.
    header_rows: int = 0
    list_depth: int = 0
    page: int | None = None
    lines: Sequence[int | None] = ()  # Of each row.
    title_rows: int = 0  # Those above the header. `header_rows` counts them too.
    # For a row with only a first cell, by its text: whether it is formatted as a section's name.
    is_section: dict[str, bool] = field(default_factory=dict)


class SectionEnd(NamedTuple):
    """Closes the sections of this level and deeper, as when a definition list ends."""

    level: int


Draft = Text | Table | SectionEnd


class Job(NamedTuple):
    """A parser's input."""

    data: bytes
    limit: int  # Characters of text, past which the parser may stop early.
    # Tells the process's watchdog that a long file is still making progress.
    report_progress: Callable[[], None] = lambda: None
    cores: int = 1  # Above 1 only in the worker process, which is safe to fork.


@dataclass
class Content:
    """A parser's output. `drafts` may be lazy, and fill in the other fields as it is consumed."""

    drafts: Iterable[Draft]
    title: str = ""
    page_count: int = 0
    ocr_pages: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    page_labels: tuple[str, ...] = ()


def text_of(drafts: Iterable[Draft]) -> str:
    """Their text on one line, for a table cell or a footnote."""
    texts = []
    for draft in drafts:
        if isinstance(draft, Table):
            texts.append("; ".join(", ".join(filter(None, row)) for row in draft.rows))
        elif isinstance(draft, Text):
            texts.append(draft.text)
    return " ".join(" ".join(texts).split())


def name_pages(numbers: Sequence[int], unit: str = "page") -> str:
    """A list of page ranges, as in "pages 2-4, 9"."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    listed = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
    return f"{unit}{'s' * (len(numbers) > 1)} {listed}"
