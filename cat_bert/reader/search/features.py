"""The ranking features of each chunk, and those of the prior that a question is a follow-up."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cat_bert.core.dialogue import Exchange
from cat_bert.reader.search import follow_ups
from cat_bert.reader.search.corpus import Corpus
from cat_bert.reader.search.vectors import Vectors

_MAX_TURNS = 6  # How far back the conversation counts.
_DECAY_PER_TURN = 0.7  # Of an earlier answer's weight.
_SAME_SUBJECT_CHUNKS = 12
_ABOUT_VERSIONS = re.compile(
    r"(?i)\b(?:versions?|releases?d?|changed|changes|changelog|new in"
    r"|since|added|fixed|v?\d+\.\d+)\b"
)


class RankingFeatures(NamedTuple):
    of_question: dict[str, np.ndarray]  # Each is [chunks].
    of_history: dict[str, np.ndarray]  # Empty for a first question.
    of_prior: dict[str, float]
    question: str  # Spell-corrected.
    with_subject: str  # The same, after the earlier questions that give its subject.
    last_answered: int | None  # The chunk that gave the last answer.
    coverage: np.ndarray  # [chunks]: the share of the question's words that each has, by IDF.


def features_of(
    corpus: Corpus, vectors: Vectors | None, question: str, history: Sequence[Exchange]
) -> RankingFeatures:
    history, bm25 = history[-_MAX_TURNS:], corpus.bm25
    question = bm25.spell_corrected(question)
    subject = bm25.spell_corrected(
        " ".join(follow_ups.subject_of([turn.question for turn in history]))
    )
    with_subject = f"{subject[-500:]} {question}".strip()
    matches, is_about_versions = bm25.matches(question), bool(_ABOUT_VERSIONS.search(question))
    shares = matches.scores / max(matches.scores.max(), 1e-6)
    # Words that many chunks have say less than rare ones, though some chunk always matches best.
    rarity = min(matches.total_idf / np.log(corpus.size + 1) / 2, 1)
    own = {
        "bm25": shares,
        "bm25_times_rarity": shares * rarity,
        "bm25_nearby": corpus.best_nearby(shares),
        "heading_coverage": matches.in_headings,
        "navigation": corpus.chunks["navigation"],
        "changelog": corpus.chunks["is_changelog"] * np.float32(not is_about_versions),
        "inverse_root_length": 1 / np.sqrt(corpus.chunks["length"] + 4),
    }
    if vectors:
        asked, *in_context = vectors.embedder.embed_questions(
            [question, *[with_subject, subject] * bool(history)]
        )
        own["dense_score"] = _standardised(vectors.cosines(asked), shares)
        own["dense_score_nearby"] = corpus.best_nearby(own["dense_score"])
    if not history:
        return RankingFeatures(own, {}, {}, question, question, None, matches.coverage)

    subject_shares = bm25.matches(subject).scores
    subject_shares /= max(subject_shares.max(), 1e-6)
    answered = [corpus.chunk_at(t.document or "", t.start) for t in history if t.start is not None]
    context = _near_answers(corpus, answered) | {
        "subject_bm25": subject_shares,
        "subject_bm25_nearby": corpus.best_nearby(subject_shares),
        "both_bm25": np.sqrt(subject_shares * shares),
    }
    near = np.maximum(context["subject_bm25_nearby"], context["answer_proximity"]) > 0.8
    prior_features = follow_ups.wording_features(question) | {
        "bias": 1.0,
        "term_rarity": float(rarity),
        "bm25_near_subject": float(shares[near].max(initial=0)),
    }
    if vectors:
        joined, of_subject = in_context
        context["dense_score_with_subject"] = _standardised(vectors.cosines(joined), subject_shares)
        context["subject_dense_score"] = _standardised(vectors.cosines(of_subject), subject_shares)
        context["subject_dense_score_nearby"] = corpus.best_nearby(context["subject_dense_score"])
        best = float(own["dense_score"].max())
        prior_features |= {
            "best_dense_score": best,
            "dense_score_near_subject": float(own["dense_score"][near].max(initial=0)) - best,
            "subject_cosine": float((asked * of_subject).sum()),
        }
    last = answered[-1] if answered else None
    return RankingFeatures(
        own, context, prior_features, question, with_subject, last, matches.coverage
    )


def _standardised(cosines: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """On one scale for any embedder: 0 for the average chunk, and about 1 for a good match.

    A chunk that has no vector yet is taken to match as well as its keywords do.
    """
    is_embedded = ~np.isnan(cosines)
    mean, best = cosines[is_embedded].mean(), cosines[is_embedded].max()
    # E5's cosines all lie between 0.7 and 0.9, and MiniLM's between 0 and 0.7.
    scale = max(0.6 * (1 - mean), 1e-6)
    return np.where(is_embedded, cosines - mean, shares * (best - mean)) / scale


def _near_answers(corpus: Corpus, answered: list[int]) -> dict[str, np.ndarray]:
    near, same, beside = np.zeros((3, corpus.size), np.float32)
    for at, chunk in enumerate(answered, 1):
        chunks = corpus.range_of(corpus.entry_at(chunk).name)
        weight = _DECAY_PER_TURN ** (len(answered) - at)
        # The weight falls with distance, since in a book only the nearby pages share a subject.
        distances = np.abs(np.arange(chunks.start, chunks.stop) - chunk)
        within = near[chunks.start : chunks.stop]
        np.maximum(within, weight / (1 + (distances / _SAME_SUBJECT_CHUNKS) ** 2), out=within)
        same[chunk] = beside[max(chunk - 1, chunks.start) : min(chunk + 2, chunks.stop)] = weight
    return {"answer_proximity": near, "same_chunk": same, "adjacent_chunk": beside}
