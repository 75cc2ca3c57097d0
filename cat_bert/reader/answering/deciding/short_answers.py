"""What a short answer must keep to stay true: its brackets, its negation, its cell's column."""

import re

from cat_bert.core.dialogue import Span
from cat_bert.core.text.sentences import sentences_around
from cat_bert.reader.answering.deciding.tables import cell_for
from cat_bert.reader.documents.document import Document
from cat_bert.reader.documents.positions import blocks_in

_BRACKETS = {"(": ")", "[": "]", "{": "}", "“": "”"}
# A straight mark that opens stands before a word, unlike the one in 27" screen.
_STRAIGHT_QUOTATION = re.compile(r'(?<![^\s(\[])"\S[^"]*"')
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
    r"[;|—]|\b(?:but|although|though|because|whereas|while|until|so|after|before|when)\b"
    r"|, (?:and |then )?(?:it|he|she|they|we|you|the|this|there|which|who|where|\w+(?:ed|ing))\b"
    r"|\band (?:then |the |it |he |she |they |was |were |\w+ed )",
    re.IGNORECASE,
)
_END_OF_PHRASE = re.compile(r"[,;:|—(]|\b(?:and|but|if|when|which|who|that|because)\b")


def is_negative(text: str) -> bool:
    return bool(_NEGATION.search(text))


def short_answer(document: Document, span: Span, question: str) -> Span:
    """The span, widened as far as it has to be. It is empty for a table's empty cell."""
    for block in blocks_in(document, span):
        if block.rows:
            cell = cell_for(document, block, span, question)
            if cell != span:
                return cell
    span = _with_brackets(document.text, span)
    return _with_negation(document, span, question)


def _with_brackets(text: str, span: Span) -> Span:
    start, end = span
    for first, last in _pairs_of_brackets(text, sentences_around(text, span)):
        if (start <= first < end) != (start <= last < end):
            start, end = min(start, first), max(end, last + 1)
    return Span(start, end)


def _pairs_of_brackets(text: str, sentence: Span) -> list[tuple[int, int]]:
    """Where each opens and closes, inner pairs first. Quotation marks count as brackets."""
    pairs = [(q.start(), q.end() - 1) for q in _STRAIGHT_QUOTATION.finditer(text, *sentence)]
    opened = []
    for at in range(*sentence):
        if text[at] in _BRACKETS:
            opened.append(at)
        elif opened and text[at] == _BRACKETS[text[opened[-1]]]:
            pairs.append((opened.pop(), at))
    return sorted(pairs, key=lambda pair: pair[1])


def _with_negation(document: Document, span: Span, question: str) -> Span:
    """From "In no event are the regents liable", "the regents" would say the opposite."""
    text = document.text
    sentence = sentences_around(text, span)
    before = _NEW_CLAUSE.split(text[sentence.start : span.start])[-1]
    after = text[span.end : sentence.end]
    asks_for_it = bool(_NEGATION.search(question) or _EXCEPTION.search(question))
    governing = f"{before} {_END_OF_PHRASE.split(after)[0]}"
    is_negated = _NEGATION.search(governing) or _EXCEPTION.search(before)
    if not asks_for_it and (is_negated or _EXCEPTION.search(re.split("[;|]", after)[0])):
        return sentence
    for block in blocks_in(document, span):
        if block.lead_in and not asks_for_it:  # As in "We do not cover:".
            lead_in = sentences_around(text, Span(block.lead_in.end - 1, block.lead_in.end))
            clause = _NEW_CLAUSE.split(text[slice(*lead_in)])[-1]
            if clause.endswith(":") and (_NEGATION.search(clause) or _EXCEPTION.search(clause)):
                return Span(lead_in.start, sentence.end)
    return span
