"""Shows a passage's text in a terminal as text, whatever it holds."""

import os
import re
from typing import TextIO

from cat_bert.dialogue import Answer

# Escape sequences in a passage would otherwise drive the terminal.
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def plain(text: str) -> str:
    """On one line, with no control characters."""
    return _CONTROLS.sub("\ufffd", re.sub(r"\s+", " ", text))


def answer_line(answer: Answer) -> str:
    return plain(answer.text) or "(no answer)"


def support_line(answer: Answer, stream: TextIO) -> str:
    """An answer's sentence and where it stands, or in words that there is none."""
    if answer.kind == "none":
        return "Nothing was found in the text that answers this."
    line = evidence_line(answer, stream.isatty() and not os.environ.get("NO_COLOR"))
    if not (source := answer.source):
        return line
    place = f", page {source.page}" if source.page else f", line {source.line}" * bool(source.line)
    section, ocr = f", {source.section}" * bool(source.section), " (read by OCR)" * source.ocr
    return f'"{line}"   {plain(source.document + place + section)}{ocr}'


def evidence_line(answer: Answer, colour: bool) -> str:
    """The sentence that supports an answer, with a span marked in it. Empty if there is none."""
    if not (evidence := answer.evidence):
        return ""
    if answer.start is None or answer.end is None:
        return plain(evidence.text)
    before, after = (
        evidence.text[: answer.start - evidence.start],
        evidence.text[answer.end - evidence.start :],
    )
    opening, closing = ("\x1b[1;4m", "\x1b[0m") if colour else ("[", "]")
    return f"{plain(before)}{opening}{plain(answer.text)}{closing}{plain(after)}"
