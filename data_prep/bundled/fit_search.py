"""Fits the search's weights by maximum likelihood, and writes them into the package.

The histories are made as hard as real use: some earlier answers are missing or from the wrong
place, and some conversations follow one on another subject.
"""

import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from absl import app, flags
from scipy import optimize

from cat_bert import Documents, Exchange
from cat_bert.reader.search import follow_ups, ranking
from cat_bert.reader.search.features import RankingFeatures, features_of
from cat_bert.reader.search.settings import HYBRID
from data_prep.bundled import dataset_corpora as folders
from data_prep.bundled.question_sets import question_sets

DATA = flags.DEFINE_string("data_dir", None, "Holds coqa/, quac/ and squad2/.", required=True)
DOC2DIAL = flags.DEFINE_string("doc2dial_dir", None, "Holds doc2dial_*.jsonl.", required=True)
_CASES, _PASSAGES, _RERANKED_CASES = 200, 130, 60  # Of each set.
_MISTAKES, _ABSTENTIONS, _NEW_SUBJECTS = 0.2, 0.3, 0.7
_DECAY = 2e-4
# Where weights decay to, if not 0. Too few of the questions meet such parts to fit these alone.
_PRIORS = {"navigation": -9.0, "changelog": -7.0}
_KEPT_PARTS = 400  # Of each case, for speed. The rest have next to no chance under any weights.

Turns = list[tuple[str, list[int]]]  # Each question with its right parts.


class Case(NamedTuple):
    search: ranking.Ranker
    question: str
    history: list[Exchange]
    right: list[int]


def cases_of(found: ranking.Ranker, conversations: Sequence[Turns]) -> Iterator[Case]:
    """Goes round the conversations for ever, with other histories each time."""
    draw, corpus = random.Random(0), found.corpus

    def exchange(question: str, right: list[int]) -> Exchange:
        if draw.random() < _ABSTENTIONS:
            return Exchange(question)
        if not right or draw.random() < _MISTAKES:
            right = np.argsort(-corpus.bm25.matches(question).scores)[:3].tolist()
        chunk = corpus.chunk(draw.choice(right))
        return Exchange(question, chunk.start, chunk.end, document=chunk.document.name)

    def another_subject() -> list[Exchange]:
        other = draw.choice(conversations)[: draw.randint(1, 3)]
        return [exchange(*turn) for turn in other] * (draw.random() < _NEW_SUBJECTS)

    while True:
        for turns in draw.sample(conversations, len(conversations)):
            history = another_subject()
            if turns[0][1] and len(turns) > 1:  # People change the subject more than datasets do.
                yield Case(found, turns[0][0], another_subject(), turns[0][1])
            for question, right in turns:
                if right:
                    yield Case(found, question, history[:], right)
                history.append(exchange(question, right))


def all_cases() -> Iterator[list[Case]]:
    for question_set in question_sets(for_fitting=True):
        found = Documents.load(question_set.folder).retriever.ranker
        assert found
        chunks = [found.corpus.chunk(at) for at in range(found.corpus.size)]
        texts = [(chunk.document.name, " ".join(chunk.text.split())) for chunk in chunks]
        talks = [
            [
                (
                    q.text,
                    [at for at, t in enumerate(texts) if q.is_answerable and q.is_answered_by(*t)],
                )
                for q in talk
            ]
            for talk in question_set.conversations
        ]
        yield [case for case, _ in zip(cases_of(found, talks), range(_CASES), strict=False)]
    data = Path(DATA.value)
    for documents, dialogues in (
        folders.stories("coqa", data / "coqa/train.json"),
        folders.stories("quac", data / "quac/train.json"),
        folders.squad(data / "squad2/train.json"),
        folders.doc2dial(Path(DOC2DIAL.value), for_tuning=True),
    ):
        collection = Documents(documents[:_PASSAGES], HYBRID)
        collection.embedding.run()
        assert (found := collection.retriever.ranker)
        talks = [
            [
                (
                    e.question,
                    [] if e.start is None else [found.corpus.chunk_at(talk.document, e.start)],
                )
                for e in map(talk.exchange, talk.dialogue.turns[:4])
            ]
            for talk in dialogues
            if talk.document in collection.entries
        ]
        yield [case for case, _ in zip(cases_of(found, talks), range(_CASES), strict=False)]


class Example(NamedTuple):
    of_parts: np.ndarray  # [parts, features], those of the question first.
    of_prior: np.ndarray
    has_history: bool
    is_right: np.ndarray


def example_of(
    features: RankingFeatures, right: list[int], names: list[str], prior_features: list[str]
) -> Example:
    every, count = features.of_question | features.of_history, len(features.of_question["bm25"])
    matrix = np.stack([every.get(name, np.zeros(count)) for name in names], axis=1)
    telling = [
        "bm25",
        "bm25_times_rarity",
        "dense_score",
        "answer_proximity",
        "same_chunk",
        "adjacent_chunk",
        "subject_bm25",
        "both_bm25",
        "dense_score_with_subject",
        "subject_dense_score",
    ]
    rough = sum(every.get(name, 0) for name in telling)
    is_right = np.isin(range(count), right)
    kept = np.union1d(
        np.argsort(-rough)[:_KEPT_PARTS],
        np.argsort(-every.get("dense_score", every["bm25"]))[:100],
    )
    kept = np.union1d(kept, right)
    of_prior = np.array([features.of_prior.get(name, 0) for name in prior_features])
    return Example(matrix[kept], of_prior, bool(features.of_history), is_right[kept])


def fit_first_stage(cases: list[Case], is_hybrid: bool) -> dict[str, dict]:
    def features(case: Case) -> RankingFeatures:
        vectors = case.search.vectors if is_hybrid else None
        return features_of(case.search.corpus, vectors, case.question, case.history)

    sample = features(next(case for case in cases if case.history))
    own, prior_features = list(sample.of_question), list(sample.of_prior)
    names = own + list(sample.of_history)
    examples = [example_of(features(case), case.right, names, prior_features) for case in cases]
    # New subject's weights, and then for each kind of follow-up its weights and its signs'.
    edges = np.cumsum([len(own), *[len(names), len(prior_features)] * len(ranking.FOLLOW_UPS)])
    groups = [own, *[names, prior_features] * len(ranking.FOLLOW_UPS)]
    centre = np.array([_PRIORS.get(name, 0.0) for group in groups for name in group])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        alone, *rest = np.split(weights, edges[:-1])
        total, gradient = 0.0, np.zeros_like(weights)
        for matrix, of_prior, has_history, is_right in examples:
            odds = np.array([0, *(of_prior @ gate - 50 * (not has_history) for gate in rest[1::2])])
            priors = odds - np.logaddexp.reduce(odds)
            found = [_likelihood(matrix[:, : len(w)], w, is_right) for w in (alone, *rest[::2])]
            joint = priors + [value for value, _ in found]
            total -= (likelihood := np.logaddexp.reduce(joint))
            pieces = []
            for share, prior, (_, slope) in zip(
                np.exp(joint - likelihood), priors, found, strict=True
            ):
                pieces += [share * slope, (share - np.exp(prior)) * of_prior]
            gradient -= np.concatenate([pieces[0], *pieces[2:]])
        count, moved = len(examples), weights - centre
        return total / count + _DECAY * moved @ moved, gradient / count + 2 * _DECAY * moved

    # The two kinds of follow-up start apart, so that each becomes the one that it is named.
    start = centre.copy()
    start[edges[-2] :] = [
        4.0 * (name in follow_ups.wording_features("")) - 2 * (name == "bias")
        for name in prior_features
    ]
    fitted = np.split(optimize.minimize(loss, start, jac=True, tol=1e-3).x.round(2), edges[:-1])
    alone, *rest = (
        dict(zip(keys, values.tolist(), strict=True))
        for keys, values in zip(groups, fitted, strict=True)
    )
    kinds = zip(ranking.FOLLOW_UPS, rest[::2], rest[1::2], strict=True)
    return {"new_subject": {"chunks": alone}} | {k: {"chunks": p, "prior": s} for k, p, s in kinds}


def _likelihood(
    matrix: np.ndarray, weights: np.ndarray, is_right: np.ndarray
) -> tuple[float, np.ndarray]:
    """The logarithm of the right parts' chance together, and its gradient."""
    scores = matrix @ weights
    probabilities = np.exp(scores - scores.max())
    right = probabilities * is_right + 1e-30 * is_right
    return np.log(right.sum() / probabilities.sum()), (
        right / right.sum() - probabilities / probabilities.sum()
    ) @ matrix


def fit_reranker(cases: list[Case]) -> dict[str, float]:
    examples = []
    for found, question, history, right in cases:
        ranking = found.first_stage(question, history)
        is_right, logits = np.isin(ranking.numbers, right), found.reranker_logits(ranking)
        if is_right.any() and logits is not None:
            examples.append((np.stack([[hit.score for hit in ranking.hits], logits], 1), is_right))

    def loss(weights: np.ndarray) -> float:
        return -sum(_likelihood(matrix, weights, is_right)[0] for matrix, is_right in examples)

    fitted = optimize.minimize(loss, np.array([1.0, 0.0])).x.round(2).tolist()
    return dict(zip(("first_stage", "reranker"), fitted, strict=True))


def main(_: list[str]) -> None:
    by_set, weights = list(all_cases()), ranking.weights()
    cases = [case for some in by_set for case in some]
    weights["keywords"], weights["hybrid"] = (
        fit_first_stage(cases, flag) for flag in (False, True)
    )
    weights["reranked"] = fit_reranker([c for some in by_set for c in some[:_RERANKED_CASES]])
    ranking.WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    app.run(main)
