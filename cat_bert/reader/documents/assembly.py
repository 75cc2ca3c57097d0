"""Joins a parser's draft blocks into a document's text, and gives each block its offsets."""

import itertools
import re
from dataclasses import replace

from cat_bert.core import limits
from cat_bert.core.dialogue import Span
from cat_bert.reader.documents.blocks import Block, Item
from cat_bert.reader.documents.document import Document
from cat_bert.reader.documents.drafts import PAGE_BREAK, Content, SectionEnd, Table, Text
from cat_bert.reader.documents.parsers.table_sections import split_table

_BLOCK_SEPARATOR = "\n\n"  # Also between items and rows, so that each ends a sentence.
_CELL_SEPARATOR = " | "
_MAX_TITLE_LENGTH = 200
# A terminal's colours, control characters, soft hyphens, zero-width spaces and lone surrogates.
_INVISIBLE = re.compile(
    "\x1b\\[[0-9;]*m|[\x00-\x08\x0b\x0d-\x1f\x7f-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff]"
)


def assemble(name: str, content: Content, limit: int) -> Document:
    builder = _DocumentBuilder(limit)
    parts = (split_table(d) if isinstance(d, Table) else [d] for d in content.drafts)
    for draft in itertools.chain.from_iterable(parts):
        if isinstance(draft, SectionEnd):
            builder.end_sections(draft.level)
        elif isinstance(draft, Table):
            builder.add_table(draft)
        else:
            builder.add_text(draft)
    builder.end_list()
    text = "".join(builder.fragments)
    # A section that ends with the text needs no end of its own.
    blocks = [
        b if (b.section_end or 0) < len(text) else replace(b, section_end=None)
        for b in builder.blocks
    ]
    builder.advance_to_page(content.page_count)
    return Document(
        name,
        text,
        " ".join(_INVISIBLE.sub("", content.title).split())[:_MAX_TITLE_LENGTH],
        tuple(builder.pages),
        tuple(sorted(blocks, key=lambda block: (block.start, block.kind != "list"))),
        tuple(builder.lines),
        tuple(content.ocr_pages),
        tuple(content.warnings),
        content.page_labels,
    )


class _DocumentBuilder:
    def __init__(self, limit: int) -> None:
        self.fragments: list[str] = []
        self.blocks: list[Block] = []
        self.pages: list[int] = []
        self.lines: list[tuple[int, int]] = []
        self._limit, self._length = limit, 0
        self._open_headings: list[int] = []  # Indices into `blocks`.
        self._list: Block | None = None  # The open list. Its items are added at its end.
        self._items: list[Item] = []
        self._paragraph: Span | None = None  # The last block other than a note, if a paragraph.

    def add_text(self, draft: Text) -> None:
        text = _INVISIBLE.sub("", draft.text)
        text = text.strip("\n").rstrip() if draft.kind == "code" else text.strip()
        if not text:
            return
        is_note = draft.kind == "note"
        start = self._start_block(draft.page, draft.line)
        page = (draft.page if is_note else len(self.pages)) or None
        self._write(text)
        block = Block(draft.kind, start, self._length, page, draft.level)
        if is_note:
            self._extend_item()
        else:
            self._update_list(
                block, 0 if draft.kind == "heading" else draft.list_depth, draft.opens_item
            )
        if draft.kind == "heading":
            self._close_headings(draft.level)
            self._open_headings.append(len(self.blocks))
        if draft.kind != "paragraph" or not self._list:
            self.blocks.append(block)

    def add_table(self, draft: Table) -> None:
        rows, page = [], None
        for at, row in enumerate(draft.rows):
            self._start_block(draft.page, draft.lines[at] if draft.lines else None)
            page = page or len(self.pages) or None
            cells: list[Span] = []
            for cell in row:
                self._write(_CELL_SEPARATOR if cells else "")
                start = self._length
                self._write(_INVISIBLE.sub("", cell))
                cells.append(Span(start, self._length))
            rows.append(tuple(cells))
        if rows:
            start, end = rows[0][0].start, self._length
            block = Block("table", start, end, page, rows=tuple(rows))
            self._update_list(block, draft.list_depth, opens_item=False)
            self.blocks.append(replace(block, header_rows=draft.header_rows))

    def end_sections(self, level: int) -> None:
        end = self._length + len(_BLOCK_SEPARATOR)
        for at in self._close_headings(level):
            self.blocks[at] = replace(self.blocks[at], section_end=end)

    def end_list(self) -> None:
        if self._list:
            items = tuple(self._items)
            self.blocks.append(replace(self._list, end=items[-1].end, items=items))
        self._list, self._items = None, []

    def advance_to_page(self, page: int | None) -> None:
        self.pages += [self._length] * ((page or 0) - len(self.pages))

    def _close_headings(self, level: int) -> list[int]:
        closed = []
        while self._open_headings and self.blocks[self._open_headings[-1]].level >= level:
            closed.append(self._open_headings.pop())
        return closed

    def _update_list(self, block: Block, list_depth: int, opens_item: bool) -> None:
        """Adds the block to the open list, or ends that list."""
        if list_depth and opens_item:
            first = Block("list", block.start, block.end, block.page, lead_in=self._paragraph)
            self._list = self._list or first
            self._items.append(Item(block.start, block.end, list_depth))
        elif list_depth:
            self._extend_item()
        else:
            self.end_list()
        self._paragraph = Span(block.start, block.end) if block.kind == "paragraph" else None

    def _extend_item(self) -> None:
        if self._items:
            self._items[-1] = self._items[-1]._replace(end=self._length)

    def _start_block(self, page: int | None, line: int | None) -> int:
        self._write(_BLOCK_SEPARATOR if self._length else "")
        self.advance_to_page(page)
        if line:
            self.lines.append((self._length, line))
        return self._length

    def _write(self, text: str) -> None:
        for at, fragment in enumerate(text.split(PAGE_BREAK)):
            if at and self.pages:
                self.pages.append(self._length)
            self.fragments.append(fragment)
            self._length += len(fragment)
        limits.check_characters(self._length, self._limit)
