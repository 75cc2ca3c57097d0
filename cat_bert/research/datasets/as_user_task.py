"""Turns a public dataset's dialogues into a user's own, whose answers are the passage's words."""

from dataclasses import replace

from cat_bert.core.dialogue import Dialogue, NoSpan, Span, Turn
from cat_bert.research.datasets.locating import YES_OR_NO, places
from cat_bert.research.datasets.quac import NO_ANSWER


def from_quac(dialogue: Dialogue) -> Dialogue:
    """A turn's own label says whether it has an answer, and its references are only spans."""
    turns = []
    for turn in dialogue.turns:
        spans = [text for text in turn.references if text != NO_ANSWER]
        if isinstance(turn.label, Span):
            spans.insert(0, dialogue.passage[slice(*turn.label)])
        references = () if turn.label is NoSpan.UNANSWERABLE else tuple(dict.fromkeys(spans))
        turns.append(replace(turn, references=references))
    return replace(dialogue, turns=tuple(turns))


def from_coqa(dialogue: Dialogue) -> Dialogue:
    """CoQA numbers its turns afresh in each story, and a user's task needs ids that differ."""
    turns = tuple(
        replace(_free_form(turn, dialogue.passage), id=f"{dialogue.id}_q#{index}")
        for index, turn in enumerate(dialogue.turns)
    )
    return replace(dialogue, turns=turns)


def _free_form(turn: Turn, passage: str) -> Turn:
    """The answer's words where its rationale has them, and otherwise the whole rationale."""
    rationale = turn.label
    if rationale is NoSpan.UNANSWERABLE:
        return replace(turn, references=())
    if not isinstance(rationale, Span):
        return turn
    if said := YES_OR_NO.fullmatch(turn.references[0]):
        word = said[1].lower()
        return replace(turn, label=NoSpan(word), references=(word,), evidence=rationale)
    found = places(passage, turn.references[0].strip(" ."))
    inside = (span for span in found if span.start < rationale.end and rationale.start < span.end)
    return replace(turn, label=next(inside, rationale))
