"""Finds every place where some words stand, whatever their case, spacing and typography."""

import re
from collections.abc import Iterable, Iterator

from cat_bert.answers import Passage
from cat_bert.core.text.matching import SPACED_WORD, LooseText, fold, fold_letters
from cat_bert.core.text.sentences import sentences_around
from cat_bert.reader.documents.document import Document

# A footnote mark is no part of its word. After a digit or a short unit, as in 10² and m², a raised
# digit is a power.
_FOOTNOTE_MARK = re.compile(
    r"(?:(?<=[^\W\d_]{3})|(?<=\S[.,;:!?)”\"]))(?:[¹²³⁰⁴-⁹]+|[*†‡]+(?!\w))|(?<=\S) ?\[\^?\d{1,3}\]"
)
_LIST_MARKER = re.compile(r"\s*(?:[-*+•◦▪‣–]|\(?(?:\d+(?:\.\d+)*|[a-zA-Z]|[ivx]+)[.)])(?=\s)")
_LINE_END_HYPHEN = re.compile(r"-(?<=[^\W\d_]-)[ \t]*\n\s*(?=[^\W\d_])")
_SKIPPED = "\u200b"  # Matching passes over it, and the offsets stay as they were.


def find(documents: Iterable[Document], phrase: str) -> Iterator[Passage]:
    """The sentences that hold it as whole words, each once, in the documents' order."""
    for document in having_words(documents, phrase):
        texts = dict.fromkeys([document.text, *with_lines_joined(without_marks(document))])
        done = 0
        for span in sorted({span for text in texts for span in LooseText(text).find(phrase)}):
            if span.end > done:
                start, done = sentences_around(document.text, span)
                source = document.source(span.start) if document.name else None
                yield Passage(document.text[start:done], start, done, 1.0, source)


def having_words(documents: Iterable[Document], phrase: str) -> Iterator[Document]:
    """A quick test that spares most documents the real search."""
    words = sorted(set(SPACED_WORD.findall(fold(phrase))), key=len, reverse=True)
    for document in documents:
        folded = fold_letters(document.text)
        joined = _LINE_END_HYPHEN.sub("", folded)
        if all(word in folded or word in joined for word in words):
            yield document


def with_lines_joined(text: str) -> tuple[str, str]:
    """With and without the hyphens at its lines' ends, which may be the words' own or not."""
    with_hyphens = _LINE_END_HYPHEN.sub(lambda found: "-" + _skipped(found)[1:], text)
    return with_hyphens, _LINE_END_HYPHEN.sub(_skipped, text)


def without_marks(document: Document) -> str:
    """Its text, with footnote marks and lists' bullets and numbers skipped."""
    text, kept, done = _FOOTNOTE_MARK.sub(_skipped, document.text), [], 0
    for start in sorted(item.start for block in document.blocks for item in block.items):
        if start >= done and (marker := _LIST_MARKER.match(text, start)):
            kept += [text[done:start], re.sub(r"\S", _SKIPPED, marker[0])]
            done = marker.end()
    return "".join([*kept, text[done:]])


def _skipped(found: re.Match[str]) -> str:
    return _SKIPPED * len(found[0])
