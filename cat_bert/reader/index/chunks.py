"""Splits a document along its blocks, into chunks that fit one window."""

import bisect
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from cat_bert.answers import Passage, Source
from cat_bert.core.dialogue import Exchange, Span
from cat_bert.core.text.sentences import best_cut
from cat_bert.reader.documents.blocks import TERM_LEVEL, Block
from cat_bert.reader.documents.document import MAX_HEADING_LENGTH, Document

MAX_CHUNK_LENGTH = 1_200  # Characters: about 200 words.
MAX_LIST_CHUNK_LENGTH = 1_800  # With its lead-in. A longer one is cut between its items.
_MIN_CHUNK_LENGTH = 200  # A section shorter than this shares a chunk with the next.
_MAX_CONTEXT_LENGTH = 300
_HEADINGS_IN_A_LABEL = 2  # The innermost. The title stands for the rest.
_NO_CONTEXT = Span(0, 0)


class Extent(NamedTuple):
    """Where a chunk is, and the table's header or the list's lead-in that it needs and lacks."""

    start: int
    end: int
    context_start: int = 0
    context_end: int = 0


class Chunk(NamedTuple):
    document: Document
    start: int
    end: int
    label: str = ""  # Its title, headings and context, unless it opens with them.

    @property
    def text(self) -> str:
        return self.document.text[self.start : self.end]

    @property
    def passage(self) -> str:
        """What the models are given."""
        return f"{self.label}\n\n{self.text}" if self.label else self.text

    @property
    def text_start(self) -> int:
        """In `passage`."""
        return len(self.label) + 2 if self.label else 0

    def source(self, offset: int) -> Source | None:
        """A plain passage is a document with no name, and has no source."""
        return self.document.source(offset) if self.document.name else None

    def in_document(self, span: Span) -> Span:
        """From offsets in `passage`. What lies in the label is cut off."""
        return Span(*(self.start + max(edge - self.text_start, 0) for edge in span))

    def with_local_offsets(self, exchange: Exchange) -> Exchange:
        """With offsets in `passage`. An answer elsewhere gets 0 and 0, which marks nothing."""
        if exchange.start is None or exchange.end is None:
            return exchange
        start, end = max(exchange.start, self.start), min(exchange.end, self.end)
        if (exchange.document or "") != self.document.name or start >= end:
            return replace(exchange, start=0, end=0)
        shift = self.text_start - self.start
        return replace(exchange, start=start + shift, end=end + shift)


class Hit(NamedTuple):
    chunk: Chunk
    score: float  # The log probability that it holds the answer, if any chunk does.
    similarity: float | None = None  # Of its vector and the question's: 0 if they are unrelated.
    is_searched: bool = True  # False for a short text that is read whole.


def passages_of(hits: Sequence[Hit]) -> list[Passage]:
    """Their scores add up to 1."""
    best = max((hit.score for hit in hits), default=0.0)
    weights = [math.exp(hit.score - best) for hit in hits]
    return [
        Passage(
            chunk.text, chunk.start, chunk.end, weight / sum(weights), chunk.source(chunk.start)
        )
        for (chunk, *_), weight in zip(hits, weights, strict=True)
    ]


def split(document: Document) -> Iterator[Extent]:
    """Packs blocks into chunks, and begins a new one at each section."""
    section_starts = {section.start for section in document.sections}
    entry_edges = _entry_edges(document)
    chunk: Extent | None = None
    ends_in_a_heading = False
    for unit, is_heading in _units(document):
        if chunk:
            length, joined = chunk.end - chunk.start, unit.end - chunk.start
            if unit.start in section_starts:
                can_end = length >= _MIN_CHUNK_LENGTH or unit.start in entry_edges
                is_full = (can_end and not ends_in_a_heading) or joined > MAX_CHUNK_LENGTH
            else:  # A few words are not left on their own.
                is_short = (
                    min(length, unit.end - unit.start) < _MIN_CHUNK_LENGTH // 2 or ends_in_a_heading
                )
                is_full = joined > (MAX_LIST_CHUNK_LENGTH if is_short else MAX_CHUNK_LENGTH)
            if is_full:
                yield chunk
                chunk = None
        chunk = chunk._replace(end=unit.end) if chunk else unit
        ends_in_a_heading = is_heading
    yield chunk or Extent(0, len(document.text))


def with_label(document: Document, extent: Extent, place: str = "") -> Chunk:
    """`place` names the file, for where its title alone would not tell it from others."""
    start, end, context_start, context_end = extent
    opening = " ".join(document.text[start : min(start + 3 * MAX_HEADING_LENGTH, end)].split())
    headings = headings_over(document, start)[-_HEADINGS_IN_A_LABEL:]
    names = [place, title_of(document), *headings]
    lines = [name for name in dict.fromkeys(names) if not opening.lstrip("# ").startswith(name)]
    if context := document.text[context_start:context_end]:
        lines.append(context[:_MAX_CONTEXT_LENGTH])
    return Chunk(document, start, end, "\n".join(lines))


def headings_over(document: Document, offset: int) -> list[str]:
    before = bisect.bisect_right(document.sections, offset, key=lambda section: section.start)
    return list(
        map(document.heading_text, document.sections[before - 1].headings if before else ())
    )


def title_of(document: Document) -> str:
    opening = headings_over(document, 0)
    return document.title[:MAX_HEADING_LENGTH] or "".join(opening[:1]) or stem_of(document.name)


def stem_of(name: str) -> str:
    return re.sub("[-_]+", " ", PurePath(name.removesuffix(".gz")).stem)[:MAX_HEADING_LENGTH]


def _entry_edges(document: Document) -> set[int]:
    """Where each entry of an option list or a glossary begins or ends. It is about one thing."""
    return {
        after.start
        for before, after in itertools.pairwise(document.sections)
        if any(heading.level == TERM_LEVEL for heading in (*before.headings, *after.headings))
    }


def _units(document: Document) -> Iterator[tuple[Extent, bool]]:
    """The spans that are not to be cut, in order, each with whether it is a heading."""
    blocks, done = document.blocks, 0
    lead_ins = {block.lead_in: block for block in blocks if block.lead_in}
    tables = [block for block in blocks if block.kind == "table"]
    for block in blocks:
        if block.start < done:  # It is inside a list, or is a list that went with its lead-in.
            continue
        start, led = block.start, lead_ins.get(Span(block.start, block.end))
        if led and led.end - start <= MAX_LIST_CHUNK_LENGTH:
            block = led
        done = block.end
        if block.end - start <= (
            MAX_LIST_CHUNK_LENGTH if block.kind == "list" else MAX_CHUNK_LENGTH
        ):
            yield Extent(start, block.end), block.kind == "heading"
            continue
        for span, context in _rows_or_items(block, tables):
            for first, last in _cut(document.text, *span):
                yield Extent(first, last, *(context if context.end <= first else ())), False


def _rows_or_items(block: Block, tables: list[Block]) -> Iterator[tuple[Span, Span]]:
    """A table's rows or a list's items, each with what it has to be read under."""
    if block.rows:
        rows = [Span(row[0].start, row[-1].end) for row in block.rows]
        header = Span(block.start, rows[block.header_rows - 1].end)
        yield from ((row, header if block.header_rows else _NO_CONTEXT) for row in rows)
    elif block.items:
        lead_in = block.lead_in or _NO_CONTEXT
        lead_in = lead_in._replace(start=max(lead_in.start, lead_in.end - _MAX_CONTEXT_LENGTH))
        for start, end, _ in block.items:
            first, last = (
                bisect.bisect_left(tables, at, key=lambda t: t.start) for at in (start, end)
            )
            for table in tables[first:last]:
                yield Span(start, table.start), lead_in
                yield from _rows_or_items(table, [])
                start = table.end
            yield Span(start, end), lead_in
    else:
        yield Span(block.start, block.end), _NO_CONTEXT


def _cut(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        stop = end
        if end - start > MAX_CHUNK_LENGTH:
            # It leaves enough for the next chunk to stand alone.
            low, high = (
                start + MAX_CHUNK_LENGTH // 4,
                min(start + MAX_CHUNK_LENGTH, end - _MIN_CHUNK_LENGTH),
            )
            stop = best_cut(text, low, high)
        if text[start:stop].strip():
            yield start, stop
        start = stop
