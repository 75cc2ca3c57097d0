"""From each term to the chunks that hold it.

As in Lucene, it is made of segments that never change. When a few files do, the large segment is
kept with their chunks masked out, and only their new text is sorted into a small one.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from cat_bert.reader.index.analysis import POSTINGS
from cat_bert.reader.index.entries import Entry
from cat_bert.reader.index.terms import terms_of, words_of

_MIN_SHARE_REUSED = (
    0.9  # Of the large segment's documents, and of today's. Below it, all is sorted.
)


class InvertedIndex:
    def __init__(self, entries: Sequence[Entry], previous: "InvertedIndex | None" = None) -> None:
        """Chunks are numbered on through `entries`."""
        base = previous._base if previous else None
        added = [entry for entry in entries if base and entry not in base.entries]
        reused = len(entries) - len(added)
        if not base or reused < _MIN_SHARE_REUSED * max(len(entries), len(base.entries)):
            base, added = _Segment(entries), []
        self._base: _Segment = base
        sizes = np.array([len(entry.analysis.chunks) for entry in entries])
        first_chunks = dict(zip(entries, (sizes.cumsum() - sizes).tolist(), strict=True))
        segments = [base, _Segment(added)] if added else [base]
        self._segments = [(each, each.chunk_numbers(first_chunks)) for each in segments]

    def postings(self, term: int) -> np.ndarray:
        found = []
        for segment, chunk_numbers in self._segments:
            postings = segment.postings(term).copy()
            postings["chunk"] = chunks = chunk_numbers[postings["chunk"]]
            found.append(postings[chunks >= 0])
        return np.concatenate(found)

    def words_beginning(self, initial: str) -> Iterator[str]:
        """Some may be only in text that has gone."""
        for segment, _ in self._segments:
            yield from segment.vocabulary.get(initial, ())


class _Segment:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.entries = dict.fromkeys(entries)  # In order, and quick to look one up in.
        self._sizes = np.array([len(entry.analysis.chunks) for entry in entries])
        self._first_chunks = self._sizes.cumsum() - self._sizes
        groups = [g for entry in entries for g in (entry.analysis.postings, _of_folders(entry))]
        postings = np.frombuffer(bytearray().join(group.data for group in groups), POSTINGS)
        shifts = self._first_chunks.astype(np.uint32).repeat(2)
        postings["chunk"] += shifts.repeat(list(map(len, groups)))
        # One sort of plain numbers, with each posting's place in the low half, is the quickest.
        order = postings["term"].astype(np.uint64) << 32 | np.arange(len(postings), dtype=np.uint64)
        order.sort()
        self._terms = (order >> 32).astype(np.uint32)
        self._postings = postings.take(order.astype(np.uint32))

    def postings(self, term: int) -> np.ndarray:
        first, last = (self._terms.searchsorted(np.uint32(term), s) for s in ("left", "right"))
        return self._postings[first:last]

    def chunk_numbers(self, first_chunks: dict[Entry, int]) -> np.ndarray:
        """The number that each of its chunks has among today's. It is negative if it has gone."""
        size = int(self._sizes.sum())
        shifts = np.array([first_chunks.get(e, -size) for e in self.entries]) - self._first_chunks
        return np.arange(size) + shifts.repeat(self._sizes)

    @cached_property
    def vocabulary(self) -> dict[str, list[str]]:
        """By first letter."""
        words = {word for entry in self.entries for word in entry.analysis.words.split()}
        by_initial: dict[str, list[str]] = {}
        for word in words:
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
