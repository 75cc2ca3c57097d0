"""Checks a quotation against the documents: where it stands, or the nearest real wording."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from rapidfuzz import fuzz, utils

from cat_bert.core.dialogue import Span
from cat_bert.core.text.matching import LooseText, is_inside_a_word
from cat_bert.errors import InputError
from cat_bert.reader.collection import Documents
from cat_bert.reader.documents.document import Document
from cat_bert.reader.quotations import fidelity
from cat_bert.reader.search.exact import having_words, with_lines_joined, without_marks

Verdict = Literal["exact", "same_words", "with_omissions", "not_found"]

MAX_PLACES = 5
_MAX_OMISSION = 1_000  # Characters that the ellipses may stand for, together.
_MAX_ALTERNATIVES = 5  # Places that are tried for the words after an ellipsis.
_MIN_SIMILARITY = 60  # Of 100. Unrelated English scores about 45.
_ELLIPSIS = re.compile(r"\[(?:\.\.\.|…)\]|\.(?: ?\.){2,3}|…")
_TYPED_MARKUP = re.compile(r"(?m)^[ \t]*[-*+](?=\s+\D)|[•◦▪‣`]|(?<!\d)\*\*|\*\*(?!\d)")


class Place(NamedTuple):
    document: Document
    span: Span


class QuotationMatch(NamedTuple):
    """If it is `not_found`, `places` has the nearest wording, or is empty if nothing is near."""

    verdict: Verdict
    places: list[Place]


def check(documents: Documents, quotation: str) -> QuotationMatch:
    """`same_words` differ only in case, spacing, typography, bullets and footnote marks."""
    quotation = quotation.strip()
    # A writer puts quotation marks around the words, and ends them with a stop of their own.
    bare = re.sub(r"^[\s\"'‘“„«]+|(?<![.,;:\s\"'’”»])[.,;:\s\"'’”»]+$", "", quotation)
    bare = re.sub(r"\[(\w)\](?=\w)", r"\1", bare)  # [T]he marks a change of case.
    fragments = [each.strip() for each in _ELLIPSIS.split(bare) if re.search(r"\w", each)]
    if not fragments:
        raise InputError("the quotation holds no words")
    every = [documents.document(name) for name in documents.names]
    if places := _first_few(_exact_places(every, quotation)):
        return QuotationMatch("exact", places)
    possible = list(having_words(every, bare))
    if places := _first_few(_loose_places(possible, [bare])):
        return QuotationMatch("same_words", places)
    if fragments != [bare] and (places := _first_few(_loose_places(possible, fragments))):
        return QuotationMatch("with_omissions", places)
    return QuotationMatch("not_found", _nearest(documents, quotation))


def _first_few(places: Iterator[Place]) -> list[Place]:
    return list(itertools.islice(places, MAX_PLACES))


def _exact_places(documents: Sequence[Document], quotation: str) -> Iterator[Place]:
    for document in (each for each in documents if quotation in each.text):
        text = without_marks(document)
        for found in re.finditer(re.escape(quotation), document.text):
            if fidelity.is_cut_cleanly(text, span := Span(*found.span())):
                yield Place(document, span)


def _loose_places(documents: Sequence[Document], fragments: Sequence[str]) -> Iterator[Place]:
    for document in documents:
        spans: set[Span] = set()
        unmarked = without_marks(document)
        without_markup = tuple(_TYPED_MARKUP.sub("", fragment) for fragment in fragments)
        readings = [(document.text, tuple(fragments))]
        readings += [(text, without_markup) for text in with_lines_joined(unmarked)]
        for text, wanted in dict.fromkeys(readings):
            found = _spans_of(wanted, LooseText(text), document, unmarked)
            spans.update(itertools.islice(found, MAX_PLACES))
        yield from (Place(document, span) for span in sorted(spans))


def _spans_of(
    fragments: Sequence[str], text: LooseText, document: Document, unmarked: str
) -> Iterator[Span]:
    """Where the fragments follow each other closely, and what is left out changes no meaning."""

    def places(fragment: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
        for span in text.find(fragment, start, end, whole_words=False):
            is_clean = fidelity.is_cut_cleanly(unmarked, span)
            if is_clean and fidelity.has_same_units(fragment, unmarked[slice(*span)]):
                yield span

    reach = _MAX_OMISSION + sum(map(len, fragments))
    for start, end in places(fragments[0]):
        for fragment in fragments[1:]:
            following = itertools.islice(places(fragment, end, start + reach), _MAX_ALTERNATIVES)
            for span in following:
                if fidelity.may_be_omitted(document, unmarked, Span(end, span.start)):
                    end = span.end
                    break
            else:
                break
        else:
            yield Span(start, end)


def _nearest(documents: Documents, quotation: str) -> list[Place]:
    """The stretch that is fewest edits away, in or beside the chunks that the search finds."""
    best, places = float(_MIN_SIMILARITY), []
    for chunk in (hit.chunk for hit in documents.retriever.closest(quotation)):
        start, text = max(chunk.start - len(quotation), 0), chunk.document.text
        # Character for character, so that its offsets hold.
        nearby = "".join(
            c.lower()[0] if c.isalnum() else " " for c in text[start : chunk.end + len(quotation)]
        )
        found = fuzz.partial_ratio_alignment(utils.default_process(quotation), nearby)
        if found and found.score > best:
            span = _whole_words(text, start + found.dest_start, start + found.dest_end)
            best, places = found.score, [Place(chunk.document, span)]
    return places


def _whole_words(text: str, start: int, end: int) -> Span:
    reach = range(30)
    start -= next((n for n in reach if not is_inside_a_word(text, start - n)), 0)
    end += next((n for n in reach if not is_inside_a_word(text, end + n)), 0)
    words = text[start:end]
    return Span(end - len(words.lstrip()), start + len(words.rstrip()))
