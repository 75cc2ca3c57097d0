"""BM25 over all the parts, with typos mended."""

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
_SHORTEST_MENDED, _LONGEST_MENDED = 5, 30  # Letters. A shorter word is one letter from many.
_MOST_MENDED = 8  # Words of one question.


class Matches(NamedTuple):
    scores: np.ndarray  # [parts]
    in_headings: np.ndarray  # [parts]: the share of the question's weight that its heading has.
    weight: float  # Of all the question's terms. A part with each once scores about this.
    coverage: (
        np.ndarray
    )  # [parts]: the share of the weight that it has, with unknown terms counted.


class Keywords:
    """May be shared between threads."""

    def __init__(self, entries: Sequence[Entry], firsts: Sequence[int]) -> None:
        """`firsts` has the number of each entry's first part."""
        self._entries = entries
        self._languages = sorted({entry.analysis.language for entry in entries})
        groups = [g for entry in entries for g in (entry.analysis.postings, _of_folders(entry))]
        postings = np.frombuffer(b"".join(group.data for group in groups), POSTINGS)
        parts = postings["part"] + np.repeat(firsts, 2).astype(np.uint32).repeat(
            list(map(len, groups))
        )
        # One sort of plain numbers, with each posting's place in the low half, is the quickest.
        order = postings["term"].astype(np.uint64) << 32 | np.arange(len(postings), dtype=np.uint64)
        order.sort()
        self._terms, places = (order >> 32).astype(np.uint32), order.astype(np.uint32)
        self._parts, self._counts = parts[places], postings["count"][places]
        self._in_heading = postings["in_heading"][places]
        lengths = np.concatenate([entry.analysis.parts["length"] for entry in entries])
        self._saturation = _K1 * (1 - _B + _B * lengths / max(lengths.mean(), 1))

    def mended(self, question: str) -> str:
        """A word that no document has becomes the commonest that is one slip of a finger away."""
        unknown = [
            word
            for word in dict.fromkeys(words_of(question))
            if _SHORTEST_MENDED <= len(word) <= _LONGEST_MENDED
            and word.isalpha()
            and self._terms_of(word)
            and not self._frequency(word)
        ]
        for word in unknown[:_MOST_MENDED]:
            if near := self._near(word.lower()):
                question = re.sub(rf"\b{word}\b", max(near, key=self._frequency), question)
        return question

    def matches(self, question: str) -> Matches:
        count = len(self._saturation)
        scores, in_headings, weight = np.zeros(count, np.float32), np.zeros(count, np.float32), 0.0
        covered, unknown = np.zeros(count, np.float32), 0.0
        is_shouted = question.isupper() and question.count(" ") > 1
        words = words_of(question.lower() if is_shouted else question)
        for term in sorted({term for word in words for term in self._terms_of(word)}):
            held = self._postings(term)
            if found := held.stop - held.start:
                idf = math.log(1 + (count - min(found, count) + 0.5) / (found + 0.5))
                parts, counts = self._parts[held], self._counts[held]
                scores[parts] += idf * (_K1 + 1) * counts / (counts + self._saturation[parts])
                in_headings[parts[self._in_heading[held]]] += idf
                covered[parts] += idf
                weight += idf
            else:
                unknown += math.log(1 + count)
        coverage = covered / max(weight + unknown, 1e-6)
        return Matches(scores, in_headings / max(weight, 1), weight, coverage)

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
        return sum(held.stop - held.start for held in map(self._postings, self._terms_of(word)))

    def _near(self, word: str) -> list[str]:
        from rapidfuzz import distance, process

        most = 1 if len(word) < 9 else 2
        # A slip seldom hits the first letter, and words that differ there are mostly both real.
        alike = self._vocabulary.get(word[0], [])
        found = process.extract(word, alike, scorer=distance.OSA.distance, score_cutoff=most)
        return [near for near, slips, _ in found if slips == found[0][1]]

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
    """They are not saved with the file, since they hang on which folder was given."""
    if not entry.folders:
        return np.empty(0, POSTINGS)
    words, count = words_of(" ".join(entry.folders)), len(entry.analysis.parts)
    terms = sorted({term for word in words for term in terms_of(word, entry.analysis.language)})
    postings = np.ones(len(terms) * count, POSTINGS)
    postings["term"], postings["part"] = np.repeat(terms, count), np.tile(range(count), len(terms))
    return postings
