"""Fits `bundled/confidence.json` on the fitting half of each set, and on held-out training data.

The conversations go on from the answers that the present weights give.
"""

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from absl import app

from cat_bert import Documents, Reader
from cat_bert.core.dialogue import Exchange
from cat_bert.core.inference.predictor import Predictor
from cat_bert.reader.answering.deciding import confidence
from cat_bert.reader.answering.deciding.candidates import DecisionSettings, ReadChunk, candidates_in
from cat_bert.reader.answering.deciding.confidence import Regression
from cat_bert.reader.answering.deciding.decision import answer_of, choices_for
from cat_bert.reader.answering.pipeline import DocumentQuery, Pipeline, run
from cat_bert.reader.evaluation.document_evaluation import asked_of, verdict_on
from cat_bert.reader.evaluation.metrics import area_under_the_curve
from cat_bert.reader.evaluation.questions import Question
from data_prep.bundled.held_out_sets import held_out_sets, manual
from data_prep.bundled.question_sets import QuestionSet, question_sets, sets_of_one_document

# A few dozen weights need only a sample of the larger sets: one conversation in so many.
_EVERY = {"tv_manual": 2, "techqa": 2, "contracts": 2, "mtrag": 3}
_RIDGE = 15.0  # On standardised features.


class Case(NamedTuple):
    group: str
    question: Question
    read_chunks: list[ReadChunk]


class Row(NamedTuple):
    group: str
    regression: Regression
    is_right: bool


def cases_of(predictor: Predictor, each: QuestionSet, search: str) -> Iterator[Case]:
    documents = Documents.load(each.folder, search=search)
    for turns in each.conversations:
        history: list[Exchange] = []
        for question in turns:
            query = DocumentQuery(asked_of(documents, question), question.text, tuple(history))
            [[answer]] = run(pipeline := Pipeline(predictor, [query], 1))
            exchange = predictor.featurizer.exchange(question.text, answer)
            document = answer.source.document if answer.source else None
            history.append(replace(exchange, document=document))
            if question.is_scored:
                yield Case(each.group, question, pipeline.read_chunks[0])


def as_other_models_see(case: Case) -> Iterator[Case]:
    """Also with no head for long answers, and in a language that the reader does not know."""
    yield case
    if case.read_chunks[0].hit.signals:
        short = [
            f._replace(n_best=f.n_best and replace(f.n_best, long_answers=()))
            for f in case.read_chunks
        ]
        yield case._replace(read_chunks=short)
        yield case._replace(read_chunks=[each._replace(n_best=None) for each in case.read_chunks])


def rows_of(kind: str, cases: Sequence[Case], judge: DecisionSettings) -> Iterator[Row]:
    for group, question, read_chunks in cases:
        candidates, no_answer, yes_or_no = choices_for(question.text, read_chunks, judge)
        if kind == "no_answer":
            yield Row(group, no_answer, not question.is_answerable)
        elif kind == "reply":
            for candidate, regression in candidates:
                yield Row(
                    group, regression, verdict_on(question, answer_of(candidate, 0)) == "right"
                )
        elif yes_or_no and (question.yes_or_no or not question.is_answerable):
            yield Row(group, yes_or_no[1], yes_or_no[0] == question.yes_or_no)


def fitted(rows: Sequence[Row]) -> dict[str, float]:
    """A large set counts for more than a small one, but only by the root of its size."""
    names, sizes = sorted(rows[0].regression.features), Counter(row.group for row in rows)
    x = np.array([[row.regression.features[name] for name in names] for row in rows], float)
    y, weight = np.array([(row.is_right, sizes[row.group] ** -0.5) for row in rows]).T
    mean, scale, weight = x.mean(0), np.maximum(x.std(0), 1e-6), weight / weight.mean()
    x, found = np.column_stack([(x - mean) / scale, np.ones(len(x))]), np.zeros(len(names) + 1)
    ridge = np.diag([*[_RIDGE] * len(names), 1e-3])
    for _ in range(25):  # Newton's method.
        probability = (1 + np.tanh(x @ found / 2)) / 2
        curvature = (x.T * weight * probability * (1 - probability)) @ x + ridge
        found -= np.linalg.solve(curvature, x.T @ (weight * (probability - y)) + ridge @ found)
    values = [*(found[:-1] / scale), found[-1] - found[:-1] @ (mean / scale)]
    return {name: round(float(v), 4) for name, v in zip([*names, "bias"], values, strict=True)}


def readers_weights(cases: Sequence[Case], judge: DecisionSettings) -> Iterator[tuple[str, float]]:
    """Of its log odds, added to the search's score: those that make a right reply likeliest."""
    lists = defaultdict(list)
    for _, question, read_chunks in cases:
        candidates = [r for each in read_chunks for r in candidates_in(question.text, each, judge)]
        right = [
            verdict_on(question, answer_of(candidate, 0)) == "right" for candidate in candidates
        ]
        if read_chunks[0].hit.signals and any(right) and len({r.head for r in candidates}) == 1:
            scores = [(r.read.hit.score, r.signals.get(r.head, 0)) for r in candidates]
            lists[candidates[0].head].append((np.array(scores), np.array(right)))
    grid = np.array(list(itertools.product(np.arange(0.1, 2, 0.05), np.arange(0, 1.5, 0.025))))
    for head in ("long", "short"):
        likelihood = sum(
            np.logaddexp.reduce(scores[right] @ grid.T) - np.logaddexp.reduce(scores @ grid.T)
            for scores, right in lists[head]
        )
        search, reader = grid[np.argmax(likelihood)]
        yield head, round(float(reader / search), 2)


def fit(cases: Sequence[Case], judge: DecisionSettings) -> None:
    """Into the loaded weights, since each kind of regression is fitted on the choices before it."""
    every, weights = (
        [seen for case in cases for seen in as_other_models_see(case)],
        confidence.weights(),
    )
    weights["reader_weight"] = dict(readers_weights(every, judge))
    for kind in ("reply", "no_answer", "yes_or_no"):
        by_name = defaultdict(list)
        for row in rows_of(kind, every, judge):
            by_name[row.regression.name].append(row)
        weights |= {name: fitted(rows) for name, rows in sorted(by_name.items())}


def check_on_unseen_sets(cases: Sequence[Case], judge: DecisionSettings) -> None:
    """Each set's best replies, under weights that were fitted without that set."""
    rows, weights = list(rows_of("reply", cases, judge)), confidence.weights()
    kept = dict(weights)
    for group in dict.fromkeys(case.group for case in cases):
        for name in {row.regression.name for row in rows if row.group == group}:
            others = [row for row in rows if row.regression.name == name and row.group != group]
            weights[name] = fitted(others) if others else kept[name]
        best = [next(rows_of("reply", [case], judge)) for case in cases if case.group == group]
        area = area_under_the_curve([(row.regression.probability(), row.is_right) for row in best])
        print(f"{group}: area under the curve {area:.2f}, on {len(best)} replies")
        weights |= kept


def fitting_sets() -> Iterator[tuple[QuestionSet, str]]:
    """Each with its kind of search. Few people search by keywords alone, so that gets a sample."""
    for each in (*question_sets(True), *sets_of_one_document(True), *held_out_sets()):
        # To save time, a question that is alone in being scored keeps only two earlier turns.
        talks = [turns if turns[0].is_scored else turns[-3:] for turns in each.conversations]
        yield each._replace(conversations=talks[:: _EVERY.get(each.name, 1)]), "hybrid"
        if each.name in ("tv_manual", "techqa", "squad2"):
            yield each._replace(conversations=talks[::8]), "keywords"
    yield manual("handbook"), "keywords"


def main(_: list[str]) -> None:
    predictor = Reader.load()._predictor
    cases = [case for each, search in fitting_sets() for case in cases_of(predictor, each, search)]
    fit(cases, DecisionSettings.of(predictor))
    confidence.WEIGHTS_FILE.write_text(json.dumps(confidence.weights(), indent=2) + "\n", "utf-8")
    check_on_unseen_sets(cases, DecisionSettings.of(predictor))


if __name__ == "__main__":
    app.run(main)
