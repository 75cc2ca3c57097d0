"""Whether words that do stand in a text still mean what they meant there."""

import re

from cat_bert.core.dialogue import Span
from cat_bert.core.text.matching import is_whole_words
from cat_bert.core.text.sentences import sentences_around
from cat_bert.reader.documents.document import Document
from cat_bert.reader.documents.positions import blocks_in

_CONTEXT = 40  # Characters that are looked at on each side of a cut.
_HYPHEN, _MINUS, _CURRENCY = "[-‐‑]", "[-‐‑‒–−]", "[$€£¥₹]"
_NUMBER = rf"{_CURRENCY}?[.,]?\d"
_SCALE = "(?:hundred|thousand|(?:m|b|tr)illion|bn|per ?cent)"
_TENS = "(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
_ONES = "(?:one|two|three|four|five|six|seven|eight|nine)"
# What ends the text before a cut and what begins the text after it, if the cut changes a meaning.
_BAD_CUTS = [
    (re.compile(f"(?:{before})\\Z"), re.compile(after))
    for before, after in (
        (r"(?<![^\W\d]|\.)[.,]", r"\d"),  # .5 mg
        (rf"(?:(?<![^\s(\[|:=]){_MINUS}|[±<>≤≥] ?){_CURRENCY}?", _NUMBER),  # -$500, <5 mg
        (_CURRENCY + _MINUS, r"\d"),  # $-500
        (rf"\d ?[/⁄^×]|\d{_MINUS}|\d [–−] ", _NUMBER),  # The end of 1/2, of 10^3 and of 3-4.
        (r"\d", rf" ?[/⁄^×] ?\d|{_MINUS}{_NUMBER}|[%‰]| ?[¼-¾⅐-⅞]| \d+/\d"),  # Their beginnings.
        (r"\d ", r"\d+[/⁄]\d|[¼-¾⅐-⅞]"),  # 1 1/2
        (r"(?<![\d.,])\d{1,3}[ \xa0\u2009\u202f'’]", r"\d{3}\b"),  # 1 500
        (r"(?<![\d.,])\d{1,3}", r"[\xa0\u2009\u202f'’]\d{3}\b| 000\b"),
        (rf"\w{_HYPHEN}(?:[ \t]*\n\s*)?|(?i:\bnon )", r"\w"),  # non-refundable
        (r"\w", rf"{_HYPHEN}(?:[ \t]*\n\s*)?\w"),  # sugar-free
        (r"\d ?[^\W\d]{1,4}", r"/[^\W\d]"),  # 5 mg/kg
        (rf"\d|\b(?i:{_ONES}|ten|{_TENS}|{_SCALE})", rf"\s{_SCALE}\b"),  # $5 million
        (rf"\b(?i:{_TENS})", rf"\s{_ONES}\b"),  # twenty five
        (rf"\b(?i:minus|{_TENS}|hundred(?: and)?)\s", rf"\d|(?:{_ONES}|{_TENS})\b"),
    )
]
# Symbols whose case is their meaning, such as mW and MW, or Mb and MB.
_UNIT = re.compile(
    r"(?<=\d)\s?([^\W\d_]{1,2}|[Mm][a-z]?bps)\b|\b(?=\w{2,4}\b)([A-Z]*[a-z][A-Z]\w*|[A-Z]{2}[a-z]+)"
)
_SHORT_WORDS = {"an", "as", "at", "by", "if", "in", "is", "of", "on", "or", "to"}
_NOT_UNITS = _SHORT_WORDS | {"am", "pm", "st", "nd", "rd", "th"}
# Words that turn or limit their sentence, or that begin a clause with a subject of its own.
_NEEDED = re.compile(
    r"\b(?:not?|non|never|neither|nor|cannot|none|nobody|nothing|without|hardly|rarely|seldom"
    r"|un(?:able|likely)|fail(?:s|ed)? to|refus\w+|den(?:y|ies|ied)|forbid\w*|prohibit\w*"
    r"|except\w*|unless|excluding|other than|instead of|rather than|only|if|until"
    r"|allegedly|reportedly|supposedly|possibly|perhaps|probably|may|might|almost|nearly|per"
    r"|up to|at (?:least|most)|(?:less|more|fewer) than|but|whereas|while|(?:al)?though)\b"
    r"|n['’]t\b|;|, (?:and|so)\b|\band(?: \w+){1,3}\W*$",
    re.IGNORECASE,
)


def is_cut_cleanly(text: str, span: Span) -> bool:
    """Whether it leaves no part of a word, a compound or a quantity behind."""
    for cut in span:
        before = text[max(cut - _CONTEXT, 0) : cut]
        if any(right.match(text, cut) and left.search(before) for left, right in _BAD_CUTS):
            return False
    return is_whole_words(text, span)


def has_same_units(quoted: str, real: str) -> bool:
    """For two texts that are the same but for case."""
    units = {
        (found[1] or found[2]).casefold() for t in (quoted, real) for found in _UNIT.finditer(t)
    } - _NOT_UNITS

    def spellings(text: str) -> list[str]:
        return [w for w in re.findall(r"[^\W\d_]+", text) if w.casefold() in units]

    return spellings(quoted) == spellings(real)


def may_be_omitted(document: Document, text: str, gap: Span) -> bool:
    """An ellipsis may stand for whole sentences or rows, or for words that a sentence can spare.

    `text` is the document's, without its footnote marks and bullets.
    """
    before = _sentence_or_row(document, text, gap.start - 1)
    after = _sentence_or_row(document, text, gap.end)
    if after.start < before.end:
        return not _NEEDED.search(text[slice(*gap)])
    headings = [block for block in blocks_in(document, Span(before.start, gap.end)) if block.level]
    if len(headings) > 1 and headings[0].start <= before.start:
        return False  # It would put one section's heading over another's text.
    return not re.search(r"\w", text[gap.start : before.end] + text[after.start : gap.end])


def _sentence_or_row(document: Document, text: str, offset: int) -> Span:
    start, end = sentences_around(text, Span(offset, offset + 1))
    for block in blocks_in(document, Span(offset, offset + 1)):
        rows = [Span(row[0].start, row[-1].end) for row in block.rows]
        for row in rows:
            if row.start <= offset < row.end:
                return row
        for first, last, *_ in (*block.items, (block.start, block.end)):
            if first <= offset < last:
                start, end = max(start, first), min(end, last)
    return Span(start, end)
