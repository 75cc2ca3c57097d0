"""Ranks the parts for a question, given the conversation so far.

A question starts a new subject, or stays with the subject, or cannot be understood without it. Each
kind has its own weights, and a part's chance is the sum of its chances under the three, each times
the chance of that kind. `benchmarks/search_weights.py` fits them.
"""

import functools
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cat_bert.core.dialogue import Exchange
from cat_bert.core.paths import BUNDLED_FOLDER
from cat_bert.reader.index.chunks import Hit, Part
from cat_bert.reader.index.terms import ENGLISH
from cat_bert.reader.search.corpus import Index
from cat_bert.reader.search.features import Features, features_of
from cat_bert.reader.search.models import Reranker
from cat_bert.reader.search.vectors import Vectors

WEIGHTS_FILE = BUNDLED_FOLDER / "search_weights.json"
FOLLOW_UPS = ("same_subject", "dependent")
RERANKED = 10
PARTS_READ, PARTS_READ_IF_RERANKED = 5, 3
_MOST_COPIES_SEEN = 2_000
_COMPARED_FOR_EACH_HIT = 4


class Ranking(NamedTuple):
    hits: list[Hit]  # Best first.
    numbers: list[int]  # Of their parts in the index.
    features: Features
    dependence: float  # The chance that the question cannot be understood on its own.


@functools.cache
def weights() -> dict[str, Any]:
    return json.loads(WEIGHTS_FILE.read_text("utf-8"))


class Search:
    """May be shared between threads."""

    def __init__(self, index: Index, vectors: Vectors | None, reranker: Reranker | None) -> None:
        self.index, self.vectors, self.reranker = index, vectors, reranker

    def parts_to_read(self, question: str, history: Sequence[Exchange]) -> list[Hit]:
        ranking = self.first_stage(question, history)
        reranked = self.reranked(ranking)
        hits = reranked[:PARTS_READ_IF_RERANKED] if reranked else ranking.hits[:PARTS_READ]
        # "Why?" has nothing to search by, and is mostly answered where the last question was.
        if (last := ranking.features.last_answered) is not None and ranking.dependence > 0.5:
            part = self.index.part(last, ranking.features.with_subject)
            if not any(
                hit.part.document is part.document and hit.part.start == part.start for hit in hits
            ):
                hits[-1] = hits[-1]._replace(part=part)
        return hits

    def rank(self, question: str, history: Sequence[Exchange], count: int = RERANKED) -> list[Hit]:
        """The best `count` parts, best first, and no two of them copies."""
        ranking = self.first_stage(question, history, count)
        return self.reranked(ranking) or ranking.hits

    def first_stage(
        self, question: str, history: Sequence[Exchange], count: int = RERANKED
    ) -> Ranking:
        made, total = self.vectors.progress if self.vectors else (0, 1)
        vectors = self.vectors if made >= total / 2 else None
        features = features_of(self.index, vectors, question, history)
        scores, dependence = log_chances(features, weights()["hybrid" if vectors else "keywords"])
        asked = features.with_subject if dependence > 0.5 else features.question
        best = list(itertools.islice(self._distinct(scores, asked, count), count))
        hits = [
            Hit(part, float(scores[at]), _signals(features, at, scores[at], dependence))
            for at, part in best
        ]
        return Ranking(hits, [at for at, _ in best], features, dependence)

    def reranked(self, ranking: Ranking) -> list[Hit]:
        """Empty where the reranker cannot help, as it knows only English."""
        if (logits := self.reranker_logits(ranking)) is None:
            return []
        weight, meaning = weights()["reranked"], ranking.features.of_question["meaning"]
        hits = [
            Hit(
                part,
                weight["first_stage"] * score + weight["reranker"] * logit,
                {**signals, "reranker": logit, "meaning": float(meaning[at])},
            )
            for (part, score, signals), at, logit in zip(
                ranking.hits, ranking.numbers, logits.tolist(), strict=True
            )
        ]
        return sorted(hits, key=lambda hit: -hit.score)

    def reranker_logits(self, ranking: Ranking) -> np.ndarray | None:
        languages = {self.index.entry_at(at).analysis.language for at in ranking.numbers[:3]}
        if (
            not self.reranker
            or languages != {ENGLISH}
            or "meaning" not in ranking.features.of_question
        ):
            return None
        # Joined across a change of subject, the two questions would match neither's answer.
        features = ranking.features
        question = features.with_subject if ranking.dependence > 0.5 else features.question
        return self.reranker.logits(question, [hit.part.passage for hit in ranking.hits])

    def _distinct(
        self, scores: np.ndarray, question: str, count: int
    ) -> Iterator[tuple[int, Part]]:
        """Best first. A copy of a passage, as in a manual's HTML and PDF, takes no second place."""
        best = np.argpartition(-scores, min(_MOST_COPIES_SEEN, len(scores) - 1))[:_MOST_COPIES_SEEN]
        best = best[np.lexsort((best, -scores[best]))]
        _, firsts = np.unique(self.index.parts["text_key"][best], return_index=True)
        kept: list[_Fingerprint] = []
        for at in best[np.sort(firsts)][: _COMPARED_FOR_EACH_HIT * count].tolist():
            part = self.index.part(at, question)
            fingerprint = _Fingerprint.of(part.text)
            if not any(map(fingerprint.is_in, kept)):
                kept.append(fingerprint)
                yield at, part


def log_chances(features: Features, fitted: Mapping[str, Any]) -> tuple[np.ndarray, float]:
    """Each part's, and the chance that the question depends on the turns before it."""
    alone = _log_softmax(features.of_question, fitted["new_subject"]["parts"])
    if not features.of_history:
        return alone, 0.0
    every, signs = features.of_question | features.of_history, features.of_follow_up
    by_kind = [alone, *(_log_softmax(every, fitted[kind]["parts"]) for kind in FOLLOW_UPS)]
    odds = [sum(fitted[kind]["signs"][name] * signs[name] for name in signs) for kind in FOLLOW_UPS]
    priors = np.array([0, *odds]) - np.logaddexp.reduce([0, *odds])
    chances = np.exp(priors[:, None] + by_kind).sum(axis=0)
    return np.log(chances + 1e-300), float(np.exp(priors[-1]))


def _signals(features: Features, at: int, score: float, dependence: float) -> dict[str, float]:
    coverage = float(features.coverage[at])
    return {"first_stage": max(float(score), -10.0), "coverage": coverage, "dependence": dependence}


def _log_softmax(features: Mapping[str, np.ndarray], fitted: Mapping[str, float]) -> np.ndarray:
    scores = np.add.reduce([fitted[name] * values for name, values in features.items()])
    scores -= scores.max()
    return scores - np.log(np.exp(scores).sum())


class _Fingerprint(NamedTuple):
    phrases: set[tuple[str, ...]]
    numbers: set[str]

    @classmethod
    def of(cls, text: str) -> "_Fingerprint":
        words = re.findall(r"[^\W_]+", text.lower())
        phrases = {tuple(words[at : at + 3]) for at in range(max(len(words) - 2, 1))}
        return cls(phrases, set(filter(str.isdigit, words)))

    def is_in(self, other: "_Fingerprint") -> bool:
        """Two invoices differ in little but their figures, and are not copies."""
        shared = len(self.phrases & other.phrases)
        return shared >= 0.8 * len(self.phrases) and self.numbers <= other.numbers
