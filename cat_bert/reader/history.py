"""Checks a conversation's earlier turns against the documents that their offsets index."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from cat_bert.core.dialogue import Exchange
from cat_bert.core.validation import check_exchange
from cat_bert.errors import InputError
from cat_bert.reader.documents.names import unknown_document
from cat_bert.reader.index.entries import Entry

Entries = Mapping[str, Entry]  # By name. A plain passage has the name "".


def checked_turn(turn: Exchange, entries: Entries) -> Exchange:
    """Refuses offsets that are no span of the turn's document."""
    if not isinstance(turn, Exchange) or turn.start is None:
        check_exchange(turn, "")
        return turn
    if "" in entries:
        turn = replace(turn, document=None)
    elif turn.document is None:
        raise InputError("an earlier turn with offsets must name its document")
    if not (entry := entries.get(turn.document or "")):
        raise unknown_document(turn.document)
    check_exchange(turn, entry.document.text)
    return turn


def restricted_to(history: Iterable[Exchange], entries: Entries) -> list[Exchange]:
    """A turn that was answered in any other document keeps only its question."""
    return [
        turn if turn.document is None or turn.document in entries else _without_offsets(turn)
        for turn in history
    ]


def relocated(turn: Exchange, now: Entries, before: Entries | None = None) -> Exchange:
    """A turn whose file has changed is found again by its words, or keeps only its question."""
    name, start, end = turn.document, turn.start, turn.end
    if name is None or start is None or end is None or not 0 <= start < end:
        return turn
    if name not in now:
        return _without_offsets(turn)
    if not before:  # The service keeps no earlier text, and can only check that they are in range.
        return turn if end <= now[name].summary.characters else _without_offsets(turn)
    if before[name] is now[name]:
        return turn
    words, text = before[name].document.text[start:end], now[name].document.text
    places = [at for at in (text.rfind(words, 0, end), text.find(words, start)) if at >= 0]
    if not places:
        return _without_offsets(turn)
    nearest = min(places, key=lambda at: abs(at - start))
    return replace(turn, start=nearest, end=nearest + len(words))


def _without_offsets(turn: Exchange) -> Exchange:
    return Exchange(turn.question, yes_no=turn.yes_no)
