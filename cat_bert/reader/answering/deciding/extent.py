"""How much to quote: whole sentences, rows and code, and a list with all of its items."""

import bisect
import re
from collections.abc import Sequence
from typing import NamedTuple

from cat_bert.core.dialogue import Span
from cat_bert.core.text.sentences import best_cut, sentences_around
from cat_bert.reader.documents.blocks import Block
from cat_bert.reader.documents.document import Document
from cat_bert.reader.documents.positions import blocks_in

MAX_ANSWER_LENGTH = 1_500  # Characters.
_MAX_HEADER_LENGTH = 300
_STEP = re.compile(r"\s*(?:step )?\(?\d{1,2}[.):]", re.IGNORECASE)


class Quotation(NamedTuple):
    span: Span
    continues: bool = False


def sentences(document: Document, span: Span) -> Span:
    """Widened to whole sentences, and in a table or code to whole rows or lines."""
    text = document.text
    start, end = sentences_around(text, span)
    for block in blocks_in(document, span):
        if block.kind in ("table", "code"):
            lines = _rows(block) or _lines(text, block)
            touched = [line for line in lines if line.start < span.end and span.start < line.end]
            if touched and block.start <= span.start:
                start = min(touched[0].start, span.start)
            if touched and block.end >= span.end:
                end = max(touched[-1].end, span.end)
    return Span(start, end)


def within_sections(document: Document, span: Span, core: Span) -> Span:
    """`span`, without the sections that `core` does not reach."""
    edges = [b.start for b in blocks_in(document, span) if b.kind == "heading" and b.level]
    start = max([span.start, *(edge for edge in edges if edge <= core.start)])
    end = min([span.end, *(edge for edge in edges if edge >= core.end)])
    start, end = min(start, core.start), max(end, core.end)
    return Span(start, max(start + len(document.text[start:end].rstrip()), core.end))


def paragraphs(document: Document, span: Span) -> Span:
    """Widened to the whole of the blocks that it touches, but not to their list."""
    spans = [span, *((b.start, b.end) for b in blocks_in(document, span) if b.kind != "list")]
    return Span(min(start for start, _ in spans), max(end for _, end in spans))


def list_around(document: Document, span: Span) -> Span | None:
    """The list that `span` begins in or in the lead-in of, with that lead-in."""
    for block in blocks_in(document, Span(span.start, span.start + MAX_ANSWER_LENGTH)):
        if block.items and (start := (block.lead_in or block).start) <= span.start:
            return Span(start, block.end)
    return None


def in_full(document: Document, span: Span, core: Span) -> Quotation:
    """A long answer, widened to the rest of its steps, its list or its command."""
    span = start, end = _without_headings(document, sentences(document, span))
    touched = blocks_in(document, span)
    following = _block_after(document, end)
    if following and _introduces(document, span, following):
        end = following.end
        touched.append(following)
    for block in touched:
        if block.kind == "code":
            start, end = min(start, block.start), max(end, block.end)
            if start == block.start and (introduction := _introduction(document, block)):
                start = introduction.start
        elif block.items and _is_wanted_whole(document, block, Span(start, end)):
            start, end = min(start, (block.lead_in or block).start), max(end, block.end)
    return within_the_limit(document, Span(start, end), core)


def within_the_limit(document: Document, span: Span, core: Span) -> Quotation:
    """Cut at its end, and at its start too if `core` would otherwise be lost."""
    text, (start, end) = document.text, span
    if end - start <= MAX_ANSWER_LENGTH:
        return Quotation(span)
    core = sentences(document, core)
    if core.end > start + MAX_ANSWER_LENGTH:
        start = max(start, core.start)
    if end - start <= MAX_ANSWER_LENGTH:
        return Quotation(Span(start, end))
    high = start + MAX_ANSWER_LENGTH
    low = (
        core.end
        if start + MAX_ANSWER_LENGTH // 2 < core.end < high
        else start + MAX_ANSWER_LENGTH // 2
    )
    end = min(best_cut(text, low, high + 2, keep_lines=True), high)
    return Quotation(Span(start, start + len(text[start:end].rstrip())), continues=True)


def header_over(document: Document, span: Span) -> str | None:
    """Of the table that `span` begins in, if it does not hold that itself."""
    for table in blocks_in(document, Span(span.start, span.start + 1)):
        if table.header_rows and span.start >= (end := _rows(table)[table.header_rows - 1].end):
            return document.text[table.start : end][:_MAX_HEADER_LENGTH]
    return None


def _rows(block: Block) -> list[Span]:
    return [Span(row[0].start, row[-1].end) for row in block.rows]


def _lines(text: str, block: Block) -> list[Span]:
    lines = re.compile(r"\S(?:.*\S)?").finditer(text, block.start, block.end)
    return [Span(*line.span()) for line in lines]


def _without_headings(document: Document, span: Span) -> Span:
    """A heading at its end is the next section's. If it is all heading, what follows is added."""
    blocks: Sequence[Block] = blocks_in(document, span)
    body = [block for block in blocks if block.kind != "heading"]
    if not body:
        following = _block_after(document, span.end)
        return Span(span.start, following.end) if following else span
    return Span(span.start, min(span.end, max(block.end for block in body)))


def _block_after(document: Document, offset: int) -> Block | None:
    """The block that begins after nothing but white space."""
    at = bisect.bisect_left(document.blocks, offset, key=lambda block: block.start)
    block = document.blocks[at] if at < len(document.blocks) else None
    return block if block and not document.text[offset : block.start].strip() else None


def _introduces(document: Document, span: Span, following: Block) -> bool:
    is_announced = document.text[span.end - 1 : span.end] == ":"
    return following.kind != "heading" and (is_announced or following.kind == "code")


def _introduction(document: Document, code: Block) -> Span | None:
    """The last sentence of the paragraph before it."""
    at = bisect.bisect_left(document.blocks, code.start, key=lambda block: block.start)
    if at and (before := document.blocks[at - 1]).kind == "paragraph":
        return sentences_around(document.text, Span(before.end - 1, before.end))
    return None


def _is_wanted_whole(document: Document, block: Block, span: Span) -> bool:
    """Numbered steps are quoted together, as is a list that the span has several items of."""
    touched = [item for item in block.items if item.start < span.end and span.start < item.end]
    is_short = block.end - block.start <= MAX_ANSWER_LENGTH
    are_steps = bool(_STEP.match(document.text, block.start, block.start + 20))
    has_several = sum(item.depth == 1 for item in touched) > 1
    return span.start < block.start or (is_short and are_steps) or has_several
