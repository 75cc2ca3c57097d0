"""What a short answer must keep to stay true: its brackets, its negation, its cell's column."""

import re

from cat_bert.deciding.quoting import blocks_in
from cat_bert.deciding.subjects import content_terms
from cat_bert.dialogue import Span
from cat_bert.documents.blocks import Block
from cat_bert.documents.document import Document
from cat_bert.sentences import sentences_around

_BRACKETS = {"(": ")", "[": "]", "{": "}", "“": "”"}
_NEGATION = re.compile(
    r"\b(?:not(?! only\b| just\b)|no(?! (?:more|less|fewer|later|earlier|longer) than|\.)"
    r"|never|neither|nor|cannot|none|nobody|nothing)\b|n['’]t\b",
    re.IGNORECASE,
)
_EXCEPTION = re.compile(
    r"\b(?:except(?:ing)?|unless|excluding|other than|apart from|but not|with the exception)\b",
    re.IGNORECASE,
)
# A negation reaches on to the end of its clause, through the commas of a list.
_NEW_CLAUSE = re.compile(
    r"[;|—]|\b(?:but|although|though|because|whereas|while|until|so)\b"
    r"|, (?:and |then )?(?:it|he|she|they|we|you|the|this|there|which|who)\b",
    re.IGNORECASE,
)
_END_OF_PHRASE = re.compile(r"[,;:|—(]|\b(?:and|but|if|when|which|who|that|because)\b")
_LONGEST_CELL = 60  # In a longer one, the reader's own span stands.


def short_answer(document: Document, span: Span, question: str) -> Span:
    """The span, widened as far as it has to be. It is empty for a table's empty cell."""
    for block in blocks_in(document, span):
        if block.rows:
            cell = _cell(document, block, span, question)
            if cell != span:
                return cell
    span = _with_brackets(document.text, span)
    return _with_negation(document, span, question)


def _with_brackets(text: str, span: Span) -> Span:
    sentence, (start, end), opened = sentences_around(text, span), span, list[int]()
    for at in range(*sentence):
        if text[at] in _BRACKETS:
            opened.append(at)
        elif opened and text[at] == _BRACKETS[text[opened[-1]]]:
            first = opened.pop()
            if (start <= first < end) != (start <= at < end):
                start, end = min(start, first), max(end, at + 1)
    return Span(start, end)


def _with_negation(document: Document, span: Span, question: str) -> Span:
    """From "In no event are the regents liable", "the regents" would say the opposite."""
    text = document.text
    sentence = sentences_around(text, span)
    before = _NEW_CLAUSE.split(text[sentence.start : span.start])[-1]
    after = text[span.end : sentence.end]
    asks_for_it = bool(_NEGATION.search(question) or _EXCEPTION.search(question))
    governing = f"{before} {_END_OF_PHRASE.split(after)[0]}"
    is_turned = _NEGATION.search(governing) or _EXCEPTION.search(before)
    if not asks_for_it and (is_turned or _EXCEPTION.search(re.split("[;|]", after)[0])):
        return sentence
    for block in blocks_in(document, span):
        if block.lead_in and not asks_for_it:  # As in "We do not cover:".
            lead_in = sentences_around(text, Span(block.lead_in.end - 1, block.lead_in.end))
            clause = _NEW_CLAUSE.split(text[slice(*lead_in)])[-1]
            if clause.endswith(":") and (_NEGATION.search(clause) or _EXCEPTION.search(clause)):
                return Span(lead_in.start, sentence.end)
    return span


def _cell(document: Document, table: Block, span: Span, question: str) -> Span:
    """In the reader's row: under the header that the question names, or else the reader's cell."""
    row = next((row for row in table.rows if span.start < row[-1].end), table.rows[-1])
    shared = [min(cell.end, span.end) - max(cell.start, span.start) for cell in row]
    column = read = shared.index(max(shared))
    if table.header_rows and row not in table.rows[: table.header_rows]:
        asked = content_terms(question)
        headers = zip(*table.rows[: table.header_rows], strict=True)
        named = [
            content_terms(" ".join(document.text[a:b] for a, b in cells)) & asked
            for cells in headers
        ]
        # A cell that the question quotes is how it picks the row, and not what it asks for.
        given = [bool(content_terms(document.text[a:b]) & asked) for a, b in row]
        counts = [
            0 if is_given else len(terms) for terms, is_given in zip(named, given, strict=True)
        ]
        counts[0] = 0 if read else counts[0]  # "Plan" in "What does the plan cost?" names the row.
        if counts.count(max(counts)) == 1 and max(counts) > len(named[read]) and any(given):
            column = counts.index(max(counts))
    cell = row[column]
    if column == read and cell.end - cell.start > _LONGEST_CELL:
        return Span(max(cell.start, span.start), min(cell.end, span.end))
    return cell
