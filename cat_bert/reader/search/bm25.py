"""BM25 over all the chunks, with spelling correction."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cat_bert.core.text.dictionary import dictionary
from cat_bert.reader.index.entries import Entry
from cat_bert.reader.index.terms import ENGLISH, terms_of, words_of
from cat_bert.reader.search.inverted_index import InvertedIndex

_K1, _B = 0.9, 0.4
_MIN_CORRECTED_LETTERS = 5  # A shorter word is one letter from many.
_MAX_CORRECTED_LETTERS = 30
_MAX_CORRECTIONS = 5  # That are compared for one word.
_MAX_CORRECTED_WORDS = 8  # Words of one question.


class Matches(NamedTuple):
    scores: np.ndarray  # [chunks]
    in_headings: np.ndarray  # [chunks]: the share of the question's IDF that its heading has.
    total_idf: float  # Of the question's terms. A chunk with each once scores about this.
    coverage: np.ndarray  # [chunks]: its share of that, with unknown terms counted.


class BM25:
    """May be shared between threads."""

    def __init__(self, entries: Sequence[Entry], previous: "BM25 | None" = None) -> None:
        self._index: InvertedIndex = InvertedIndex(entries, previous._index if previous else None)
        self._languages = sorted({entry.analysis.language for entry in entries})
        lengths = np.concatenate([entry.analysis.chunks["length"] for entry in entries])
        self._length_norm = _K1 * (1 - _B + _B * lengths / max(lengths.mean(), 1))

    def spell_corrected(self, question: str) -> str:
        """A word in no document or dictionary becomes the most frequent within an edit or two."""
        unknown = [
            word
            for word in dict.fromkeys(words_of(question))
            if _MIN_CORRECTED_LETTERS <= len(word) <= _MAX_CORRECTED_LETTERS
            and word.isalpha()
            and self._terms_of(word)
            and not self._frequency(word)
        ]
        for word in unknown[:_MAX_CORRECTED_WORDS]:
            # The dictionaries are slow to load, so they are asked last.
            if (near := self._closest_words(word.lower())) and not self._is_real(word.lower()):
                question = re.sub(rf"\b{word}\b", max(near, key=self._frequency), question)
        return question

    def matches(self, question: str) -> Matches:
        count = len(self._length_norm)
        scores, in_headings, covered = np.zeros((3, count), np.float32)
        total_idf = unknown = 0.0
        is_shouted = question.isupper() and question.count(" ") > 1
        words = words_of(question.lower() if is_shouted else question)
        for term in sorted({term for word in words for term in self._terms_of(word)}):
            postings = self._index.postings(term)
            if found := len(postings):
                idf = math.log(1 + (count - min(found, count) + 0.5) / (found + 0.5))
                chunks, counts = postings["chunk"], postings["count"]
                scores[chunks] += idf * (_K1 + 1) * counts / (counts + self._length_norm[chunks])
                in_headings[chunks[postings["in_heading"]]] += idf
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

    def _frequency(self, word: str) -> int:
        return sum(len(self._index.postings(term)) for term in self._terms_of(word))

    def _is_real(self, word: str) -> bool:
        return any(word in dictionary(language) for language in (ENGLISH, *self._languages))

    def _closest_words(self, word: str) -> list[str]:
        from rapidfuzz import distance, process

        max_edits = 1 if len(word) < 9 else 2
        # A typo seldom hits the first letter, and words that differ there are mostly both real.
        same_initial = sorted(self._index.words_beginning(word[0]))
        found = process.extract(
            word, same_initial, scorer=distance.OSA.distance, score_cutoff=max_edits, limit=None
        )
        present = [(near, edits) for near, edits, _ in found if self._frequency(near)]
        return [near for near, edits in present[:_MAX_CORRECTIONS] if edits == present[0][1]]
