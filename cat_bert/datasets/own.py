"""Users' own dialogues: a JSON object a line, in which an answer's text is enough."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from cat_bert.datasets.fields import identifier, optional, required, span_at
from cat_bert.dialogue import Dialogue, Label, NoSpan, Span, Turn
from cat_bert.errors import InputError, inside

FORMAT_VERSION = 1
_YES_OR_NO = re.compile(r"\s*(yes|no)\W*", re.IGNORECASE)
# Editors turn one into the other as people type.
_LOOKALIKES = {mark: f"[{marks}]" for marks in ("'‘’", '"“”') for mark in marks}


def parse(record: Any, number: int) -> Iterator[Dialogue]:
    version = optional(record, "format_version", int) or FORMAT_VERSION
    if version > FORMAT_VERSION:
        raise InputError(f"dialogue format version {version} is newer than this release reads")
    id = identifier(record, "id", default=str(number))
    passage = required(record, "passage", str)
    turns = []
    for index, turn in enumerate(required(record, "turns", list)):
        with inside(f"turn {index + 1}"):
            turns.append(_turn(turn, f"{id}_q#{index}", passage))
    yield Dialogue(id, passage, tuple(turns))


def _turn(record: Any, id: str, passage: str) -> Turn:
    question = required(record, "question", str).strip()
    if "answer" not in record:
        return Turn(id, question, NoSpan.UNLABELLED)
    answer = record["answer"]
    if type(answer) is bool:
        return _yes_or_no(id, question, "yes" if answer else "no")
    text = str(answer) if type(answer) is int else optional(record, "answer", str)
    if text is None or not text.strip():
        return Turn(id, question, NoSpan.UNANSWERABLE)
    start = optional(record, "answer_start", int)
    places = find_answer(passage, text)
    if (said := _YES_OR_NO.fullmatch(text)) and start not in (place.start for place in places):
        return _yes_or_no(id, question, said[1].lower())
    label: Label = places[0] if places else NoSpan.MISALIGNED
    if start is not None:
        label = span_at(passage, text, start)
        if not isinstance(label, Span):
            loose = _loose_pattern(text).match(passage, start) if start >= 0 else None
            label = Span(*loose.span()) if loose else NoSpan.MISALIGNED
    reference = passage[label.start : label.end] if isinstance(label, Span) else text
    return Turn(id, question, label, (reference,), ambiguous=start is None and len(places) > 1)


def _yes_or_no(id: str, question: str, word: str) -> Turn:
    return Turn(id, question, NoSpan(word), (word,))


def find_answer(passage: str, text: str) -> list[Span]:
    """Where `text` stands, ignoring spacing and case: the best place first.

    Whole words beat parts of words, then the same case beats another, then earlier beats later.
    """
    places = [Span(*found.span()) for found in _loose_pattern(text).finditer(passage)]
    whole = [span for span in places if not any(_inside_word(passage, at) for at in span)]
    return sorted(whole or places, key=lambda s: passage[s.start : s.end].split() != text.split())


def _loose_pattern(text: str) -> re.Pattern[str]:
    def spelt(form: str) -> str:
        words = ("".join(_LOOKALIKES.get(c) or re.escape(c) for c in w) for w in form.split())
        return r"\s+".join(words)

    # An accent may be one character in the answer and two in the passage, or the reverse.
    forms = [text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)]
    return re.compile("|".join(map(spelt, dict.fromkeys(forms))), re.IGNORECASE)


def _inside_word(passage: str, at: int) -> bool:
    return 0 < at < len(passage) and passage[at - 1 : at + 1].isalnum()
