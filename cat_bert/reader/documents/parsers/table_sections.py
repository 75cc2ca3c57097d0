"""Makes headings of a table's title and section rows, so that each chunk is read under them."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from cat_bert.reader.documents.blocks import TABLE_TITLE_LEVEL
from cat_bert.reader.documents.drafts import PAGE_BREAK, Draft, SectionEnd, Table, Text
from cat_bert.reader.documents.parsers.table_headers import is_label_row

_MAX_LABEL_LENGTH = 100
_NOT_A_NAME = re.compile(r"total|\w{3}[.!]$", re.IGNORECASE)  # A sum with no value, or a note.


def split_table(table: Table) -> Iterator[Draft]:
    """Its title, then each section's heading and rows, with the header repeated over them."""
    rows, titles = table.rows, list(range(table.title_rows))
    header, body = list(range(len(titles), table.header_rows)), list(range(len(rows)))
    del body[: max(table.header_rows, len(titles))]
    unrepeated = [at for at in body if all(rows[at] != rows[each] for each in header)]
    # Where the first section is named above the header, the others have a header each, or none.
    moved = titles[-1:] if unrepeated != body or not header else []
    sections = _sections(table, moved + unrepeated)
    if len(sections) > len(moved) and sections[-1][0]:
        titles = titles[: len(titles) - len(moved)]
    else:
        sections = [([], body)]
    if table.list_depth or not body or not (titles or sections[-1][0]):
        yield table
        return
    breaks = (sum(cell.count(PAGE_BREAK) for cell in row) for row in rows)
    pages = list(itertools.accumulate(breaks, initial=table.page or 0))

    def text(at: int, level: int = 0) -> Text:
        words = " ".join(dict.fromkeys(filter(None, rows[at]))).replace(PAGE_BREAK, "")
        page, line = pages[at + 1] or None, table.lines[at] if table.lines else None
        if level and len(words) <= _MAX_LABEL_LENGTH:
            return Text(words, "heading", level, page=page, line=line)
        return Text(words, page=page, line=line)

    yield from (text(at, TABLE_TITLE_LEVEL * (at == 0)) for at in titles)
    counts = Counter(name for _, own in sections for name in {_name(rows[at]) for at in own})
    path: list[Text] = []  # The headings in force, outermost first.
    for labels, own in sections:
        del path[max(len(path) - len(labels), 0) :]
        for at in labels:
            path.append(text(at, TABLE_TITLE_LEVEL + 1 + len(path)))
            yield path[-1]
        named = [list(rows[at]) for at in own]
        # Rows of one name in several sections are told apart in the row: "Visitors: Canoe".
        for row in named:
            if path and counts[_name(row)] > 1:
                prefix = ", ".join(heading.text.rstrip(":") for heading in path)
                row[0] = f"{prefix}: {row[0]}" if row[0] else prefix
        yield Table(
            [rows[at] for at in header] + named,
            len(header),
            page=pages[own[0]] or None,
            lines=[table.lines[at] for at in header + own] if table.lines else (),
        )
    yield SectionEnd(TABLE_TITLE_LEVEL)


def _sections(table: Table, body: list[int]) -> list[tuple[list[int], list[int]]]:
    """The rows that name each section, outermost first, and the rows under them."""
    rows = table.rows
    last = next((at for at in reversed(body) if not is_label_row(rows[at])), 0)
    labels = {
        at
        for at in body
        if at < last and is_label_row(rows[at]) and table.is_section.get(rows[at][0], True)
        if len(rows[at][0]) <= _MAX_LABEL_LENGTH and not _NOT_A_NAME.search(rows[at][0])
    }
    # With no formatting to go by, a row may only lack its values. Sections begin at the top, and
    # have rows of the same names, or else several wide rows each. Dates and ids are row names.
    names = [_name(rows[at]) for at in body if at not in labels]
    is_regular = (
        len(labels) > 1
        and body[0] in labels
        and not (rows[body[0]][0][0] + names[0][:1]).isdigit()
        and (len(set(names)) < len(names) or len(rows[0]) > 2 and len(names) >= 2 * len(labels))
    )
    if not (is_regular or any(table.is_section.get(rows[at][0]) for at in labels)):
        labels = set()
    sections: list[tuple[list[int], list[int]]] = []
    for is_label, group in itertools.groupby(body, labels.__contains__):
        if is_label or not sections:
            sections.append(([], []))
        sections[-1][0 if is_label else 1].extend(group)
    return sections


def _name(row: list[str]) -> str:
    return next(filter(None, row), "").strip()
