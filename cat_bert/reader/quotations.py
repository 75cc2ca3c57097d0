"""Checks a quotation against the documents: where it stands, or the nearest real wording."""

import bisect
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from rapidfuzz import fuzz, utils

from cat_bert.core.dialogue import Span
from cat_bert.errors import InputError
from cat_bert.reader.collection import Documents
from cat_bert.reader.documents.document import Document

Verdict = Literal["exact", "same_words", "with_omissions", "not_found"]

MOST_PLACES = 5
_LONGEST_OMISSION = 1_000  # Characters that the ellipses may stand for, together.
_LEAST_SIMILARITY = 60  # Of 100. Unrelated English scores about 45.
_ELLIPSIS = re.compile(r"\[(?:\.\.\.|…)\]|\. ?\. ?\.|…")
_QUOTATION_MARKS = "\"'`´‘’‚“”„«»"
_DASHES = "-‐‑‒–—−"
_INVISIBLE = "\xad\u200b\u2060\ufeff"  # Soft hyphens and their like.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")  # Thai, Lao, Japanese and Chinese.
# "25 days" does not stand in "125 days", "1.25 days" or "-25 days", nor "can" in "can't".
_WORD = rf"(?!{_UNSPACED.pattern})[\w\u0300-\u036f]"
_MID_WORD = re.compile(
    rf"(?<={_WORD})(?={_WORD}|['’]t\b)|(?<=\d)(?=[.,:]\d)|(?<=\d[.,:])(?=\d)"
    r"|(?<=[^\w-][-−])(?=\d)"
)


class Place(NamedTuple):
    document: Document
    span: Span


class Finding(NamedTuple):
    """If it is `not_found`, `places` has the nearest wording, or is empty if nothing is near."""

    verdict: Verdict
    places: list[Place]


def check(documents: Documents, quotation: str) -> Finding:
    """`same_words` differ only in case, spacing, and the style of dashes and quotation marks."""
    quotation = quotation.strip()
    # A writer puts quotation marks around the words, and ends them with a stop of their own.
    bare = _folded(quotation).strip(_QUOTATION_MARKS).rstrip(".,;:" + _QUOTATION_MARKS)
    pieces = [piece.strip() for piece in _ELLIPSIS.split(bare) if re.search(r"\w", piece)]
    if not pieces:
        raise InputError("the quotation holds no words")
    every = [documents.document(name) for name in documents.names]
    exact = re.compile(re.escape(quotation))
    if places := _first(Place(d, span) for d in every for span in _spans(d.text, exact)):
        return Finding("exact", places)
    words = sorted(set(re.findall(f"(?:{_WORD})+", bare)), key=len, reverse=True)
    possible = [each for each in every if all(map(_folded(each.text).__contains__, words))]
    if places := _first(_loosely(possible, [bare.strip()])):
        return Finding("same_words", places)
    if pieces != [bare.strip()] and (places := _first(_loosely(possible, pieces))):
        return Finding("with_omissions", places)
    return Finding("not_found", _nearest(documents, quotation))


def _first(places: Iterator[Place]) -> list[Place]:
    return list(itertools.islice(places, MOST_PLACES))


def _folded(text: str) -> str:
    """Case folding also parts ligatures. NFKD would go too far, and make 10² into 102."""
    for character in _INVISIBLE:
        text = text.replace(character, "")
    return unicodedata.normalize("NFD", text.casefold())


def _pattern(piece: str) -> re.Pattern[str]:
    def loose(token: str) -> str:
        if token[0] in _DASHES:
            return f"[{_DASHES}]{{1,3}}"
        if token in _QUOTATION_MARKS:
            return f"[{_QUOTATION_MARKS}]"
        if token.isspace():
            return r"\s++"
        # Such a script's lines are wrapped anywhere.
        return re.escape(token) + r"\n?" * bool(_UNSPACED.match(token))

    return re.compile("".join(map(loose, re.findall(rf"[{_DASHES}]+|\s+|.", piece))))


def _spans(text: str, pattern: re.Pattern[str], start: int = 0, end: int = 2**62) -> Iterator[Span]:
    """Those that cut no word or number."""
    for found in pattern.finditer(text, start, end):
        if not any(_MID_WORD.match(text, edge) for edge in found.span()):
            yield Span(*found.span())


def _loosely(documents: Sequence[Document], pieces: Sequence[str]) -> Iterator[Place]:
    """Where the pieces follow each other closely."""
    first, *others = map(_pattern, pieces)
    reach = _LONGEST_OMISSION + sum(map(len, pieces))
    for document in documents:
        text = _folded(document.text)
        for start, end in _spans(text, first):
            for pattern in others:
                if not (following := next(_spans(text, pattern, end, start + reach), None)):
                    break
                end = following.end
            else:
                yield Place(document, _unfolded(document.text, Span(start, end)))


def _unfolded(text: str, span: Span) -> Span:
    """From offsets in the folded text to those in `text`."""

    def length_up_to(offset: int) -> int:
        return len(_folded(text[:offset]))

    offsets = range(len(text) + 1)
    start = bisect.bisect_right(offsets, span.start, key=length_up_to) - 1
    return Span(start, bisect.bisect_left(offsets, span.end, key=length_up_to))


def _nearest(documents: Documents, quotation: str) -> list[Place]:
    """The stretch that is fewest edits away, in or beside the parts that the search finds."""
    best, places = float(_LEAST_SIMILARITY), []
    for part in (hit.part for hit in documents.ranked(quotation)):
        start, text = max(part.start - len(quotation), 0), part.document.text
        # Character for character, so that its offsets hold.
        nearby = "".join(
            c.lower()[0] if c.isalnum() else " " for c in text[start : part.end + len(quotation)]
        )
        found = fuzz.partial_ratio_alignment(utils.default_process(quotation), nearby)
        if found and found.score > best:
            span = _whole_words(text, start + found.dest_start, start + found.dest_end)
            best, places = found.score, [Place(part.document, span)]
    return places


def _whole_words(text: str, start: int, end: int) -> Span:
    reach = range(30)
    start -= next((n for n in reach if not _MID_WORD.match(text, start - n)), 0)
    end += next((n for n in reach if not _MID_WORD.match(text, end + n)), 0)
    words = text[start:end]
    return Span(end - len(words.lstrip()), start + len(words.rstrip()))
