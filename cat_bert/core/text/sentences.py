"""Sentence boundaries near an offset, and split points for long text. Scans only nearby text."""

import re

from cat_bert.core.dialogue import Span

# A sentence that reaches further than this from the span is cut at a word.
_MAX_CONTEXT = 400
# Prose is wrapped at 60 characters or more, so a shorter line was ended on purpose.
_MIN_WRAPPED_LINE = 45
_BREAK = re.compile(r"""[.!?]+["'”’)\]*_]*\s+|[。！？]+[”’」』）]*\s*|\n\s*""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mrs?|Ms|Dr|Prof|St|Mt|Gen|Gov|Sen|Rep|Rev|Lt|Col|Sgt|Capt|vs|cf|Fig|e\.?g|i\.?e|[A-Z])"
    r"|\b(?:No|Art|Sec|pp?|approx|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)(?=\.\s+\d))\.\s"
)
_LIST_ITEM = re.compile(r"(?:[-*•#|>]+|\(?(?:\d{1,3}(?:\.\d+)*|[a-z])[.)])\s")
_PARAGRAPH_END, _SENTENCE_END, _LINE_END, _WORD_END = map(
    re.compile, (r"\n[ \t]*\n", r"""[.!?]["'”’)]?\s|[。！？]""", r"\n", r"\s")
)


def best_cut(text: str, low: int, high: int, keep_lines: bool = False) -> int:
    """Where to cut a long text: after the last paragraph, sentence, line or word in the range.

    With `keep_lines`, a line's end is better than a sentence's, as it is in a list or a table.
    """
    middle = (_LINE_END, _SENTENCE_END) if keep_lines else (_SENTENCE_END, _LINE_END)
    for boundary in (_PARAGRAPH_END, *middle, _WORD_END):
        if ends := [found.end() for found in boundary.finditer(text, low, high)]:
            return ends[-1]
    return high


def sentences_around(text: str, span: Span) -> Span:
    """The whole sentences that `span` touches. A heading or an item of a list counts as one."""
    start, end = max(span.start - _MAX_CONTEXT, 0), min(span.end + _MAX_CONTEXT, len(text))
    if start > 0:
        start = text.find(" ", start, span.start) + 1 or start
    if end < len(text):
        end = max(text.rfind(" ", span.end, end), 0) or end
    for found in _BREAK.finditer(text, start, end):
        if _ends_a_sentence(text, found):
            if found.end() <= span.start:
                start = found.end()
            elif found.end() >= span.end:
                end = found.end()
                break
    sentence = text[start:end]
    return Span(
        min(end - len(sentence.lstrip()), span.start), max(start + len(sentence.rstrip()), span.end)
    )


def _ends_a_sentence(text: str, found: re.Match[str]) -> bool:
    first, after = found.span()
    if found[0].count("\n") > 1 or ("\n" in found[0] and _LIST_ITEM.match(text, after)):
        return True
    if text[after : after + 1].islower():
        return False
    line = text[max(first - _MAX_CONTEXT, 0) : first].rpartition("\n")[2].strip()
    if found[0].startswith("\n"):
        return len(line) < _MIN_WRAPPED_LINE
    abbreviations = _ABBREVIATION.finditer(text, max(first - 8, 0), after + 1)
    is_abbreviation = any(short.end() == first + 2 for short in abbreviations)
    return not (is_abbreviation or _LIST_ITEM.fullmatch(f"{line}. "))
