"""All the documents' parts in one order, with their keywords and vectors."""

import bisect
import itertools
from collections.abc import Sequence

import numpy as np

from cat_bert.reader.index.chunks import Part, stem_of
from cat_bert.reader.index.entries import Entry
from cat_bert.reader.index.terms import words_of
from cat_bert.reader.search.bm25 import Keywords

_NEARBY = 4  # Parts on each side.


class Index:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = entries
        self._sizes = [len(entry.analysis.parts) for entry in entries]
        *self._firsts, self.size = [0, *itertools.accumulate(self._sizes)]
        self._numbers = {entry.name: number for number, entry in enumerate(entries)}
        kind = entries[0].analysis.parts.dtype
        self.parts = np.frombuffer(b"".join(entry.analysis.parts.data for entry in entries), kind)
        of_part = np.arange(len(entries)).repeat(self._sizes)
        self._same_document = [of_part[at:] == of_part[:-at] for at in range(1, _NEARBY + 1)]
        self.keywords = Keywords(entries, self._firsts)

    def entry_at(self, at: int) -> Entry:
        return self.entries[bisect.bisect_right(self._firsts, at) - 1]

    def part(self, at: int, question: str = "") -> Part:
        """If the question names its file or folder, and its text does not, its label does."""
        entry = self.entry_at(at)
        number = at - self._firsts[self._numbers[entry.name]]
        part, place = entry.part(number), " ".join([*entry.folders, stem_of(entry.name)])
        named = set(words_of(place.lower())) & set(words_of(question.lower()))
        return (
            entry.part(number, place) if any(w not in part.passage.lower() for w in named) else part
        )

    def range_of(self, document: str) -> range:
        number = self._numbers[document]
        return range(self._firsts[number], self._firsts[number] + self._sizes[number])

    def part_at(self, document: str, offset: int) -> int:
        parts = self.range_of(document)
        starts = self.parts["extent"][parts.start : parts.stop, 0]
        return parts[max(int(starts.searchsorted(offset, "right")) - 1, 0)]

    def best_nearby(self, scores: np.ndarray) -> np.ndarray:
        """For each part, the best within a few of it in its document: they share a subject."""
        best = scores.copy()
        for distance, is_same in enumerate(self._same_document, 1):
            np.maximum(best[distance:], scores[:-distance], out=best[distance:], where=is_same)
            np.maximum(best[:-distance], scores[distance:], out=best[:-distance], where=is_same)
        return best
