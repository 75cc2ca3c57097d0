"""Fits `bundled/confidence.json` on the fitting half of each set, and on held-out training data.

Each conversation's history has the answers that the present weights give.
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
from cat_bert.reader.answering.deciding.candidates import (
    Candidate,
    DecisionSettings,
    ReadChunk,
    candidates_in,
)
from cat_bert.reader.answering.deciding.confidence import Regression
from cat_bert.reader.answering.deciding.decision import answer_of, choices_for
from cat_bert.reader.answering.pipeline import DocumentQuery, Pipeline, run
from cat_bert.reader.evaluation.document_evaluation import asked_of, verdict_on
from cat_bert.reader.evaluation.metrics import area_under_the_curve
from cat_bert.reader.evaluation.questions import Question
from data_prep.bundled.held_out_sets import held_out_sets, manual
from data_prep.bundled.question_sets import QuestionSet, question_sets, sets_of_one_document

# A few dozen weights need only a sample of the larger sets: every nth conversation.
_STRIDES = {"tv_manual": 2, "techqa": 2, "contracts": 2, "mtrag": 3}
_L2_PENALTY = 15.0  # On standardised features.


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


def with_model_variants(case: Case) -> Iterator[Case]:
    """Also with no head for long answers, and in a language that the reader does not know."""
    yield case
    if case.read_chunks[0].hit.signals:
        short = [
            each._replace(n_best=each.n_best and replace(each.n_best, long_answers=()))
            for each in case.read_chunks
        ]
        yield case._replace(read_chunks=short)
        yield case._replace(read_chunks=[each._replace(n_best=None) for each in case.read_chunks])


def is_right(question: Question, candidate: Candidate) -> bool:
    return verdict_on(question, answer_of(candidate, 0)) == "right"


def training_rows(kind: str, cases: Sequence[Case], settings: DecisionSettings) -> Iterator[Row]:
    for group, question, read_chunks in cases:
        candidates, no_answer, yes_or_no = choices_for(question.text, read_chunks, settings)
        if kind == "no_answer":
            yield Row(group, no_answer, not question.is_answerable)
        elif kind == "reply":
            for candidate, regression in candidates:
                yield Row(group, regression, is_right(question, candidate))
        elif yes_or_no and (question.yes_or_no or not question.is_answerable):
            yield Row(group, yes_or_no[1], yes_or_no[0] == question.yes_or_no)


def fit_logistic_regression(rows: Sequence[Row]) -> dict[str, float]:
    """A large set counts for more than a small one, but only by the root of its size."""
    names, sizes = sorted(rows[0].regression.features), Counter(row.group for row in rows)
    x = np.array([[row.regression.features[name] for name in names] for row in rows], float)
    y, weight = np.array([(row.is_right, sizes[row.group] ** -0.5) for row in rows]).T
    mean, scale, weight = x.mean(0), np.maximum(x.std(0), 1e-6), weight / weight.mean()
    x = np.column_stack([(x - mean) / scale, np.ones(len(x))])
    coefficients = np.zeros(len(names) + 1)
    penalty = np.diag([*[_L2_PENALTY] * len(names), 1e-3])
    for _ in range(25):  # Newton's method.
        probability = (1 + np.tanh(x @ coefficients / 2)) / 2
        hessian = (x.T * weight * probability * (1 - probability)) @ x + penalty
        gradient = x.T @ (weight * (probability - y)) + penalty @ coefficients
        coefficients -= np.linalg.solve(hessian, gradient)
    values = [*(coefficients[:-1] / scale), coefficients[-1] - coefficients[:-1] @ (mean / scale)]
    return {name: round(float(v), 4) for name, v in zip([*names, "bias"], values, strict=True)}


def fit_reader_weights(
    cases: Sequence[Case], settings: DecisionSettings
) -> Iterator[tuple[str, float]]:
    """The weight of each head's log odds beside the search's score, by a grid search."""
    by_head = defaultdict(list)
    for _, question, read_chunks in cases:
        candidates = [
            c for each in read_chunks for c in candidates_in(question.text, each, settings)
        ]
        right = [is_right(question, candidate) for candidate in candidates]
        if read_chunks[0].hit.signals and any(right) and len({c.head for c in candidates}) == 1:
            scores = [(c.read.hit.score, c.signals.get(c.head, 0)) for c in candidates]
            by_head[candidates[0].head].append((np.array(scores), np.array(right)))
    grid = np.array(list(itertools.product(np.arange(0.1, 2, 0.05), np.arange(0, 1.5, 0.025))))
    for head in ("long", "short"):
        likelihood = sum(
            np.logaddexp.reduce(scores[right] @ grid.T) - np.logaddexp.reduce(scores @ grid.T)
            for scores, right in by_head[head]
        )
        search, reader = grid[np.argmax(likelihood)]
        yield head, round(float(reader / search), 2)


def fit(cases: Sequence[Case], settings: DecisionSettings) -> None:
    """Updates the loaded weights, since each regression is fitted on the earlier ones' output."""
    variants = [variant for case in cases for variant in with_model_variants(case)]
    weights = confidence.weights()
    weights["reader_weight"] = dict(fit_reader_weights(variants, settings))
    for kind in ("reply", "no_answer", "yes_or_no"):
        by_name = defaultdict(list)
        for row in training_rows(kind, variants, settings):
            by_name[row.regression.name].append(row)
        weights |= {name: fit_logistic_regression(rows) for name, rows in sorted(by_name.items())}


def cross_validate(cases: Sequence[Case], settings: DecisionSettings) -> None:
    """Each set's best replies, under weights that were fitted without that set."""
    rows, weights = list(training_rows("reply", cases, settings)), confidence.weights()
    original = dict(weights)
    for group in dict.fromkeys(case.group for case in cases):
        for name in {row.regression.name for row in rows if row.group == group}:
            others = [row for row in rows if row.regression.name == name and row.group != group]
            weights[name] = fit_logistic_regression(others) if others else original[name]
        best = [
            next(training_rows("reply", [case], settings)) for case in cases if case.group == group
        ]
        area = area_under_the_curve([(row.regression.probability(), row.is_right) for row in best])
        print(f"{group}: area under the curve {area:.2f}, on {len(best)} replies")
        weights |= original


def fitting_sets() -> Iterator[tuple[QuestionSet, str]]:
    """Each with its kind of search. Few people search by keywords alone, so that gets a sample."""
    for each in (*question_sets(True), *sets_of_one_document(True), *held_out_sets()):
        # To save time, a question that is alone in being scored keeps only two earlier turns.
        conversations = [
            turns if turns[0].is_scored else turns[-3:] for turns in each.conversations
        ]
        yield each._replace(conversations=conversations[:: _STRIDES.get(each.name, 1)]), "hybrid"
        if each.name in ("tv_manual", "techqa", "squad2"):
            yield each._replace(conversations=conversations[::8]), "keywords"
    yield manual("handbook"), "keywords"


def main(_: list[str]) -> None:
    predictor = Reader.load()._predictor
    cases = [case for each, search in fitting_sets() for case in cases_of(predictor, each, search)]
    fit(cases, DecisionSettings.of(predictor))
    confidence.WEIGHTS_FILE.write_text(json.dumps(confidence.weights(), indent=2) + "\n", "utf-8")
    cross_validate(cases, DecisionSettings.of(predictor))


if __name__ == "__main__":
    app.run(main)
