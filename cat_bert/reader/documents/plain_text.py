"""Guesses the blocks of plain text from its layout. The text stays as it was written."""

import itertools
import re
from collections.abc import Iterator

from cat_bert.core.dialogue import Span
from cat_bert.reader.documents.blocks import GUESSED_LEVEL, Block, Item

# reStructuredText's usual underlines.
_RULE = "(?:[=~-]{3,}|" + "|".join(rf"\{mark}{{3,}}" for mark in "*#^\"+`.'") + "|_{3,})"
_RULE_LINE = re.compile(rf"{_RULE}[ \t]*(\n|$)")
_FENCE_OR_HEADING = re.compile(
    rf"""^(?!`{{5,}}\n\w.{{0,99}}\n`{{5,}}$)(?P<fence>```).*  # Unless it is an overline.
    | ^(?P<hashes>\#{{1,6}})[ \t]+\S.*
    | ^[ \t]{{0,8}}(?P<title>(?!_+\n)\w.{{0,99}})\n(?P<underline>{_RULE})[ \t]*$
    # A short line that opens a paragraph, and that neither ends a sentence nor runs on into one.
    | (?:\A|(?<=\n\n))[ \t]{{0,40}}[A-Z\d][^\n|]{{1,58}}[^\s.,;:!"”|](?=[ \t]*\n(?![ \t]*[a-z]))""",
    re.MULTILINE | re.VERBOSE,
)
_BLANK_LINE_AFTER = re.compile(r"[ \t]*\n[ \t]*\n")
# A section's number, such as 2.1. An indented line with a single number is a list item.
_NUMBERED = re.compile(r"(\s*\d{1,2}(?:\.\d{1,2})+|\d{1,2}(?=\.))\.?\s+[A-Z]")
_PARAGRAPH = re.compile(r"^[^\S\n]*\S.*(?:\n[^\S\n]*\S.*)*", re.MULTILINE)
_ITEM = re.compile(r"^([ \t]*)(?:[-*+•]|\(?(?:\d{1,3}|[a-z])[.)])[ \t]+(?=\S)", re.MULTILINE)
_LINE = re.compile(r".+")
_CELL = re.compile(r"[^|]+")


def guess_blocks(text: str) -> tuple[Block, ...]:
    blocks: list[Block] = []
    start = 0
    for marked in [*_headings_and_code(text), None]:
        for paragraph in _PARAGRAPH.finditer(text, start, marked.start if marked else len(text)):
            _add_paragraph(blocks, text, *paragraph.span())
        if marked:
            blocks.append(marked)
            start = marked.end
    return tuple(_joined_lists(blocks))


def _headings_and_code(text: str) -> Iterator[Block]:
    code_start = None
    underlines: dict[str, int] = {}  # As in reStructuredText, the first style seen is level 1.
    for found in _FENCE_OR_HEADING.finditer(text):
        is_underlined = code_start is None and found["underline"] and _is_underlined(text, found)
        if found["fence"] or (not is_underlined and "`" in (found["underline"] or "")):
            if code_start is not None:
                yield Block("code", code_start, found.end())
            fence_start = found.start("fence" if found["fence"] else "underline")
            code_start = fence_start if code_start is None else None
        elif code_start is not None:
            continue
        elif found["hashes"]:
            # With text directly below, it may be a comment in a code sample.
            is_sure = _opens_a_paragraph(text, found.start()) and _BLANK_LINE_AFTER.match(
                text, found.end()
            )
            yield Block(
                "heading", *found.span(), level=len(found["hashes"]) if is_sure else GUESSED_LEVEL
            )
        elif is_underlined:
            level = underlines.setdefault(found["underline"][0], len(underlines) + 1)
            yield Block("heading", found.start(), found.start("underline") - 1, level=level)
        elif not found["underline"]:
            yield Block("heading", *found.span(), level=_level_of_a_short_line(text, found))


def _is_underlined(text: str, found: re.Match[str]) -> bool:
    underline, title = found["underline"], found["title"].rstrip()
    if not _opens_a_paragraph(text, found.start()):  # The line closes a code sample.
        return False
    if underline[0] == "`" and not _BLANK_LINE_AFTER.match(text, found.end()):  # It may open code.
        return len(underline) == len(title) > 3
    if underline[0] in "._":  # A longer one is a form's line to write on.
        return 0 <= len(underline) - len(title) < 5 and not title.endswith(":")
    # A few of the other marks also close a sidebar or a docstring, or hide a password.
    return underline[0] in "=~-" or len(underline) >= len(title)


def _opens_a_paragraph(text: str, start: int) -> bool:
    """Whether the line above is blank, a horizontal rule or an anchor."""
    above = text[max(start - 200, 0) : max(start - 1, 0)].rpartition("\n")[2].strip()
    return not above.strip("=~-") or bool(_RULE_LINE.match(above)) or above.startswith(("[", ".. "))


def _level_of_a_short_line(text: str, line: re.Match[str]) -> int:
    """A short line is surely a heading if it stands alone and is numbered or in capitals."""
    if not _BLANK_LINE_AFTER.match(text, line.end()):
        return GUESSED_LEVEL
    if number := _NUMBERED.match(line[0]):
        return min(4 + number[1].count("."), 6)
    return 4 if line[0].isupper() else GUESSED_LEVEL


def _add_paragraph(blocks: list[Block], text: str, start: int, end: int) -> None:
    if first_line := _RULE_LINE.match(text, start, end):
        start = first_line.end()  # A heading's underline, or a rule.
    if table := _table(text, start, end):
        blocks.append(table)
        return
    markers = list(_ITEM.finditer(text, start, end))
    # A wrapped line of prose can open with a dash or a number too.
    if len(markers) == 1 and markers[0].start() > start:
        markers = []
    list_start = markers[0].start() if markers else end
    if text[start:list_start].strip():
        blocks.append(Block("paragraph", *_trimmed(text, start, list_start)))
    if markers:
        edges = itertools.pairwise([*(marker.start() for marker in markers), end])
        # Until lists are joined, an item's depth holds its indent.
        items = tuple(
            Item(*_trimmed(text, *span), len(marker[1]))
            for marker, span in zip(markers, edges, strict=True)
        )
        blocks.append(Block("list", items[0].start, items[-1].end, items=items))


def _table(text: str, start: int, end: int) -> Block | None:
    """A pipe table: lines that all have the same number of cells."""
    if text.find("|", start, end) < 0:
        return None
    rows: list[tuple[Span, ...]] = []
    header_rows = 0
    for line in _LINE.finditer(text, start, end):
        if not line[0].strip("|+-=: \t"):
            header_rows = header_rows or len(rows)
        else:
            cells = _CELL.finditer(text, *_trimmed(text, *line.span()))
            rows.append(tuple(_trimmed(text, *cell.span()) for cell in cells))
    if len(rows) < 2 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows):
        return None
    header_rows = header_rows if header_rows < len(rows) else 0
    return Block("table", *_trimmed(text, start, end), rows=tuple(rows), header_rows=header_rows)


def _joined_lists(blocks: list[Block]) -> Iterator[Block]:
    """Items with blank lines between them are one list."""
    lead_in = None
    for is_list, group in itertools.groupby(blocks, lambda block: block.kind == "list"):
        run = list(group)
        if not is_list:
            lead_in = Span(run[-1].start, run[-1].end) if run[-1].kind == "paragraph" else None
            yield from run
            continue
        found = [item for block in run for item in block.items]
        depths = {indent: at for at, indent in enumerate(sorted({i.depth for i in found}), 1)}
        items = tuple(item._replace(depth=depths[item.depth]) for item in found)
        yield Block("list", items[0].start, items[-1].end, items=items, lead_in=lead_in)


def _trimmed(text: str, start: int, end: int) -> Span:
    span_text = text[start:end]
    first = end - len(span_text.lstrip())
    return Span(first, max(first, start + len(span_text.rstrip())))
