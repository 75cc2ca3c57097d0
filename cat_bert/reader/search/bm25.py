"""BM25 over all the chunks, with spelling correction."""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cat_bert.reader.index.analysis import POSTINGS
from cat_bert.reader.index.entries import Entry
from cat_bert.reader.index.terms import terms_of, words_of

_K1, _B = 0.9, 0.4
_MIN_CORRECTED_LETTERS, _MAX_CORRECTED_LETTERS = (
    5,
    30,
)  # Letters. A shorter word is one letter from many.
_MAX_CORRECTED_WORDS = 8  # Words of one question.


class Matches(NamedTuple):
    scores: np.ndarray  # [chunks]
    in_headings: np.ndarray  # [chunks]: the share of the question's IDF that its heading has.
    total_idf: (
        float  # The IDF of all the question's terms. A chunk with each once scores about this.
    )
    coverage: np.ndarray  # [chunks]: its share of that, with unknown terms counted.


class BM25:
    """May be shared between threads."""

    def __init__(self, entries: Sequence[Entry], first_chunks: Sequence[int]) -> None:
        """`first_chunks` has the number of each entry's first chunk."""
        self._entries = entries
        self._languages = sorted({entry.analysis.language for entry in entries})
        groups = [g for entry in entries for g in (entry.analysis.postings, _of_folders(entry))]
        postings = np.frombuffer(b"".join(group.data for group in groups), POSTINGS)
        chunks = postings["chunk"] + np.repeat(first_chunks, 2).astype(np.uint32).repeat(
            list(map(len, groups))
        )
        # One sort of plain numbers, with each posting's place in the low half, is the quickest.
        order = postings["term"].astype(np.uint64) << 32 | np.arange(len(postings), dtype=np.uint64)
        order.sort()
        self._terms, places = (order >> 32).astype(np.uint32), order.astype(np.uint32)
        self._chunks, self._counts = chunks[places], postings["count"][places]
        self._in_heading = postings["in_heading"][places]
        lengths = np.concatenate([entry.analysis.chunks["length"] for entry in entries])
        self._length_norm = _K1 * (1 - _B + _B * lengths / max(lengths.mean(), 1))

    def spell_corrected(self, question: str) -> str:
        """A word that no document has becomes the most frequent one within an edit or two."""
        unknown = [
            word
            for word in dict.fromkeys(words_of(question))
            if _MIN_CORRECTED_LETTERS <= len(word) <= _MAX_CORRECTED_LETTERS
            and word.isalpha()
            and self._terms_of(word)
            and not self._frequency(word)
        ]
        for word in unknown[:_MAX_CORRECTED_WORDS]:
            if near := self._closest_words(word.lower()):
                question = re.sub(rf"\b{word}\b", max(near, key=self._frequency), question)
        return question

    def matches(self, question: str) -> Matches:
        count = len(self._length_norm)
        scores, in_headings, total_idf = (
            np.zeros(count, np.float32),
            np.zeros(count, np.float32),
            0.0,
        )
        covered, unknown = np.zeros(count, np.float32), 0.0
        is_shouted = question.isupper() and question.count(" ") > 1
        words = words_of(question.lower() if is_shouted else question)
        for term in sorted({term for word in words for term in self._terms_of(word)}):
            postings = self._postings(term)
            if found := postings.stop - postings.start:
                idf = math.log(1 + (count - min(found, count) + 0.5) / (found + 0.5))
                chunks, counts = self._chunks[postings], self._counts[postings]
                scores[chunks] += idf * (_K1 + 1) * counts / (counts + self._length_norm[chunks])
                in_headings[chunks[self._in_heading[postings]]] += idf
                covered[chunks] += idf
                total_idf += idf
            else:
                unknown += math.log(1 + count)
        coverage = covered / max(total_idf + unknown, 1e-6)
        return Matches(scores, in_headings / max(total_idf, 1), total_idf, coverage)

    def _terms_of(self, word: str) -> set[int]:
        """In each language that the documents are in. What is a stop word in one is in all."""
        by_language = [terms_of(word, language) for language in self._languages]
        return {term for terms in by_language for term in terms} if all(by_language) else set()

    def _postings(self, term: int) -> slice:
        sought = np.uint32(term)
        return slice(
            int(self._terms.searchsorted(sought)), int(self._terms.searchsorted(sought, "right"))
        )

    def _frequency(self, word: str) -> int:
        return sum(
            postings.stop - postings.start for postings in map(self._postings, self._terms_of(word))
        )

    def _closest_words(self, word: str) -> list[str]:
        from rapidfuzz import distance, process

        max_edits = 1 if len(word) < 9 else 2
        # A typo seldom hits the first letter, and words that differ there are mostly both real.
        same_initial = self._vocabulary.get(word[0], [])
        found = process.extract(
            word, same_initial, scorer=distance.OSA.distance, score_cutoff=max_edits
        )
        return [near for near, edits, _ in found if edits == found[0][1]]

    @cached_property
    def _vocabulary(self) -> dict[str, list[str]]:
        words: set[str] = set()
        for entry in self._entries:
            words.update(entry.analysis.words.split())
        by_initial: dict[str, list[str]] = {}
        for word in sorted(words):
            by_initial.setdefault(word[0], []).append(word)
        return by_initial


def _of_folders(entry: Entry) -> np.ndarray:
    """They are not saved with the file, since they depend on which folder was given."""
    if not entry.folders:
        return np.empty(0, POSTINGS)
    words, count = words_of(" ".join(entry.folders)), len(entry.analysis.chunks)
    terms = sorted({term for word in words for term in terms_of(word, entry.analysis.language)})
    postings = np.ones(len(terms) * count, POSTINGS)
    postings["term"], postings["chunk"] = np.repeat(terms, count), np.tile(range(count), len(terms))
    return postings
