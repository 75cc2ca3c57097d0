"""What the search needs to know of one document. It depends on no other, and so is saved."""

import hashlib
import itertools
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from cat_bert.reader.documents.document import Document
from cat_bert.reader.index.chunks import (
    Chunk,
    Extent,
    headings_over,
    split,
    stem_of,
    title_of,
    with_label,
)
from cat_bert.reader.index.terms import language_of, terms_of, words_of

CHUNKS = np.dtype(
    [
        ("extent", "<i4", 4),
        ("length", "<f4"),  # In terms.
        ("passage_key", "<i8"),  # Of what the embedder is given.
        ("text_key", "<i8"),  # The same for copies, whatever their headings and white space.
        ("navigation", "<f4"),  # The share of it that is a table of contents or an index.
        ("is_changelog", "?"),
        ("opens_a_section", "?"),
        ("says_superseded", "?"),  # Its document does, in its opening lines.
    ]
)
POSTINGS = np.dtype([("term", "<u4"), ("chunk", "<u4"), ("count", "<u2"), ("in_heading", "?")])

_CONTENTS = re.compile(r"(?i)(?:table of |general |subject |concept )?(?:contents|index)\W*")
# A line that ends in a page's number, or that is only a numbered heading.
_ENTRY = re.compile(
    r"(?:•\s*)?(?:.{0,150}(?:…|\.\s?\.\s?\.)\s*[\divx]+"
    r"|(?:\d+|[A-Z])(?:\.\d+)+\.?\s[^|]{1,90}[^.:;,])"
)
_CHANGELOG = re.compile(
    r"(?i)change ?log|rel(?:ease )?notes|what.?s ?new|(?:revision|version) history"
    r"|(?<!press )\brelease v?\d{1,2}\b"
)
_CHANGELOG_FILES = ("NEWS", "CHANGES", "HISTORY")  # As headings, these words mean other things.
_SUPERSEDED = re.compile(
    r"(?i)(?<!has )(?<!have )\b(?:superseded|obsolete|archived|outdated|out of date|replaced by"
    r"|no longer (?:current|valid|in (?:force|effect|use)|applies))\b"
)
_OPENING_CHARACTERS = 300


class Analysis(NamedTuple):
    chunks: np.ndarray  # Of CHUNKS.
    postings: np.ndarray  # Of POSTINGS.
    language: str
    words: str  # Each once, with spaces between them, for spelling correction.


def analyse(document: Document) -> Analysis:
    language, title = language_of(document.text), title_of(document)
    file_name, words = stem_of(document.name), set[str]()
    is_changelog = bool(
        _CHANGELOG.search(title) or _CHANGELOG.search(file_name) or file_name in _CHANGELOG_FILES
    )

    def terms(text: str) -> list[int]:
        words.update(found := words_of(text))
        return [term for word in found for term in terms_of(word, language)]

    heading_starts = {block.start for block in document.blocks if block.kind == "heading"}
    says_superseded = bool(_SUPERSEDED.search(document.text[:_OPENING_CHARACTERS]))
    chunks, postings = [], []
    for at, extent in enumerate(split(document)):
        chunk, headings = with_label(document, extent), headings_over(document, extent.start)
        counts = Counter(terms(chunk.passage))
        named = set(terms(" ".join([title, *headings[-1:]])))
        counts.update(set(terms(" ".join([file_name, *headings]))) - counts.keys())
        postings.append(
            np.array([(term, at, n, term in named) for term, n in counts.items()], POSTINGS)
        )
        keys = _key(chunk.passage), _key(" ".join(words_of(chunk.text.lower())) or chunk.text)
        navigation = _navigation(chunk, [title, *headings[-1:]], heading_starts)
        is_history = is_changelog or any(map(_CHANGELOG.search, headings))
        marks = is_history, not at or extent.start in heading_starts, says_superseded
        chunks.append((extent, counts.total(), *keys, navigation, *marks))
    vocabulary = {word.lower() for word in words if len(word) > 3 and word.isalpha()}
    return Analysis(
        np.array(chunks, CHUNKS), np.concatenate(postings), language, " ".join(sorted(vocabulary))
    )


def extent_of(analysis: Analysis, at: int) -> Extent:
    return Extent(*analysis.chunks["extent"][at].tolist())


def _key(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _navigation(chunk: Chunk, names: list[str], heading_starts: set[int]) -> float:
    """Entries of a table of contents or an index, and headings with nothing under them."""
    lines = [
        (chunk.start + found.start(), found[0]) for found in re.finditer(r".*\S.*", chunk.text)
    ]
    if len(lines) <= 3:
        # A heading or two above a paragraph is no list, and one alone may be all that a slide says.
        are_titles = (at in heading_starts or _CONTENTS.fullmatch(line) for at, line in lines)
        return float(len(lines) > 1 and all(are_titles))
    is_named = any(map(_CONTENTS.fullmatch, names))
    listed = sum(
        len(line)
        for (start, line), (after, _) in itertools.pairwise([*lines, (-1, "")])
        if _ENTRY.fullmatch(line.strip())
        or {start, after} <= heading_starts
        or (is_named and not line.rstrip().endswith("."))
    )
    return listed / len(chunk.text)
