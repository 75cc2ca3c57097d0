"""Chooses the few parts to read for a question, given the conversation so far."""

import bisect
import itertools
from collections.abc import Sequence

import numpy as np

from cat_bert.dialogue import Exchange
from cat_bert.documents.document import Document
from cat_bert.retrieval.keywords import Keywords
from cat_bert.retrieval.parts import Hit, split

PARTS_READ = 5

_TURNS = 6  # How far back the conversation counts.
_FADING = 0.7  # What a turn counts for, beside the one after it.
# The weights of `Search.clues`, in its order. Their sum is the logarithm of a part's chance of
# holding the answer, up to a constant. `benchmarks/search_weights.py` fits them.
WEIGHTS = np.array([1.17, 0.08, 0.1, 0.59, -0.03, 1.06, 5.13, 1.09, 1.08], np.float32)


class Search:
    def __init__(self, documents: Sequence[Document]) -> None:
        groups = [list(split(document)) for document in documents]
        self.parts = [part for group in groups for part in group]
        self._sizes = [len(group) for group in groups]
        self._firsts = [0, *itertools.accumulate(self._sizes)]
        self._ranges = {
            document.name: range(*ends)
            for document, ends in zip(documents, itertools.pairwise(self._firsts), strict=True)
        }
        self._keywords = Keywords((f"{p.label}\n{p.text}" for p in self.parts), len(self.parts))

    def find(self, question: str, history: Sequence[Exchange]) -> list[Hit]:
        """Up to `PARTS_READ` parts, likeliest first."""
        clues = self.clues(question, history)
        scores = WEIGHTS @ clues
        # A follow-up may have no words to search by, so the last answer's part is always read.
        chosen = self._answered(history)[:1]
        # So is the best for the question alone, or a change of subject could never leave.
        if clues[0].any():
            chosen.append(int(clues[0].argmax()))
        chosen += np.argsort(-scores, kind="stable")[:PARTS_READ].tolist()
        chosen = sorted(list(dict.fromkeys(chosen))[:PARTS_READ], key=lambda at: -scores[at])
        return [Hit(self.parts[at], float(scores[at])) for at in chosen]

    def clues(self, question: str, history: Sequence[Exchange]) -> np.ndarray:
        """What points at each part."""
        clues = np.zeros((len(WEIGHTS), len(self.parts)), np.float32)  # [clues, parts]
        asked, earlier, unanswered = clues[:3]
        asked += self._keywords.scores(question)
        is_since_an_answer = True
        for turns_ago, exchange in enumerate(history[: -_TURNS - 1 : -1]):
            # After a turn with no answer, only its question says what the subject is.
            is_since_an_answer &= exchange.start is None
            clue = unanswered if is_since_an_answer else earlier
            clue += _FADING**turns_ago * self._keywords.scores(exchange.question)
        # What matches in one part speaks for the rest of its document.
        best = np.maximum.reduceat(clues[:3], self._firsts[:-1], axis=1)
        clues[3:6] = best.repeat(self._sizes, axis=1)
        same_document, same, beside = clues[6:]
        # Oldest first, so that the most recent answer's weight is the one that stays.
        for answers_ago, at in reversed(list(enumerate(self._answered(history)))):
            parts, weight = self._ranges[self.parts[at].document.name], _FADING**answers_ago
            same_document[parts.start : parts.stop] = same[at] = weight
            beside[max(at - 1, parts.start) : min(at + 2, parts.stop)] = weight
        return clues

    def part_at(self, document: str, offset: int) -> int:
        parts = self._ranges[document]
        after = bisect.bisect_right(parts, offset, key=lambda at: self.parts[at].start)
        return parts[max(after - 1, 0)]

    def _answered(self, history: Sequence[Exchange]) -> list[int]:
        """The parts that gave the recent answers, newest first."""
        places = [(turn.document or "", turn.start) for turn in history if turn.start is not None]
        return [self.part_at(*place) for place in places[: -_TURNS - 1 : -1]]
