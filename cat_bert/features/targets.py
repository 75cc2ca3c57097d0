"""What a labelled turn teaches, and how later turns see it."""

import re
from typing import NamedTuple

from cat_bert.dialogue import CLASSES, Label, NoSpan, Span, Turn
from cat_bert.scoring import overlap

# From a word's first letter or digit to its last, so that a span sheds the punctuation around it.
_WORD = re.compile(r"\w(?:\S*\w)?")
_EXTRA_WORDS = 10


class Target(NamedTuple):
    span: Label
    as_history: Label
    classes: tuple[int, ...]  # An index into each of `CLASSES`, or -1 where there is no label.


def target_of(passage: str, turn: Turn, free_form: bool) -> Target:
    """With `free_form`, the turn's label is a rationale and its first reference the answer."""
    span, as_history, kind = turn.label, turn.label, None
    if turn.evidence:  # A user's yes or no, whose evidence plays the part of CoQA's rationale.
        span, as_history, kind = turn.evidence, NoSpan.UNANSWERABLE, turn.references[0]
    elif free_form and turn.references:
        said = " ".join(overlap.words(turn.references[0]))
        if said in ("yes", "no"):
            # It learns to find the rationale, but in a conversation a yes marks no span.
            kind, as_history = said, NoSpan.UNANSWERABLE
        elif isinstance(span, Span):
            kind = "span"
            span = as_history = best_match(passage, span, turn.references[0])
        else:
            kind = "none"
    labels = zip((kind, turn.yesno, turn.followup), CLASSES, strict=True)
    return Target(span, as_history, tuple(c.index(x) if x in c else -1 for x, c in labels))


def best_match(passage: str, rationale: Span, answer: str) -> Span:
    """The shortest run of words with the best F1; the whole rationale if it shares no word."""
    wanted = overlap.words(answer)
    words = list(_WORD.finditer(passage, *rationale))
    hits = [i for i, word in enumerate(words) if set(overlap.words(word[0])) & set(wanted)]
    longest = len(wanted) + _EXTRA_WORDS
    spans = [
        Span(words[first].start(), words[last].end())
        for place, first in enumerate(hits)
        for last in hits[place : place + longest]
        if last - first < longest
    ]
    return max(
        spans,
        key=lambda span: (
            overlap.f1(passage[span.start : span.end], answer),
            span.start - span.end,
        ),
        default=rationale,
    )
