"""Fits the search's weights by maximum likelihood, and writes them into the package.

The histories are made as hard as real use: some earlier answers are missing or from the wrong
chunk, and some conversations follow one on another subject.
"""

import itertools
import json
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from absl import app, flags
from scipy import optimize

from cat_bert import Documents, Exchange
from cat_bert.reader.evaluation.questions import Question
from cat_bert.reader.search import follow_ups, ranking
from cat_bert.reader.search.corpus import Corpus
from cat_bert.reader.search.features import RankingFeatures, features_of
from cat_bert.reader.search.settings import HYBRID
from data_prep.bundled import dataset_corpora
from data_prep.bundled.question_sets import question_sets

DATA = flags.DEFINE_string("data_dir", None, "Holds coqa/, quac/ and squad2/.", required=True)
DOC2DIAL = flags.DEFINE_string("doc2dial_dir", None, "Holds doc2dial_*.jsonl.", required=True)
_MAX_CASES, _MAX_DOCUMENTS, _MAX_RERANKED_CASES = 200, 130, 60  # Of each set.
_WRONG_ANSWER_RATE, _ABSTENTION_RATE, _SUBJECT_CHANGE_RATE = 0.2, 0.3, 0.7
_WEIGHT_DECAY = 2e-4
# Where weights decay to, if not 0. Too few of the questions meet such chunks to fit these alone.
_PRIOR_MEANS = {"navigation": -9.0, "changelog": -7.0}
# For speed, a case keeps only its hard negatives: the best by the sum of these features, and the
# best by dense score. The rest have next to no probability under any weights.
_MAX_NEGATIVES, _MAX_DENSE_NEGATIVES = 400, 100
_MATCH_FEATURES = (
    *("bm25", "bm25_times_rarity", "dense_score"),
    *("answer_proximity", "same_chunk", "adjacent_chunk"),
    *("subject_bm25", "both_bm25", "dense_score_with_subject", "subject_dense_score"),
)

Turns = list[tuple[str, list[int]]]  # Each question with the indices of its relevant chunks.


class Case(NamedTuple):
    ranker: ranking.Ranker
    question: str
    history: list[Exchange]
    relevant: list[int]


def cases_of(ranker: ranking.Ranker, conversations: Sequence[Turns]) -> Iterator[Case]:
    """Cycles through the conversations, with other histories each time."""
    rng, corpus = random.Random(0), ranker.corpus

    def exchange(question: str, relevant: list[int]) -> Exchange:
        if rng.random() < _ABSTENTION_RATE:
            return Exchange(question)
        if not relevant or rng.random() < _WRONG_ANSWER_RATE:
            relevant = np.argsort(-corpus.bm25.matches(question).scores)[:3].tolist()
        chunk = corpus.chunk(rng.choice(relevant))
        return Exchange(question, chunk.start, chunk.end, document=chunk.document.name)

    def another_subject() -> list[Exchange]:
        other = rng.choice(conversations)[: rng.randint(1, 3)]
        return [exchange(*turn) for turn in other] * (rng.random() < _SUBJECT_CHANGE_RATE)

    while True:
        for turns in rng.sample(conversations, len(conversations)):
            history = another_subject()
            if turns[0][1] and len(turns) > 1:  # People change the subject more than datasets do.
                yield Case(ranker, turns[0][0], another_subject(), turns[0][1])
            for question, relevant in turns:
                if relevant:
                    yield Case(ranker, question, history[:], relevant)
                history.append(exchange(question, relevant))


def labelled_conversations() -> Iterator[tuple[ranking.Ranker, list[Turns]]]:
    for question_set in question_sets(for_fitting=True):
        assert (ranker := Documents.load(question_set.folder).retriever.ranker)
        chunks = map(ranker.corpus.chunk, range(ranker.corpus.size))
        texts = [(chunk.document.name, " ".join(chunk.text.split())) for chunk in chunks]
        yield ranker, [_by_evidence(turns, texts) for turns in question_set.conversations]
    data = Path(DATA.value)
    for documents, conversations in (
        dataset_corpora.stories("coqa", data / "coqa/train.json"),
        dataset_corpora.stories("quac", data / "quac/train.json"),
        dataset_corpora.squad(data / "squad2/train.json"),
        dataset_corpora.doc2dial(Path(DOC2DIAL.value), for_fitting=True),
    ):
        collection = Documents(documents[:_MAX_DOCUMENTS], HYBRID)
        collection.embedding.run()
        assert (ranker := collection.retriever.ranker)
        kept = [each for each in conversations if each.document in collection.entries]
        yield ranker, [_by_offset(conversation, ranker.corpus) for conversation in kept]


def _by_evidence(questions: list[Question], texts: list[tuple[str, str]]) -> Turns:
    """`texts` has each chunk's document and text."""
    turns = []
    for question in questions:
        relevant = (at for at, text in enumerate(texts) if question.is_answered_by(*text))
        turns.append((question.text, list(relevant) if question.is_answerable else []))
    return turns


def _by_offset(conversation: dataset_corpora.Conversation, corpus: Corpus) -> Turns:
    name = conversation.document
    return [
        (turn.question, [] if turn.start is None else [corpus.chunk_at(name, turn.start)])
        for turn in map(conversation.exchange, conversation.dialogue.turns[:4])
    ]


class Example(NamedTuple):
    of_chunks: np.ndarray  # [chunks, features], those of the question first.
    of_prior: np.ndarray
    has_history: bool
    is_relevant: np.ndarray


def example_of(
    features: RankingFeatures, relevant: list[int], names: list[str], prior_features: list[str]
) -> Example:
    by_name, count = features.of_question | features.of_history, len(features.of_question["bm25"])
    matrix = np.stack([by_name.get(name, np.zeros(count)) for name in names], axis=1)
    match_scores = sum(by_name.get(name, 0) for name in _MATCH_FEATURES)
    is_relevant = np.isin(range(count), relevant)
    kept = np.union1d(
        np.argsort(-match_scores)[:_MAX_NEGATIVES],
        np.argsort(-by_name.get("dense_score", by_name["bm25"]))[:_MAX_DENSE_NEGATIVES],
    )
    kept = np.union1d(kept, relevant)
    of_prior = np.array([features.of_prior.get(name, 0) for name in prior_features])
    return Example(matrix[kept], of_prior, bool(features.of_history), is_relevant[kept])


def fit_first_stage(cases: list[Case], is_hybrid: bool) -> dict[str, dict]:
    def features(case: Case) -> RankingFeatures:
        vectors = case.ranker.vectors if is_hybrid else None
        return features_of(case.ranker.corpus, vectors, case.question, case.history)

    sample = features(next(case for case in cases if case.history))
    own, prior_features = list(sample.of_question), list(sample.of_prior)
    names = own + list(sample.of_history)
    examples = [example_of(features(case), case.relevant, names, prior_features) for case in cases]
    # New subject's weights, and then for each kind of follow-up its weights and its prior's.
    edges = np.cumsum([len(own), *[len(names), len(prior_features)] * len(ranking.FOLLOW_UPS)])
    groups = [own, *[names, prior_features] * len(ranking.FOLLOW_UPS)]
    centre = np.array([_PRIOR_MEANS.get(name, 0.0) for group in groups for name in group])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        alone, *rest = np.split(weights, edges[:-1])
        total, gradient = 0.0, np.zeros_like(weights)
        for matrix, of_prior, has_history, is_relevant in examples:
            follow_up_odds = [of_prior @ w - 50 * (not has_history) for w in rest[1::2]]
            odds = np.array([0, *follow_up_odds])
            priors = odds - np.logaddexp.reduce(odds)
            components = [
                _log_likelihood(matrix[:, : len(w)], w, is_relevant) for w in (alone, *rest[::2])
            ]
            joint = priors + [value for value, _ in components]
            total -= (likelihood := np.logaddexp.reduce(joint))
            gradients = []
            for posterior, prior, (_, chunk_gradient) in zip(
                np.exp(joint - likelihood), priors, components, strict=True
            ):
                gradients += [posterior * chunk_gradient, (posterior - np.exp(prior)) * of_prior]
            gradient -= np.concatenate([gradients[0], *gradients[2:]])
        count, offset = len(examples), weights - centre
        penalty = _WEIGHT_DECAY * offset @ offset
        return total / count + penalty, gradient / count + 2 * _WEIGHT_DECAY * offset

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
    follow_up_weights = {kind: {"chunks": chunks, "prior": prior} for kind, chunks, prior in kinds}
    return {"new_subject": {"chunks": alone}} | follow_up_weights


def _log_likelihood(
    matrix: np.ndarray, weights: np.ndarray, is_relevant: np.ndarray
) -> tuple[float, np.ndarray]:
    """The log of the relevant chunks' total probability, and its gradient."""
    scores = matrix @ weights
    probabilities = np.exp(scores - scores.max())
    relevant = probabilities * is_relevant + 1e-30 * is_relevant
    gradient = (relevant / relevant.sum() - probabilities / probabilities.sum()) @ matrix
    return np.log(relevant.sum() / probabilities.sum()), gradient


def fit_reranker(cases: list[Case]) -> dict[str, float]:
    examples = []
    for ranker, question, history, relevant in cases:
        ranked = ranker.first_stage(question, history)
        is_relevant, logits = np.isin(ranked.numbers, relevant), ranker.reranker_logits(ranked)
        if is_relevant.any() and logits is not None:
            scores = np.stack([[hit.score for hit in ranked.hits], logits], 1)
            examples.append((scores, is_relevant))

    def loss(weights: np.ndarray) -> float:
        return -sum(
            _log_likelihood(matrix, weights, is_relevant)[0] for matrix, is_relevant in examples
        )

    fitted = optimize.minimize(loss, np.array([1.0, 0.0])).x.round(2).tolist()
    return dict(zip(("first_stage", "reranker"), fitted, strict=True))


def main(_: list[str]) -> None:
    by_set = [
        list(itertools.islice(cases_of(ranker, conversations), _MAX_CASES))
        for ranker, conversations in labelled_conversations()
    ]
    weights = ranking.weights()  # Updated in place, so the reranker is fitted on the new scores.
    cases = [case for some in by_set for case in some]
    weights["keywords"] = fit_first_stage(cases, is_hybrid=False)
    weights["hybrid"] = fit_first_stage(cases, is_hybrid=True)
    weights["reranked"] = fit_reranker([c for some in by_set for c in some[:_MAX_RERANKED_CASES]])
    ranking.WEIGHTS_FILE.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    app.run(main)
