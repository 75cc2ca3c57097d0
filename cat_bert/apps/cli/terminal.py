"""Shows a passage's text in a terminal as text, whatever it holds."""

import os
import re
from collections.abc import Sequence
from typing import TextIO

from cat_bert.answers import Answer, Passage, Source
from cat_bert.reader.documents.names import place_in

# Escape sequences in a passage would otherwise drive the terminal.
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_LIKELY_NONE = 0.6
_OPENING = 100  # Characters.


def plain(text: str) -> str:
    """On one line, with no control characters."""
    return _CONTROLS.sub("\ufffd", re.sub(r"\s+", " ", text))


def answer_line(answer: Answer) -> str:
    return plain(answer.text) or "(no answer)"


def in_lines(text: str) -> str:
    """A list or a command keeps its lines and their indentation."""
    lines = (line.rstrip().expandtabs(4) for line in text.splitlines())
    return "\n".join(_CONTROLS.sub("\ufffd", line) for line in lines)


def support_line(answer: Answer, stream: TextIO) -> str:
    """An answer's sentence and where it stands, or in words that there is none."""
    if answer.kind == "none":
        if answer.score >= _LIKELY_NONE:
            return "Nothing was found in the text that answers this."
        return "No passage clearly answers this, though the text may."
    line = evidence_line(answer, stream.isatty() and not os.environ.get("NO_COLOR"))
    notes = [f'"{line}"' if answer.source and line else line]
    if answer.evidence and answer.evidence.header:
        notes.append(f"(under: {plain(answer.evidence.header)})")
    notes += ["(It goes on in the text.)" * answer.continues, place_of(answer.source)]
    return "   ".join(filter(None, notes)) or "(Quoted from the text.)"


def evidence_line(answer: Answer, colour: bool) -> str:
    """The sentence that supports an answer, with a span marked in it. Empty if it adds nothing."""
    if not (evidence := answer.evidence) or evidence.text == answer.text:
        return ""
    if answer.start is None or answer.end is None:
        return plain(evidence.text)
    before, after = (
        evidence.text[: answer.start - evidence.start],
        evidence.text[answer.end - evidence.start :],
    )
    opening, closing = ("\x1b[1;4m", "\x1b[0m") if colour else ("[", "]")
    return f"{plain(before)}{opening}{plain(answer.text)}{closing}{plain(after)}"


def place_of(source: Source | None) -> str:
    if not source:
        return ""
    return plain(", ".join(filter(None, [source.document, place_in(source)])))


def closest_lines(passages: Sequence[Passage]) -> list[str]:
    """How each begins, by the number that `/pick` takes."""
    lines = []
    for number, passage in enumerate(passages, 1):
        text = plain(passage.text).strip()
        opening = text if len(text) <= _OPENING else f"{text[:_OPENING]}…"
        lines.append(f"{number}. {opening}   {place_of(passage.source)}".rstrip())
    return lines
