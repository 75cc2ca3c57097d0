"""Ranks the chunks for a question, given the conversation so far.

It is a mixture of three log-linear models: the question starts a new subject, stays with the
subject, or cannot be understood without it. A fourth model gives the three their prior, from the
question's wording and from how well it matches on its own.
`data_prep.bundled.fit_search` fits them.
"""

import functools
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cat_bert.core.dialogue import Exchange
from cat_bert.core.paths import BUNDLED_FOLDER
from cat_bert.reader.index.chunks import Chunk, Hit
from cat_bert.reader.index.terms import ENGLISH
from cat_bert.reader.search.corpus import Corpus
from cat_bert.reader.search.features import RankingFeatures, features_of
from cat_bert.reader.search.vectors import Vectors

if TYPE_CHECKING:
    from cat_bert.reader.search.models import Reranker

WEIGHTS_FILE = BUNDLED_FOLDER / "search_weights.json"
FOLLOW_UPS = ("same_subject", "dependent")
RERANKED = 10
CHUNKS_READ, CHUNKS_READ_IF_RERANKED = 5, 3
_MAX_DEDUPLICATED = 2_000
_COMPARED_FOR_EACH_HIT = 4


class Ranking(NamedTuple):
    hits: list[Hit]  # Best first.
    numbers: list[int]  # Of their chunks in the corpus.
    features: RankingFeatures
    dependence: float  # The probability that the question cannot be understood on its own.


@functools.cache
def weights() -> dict[str, Any]:
    return json.loads(WEIGHTS_FILE.read_text("utf-8"))


class Ranker:
    """May be shared between threads."""

    def __init__(
        self, corpus: Corpus, vectors: Vectors | None, reranker: "Reranker | None"
    ) -> None:
        self.corpus, self.vectors, self.reranker = corpus, vectors, reranker

    def chunks_to_read(self, question: str, history: Sequence[Exchange]) -> list[Hit]:
        ranking = self.first_stage(question, history)
        reranked = self.reranked(ranking)
        hits = reranked[:CHUNKS_READ_IF_RERANKED] if reranked else ranking.hits[:CHUNKS_READ]
        # "Why?" has nothing to search by, and is mostly answered where the last question was.
        if (last := ranking.features.last_answered) is not None and ranking.dependence > 0.5:
            chunk = self.corpus.chunk(last, ranking.features.with_subject)
            if not any(
                hit.chunk.document is chunk.document and hit.chunk.start == chunk.start
                for hit in hits
            ):
                hits[-1] = hits[-1]._replace(chunk=chunk)
        return hits

    def rank(self, question: str, history: Sequence[Exchange], count: int = RERANKED) -> list[Hit]:
        """The best `count` chunks, best first, and no two of them copies."""
        ranking = self.first_stage(question, history, count)
        return self.reranked(ranking) or ranking.hits

    def first_stage(
        self, question: str, history: Sequence[Exchange], count: int = RERANKED
    ) -> Ranking:
        embedded, total = self.vectors.progress if self.vectors else (0, 1)
        vectors = self.vectors if embedded >= total / 2 else None
        features = features_of(self.corpus, vectors, question, history)
        scores, dependence = log_probabilities(
            features, weights()["hybrid" if vectors else "keywords"]
        )
        asked = features.with_subject if dependence > 0.5 else features.question
        best = list(itertools.islice(self._distinct(scores, asked, count), count))
        hits = [
            Hit(chunk, float(scores[at]), _signals(features, at, scores[at], dependence))
            for at, chunk in best
        ]
        return Ranking(hits, [at for at, _ in best], features, dependence)

    def reranked(self, ranking: Ranking) -> list[Hit]:
        """Empty where the reranker cannot help, as it knows only English."""
        if (logits := self.reranker_logits(ranking)) is None:
            return []
        weight, dense_scores = weights()["reranked"], ranking.features.of_question["dense_score"]
        hits = [
            Hit(
                chunk,
                weight["first_stage"] * score + weight["reranker"] * logit,
                {**signals, "reranker": logit, "dense_score": float(dense_scores[at])},
            )
            for (chunk, score, signals), at, logit in zip(
                ranking.hits, ranking.numbers, logits.tolist(), strict=True
            )
        ]
        return sorted(hits, key=lambda hit: -hit.score)

    def reranker_logits(self, ranking: Ranking) -> np.ndarray | None:
        languages = {self.corpus.entry_at(at).analysis.language for at in ranking.numbers[:3]}
        if (
            not self.reranker
            or languages != {ENGLISH}
            or "dense_score" not in ranking.features.of_question
        ):
            return None
        # Joined across a change of subject, the two questions would match neither's answer.
        features = ranking.features
        question = features.with_subject if ranking.dependence > 0.5 else features.question
        return self.reranker.logits(question, [hit.chunk.passage for hit in ranking.hits])

    def _distinct(
        self, scores: np.ndarray, question: str, count: int
    ) -> Iterator[tuple[int, Chunk]]:
        """Best first. A copy of a passage, as in a manual's HTML and PDF, is ranked only once."""
        best = np.argpartition(-scores, min(_MAX_DEDUPLICATED, len(scores) - 1))[:_MAX_DEDUPLICATED]
        best = best[np.lexsort((best, -scores[best]))]
        _, distinct = np.unique(self.corpus.chunks["text_key"][best], return_index=True)
        kept: list[_Shingles] = []
        for at in best[np.sort(distinct)][: _COMPARED_FOR_EACH_HIT * count].tolist():
            chunk = self.corpus.chunk(at, question)
            shingles = _Shingles.of(chunk.text)
            if not any(map(shingles.is_in, kept)):
                kept.append(shingles)
                yield at, chunk


def log_probabilities(
    features: RankingFeatures, fitted: Mapping[str, Any]
) -> tuple[np.ndarray, float]:
    """Each chunk's, and the probability that the question depends on the turns before it."""
    alone = _log_softmax(features.of_question, fitted["new_subject"]["chunks"])
    if not features.of_history:
        return alone, 0.0
    every, prior_features = features.of_question | features.of_history, features.of_prior
    by_kind = [alone, *(_log_softmax(every, fitted[kind]["chunks"]) for kind in FOLLOW_UPS)]
    odds = [
        sum(fitted[kind]["prior"][name] * prior_features[name] for name in prior_features)
        for kind in FOLLOW_UPS
    ]
    priors = np.array([0, *odds]) - np.logaddexp.reduce([0, *odds])
    probabilities = np.exp(priors[:, None] + by_kind).sum(axis=0)
    return np.log(probabilities + 1e-300), float(np.exp(priors[-1]))


def _signals(
    features: RankingFeatures, at: int, score: float, dependence: float
) -> dict[str, float]:
    coverage = float(features.coverage[at])
    return {"first_stage": max(float(score), -10.0), "coverage": coverage, "dependence": dependence}


def _log_softmax(features: Mapping[str, np.ndarray], fitted: Mapping[str, float]) -> np.ndarray:
    scores = np.add.reduce([fitted[name] * values for name, values in features.items()])
    scores -= scores.max()
    return scores - np.log(np.exp(scores).sum())


class _Shingles(NamedTuple):
    trigrams: set[tuple[str, ...]]
    numbers: set[str]

    @classmethod
    def of(cls, text: str) -> "_Shingles":
        words = re.findall(r"[^\W_]+", text.lower())
        trigrams = {tuple(words[at : at + 3]) for at in range(max(len(words) - 2, 1))}
        return cls(trigrams, set(filter(str.isdigit, words)))

    def is_in(self, other: "_Shingles") -> bool:
        """Two invoices differ in little but their figures, and are not copies."""
        shared = len(self.trigrams & other.trigrams)
        return shared >= 0.8 * len(self.trigrams) and self.numbers <= other.numbers
