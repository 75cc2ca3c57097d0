"""Shows a passage's text in a terminal as text, whatever it holds."""

import re

from cat_bert.dialogue import Answer

# Escape sequences in a passage would otherwise drive the terminal.
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*\s+|[。！？]|\n\s*\n")
_CONTEXT_CHARACTERS = 200


def plain(text: str) -> str:
    """On one line, with no control characters."""
    return _CONTROLS.sub("\ufffd", re.sub(r"\s+", " ", text))


def answer_line(answer: Answer) -> str:
    return plain(answer.text) or "(no answer)"


def in_sentence(passage: str, start: int, end: int, colour: bool) -> str:
    """The sentence around a span, with the span marked."""
    first, last = max(start - _CONTEXT_CHARACTERS, 0), end + _CONTEXT_CHARACTERS
    if earlier := list(_SENTENCE_END.finditer(passage, first, start)):
        before = passage[earlier[-1].end() : start]
    else:
        before = "…" * (first > 0) + passage[first:start]
    if later := _SENTENCE_END.search(passage, end - 1, last):
        after = passage[end : later.end()]
    else:
        after = passage[end:last] + "…" * (last < len(passage))
    opening, closing = ("\x1b[1;4m", "\x1b[0m") if colour else ("[", "]")
    return f"{plain(before)}{opening}{plain(passage[start:end])}{closing}{plain(after)}".strip()
