"""How much to quote around what the reader marked. A rule here only ever widens a quotation.

`benchmarks.quality.ablation` measures what each rule is worth.
"""

import bisect
import re
from collections.abc import Callable
from typing import NamedTuple

from cat_bert.core.dialogue import Span
from cat_bert.core.text.sentences import best_cut, sentences_around
from cat_bert.reader.documents.blocks import Block
from cat_bert.reader.documents.document import Document
from cat_bert.reader.documents.positions import blocks_in

MAX_EVIDENCE_LENGTH = 1_500  # Characters.
_MAX_HEADER_LENGTH = 300
_BRACKETED = re.compile(r"""\([^()]*\)|\[[^\[\]]*\]|“[^“”]*”|(?<![^\s(\[])"\S[^"]*\"""")
_NEGATION_OR_EXCEPTION = re.compile(
    r"\b(?:not(?! only\b| just\b)|no(?! (?:more|less|fewer|later|earlier|longer) than|\.)"
    r"|never|neither|nor|cannot|none|nobody|nothing|prohibited|forbidden"
    r"|except(?:ing)?|unless|excluding|other than|apart from|with the exception)\b|n['’]t\b",
    re.IGNORECASE,
)

Rule = Callable[[Document, Span], Span]


class Quotation(NamedTuple):
    mark: Span  # The answer's own words.
    evidence: Span  # What a person must read around them.
    continues: bool = False  # Whether the evidence was cut to fit.


def quotation(document: Document, mark: Span, likely: Span) -> Quotation:
    """`likely` is all the text that may be part of the answer."""
    for rule in MARK_RULES:
        mark = rule(document, mark)
    evidence = covering(mark, sentences(document, within_sections(document, likely, mark)))
    for rule in EVIDENCE_RULES:
        evidence = rule(document, evidence)
    shown = _within_the_limit(document, evidence, mark)
    return Quotation(Span(mark.start, min(mark.end, shown.end)), shown, shown.end < evidence.end)


def covering(*spans: Span | Block) -> Span:
    return Span(min(span.start for span in spans), max(span.end for span in spans))


def overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end


def sentences(document: Document, span: Span) -> Span:
    """Widened to whole sentences, and in a table or code to whole rows or lines."""
    text = document.text
    start, end = sentences_around(text, span)
    for block in blocks_in(document, span):
        if block.kind in ("table", "code"):
            touched = [line for line in _rows(block) or _lines(text, block) if overlap(line, span)]
            if touched and block.start <= span.start:
                start = min(touched[0].start, span.start)
            if touched and block.end >= span.end:
                end = max(touched[-1].end, span.end)
    return Span(start, end)


def within_sections(document: Document, span: Span, core: Span) -> Span:
    """`span`, without the sections that `core` does not reach, and without its own heading."""
    headings = [b for b in blocks_in(document, span) if b.kind == "heading" and b.level]
    start = max([span.start, *(h.end for h in headings if h.end <= core.start)])
    end = min([span.end, *(h.start for h in headings if h.start >= core.end)])
    return covering(trimmed(document, Span(start, end)), core)


def trimmed(document: Document, span: Span) -> Span:
    text = document.text[slice(*span)]
    if not text.strip():
        return span
    return Span(span.end - len(text.lstrip()), span.start + len(text.rstrip()))


def announces(document: Document, span: Span) -> bool:
    """Whether it ends in a colon or a heading, and so says nothing without what follows."""
    last = blocks_in(document, Span(span.end - 1, span.end))
    return document.text[span.end - 1] == ":" or any(block.kind == "heading" for block in last)


def header_over(document: Document, span: Span) -> str | None:
    """Of the table that `span` begins in, if it does not hold that itself."""
    for table in blocks_in(document, Span(span.start, span.start + 1)):
        if table.header_rows and span.start >= (end := _rows(table)[table.header_rows - 1].end):
            return document.text[table.start : end][:_MAX_HEADER_LENGTH]
    return None


def closed_brackets(document: Document, mark: Span) -> Span:
    """The reader often stops before the bracket of `dupload(1)`."""
    for pair in _BRACKETED.finditer(document.text, *sentences_around(document.text, mark)):
        if (mark.start <= pair.start() < mark.end) != (mark.start < pair.end() <= mark.end):
            mark = covering(mark, Span(*pair.span()))
    return mark


def negated_sentence(document: Document, mark: Span) -> Span:
    """From "Staff may not park before 9 am", "9 am" would say the opposite."""
    text, sentence = document.text, sentences(document, mark)
    for block in blocks_in(document, mark):
        if block.rows:  # A row is no sentence: another cell's "No" says nothing of this one.
            cells = [cell for row in block.rows for cell in row if overlap(cell, mark)]
            sentence = covering(mark, *cells)
        elif block.lead_in and text[block.lead_in.end - 1] == ":":  # As in "We do not cover:".
            lead_in = sentences_around(text, Span(block.lead_in.end - 1, block.lead_in.end))
            is_near = sentence.end - lead_in.start <= MAX_EVIDENCE_LENGTH
            if is_near and _NEGATION_OR_EXCEPTION.search(text, *lead_in):
                return covering(lead_in, sentence)
    return sentence if _NEGATION_OR_EXCEPTION.search(text, *sentence) else mark


def whole_paragraphs(document: Document, span: Span) -> Span:
    """Or whole items, or a whole listing. Of a table, the rows are enough."""
    blocks = blocks_in(document, span)
    items = [Span(*item[:2]) for block in blocks for item in block.items]
    touched = [trimmed(document, item) for item in items if overlap(item, span)]
    return covering(span, *touched, *(b for b in blocks if b.kind not in ("list", "table")))


def whole_list(document: Document, span: Span) -> Span:
    """With its lead-in."""
    lists = [block for block in blocks_in(document, span) if block.items]
    return covering(span, *lists, *(block.lead_in for block in lists if block.lead_in))


def what_it_introduces(document: Document, span: Span) -> Span:
    """The list, table or command that follows, or whatever follows a colon or a heading."""
    at = bisect.bisect_left(document.blocks, span.end, key=lambda block: block.start)
    for after in document.blocks[at : at + 2]:
        if after.start < span.end:  # It is inside the list that was just added.
            break
        is_introduced = after.kind in ("list", "table", "code") or announces(document, span)
        if document.text[span.end : after.start].strip() or not is_introduced:
            break
        span = covering(span, after)
    return span


def what_introduces_it(document: Document, span: Span) -> Span:
    """The paragraph before a command."""
    at = bisect.bisect_left(document.blocks, span.start, key=lambda block: block.start)
    pair = document.blocks[max(at - 1, 0) : at + 1]
    is_introduced = [b.kind for b in pair] == ["paragraph", "code"] and pair[1].start == span.start
    return covering(pair[0], span) if is_introduced else span


MARK_RULES: list[Rule] = [closed_brackets, negated_sentence]
EVIDENCE_RULES: list[Rule] = [whole_paragraphs, whole_list, what_it_introduces, what_introduces_it]


def _within_the_limit(document: Document, span: Span, mark: Span) -> Span:
    """Cut at its end, and at its start too if the mark would otherwise be lost."""
    text, (start, end) = document.text, span
    core = sentences(document, mark)
    if core.end > start + MAX_EVIDENCE_LENGTH:
        fitting = (whole_paragraphs(document, core), core)
        starts = (s.start for s in fitting if core.end - s.start <= MAX_EVIDENCE_LENGTH)
        start = max(start, next(starts, mark.start))
    if end - start <= MAX_EVIDENCE_LENGTH:
        return Span(start, end)
    high = start + MAX_EVIDENCE_LENGTH
    low = max(start + MAX_EVIDENCE_LENGTH // 2, core.end if core.end < high else 0)
    end = min(best_cut(text, low, high + 2, keep_lines=True), high)
    return Span(start, trimmed(document, Span(start, end)).end)


def _rows(block: Block) -> list[Span]:
    return [Span(row[0].start, row[-1].end) for row in block.rows]


def _lines(text: str, block: Block) -> list[Span]:
    lines = re.compile(r"\S(?:.*\S)?").finditer(text, block.start, block.end)
    return [Span(*line.span()) for line in lines]
